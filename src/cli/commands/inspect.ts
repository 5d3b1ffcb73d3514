import { Option } from "commander";
import { GraupelError } from "../../core/errors.ts";
import { listReadable } from "../../formats/registry.ts";
import { recognise, unwrap } from "../../inspect/recognise.ts";
import { layouts, resolveLayout } from "../../layout/presets.ts";
import type { Shape } from "../../layout/shape.ts";
import { spellLayout } from "../../layout/spelling.ts";
import type { Command } from "../command.ts";
import { layoutFlag, namespaceFlag, storeFlags } from "../flags.ts";
import { type Io, print, tell } from "../io.ts";
import { csvPrinter, jsonPrinter, type Printer, tablePrinter } from "../print-inspections.ts";
import { showProgress } from "../progress.ts";
import { textOf } from "../table/encoding.ts";
import { openList, openTable, tableOptions } from "../table/open.ts";
import { RowReader } from "../table/row-reader.ts";
import { NO_VALUE, type Row, type TableFlags } from "../table/rows.ts";
import { readOnce, STDIN } from "../table/source.ts";
import type { TargetFlags } from "../target.ts";

interface Flags extends TableFlags, TargetFlags {
  readonly file?: string;
  readonly column?: string;
  readonly json?: boolean;
  readonly csv?: boolean;
}

interface Input {
  readonly batches: Iterable<Row[]> | AsyncIterable<Row[]>;
  cellOf(row: Row): string;
}

/** Results for this many IDs die young, which keeps the heap small. */
const BATCH = 256;

export const command: Command<Flags> = {
  summary: "Show what IDs are, and their times and fields",
  details: `Takes Snowflakes (decimal, 0x hex, Crockford), ${listReadable("s", "and")}. An ID may be inside a line of JSON, a link or a mention. Empty cells, NULL and \\N are passed over. A bad ID is reported with its line, the rest go on, and the exit status is 1.`,
  operands: ["[id...]", "the IDs (default: one a line from --file, or from standard input)"],
  flags: [
    layoutFlag("default: the store's, or else list each plausible preset"),
    // These have no variables: one that is set for an application must not make reading an ID depend on its store.
    ...storeFlags("only to read its layout", (notation, description) => new Option(notation, description)),
    namespaceFlag(),
    new Option("--file <path>", "read the IDs from this file"),
    new Option(
      "--column <name>",
      "the input is CSV, TSV or JSON Lines, with the IDs in this column: a name, a JSON path such as data.id, or with --no-header a number",
    ),
    ...tableOptions(),
    new Option("--json", "print one JSON object a line").conflicts("csv"),
    new Option("--csv", "print CSV"),
  ],
  examples: [
    "graupel inspect 512389598412804096 --layout default",
    "graupel next | graupel inspect",
    "graupel inspect 512389598412804096 --store ./ids",
    "graupel inspect --file orders.csv --column id --layout twitter --json",
  ],
  async run(flags, io, ids) {
    const shape =
      flags.store === undefined
        ? flags.layout && resolveLayout(flags.layout)
        : await (await import("../layout-in-use.ts")).layoutInUse(flags, io);
    const input = await openInput(flags, io, ids);
    let [done, empty, bare] = [0, 0, false];
    const reader = new RowReader(io, ids.length > 0 ? "Argument" : "Line", (row) => {
      const cell = input.cellOf(row);
      if (ids.length > 0 || !NO_VALUE.test(cell)) return recognise(cell, shape);
      empty++;
      return undefined;
    });
    const printer = printerFor(flags, shape);
    const progress = showProgress(io, "IDs");
    try {
      for await (const rows of input.batches) {
        for (let start = 0; start < rows.length; start += BATCH) {
          const results = reader.read(rows.slice(start, start + BATCH)).filter((result) => result !== undefined);
          if (results.length > 0) await print(io, `${printer(results).join("\n")}\n`);
          bare ||= results.some(({ readings }) => readings !== undefined);
          done += results.length;
        }
        progress.update(done);
      }
    } finally {
      progress.end();
    }
    if (bare && !flags.json)
      tell(io, "A number does not tell its layout. Name yours with --layout, such as default, or with --store.");
    if (empty > 0) tell(io, `Passed over ${empty} empty ${empty === 1 ? "cell" : "cells"}.`);
    if (done === 0 && reader.faults === 0) tell(io, "The input has no IDs.");
    if (reader.faults > 0 && ids.length === 0 && flags.column === undefined) {
      tell(io, "If the input is a table, name its column of IDs with --column.");
    }
    return reader.faults > 0 ? 1 : 0;
  },
};

function printerFor({ json, csv }: Flags, shape: Shape | undefined): Printer {
  if (json) return jsonPrinter;
  return csv ? csvPrinter(shape && nameOf(shape)) : tablePrinter();
}

/** As `--layout` takes it. */
function nameOf({ definition }: Shape): string {
  const spelling = spellLayout(definition);
  return Object.entries(layouts).find(([, preset]) => spellLayout(preset) === spelling)?.[0] ?? spelling;
}

async function openInput(flags: Flags, io: Io, ids: string[]): Promise<Input> {
  const { file, column } = flags;
  if (ids.length > 0) {
    if (file === undefined && column === undefined) {
      return { batches: [ids.map((raw, n) => ({ line: n + 1, raw }))], cellOf: ({ raw }) => raw };
    }
    throw new GraupelError("INVALID_ARGUMENT", "IDs as arguments go with neither --file nor --column.");
  }
  if (file === undefined && (io.stdin as { isTTY?: boolean }).isTTY) tell(io, "Paste IDs, one a line. Ctrl-D ends.");
  const chunks = readOnce(io, file ?? STDIN);
  if (column !== undefined) {
    const { batches, cellsOf } = await openTable(chunks, { ...flags, columns: [column], optional: true });
    return { batches, cellOf: (row) => cellsOf(row)[0] as string };
  }

  const cellOf = ({ raw }: Row) => textOf(raw);
  // The brackets around a pasted list are no IDs. The first test is only a quick way out.
  const hasText = (row: Row) => /\d/.test(row.raw) || unwrap(cellOf(row)) !== "";
  async function* batches(): AsyncIterable<Row[]> {
    for await (const rows of openList(chunks, flags)) yield rows.filter(hasText);
  }
  return { batches: batches(), cellOf };
}
