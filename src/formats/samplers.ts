// Random text from any alphabet, which is given as code points. Each sampler throws away the random values past the
// last whole run of the alphabet, which would be a bias.
import { dropCount, randomWords } from "../core/entropy.ts";
import { GraupelError } from "../core/errors.ts";
import type { Draw } from "./sources.ts";

/** Each draw fails less than half the time, so a random source never fails this often in a row. */
const MAX_REJECTIONS = 256;
/** Over two thirds of these bytes become characters, which is far more than the longest ID has. */
const POOL_BYTES = 8192;
/** The bit that no ASCII character has. */
const REJECTED = 128;

function biasedSource(): GraupelError {
  return new GraupelError("INVALID_ARGUMENT", "random gives only values that would bias IDs. Vary its bytes.");
}

export function asciiText(bytes: Uint8Array): string {
  // Jest's jsdom and older React Native have no TextDecoder.
  return globalThis.TextDecoder ? new TextDecoder().decode(bytes) : String.fromCharCode(...bytes);
}

/** Builds each ID when it is asked for, from 16 bits a character. */
export function sampler(points: readonly number[], size: number, draw: Draw): () => string {
  const fairValues = 65_536 - (65_536 % points.length);
  return () => {
    const id: number[] = Array(size);
    for (let at = 0, half = 0, word = 0, rejections = 0; at < size; half ^= 1) {
      word = half === 0 ? draw() : word << 16;
      const value = word >>> 16;
      if (value < fairValues) {
        id[at++] = points[value % points.length] as number;
        rejections = 0;
      } else if (++rejections === MAX_REJECTIONS) {
        throw biasedSource();
      }
    }
    return String.fromCodePoint(...id);
  };
}

/** For an ASCII alphabet: cuts each ID from text that was made ahead, from the platform's source and a byte a character. */
export function pooledSampler(points: readonly number[], size: number): () => string {
  const codeOfByte = new Uint8Array(256).fill(REJECTED);
  const fairValues = 256 - (256 % points.length);
  for (let byte = 0; byte < fairValues; byte++) codeOfByte[byte] = points[byte % points.length] as number;
  let pool = "";
  let used = 0;
  let drops = 0;

  function refill(): void {
    const words = randomWords(POOL_BYTES / 4);
    const count = fairValues === 256 ? translateAll(words, codeOfByte) : translateFair(words, codeOfByte);
    if (count < size) throw biasedSource();
    pool = asciiText(new Uint8Array(words.buffer, words.byteOffset, count));
    used = 0;
    drops = dropCount();
  }

  return () => {
    if (used + size > pool.length || drops !== dropCount()) refill();
    used += size;
    return pool.substring(used - size, used);
  };
}

/** Replaces each byte by its character, for an alphabet whose size is a power of two and so rejects none. */
function translateAll(words: Int32Array, codeOfByte: Uint8Array): number {
  for (let at = 0; at < words.length; at++) {
    const word = words[at] as number;
    words[at] =
      (codeOfByte[word & 255] as number) |
      ((codeOfByte[(word >> 8) & 255] as number) << 8) |
      ((codeOfByte[(word >> 16) & 255] as number) << 16) |
      ((codeOfByte[word >>> 24] as number) << 24);
  }
  return words.byteLength;
}

/** Writes the characters of the fair bytes over the start of `words`, and returns their number. */
function translateFair(words: Int32Array, codeOfByte: Uint8Array): number {
  const codes = new Uint8Array(words.buffer, words.byteOffset);
  let count = 0;
  for (let at = 0; at < words.length; at++) {
    const word = words[at] as number;
    count = append(codes, count, codeOfByte[word & 255] as number);
    count = append(codes, count, codeOfByte[(word >> 8) & 255] as number);
    count = append(codes, count, codeOfByte[(word >> 16) & 255] as number);
    count = append(codes, count, codeOfByte[word >>> 24] as number);
  }
  return count;
}

/** A rejected code is written too, and then written over: a branch on random bits would be mispredicted. */
const append = (codes: Uint8Array, count: number, code: number): number => {
  codes[count] = code;
  return (count + 1 - (code >> 7)) | 0;
};
