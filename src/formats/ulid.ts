// graupel/ulid: 48 bits of time, then 80 bits that start at random in each millisecond and rise by random steps within it.
import { sharedAcrossCopies } from "../core/copies.ts";
import { CROCKFORD_ALPHABET } from "../core/crockford.ts";
import { dropCount, randomWord } from "../core/entropy.ts";
import { type Instant, toUnixMs } from "../core/time.ts";
import { base32Encoder, readBase32 } from "./base32.ts";
import { decodeUuid, encodeUuid } from "./hex.ts";
import { advance, newOrder, type Order } from "./order.ts";
import { type Draw, type FormatOptions, resolveSources, systemNow } from "./sources.ts";
import { type IdRange, rangeOf, type Span } from "./span.ts";
import { characterFault, lengthFault, overflowFault, refuse } from "./syntax.ts";
import { bytesOfWords, digitValues, leadingMs, type Words128, wordsOfBytes } from "./words.ts";

export { dropRandomBuffer } from "../core/entropy.ts";
export type { FormatOptions, IdRange };

/** The 80 bits are `high` (16), `middle` (32) and the order's counter (32), as signed integers: -1 is all ones. */
interface State {
  readonly order: Order;
  high: number;
  middle: number;
  drops: number;
}

const SPAN: Span = { format: "ULID", firstMs: 0, lastMs: 0xffff_ffff_ffff };

const encode = /* @__PURE__ */ base32Encoder(CROCKFORD_ALPHABET);
const VALUES = /* @__PURE__ */ digitValues(CROCKFORD_ALPHABET, /* @__PURE__ */ CROCKFORD_ALPHABET.toLowerCase());

let shared: State | undefined;

function newState(): State {
  return { order: newOrder(), high: 0, middle: 0, drops: 0 };
}

function next(state: State, nowMs: number, draw: Draw): string {
  const { order } = state;
  const drops = dropCount();
  // Clones of a snapshot would all count on from the same bits, so a drop ends the millisecond as an overflow does.
  const spent = state.drops !== drops || (state.middle & state.high) === -1;
  if (advance(order, SPAN, nowMs, spent)) {
    state.high = draw() | ~0xffff;
    state.middle = draw();
    order.counter = draw();
    state.drops = drops;
  } else {
    const sum = (order.counter >>> 0) + (draw() >>> 0) + 1;
    order.counter = sum | 0;
    const carry = sum > 0xffff_ffff ? 1 : 0;
    if (state.middle === -1) state.high += carry;
    state.middle = (state.middle + carry) | 0;
  }
  return encode((order.ms / 0x10000) | 0, (order.ms << 16) | (state.high & 0xffff), state.middle, order.counter);
}

function read(value: unknown): Words128 | undefined {
  return typeof value === "string" ? readBase32(VALUES, value, 0) : undefined;
}

function ulidFault(text: string): string {
  return (
    lengthFault(text.length, 26) ??
    characterFault(text, text.search(/[^0-9A-HJKMNP-TV-Z]/i), "a digit or a letter other than I, L, O and U") ??
    overflowFault("7ZZZZZZZZZZZZZZZZZZZZZZZZZ")
  );
}

function decode(id: string): Words128 {
  return read(id) ?? refuse("ULID", id, ulidFault);
}

/**
 * A ULID of the current time. Above every earlier one of this thread, unless the clock fell over 10 s.
 * Within a millisecond it is the last one plus a random step from 1 to 2^32.
 */
export function ulid(): string;
export function ulid(stray?: unknown, second?: unknown): string {
  shared ??= sharedAcrossCopies("ulid", newState());
  return next(shared, systemNow(stray, second), randomWord);
}

/** A ULID of the given time, which leaves `ulid()` alone. Throws `TIME_OUT_OF_RANGE` outside 1970 to 10889. */
export function ulidAt(time: Instant): string {
  return next(newState(), toUnixMs("time", time), randomWord);
}

/** A fresh `ulid`, with an order of its own, and its own clock or random source. */
export function createUlid(options: FormatOptions = {}): () => string {
  const { now, draw } = resolveSources("createUlid", options);
  const state = newState();
  return (stray?: unknown, second?: unknown) => next(state, now(stray, second), draw);
}

/** Whether `parseUlid` accepts the value. */
export function isUlid(value: unknown): boolean {
  return read(value) !== undefined;
}

/** The upper-case form of a ULID in any letter case. Throws `INVALID_ID` with the reason. */
export function parseUlid(text: string): string {
  decode(text);
  return text.toUpperCase();
}

/** The time in a ULID. Throws `INVALID_ID`. */
export function ulidTime(id: string): Date {
  return new Date(leadingMs(decode(id)));
}

/** The 16 bytes of a ULID, which sort as its text does. Throws `INVALID_ID`. */
export function ulidToBytes(id: string): Uint8Array<ArrayBuffer> {
  return bytesOfWords(decode(id));
}

/** The ULID of exactly 16 bytes. Throws `INVALID_ID`. */
export function ulidFromBytes(bytes: Uint8Array): string {
  return encode(...(wordsOfBytes("ULID", bytes, 4) as Words128));
}

/** The same 128 bits as UUID text, for a `uuid` column. No version is set. Throws `INVALID_ID`. */
export function ulidToUuid(id: string): string {
  return encodeUuid(...decode(id));
}

/** The same 128 bits as a ULID. A UUIDv7 keeps its time. Throws `INVALID_ID`. */
export function ulidFromUuid(uuid: string): string {
  return encode(...decodeUuid(uuid));
}

/** The lowest and highest ULID of the times in [from, to), clamped to the times that it can hold. */
export function ulidRange(from: Instant, to: Instant): IdRange {
  return rangeOf(SPAN, from, to, (ms, fill) => next(newState(), ms, () => fill));
}
