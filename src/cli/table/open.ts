// Opening a command's input as a table or as a list, and the flags for what a file cannot say of itself.
import { Option } from "commander";
import { invalid } from "../../core/check.ts";
import { readBytes } from "./encoding.ts";
import { openJsonLines } from "./json-lines.ts";
import { type Line, splitLines } from "./lines.ts";
import { badFile, MAX_ROW_BYTES, type Row, type Table, type TableFlags, type TableOptions, tooLong } from "./rows.ts";
import { type Chunks, peek } from "./source.ts";

/** Room for titles, and then for a header of the greatest length. */
const HEAD_BYTES = 2 * MAX_ROW_BYTES;
const HEAD_LINES = 1000;
const UTF8_MARK = /^\xef\xbb\xbf/;
// biome-ignore lint/suspicious/noControlCharactersInRegex: all but white space and the escape of a terminal's colours
const CONTROL_CHARACTER = /[\0-\x08\x0e-\x1a\x1c-\x1f]/;

export function tableOptions(): Option[] {
  const encodings = "the input's encoding, such as utf-16le or shift_jis (default: its byte-order mark's, or UTF-8)";
  return [
    new Option("--encoding <name>", encodings).argParser(parseEncoding),
    new Option("--separator <character>", "what separates cells (default: one of , ; | tab)").argParser(parseSeparator),
    new Option("--no-header", "the first row is data, and --column is a number, from 1"),
  ];
}

function parseEncoding(text: string): string {
  try {
    return new TextDecoder(text).encoding;
  } catch {
    throw invalid("--encoding", text, "an encoding's name, such as utf-16le, windows-1252 or shift_jis");
  }
}

function parseSeparator(text: string): string {
  if (/^(?:tab|\\t)$/i.test(text)) return "\t";
  if (/^[^"\r\n\w\\\]^\P{ASCII}]$/u.test(text)) return text;
  throw invalid("--separator", text, `"tab", or one ASCII character such as ";" or ":"`);
}

/** Reads CSV, TSV or JSON Lines, telling them apart by what the input holds. @throws `INVALID_FILE` */
export async function openTable(chunks: Chunks, options: TableOptions): Promise<Table> {
  const [batches, lines] = await peek(readLines(chunks, options), 1, shareOfHead);
  const head = batches.flat();
  const mayBeJson = options.separator === undefined && options.header !== false;
  const start = mayBeJson ? head.map(({ raw }) => raw).join("") : "";
  if (/^\s*\{/.test(start)) return openJsonLines(withoutBlanks(lines), options);
  if (/^\s*\[\s*\{/.test(start)) throw badFile("The input is a JSON array. Write it as JSON Lines: one object a line.");
  const { openCsv } = await import("./csv.ts");
  return openCsv(head, lines, options);
}

/** The lines that are not blank, as they arrive. */
export function openList(chunks: Chunks, flags: TableFlags): AsyncIterable<Row[]> {
  return withoutBlanks(readLines(chunks, flags));
}

function shareOfHead(lines: readonly Line[]): number {
  return lines.reduce((share, { raw }) => share + Math.max(1 / HEAD_LINES, raw.length / HEAD_BYTES), 0);
}

async function* readLines(chunks: Chunks, flags: TableFlags): AsyncIterable<Line[]> {
  const refuse = (line: number) => tooLong(line, "Is the input one row a line?");
  for await (const lines of splitLines(readBytes(chunks, flags.encoding), MAX_ROW_BYTES, refuse)) {
    if (lines[0]?.line === 1) lines[0] = checkFirstLine(lines[0], flags);
    yield lines;
  }
}

/** Without this, what is not text would be refused line by line, and for other reasons. */
function checkFirstLine(first: Line, { encoding, separator }: TableFlags): Line {
  const raw = first.raw.replace(UTF8_MARK, "");
  if (encoding || separator || !CONTROL_CHARACTER.test(raw.slice(0, 4))) return { ...first, raw };
  throw badFile(
    "The input does not start as text. If it is UTF-16 with no byte-order mark, add --encoding utf-16le or utf-16be. Save a workbook or UTF-32 as CSV in UTF-8, with IDs as text. Pipe a compressed file through gunzip.",
  );
}

async function* withoutBlanks(batches: AsyncIterable<Row[]>): AsyncIterable<Row[]> {
  for await (const rows of batches) yield rows.filter(({ raw }) => /\S/.test(raw));
}
