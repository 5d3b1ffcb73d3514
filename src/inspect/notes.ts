// When a decoded time should not be believed.
import { showTime } from "../core/show.ts";
import type { FormattedId, InspectionNote, Noted } from "../formats/fields.ts";
import { layouts } from "../layout/presets.ts";
import type { Shape } from "../layout/shape.ts";

/** Allows for a wrong clock or time zone, at either end. */
export const MAX_AHEAD_MS = 86_400_000;
/** Seconds that were taken for milliseconds, and zeros, fall in 1970. */
const EARLIEST_MS = Date.parse("1980");
/** The year of the first draft that had a UUIDv7. */
const FIRST_DRAFT_MS = Date.parse("2021");
/** With 22 bits below its time, a layout's first minute takes in every number below 251 billion. */
const FIRST_MINUTE_MS = 60_000;
const TWITTER_EPOCH_MS = Date.parse(layouts.twitter.epoch);

const BEFORE_SNOWFLAKE =
  "Twitter numbered its tweets in sequence until November 2010, and its accounts for longer. Such an ID holds no time, so ignore the time and the fields.";

export function withNote<Result extends Noted>(result: Result, note: InspectionNote | undefined): Result {
  return note === undefined ? result : { ...result, notes: [...(result.notes ?? []), note] };
}

/** `ms` is the start of the Snowflake's tick. */
export function snowflakeTimeNote({ epochMs, tickMs }: Shape, ms: number): InspectionNote | undefined {
  if (ms + tickMs > epochMs + FIRST_MINUTE_MS) {
    const fault = timeFault(ms);
    return fault && implausible(fault, "The ID may have another layout, or be no Snowflake.");
  }
  if (epochMs === TWITTER_EPOCH_MS) return { code: "before-snowflake", message: BEFORE_SNOWFLAKE };
  return implausible("in the first minute of the layout", "So small a number is more likely to come from a counter.");
}

export function formatTimeNote({ time, version }: FormattedId): InspectionNote | undefined {
  if (time === undefined) return undefined;
  const ms = Date.parse(time);
  const fault = timeFault(ms);
  if (fault === undefined) return undefined;
  // Those drafts began with 36 bits of seconds, where RFC 9562 has 48 bits of milliseconds.
  const draftMs = Math.floor(ms / 2 ** 12) * 1000;
  if (version === 7 && draftMs >= FIRST_DRAFT_MS && timeFault(draftMs) === undefined) {
    return implausible(fault, `The ID may follow an early draft of UUIDv7, which would date it ${showTime(draftMs)}.`);
  }
  return implausible(fault, "The ID may be random, or of another format that looks the same.");
}

function timeFault(ms: number): "before 1980" | "in the future" | undefined {
  if (ms < EARLIEST_MS) return "before 1980";
  return ms > Date.now() + MAX_AHEAD_MS ? "in the future" : undefined;
}

function implausible(fault: string, cause: string): InspectionNote {
  return { code: "implausible-time", message: `The time is implausible, since it is ${fault}. ${cause}` };
}
