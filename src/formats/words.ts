// An ID's value as 32-bit words, highest first: the form that every conversion passes through.
import { GraupelError } from "../core/errors.ts";
import { show } from "../core/show.ts";

/** Each word may be signed or unsigned. */
export type Words128 = [number, number, number, number];

/** Writes 128 bits as text. */
export type Encode128 = (a: number, b: number, c: number, d: number) => string;

export const WORD = 0x1_0000_0000;

/** The value of each ASCII code in these spellings of one alphabet, and -1 for every other. */
export function digitValues(...alphabets: string[]): Int8Array {
  const values = new Int8Array(128).fill(-1);
  for (const alphabet of alphabets) {
    for (let digit = 0; digit < alphabet.length; digit++) values[alphabet.charCodeAt(digit)] = digit;
  }
  return values;
}

/** -1 for a character that is no digit. Shifted and joined to others by `|`, that leaves the whole negative. */
export function digitAt(values: Int8Array, text: string, at: number): number {
  return values[text.charCodeAt(at)] ?? -1;
}

/** The value of checked digits in a base of up to 128, as `count` unsigned words. */
export function wordsOfDigits(digits: string, values: Int8Array, base: number, count: number): number[] {
  const words: number[] = Array(count).fill(0);
  for (let next = 0; next < digits.length; ) {
    let carry = 0;
    let scale = 1;
    // Three digits a pass, since a word times their scale is still exact in a double.
    for (const end = Math.min(next + 3, digits.length); next < end; next++, scale *= base) {
      carry = carry * base + digitAt(values, digits, next);
    }
    for (let at = count - 1; at >= 0; at--) {
      const sum = (words[at] as number) * scale + carry;
      carry = Math.floor(sum / WORD);
      words[at] = sum - carry * WORD;
    }
  }
  return words;
}

export function bytesOfWords(words: readonly number[]): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(words.length * 4);
  for (let at = 0; at < words.length; at++) {
    const word = words[at] as number;
    bytes[4 * at] = word >> 24;
    bytes[4 * at + 1] = word >> 16;
    bytes[4 * at + 2] = word >> 8;
    bytes[4 * at + 3] = word;
  }
  return bytes;
}

/** By tag, since `instanceof` fails for a Buffer inside Jest's sandbox. */
export function isBytes(value: unknown): value is Uint8Array {
  return (value as Uint8Array | undefined)?.[Symbol.toStringTag] === "Uint8Array";
}

export function checkBytes(format: string, bytes: Uint8Array, length: number): Uint8Array {
  if (isBytes(bytes) && bytes.length === length) return bytes;
  const got = isBytes(bytes) ? `${bytes.length} bytes` : show(bytes);
  throw new GraupelError("INVALID_ID", `A ${format} is a Uint8Array of ${length} bytes, not ${got}.`);
}

export function wordsOfBytes(format: string, bytes: Uint8Array, count: number): number[] {
  checkBytes(format, bytes, count * 4);
  const words: number[] = Array(count).fill(0);
  for (let at = 0; at < bytes.length; at++) words[at >> 2] = (words[at >> 2] as number) * 256 + (bytes[at] as number);
  return words;
}

/** The top 48 bits, where UUIDv7, ULID and TypeID keep Unix milliseconds. */
export function leadingMs(words: Words128): number {
  return (words[0] >>> 0) * 0x10000 + (words[1] >>> 16);
}
