// graupel/uuid: versions 1, 4, 6 and 7 of RFC 9562.
import { checkOptions } from "../core/check.ts";
import { sharedAcrossCopies } from "../core/copies.ts";
import { randomWord } from "../core/entropy.ts";
import { type Instant, toUnixMs } from "../core/time.ts";
import {
  createGregorian,
  encodeGregorian,
  GREGORIAN_SPAN,
  type GregorianOptions,
  type GregorianVersion,
  msOfUuid,
  nextGregorian,
  timestampOf,
  v6Bound,
} from "./gregorian.ts";
import { decodeUuid, encodeUuid, parseUuid, versionOf, withVariant, wordsOfUuid } from "./hex.ts";
import { newOrder, type Order } from "./order.ts";
import {
  checkStray,
  type Draw,
  drawFrom,
  type FormatOptions,
  type RandomOptions,
  resolveSources,
  systemNow,
} from "./sources.ts";
import { type IdRange, rangeOf } from "./span.ts";
import { notAnId } from "./syntax.ts";
import { nextSharedV7, nextV7, unorderedV7, V7_SPAN } from "./v7.ts";
import { bytesOfWords, type Words128, wordsOfBytes } from "./words.ts";

export { dropRandomBuffer } from "../core/entropy.ts";
export type { FormatOptions, GregorianOptions, IdRange, RandomOptions };
export { parseUuid };

let gregorianOrder: Order | undefined;

function nextSharedGregorian(version: GregorianVersion, nowMs: number): string {
  gregorianOrder ??= sharedAcrossCopies("uuidv6", newOrder());
  return nextGregorian(version, gregorianOrder, nowMs, randomWord);
}

function nextV4(draw: Draw): string {
  return encodeUuid(draw(), (draw() & ~0xf000) | 0x4000, withVariant(draw()), draw());
}

/** A UUID of the current time, with a random node. It does not sort by time: prefer `uuidv7` for new keys. */
export function uuidv1(): string;
export function uuidv1(stray?: unknown, second?: unknown): string {
  return nextSharedGregorian(1, systemNow(stray, second));
}

/** A UUID of 122 secure random bits. */
export function uuidv4(): string;
export function uuidv4(stray?: unknown, second?: unknown): string {
  checkStray(stray, second);
  return nextV4(randomWord);
}

/** A UUIDv1 rearranged to sort by time. Above every earlier one of this thread, unless the clock fell over 10 s. */
export function uuidv6(): string;
export function uuidv6(stray?: unknown, second?: unknown): string {
  return nextSharedGregorian(6, systemNow(stray, second));
}

/** A UUID that sorts by time. Above every earlier one of this thread, unless the clock fell over 10 s. */
export function uuidv7(): string;
export function uuidv7(stray?: unknown, second?: unknown): string {
  return nextSharedV7(systemNow(stray, second), encodeUuid);
}

/** A UUIDv1 of the given time, which leaves `uuidv1()` alone. Throws `TIME_OUT_OF_RANGE` outside 1582 to 5236. */
export function uuidv1At(time: Instant): string {
  return nextGregorian(1, newOrder(), toUnixMs("time", time), randomWord);
}

/** A UUIDv6 of the given time, which leaves `uuidv6()` alone. Throws `TIME_OUT_OF_RANGE` outside 1582 to 5236. */
export function uuidv6At(time: Instant): string {
  return nextGregorian(6, newOrder(), toUnixMs("time", time), randomWord);
}

/** A UUIDv7 of the given time, which leaves `uuidv7()` alone. Throws `TIME_OUT_OF_RANGE` outside 1970 to 10889. */
export function uuidv7At(time: Instant): string {
  return unorderedV7(toUnixMs("time", time), randomWord, encodeUuid);
}

/** A fresh `uuidv1`, with its own clock, random source or node. */
export function createUuidv1(options: GregorianOptions = {}): () => string {
  return createGregorian(1, options);
}

/** A `uuidv4` with its own random source. */
export function createUuidv4(options: RandomOptions = {}): () => string {
  const draw = drawFrom(checkOptions("createUuidv4", options, ["random"]).random);
  return (stray?: unknown, second?: unknown) => {
    checkStray(stray, second);
    return nextV4(draw);
  };
}

/** A fresh `uuidv6`, with an order of its own, and its own clock, random source or node. */
export function createUuidv6(options: GregorianOptions = {}): () => string {
  return createGregorian(6, options);
}

/** A fresh `uuidv7`, with an order of its own, and its own clock or random source. */
export function createUuidv7(options: FormatOptions = {}): () => string {
  const { now, draw } = resolveSources("createUuidv7", options);
  const order = newOrder();
  return (stray?: unknown, second?: unknown) => nextV7(order, now(stray, second), draw, encodeUuid);
}

/** Whether `parseUuid` accepts the value. Any 128 bits pass: `uuidVersion` tells which kind they are. */
export function isUuid(value: unknown): boolean {
  return wordsOfUuid(value) !== undefined;
}

/**
 * Whether the value is spelt as `parseUuid` returns it: bare, and in lower case. Such text can go into a query or a key as
 * it is. `isUuid` also passes braces, and `urn:uuid:`, which PostgreSQL refuses.
 */
export function isCanonicalUuid(value: unknown): boolean {
  return typeof value === "string" && value.length === 36 && isUuid(value) && value.toLowerCase() === value;
}

/** 1 to 8, or `undefined` for the nil and max UUIDs and for what RFC 9562 does not define. Throws `INVALID_ID`. */
export function uuidVersion(id: string): number | undefined {
  return versionOf(decodeUuid(id));
}

/** The time in a UUID of version 1, 6 or 7, rounded down to a millisecond. Throws `INVALID_ID` for any other. */
export function uuidTime(id: string): Date {
  const words = decodeUuid(id);
  const ms = msOfUuid(words);
  if (ms !== undefined) return new Date(ms);
  throw notAnId("UUID that holds a time", id, `its version is ${versionOf(words) ?? "unknown"}, not 1, 6 or 7`);
}

/** The 16 bytes of a UUID, which sort as its text does. Throws `INVALID_ID`. */
export function uuidToBytes(id: string): Uint8Array<ArrayBuffer> {
  return bytesOfWords(decodeUuid(id));
}

/** The UUID of exactly 16 bytes. Throws `INVALID_ID`. */
export function uuidFromBytes(bytes: Uint8Array): string {
  return encodeUuid(...(wordsOfBytes("UUID", bytes, 4) as Words128));
}

/** The lowest and highest UUIDv6 of the times in [from, to), clamped to the times that it can hold. */
export function uuidv6Range(from: Instant, to: Instant): IdRange {
  return rangeOf(GREGORIAN_SPAN, from, to, v6Bound);
}

/** The lowest and highest UUIDv7 of the times in [from, to), clamped to the times that it can hold. */
export function uuidv7Range(from: Instant, to: Instant): IdRange {
  return rangeOf(V7_SPAN, from, to, (ms, fill) => unorderedV7(ms, () => fill, encodeUuid));
}

function rearrange(id: string, from: GregorianVersion, to: GregorianVersion): string {
  const words = decodeUuid(id);
  const version = versionOf(words);
  if (version !== from) throw notAnId(`UUIDv${from}`, id, `its version is ${version ?? "unknown"}`);
  return encodeGregorian(to, timestampOf(from, words), words[2], words[3]);
}

/** The UUIDv6 with the same time, clock sequence and node. Throws `INVALID_ID` for anything but a UUIDv1. */
export function uuidv1ToV6(id: string): string {
  return rearrange(id, 1, 6);
}

/** The UUIDv1 with the same time, clock sequence and node. Throws `INVALID_ID` for anything but a UUIDv6. */
export function uuidv6ToV1(id: string): string {
  return rearrange(id, 6, 1);
}
