// CSV and its kin, as a table.
import { stringify } from "csv-stringify/sync";
import { type CsvRow, isBlank, quoted, readRows } from "./csv-rows.ts";
import { textOf } from "./encoding.ts";
import { findFirstRow, findHeader } from "./header.ts";
import type { Line } from "./lines.ts";
import { badFile, type Table, type TableOptions } from "./rows.ts";

/** `head` holds the first of `lines` once more. */
export function openCsv(head: readonly Line[], lines: AsyncIterable<Line[]>, options: TableOptions): Table<CsvRow> {
  const { header = true, added = "" } = options;
  const [first, target] = header ? findHeader(head, options) : findFirstRow(head, options);
  const { separator } = first;
  const width = first.cells.length;

  const delimiter = options.tabs && separator === "\t" ? "\t" : ",";
  const writeRows = (rows: readonly CsvRow[], values: readonly string[]) =>
    delimiter === separator
      ? rows.map(({ raw }, n) => `${values[n]}${delimiter}${raw}\n`).join("")
      : stringify(
          rows.map((row, n) => [values[n], ...withNulls(row, separator)]),
          { quoted_match: /^$|\r/ },
        );
  return {
    linesAbove: header ? first.line - 1 : 0,
    batches: readRows(lines, separator, header ? first.lastLine + 1 : 1),
    cellOf({ cells }) {
      if (cells.length <= target || (cells.length > width && !cells.slice(width).every(isBlank))) {
        throw badFile(
          `Its count of cells is ${cells.length}, and the ${header ? "header" : "first row"}'s is ${width}.`,
        );
      }
      return textOf(cells[target] as string);
    },
    writeHeader: () => (header ? writeRows([first], [added]) : ""),
    writeRows,
  };
}

/** To PostgreSQL an empty cell is NULL, and `""` is empty text. Parsers tell them apart only at many times the cost. */
function withNulls({ cells, raw }: CsvRow, separator: string): (string | null)[] {
  let position = 0;
  return cells.map((cell) => {
    const spelling = raw[position] === '"' && raw.startsWith(quoted(cell), position) ? quoted(cell) : cell;
    position += spelling.length;
    position += raw.startsWith(separator, position) ? separator.length : 1;
    return spelling === "" ? null : cell;
  });
}
