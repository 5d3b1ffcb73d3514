// Cells that could give a row the wrong time in silence.
import { expect, test } from "vitest";
import { layouts } from "../../src/index.ts";
import { graupel } from "../support/cli.ts";

/** The time in the first row's ID, or else the message. */
async function timeOf(stdin, flags) {
  const args = ["backfill", "-", "--name", "n", "--store", "memory:", ...flags.split(" ")];
  const { status, stdout, stderr } = await graupel(args, { stdin });
  return status === 0 ? layouts.default.decode(/\d{17,}/.exec(stdout)[0]).time.toJSON() : stderr;
}

test.each(["09:10:21", "9:10", "09:10:21.500", "9:10:21 PM", "09:10:21Z"])("%s has no date", async (cell) => {
  for (const more of ["", " --date-order dmy", " --date-order mdy"]) {
    expect(await timeOf(`at\n${cell}\n`, `--column at --zone UTC${more}`)).toMatch(
      /Line 2: .* time of day with no date/,
    );
  }
});

test.each([
  ["01/02/69", "--date-order dmy"],
  ["1-Feb-69 09:30", "--zone UTC"],
  ["690201", "--time-pattern yyMMdd"],
])("%s is not taken to be in 2069", async (cell, flags) => {
  expect(await timeOf(`at\n${cell}\n`, `--column at ${flags}`)).toMatch(/2069-02-01.*far in the future/);
});

test("a year that is written in full is believed", async () => {
  expect(await timeOf("at\n2069-02-01\n", "--column at")).toBe("2069-02-01T00:00:00.000Z");
});

test("a time before 1970 is not told to use another layout", async () => {
  expect(await timeOf("at\n1967-02-01\n", "--column at")).toMatch(/before 1970, and no layout can hold/);
  expect(await timeOf("at\n1987-02-01\n", "--column at")).toMatch(/earlier epoch/);
});

test("the token S reads milliseconds that are not padded", async () => {
  const flags = "--column at --zone UTC --time-pattern yyyyMMdd-HH:mm:ss:S";
  expect(await timeOf("at\n20240516-14:30:05:7\n", flags)).toBe("2024-05-16T14:30:05.007Z");
});

test.each([
  ["at,day\n09:10:21,2024-05-16\n", "--column at --column day"],
  ["at,day\n09:10:21,2024-05-16\n", "--column day --column at"],
  ["Orders\n\nAt;Day\n 9:10:21 AM ;16.05.2024\n", "--column at --column day"],
  ["09:10:21,2024-05-16\n", "--no-header --column 1 --column 2"],
  ['{"at":"09:10:21","on":{"day":"2024-05-16"}}\n', "--column at --column on.day"],
])("a date and a time of day are joined: %j %s", async (input, flags) => {
  expect(await timeOf(input, `${flags} --zone UTC`)).toBe("2024-05-16T09:10:21.000Z");
});

test.each([
  ["at,day\n,2024-05-16\n", "--column at --column day", /has no time/],
  ["at,day\n2024-05-17,2024-05-16\n", "--column at --column day", /not a time in a known form/],
  ["a,b,c\n", "--column a --column b --column c", /once, or twice/],
  ["at\n", "--column at --zone Europe/Berlin", /--zone is set twice/],
  ["at\n", "--column at --replay --replay", /--replay is set twice/],
])("%j with %s is refused", async (input, flags, message) => {
  expect(await timeOf(input, `--zone UTC ${flags}`)).toMatch(message);
});

test("Python's NaN and Infinity in other fields are read, and copied as they are", async () => {
  const row = '"a": NaN, "b": [-Infinity], "note": "NaN", "at": 1700000000}';
  const args = "backfill - --name n --store memory: --column at".split(" ");
  expect((await graupel(args, { stdin: `{${row}\n` })).lines).toEqual([`{"id":"512389598416928768",${row}`]);
  expect(await timeOf('{"at": NaN}\n', "--column at")).toMatch(/"at" holds null/);
});
