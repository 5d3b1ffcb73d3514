// The public form of an entity that has no key: its prefix, "_", and the ID in base 32.
import { decodeCrockford64, encodeCrockford64 } from "../core/crockford.ts";
import type { Layout } from "../layout/layout.ts";
import { bodyOf, notAToken } from "../mask/token-text.ts";
import type { Tokens } from "../mask/tokens.ts";

export type Codec = Pick<Tokens, "encode" | "decode">;

export function plainCodec(prefix: string, { bits, parse }: Layout): Codec {
  return {
    encode: (id) => `${prefix}_${encodeCrockford64(parse(id)).toLowerCase()}`,
    decode(text) {
      const id = decodeCrockford64(bodyOf(prefix, text));
      if (id !== undefined && BigInt.asUintN(bits, id) === id) return id;
      throw notAToken(text, `after "${prefix}_" comes a ${bits}-bit ID, as 13 of 0-9 and a-z without i, l, o and u`);
    },
  };
}
