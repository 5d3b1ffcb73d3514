// A replay needs the times of its first run, so whatever the last release read must give the same millisecond today.
import { createRequire } from "node:module";
import { join } from "node:path";
import fc from "fast-check";
import { build } from "rolldown";
import { beforeEach, expect, test } from "vitest";
import { buildRelease, missingRelease } from "../support/release.ts";
import { tempDirectory } from "../support/temp.ts";
import { readerFor } from "./time-support.ts";

const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;
/** With changes of half an hour, at midnight, a minute past it, of a whole day, and from an offset with seconds. */
const NAMED_ZONES = [
  ["Europe/Berlin", 2023],
  ["America/New_York", 2006],
  ["America/St_Johns", 2006],
  ["America/Sao_Paulo", 2018],
  ["Australia/Lord_Howe", 2023],
  ["Africa/Casablanca", 2019],
  ["Africa/Monrovia", 1972],
  ["Antarctica/Troll", 2023],
  ["Asia/Kathmandu", 1985],
  ["Europe/Moscow", 2014],
  ["Pacific/Apia", 2011],
  ["Pacific/Kiritimati", 1994],
];

let release;

beforeEach(async ({ skip }) => {
  if (missingRelease()) skip(`beside the release: ${missingRelease()}`);
  release ??= await loadReleasedReader();
});

/** The release exports no reader, so its source is built again. */
async function loadReleasedReader() {
  const input = join((await buildRelease()).directory, "src", "cli", "table", "time-cell.ts");
  const file = join(tempDirectory(), "time-cell.cjs");
  await build({ input, platform: "node", output: { file, format: "cjs" } });
  return createRequire(import.meta.url)(file);
}

/** Both readers, as in a replay. Each gives `undefined` for a cell that it refuses. */
function readers({ zone, dateOrder, clockChange }) {
  const typed = Object.entries({ zone, "date-order": dateOrder, "clock-change": clockChange });
  const args = [...typed.flatMap(([name, value]) => (value ? [`--${name}=${value}`] : [])), "--replay"];
  const orUndefined = (read) => (cell) => {
    try {
      return read(cell);
    } catch (error) {
      if (error.code !== "INVALID_FILE") throw error;
    }
  };
  return { released: orUndefined(readerFor(args, release)), today: orUndefined(readerFor(args)) };
}

const any = fc.constantFrom;
const joined = (...parts) =>
  fc.tuple(...parts.map((part) => (typeof part === "string" ? fc.constant(part) : part))).map((all) => all.join(""));
const maybe = (part) => fc.oneof(fc.constant(""), part, part);
const digits = (minLength, maxLength) => fc.string({ unit: any(..."0123456789"), minLength, maxLength, size: "max" });
const padded = (min, max, width = 2) => fc.integer({ min, max }).map((value) => `${value}`.padStart(width, "0"));
const loose = (min, max) => fc.oneof(padded(min, max), padded(min, max, 1));

const year = fc.oneof(padded(1970, 2100, 4), padded(0, 9999, 4));
const mark = any("-", "/", ".");
const weekday = maybe(joined(any("Mon", "Tues", "Wednesday", "thu", "FRI", "Sat", "Sunday"), any(" ", ", ")));
const monthName = fc
  .tuple(fc.integer({ min: 0, max: 11 }), fc.integer({ min: 3, max: 9 }), any("", "."))
  .map(([month, length, dot]) => {
    const name = "January February March April May June July August September October November December".split(" ");
    return name[month].slice(0, length) + dot;
  });
const date = fc.oneof(
  joined(year, mark, loose(1, 12), mark, loose(1, 31)),
  joined(year, padded(1, 12), padded(1, 31)),
  joined(loose(1, 31), mark, loose(1, 12), mark, fc.oneof(year, padded(0, 99))),
  joined(loose(1, 12), mark, loose(1, 31), mark, fc.oneof(year, padded(0, 99))),
  joined(weekday, loose(1, 31), any(" ", "-"), monthName, any(" ", "-"), year),
  joined(weekday, monthName, " ", loose(1, 31), any(" ", ", "), year),
);
const seconds = maybe(joined(":", padded(0, 59), maybe(joined(any(".", ","), digits(1, 12)))));
const clock = fc.oneof(
  joined(loose(0, 23), ":", padded(0, 59), seconds),
  joined(loose(0, 12), ":", padded(0, 59), seconds, any("", " ", "\u202f", "\u00a0"), any("AM", "PM")),
);
const minutes = maybe(joined(any("", ":"), padded(0, 59), any("", "", ":00", ":28")));
const offset = fc.oneof(
  any("Z", "UTC", "GMT"),
  joined(any("", "", "UTC", "GMT"), any("+", "-"), loose(0, 23), minutes),
);
const remark = any("", "", "", " CET", " CHADT", " UTC", " (India Standard Time)", " (GMT+01:00)", "[Europe/Berlin]");
const time = joined(any("T", " ", ", ", "  ", "\t", "\u00a0"), clock, maybe(joined(any("", " "), offset, remark)));
const unix = joined(fc.oneof(digits(9, 10), digits(12, 13)), maybe(joined(".", digits(1, 9))));
const cell = fc
  .tuple(any("", "", " "), fc.oneof(unix, date, ...Array(6).fill(joined(date, time))), any("", "", " "))
  .chain((parts) => any(parts.join(""), parts.join("").toLowerCase(), parts.join("").toUpperCase()));

const flags = fc.record({
  zone: fc.oneof(any(undefined, "Z+1", "europe/berlin", "Etc/GMT+5", ...NAMED_ZONES.map(([name]) => name)), offset),
  dateOrder: any(undefined, "dmy", "mdy"),
  clockChange: any(undefined, "earlier", "later"),
});

test("each cell that the last release read gives the same millisecond", () => {
  let read = 0;
  const property = fc.property(flags, fc.array(cell, { minLength: 100, maxLength: 100 }), (chosen, cells) => {
    const { released, today } = readers(chosen);
    for (const text of cells) {
      const expected = released(text);
      if (expected === undefined) continue;
      expect(today(text), JSON.stringify([text, chosen])).toBe(expected);
      read++;
    }
  });
  fc.assert(property, { seed: 7, numRuns: 400, endOnFailure: true });
  expect(read).toBeGreaterThan(30_000);
});

test.each(NAMED_ZONES)("around each clock change in %s in %i, both read and refuse alike", (zone, inYear) => {
  const format = new Intl.DateTimeFormat("en", { timeZone: zone, timeZoneName: "longOffset" });
  const offsetAt = (ms) => format.format(ms).split(" ").at(-1);
  const days = Array.from({ length: 366 }, (_, day) => Date.UTC(inYear, 0, 1 + day));
  const changes = days.filter((ms) => offsetAt(ms) !== offsetAt(ms + DAY_MS));
  expect(changes).not.toEqual([]);
  for (const clockChange of [undefined, "earlier", "later"]) {
    const { released, today } = readers({ zone, clockChange });
    for (const day of changes) {
      for (let ms = day - 2 * DAY_MS; ms < day + 3 * DAY_MS; ms += 15 * MINUTE_MS) {
        for (const near of [ms - 1, ms, ms + MINUTE_MS]) {
          const text = new Date(near).toISOString().slice(0, -1);
          expect(today(text), `${text}, ${clockChange}`).toBe(released(text));
        }
      }
    }
  }
});
