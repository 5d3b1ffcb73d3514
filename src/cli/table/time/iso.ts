// A shortcut for the form that most files have, 2024-01-31T09:30:00 or its SQL spelling, whose digits are at fixed
// places. It only saves time: text.ts gives the same answers, and a test holds the two together.
import { memoize } from "./memoize.ts";
import type { TextFlags } from "./text.ts";
import { findZone, momentIn } from "./zone.ts";

/** Days that exist in every year. */
const MONTH_AND_DAY = String.raw`(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)`;
const CLOCK = String.raw`(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{3,})?`;
/** A match leaves `lastIndex` at the zone. */
const ISO = new RegExp(String.raw`[12]\d{3}-${MONTH_AND_DAY}[T ]${CLOCK}(?=(?:Z| UTC| ?[+-][\d:]+)?$)`, "y");
const SECONDS_END = 19;

/** The reader returns `undefined` for any other form. */
export function isoReader({ zone, clockChange }: TextFlags): (text: string) => number | undefined {
  const zoneOf = memoize((suffix: string) => findZone(suffix.trim()) ?? null);
  return (text) => {
    ISO.lastIndex = 0;
    if (!ISO.test(text)) return undefined;
    const end = ISO.lastIndex;
    const named = end === text.length ? zone : zoneOf(text.slice(end));
    if (named === null) return undefined;
    const localMs = Date.UTC(
      digits(text, 0, 4),
      digits(text, 5, 7) - 1,
      digits(text, 8, 10),
      digits(text, 11, 13),
      digits(text, 14, 16),
      digits(text, 17, 19),
      end > SECONDS_END ? digits(text, 20, 23) : 0,
    );
    return momentIn(named, localMs, clockChange);
  };
}

function digits(text: string, start: number, end: number): number {
  let value = 0;
  // 0x30 is the code of "0".
  for (let index = start; index < end; index++) value = 10 * value + text.charCodeAt(index) - 0x30;
  return value;
}
