// The dates, times of day and offsets that need no flag, as Luxon's patterns.
import { DateTime, Info, Settings } from "luxon";
import { BadTime, noSuchTime, unknownForm } from "./bad-time.ts";

export type DateOrder = "dmy" | "mdy";

export const DAY_MS = 86_400_000;
/** Neither the host's language nor its zone may change a result. */
export const NEUTRAL = { locale: "en-US", zone: "utc" } as const;

// No ID is older than 1970. The setting is global, but only to graupel's own bundled copy of Luxon.
Settings.twoDigitCutoffYear = 69;

/** A space stands for any punctuation, and MMMM for a month's name or its first three letters or more. */
const LONG_DATES = {
  either: table("yyyy M d", "d MMMM yyyy", "MMMM d yyyy", "yyyyMMdd", "yyyy MMMM d"),
  dmy: table("d M yyyy"),
  mdy: table("M d yyyy"),
};
const SHORT_DATES = {
  either: table("d MMMM yy", "MMMM d yy"),
  dmy: table("d M yy"),
  mdy: table("M d yy"),
};
const CLOCKS = table("H:mm", "h:mma", "H.mm", "h.mma", "HHmm");
const OFFSETS = table("H", "H:mm", "Hmm", "H:mm:ss", "Hmm:ss");

/** Colons separate the parts of a date too, but only of one with a year of four digits. */
export const TIME_OF_DAY: RegExp = /^\d\d?:\d\d(?!\d|:\d{4})/;

const MONTHS = Info.months("long", NEUTRAL).map((name) => name.toLowerCase());
const WEEKDAY = /^(?:mon|tue|wed|thu|fri|sat|sun)/;

/** Reads text by the first pattern that it fits. The result is invalid if there is no such date or time. */
function table(...patterns: string[]): (text: string) => DateTime | undefined {
  const parsers = patterns.map((pattern) => DateTime.buildFormatParser(pattern, NEUTRAL));
  return (text) => {
    for (const parser of parsers) {
      const time = DateTime.fromFormatParser(text, parser, NEUTRAL);
      if (time.invalidReason !== "unparsable") return time;
    }
    return undefined;
  };
}

/** The start of a date's day, as Unix milliseconds if it were in UTC. */
export function readDate(text: string, order: DateOrder | undefined): number {
  if (TIME_OF_DAY.test(text)) {
    throw new BadTime("is a time of day with no date before it. If the date has a column, give --column for each.");
  }
  const date = normalizeDate(text);
  // Luxon's `yy` also takes three digits or four, and would make 2001 of the placeholder 01/01/0001.
  const dates = /\d{3}/.test(date) ? LONG_DATES : SHORT_DATES;
  const plain = dates.either(date);
  const readings = plain ? [plain] : order ? [dates[order](date)] : [dates.dmy(date), dates.mdy(date)];
  if (readings[0] === undefined) throw unknownForm();
  const [first, ...others] = new Set(readings.flatMap((time) => (time?.isValid ? [time.toMillis()] : [])));
  // In 31/01/24 the year may be at either end.
  if (others.length > 0 || (dates === SHORT_DATES && !plain && !order)) {
    throw new BadTime("may have its day or its month first. Say which with --date-order dmy or mdy.");
  }
  if (first === undefined) throw noSuchTime();
  return first;
}

/** "Wed, Sept. 4th, 2024" becomes "september 4 2024". */
function normalizeDate(text: string): string {
  const words = text.toLowerCase().match(/[^\s,./:[-]+/g) ?? [];
  return words
    .filter((word) => !WEEKDAY.test(word) && word !== "at")
    .map((word) => word.replace(/(?<=\d)(?:st|nd|rd|th)$/, ""))
    .map((word) => MONTHS.find((month) => word.length >= 3 && month.startsWith(word)) ?? word)
    .join(" ");
}

/** Milliseconds since midnight of a time in whole minutes, such as `9:30` or `9:30PM`. */
export function readClock(text: string): number {
  const time = CLOCKS(text);
  // Luxon lets 24:00 and 13:00AM pass.
  if (!time?.isValid || text.startsWith("24") || (/am$/i.test(text) && time.hour >= 12)) throw noSuchTime();
  return sinceMidnightMs(time);
}

/** How far ahead of UTC `+05`, `-0330` or `+05:30` is. */
export function readOffset(text: string): number | undefined {
  const time = OFFSETS(text.slice(1));
  if (!time?.isValid || /^.24(?::?00)*$/.test(text)) return undefined;
  return text.startsWith("-") ? -sinceMidnightMs(time) : sinceMidnightMs(time);
}

function sinceMidnightMs({ hour, minute, second }: DateTime): number {
  return ((hour * 60 + minute) * 60 + second) * 1000;
}
