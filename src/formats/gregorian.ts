// UUIDv1 and UUIDv6: one 60-bit count of 100 ns steps since 1582, in two arrangements. A JavaScript clock gives whole
// milliseconds, so the 10,000 steps within one serve as the counter.
import { invalid } from "../core/check.ts";
import { dropCount } from "../core/entropy.ts";
import { encodeUuid, versionOf, withVariant } from "./hex.ts";
import { advance, newOrder, type Order } from "./order.ts";
import { type Draw, type FormatOptions, resolveSources } from "./sources.ts";
import type { Span } from "./span.ts";
import { leadingMs, WORD, type Words128 } from "./words.ts";

/** What `createUuidv1` and `createUuidv6` take. */
export interface GregorianOptions extends FormatOptions {
  /** A fixed node, such as `"9f:6b:de:ce:d8:46"`, that no other generator uses. By default each ID has a random one. */
  readonly node?: string | undefined;
}

export type GregorianVersion = 1 | 6;

/** The top 28 and the low 32 bits of the count. */
type Timestamp = [high: number, low: number];

/** The last whole millisecond of the 60 bits is in the year 5236. */
export const GREGORIAN_SPAN: Span = {
  format: "UUIDv1 or UUIDv6",
  firstMs: -12_219_292_800_000,
  lastMs: 103_072_857_660_683,
};

const STEPS_PER_MS = 10_000;
/** No network card has this bit set, so a random node cannot be taken for one. */
const MULTICAST = 0x100;

function timestampAt(ms: number, step: number): Timestamp {
  const elapsedMs = ms - GREGORIAN_SPAN.firstMs;
  const low = (elapsedMs >>> 0) * STEPS_PER_MS + step;
  return [Math.floor(elapsedMs / WORD) * STEPS_PER_MS + Math.floor(low / WORD), low >>> 0];
}

export function timestampOf(version: GregorianVersion, [a, b]: Words128): Timestamp {
  if (version === 1) return [((b & 0xfff) << 16) | (b >>> 16), a >>> 0];
  return [a >>> 4, ((a << 28) | ((b >>> 16) << 12) | (b & 0xfff)) >>> 0];
}

/** The time in a UUID, if its version has one. */
export function msOfUuid(words: Words128): number | undefined {
  const version = versionOf(words);
  if (version === 7) return leadingMs(words);
  if (version !== 1 && version !== 6) return undefined;
  const [high, low] = timestampOf(version, words);
  const rest = (high % STEPS_PER_MS) * WORD + low;
  return Math.floor(high / STEPS_PER_MS) * WORD + Math.floor(rest / STEPS_PER_MS) + GREGORIAN_SPAN.firstMs;
}

export function encodeGregorian(version: GregorianVersion, [high, low]: Timestamp, c: number, d: number): string {
  if (version === 1) return encodeUuid(low, (high << 16) | 0x1000 | (high >>> 16), c, d);
  return encodeUuid((high << 4) | (low >>> 28), ((low >>> 12) << 16) | 0x6000 | (low & 0xfff), c, d);
}

export function v6Bound(ms: number, fill: number): string {
  return encodeGregorian(6, timestampAt(ms, fill === 0 ? 0 : STEPS_PER_MS - 1), withVariant(fill), fill);
}

function nextTimestamp(order: Order, nowMs: number): Timestamp {
  order.counter = advance(order, GREGORIAN_SPAN, nowMs, order.counter === STEPS_PER_MS - 1) ? 0 : order.counter + 1;
  return timestampAt(order.ms, order.counter);
}

/** The clock sequence and the node, 61 bits, are drawn for each ID. */
export function nextGregorian(version: GregorianVersion, order: Order, nowMs: number, draw: Draw): string {
  return encodeGregorian(version, nextTimestamp(order, nowMs), withVariant(draw() | MULTICAST), draw());
}

function checkNode(node: string): number {
  if (typeof node === "string" && /^[0-9a-f]{2}([:-]?)[0-9a-f]{2}(?:\1[0-9a-f]{2}){4}$/i.test(node)) {
    return Number.parseInt(node.replace(/[:-]/g, ""), 16);
  }
  throw invalid("node", node, `six bytes in hex, such as "9f:6b:de:ce:d8:46"`);
}

export function createGregorian(version: GregorianVersion, options: GregorianOptions): () => string {
  const { now, draw } = resolveSources(`createUuidv${version}`, options, ["node"]);
  const order = newOrder();
  if (options.node === undefined)
    return (stray?: unknown, second?: unknown) => nextGregorian(version, order, now(stray, second), draw);

  // On a fixed node only the clock sequence tells a time from its repeat, so it counts the steps back (section 5.1).
  const node = checkNode(options.node);
  let clockSequence = 0;
  let drops: number | undefined;
  return (stray?: unknown, second?: unknown) => {
    if (drops !== dropCount()) {
      clockSequence = draw() >>> 16;
      drops = dropCount();
    }
    const lastMs = order.ms;
    const timestamp = nextTimestamp(order, now(stray, second));
    if (order.ms < lastMs) clockSequence++;
    return encodeGregorian(version, timestamp, withVariant((clockSequence << 16) | (node / WORD)), node);
  };
}
