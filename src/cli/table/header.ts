// Where a CSV file's header is, and what separates its cells: it is the first row that names the wanted column.
import { show } from "../../core/show.ts";
import { placesOf, showNames } from "./column.ts";
import { type CsvRow, isBlank, readRows } from "./csv-rows.ts";
import { encodingHint, textOf } from "./encoding.ts";
import type { Line } from "./lines.ts";
import { badFile, type TableOptions } from "./rows.ts";

interface Start {
  readonly line: number;
  readonly cells: readonly string[];
  /** With the space after it, if this row has one after each. */
  readonly separator: string;
}

const MAX_ROWS_TRIED = 100;
const ROWS_TO_GUESS_FROM = 10;
const SEPARATORS = [",", ";", "\t", "|"];

/** The header, or the first row of a file that has none. @throws `INVALID_FILE` */
export async function findStart(head: Line[], { columns, separator, header = true }: TableOptions): Promise<Start> {
  const [column] = columns;
  const readings = await Promise.all((separator ? [separator] : SEPARATORS).map((tried) => firstRows(head, tried)));
  const rows = header ? readings.flat() : mostRegular(readings);
  const found = rows
    .sort((a, b) => a.line - b.line || b.cells.length - a.cells.length)
    .find(({ cells }) => !header || placesOf(cells.map(textOf), column).length > 0);
  if (found === undefined) throw badFile(whyNoHeader(head, rows, column));
  const spaced = found.cells.length > 1 && found.cells.slice(1).every((cell) => cell.startsWith(" "));
  return spaced ? { ...found, separator: `${found.separator} ` } : found;
}

async function firstRows(head: Line[], separator: string): Promise<Start[]> {
  // No row is refused here: it may be a title, the separator may be the wrong one, or the head may end inside quotes.
  const reader = readRows([head], separator, { lenient: true });
  const rows: CsvRow[] = (await reader.next().catch(() => undefined))?.value ?? [];
  return rows.slice(0, MAX_ROWS_TRIED).map(({ line, cells }) => ({ line, cells: cells(), separator }));
}

/**
 * Of the readings with two cells a row or more, the one whose count of cells changes least from row to row; then the
 * one that leaves the fewest quotes in its cells; then the widest.
 */
function mostRegular(readings: Start[][]): Start[] {
  const scored = readings.map((rows) => {
    const sample = rows.slice(0, ROWS_TO_GUESS_FROM).map(({ cells }) => cells);
    const changes = sample.reduce((sum, row, n) => sum + Math.abs(row.length - (sample[n - 1] ?? row).length), 0);
    const cells = sample.flat();
    return { rows, changes, quotes: cells.join().split('"').length, width: cells.length / sample.length };
  });
  const [best] = scored
    .filter(({ width }) => width >= 2)
    .sort((a, b) => a.changes - b.changes || a.quotes - b.quotes || b.width - a.width);
  return best?.rows ?? (readings[0] as Start[]);
}

function whyNoHeader(head: Line[], rows: Start[], column: string): string {
  const json = head.find(({ raw }) => /^\s*\{\s*"/.test(raw));
  if (json) return `JSON Lines has no comments or titles. Remove what is above line ${json.line}, its first object.`;
  const filled = rows.map(({ cells }) => cells.filter((cell) => !isBlank(cell)));
  const names = filled.sort((a, b) => b.length - a.length)[0]?.map(textOf);
  const hasQuote = head.some(({ raw }) => raw.includes('"'));
  if (!names) return hasQuote ? "The first row opens a quote that is not closed." : "The input has no rows.";
  const hint = encodingHint(names.join()) || " If that is wrong, see --separator, --encoding and --no-header.";
  return `None of the first ${MAX_ROWS_TRIED} rows names a column ${show(column)}. The header seems to be: ${showNames(names)}.${hint}`;
}
