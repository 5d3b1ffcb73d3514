import Ajv from "ajv";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { idJsonSchema, idPattern, jsonReplacer } from "../../src/integrations/boundary.ts";
import { createTokens } from "../../src/mask/index.ts";
import { defineLayout, layouts } from "../../src/portable.ts";
import { refusal } from "../support/errors.ts";
import { countingKey } from "../support/mask-keys.ts";

/** No number holds it. */
const ID = 512389598412804097n;
const BAD_TEXT = ["", "abc", "-1", "+1", "01", "1e3", "0x10", "1.0", " 1", "1\n", "١", "9223372036854775808"];

describe("jsonReplacer", () => {
  test("writes every digit of a bigint, at any depth, and leaves the rest alone", () => {
    const value = { id: ID, lines: [{ id: 1n, count: 2 }], at: new Date(0), note: null };
    expect(JSON.stringify(value, jsonReplacer)).toBe(
      `{"id":"512389598412804097","lines":[{"id":"1","count":2}],"at":"1970-01-01T00:00:00.000Z","note":null}`,
    );
  });

  test("writes a bare ID", () => {
    expect(JSON.stringify(ID, jsonReplacer)).toBe(`"512389598412804097"`);
  });
});

describe("idPattern", () => {
  const ofWidth = (bits) => {
    const time = Math.min(bits - 1, 42);
    const sequence = Math.min(bits - time, 12);
    const node = bits - time - sequence;
    return defineLayout({ epoch: "2020-01-01", fields: { time, ...(node && { node }), sequence } });
  };
  const disagreements = (layout, texts) => {
    const pattern = idPattern(layout);
    return texts.filter((text) => pattern.test(text) === "issues" in layout["~standard"].validate(text));
  };

  test("agrees with parse on each side of every digit of the highest ID, at every width", () => {
    for (let bits = 2; bits <= 64; bits++) {
      const highest = 2n ** BigInt(bits) - 1n;
      const near = Array.from({ length: 21 }, (_, power) => 10n ** BigInt(power)).flatMap((unit) => {
        const rounded = highest - (highest % unit);
        return [unit - 1n, unit, highest - unit, highest + unit, rounded - 1n, rounded, rounded + unit];
      });
      expect(disagreements(ofWidth(bits), [...near.map(String), ...BAD_TEXT]), `${bits} bits`).toEqual([]);
    }
  });

  test.each(["default", "safe53", "discord"])("agrees with parse on random digits: %s", (name) => {
    const texts = fc.sample(fc.bigInt(0n, 2n ** BigInt(layouts[name].bits + 1)), 2000).map(String);
    expect(disagreements(layouts[name], texts)).toEqual([]);
  });

  test("refuses a layout that does not exist", () => {
    expect(() => idPattern("twiter")).toThrow(refusal("INVALID_LAYOUT", /twiter/));
  });
});

describe.each([
  ["a plain Ajv", false],
  ["an Ajv that coerces, as Fastify's does", "array"],
])("idJsonSchema, under %s,", (_, coerceTypes) => {
  const validate = new Ajv({ coerceTypes, strictTypes: false }).compile({
    type: "object",
    properties: { id: idJsonSchema() },
  });
  const read = (json) => {
    const body = JSON.parse(`{"id":${json}}`);
    return validate(body) ? body.id : undefined;
  };

  test.each(["0", `${ID}`, "9223372036854775807"])("keeps %s as its text", (text) => {
    expect(read(`"${text}"`)).toBe(text);
  });

  test.each([`${ID}`, `[${ID}]`, `[[${ID}]]`, "9007199254740993", "5e17"])("refuses the rounded %s", (json) => {
    expect(read(json)).toBeUndefined();
  });

  test.each([...BAD_TEXT.map((text) => JSON.stringify(text)), "null", "true", "1.5", "-1", "[]", "{}"])(
    "refuses %s",
    (json) => {
      expect(read(json)).toBeUndefined();
    },
  );

  test("takes an exact number only by coercion, and then as text", () => {
    expect(read("9007199254740991")).toBe(coerceTypes ? "9007199254740991" : undefined);
  });
});

test("without its limits, a coercing Ajv would take a rounded number for another ID", () => {
  const body = JSON.parse(`{"id":${ID}}`);
  const schema = { type: "object", properties: { id: idJsonSchema().allOf[1] } };
  expect(new Ajv({ coerceTypes: "array" }).validate(schema, body)).toBe(true);
  expect(body.id).toBe("512389598412804100");
});

test("idJsonSchema follows the layout", () => {
  expect(new Ajv({ strictTypes: false }).validate(idJsonSchema("safe53"), "9007199254740992")).toBe(false);
});

describe("Zod", () => {
  const text = z.string().regex(idPattern(), "Not an ID");

  describe.each([
    ["a transform", text.transform(layouts.default.parse)],
    ["a codec", z.codec(text, z.bigint(), { decode: layouts.default.parse, encode: String })],
  ])("with %s", (_, id) => {
    const order = z.object({ id });

    test("gives a bigint", () => {
      expect(order.parse({ id: `${ID}` })).toEqual({ id: ID });
    });

    test.each([...BAD_TEXT, Number(ID), null, undefined])("reports %j as an issue of its field", (bad) => {
      expect(order.safeParse({ id: bad }).error.issues).toMatchObject([{ path: ["id"] }]);
    });

    test("describes its input as a string", () => {
      expect(z.toJSONSchema(id, { io: "input" })).toMatchObject({ type: "string", pattern: idPattern().source });
    });
  });

  test("lets parse throw out of safeParse, if no pattern comes first", () => {
    expect(() => z.string().transform(layouts.default.parse).safeParse("abc")).toThrow(refusal("INVALID_ID"));
  });

  test("reports a bad token as an issue", () => {
    const tokens = createTokens({ prefix: "order", key: countingKey() });
    const token = z
      .string()
      .refine((value) => !tokens["~standard"].validate(value).issues, "Not a token")
      .transform(tokens.decode);
    expect(token.parse(tokens.encode(ID))).toBe(ID);
    expect(token.safeParse("order_x").error.issues).toMatchObject([{ message: "Not a token" }]);
  });
});
