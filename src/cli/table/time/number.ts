// Times that are written as a bare number.
import { DateTime } from "luxon";
import { showTime } from "../../../core/show.ts";
import { MAX_TIME_MS } from "../../../core/time.ts";
import { BadTime, noSuchTime } from "./bad-time.ts";
import { DAY_MS, NEUTRAL } from "./patterns.ts";
import { fractionMs, type TextFlags } from "./text.ts";
import { momentIn, UTC } from "./zone.ts";

export const TIME_UNITS = ["s", "ms", "us", "ns", "excel"] as const;

export interface NumberFlags extends Pick<TextFlags, "zone" | "clockChange"> {
  readonly timeUnit?: (typeof TIME_UNITS)[number] | undefined;
  /** The store checks a replay's times against the first run's, so a doubtful number needs no other check. */
  readonly replay?: boolean | undefined;
}

const NUMBER = /^(\d+)(?:([.,])(\d+))?$/;
const ROUNDED = /^\d(?:[.,]\d+)?e\+?\d+$/i;
/** ASP.NET's JSON. The number is Unix milliseconds whatever the offset. */
const DOT_NET = /^\\?\/Date\((-?\d{1,15})(?:[+-]\d{4})?\)\\?\/$/;

/** By the digits, since a count of nanoseconds is too large for a `number`. */
const TO_MS = {
  s: (whole: string, fraction: string) => 1000 * Number(whole) + fractionMs(fraction),
  ms: (whole: string) => Number(whole),
  us: (whole: string) => Number(whole.slice(0, -3)),
  ns: (whole: string) => Number(whole.slice(0, -6)),
};
/** What a spreadsheet's day number is on 1970-01-01. */
const EXCEL_UNIX_EPOCH = 25_569;
/** A time that is in doubt is not believed past this. */
export const MAX_AHEAD_MS: number = 365 * DAY_MS;

/** The reader returns `undefined` for text that is not a count of time, such as the date 20240131. */
export function numberReader(flags: NumberFlags, nowMs: number): (text: string) => number | undefined {
  const { timeUnit, replay } = flags;
  return (text) => {
    const found = NUMBER.exec(text);
    if (found === null) return readOtherNumber(text);
    const [, whole = "", point, fraction = ""] = found;
    if (timeUnit === "excel") return readExcelDays(Number(`${whole}.${fraction}`), flags);
    if (timeUnit === undefined && (whole.length === 8 || whole.length === 14)) return undefined;
    const unit = timeUnit ?? unitOf(whole);
    const ms = TO_MS[unit](whole, fraction);
    if (point === "," && whole.length <= 3) throw new BadTime("has a comma that may separate thousands.");
    if (ms > MAX_TIME_MS) throw noSuchTime();
    if (timeUnit === undefined && !replay) checkPlausible(whole, unit, ms, nowMs);
    return ms;
  };
}

/** From 1973 to 2286, the count of digits tells seconds from milliseconds. Longer numbers may as well be IDs. */
function unitOf({ length }: string): "s" | "ms" {
  if (length === 9 || length === 10) return "s";
  if (length === 12 || length === 13) return "ms";
  throw new BadTime(
    length === 5
      ? "looks like a spreadsheet's count of days. If it is one, pass --time-unit excel."
      : "is a number of unknown unit. Give the unit with --time-unit s, ms, us or ns, or the form with --time-pattern.",
  );
}

/** 2024013109 and 202401310930 are far more likely to be dates than Unix times in 2034 and 1976. */
function checkPlausible(digits: string, unit: string, ms: number, nowMs: number): void {
  const isDate = digits.length === 12 && /^(?:19|20)/.test(digits) && isMinute(digits);
  if (ms <= nowMs + MAX_AHEAD_MS && !isDate) return;
  const pattern = digits.length === 12 ? "yyyyMMddHHmm" : "yyyyMMddHH";
  throw new BadTime(
    `would be ${showTime(ms)} as a Unix time. If that is right, pass --time-unit ${unit}. If not, give its form, as in --time-pattern ${pattern}.`,
  );
}

function isMinute(digits: string): boolean {
  return DateTime.fromFormat(digits, "yyyyMMddHHmm", NEUTRAL).isValid;
}

/** The days are local time. They are rounded, since a third of a day has no exact decimal form. */
function readExcelDays(days: number, { zone, clockChange }: NumberFlags): number {
  const localMs = Math.round((days - EXCEL_UNIX_EPOCH) * DAY_MS);
  if (localMs > MAX_TIME_MS - 3 * DAY_MS) throw noSuchTime();
  return momentIn(zone ?? (Number.isInteger(days) ? UTC : undefined), localMs, clockChange);
}

function readOtherNumber(text: string): number | undefined {
  if (ROUNDED.test(text)) {
    throw new BadTime("may have been rounded by a spreadsheet. Export the column as dates or with all its digits.");
  }
  const ms = DOT_NET.exec(text)?.[1];
  return ms === undefined ? undefined : Number(ms);
}
