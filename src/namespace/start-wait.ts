// A store that may have lost something unseen grants nothing new for a while. A holder whom it forgot shows itself in
// that time, and a short grant that it forgot ends in it. No I/O.
import { type Timeline, tickAt } from "../layout/timeline.ts";
import type { Meta } from "./meta.ts";

/** Its usual length, and the step by which it grows. */
export const START_WAIT_MS = 3000;
export const MAX_START_WAIT_MS = 15_000;
/** A holder reads its record at least this often. If it finds it changed, a takeover is about so many calls away. */
export const WATCH_EVERY_MS = 2000;
const CALLS_TO_TAKE_OVER = 10;

/** The write that begins a wait may land long after it was dated, so the wait has its greatest length until it is fitted. */
export function withStartWait(meta: Meta, nowMs: number, timeline: Timeline): Meta {
  return { ...meta, startWait: { ...waitOf(nowMs, MAX_START_WAIT_MS, timeline), sinceMs: nowMs, provisional: true } };
}

/**
 * With a wait that lasts for a takeover on a store that has just taken `callMs` to answer. A provisional one counts from
 * now. Any other only grows, and only for a call that met it. It is `meta` itself if nothing changes.
 */
export function fitStartWait(meta: Meta, nowMs: number, callMs: number, timeline: Timeline): Meta {
  const { startWait } = meta;
  if (startWait?.sinceMs === undefined) return meta;
  const sinceMs = startWait.provisional ? nowMs : startWait.sinceMs;
  const steps = Math.ceil((WATCH_EVERY_MS + CALLS_TO_TAKE_OVER * callMs) / START_WAIT_MS);
  const wait = waitOf(sinceMs, Math.min(steps * START_WAIT_MS, MAX_START_WAIT_MS), timeline);
  const grows = nowMs - callMs < startWait.untilMs && wait.untilMs > Math.max(startWait.untilMs, nowMs);
  return startWait.provisional || grows ? { ...meta, startWait: { ...wait, sinceMs } } : meta;
}

/** After a takeover, which is what the extra time was for: the wait has its usual length, and grows no more. */
export function shortenStartWait(meta: Meta, timeline: Timeline): Meta {
  const sinceMs = meta.startWait?.sinceMs;
  return sinceMs === undefined ? meta : { ...meta, startWait: waitOf(sinceMs, START_WAIT_MS, timeline) };
}

/** A server that started with its clock ahead must not go on waiting for that time once its clock is right. */
export function isMisdated({ startWait }: Meta, nowMs: number): boolean {
  return startWait !== undefined && (startWait.sinceMs ?? startWait.untilMs - START_WAIT_MS) > nowMs + START_WAIT_MS;
}

function waitOf(sinceMs: number, lengthMs: number, timeline: Timeline): { untilMs: number; floor: number } {
  const untilMs = sinceMs + lengthMs;
  // A short grant reaches into the next tick, however long that is.
  return { untilMs, floor: Math.max(tickAt(timeline, untilMs), tickAt(timeline, sinceMs) + 1, -1) };
}
