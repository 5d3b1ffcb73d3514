// The text of a UUID.
import { characterFault, checkText, lengthFault } from "./syntax.ts";
import type { Words128 } from "./words.ts";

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

const BARE = /^[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}$/i;
const TEMPLATE = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

/** What stands before and after the 36 characters. */
function wrapping(text: string): [string, string] {
  if (text.startsWith("{")) return ["{", "}"];
  return [/^urn:uuid:/i.exec(text)?.[0] ?? "", ""];
}

export function uuidFault(text: string): string | undefined {
  if (BARE.test(text)) return undefined;
  const [before, after] = wrapping(text);
  const template = before + TEMPLATE + after;
  if (text.length !== template.length) return lengthFault(text.length, template.length);
  const index = text
    .split("")
    .findIndex((got, at) => (template[at] === "x" ? /[^0-9a-f]/i.test(got) : got !== template[at]));
  return characterFault(text, index, template[index] === "x" ? "a hex digit" : `"${template[index]}"`);
}

/** The bare lower-case form of a UUID in any letter case, in braces or after `urn:uuid:`. Throws `INVALID_ID`. */
export function parseUuid(text: string): string {
  if (checkText("UUID", text, uuidFault).length === TEMPLATE.length) return text.toLowerCase();
  const start = wrapping(text)[0].length;
  return text.slice(start, start + TEMPLATE.length).toLowerCase();
}

export function decodeUuid(text: string): Words128 {
  const uuid = parseUuid(text);
  const words: Words128 = [0, 0, 0, 0];
  for (let at = 0, digits = 0; at < uuid.length; at++) {
    const code = uuid.charCodeAt(at);
    if (code === DASH) continue;
    const word = digits++ >> 3;
    // Only a letter has bit 6. A branch on random digits would be mispredicted.
    words[word] = (words[word] as number) * 16 + (code & 15) + 9 * (code >> 6);
  }
  return words;
}

/** The version, if the value has the variant of RFC 9562 and one of its eight versions. */
export function versionOf([, b, c]: Words128): number | undefined {
  const version = (b >> 12) & 15;
  return c >>> 30 === 2 && version >= 1 && version <= 8 ? version : undefined;
}

/** A UUID's third word: the variant of RFC 9562, then the low 30 of `bits`. */
export function withVariant(bits: number): number {
  return (bits & 0x3fffffff) | 0x80000000;
}
