// Where a factory's time and random bits come from.
import { checkFunction, checkOptions } from "../core/check.ts";
import { randomWord } from "../core/entropy.ts";
import { GraupelError } from "../core/errors.ts";
import { type Clock, checkReading } from "../core/time.ts";

/** Fills `bytes` in place, as `crypto.getRandomValues` does, and returns them or nothing. */
export type RandomSource = (bytes: Uint8Array<ArrayBuffer>) => unknown;

/** What the factory of a format with no time takes. */
export interface RandomOptions {
  /** For tests: IDs are only as unique as this source is random. The default is the platform's secure source. */
  readonly random?: RandomSource | undefined;
}

/** What the factory of a format with a time takes. */
export interface FormatOptions extends RandomOptions {
  /** Returns Unix milliseconds. The default looks up `Date.now` at each call. */
  readonly clock?: Clock | undefined;
}

/** Returns 32 random bits. */
export type Draw = () => number;

/** A caller's source is read four bytes at a time, big-endian, and never ahead of use. */
export function drawFrom(random: RandomSource | undefined): Draw {
  if (random === undefined) return randomWord;
  checkFunction("random", random);
  return () => {
    const bytes = new Uint8Array(4);
    const result = random(bytes);
    // Math.random, or a source that returns bytes of its own, would leave zeros here, and so make duplicates.
    if (result === undefined || result === bytes) return new DataView(bytes.buffer).getInt32(0);
    throw new GraupelError("INVALID_ARGUMENT", "random must fill the bytes it is given, and return them or nothing.");
  };
}

/**
 * Generators ignore the arguments of a callback, so that `Array.from` and an ORM can call them. But other packages take
 * a time, options or a buffer there, and to ignore one would misdate the ID or leave the buffer empty.
 */
export function checkStray(first: unknown, second: unknown): void {
  if (first === undefined && second === undefined) return;
  const options = Object(first);
  if (
    first instanceof Date ||
    // No index reaches 2^32.
    (typeof first === "number" && first >= 2 ** 32) ||
    "msecs" in options ||
    (second === undefined ? options.constructor === Object && (options.random || options.rng) : Object(second).fill)
  ) {
    const message = "This call takes no time, options or buffer. For a time, use its At form, such as ulidAt(time).";
    throw new GraupelError("INVALID_ARGUMENT", message);
  }
}

/** The time for a generator whose caller passed these arguments. */
export function systemNow(stray: unknown, second: unknown): number {
  checkStray(stray, second);
  return Date.now();
}

export function resolveSources(
  factory: string,
  options: FormatOptions,
  otherOptions: readonly string[] = [],
): { now: typeof systemNow; draw: Draw } {
  const { clock, random } = checkOptions(factory, options, ["clock", "random", ...otherOptions]);
  const draw = drawFrom(random);
  if (clock === undefined) return { now: systemNow, draw };
  checkFunction("clock", clock);
  const now = (stray: unknown, second: unknown) => {
    checkStray(stray, second);
    return checkReading(clock());
  };
  return { now, draw };
}
