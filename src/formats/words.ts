// An ID's value as 32-bit words, highest first: the form that every conversion passes through.
import { GraupelError } from "../core/errors.ts";
import { show } from "../core/show.ts";

export type Words128 = [number, number, number, number];

/** Writes 128 bits as text. Each word may be signed or unsigned. */
export type Encode128 = (a: number, b: number, c: number, d: number) => string;

export const WORD = 0x1_0000_0000;

/** The value of checked digits, as `count` unsigned words. */
export function wordsOfDigits(digits: string, alphabet: string, count: number): number[] {
  const words: number[] = Array(count).fill(0);
  for (const digit of digits) {
    let carry = alphabet.indexOf(digit);
    for (let at = count - 1; at >= 0; at--) {
      const sum = (words[at] as number) * alphabet.length + carry;
      words[at] = sum >>> 0;
      carry = Math.floor(sum / WORD);
    }
  }
  return words;
}

export function bytesOfWords(words: readonly number[]): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(words.length * 4);
  for (let at = 0; at < bytes.length; at++) bytes[at] = (words[at >> 2] as number) >>> (24 - 8 * (at & 3));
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
export function leadingMs([a, b]: Words128): number {
  return a * 0x10000 + (b >>> 16);
}
