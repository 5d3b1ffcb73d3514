// graupel/typeid: a type's name, then a UUIDv7 in base 32, by version 0.3.0 of the specification.
import { invalid } from "../core/check.ts";
import { CROCKFORD_ALPHABET } from "../core/crockford.ts";
import { randomWord } from "../core/entropy.ts";
import { show } from "../core/show.ts";
import { type Instant, toUnixMs } from "../core/time.ts";
import { base32Encoder, readBase32 } from "./base32.ts";
import { decodeUuid, encodeUuid, versionOf } from "./hex.ts";
import { newOrder } from "./order.ts";
import { type FormatOptions, resolveSources, systemNow } from "./sources.ts";
import { type IdRange, rangeOf } from "./span.ts";
import { characterFault, lengthFault, notAnId, overflowFault, refuse } from "./syntax.ts";
import { nextSharedV7, nextV7, unorderedV7, V7_SPAN } from "./v7.ts";
import { bytesOfWords, digitValues, type Encode128, leadingMs, type Words128, wordsOfBytes } from "./words.ts";

export { dropRandomBuffer } from "../core/entropy.ts";
export type { FormatOptions, IdRange };

/** A string with its prefix in its type, so that a `Typeid<"user">` cannot be passed for a `Typeid<"order">`. */
export type Typeid<Prefix extends string = string> = string extends Prefix
  ? string
  : Prefix extends ""
    ? string
    : `${Prefix}_${string}`;

const ALPHABET = /* @__PURE__ */ CROCKFORD_ALPHABET.toLowerCase();
const VALUES = /* @__PURE__ */ digitValues(ALPHABET);
const PREFIX = /^(?:[a-z](?:[a-z_]{0,61}[a-z])?)?$/;
const SUFFIX_LENGTH = 26;

/** Prefixes can come from requests, so the cache is emptied when it is full. */
const MAX_CACHED_PREFIXES = 256;

const encoders = /* @__PURE__ */ new Map<string, Encode128>();

/** Checks a prefix, once, and returns what writes whole TypeIDs with it. */
function encoderFor(prefix: string): Encode128 {
  let encode = encoders.get(prefix);
  if (encode !== undefined) return encode;
  if (typeof prefix !== "string" || !PREFIX.test(prefix)) {
    throw invalid("prefix", prefix, `up to 63 of a-z and "_", with a letter first and last`);
  }
  if (encoders.size === MAX_CACHED_PREFIXES) encoders.clear();
  encode = base32Encoder(ALPHABET, prefix && `${prefix}_`);
  encoders.set(prefix, encode);
  return encode;
}

/** Assumes that the text ends in a whole suffix. */
function prefixOf(text: string): string {
  return text.slice(0, Math.max(text.length - SUFFIX_LENGTH - 1, 0));
}

/** The value of a TypeID with this prefix, or with any. */
function read(value: unknown, prefix?: string): Words128 | undefined {
  if (prefix !== undefined) encoderFor(prefix);
  if (typeof value !== "string") return undefined;
  const start = value.length - SUFFIX_LENGTH;
  if (start !== 0 && (start < 2 || value[start - 1] !== "_")) return undefined;
  const hasPrefix = prefix === undefined ? PREFIX.test(prefixOf(value)) : prefixOf(value) === prefix;
  return hasPrefix ? readBase32(VALUES, value, start) : undefined;
}

function prefixFault(prefix: string): string | undefined {
  if (prefix === "") return `it has "_" with no prefix before it`;
  if (prefix.length > 63) return `the length of its prefix is ${prefix.length}, over 63`;
  return characterFault(prefix, prefix.search(/^_|[^a-z_]|_$/), `a-z, or "_" inside the prefix`);
}

function typeidFault(text: string, prefix?: string): string {
  if (read(text)) return `its prefix is ${show(prefixOf(text))}, not ${show(prefix)}`;
  const start = text.lastIndexOf("_") + 1;
  const suffix = text.slice(start);
  const stray = suffix.search(/[^0-9a-hjkmnp-tv-z]/);
  return (
    (start > 0 ? prefixFault(text.slice(0, start - 1)) : undefined) ??
    lengthFault(suffix.length, SUFFIX_LENGTH, "the length of its suffix") ??
    characterFault(text, stray < 0 ? -1 : start + stray, "a digit or a lower-case letter other than i, l, o and u") ??
    overflowFault("7zzzzzzzzzzzzzzzzzzzzzzzzz")
  );
}

function decode(id: string, prefix?: string): Words128 {
  return read(id, prefix) ?? refuse("TypeID", id, (text) => typeidFault(text, prefix));
}

/**
 * A TypeID of the current time. Above every earlier one of this prefix and thread, unless the clock fell over 10 s.
 * The prefix is up to 63 of a-z and `_`, with a letter first and last, or `""` for none.
 */
export function typeid<Prefix extends string>(prefix: Prefix): Typeid<Prefix>;
export function typeid(prefix: string, stray?: unknown, second?: unknown): string {
  return nextSharedV7(systemNow(stray, second), encoderFor(prefix));
}

/** A TypeID of the given time, which leaves `typeid()` alone. Throws `TIME_OUT_OF_RANGE` outside 1970 to 10889. */
export function typeidAt<Prefix extends string>(prefix: Prefix, time: Instant): Typeid<Prefix> {
  return unorderedV7(toUnixMs("time", time), randomWord, encoderFor(prefix)) as Typeid<Prefix>;
}

/** A fresh generator for one prefix, with an order of its own, and its own clock or random source. */
export function createTypeid<Prefix extends string>(prefix: Prefix, options: FormatOptions = {}): () => Typeid<Prefix> {
  const encode = encoderFor(prefix);
  const { now, draw } = resolveSources("createTypeid", options);
  const order = newOrder();
  return (stray?: unknown, second?: unknown) => nextV7(order, now(stray, second), draw, encode) as Typeid<Prefix>;
}

/** Whether the value is a TypeID, of any prefix. */
export function isTypeid(value: unknown): boolean;
/** Whether the value is a TypeID with exactly this prefix. */
export function isTypeid<Prefix extends string>(value: unknown, prefix: Prefix): value is Typeid<Prefix>;
// `ids.filter(isTypeid)` passes an index and the array.
export function isTypeid(value: unknown, prefix?: string, ...array: unknown[]): boolean {
  return read(value, array.length > 0 ? undefined : prefix) !== undefined;
}

/** Returns a TypeID of any prefix as it is. Throws `INVALID_ID` with the reason. */
export function parseTypeid(text: string): string;
/** Returns a TypeID with exactly this prefix as it is. Throws `INVALID_ID` with the reason. */
export function parseTypeid<Prefix extends string>(text: string, prefix: Prefix): Typeid<Prefix>;
// `ids.map(parseTypeid)` passes an index and the array.
export function parseTypeid(text: string, prefix?: string, ...array: unknown[]): string {
  decode(text, array.length > 0 ? undefined : prefix);
  return text;
}

/** The prefix of a TypeID, or `""` if it has none. Throws `INVALID_ID`. */
export function typeidPrefix(id: string): string {
  return prefixOf(parseTypeid(id));
}

/** The time in a TypeID. Throws `INVALID_ID`, also if its value is not a UUIDv7. */
export function typeidTime(id: string): Date {
  const words = decode(id);
  if (versionOf(words) === 7) return new Date(leadingMs(words));
  throw notAnId("TypeID that holds a time", id, "its value is not a UUIDv7");
}

/** The 16 bytes of a TypeID, without its prefix. Throws `INVALID_ID`. */
export function typeidToBytes(id: string): Uint8Array<ArrayBuffer> {
  return bytesOfWords(decode(id));
}

/** The TypeID of a prefix and exactly 16 bytes. Throws `INVALID_ID`. */
export function typeidFromBytes<Prefix extends string>(prefix: Prefix, bytes: Uint8Array): Typeid<Prefix> {
  return encoderFor(prefix)(...(wordsOfBytes("TypeID", bytes, 4) as Words128)) as Typeid<Prefix>;
}

/** The UUID in a TypeID, without its prefix. Throws `INVALID_ID`. */
export function typeidToUuid(id: string): string {
  return encodeUuid(...decode(id));
}

/** The TypeID of a prefix and a UUID of any version. Throws `INVALID_ID`. */
export function typeidFromUuid<Prefix extends string>(prefix: Prefix, uuid: string): Typeid<Prefix> {
  return encoderFor(prefix)(...decodeUuid(uuid)) as Typeid<Prefix>;
}

/** The lowest and highest TypeID of a prefix and the times in [from, to), clamped to the times that it can hold. */
export function typeidRange<Prefix extends string>(
  prefix: Prefix,
  from: Instant,
  to: Instant,
): IdRange<Typeid<Prefix>> {
  const encode = encoderFor(prefix);
  return rangeOf(V7_SPAN, from, to, (ms, fill) => unorderedV7(ms, () => fill, encode)) as IdRange<Typeid<Prefix>>;
}
