// What CSV, JSON Lines and a plain list have in common.
import { GraupelError } from "../../core/errors.ts";

export interface Row {
  /** Where it starts in the input, from 1. */
  readonly line: number;
  /** Its bytes, without the line end. */
  readonly raw: string;
}

export interface Table<TableRow extends Row = Row> {
  /** Lines of title that were passed over. */
  readonly linesAbove: number;
  /** The rows that are not empty, as they arrive. It throws where the rest cannot be read. */
  readonly batches: AsyncIterable<TableRow[]>;
  /** The text in each chosen column. @throws `INVALID_FILE`, for this row alone */
  cellsOf(row: TableRow): string[];
  /** The bytes of the header, if there is one, with the added column first. */
  writeHeader(): string;
  /** The bytes of the rows, each with its value of the added column first. */
  writeRows(rows: readonly TableRow[], added: readonly string[]): string;
}

/** What the flags of `tableOptions` give. */
export interface TableFlags {
  readonly encoding?: string;
  readonly separator?: string;
  readonly header?: boolean;
}

export interface TableOptions extends TableFlags {
  /** Each column to read: its name, its path in a JSON object, or with no header its number. */
  readonly columns: readonly [string, ...string[]];
  /** Whether a JSON field that is null or absent is an empty cell, rather than a fault. */
  readonly optional?: boolean;
  /** The name of the column that will be added, which the table must not have. */
  readonly added?: string;
  /** Whether CSV is written with tabs. */
  readonly tabs?: boolean;
}

export const MAX_ROW_BYTES: number = 2 ** 20;

/** How CSV, `mysql --batch` and PostgreSQL's COPY write that a row has no value. */
export const NO_VALUE: RegExp = /^\s*(?:(?:NULL|\\N)\s*)?$/i;

export function tooLong(line: number, hint: string): GraupelError {
  return new GraupelError("LIMIT_EXCEEDED", `Line ${line} starts a row of over 1 MiB, which is the limit. ${hint}`);
}

export function badFile(message: string): GraupelError {
  return new GraupelError("INVALID_FILE", message);
}
