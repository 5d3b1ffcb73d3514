import { invalid } from "./check.ts";
import type { ErrorCode } from "./errors.ts";

/** A wall clock: returns Unix milliseconds, as `Date.now` does. */
export type Clock = () => number;

/** A moment: a `Date`, Unix milliseconds, an ISO 8601 date (UTC), or an ISO 8601 time with its zone. */
export type Instant = Date | number | string;

/** The latest moment that a `Date` can hold. */
export const MAX_TIME_MS = 8.64e15;

const ISO_INSTANT =
  /^\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])(?:T\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d))?$/;

/** Refuses a time with no zone, which would mean another moment on each host, and a day that its month lacks. */
export function toUnixMs(name: string, instant: Instant, code?: ErrorCode): number {
  let ms: unknown = instant;
  if (typeof instant === "string") {
    if (ISO_INSTANT.test(instant) && hasRealDay(instant)) ms = Date.parse(instant);
  } else if (typeof (instant as Date | undefined)?.getTime === "function") {
    ms = (instant as Date).getTime();
  }
  if (typeof ms === "number" && Number.isInteger(ms) && Math.abs(ms) <= MAX_TIME_MS) return ms;
  const expected = `a valid Date, whole Unix milliseconds, "2024-01-01" (UTC) or a time with a zone, "2024-01-01T09:30:00Z"`;
  throw invalid(name, instant, expected, code);
}

/** `Date` takes 30 February for a day in March. */
function hasRealDay(iso: string): boolean {
  const day = Number(iso.slice(8, 10));
  return day <= 28 || new Date(iso.slice(0, 10)).getUTCDate() === day;
}

/** Reads a clock that a caller may have supplied, and so may return anything. */
export function checkReading(nowMs: unknown): number {
  if (typeof nowMs === "number" && Math.abs(nowMs) <= MAX_TIME_MS) return Math.floor(nowMs);
  throw invalid("The clock's reading", nowMs, "a number of Unix milliseconds");
}
