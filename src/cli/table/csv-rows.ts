// From lines to the rows of CSV: a row takes several lines where a quoted cell does.
import type { Dialect } from "./dialect.ts";
import type { Line } from "./lines.ts";
import { badFile, MAX_ROW_BYTES, type Row, tooLong } from "./rows.ts";

/** The rows from line `first` on, less the blank ones. It yields no empty batch. */
export async function* readRows(
  batches: AsyncIterable<Line[]> | Line[][],
  dialect: Dialect,
  first: number,
): AsyncGenerator<Row[]> {
  /** The row's lines so far, while it has a quote open. */
  const above: string[] = [];
  let [line, aboveBytes] = [first, 0];
  for await (const lines of batches) {
    const rows: Row[] = [];
    try {
      for (const next of lines) {
        if (next.line < first) continue;
        if (aboveBytes + next.raw.length > MAX_ROW_BYTES) throw tooLong(line, "Is a quote left open?");
        const inQuotes = aboveBytes > 0;
        // The line is tested alone, since testing the whole row again at each line would take quadratic time.
        if (!dialect.isWhole(inQuotes ? `"${next.raw}` : next.raw)) {
          above.push(next.raw + next.end);
          aboveBytes += next.raw.length + next.end.length;
          continue;
        }
        const raw = inQuotes ? above.splice(0).join("") + next.raw : next.raw;
        if (inQuotes && swallowsRows(raw, dialect)) throw openQuote(line);
        if (!dialect.isBlank(raw)) rows.push({ line, raw });
        line = next.line + 1;
        aboveBytes = 0;
      }
    } finally {
      if (rows.length > 0) yield rows;
    }
  }
  if (aboveBytes > 0) throw openQuote(line);
}

/** A quote that was never closed runs on to any later one, and would take the rows between for a cell. */
function swallowsRows(raw: string, { isStrict, cellsOf }: Dialect): boolean {
  return !isStrict(raw) && cellsOf(raw).some((cell) => cell.startsWith('"') && /[\r\n]/.test(cell));
}

function openQuote(line: number): Error {
  return badFile(`Line ${line} opens a quote that is not closed. Inside quotes, write a quote twice.`);
}
