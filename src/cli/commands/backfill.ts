import { createHash } from "node:crypto";
import { Option } from "commander";
import type { Backfill } from "../../backfill/api.ts";
import { type Interval, MAX_BACKFILL_IDS, spillRoomMs, tooManyIds } from "../../backfill/minter.ts";
import { openBackfillOn, preflightBackfill } from "../../backfill/open.ts";
import { invalid } from "../../core/check.ts";
import { GraupelError } from "../../core/errors.ts";
import { systemRuntime } from "../../core/runtime.ts";
import { showDuration, showTime } from "../../core/show.ts";
import { layoutOf } from "../../layout/layout.ts";
import type { Shape } from "../../layout/shape.ts";
import { checkedTickAt } from "../../layout/timeline.ts";
import { openStore } from "../../stores/open.ts";
import type { Command } from "../command.ts";
import { type GeneratorFlags, generatorFlags } from "../flags.ts";
import { type Io, print, ReaderGone, tell } from "../io.ts";
import { showProgress } from "../progress.ts";
import { BYTES } from "../table/encoding.ts";
import { openTable, tableOptions } from "../table/open.ts";
import { RowReader } from "../table/row-reader.ts";
import type { Table, TableFlags, TableOptions } from "../table/rows.ts";
import { openSnapshot } from "../table/source.ts";
import { joinCells, type TimeFlags, timeOptions, timeReader } from "../table/time-cell.ts";
import { namedTarget, type TargetFlags, targetFlags } from "../target.ts";

interface Flags extends TargetFlags, GeneratorFlags, TableFlags, TimeFlags {
  readonly column: TableOptions["columns"];
  readonly name: string;
  readonly idColumn: string;
  readonly replay?: boolean;
  readonly replayIfUsed?: boolean;
}

/** What the checking pass learns. */
interface Survey extends Interval {
  readonly rows: number;
  readonly digest: string;
  /** The rows' times in order, at 8 bytes each, since reading a time can cost more than all else in its row. */
  readonly times: Buffer[];
}

const MAX_FAULTS = 10;
const platform = { runtime: systemRuntime, openStore };

export const command: Command<Flags> = {
  summary: "Give old rows IDs that match their times",
  details:
    "Prints the rows of a CSV, TSV or JSON Lines file with an id column first. No ID equals a live one, or one of another backfill. It checks the whole file first, so a bad row costs nothing.",
  operands: ["<file>", "the rows, in any order; - for standard input"],
  flags: [
    new Option(
      "--column <name>",
      "the column that holds each row's time, or a JSON path such as data.created_at; twice for a date and a time of day",
    )
      .argParser(addColumn)
      .makeOptionMandatory(),
    new Option("--name <name>", "this backfill's name, which can be used once").makeOptionMandatory(),
    new Option("--replay", "use the name again, to give the same rows the same IDs"),
    new Option("--replay-if-used", "start the backfill, or replay it if the name is used"),
    new Option("--id-column <name>", "the name of the new column").argParser(checkIdColumn).default("id"),
    ...tableOptions(),
    ...timeOptions(),
    ...targetFlags(),
    ...generatorFlags().filter(({ long }) => long === "--create" || long === "--timeout-ms"),
  ],
  repeatable: ["column"],
  examples: [
    "graupel backfill orders.csv --column created_at --name orders --store ./ids > orders-with-ids.csv",
    "graupel backfill users.tsv --column joined --zone Europe/Berlin --id-column new_id --name users --store ./ids",
  ],
  async run(flags, io, [path = ""]) {
    const { idColumn: added, name, replay, create, timeoutMs } = flags;
    const target = { ...namedTarget(flags), name, replay, create, timeoutMs, signal: io.signal };
    const readCell = timeReader(flags);
    const readTime = (cells: string[]) => readCell(joinCells(cells, flags));
    const shape = await preflightBackfill(platform, target).catch((error: GraupelError) => {
      if (!flags.replayIfUsed || error.code !== "BACKFILL_NAME_USED") throw error;
      target.replay = true;
      return preflightBackfill(platform, target);
    });
    const input = await openSnapshot(io, path);
    const readTable = () =>
      openTable(input.read(), { ...flags, columns: flags.column, added, tabs: /\.(?:tsv|tab)$/i.test(path) });
    try {
      const survey = await check(await readTable(), shape, readTime, io);
      // Opened first, so that a file that has changed since the check costs nothing either.
      const table = await readTable();
      if (table.linesAbove > 0)
        tell(io, `The header is on line ${table.linesAbove + 1}. What is above it is left out.`);
      if (survey.rows === 0) {
        await printBytes(io, table.writeHeader());
        tell(io, "The input has no rows, so the name stays free.");
        return;
      }
      const options = { ...target, layout: layoutOf(shape), from: survey.fromMs, to: survey.toMs };
      const backfill = await openBackfillOn(platform, options, survey.digest);
      await write(table, backfill, survey, io);
      report(backfill, survey, io);
    } finally {
      await input.close();
    }
  },
};

function addColumn(name: string, earlier: readonly string[] = []): string[] {
  if (earlier.length < 2) return [...earlier, name];
  throw new GraupelError("INVALID_ARGUMENT", "Give --column once, or twice for a date and a time of day.");
}

/** The name goes into a cell of our own, so it must not start a formula or need quotes. */
function checkIdColumn(text: string): string {
  if (/^[A-Za-z_]\w{0,62}$/.test(text)) return text;
  throw invalid("--id-column", text, `a letter or "_", then up to 62 letters, digits or "_"`);
}

async function check(table: Table, shape: Shape, readTime: (cells: string[]) => number, io: Io): Promise<Survey> {
  const reader = new RowReader(io, "Line", (row) => {
    const ms = readTime(table.cellsOf(row));
    checkedTickAt(shape, ms);
    return ms;
  });
  const hash = createHash("sha256");
  const progress = showProgress(io, "rows checked");
  const times: Buffer[] = [];
  let [rows, fromMs, lastMs] = [0, Number.POSITIVE_INFINITY, 0];
  try {
    for await (const batch of table.batches) {
      const values = reader.read(batch, MAX_FAULTS);
      if (reader.faults === MAX_FAULTS) break;
      const bytes = Buffer.alloc(8 * values.length);
      for (const [n, ms] of values.entries()) {
        bytes.writeDoubleBE(ms, 8 * n);
        fromMs = Math.min(fromMs, ms);
        lastMs = Math.max(lastMs, ms);
      }
      hash.update(bytes);
      times.push(bytes);
      rows += values.length;
      if (rows > MAX_BACKFILL_IDS) throw tooManyIds();
      progress.update(rows);
    }
  } finally {
    progress.end();
  }
  if (reader.faults > 0) {
    const found =
      reader.faults === MAX_FAULTS ? `Stopped at ${MAX_FAULTS} bad rows` : `Found ${count(reader.faults, "bad row")}`;
    throw new GraupelError("INVALID_FILE", `${found}. Nothing was written, to the output or to the store.`);
  }
  return { rows, times, fromMs, toMs: lastMs + spillRoomMs(shape, rows), digest: hash.digest("hex").slice(0, 32) };
}

async function write(table: Table, backfill: Backfill, { rows, times }: Survey, io: Io): Promise<void> {
  const remaining = drain(times);
  const progress = showProgress(io, "rows written", rows);
  try {
    await printBytes(io, table.writeHeader());
    for await (const batch of table.batches) {
      const ids = batch.map(() => `${backfill.at(remaining.next().value)}`);
      await printBytes(io, table.writeRows(batch, ids));
      progress.update(backfill.status().minted);
    }
    await backfill.confirm();
  } catch (error) {
    const mayReplay = !(error instanceof ReaderGone) && (error as GraupelError).code !== "STORE_FORGOT";
    if (mayReplay) tell(io, "The output is not complete, or not confirmed. To get it again, add --replay.");
    throw error;
  } finally {
    progress.end();
    await backfill.close();
  }
}

/** Lets go of each buffer once it is read, which makes room for the backfill's own memory as that grows. */
function* drain(times: Buffer[]): Generator<number> {
  for (let bytes = times.shift(); bytes !== undefined; bytes = times.shift()) {
    for (let offset = 0; offset < bytes.length; offset += 8) yield bytes.readDoubleBE(offset);
  }
}

function report(backfill: Backfill, { fromMs, toMs }: Survey, io: Io): void {
  const { node, minted, spilled, longestSpillMs } = backfill.status();
  const spills =
    spilled === 0
      ? "None spilled"
      : `${count(spilled, "ID")} spilled into a later tick, by ${showDuration(longestSpillMs)} at most`;
  tell(io, `${count(minted, "ID")} on node ${node}, from ${showTime(fromMs)} to ${showTime(toMs)}. ${spills}.`);
}

function count(value: number, noun: string): string {
  return `${value.toLocaleString("en")} ${noun}${value === 1 ? "" : "s"}`;
}

function printBytes(io: Io, bytes: string): Promise<void> {
  return print(io, Buffer.from(bytes, BYTES));
}
