// From lines to the rows of CSV. Cells are parsed only on demand, since the parser takes as long as all the rest of a
// backfill, whose second pass only copies rows.
import { parse } from "csv-parse/sync";
import { BYTES } from "./encoding.ts";
import type { Line } from "./lines.ts";
import { badFile, MAX_ROW_BYTES, type Row, tooLong } from "./rows.ts";

export interface CsvRow extends Row {
  cells(): string[];
}

interface RowOptions {
  readonly firstLine?: number;
  /** Whether a cell may take several lines and go on past its closing quote. */
  readonly lenient?: boolean;
}

/** What follows a cell's opening quote, up to and including its closing one. */
const QUOTED_TEXT = '[^"]*(?:""[^"]*)*"(?!")';

/**
 * The rows from `firstLine` on, less the blank ones, in batches that are not empty. A row takes several lines where a
 * quoted cell does. A separator such as `", "` may also come without its space.
 */
export async function* readRows(
  batches: AsyncIterable<Line[]> | Line[][],
  separator: string,
  { firstLine = 1, lenient = false }: RowOptions,
): AsyncGenerator<CsvRow[]> {
  const bare = separator.charAt(0);
  const between = separator === bare ? `[${bare}]` : `[${bare}](?: |(?! ))`;
  const cell = `(?:"${QUOTED_TEXT}|(?!"))[^${bare}]*`;
  const endsOutsideQuotes = new RegExp(`^${cell}(?:${between}${cell})*$`);
  // A quote that was never closed runs on to any later one, and would take the rows between for a cell.
  const closesInsideCell = new RegExp(`^${QUOTED_TEXT}[^${bare}]`);
  const filled = new RegExp(`[^"${bare}\\s]`);
  /** The row's lines so far, while it has a quote open. */
  const above: string[] = [];
  let [line, aboveBytes] = [firstLine, 0];
  for await (const lines of batches) {
    const rows: Row[] = [];
    try {
      for (const next of lines) {
        if (next.line < firstLine) continue;
        if (aboveBytes + next.raw.length > MAX_ROW_BYTES) throw tooLong(line, "Is a quote left open?");
        const inQuotes = aboveBytes > 0;
        if (inQuotes && !lenient && closesInsideCell.test(next.raw)) throw openQuote(line);
        // The line is tested alone, since testing the whole row again at each line would take quadratic time.
        const text = inQuotes ? `"${next.raw}` : next.raw;
        if (text.includes('"') && !endsOutsideQuotes.test(text)) {
          above.push(next.raw + next.end);
          aboveBytes += next.raw.length + next.end.length;
          continue;
        }
        rows.push({ line, raw: inQuotes ? above.splice(0).join("") + next.raw : next.raw });
        line = next.line + 1;
        aboveBytes = 0;
      }
    } finally {
      const kept = withCells(rows, separator).filter((row) => filled.test(row.raw) || !row.cells().every(isBlank));
      if (kept.length > 0) yield kept;
    }
  }
  if (aboveBytes > 0) throw openQuote(line);
}

/** The rows that have a quote are parsed together, when the first is asked for its cells. */
function withCells(rows: readonly Row[], separator: string): CsvRow[] {
  const bare = separator.charAt(0);
  const between = separator === bare ? bare : new RegExp(`[${bare}] ?`);
  const quoted: string[] = [];
  let parsed: string[][] | undefined;
  const parsedAt = (place: number) => {
    parsed ??= parse(Buffer.from(quoted.join("\n"), BYTES), {
      encoding: BYTES,
      delimiter: [...new Set([separator, bare])],
      record_delimiter: "\n",
      relax_quotes: true,
      relax_column_count: true,
    });
    return parsed[place] as string[];
  };
  return rows.map(({ line, raw }) => {
    if (!raw.includes('"')) return { line, raw, cells: () => raw.split(between) };
    const place = quoted.push(raw) - 1;
    return { line, raw, cells: () => parsedAt(place) };
  });
}

function openQuote(line: number): Error {
  return badFile(`Line ${line} opens a quote that is not closed. Inside quotes, write a quote twice.`);
}

export function isBlank(cell: string): boolean {
  return cell.trim() === "";
}
