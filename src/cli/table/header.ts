// Where a CSV file starts, what separates its cells, and which of them is wanted.
import Papa from "papaparse";
import { invalid } from "../../core/check.ts";
import { show } from "../../core/show.ts";
import { checkAbsent, findColumn, placesOf, showNames } from "./column.ts";
import { type CsvRow, cellParser, isBlank, RowJoiner } from "./csv-rows.ts";
import { encodingHint, textOf } from "./encoding.ts";
import type { Line } from "./lines.ts";
import { badFile, type TableOptions } from "./rows.ts";

/** The header, or the first row of a file that has none. */
export interface FirstRow extends CsvRow {
  readonly lastLine: number;
  /** With the space after it, if this row has one after each. */
  readonly separator: string;
}

const MAX_ROWS_TRIED = 100;
const SEPARATORS = [",", ";", "\t", "|"];

/** The first row that names the column under any separator, and the column's index. @throws `INVALID_FILE` */
export function findHeader(head: readonly Line[], { column, added, separator }: TableOptions): [FirstRow, number] {
  const rows = (separator ? [separator] : SEPARATORS).flatMap((tried) => firstRows(head, tried));
  const header = rows
    .sort((a, b) => a.line - b.line || b.cells.length - a.cells.length)
    .find(({ cells }) => placesOf(cells.map(textOf), column).length > 0);
  if (header === undefined) throw noHeader(head, rows, column);
  const names = header.cells.map(textOf);
  checkAbsent(names, added);
  return [header, findColumn(names, column)];
}

/** The first row of a file with no header, and the index of the column whose number is given. */
export function findFirstRow(head: readonly Line[], { column, separator }: TableOptions): [FirstRow, number] {
  if (!/^[1-9]\d*$/.test(column)) throw invalid("--column", column, "a column's number, from 1, with --no-header");
  const guess = () => {
    const sample = head.map(({ raw }) => raw).join("\n");
    return Papa.parse(sample, { delimitersToGuess: SEPARATORS, skipEmptyLines: "greedy", preview: 1 }).meta.delimiter;
  };
  const [first] = firstRows(head, separator ?? guess());
  if (first === undefined) throw badFile("The input has no whole row.");
  if (Number(column) <= first.cells.length) return [first, Number(column) - 1];
  const cells = showNames(first.cells.map(textOf));
  throw badFile(`There is no column ${column} in the first row: ${cells}. If that is split wrongly, add --separator.`);
}

function firstRows(head: readonly Line[], separator: string): FirstRow[] {
  const joiner = new RowJoiner(separator);
  const rows: FirstRow[] = [];
  for (const line of head) {
    const row = joiner.add(line);
    if (row === undefined || row.cells.every(isBlank)) continue;
    const spaced = row.cells.length > 1 && row.cells.slice(1).every((cell) => cell.startsWith(" "));
    const form = spaced ? `${separator} ` : separator;
    const cells = (spaced && cellParser(form)(row.raw)) || row.cells;
    if (rows.push({ ...row, cells, lastLine: line.line, separator: form }) === MAX_ROWS_TRIED) break;
  }
  return rows;
}

function noHeader(head: readonly Line[], rows: readonly CsvRow[], column: string): Error {
  const json = head.find(({ raw }) => /^\s*\{\s*"/.test(raw));
  if (json !== undefined) {
    return badFile(`JSON Lines has no comments or titles. Remove what is above line ${json.line}, its first object.`);
  }
  const filled = rows.map(({ cells }) => cells.filter((cell) => !isBlank(cell)));
  const names = filled.sort((a, b) => b.length - a.length)[0]?.map(textOf) ?? [];
  const hint =
    encodingHint(names.join()) || " For a file of another form, see --separator, --encoding and --no-header.";
  const seen = names.length > 0 ? `The header seems to be: ${showNames(names)}.${hint}` : "The input has no rows.";
  return badFile(`None of the first ${MAX_ROWS_TRIED} rows names a column ${show(column)}. ${seen}`);
}
