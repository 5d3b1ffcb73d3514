// A hybrid logical clock: a Lamport clock that keeps up with the wall clock. A stamp's value is Unix milliseconds
// above a 16-bit counter, so a counter that overflows carries into the next millisecond.
import { checkFunction, checkInteger, checkOptions, invalid } from "../core/check.ts";
import { decodeCrockford64, encodeCrockford64 } from "../core/crockford.ts";
import { GraupelError } from "../core/errors.ts";
import { showDuration, showTime } from "../core/show.ts";
import { type Clock, checkReading } from "../core/time.ts";
import { createStateSaver, type SaveOptions } from "./saved.ts";

/** 13 characters that sort, by `<` and in any collation, as the events do. Two clocks can issue the same one. */
export type HybridStamp = string;

/** What `createHybridClock` takes. */
export interface HybridClockOptions extends SaveOptions {
  /** How far ahead of our wall clock a remote stamp may take this clock. The default is 10 s. */
  readonly maxSkewMs?: number | undefined;
  /** Returns Unix milliseconds. The default looks up `Date.now` at each call. */
  readonly clock?: Clock | undefined;
}

/** Issues stamps that stay near real time, each above all that it has issued or received. */
export interface HybridClock {
  /** Stamps a local event, or the sending of a message: above every earlier stamp, whatever the wall clock does. */
  tick(): HybridStamp;
  /** Stamps the receipt of a message. Throws `INVALID_STAMP`, or `CLOCK_SKEW` past `maxSkewMs`, and does not move. */
  receive(remote: HybridStamp): HybridStamp;
  /** Text for the `saved` option, which covers every stamp issued so far. */
  save(): string;
}

const COUNTER_BITS = 16n;
const MAX_COUNTER = 0xffffn;
/** In the year 6429. Every value fits a signed 64-bit column. */
const MAX_VALUE = 0x7fff_ffff_ffff_ffffn;
/** How much time one call to `persist` covers, and so how far ahead a clock can start after a crash. */
const RESERVE_MS = 1000;

const msOf = (value: bigint) => Number(value >> COUNTER_BITS);
const firstOf = (ms: number) => BigInt(ms) << COUNTER_BITS;
const higher = (a: bigint, b: bigint) => (a > b ? a : b);

/** The stamp as an integer from 0 to 2^63 - 1, which sorts as its text does. Throws `INVALID_STAMP`. */
export function hybridStampToBigInt(stamp: HybridStamp): bigint {
  const value = typeof stamp === "string" ? decodeCrockford64(stamp) : undefined;
  if (value !== undefined && value <= MAX_VALUE) return value;
  throw invalid("A hybrid stamp", stamp, "13 characters of Crockford's base 32, the first 0 to 7", "INVALID_STAMP");
}

/** The stamp of an integer from `hybridStampToBigInt`. Throws `INVALID_STAMP`. */
export function hybridStampFromBigInt(value: bigint): HybridStamp {
  if (typeof value === "bigint" && value >= 0n && value <= MAX_VALUE) return encodeCrockford64(value);
  throw invalid("A hybrid stamp's value", value, "a bigint from 0 to 2^63 - 1", "INVALID_STAMP");
}

/** The upper-case form, which is the one that sorts, of a stamp from outside. Throws `INVALID_STAMP`. */
export function parseHybridStamp(value: unknown): HybridStamp {
  return encodeCrockford64(hybridStampToBigInt(value as HybridStamp));
}

/** The time in a stamp: never before its clock's reading, and ahead of it if a peer was. Throws `INVALID_STAMP`. */
export function hybridStampTime(stamp: HybridStamp): Date {
  return new Date(msOf(hybridStampToBigInt(stamp)));
}

/** A clock whose stamps stay near real time, and in whose order no effect comes before its cause. */
export function createHybridClock(options: HybridClockOptions = {}): HybridClock {
  checkOptions("createHybridClock", options, ["maxSkewMs", "clock", "saved", "persist"]);
  const { maxSkewMs = 10_000, clock = () => Date.now() } = options;
  checkInteger("maxSkewMs", maxSkewMs, 0, Number.MAX_SAFE_INTEGER);
  checkFunction("clock", clock);
  const { restored, toText, persist } = createStateSaver(options, "hybrid");
  let last = restored ? hybridStampToBigInt(restored.stamp as HybridStamp) : 0n;
  let covered = last;

  function stampAfter(seen: bigint, nowMs: number): HybridStamp {
    const value = higher(higher(last, seen) + 1n, firstOf(nowMs));
    if (nowMs < 0 || value > MAX_VALUE) {
      const time = showTime(nowMs < 0 ? nowMs : msOf(value));
      throw new GraupelError("TIME_OUT_OF_RANGE", `A hybrid stamp holds times from 1970 to 6429, not ${time}.`);
    }
    if (persist && value > covered) {
      // Reserved from the wall clock, not from the stamp, or each crash in a loop would add a second.
      const bound = higher(value, firstOf(Math.min(nowMs + RESERVE_MS, msOf(MAX_VALUE)))) | MAX_COUNTER;
      persist({ stamp: encodeCrockford64(bound) });
      covered = bound;
    }
    last = value;
    return encodeCrockford64(value);
  }

  return {
    tick: () => stampAfter(0n, checkReading(clock())),
    receive(remote) {
      const seen = hybridStampToBigInt(remote);
      const nowMs = checkReading(clock());
      const aheadMs = msOf(seen) - nowMs;
      // A stamp that we have already passed, such as an echo of our own, takes us no further ahead.
      if (aheadMs <= maxSkewMs || seen <= last) return stampAfter(seen, nowMs);
      throw new GraupelError(
        "CLOCK_SKEW",
        `The remote stamp's time, ${showTime(msOf(seen))}, is ${showDuration(aheadMs)} ahead of this host's, ` +
          `${showTime(nowMs)}. Correct whichever clock is wrong, or raise maxSkewMs from ${maxSkewMs}.`,
        { retryAfterMs: aheadMs - maxSkewMs },
      );
    },
    save() {
      // The caller may store this over the text from `persist`, which ends that reserve.
      covered = last;
      return toText({ stamp: encodeCrockford64(last) });
    },
  };
}
