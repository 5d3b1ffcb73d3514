// Times that are written as a date, a time of day and a zone. Luxon takes microseconds to read any of the three, and
// each recurs all down a column. So a cell is cut at its time of day, and each piece is read once.
import { BadTime, noSuchTime, unknownForm } from "./bad-time.ts";
import { memoize } from "./memoize.ts";
import { type DateOrder, readClock, readDate } from "./patterns.ts";
import { type ClockChange, findZone, momentIn, UTC, type Zone } from "./zone.ts";

export interface TextFlags {
  readonly zone?: Zone | undefined;
  /** By the abbreviation in upper case. */
  readonly zoneAbbreviations?: ReadonlyMap<string, Zone> | undefined;
  readonly dateOrder?: DateOrder | undefined;
  readonly clockChange?: ClockChange | undefined;
}

/** SQL Server puts a colon before the fraction. */
const FRACTION = String.raw`(?:(?:[.,]|:(?=\d{3}))(\d+))?`;
const MERIDIEM = String.raw`(?:\s?([ap])\.?m(?=\b|Z|UTC|GMT)\.?)?`;
/** Each finds the hour with its minute, the second, the fraction, and A or P. */
const CUTS = [
  // 09:30:00, which in Apache's logs follows a colon
  String.raw`(?:[T\s]|:(?<=/\d{4}:))(\d\d?:\d\d)(?::([0-5]\d)${FRACTION})?${MERIDIEM}`,
  // Oracle's and Db2's 09.30.00
  String.raw`[\s-](\d\d?\.\d\d)\.([0-5]\d)${FRACTION}${MERIDIEM}`,
  // 093000, after a date of eight digits
  String.raw`(?<=^\d{8})(?:T|[ _-]?(?=\d{6}))(\d{4})(?:([0-5]\d)${FRACTION})?`,
].map((source) => new RegExp(source, "i"));

/** What Go, Java, JavaScript and email add after a zone, and the bracket that closes a time in a log. */
const REMARK = /(?: m=[+-][\d.]+| \(.*\)|\[.*\]|\])$/;
/** An offset or UTC, with an abbreviation beside it that says nothing more. */
const BESIDE_ABBREVIATION = /^[a-z]{3,5} ([+-][\d:]+)$|^(Z|UTC|GMT|\w*[+-][\d:]+) (?:[a-z]{3,5}|[+-]\d+)$/i;

export function textReader({ zone, zoneAbbreviations, dateOrder, clockChange }: TextFlags): (text: string) => number {
  const dateMs = memoize((text: string) => readDate(text, dateOrder));
  const clockMs = memoize(readClock);
  const suffixOf = memoize((text: string) => readSuffix(text, zoneAbbreviations));
  return (text) => {
    for (const cut of CUTS) {
      const found = cut.exec(text);
      if (found === null) continue;
      const [whole, minute = "", second = "0", fraction = "", half] = found;
      const suffix = suffixOf(text.slice(found.index + whole.length));
      const localMs =
        dateMs(text.slice(0, found.index) + suffix.year) +
        clockMs(half === undefined ? minute : `${minute}${half}M`) +
        1000 * Number(second) +
        fractionMs(fraction);
      return momentIn(suffix.zone ?? zone, localMs, clockChange);
    }
    return momentIn(zone ?? UTC, dateMs(text), clockChange);
  };
}

/** What follows the time of day: a zone, and the year in the forms of ctime, `date`, git and Twitter. */
function readSuffix(text: string, abbreviations: TextFlags["zoneAbbreviations"]): { year: string; zone?: Zone } {
  const suffix = text.replace(REMARK, "");
  const year = / \d{4}\b/.exec(suffix)?.[0] ?? "";
  const name = suffix.replace(year, "").trim().replace(BESIDE_ABBREVIATION, "$1$2");
  // A zone in brackets, with no offset before it, is more than a remark.
  if (name === "" && !/^\]?$/.test(text.replace(year, ""))) throw unknownForm();
  if (name === "") return { year };
  const zone = findZone(name) ?? abbreviations?.get(name.toUpperCase());
  if (zone !== undefined) return { year, zone };
  if (!/^[a-z]{2,5}$/i.test(name)) throw /^[+-][\d:]+$/.test(name) ? noSuchTime() : unknownForm();
  throw new BadTime(
    `has the zone abbreviation ${name}, and those differ from country to country. Give its offset with --zone-abbreviations ${name}=+HH:MM.`,
  );
}

/** The digits after a second's decimal point, in whole milliseconds. Floating-point arithmetic could lose one. */
export function fractionMs(digits: string): number {
  return digits === "" ? 0 : Number(digits.slice(0, 3).padEnd(3, "0"));
}
