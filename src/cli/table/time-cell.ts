// Times as databases, logs, spreadsheets and people write them. Date.parse would guess at the ambiguous ones.
import type { Option } from "commander";
import { invalid } from "../../core/check.ts";
import { systemRuntime } from "../../core/runtime.ts";
import { show, showTime } from "../../core/show.ts";
import { setting } from "../flags.ts";
import { badFile, NO_VALUE } from "./rows.ts";
import { BadTime } from "./time/bad-time.ts";
import { checkPattern, patternReader } from "./time/custom-pattern.ts";
import { MAX_AHEAD_MS, type NumberFlags, numberReader, TIME_UNITS } from "./time/number.ts";
import { TIME_OF_DAY } from "./time/patterns.ts";
import { type TextFlags, textReader } from "./time/text.ts";
import { findZone, type Zone } from "./time/zone.ts";

/** What settles a time that could mean two moments. Each is the flag of the same name. */
export interface TimeFlags extends TextFlags, NumberFlags {
  readonly timePattern?: string | undefined;
}

const MAX_TIME_LENGTH = 100;

export function timeOptions(): Option[] {
  return [
    setting("--zone <zone>", "the zone of times that name none: UTC, +05:30, Europe/Berlin", parseZone),
    setting("--zone-abbreviations <list>", "what the times mean by them: CET=+01:00,CEST=+02:00", parseAbbreviations),
    setting("--date-order <order>", "how to read 01/02/2024").choices(["dmy", "mdy"]),
    setting("--clock-change <which>", "how to read a time that its zone repeats or skips").choices([
      "earlier",
      "later",
    ]),
    setting("--time-unit <unit>", "what a bare number counts; excel is a spreadsheet's days").choices(TIME_UNITS),
    setting("--time-pattern <pattern>", "the one form of all times, such as yyyyMMddHH", checkPattern).conflicts(
      "timeUnit",
    ),
  ];
}

function parseZone(text: string): Zone {
  const zone = findZone(text);
  if (zone !== undefined) return zone;
  throw invalid("--zone", text, "UTC, an offset such as +05:30, or a name such as Europe/Berlin");
}

function parseAbbreviations(text: string): Map<string, Zone> {
  const zones = new Map<string, Zone>();
  for (const pair of text.split(",")) {
    const [, name = "", meaning = ""] = /^\s*([a-z]{2,5})\s*=\s*(\S+)\s*$/i.exec(pair) ?? [];
    const zone = findZone(meaning);
    if (zone === undefined || zones.has(name.toUpperCase())) {
      throw invalid("--zone-abbreviations", text, "a list with each abbreviation once, such as EST=-05:00,EDT=-04:00");
    }
    zones.set(name.toUpperCase(), zone);
  }
  return zones;
}

/**
 * Make one reader for a whole column, since it remembers what it has read. It returns Unix milliseconds, rounded down,
 * or throws `INVALID_FILE`, naming the flag if one would settle the matter.
 */
export function timeReader(flags: TimeFlags, nowMs: number = systemRuntime.wallMs()): (cell: string) => number {
  const read =
    flags.timePattern === undefined ? knownFormReader(flags, nowMs) : patternReader(flags.timePattern, flags);
  return (cell) => {
    const text = cell.trim();
    try {
      if (text.length > MAX_TIME_LENGTH) throw new BadTime(`is not a time: it has over ${MAX_TIME_LENGTH} characters.`);
      const ms = read(text);
      if (ms > nowMs + MAX_AHEAD_MS && !flags.replay && !flags.timeUnit) checkYearIsStated(text, ms);
      return ms;
    } catch (error) {
      if (!(error instanceof BadTime)) throw error;
      throw badFile(NO_VALUE.test(text) ? "It has no time. Give each row one." : `${show(text)} ${error.message}`);
    }
  };
}

/** The time that one cell holds, or two together: a date and a time of day. Empty if either has no value. */
export function joinCells(cells: readonly string[], { timePattern }: TimeFlags): string {
  if (cells.length === 1) return cells[0] as string;
  const [first = "", second = ""] = cells.map((cell) => cell.trim());
  if (NO_VALUE.test(first) || NO_VALUE.test(second)) return "";
  return timePattern === undefined && TIME_OF_DAY.test(first) ? `${second} ${first}` : `${first} ${second}`;
}

/** The year 69 is far more likely to be 1969 than 2069. A zone may put the cell's year beside the moment's. */
function checkYearIsStated(text: string, ms: number): void {
  const year = new Date(ms).getUTCFullYear();
  if ([year - 1, year, year + 1].some((each) => text.includes(`${each}`))) return;
  throw new BadTime(`would be ${showTime(ms)}, which is far in the future. Write the date with its year in full.`);
}

function knownFormReader(flags: TimeFlags, nowMs: number): (text: string) => number {
  const [readNumber, readText] = [numberReader(flags, nowMs), textReader(flags)];
  return (text) => readNumber(text) ?? readText(text);
}
