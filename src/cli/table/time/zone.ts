// From a local time to the moment that it meant. A local time is held as Unix milliseconds, as if it were in UTC.
import { DateTime, IANAZone } from "luxon";
import { BadTime } from "./bad-time.ts";
import { memoize } from "./memoize.ts";
import { DAY_MS, NEUTRAL, readOffset } from "./patterns.ts";

/** The offsets from UTC, in milliseconds, of a local time's two readings. They differ only around a clock change. */
interface Offsets {
  readonly earlier: number;
  readonly later: number;
}

export type Zone = (localMs: number) => Offsets;
export type ClockChange = keyof Offsets;

const HOUR_MS = 3_600_000;

export const UTC: Zone = fixedZone(0);

/** The zone of `UTC`, `+05:30`, `GMT-3` or `Europe/Berlin`. */
export function findZone(text: string): Zone | undefined {
  if (/^(?:Z|UTC?|GMT)$/i.test(text)) return UTC;
  const offset = /^(?:Z|UTC|GMT)?([+-].+)$/i.exec(text)?.[1];
  if (offset !== undefined) {
    const offsetMs = readOffset(offset);
    return offsetMs === undefined ? undefined : fixedZone(offsetMs);
  }
  // Intl also takes abbreviations, and to it BST is Bangladesh.
  return text.includes("/") && IANAZone.create(text).isValid ? namedZone(IANAZone.create(text)) : undefined;
}

export function momentIn(zone: Zone | undefined, localMs: number, clockChange: ClockChange | undefined): number {
  if (zone === undefined) throw new BadTime("has no time zone. Name it with --zone, as UTC, +05:30 or Europe/Berlin.");
  const offsets = zone(localMs);
  if (offsets.earlier === offsets.later) return localMs - offsets.earlier;
  if (clockChange !== undefined) return localMs - offsets[clockChange];
  throw new BadTime("is repeated or skipped by a clock change. Choose with --clock-change earlier or later.");
}

export function fixedZone(offsetMs: number): Zone {
  const offsets = { earlier: offsetMs, later: offsetMs };
  return () => offsets;
}

/** Luxon takes many microseconds an answer, so it is asked once for each day or hour that has one answer throughout. */
function namedZone(zone: IANAZone): Zone {
  const offsetOn = memoize((day: number) => minutesToMs(zone.offset(day * DAY_MS)));
  const ofDay = memoize((day: number) => {
    // No zone is a day from UTC, so these two moments enclose the local day.
    const offsetMs = offsetOn(day - 1);
    return offsetMs === offsetOn(day + 2) ? { earlier: offsetMs, later: offsetMs } : null;
  });
  const ofHour = memoize((hour: number) => {
    const [first, last] = [offsetsAt(zone, hour * HOUR_MS), offsetsAt(zone, (hour + 1) * HOUR_MS - 1)];
    return first.earlier === last.earlier && first.later === last.later ? first : null;
  });
  return (localMs) =>
    ofDay(Math.floor(localMs / DAY_MS)) ?? ofHour(Math.floor(localMs / HOUR_MS)) ?? offsetsAt(zone, localMs);
}

function offsetsAt(zone: IANAZone, localMs: number): Offsets {
  const time = DateTime.fromMillis(localMs, NEUTRAL).setZone(zone, { keepLocalTime: true });
  // A repeated time has two possible moments. Luxon moves a skipped time on, by the offset from before the change,
  // and then reports the offset from after it.
  const possible = time.getPossibleOffsets().map((reading) => Math.round(localMs - reading.toMillis()));
  const offsets = [...possible, minutesToMs(time.offset)];
  return { earlier: Math.max(...offsets), later: Math.min(...offsets) };
}

function minutesToMs(minutes: number): number {
  return Math.round(minutes * 60_000);
}
