// graupel/ksuid: 32 bits of seconds and 128 random bits, as 27 characters of base 62.
import { randomWord } from "../core/entropy.ts";
import { type Instant, toUnixMs } from "../core/time.ts";
import { type Draw, type FormatOptions, resolveSources, systemNow } from "./sources.ts";
import { checkTime, type IdRange, rangeOf, type Span } from "./span.ts";
import { characterFault, lengthFault, overflowFault, refuse } from "./syntax.ts";
import { bytesOfWords, digitAt, digitValues, WORD, wordsOfBytes, wordsOfDigits } from "./words.ts";

export { dropRandomBuffer } from "../core/entropy.ts";
export type { FormatOptions, IdRange };

const ALPHABET = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const VALUES = /* @__PURE__ */ digitValues(ALPHABET);
const HIGHEST = "aWgEPTl1tmebfsQzFP4bxwgy80V";
const SPAN: Span = { format: "KSUID", firstMs: 1_400_000_000_000, lastMs: 5_694_967_295_999 };
const WORD_COUNT = 5;
const LENGTH = 27;
/** The largest power of 62 whose remainder, joined to the next word, stays exact in a double. */
const THREE_DIGITS = 238_328;

/** Long division of unsigned words, which it uses up, three digits a pass. */
function encode(words: number[]): string {
  const codes: number[] = Array(LENGTH);
  for (let end = LENGTH, first = 0; end > 0; end -= 3) {
    let rest = 0;
    if (words[first] === 0) first++;
    for (let at = first; at < WORD_COUNT; at++) {
      const dividend = rest * WORD + (words[at] as number);
      const quotient = Math.floor(dividend / THREE_DIGITS);
      words[at] = quotient;
      rest = (dividend - quotient * THREE_DIGITS) | 0;
    }
    codes[end - 1] = ALPHABET.charCodeAt(rest % 62);
    codes[end - 2] = ALPHABET.charCodeAt(((rest / 62) | 0) % 62);
    codes[end - 3] = ALPHABET.charCodeAt((rest / (62 * 62)) | 0);
  }
  return String.fromCharCode(...codes);
}

function make(ms: number, draw: Draw): string {
  const seconds = Math.floor((checkTime(SPAN, ms) - SPAN.firstMs) / 1000);
  return encode([seconds, draw() >>> 0, draw() >>> 0, draw() >>> 0, draw() >>> 0]);
}

function ksuidFault(text: string): string {
  return (
    lengthFault(text.length, LENGTH) ??
    characterFault(text, text.search(/[^0-9A-Za-z]/), "a digit or a letter") ??
    overflowFault(HIGHEST)
  );
}

function decode(id: string): number[] {
  return wordsOfDigits(parseKsuid(id), VALUES, 62, WORD_COUNT);
}

/** A KSUID of the current second, with 128 secure random bits. Those of one second are in no order. */
export function ksuid(): string;
export function ksuid(stray?: unknown, second?: unknown): string {
  return make(systemNow(stray, second), randomWord);
}

/** A KSUID of the given time's second. Throws `TIME_OUT_OF_RANGE` outside May 2014 to June 2150. */
export function ksuidAt(time: Instant): string {
  return make(toUnixMs("time", time), randomWord);
}

/** A `ksuid` with its own clock or random source. */
export function createKsuid(options: FormatOptions = {}): () => string {
  const { now, draw } = resolveSources("createKsuid", options);
  return (stray?: unknown, second?: unknown) => make(now(stray, second), draw);
}

/** Whether `parseKsuid` accepts the value. */
export function isKsuid(value: unknown): boolean {
  if (typeof value !== "string" || value.length !== LENGTH) return false;
  for (let at = 0; at < LENGTH; at++) if (digitAt(VALUES, value, at) < 0) return false;
  return value <= HIGHEST;
}

/** Returns a KSUID as it is, since letter case is part of its value. Throws `INVALID_ID` with the reason. */
export function parseKsuid(text: string): string {
  return isKsuid(text) ? text : refuse("KSUID", text, ksuidFault);
}

/** The start of the second in a KSUID. Throws `INVALID_ID`. */
export function ksuidTime(id: string): Date {
  return new Date(SPAN.firstMs + (decode(id)[0] as number) * 1000);
}

/** The 20 bytes of a KSUID, which sort as its text does in a binary collation. Throws `INVALID_ID`. */
export function ksuidToBytes(id: string): Uint8Array<ArrayBuffer> {
  return bytesOfWords(decode(id));
}

/** The KSUID of exactly 20 bytes. Throws `INVALID_ID`. */
export function ksuidFromBytes(bytes: Uint8Array): string {
  return encode(wordsOfBytes("KSUID", bytes, WORD_COUNT));
}

/** The lowest and highest KSUID of every second that [from, to) touches, clamped to the times that it can hold. */
export function ksuidRange(from: Instant, to: Instant): IdRange {
  return rangeOf(SPAN, from, to, (ms, fill) => make(ms, () => fill));
}
