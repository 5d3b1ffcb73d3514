import { gzipSync } from "node:zlib";
import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { openTable } from "../../src/cli/table/open.ts";
import { refusal } from "../support/errors.ts";

async function* inChunks(bytes, size) {
  for (let start = 0; start < bytes.length; start += size) yield bytes.subarray(start, start + size);
}

/** Reads the column `made_at`, and writes the table with each row's line as `id`. */
async function copy(input, { size = 65_536, ...options } = {}) {
  const chunks = input[Symbol.asyncIterator] ? input : inChunks(Buffer.from(input), size);
  const table = await openTable(chunks, { added: "id", ...options, columns: [options?.column ?? "made_at"] });
  const rows = [];
  const cells = [];
  for await (const batch of table.batches) {
    rows.push(...batch);
    cells.push(...batch.flatMap((row) => table.cellsOf(row)));
  }
  const lines = rows.map(({ line }) => line);
  const bytes = Buffer.from(table.writeHeader() + table.writeRows(rows, lines.map(String)), "latin1");
  return { lines, cells, bytes, text: bytes.toString() };
}

describe("CSV", () => {
  const CLEAN = 'name,made_at\nZoë,1\n"a,b",2\n';
  const utf16 = (text) => Buffer.from(text, "utf16le");

  test.each([
    ["semicolons", "name;made_at\nZoë;1\na,b;2\n"],
    ["tabs", "name\tmade_at\nZoë\t1\na,b\t2\n"],
    ["bars", "name|made_at\nZoë|1\na,b|2"],
    ["a space after each comma", 'name, made_at\nZoë, 1\n"a,b", 2\n'],
    ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
    ["CR", CLEAN.replaceAll("\n", "\r")],
    ["a byte-order mark", `\ufeff${CLEAN}`],
    ["UTF-16", utf16(`\ufeff${CLEAN}`)],
    ["big-endian UTF-16", utf16(`\ufeff${CLEAN}`).swap16()],
    ["mixed line ends", 'name,made_at\r\nZoë,1\r"a,b",2\n'],
    ["UTF-16 with no mark, once it is named", utf16(CLEAN), { encoding: "utf-16le" }],
    ["a mark that corrects the name", utf16(`\ufeff${CLEAN}`), { encoding: "windows-1252" }],
    ["a legacy encoding that is named", Buffer.from(CLEAN, "latin1"), { encoding: "windows-1252" }],
    ["a separator that is named", "name:made_at\nZoë:1\na,b:2\n", { separator: ":" }],
    ["empty rows at the end", `${CLEAN}\n,\n  \n`],
  ])("with %s gives the result of a clean file, in chunks of any size", async (_, input, flags) => {
    for (const size of [1, 3, 65_536]) {
      expect(await copy(input, { size, ...flags })).toMatchObject({
        cells: ["1", "2"],
        text: 'id,name,made_at\n2,Zoë,1\n3,"a,b",2\n',
      });
    }
  });

  test("line numbers count titles, empty rows and line breaks in cells", async () => {
    const input = 'sep=;\r\nOrders, by made_at\r\n\r\n"full\r\nname";Made At \r\n\r\n"a\r\nb\nc";1\r\n;\r\n\n\r\nd;2';
    expect(await copy(input)).toMatchObject({ lines: [7, 13], cells: ["1", "2"] });
  });

  test.each([",", ";", "\t"])("any cells pass through %j unchanged", async (delimiter) => {
    const cell = fc.string({ unit: fc.constantFrom(...'a é😀,;\t|"\r\n=\\'), maxLength: 6 });
    const spell = (text) => (new RegExp(`["\r\n${delimiter}]`).test(text) ? `"${text.replaceAll('"', '""')}"` : text);
    const property = fc.asyncProperty(fc.array(fc.tuple(cell, fc.constant("1"), cell)), async (rows) => {
      const input = [["a", "made_at", "b"], ...rows].map((row) => `${row.map(spell).join(delimiter)}\n`).join("");
      const { text } = await copy(input, { size: 7 });
      expect(parse(text, { from: 2 }).map((row) => row.slice(1))).toEqual(rows);
    });
    await fc.assert(property, { seed: 7, numRuns: 60 });
  });

  test.each([",", ";", "; "])(
    "an empty cell and empty text stay apart with %j, as NULL and '' do",
    async (separator) => {
      const input = 'a,made_at,b,c\n"x""y",1,"",\n,2,,""\n'.replaceAll(",", separator);
      expect((await copy(input)).text).toBe('id,a,made_at,b,c\n2,"x""y",1,"",\n3,,2,,""\n');
    },
  );

  describe("in a legacy encoding", () => {
    // In Shift JIS: the header 日時, and ポ, whose second byte is a bar.
    const japanese = Buffer.from("\x93\xfa\x8e\x9e|a\n1|\x83\x7c\n", "latin1");

    test("other cells pass through byte for byte", async () => {
      const { bytes } = await copy(Buffer.from("made_at;\x93\xfa\n1;\x95\x5c\xa0\xff\n", "latin1"));
      expect(bytes.toString("latin1")).toBe("id,made_at,\x93\xfa\n2,1,\x95\x5c\xa0\xff\n");
    });

    test("a name with accents is found", async () => {
      const input = Buffer.from("Cr\xe9\xe9 par;Cr\xe9\xe9 le\nZo\xeb;1\n", "latin1");
      const { bytes } = await copy(input, { column: "créé_le" });
      expect(bytes.toString("latin1")).toBe("id,Cr\xe9\xe9 par,Cr\xe9\xe9 le\n2,Zo\xeb,1\n");
    });

    test("a name in another script is not guessed at, and the refusal names the flag", async () => {
      await expect(copy(japanese, { column: "日時" })).rejects.toEqual(
        refusal("INVALID_FILE", /not UTF-8.*--encoding/),
      );
    });

    test("once that is named, the table comes out in UTF-8", async () => {
      expect((await copy(japanese, { column: "日時", encoding: "shift_jis" })).text).toBe("id,日時,a\n2,1,ポ\n");
    });
  });

  test("a header may have a space after each separator and a line break in a name", async () => {
    expect((await copy('made_at, "full\nname"\n1, "a, b"\n2,c\n')).text).toBe(
      'id,made_at,"full\nname"\n3,1,"a, b"\n4,2,c\n',
    );
  });

  test("readable accents tell two names apart", async () => {
    await expect(copy("Crèè\n1\n", { column: "Créé" })).rejects.toEqual(refusal("INVALID_FILE", /names a column/));
  });

  test("a column that lies far into a long header is found", async () => {
    const others = Array.from({ length: 20_000 }, (_, n) => `column ${n},`).join("");
    expect((await copy(`Title\n${others}made_at\n${",".repeat(20_000)}1\n`)).cells).toEqual(["1"]);
  });

  test.each([
    ["tabs, and commas in a cell", 'Smith, J\t1\n"a\nb"\t2\n', {}],
    ["semicolons", '\nSmith, J;1\n"a\nb";2\n', {}],
    ["a separator that is named", 'Smith, J 1\n"a\nb" 2\n'.replace("Smith, J", '"Smith, J"'), { separator: " " }],
  ])("with no header and %s, a column goes by its number", async (_, input, flags) => {
    const { cells, text } = await copy(input, { column: "2", header: false, ...flags });
    expect(cells).toEqual(["1", "2"]);
    expect(text).toMatch(/^\d,"Smith, J",1\n\d,"a\nb",2\n$/);
  });

  test.each([
    ["whose count is steadiest", "a,b,c,d;1\ne,f;2\n"],
    ["that makes sense of the quotes", 'a;1;"w,x,y,z"\nb;2;"w,x,y,z"\n'],
    ["that gives the most cells, of two steady ones", "a,b;1;c\nd,e;2;f\n"],
  ])("with no header, the separator is the one %s", async (_, input) => {
    expect((await copy(input, { column: "2", header: false })).cells).toEqual(["1", "2"]);
  });

  test.each([",", ", ", "\t"])("rows end where the parser ends them, wherever quotes stray: %j", async (separator) => {
    const cell = fc.string({ unit: fc.constantFrom('"', '"', "a", " ", "\0", "\n", separator), maxLength: 5 });
    const options = { delimiter: [separator, separator[0]], relax_quotes: true, relax_column_count: true };
    const property = fc.asyncProperty(fc.array(cell, { maxLength: 6 }), async (cells) => {
      const input = ["made_at", ...cells].map((text) => `${text}${separator}z\n`).join("");
      const read = [];
      try {
        const table = await openTable(inChunks(Buffer.from(input), 65_536), { columns: ["made_at"] });
        for await (const batch of table.batches) read.push(...batch.map((row) => row.cells()));
      } catch (error) {
        expect(error).toEqual(refusal("INVALID_FILE", /opens a quote/));
        return;
      }
      expect(read).toEqual(parse(input, options).filter((row, n) => n > 0 && row.join("").trim() !== ""));
    });
    await fc.assert(property, { seed: 7, numRuns: 300 });
  });

  test.each([
    ["made_at", refusal("INVALID_ARGUMENT", /number, from 1/)],
    ["0", refusal("INVALID_ARGUMENT", /number, from 1/)],
    ["3", refusal("INVALID_FILE", /no column 3 .*"a", "1".*--separator/)],
  ])("with no header, there is no column %j", async (column, expected) => {
    await expect(copy("a,1\n", { column, header: false })).rejects.toEqual(expected);
  });

  test("stray quotes stay as they were typed when the separator changes", async () => {
    const { text } = await copy('a;b;c;made_at\n"Hi" she said;"";"x;y";1\n"a" ;5" nail;;2\n');
    expect(text).toBe('id,a,b,c,made_at\n2,"""Hi"" she said","",x;y,1\n3,"""a"" ","5"" nail",,2\n');
  });

  test("TSV that stays TSV keeps its stray quotes and escapes", async () => {
    const { text } = await copy('a\tmade_at\n5" nail\\t\t1\n"Hi" she said\t2\n', { tabs: true });
    expect(text).toBe('id\ta\tmade_at\n2\t5" nail\\t\t1\n3\t"Hi" she said\t2\n');
  });

  test("the exact name wins over a loose one", async () => {
    expect((await copy("madeAt,made_at\n1,2\n")).cells).toEqual(["2"]);
  });
});

describe("JSON Lines", () => {
  const readOptional = async (input, column) => (await copy(input, { column, optional: true })).cells;

  test("keep their bytes, and numbers that JSON.parse would round", async () => {
    const rows = ['{"n":1.10,"s":"7 \\" 8","made_at":512389598412804097}', ' { "MadeAt": "é", "n": 1e400 }'];
    expect(await copy(`\ufeff${rows.join("\r\n\r\n")}`)).toMatchObject({
      cells: ["512389598412804097", "é"],
      text: `{"id":"1",${rows[0].slice(1)}\n{"id":"3",${rows[1].slice(2)}\n`,
    });
  });

  test("a value inside MongoDB's type tag is found", async () => {
    const input = '{"_id":1,"made_at":{"$date":{"$numberLong":"17"}}}\n{"made_at":{"$oid":"ab"}}';
    expect((await copy(input)).cells).toEqual(["1970-01-01T00:00:00.017Z", "ab"]);
  });

  test.each([
    ['{"$date":{"$numberLong":"1700000000"}}', "1970-01-20T16:13:20.000Z"],
    ['{"$date":{"$numberLong":"-1000"}}', "1969-12-31T23:59:59.000Z"],
    ['{"$date":1700000000}', "1970-01-20T16:13:20.000Z"],
    ['{"$date":"2023-11-14T22:13:20Z"}', "2023-11-14T22:13:20Z"],
    ['{"$numberLong":"1700000000"}', "1700000000"],
  ])("a number inside $date is milliseconds, and no other is: %s", async (value, cell) => {
    expect((await copy(`{"made_at":${value}}`)).cells).toEqual([cell]);
  });

  test.each([
    ["data.id", '{"data":{"id":"1377650090978992134"}}'],
    ["data.id", '{"data":{"n":1.5,"id":1377650090978992134}}'],
    ["data.id", '{"data":{"id":1},"data.id":1377650090978992134}'],
    ["data.1.author_id", '{"Data":[{},{"authorId":{"$numberLong":"1377650090978992134"}}]}'],
    ["données.id", '{"donn\\u00e9es":{"id":"1377650090978992134"}}'],
  ])("the path %s is followed in %s", async (column, input) => {
    expect((await copy(input, { column })).cells).toEqual(["1377650090978992134"]);
  });

  test("an optional field that is null or absent is empty", async () => {
    const input = '{"a":1}\n{"data":null}\n{"data":{"id":null}}\n{"data":{}}\n{"data":{"id":7}}';
    expect(await readOptional(input, "data.id")).toEqual(["", "", "", "", "7"]);
  });

  test("an optional field that no row has is refused", async () => {
    await expect(readOptional('{"a":1}\n{"a":2}', "b")).rejects.toEqual(refusal("INVALID_FILE", /"b" among "a"/));
  });

  test("a CRLF across two chunks is one line end", async () => {
    const { lines } = await copy('{"made_at":1}\r\n'.repeat(10_000), { size: 14 });
    expect(lines.at(-1)).toBe(10_000);
  });
});

test.each([
  ["", /no rows/],
  ['"made_at\n1\n', /first row opens a quote/],
  ["Title\na;b;c\n1;2;3\n", /"made_at".*seems to be: "a", "b", "c"/],
  ["made_at,made_at\n1,2\n", /More than one column/],
  ["ID,made_at\n1,2\n", /already is a column "ID".*--id-column/],
  ['{"id":1,"made_at":1}', /--id-column/],
  ["a,made_at\nSmith, J,1\n", /cells is 3, and the header's is 2/],
  ["a,made_at\nTotal\n", /cells is 1/],
  ['a,made_at\nx,1\n"open,2\ny,3\n', /Line 3 opens a quote/],
  ['a,made_at\nx,1\n"open,2\n"y",3\n', /Line 3 opens a quote/],
  ['made_at,"open\n1,"y"\n', /Line 1 opens a quote/],
  ['{"made_at":1', /not a JSON object/],
  ['{"made_at":1}\nnull', /not a JSON object/],
  ['{"made_at":null}', /holds null/],
  ['{"other":1}', /no column "made_at" among "other"/],
  ['[\n {"made_at":1}]', /JSON array/],
  ['# Exported today\n\n{"made_at":1}\n', /JSON Lines has no comments.*above line 3/],
  ["1\t2\n3\t4\n", /seems to be: "1", "2".*--no-header/],
  [Buffer.from("made_at\n1", "utf16le"), /--encoding utf-16le/],
  [Buffer.from('{"made_at":1}', "utf16le").swap16(), /--encoding utf-16le or utf-16be/],
  [Buffer.from("fffe00006d000000", "hex"), /UTF-32/],
  [Buffer.from("d0cf11e0a1b11ae1", "hex"), /workbook/],
  [gzipSync("made_at\n1\n"), /gunzip/],
  ["PK\x03\x04", /workbook/],
  [Buffer.from("\ufeffmade_at\n1", "utf16le").subarray(0, -1), /UTF-16.*damaged/],
])("bad file %# is refused with its cause", async (input, message) => {
  await expect(copy(input)).rejects.toEqual(refusal("INVALID_FILE", message));
});

test.each([
  ["a cell", "made_at\n1\n", "x"],
  ["a quoted cell", 'made_at\n1\n"', "\n"],
  ["a row of separators", "made_at\n1\n", ","],
  ["a JSON line", '{"made_at":1}\n\n{"a":"', "x"],
])("%s with no end is refused soon after 1 MiB", async (_, start, filler) => {
  let chunks = 0;
  async function* endless() {
    yield Buffer.from(start);
    while (++chunks < 100) yield Buffer.alloc(65_536, filler);
  }
  await expect(copy(endless())).rejects.toEqual(refusal("LIMIT_EXCEEDED", /Line 3 .*1 MiB/));
  expect(chunks).toBeLessThan(20);
});

test.each([
  ["one line", (bytes) => "x".repeat(bytes)],
  ["many lines", (bytes) => `"${'""\r\n'.repeat(1000).padEnd(bytes - 2, "x")}"`],
])("a row of exactly 1 MiB on %s passes, and one byte more does not", async (_, cellOf) => {
  const withRow = (bytes) => copy(`made_at,a\r\n1,${cellOf(bytes - 2)}\r\n2,y\n`);
  expect((await withRow(2 ** 20)).cells).toEqual(["1", "2"]);
  await expect(withRow(2 ** 20 + 1)).rejects.toEqual(refusal("LIMIT_EXCEEDED"));
});

test.each([
  ["separators", `"a"${",".repeat(1_000_000)}`],
  ["doubled quotes", `"${'""'.repeat(500_000)}"`],
])("a quoted row that is nearly 1 MiB of %s is read", async (_, rest) => {
  expect((await copy(`made_at,a\n1,${rest}\n`)).cells).toEqual(["1"]);
});
