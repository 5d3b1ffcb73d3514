// CSV and its kin, as a stream of rows.
import { Parser } from "csv-parse";
import { parse } from "csv-parse/sync";
import { stringify } from "csv-stringify/sync";
import { checkAbsent, findColumn } from "./column.ts";
import { BYTES, textOf } from "./encoding.ts";
import { dialect, findHeader } from "./header.ts";
import { badFile, MAX_ROW_BYTES, type Row, type Table, type TableOptions, tooLong } from "./rows.ts";
import type { Chunks } from "./source.ts";

interface CsvRow extends Row {
  readonly cells: readonly string[];
}

const LINE_ENDS = /\r\n?|\n/g;
const QUOTE_HINT = "Is a quote left open?";

export async function openCsv(
  head: Buffer,
  from: (skip: number) => Chunks,
  options: TableOptions,
): Promise<Table<CsvRow>> {
  const { column, added = "" } = options;
  const { offset, separator } = findHeader(head, column);
  const linesAbove = head.toString(BYTES, 0, offset).match(LINE_ENDS)?.length ?? 0;
  const reader = readRows(from(offset), separator, linesAbove + 1);
  const [header, ...firstRows] = (await reader.next()).value as [CsvRow, ...CsvRow[]];
  const target = findColumn(header.cells, column);
  checkAbsent(header.cells, added);

  const delimiter = options.tabs && separator === "\t" ? "\t" : ",";
  const writeRows = (rows: readonly CsvRow[], values: readonly string[]) =>
    delimiter === separator
      ? rows.map(({ raw }, n) => `${values[n]}${delimiter}${raw}\n`).join("")
      : stringify(
          rows.map((row, n) => [values[n], ...withNulls(row)]),
          { quoted_match: /^$|\r/ },
        );
  return {
    linesAbove,
    batches: (async function* () {
      yield firstRows;
      yield* reader;
    })(),
    cellOf({ cells }) {
      const width = header.cells.length;
      if (cells.length <= target || (cells.length > width && !cells.slice(width).every(isBlank))) {
        throw badFile(`Its count of cells is ${cells.length}, and the header's is ${width}.`);
      }
      return textOf(cells[target] as string);
    },
    writeHeader: () => writeRows([header], [added]),
    writeRows,
  };
}

/** Takes each record as it is parsed: queueing them in the stream would cost as much as parsing does. */
class Collector extends Parser {
  readonly records: { record: string[]; raw: string }[] = [];

  override push(record: Collector["records"][number] | null): boolean {
    if (record !== null) this.records.push(record);
    return true;
  }

  /** Parses a chunk, or with none, what is left. Resolves to whether the text was sound. */
  feed(chunk?: Buffer): Promise<boolean> {
    return new Promise((resolve) => {
      const done = (error?: Error | null) => resolve(!error);
      if (chunk === undefined) this.end(done);
      else this.write(chunk, done);
    });
  }
}

/** Yields no empty batch. */
async function* readRows(chunks: Chunks, separator: string, firstLine: number): AsyncGenerator<CsvRow[]> {
  const parser = new Collector({ ...dialect(separator), raw: true, skip_empty_lines: true }).on("error", () => {});
  let line = firstLine;
  let unparsedBytes = 0;

  function* drain(): Generator<CsvRow[]> {
    const rows: CsvRow[] = [];
    try {
      // The parser's raw text has one character for each empty line before the row, and one for its own line end.
      for (const { record: cells, raw: padded } of parser.records.splice(0)) {
        const start = padded.search(/[^\r\n]/);
        const raw = padded.slice(start, padded.endsWith("\n") || padded.endsWith("\r") ? -1 : undefined);
        const breaks = raw.includes('"') ? (raw.match(LINE_ENDS)?.length ?? 0) : 0;
        line += start;
        if (raw.length > MAX_ROW_BYTES) throw tooLong(line, QUOTE_HINT);
        if (breaks > 0 && swallowsRows(cells, raw, separator)) throw openQuote(line);
        if (!cells.every(isBlank)) rows.push({ line, raw, cells });
        line += breaks + 1;
        unparsedBytes = 0;
      }
    } finally {
      if (rows.length > 0) yield rows;
    }
  }

  for await (const chunk of chunks) {
    unparsedBytes += chunk.length;
    if (!(await parser.feed(chunk))) throw openQuote(line);
    yield* drain();
    // The parser holds back a few bytes. Its own limit counts no separators, so a line of commas would pass it.
    if (unparsedBytes > MAX_ROW_BYTES + 8) throw tooLong(line, QUOTE_HINT);
  }
  const sound = await parser.feed();
  yield* drain();
  if (!sound) throw openQuote(line);
}

/** A lenient parser lets a quote that was never closed run on to any later one, and takes the rows between for a cell. */
function swallowsRows(cells: readonly string[], raw: string, separator: string): boolean {
  if (!cells.some((cell) => cell.startsWith('"') && /[\r\n]/.test(cell))) return false;
  return parse(raw, { ...dialect(separator), relax_quotes: false, skip_records_with_error: true }).length === 0;
}

function openQuote(line: number): Error {
  return badFile(`Line ${line} opens a quote that is not closed. Inside quotes, write a quote twice.`);
}

function isBlank(cell: string): boolean {
  return cell.trim() === "";
}

/** To PostgreSQL an empty cell is NULL, and `""` is empty text. The parser tells them apart only at many times the cost. */
function withNulls({ cells, raw }: CsvRow): (string | null)[] {
  let position = 0;
  return cells.map((cell) => {
    const quoted = raw[position] === '"';
    position += (quoted ? cell.replaceAll('"', '""').length + 2 : cell.length) + 1;
    return cell === "" && !quoted ? null : cell;
  });
}
