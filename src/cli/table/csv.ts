// CSV and its kin, as a table.
import { checkAbsent, findColumn, findNumbered } from "./column.ts";
import { readRows } from "./csv-rows.ts";
import { dialectOf, isBlank } from "./dialect.ts";
import { textOf } from "./encoding.ts";
import { findStart } from "./header.ts";
import type { Line } from "./lines.ts";
import { badFile, type Row, type Table, type TableOptions } from "./rows.ts";

const NEEDS_QUOTES = /[",\r\n]/;

/** `head` holds the first of `lines` once more. */
export async function openCsv(head: Line[], lines: AsyncIterable<Line[]>, options: TableOptions): Promise<Table> {
  const { column, header = true, added = "" } = options;
  const { line, separator } = await findStart(head, options);
  const dialect = dialectOf(separator);
  const reader = readRows(lines, dialect, line);
  const firstRows = (await reader.next()).value as Row[];
  const first = (header ? firstRows.shift() : firstRows[0]) as Row;
  const names = dialect.cellsOf(first.raw).map(textOf);
  const target = header ? findColumn(names, column) : findNumbered(names, column);
  if (header) checkAbsent(names, added);

  const delimiter = options.tabs && separator === "\t" ? "\t" : ",";
  const rewrite = (raw: string) => (delimiter === separator ? raw : withCommas(raw, dialect.cellsOf(raw), separator));
  const writeRows = (rows: readonly Row[], values: readonly string[]) =>
    rows.map(({ raw }, n) => `${values[n]}${delimiter}${rewrite(raw)}\n`).join("");
  return {
    linesAbove: header ? line - 1 : 0,
    batches: (async function* () {
      yield firstRows;
      yield* reader;
    })(),
    cellOf({ raw }) {
      const cells = dialect.cellsOf(raw);
      if (cells.length <= target || (cells.length > names.length && !cells.slice(names.length).every(isBlank))) {
        const model = header ? "header" : "first row";
        throw badFile(`Its count of cells is ${cells.length}, and the ${model}'s is ${names.length}.`);
      }
      return textOf(cells[target] as string);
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
