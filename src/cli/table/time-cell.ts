// Times as databases, spreadsheets and people write them. Date.parse would guess at the ambiguous ones.
import type { Option } from "commander";
import { show } from "../../core/show.ts";
import { setting } from "../flags.ts";
import { badFile } from "./rows.ts";
import { offsetMs, parseZone, type Zone } from "./zone.ts";

/** What settles a time that could mean two moments. Each is the flag of the same name. */
export interface TimeFlags {
  readonly zone?: Zone;
  readonly dateOrder?: "dmy" | "mdy";
  readonly clockChange?: "earlier" | "later";
}

export function timeOptions(): Option[] {
  return [
    setting("--zone <zone>", "the zone of times that name none: UTC, +05:30, Europe/Berlin", parseZone),
    setting("--date-order <order>", "how to read 01/02/2024").choices(["dmy", "mdy"]),
    setting("--clock-change <which>", "how to read a time that --zone repeats or skips").choices(["earlier", "later"]),
  ];
}

/** Make one reader for a whole column. It returns Unix milliseconds, rounded down, or throws `INVALID_FILE`. */
export function timeReader(flags: TimeFlags): (cell: string) => number {
  return (cell) => readTime(cell, flags);
}

type Parts = Partial<Record<string, string>>;

const MAX_TIME_LENGTH = 100;
const MONTHS = "january february march april may june july august september october november december".split(" ");

const WEEKDAY = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?";
const DATES = [
  String.raw`(?<year>\d{4})[-/.](?<month>\d\d?)[-/.](?<day>\d\d?)`,
  String.raw`(?<year>\d{4})(?<month>\d\d)(?<day>\d\d)`,
  String.raw`(?<first>\d\d?)[-/.](?<second>\d\d?)[-/.](?<year>\d{4}|\d\d)`,
  String.raw`${WEEKDAY}(?<day>\d\d?)[ -](?<month>[a-z]{3,9})\.?[ -](?<year>\d{4})`,
  String.raw`${WEEKDAY}(?<month>[a-z]{3,9})\.? (?<day>\d\d?),? (?<year>\d{4})`,
];
const CLOCK = String.raw`(?<hours>\d\d?):(?<minutes>[0-5]\d)(?::(?<seconds>[0-5]\d)(?:[.,](?<fraction>\d+))?)?(?:\s?(?<half>[ap])m)?`;
/** After an offset, the name that Go, JavaScript or Java adds says nothing more. */
const OFFSET = String.raw`(?<offset>Z|UTC|GMT|(?:UTC|GMT)?[+-][\d:]+)(?: [a-z]{3,5}| \(.*\)|\[.*\])?`;
const FORMS = DATES.map((date) => new RegExp(String.raw`^${date}(?:(?:T|,?\s+)${CLOCK}(?: ?${OFFSET})?)?$`, "i"));

/** The commonest form, on a day that every month has. Here Date.parse cannot guess, and is several times as fast. */
const PLAIN_ISO = /^\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])T(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{3})?Z$/;

/** Unix milliseconds, rounded down. @throws `INVALID_FILE`, naming the flag if one would settle it. */
export function readTime(cell: string, flags: TimeFlags): number {
  if (PLAIN_ISO.test(cell)) return Date.parse(cell);
  const text = cell.trim();
  if (/^(?:|null|\\N)$/i.test(text)) throw badFile("It has no time. Give each row one.");
  if (text.length > MAX_TIME_LENGTH) throw notATime(text);
  for (const form of FORMS) {
    const parts = form.exec(text)?.groups;
    if (parts !== undefined) return momentOf(text, parts, flags);
  }
  // From 1973 to 2286, the count of digits tells seconds from milliseconds.
  const [, seconds, fraction, ms] = /^(?:(\d{9,10})(?:\.(\d+))?|(\d{12,13})(?:\.\d+)?)$/.exec(text) ?? [];
  if (ms !== undefined) return Number(ms);
  if (seconds !== undefined) return Number(seconds) * 1000 + fractionMs(fraction);
  throw notATime(text);
}

function momentOf(text: string, parts: Parts, { zone, dateOrder, clockChange }: TimeFlags): number {
  const wallMs = dateMs(text, parts, dateOrder) + clockMs(parts);
  const aheadMs = parts.offset === undefined ? 0 : offsetMs(parts.offset);
  if (Number.isNaN(wallMs) || aheadMs === undefined) throw badFile(`${show(text)} is a time that does not exist.`);
  if (parts.offset !== undefined) return wallMs - aheadMs;
  if (zone === undefined) {
    if (parts.hours === undefined) return wallMs;
    throw badFile(`${show(text)} has no time zone. Name it with --zone, as UTC, +05:30 or Europe/Berlin.`);
  }
  const [earlier, later] = zone(wallMs);
  if (later === undefined || clockChange === "earlier") return earlier;
  if (clockChange === "later") return later;
  throw badFile(`A clock change repeats or skips ${show(text)}. Choose with --clock-change earlier or later.`);
}

/** NaN for a day that its month lacks. */
function dateMs(text: string, parts: Parts, order: TimeFlags["dateOrder"]): number {
  const [day, month] = parts.day === undefined ? dayAndMonth(text, parts, order) : [Number(parts.day), monthOf(parts)];
  let year = Number(parts.year);
  if (parts.year?.length === 2) year += year < 70 ? 2000 : 1900;
  const date = new Date(0);
  date.setUTCFullYear(year, month - 1, day);
  return date.getUTCMonth() === month - 1 ? date.getTime() : Number.NaN;
}

function monthOf({ month = "" }: Parts): number {
  return Number(month) || MONTHS.findIndex((name) => name.startsWith(month.toLowerCase())) + 1;
}

function dayAndMonth(text: string, parts: Parts, order: TimeFlags["dateOrder"]): [day: number, month: number] {
  const [first, second] = [Number(parts.first), Number(parts.second)];
  if (order !== undefined) return order === "dmy" ? [first, second] : [second, first];
  const [larger, smaller] = [Math.max(first, second), Math.min(first, second)];
  if (parts.year?.length === 4 && (larger > 12 || larger === smaller)) return [larger, smaller];
  throw badFile(`${show(text)} may have its day or its month first. Say which with --date-order dmy or mdy.`);
}

/** NaN for an hour that no clock shows. */
function clockMs({ hours = "0", minutes = "0", seconds = "0", fraction, half }: Parts): number {
  if (Number(hours) > (half === undefined ? 23 : 12)) return Number.NaN;
  const hour = half === undefined ? Number(hours) : (Number(hours) % 12) + (half.toLowerCase() === "p" ? 12 : 0);
  return ((hour * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000 + fractionMs(fraction);
}

function fractionMs(digits = ""): number {
  return Number(digits.slice(0, 3).padEnd(3, "0"));
}

function notATime(text: string): Error {
  const remedy = /^\d{5}(?:[.,]\d+)?$|^\d[.,]\d+e\+\d+$/i.test(text)
    ? "It looks like a spreadsheet's number: export the column as dates or as text"
    : "Write it as 2024-01-31T09:30:00Z, or as Unix seconds or milliseconds";
  return badFile(`${show(text)} is not a time. ${remedy}.`);
}
