// The text of a UUID.
import { characterFault, lengthFault, refuse } from "./syntax.ts";
import { digitAt, digitValues, type Words128 } from "./words.ts";

const DASH = 45;
const CODES = /* @__PURE__ */ Uint8Array.from("0123456789abcdef", (digit) => digit.charCodeAt(0));

const hex = (bits: number) => CODES[bits & 15] as number;

/** One call makes one flat string. Concatenation would make a tree, and leave its first reader to flatten it. */
export function encodeUuid(a: number, b: number, c: number, d: number): string {
  // biome-ignore format: a row is 16 bits
  return String.fromCharCode(
    hex(a >> 28), hex(a >> 24), hex(a >> 20), hex(a >> 16),
    hex(a >> 12), hex(a >> 8), hex(a >> 4), hex(a), DASH,
    hex(b >> 28), hex(b >> 24), hex(b >> 20), hex(b >> 16), DASH,
    hex(b >> 12), hex(b >> 8), hex(b >> 4), hex(b), DASH,
    hex(c >> 28), hex(c >> 24), hex(c >> 20), hex(c >> 16), DASH,
    hex(c >> 12), hex(c >> 8), hex(c >> 4), hex(c),
    hex(d >> 28), hex(d >> 24), hex(d >> 20), hex(d >> 16),
    hex(d >> 12), hex(d >> 8), hex(d >> 4), hex(d),
  );
}

export const HEX_VALUES: Int8Array = /* @__PURE__ */ digitValues("0123456789abcdef", "0123456789ABCDEF");
const TEMPLATE = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
/** Where each four digits start. */
const GROUPS = [0, 4, 9, 14, 19, 24, 28, 32];

/** What stands before and after the 36 characters. */
function wrapping(text: string): [string, string] {
  if (text.startsWith("{")) return ["{", "}"];
  return [/^urn:uuid:/i.exec(text)?.[0] ?? "", ""];
}

/** The text without its braces or `urn:uuid:`, if its length leaves room for either. */
function unwrap(text: string): string {
  if (text.length !== 38 && text.length !== 45) return text;
  const [before, after] = wrapping(text);
  return text.endsWith(after) ? text.slice(before.length, text.length - after.length) : text;
}

/** 16 bits, or a negative number. */
function readFour(text: string, at: number): number {
  let bits = 0;
  for (let n = 0; n < 4; n++) bits = (bits << 4) | digitAt(HEX_VALUES, text, at + n);
  return bits;
}

/** The value of a UUID in any letter case, in braces or after `urn:uuid:`. */
export function wordsOfUuid(value: unknown): Words128 | undefined {
  if (typeof value !== "string") return undefined;
  const text = unwrap(value);
  if (text.length !== TEMPLATE.length) return undefined;
  for (let at = 8; at <= 23; at += 5) if (text.charCodeAt(at) !== DASH) return undefined;
  const words: Words128 = [0, 0, 0, 0];
  for (let word = 0; word < 4; word++) {
    const high = readFour(text, GROUPS[2 * word] as number);
    const low = readFour(text, GROUPS[2 * word + 1] as number);
    if ((high | low) < 0) return undefined;
    words[word] = (high << 16) | low;
  }
  return words;
}

function uuidFault(text: string): string {
  const [before, after] = wrapping(text);
  const template = before + TEMPLATE + after;
  const wrongLength = lengthFault(text.length, template.length);
  if (wrongLength !== undefined) return wrongLength;
  const index = text
    .split("")
    .findIndex((got, at) => (template[at] === "x" ? /[^0-9a-f]/i.test(got) : got !== template[at]));
  return characterFault(text, index, template[index] === "x" ? "a hex digit" : `"${template[index]}"`) as string;
}

export function decodeUuid(text: string): Words128 {
  return wordsOfUuid(text) ?? refuse("UUID", text, uuidFault);
}

/** The bare lower-case form of a UUID in any letter case, in braces or after `urn:uuid:`. Throws `INVALID_ID`. */
export function parseUuid(text: string): string {
  decodeUuid(text);
  return unwrap(text).toLowerCase();
}

/** The version, if the value has the variant of RFC 9562 and one of its eight versions. */
export function versionOf(words: Words128): number | undefined {
  const version = (words[1] >> 12) & 15;
  return words[2] >>> 30 === 2 && version >= 1 && version <= 8 ? version : undefined;
}

/** A UUID's third word: the variant of RFC 9562, then the low 30 of `bits`. */
export function withVariant(bits: number): number {
  return (bits & 0x3fffffff) | 0x80000000;
}
