// Times in the form that --time-pattern gives.
import { DateTime } from "luxon";
import { invalid } from "../../../core/check.ts";
import { show } from "../../../core/show.ts";
import { BadTime, noSuchTime } from "./bad-time.ts";
import { DAY_MS, NEUTRAL } from "./patterns.ts";
import type { TextFlags } from "./text.ts";
import { momentIn, UTC } from "./zone.ts";

const OPTIONS = { ...NEUTRAL, setZone: true };
/** Its fields all differ, and its hour is past noon. */
const SAMPLE = DateTime.utc(2013, 11, 25, 21, 47, 58, 123, NEUTRAL);
const PRECISIONS = ["millisecond", "second", "minute", "hour", "day", "month"] as const;

/** Refuses a pattern that would misread in silence: Luxon takes a missing year or month from today's date. */
export function checkPattern(pattern: string): string {
  const refuse = (expected: string) => invalid("--time-pattern", pattern, `${expected} (see docs/inspect.md)`);
  const letters = (tokensOf(pattern).match(/([a-z])\1*/gi) ?? []).map((token) => token.charAt(0));
  // Luxon's `z` is left out, because it would guess at abbreviations.
  if (letters.some((letter) => !"yMdoEkWHhmsSuaZ".includes(letter))) {
    throw refuse("made of tokens such as yyyy-MM-dd HH:mm:ss, with any other letters in single quotes");
  }
  if (new Set(letters).size < letters.length) throw refuse("free of repeats: MM is the month, and mm the minute");
  if (letters.includes("h") !== letters.includes("a")) throw refuse("written with HH, or with both hh and a");
  if (!readsBack(pattern)) throw refuse("complete from the year down, such as yyyy-MM-dd HH:mm");
  return pattern;
}

function tokensOf(pattern: string): string {
  return pattern.replaceAll(/'[^']*'/g, " ");
}

function readsBack(pattern: string): boolean {
  try {
    const time = DateTime.fromFormat(SAMPLE.toFormat(pattern), pattern, OPTIONS);
    return PRECISIONS.some((unit) => SAMPLE.startOf(unit).toMillis() === time.toMillis());
  } catch {
    // Luxon throws for tokens that conflict, such as a week and a month.
    return false;
  }
}

export function patternReader(pattern: string, { zone, clockChange }: TextFlags): (text: string) => number {
  const parser = DateTime.buildFormatParser(pattern, NEUTRAL);
  const hasOffset = tokensOf(pattern).includes("Z");
  const zoneOfCells = zone ?? (/h/i.test(tokensOf(pattern)) ? undefined : UTC);
  return (text) => {
    const time = DateTime.fromFormatParser(text, parser, OPTIONS);
    if (time.invalidReason === "unparsable") {
      throw new BadTime(`does not fit --time-pattern, which takes times like ${show(SAMPLE.toFormat(pattern))}.`);
    }
    if (!time.isValid || Math.abs(time.offset) * 60_000 >= DAY_MS) throw noSuchTime();
    return hasOffset ? time.toMillis() : momentIn(zoneOfCells, time.toMillis(), clockChange);
  };
}
