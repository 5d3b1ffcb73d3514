// Files that the last release read, in many generated forms: today's code gives the same IDs and the same bytes.
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { BIN } from "../support/paths.ts";
import { buildRelease, missingRelease } from "../support/release.ts";
import { tempDirectory } from "../support/temp.ts";

const OLD_ID = "512389598416928768";
const quote = (text) => `"${text.replaceAll('"', '""')}"`;
const utf16 = (text) => Buffer.from(text, "utf16le");

/** Each gives a file's bytes, and the flags that it needs. */
const ENCODINGS = {
  "UTF-8": [(text) => Buffer.from(text)],
  "UTF-8 with a mark": [(text) => Buffer.from(`\ufeff${text}`)],
  "UTF-16": [(text) => utf16(`\ufeff${text}`)],
  "big-endian UTF-16": [(text) => utf16(`\ufeff${text}`).swap16()],
  "UTF-16 with no mark": [utf16, "--encoding", "utf-16le"],
  "Windows-1252": [(text) => Buffer.from(text.replace(/[^\0-\xff]/gu, "\x80"), "latin1")],
};

const time = fc
  .tuple(fc.integer({ min: 1_700_000_000, max: 1_700_000_020 }), fc.integer({ min: 0, max: 3 }))
  .map(([seconds, form]) => {
    const iso = new Date(seconds * 1000).toISOString();
    return [iso, `${seconds}`, `${seconds}000`, `${iso.slice(0, 19).replace("T", " ")}+00`][form];
  });
const text = fc.string({ unit: fc.constantFrom(...'ab é日😀,;\t|"\r\n\\\0'), maxLength: 6 });

const common = {
  encoding: fc.constantFrom(...Object.keys(ENCODINGS)),
  ends: fc.constantFrom(["\n"], ["\r\n"], ["\r"], ["\r\n", "\n", "\r\n", "\r"]),
  names: fc.constantFrom(["created_at", "created_at"], ["Created At", "createdAt"], ["Créé le", "Créé le"]),
  lastEnd: fc.boolean(),
  // Some files run over several chunks.
  copies: fc.constantFrom(1, 1, 400),
};

/** `""` is left out beside stray quotes and spaced separators, where the release could turn it into NULL. */
const csv = fc.constantFrom(",", ";", "\t", "|", ", ").chain((separator) => {
  const filled = text.filter((cell) => cell !== "");
  const plain = fc.oneof(filled.map(quote), fc.constantFrom("Zoë", "x y", "\\N"));
  const typed = fc.constantFrom('5" nail', '"Hi" she said', '"a" ', '"5" nail"', quote(`x${separator}y`));
  const nullable = separator === ", " ? plain : fc.oneof(plain, fc.constantFrom("", '""'));
  const rowOf = (cell) =>
    fc.tuple(cell, fc.oneof(time, time.map(quote)), cell).map((cells) => cells.toSpliced(2, 0, OLD_ID).join(separator));
  const row = fc.oneof(rowOf(nullable), rowOf(typed), fc.constantFrom("", "  ", separator.repeat(3)));
  return fc
    .record({
      ...common,
      extension: fc.constantFrom("csv", "tsv"),
      titles: fc.subarray(["sep=;", "Orders, by month", "", '"Exported\nby Zoë"']),
      first: rowOf(plain),
      rows: fc.array(row, { minLength: 5, maxLength: 30 }),
    })
    .map(({ titles, first, ...form }) => ({
      ...form,
      top: [...titles, ["name", form.names[0], "old", '"a\nnote"'].join(separator), first],
    }));
});

const jsonLines = fc
  .record({ ...common, values: fc.array(fc.tuple(text, time, fc.boolean()), { minLength: 5, maxLength: 30 }) })
  .map(({ values, ...form }) => ({
    ...form,
    extension: "jsonl",
    top: [""],
    rows: values.map(([note, at, tagged]) => {
      const value = /^\d+$/.test(at) ? at : `"${at}"`;
      const cell = tagged && at.length === 13 ? `{"$date":{"$numberLong":"${at}"}}` : value;
      return ` {"note":${JSON.stringify(note)},"n":1.10,"${form.names[0]}": ${cell},"old":${OLD_ID}}`;
    }),
  }));

function writeFile(directory, { encoding, ends, lastEnd, copies, extension, top, rows }) {
  const lines = [...top, ...Array(copies).fill(rows).flat()];
  const content = lines.map((line, n) => line + (lastEnd || n < lines.length - 1 ? ends[n % ends.length] : ""));
  const [encode, ...flags] = ENCODINGS[encoding];
  const path = join(directory, `rows.${extension}`);
  writeFileSync(path, encode(content.join("")));
  return { path, flags };
}

/** Resolves to the output's bytes, and rejects unless the status is 0. */
async function run(bin, ...args) {
  const options = { encoding: "latin1", maxBuffer: 2 ** 26 };
  return (await promisify(execFile)(process.execPath, [bin, ...args], options)).stdout;
}

describe.skipIf(missingRelease())("files beside the release", () => {
  let release;
  beforeAll(async () => {
    release = (await buildRelease()).bin;
  });

  const forms = [...fc.sample(csv, { seed: 19, numRuns: 48 }), ...fc.sample(jsonLines, { seed: 19, numRuns: 12 })];
  test.for(forms)("a backfill by the release is replayed byte for byte: file %#, in $encoding", async (form) => {
    const directory = tempDirectory();
    const { path, flags } = writeFile(directory, form);
    const args = ["backfill", path, "--column", form.names[1], "--name", "old", "--store", join(directory, "ids")];
    const expected = await run(release, ...args, ...flags);
    expect(await run(BIN, ...args, "--replay", ...flags)).toBe(expected);
  });

  test.for(forms.filter((_, n) => n % 4 === 0))("inspect finds the same IDs: file %#, in $encoding", async (form) => {
    const { path, flags } = writeFile(tempDirectory(), form);
    const args = ["inspect", "--file", path, "--column", "old", "--layout", "default"];
    const expected = await run(release, ...args, ...flags);
    expect(await run(BIN, ...args, ...flags)).toBe(expected);
  });
});
