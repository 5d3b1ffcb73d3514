import { getGenerator, layouts } from "graupel";
import { idPattern } from "graupel/boundary";
import { getSequence } from "graupel/sequence";
import { z } from "zod";

const store = process.env.DATABASE_URL;

export const ids = getGenerator({ store, layout: layouts.default });
export const orderNumbers = getSequence({ store, name: "order-numbers" });

const pattern = idPattern(layouts.default);

/** A string in requests, replies and the OpenAPI document, and a `bigint` in handlers. */
export const Id = z.codec(
  z.string().regex(pattern, "Not an ID"),
  // The OpenAPI document describes a reply by this side of the codec.
  z.bigint().meta({ type: "string", pattern: pattern.source }),
  { decode: layouts.default.parse, encode: String },
);
