import { GraupelError } from "../core/errors.ts";
import { showTime } from "../core/show.ts";

const YEAR_MS = 365 * 86_400_000;

/** How a layout cuts time into ticks. */
export interface Timeline {
  readonly epochMs: number;
  readonly tickMs: number;
  /** The highest tick at which an ID may be minted. */
  readonly lastTick: number;
}

/** The tick that holds a moment. It may lie outside the timeline. */
export function tickAt({ epochMs, tickMs }: Timeline, ms: number): number {
  return Math.floor((ms - epochMs) / tickMs);
}

export function tickStartMs({ epochMs, tickMs }: Timeline, tick: number): number {
  return epochMs + tick * tickMs;
}

/** The earliest tick that starts no more than `lagMs` before a moment, or else the moment's own. */
export function oldestTickAt(timeline: Timeline, ms: number, lagMs: number): number {
  return Math.min(tickAt(timeline, ms - lagMs - 1) + 1, tickAt(timeline, ms));
}

/** The first moment past the last tick. */
export function endMs(timeline: Timeline): number {
  return tickStartMs(timeline, timeline.lastTick + 1);
}

/** @throws `TIME_OUT_OF_RANGE` */
export function checkedTickAt(timeline: Timeline, ms: number): number {
  const tick = tickAt(timeline, ms);
  if (tick < 0 || tick > timeline.lastTick) throw outOfRange(timeline, ms);
  return tick;
}

export function outOfRange(timeline: Timeline, ms: number): GraupelError {
  const problem =
    ms < 0
      ? "is before 1970, and no layout can hold such a time. Check it, or use a later one in its place"
      : ms < timeline.epochMs
        ? `is before the layout's epoch, ${showTime(timeline.epochMs)}. If that time is right, use a layout with an earlier epoch`
        : `has no ID left in this layout, which ends at ${showTime(endMs(timeline))}. If that time is right, move to a layout that lasts longer`;
  return new GraupelError("TIME_OUT_OF_RANGE", `${showTime(ms)} ${problem}.`);
}

/** A layout is ending in its last year, or in the last tenth of its life if that is shorter. */
export function endingFromMs(timeline: Timeline): number {
  return endMs(timeline) - Math.min(YEAR_MS, (endMs(timeline) - timeline.epochMs) / 10);
}
