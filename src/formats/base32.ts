// 128 bits as 26 characters of Crockford's base 32: upper case in a ULID, lower case in a TypeID.
import { digitAt, type Encode128, type Words128 } from "./words.ts";

const codesOf = (text: string) => Array.from(text, (character) => character.charCodeAt(0));

/**
 * Writes `head` and the 26 characters as one flat string; joining the two would leave its first reader to flatten it.
 * The first character holds three bits, so 7 and 25 Zs is the highest value.
 */
export function base32Encoder(alphabet: string, head = ""): Encode128 {
  const digits = Uint8Array.from(codesOf(alphabet));
  const codes = codesOf(head + "0".repeat(26));
  const start = head.length;
  const writeSix = (at: number, bits: number) => {
    codes[at] = digits[(bits >> 25) & 31] as number;
    codes[at + 1] = digits[(bits >> 20) & 31] as number;
    codes[at + 2] = digits[(bits >> 15) & 31] as number;
    codes[at + 3] = digits[(bits >> 10) & 31] as number;
    codes[at + 4] = digits[(bits >> 5) & 31] as number;
    codes[at + 5] = digits[bits & 31] as number;
  };
  // What the first 20 characters now say. Within a millisecond, ULIDs differ only in the last six.
  const written = new Int32Array(4);
  const writeTwenty = (a: number, b: number, c: number, d: number) => {
    codes[start] = digits[a >>> 29] as number;
    codes[start + 1] = digits[(a >> 24) & 31] as number;
    writeSix(start + 2, (a << 6) | (b >>> 26));
    writeSix(start + 8, (b << 4) | (c >>> 28));
    writeSix(start + 14, (c << 2) | (d >>> 30));
    written[0] = a;
    written[1] = b;
    written[2] = c;
    written[3] = d >>> 30;
  };
  return (a, b, c, d) => {
    if (written[2] !== c || written[1] !== b || written[0] !== a || written[3] !== d >>> 30) writeTwenty(a, b, c, d);
    writeSix(start + 20, d);
    return String.fromCharCode(...codes);
  };
}

/** 25 bits, or a negative number. */
function readFive(values: Int8Array, text: string, at: number): number {
  let bits = 0;
  for (let n = 0; n < 5; n++) bits = (bits << 5) | digitAt(values, text, at + n);
  return bits;
}

/** The value of the text from `start` on, unless that is not 26 digits, or overflows. */
export function readBase32(values: Int8Array, text: string, start: number): Words128 | undefined {
  if (text.length !== start + 26) return undefined;
  const top = digitAt(values, text, start);
  if (top < 0 || top > 7) return undefined;
  const a = readFive(values, text, start + 1);
  const b = readFive(values, text, start + 6);
  const c = readFive(values, text, start + 11);
  const d = readFive(values, text, start + 16);
  const e = readFive(values, text, start + 21);
  if ((a | b | c | d | e) < 0) return undefined;
  return [(top << 29) | (a << 4) | (b >> 21), (b << 11) | (c >> 14), (c << 18) | (d >> 7), (d << 25) | e];
}
