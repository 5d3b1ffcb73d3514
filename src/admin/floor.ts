import { invalid } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import { showDuration, showTime } from "../core/show.ts";
import { toUnixMs } from "../core/time.ts";
import { parseId } from "../layout/parse.ts";
import { readField, type Shape } from "../layout/shape.ts";
import { tickAt, tickStartMs } from "../layout/timeline.ts";

/** A floor is never lowered, so a slip of the hand must not close a namespace for years. */
const MAX_AHEAD_MS = 30 * 86_400_000;
const YEAR_MS = 365 * 86_400_000;

/** The tick of `--floor`, which is an ID if it is all digits and else a time. */
export function floorTick(text: string, shape: Shape, nowMs: number): number {
  const tick = /^\d+$/.test(text) ? tickOfId(text, shape, nowMs) : tickAt(shape, toUnixMs("--floor", text));
  const floorMs = tickStartMs(shape, tick);
  if (floorMs - nowMs <= MAX_AHEAD_MS) return Math.max(tick, -1);
  throw new GraupelError(
    "INVALID_ARGUMENT",
    `--floor means ${showTime(floorMs)}, and nothing could be minted until then; it may lie ${showDuration(MAX_AHEAD_MS)} ahead at most. If it is an ID, give --layout with the epoch that it was minted under.`,
  );
}

function tickOfId(digits: string, shape: Shape, nowMs: number): number {
  if ([1, 1000].some((unitMs) => Math.abs(Number(digits) * unitMs - nowMs) < YEAR_MS)) {
    throw invalid("--floor", digits, `an ID or a time such as "${showTime(nowMs)}" (this looks like a Unix time)`);
  }
  return readField(shape.time, parseId(digits, shape.bits));
}
