/** Crockford's base 32. It is in ASCII order and has one letter case, so text of one width sorts in any collation. */
export const CROCKFORD_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";

const CHARACTERS = 13;
/** The value of each ASCII character, in either letter case. It is -1 for one that is no digit. */
const DIGITS = /* @__PURE__ */ Int8Array.from({ length: 128 }, (_, code) =>
  CROCKFORD_ALPHABET.indexOf(String.fromCharCode(code).toUpperCase()),
);
/** Splits a value into two words, and joins them. Each step on a `bigint` would allocate another. */
const words = /* @__PURE__ */ new DataView(/* @__PURE__ */ new ArrayBuffer(8));

const digit = (bits: number) => CROCKFORD_ALPHABET.charCodeAt(bits & 31);

/** A value below 2^64 as 13 characters. */
export function encodeCrockford64(value: bigint): string {
  words.setBigUint64(0, value);
  const high = words.getInt32(0);
  const low = words.getInt32(4);
  // biome-ignore format: each line is one word's digits, and the digit between them has bits of both.
  return String.fromCharCode(
    digit(high >>> 28), digit(high >>> 23), digit(high >>> 18), digit(high >>> 13), digit(high >>> 8), digit(high >>> 3),
    digit((high << 2) | (low >>> 30)),
    digit(low >>> 25), digit(low >>> 20), digit(low >>> 15), digit(low >>> 10), digit(low >>> 5), digit(low),
  );
}

/** The value of 13 characters in either letter case, or `undefined` if they are not the form of a value below 2^64. */
export function decodeCrockford64(text: string): bigint | undefined {
  if (text.length !== CHARACTERS) return undefined;
  let high = 0;
  let low = 0;
  for (let at = 0; at < CHARACTERS; at++) {
    const bits = DIGITS[text.charCodeAt(at)] ?? -1;
    // The first character has only four bits.
    if (bits < 0 || (at === 0 && bits > 15)) return undefined;
    high = (high << 5) | (low >>> 27);
    low = (low << 5) | bits;
  }
  words.setInt32(0, high);
  words.setInt32(4, low);
  return words.getBigUint64(0);
}
