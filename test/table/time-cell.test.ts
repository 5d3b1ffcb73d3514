import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { memoize } from "../../src/cli/table/time/memoize.ts";
import { refusal } from "../support/errors.ts";
import { read as readPage } from "../support/pages.ts";
import { readerFor } from "./time-support.ts";

const argsOf = (flags) => (typeof flags === "string" ? flags.split(" ") : flags);
const read = (text, flags) => new Date(readerFor(argsOf(flags))(text)).toISOString();

const UTC = "--zone UTC";
const BERLIN = "--zone Europe/Berlin";
const pattern = (text, ...more) => ["--time-pattern", text, ...more];

test.each([
  ["ISO 8601", "2023-11-14T22:13:20Z"],
  ["ISO 8601", " 2023-11-14t22:13:20.000999z "],
  ["ISO 8601", "2023-11-14T18:43:20-0330"],
  ["ISO 8601", "2023-11-14 22:13:20Z", "--zone Asia/Tokyo"],
  ["compact ISO 8601", "20231114T221320Z"],
  ["compact ISO 8601", "20231114T231320.000+0100"],
  ["a file name", "20231114_221320", UTC],
  ["LDAP", "20231114221320.0Z"],
  ["MySQL", "20231114221320", UTC],
  ["MySQL", "2023-11-14 22:13:20", UTC],
  ["MySQL", "2023-11-14 23:13:20", BERLIN],
  ["PostgreSQL", "2023-11-14 22:13:20+00"],
  ["PostgreSQL", "2023-11-15 03:43:20.000000+05:30"],
  ["PostgreSQL", "2023-11-14 23:06:48+00:53:28"],
  ["PostgreSQL", "Tue Nov 14 22:13:20.000123 2023 UTC"],
  ["SQL Server", "2023-11-14 23:13:20.0009999 +01:00"],
  ["SQL Server", "Nov 14 2023 10:13:20:000PM", UTC],
  ["SQL Server", "14 Nov 2023 22:13:20:000", UTC],
  ["Oracle", "14-NOV-23 10.13.20.000000000 PM", UTC],
  ["Oracle", "14-NOV-23 11.13.20.000000 PM +01:00"],
  ["Oracle", "14-NOV-23 05.13.20.000000 PM AMERICA/NEW_YORK"],
  ["Db2", "2023-11-14-22.13.20.000000", UTC],
  ["BigQuery", "2023-11-14 22:13:20 UTC"],
  ["Trino", "2023-11-14 17:13:20.000 America/New_York"],
  ["Twitter", "Tue Nov 14 22:13:20 +0000 2023"],
  ["Apache", "14/Nov/2023:15:13:20 -0700"],
  ["Apache", "[14/Nov/2023:15:13:20 -0700]"],
  ["Apache", "[Tue Nov 14 22:13:20.000123 2023]", UTC],
  ["nginx", "2023/11/15 03:43:20", "--zone +05:30"],
  ["ctime", "Tue Nov 14 22:13:20 2023", UTC],
  ["date", "Tue Nov 14 22:13:20 UTC 2023"],
  ["date", "Tue 14 Nov 2023 10:13:20 PM UTC"],
  ["date", "Wed Nov 15 01:13:20 +03 2023"],
  ["date", "Tue Nov 14 23:13:20 CET 2023", "--zone-abbreviations CET=+01:00,CEST=+02:00"],
  ["date", "Wed Nov 15 03:43:20 IST 2023", "--zone UTC --zone-abbreviations ist=Asia/Kolkata"],
  ["git", "Tue Nov 14 23:13:20 2023 +0100"],
  ["RFC 2822", "Tue, 14 Nov 2023 14:13:20 -0800 (PST)"],
  ["RFC 2822", "14 Nov 23 22:13:20 UT"],
  ["HTTP", "Tue, 14 Nov 2023 22:13:20 GMT"],
  ["HTTP", "Tuesday, 14-Nov-23 22:13:20 GMT"],
  ["Go", "2023-11-14 23:13:20 +0100 CET"],
  ["Go", "2023-11-15 01:13:20.000000001 +0300 +03 m=+0.000012345"],
  ["Java", "2023-11-14T23:13:20+01:00[Europe/Berlin]"],
  ["Java", "Nov 14, 2023, 10:13:20\u202fPM", UTC],
  ["Python", "2023-11-14 22:13:20,000", UTC],
  ["Rails", "Tue, 14 Nov 2023 23:13:20.000000000 CET +01:00"],
  ["JavaScript", "Tue Nov 14 2023 17:13:20 GMT-0500 (Eastern Standard Time)"],
  ["JavaScript", "11/14/2023, 10:13:20\u202fPM", UTC],
  ["Firestore", "November 14, 2023 at 11:13:20 PM UTC+1"],
  ["Exif", "2023:11:14 22:13:20", UTC],
  [".NET", "/Date(1700000000000)/"],
  [".NET", "\\/Date(1700000000000-0500)\\/", "--time-unit s"],
  ["a spreadsheet", "14.11.2023 22:13:20", UTC],
  ["a spreadsheet", "11/14/23 22:13:20", "--zone UTC --date-order mdy"],
  ["a spreadsheet", "November 15, 2023 12:13:20 am", "--zone +02"],
  ["a spreadsheet", "45244.9675925926", `${BERLIN} --time-unit excel`],
  ["a spreadsheet", "45244,9259259259", `${UTC} --time-unit excel`],
  ["a person", "Nov. 14th, 2023, 10:13:20 p.m.", UTC],
  ["Unix", "1700000000"],
  ["Unix", "1700000000.0"],
  ["Unix", "1700000000000"],
  ["Unix", "1700000000000999", "--time-unit us"],
  ["Unix", "1700000000000999999", "--time-unit ns"],
])("as %s writes it, %j is the one moment", (_, text, flags = []) => {
  expect(read(text, flags)).toBe("2023-11-14T22:13:20.000Z");
});

test.each([
  ["2024-02-29", [], "2024-02-29T00:00:00.000Z"],
  ["20240229", [], "2024-02-29T00:00:00.000Z"],
  ["29-Feb-2024", "--zone Asia/Tokyo", "2024-02-28T15:00:00.000Z"],
  ["1-Feb-24", [], "2024-02-01T00:00:00.000Z"],
  ["Sept 4, 2024", [], "2024-09-04T00:00:00.000Z"],
  ["Wed Oct 10 20:19:24 +0000 2018", [], "2018-10-10T20:19:24.000Z"],
  ["Jan 31 2024  9:30AM", UTC, "2024-01-31T09:30:00.000Z"],
  ["Thu Feb  1 09:30:00 2024", UTC, "2024-02-01T09:30:00.000Z"],
  ["20240131T0930Z", [], "2024-01-31T09:30:00.000Z"],
  ["01/02/2024", "--date-order dmy", "2024-02-01T00:00:00.000Z"],
  ["01/02/2024", "--date-order mdy", "2024-01-02T00:00:00.000Z"],
  ["02/02/2024", [], "2024-02-02T00:00:00.000Z"],
  ["01/01/69", "--date-order dmy --replay", "2069-01-01T00:00:00.000Z"],
  ["01/01/70", "--date-order dmy", "1970-01-01T00:00:00.000Z"],
  ["0001-01-01", [], "0001-01-01T00:00:00.000Z"],
  ["01/01/0001", [], "0001-01-01T00:00:00.000Z"],
  ["1700000000.25", [], "2023-11-14T22:13:20.250Z"],
  ["1700000000", "--time-unit ms", "1970-01-20T16:13:20.000Z"],
  ["/Date(1700000000)/", [], "1970-01-20T16:13:20.000Z"],
  ["20240229", "--time-unit s", "1970-08-23T06:17:09.000Z"],
  ["45351", "--time-unit excel", "2024-02-29T00:00:00.000Z"],
  ["2024-01-01 12:30:00,5 PM Z", [], "2024-01-01T12:30:00.500Z"],
  ["2023-10-29 02:30", `${BERLIN} --clock-change earlier`, "2023-10-29T00:30:00.000Z"],
  ["2023-10-29 02:30", `${BERLIN} --clock-change later`, "2023-10-29T01:30:00.000Z"],
  ["2023-10-29 01:59", `${BERLIN} --clock-change later`, "2023-10-28T23:59:00.000Z"],
  ["2023-10-29 03:00", BERLIN, "2023-10-29T02:00:00.000Z"],
  ["2023-03-26 02:30", `${BERLIN} --clock-change earlier`, "2023-03-26T00:30:00.000Z"],
  ["2023-03-26 02:30", `${BERLIN} --clock-change later`, "2023-03-26T01:30:00.000Z"],
  ["2006-10-29 00:00", "--zone America/St_Johns --clock-change later", "2006-10-29T03:30:00.000Z"],
  ["2006-10-29 00:01", "--zone America/St_Johns", "2006-10-29T03:31:00.000Z"],
  ["2024013109", pattern("yyyyMMddHH", "--zone", "Europe/Berlin"), "2024-01-31T08:00:00.000Z"],
  ["24/01/31", pattern("yy/MM/dd"), "2024-01-31T00:00:00.000Z"],
  ["2024-W05-3", pattern("kkkk-'W'WW-E"), "2024-01-31T00:00:00.000Z"],
  ["31JAN2024:09:30:00.5", pattern("ddMMMyyyy:HH:mm:ss.u", "--zone", "UTC"), "2024-01-31T09:30:00.500Z"],
  ["2024-031 9h30 +00:00", pattern("yyyy-ooo H'h'mm ZZ", "--zone", "Asia/Tokyo"), "2024-01-31T09:30:00.000Z"],
])("%j with %j is %s", (text, flags, expected) => {
  expect(read(text, flags)).toBe(expected);
});

test.each([
  ["2023-11-14 22:13:20", [], /--zone,/],
  ["45244.92", "--time-unit excel", /--zone,/],
  ["2024013109", pattern("yyyyMMddHH"), /--zone,/],
  ["01/02/2024", [], /--date-order/],
  ["31/01/24", [], /--date-order/],
  ["2023-10-29 02:30", BERLIN, /--clock-change/],
  ["2023-03-26 02:30:00", BERLIN, /--clock-change/],
  ["2023-10-29 02:30 Europe/Berlin", [], /--clock-change/],
  ["2023102902", pattern("yyyyMMddHH", "--zone", "Europe/Berlin"), /--clock-change/],
  ["2023-11-14 22:13:20 EST", UTC, /--zone-abbreviations EST=/],
  ["2023-11-14 10:13:20 AMT", UTC, /--zone-abbreviations AMT=/],
  ["Tue Nov 14 22:13:20 BST 2023", "--zone-abbreviations CET=+01", /--zone-abbreviations BST=/],
  ["31/01/2024", "--date-order mdy", /does not exist/],
  ["2023-02-29", [], /does not exist/],
  ["2023-02-30T00:00:00Z", [], /does not exist/],
  ["0000-00-00 00:00:00", UTC, /does not exist/],
  ["2023-11-14T24:30:00Z", [], /does not exist/],
  ["2023-11-14T24:00:30Z", [], /does not exist/],
  ["2023-11-14 13:30 AM", UTC, /does not exist/],
  ["2023-11-14T22:13:20+25:00", [], /does not exist/],
  ["2023-11-14T22:13:20+24:00", [], /does not exist/],
  ["99999999999999999", "--time-unit s", /does not exist/],
  ["99999999999", `${BERLIN} --time-unit excel`, /does not exist/],
  ["2024023109", pattern("yyyyMMddHH", "--zone", "UTC"), /does not exist/],
  ["14 Foo 2023", [], /not a time.*--time-pattern/],
  ["Nov 14 22:13:20", UTC, /not a time/],
  ["2023-11-14 22:13:61", UTC, /not a time/],
  ["2023-11-14 22:13:20 (PST)", UTC, /not a time/],
  ["2023-11-14T22:13:20[Europe/Berlin]", UTC, /not a time/],
  ["2023-11-14 10:13:20 +01:00 PM", [], /not a time/],
  ["9".repeat(101), "--time-unit ns", /over 100 characters/],
  ["2024-01-31", pattern("dd.MM.yyyy"), /does not fit.*"25.11.2013"/],
  ["45244.92", [], /spreadsheet.*--time-unit excel/],
  ["1.7E+12", [], /spreadsheet/],
  ["1,700", "--time-unit s", /thousands/],
  ["512389598412804096", [], /--time-unit.*--time-pattern/],
  ["\\N", [], /no time/],
  ["", [], /no time/],
  ["", pattern("yyyyMMdd"), /no time/],
])("%j with %j is refused, never guessed", (text, flags, message) => {
  expect(() => read(text, flags)).toThrow(refusal("INVALID_FILE", message));
});

describe.each([
  ["2024013109", "2034-02-20T01:51:49.000Z", "2024-01-31T09:00:00.000Z"],
  ["202401310930", "1976-05-31T14:35:10.930Z", "2024-01-31T09:30:00.000Z"],
])("%s, which may be a date or a Unix time,", (text, asUnix, asDate) => {
  function remedy(flag) {
    try {
      return read(text, []);
    } catch ({ message }) {
      return new RegExp(`${flag} \\w+`).exec(message)[0];
    }
  }

  test("is a Unix time with the unit that its refusal names", () => {
    expect(read(text, remedy("--time-unit"))).toBe(asUnix);
  });

  test("is a date with the pattern that its refusal names", () => {
    expect(read(text, `${remedy("--time-pattern")} ${UTC}`)).toBe(asDate);
  });

  test("is a Unix time in a replay, whose times the store checks", () => {
    expect(read(text, "--replay")).toBe(asUnix);
  });
});

test("a bare number may lie up to a year ahead", () => {
  const yearAhead = Date.parse("2027-01-01");
  expect(readerFor()(`${yearAhead}`)).toBe(yearAhead);
  expect(() => readerFor()(`${yearAhead + 1}`)).toThrow(refusal("INVALID_FILE", /--time-unit ms/));
});

test.each([
  ["--zone", "BST", /an offset/],
  ["--zone", "Europe/Atlantis", /an offset/],
  ["--zone", "", /an offset/],
  ["--zone-abbreviations", "CET", /such as/],
  ["--zone-abbreviations", "IST=IST", /such as/],
  ["--zone-abbreviations", "CST=-06,cst=+08", /once/],
  ["--time-pattern", "YYYY-MM-DD", /tokens/],
  ["--time-pattern", "%Y-%m-%d", /tokens/],
  ["--time-pattern", "yyyy-MM-ddTHH", /single quotes/],
  ["--time-pattern", "yyyy-MM-dd HH:mm z", /tokens/],
  ["--time-pattern", "yyyy-MM-dd HH:MM", /repeats/],
  ["--time-pattern", "yyyy-MM-dd hh:mm", /hh and a/],
  ["--time-pattern", "yyyy-mm-dd", /complete/],
  ["--time-pattern", "MMM d HH:mm:ss", /complete/],
  ["--time-pattern", "yyyy-WW", /complete/],
  ["--time-pattern", "", /complete/],
])("%s %j is refused", (flag, value, message) => {
  expect(() => readerFor([flag, value])).toThrow(refusal("INVALID_ARGUMENT", message));
});

test("a unit and a pattern exclude each other", () => {
  expect(() => readerFor(pattern("yyyyMMdd", "--time-unit", "s"))).toThrow(/cannot be used with/);
});

test("the host's zone changes nothing", () => {
  vi.stubEnv("TZ", "Pacific/Auckland");
  expect(read("29 Feb 2024")).toBe("2024-02-29T00:00:00.000Z");
  expect(read("29.02.2024", pattern("dd.MM.yyyy"))).toBe("2024-02-29T00:00:00.000Z");
});

test.each(["America/St_Johns", "Australia/Lord_Howe", "Pacific/Auckland", "Africa/Casablanca"])(
  "a moment is among the readings of what a clock in %s showed",
  (timeZone) => {
    const readers = ["earlier", "later"].map((which) => readerFor(["--zone", timeZone, "--clock-change", which]));
    const clock = new Intl.DateTimeFormat("sv", { timeZone, dateStyle: "short", timeStyle: "medium" });
    const property = fc.property(fc.integer({ min: 1_600_000_000, max: 1_700_000_000 }), (seconds) => {
      const shown = clock.format(seconds * 1000);
      expect(readers.map((reader) => reader(shown))).toContain(seconds * 1000);
    });
    fc.assert(property, { seed: 7, numRuns: 1000 });
  },
);

test("dashes and slashes in a date agree, in what is read and what is refused", () => {
  const reader = readerFor(["--zone", "Europe/Berlin"]);
  const outcome = (text) => {
    try {
      return reader(text);
    } catch ({ code }) {
      return code;
    }
  };
  const two = (min, max) => fc.integer({ min, max }).map((value) => `${value}`.padStart(2, "0"));
  const parts = fc.tuple(
    fc.constantFrom("0024", "1970", "2023", "2024", "9999"),
    two(0, 13),
    fc.oneof(two(0, 32), two(28, 31)),
    fc.tuple(two(0, 24), two(0, 60), two(0, 60)).map((fields) => fields.join(":")),
    fc.constantFrom("", ".5", ".25", ".289", ".9999999"),
    fc.constantFrom("", "Z", " UTC", "+00", "-03:30", " +0545", "+25"),
  );
  const property = fc.property(parts, ([year, month, day, ...rest]) => {
    const [dashed, slashed] = ["-", "/"].map((mark) => outcome(`${[year, month, day].join(mark)}T${rest.join("")}`));
    expect(dashed).toBe(slashed);
  });
  fc.assert(property, { seed: 7, numRuns: 2000 });
});

test("what is remembered is computed once, and forgotten when there is too much", () => {
  let calls = 0;
  const double = memoize((key) => {
    calls++;
    return 2 * key;
  });
  double(0);
  double(0);
  expect(calls).toBe(1);
  for (let key = 1; key <= 65_536; key++) double(key);
  double(0);
  expect(calls).toBe(65_538);
});

test("each example in the manual's table of forms is the one moment", () => {
  const table = /^\| written by .*?\n\n/ms.exec(readPage("docs/inspect.md"))[0];
  const examples = table.split("\n").flatMap((row) => row.split(" | ")[1]?.match(/(?<=`)[^`,][^`]+(?=`)/g) ?? []);
  expect(new Set(examples.map((text) => read(text, UTC)))).toEqual(new Set(["2024-01-31T09:30:00.000Z"]));
});
