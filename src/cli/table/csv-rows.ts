// From lines to the rows and cells of CSV and its kin.
import { parse as parseLeniently } from "csv-parse/sync";
import Papa from "papaparse";
import type { Line } from "./lines.ts";
import { badFile, MAX_ROW_BYTES, type Row, tooLong } from "./rows.ts";

export interface CsvRow extends Row {
  readonly cells: readonly string[];
}

/** Makes a row of each line, or of several where a quoted cell runs over them. */
export class RowJoiner {
  /** The row whose quote is still open. */
  open: Row | undefined;
  readonly #cellsOf: (raw: string) => string[] | undefined;

  constructor(separator: string) {
    this.#cellsOf = cellParser(separator);
  }

  /** The row that this line ends, if any. @throws `LIMIT_EXCEEDED` */
  add(next: Line): CsvRow | undefined {
    const { open } = this;
    const line = open?.line ?? next.line;
    const raw = open ? open.raw + next.raw : next.raw;
    if (raw.length > MAX_ROW_BYTES) throw tooLong(line, "Is a quote left open?");
    // The new line is tried alone first, since parsing the whole row again at each line would take quadratic time.
    const mayEnd = !open || (next.raw.includes('"') && this.#cellsOf(`"${next.raw}`));
    const cells = mayEnd && this.#cellsOf(raw);
    this.open = cells ? undefined : { line, raw: raw + next.end };
    return cells ? { line, raw, cells } : undefined;
  }
}

/**
 * Gives a row's cells, or nothing if it ends inside quotes. A separator such as `", "` may also come without its space.
 * Papa Parse takes a tenth of the time of csv-parse, but misreads what people type, such as `"Hi" she said`.
 */
export function cellParser(separator: string): (raw: string) => string[] | undefined {
  const bare = separator.charAt(0);
  const strict = { delimiter: bare, newline: "\n" } as const;
  const lenient = { delimiter: [separator, bare], relax_quotes: true, skip_records_with_error: true };
  const splitAt = separator === bare ? bare : new RegExp(`[${bare}] ?`);
  // Papa Parse would drop white space after a closing quote.
  const padded = new RegExp(`"[^\\S${bare}]+[${bare}]`);
  return (raw) => {
    if (!raw.includes('"')) return raw.split(splitAt);
    if (separator === bare && !padded.test(raw)) {
      const { data, errors } = Papa.parse<string[]>(raw, strict);
      if (errors.length === 0) return data[0];
      if (errors[0]?.code === "MissingQuotes") return undefined;
    }
    return parseLeniently(raw, lenient)[0];
  };
}

/** The rows from line `first` on, less the blank ones. */
export async function* readRows(
  batches: AsyncIterable<Line[]>,
  separator: string,
  first: number,
): AsyncGenerator<CsvRow[]> {
  const joiner = new RowJoiner(separator);
  for await (const lines of batches) {
    const rows: CsvRow[] = [];
    try {
      for (const line of lines) {
        const row = line.line < first ? undefined : joiner.add(line);
        if (row === undefined || row.cells.every(isBlank)) continue;
        if (row.line < line.line && swallowsRows(row)) throw openQuote(row);
        rows.push(row);
      }
    } finally {
      yield rows;
    }
  }
  if (joiner.open) throw openQuote(joiner.open);
}

/** A lenient parser lets a quote that was never closed run on to any later one, and takes the rows between for a cell. */
function swallowsRows({ cells, raw }: CsvRow): boolean {
  return cells.some((cell) => cell.startsWith('"') && /[\r\n]/.test(cell) && !raw.includes(quoted(cell)));
}

function openQuote({ line }: Row): Error {
  return badFile(`Line ${line} opens a quote that is not closed. Inside quotes, write a quote twice.`);
}

export function quoted(cell: string): string {
  return `"${cell.replaceAll('"', '""')}"`;
}

export function isBlank(cell: string): boolean {
  return cell.trim() === "";
}
