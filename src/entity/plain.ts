// The public form of an entity that has no key: its prefix, "_", and the ID in base 32.
import { decodeCrockford64, encodeCrockford64 } from "../core/crockford.ts";
import { Fault, orThrow } from "../layout/fault.ts";
import type { Layout } from "../layout/layout.ts";
import { idSchema } from "../layout/schema.ts";
import { bodyOf, notAToken } from "../mask/token-text.ts";
import type { Tokens } from "../mask/tokens.ts";

export function plainCodec(prefix: string, { bits, parse }: Layout): Tokens {
  function read(text: unknown): bigint | Fault {
    const body = bodyOf(prefix, text);
    if (body instanceof Fault) return body;
    const id = decodeCrockford64(body);
    if (id !== undefined && BigInt.asUintN(bits, id) === id) return id;
    return notAToken(text, `after "${prefix}_" comes a ${bits}-bit ID, as 13 of 0-9 and a-z without i, l, o and u`);
  }

  return {
    encode: (id) => `${prefix}_${encodeCrockford64(parse(id)).toLowerCase()}`,
    decode: (text) => orThrow(read(text)),
    "~standard": idSchema(read),
  };
}
