// CSV and its kin, as a table.
import { checkAbsent, findColumn, findNumbered } from "./column.ts";
import { type CsvRow, isBlank, readRows } from "./csv-rows.ts";
import { textOf } from "./encoding.ts";
import { findStart } from "./header.ts";
import type { Line } from "./lines.ts";
import { badFile, type Table, type TableOptions } from "./rows.ts";

const NEEDS_QUOTES = /[",\r\n]/;

/** `head` holds the first of `lines` once more. */
export async function openCsv(
  head: Line[],
  lines: AsyncIterable<Line[]>,
  options: TableOptions,
): Promise<Table<CsvRow>> {
  const { columns, header = true, added = "" } = options;
  const { line, separator } = await findStart(head, options);
  const reader = readRows(lines, separator, { firstLine: line });
  const firstRows = (await reader.next()).value as CsvRow[];
  const first = (header ? firstRows.shift() : firstRows[0]) as CsvRow;
  const names = first.cells().map(textOf);
  const targets = columns.map((column) => (header ? findColumn : findNumbered)(names, column));
  const lastTarget = Math.max(...targets);
  if (header) checkAbsent(names, added);

  const delimiter = options.tabs && separator === "\t" ? "\t" : ",";
  const rewrite = (row: CsvRow) => (delimiter === separator ? row.raw : withCommas(row.raw, row.cells(), separator));
  const writeRows = (rows: readonly CsvRow[], values: readonly string[]) =>
    rows.map((row, n) => `${values[n]}${delimiter}${rewrite(row)}\n`).join("");
  return {
    linesAbove: header ? line - 1 : 0,
    batches: (async function* () {
      yield firstRows;
      yield* reader;
    })(),
    cellsOf(row) {
      const cells = row.cells();
      if (cells.length <= lastTarget || (cells.length > names.length && !cells.slice(names.length).every(isBlank))) {
        const model = header ? "header" : "first row";
        throw badFile(`Its count of cells is ${cells.length}, and the ${model}'s is ${names.length}.`);
      }
      return targets.map((target) => textOf(cells[target] as string));
    },
    writeHeader: () => (header ? writeRows([first], [added]) : ""),
    writeRows,
  };
}

/** To PostgreSQL an empty cell is NULL, and `""` is empty text. Parsers give the two alike, so `raw` has to tell. */
function withCommas(raw: string, cells: readonly string[], separator: string): string {
  if (!NEEDS_QUOTES.test(raw)) return cells.join();
  let position = 0;
  const written = cells.map((cell) => {
    const quoted = `"${cell.replaceAll('"', '""')}"`;
    const spelling = raw[position] === '"' && raw.startsWith(quoted, position) ? quoted : cell;
    position = raw.indexOf(separator.charAt(0), position + spelling.length);
    position += raw.startsWith(separator, position) ? separator.length : 1;
    return spelling === '""' || NEEDS_QUOTES.test(cell) ? quoted : cell;
  });
  return written.join();
}
