// Where a CSV file's header is, and what separates its cells: it is the first row that names the wanted column.
import Papa from "papaparse";
import { show } from "../../core/show.ts";
import { placesOf, showNames } from "./column.ts";
import { readRows } from "./csv-rows.ts";
import { dialectOf, isBlank } from "./dialect.ts";
import { encodingHint, textOf } from "./encoding.ts";
import type { Line } from "./lines.ts";
import { badFile, type Row, type TableOptions } from "./rows.ts";

interface Start {
  readonly line: number;
  readonly cells: readonly string[];
  /** With the space after it, if this row has one after each. */
  readonly separator: string;
}

const MAX_ROWS_TRIED = 100;
const SEPARATORS = [",", ";", "\t", "|"];

/** The header, or the first row of a file that has none. @throws `INVALID_FILE` */
export async function findStart(head: Line[], { column, separator, header = true }: TableOptions): Promise<Start> {
  const separators = separator ? [separator] : header ? SEPARATORS : [guessSeparator(head)];
  const rows = (await Promise.all(separators.map((tried) => firstRows(head, tried)))).flat();
  const found = rows
    .sort((a, b) => a.line - b.line || b.cells.length - a.cells.length)
    .find(({ cells }) => !header || placesOf(cells.map(textOf), column).length > 0);
  if (found === undefined) throw badFile(whyNoHeader(head, rows, column));
  const spaced = found.cells.length > 1 && found.cells.slice(1).every((cell) => cell.startsWith(" "));
  return spaced ? { ...found, separator: `${found.separator} ` } : found;
}

function guessSeparator(head: Line[]): string {
  const sample = head.map(({ raw }) => raw).join("\n");
  return Papa.parse(sample, { delimitersToGuess: SEPARATORS, skipEmptyLines: "greedy", preview: 1 }).meta.delimiter;
}

async function firstRows(head: Line[], separator: string): Promise<Start[]> {
  const dialect = dialectOf(separator);
  // No row is refused here: it may be a title, the separator may be the wrong one, or the head may end inside quotes.
  const reader = readRows([head], { ...dialect, isStrict: () => true }, 1);
  const rows: Row[] = (await reader.next().catch(() => undefined))?.value ?? [];
  return rows.slice(0, MAX_ROWS_TRIED).map(({ line, raw }) => ({ line, cells: dialect.cellsOf(raw), separator }));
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
