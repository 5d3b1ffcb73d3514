// The two commands that read files, as real processes from start to exit.
// It needs 1 GB in the temporary directory.
import { spawnSync } from "node:child_process";
import { appendFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { BIN } from "../../test/support/paths.ts";
import { isolate } from "../isolate.ts";
import { atMost, type Figure, type Row, versioned } from "../suite.ts";

const REPORT_PEAK = `data:text/javascript,process.on("exit", () => console.error(process.resourceUsage().maxRSS))`;
const [FROM_MS, SPAN_MS] = [Date.parse("2020-02-01"), 5 * 365 * 86_400_000];
const MILLION = 1_000_000;
const COLUMNS = ["number", "created_at", "customer", "old_id"];
const HEAP_CAP_MIB = 64;

interface Form {
  readonly name: string;
  readonly header: string;
  line(cells: string[]): string;
  readonly flags?: readonly string[];
}

const csv = (name: string, line: Form["line"]): Form => ({ name, header: `${line(COLUMNS)}\n`, line });

const PLAIN = csv("CSV", (cells) => cells.join());
const QUOTED = csv("CSV with every cell quoted", (cells) => `"${cells.join('","')}"`);
const LOCAL_TIMES: Form = {
  ...csv("CSV with times such as 31.01.2024 09:30:00 and --zone", (cells) =>
    cells.join().replace(/(\d{4})-(\d\d)-(\d\d)T(.{8}).{5}/, "$3.$2.$1 $4"),
  ),
  flags: ["--zone", "Europe/Berlin", "--date-order", "dmy", "--clock-change", "earlier"],
};
const JSON_LINES: Form = {
  name: "JSON Lines",
  header: "",
  line: (cells) => JSON.stringify(Object.fromEntries(COLUMNS.map((column, n) => [column, cells[n]]))),
};

/** The start of a file, and what then fills a row with no end. */
const ENDLESS: Record<string, [start: string, filler: string]> = {
  "a cell": ["created_at\n", "x"],
  "an open quote": ['created_at\n"', "\n"],
  "a line of commas": ["created_at\n", ","],
  "a line of JSON": ['{"created_at":"', "x"],
};

interface Run {
  readonly seconds: number;
  readonly peakMiB: number;
}

/** Five years of rows, in random order, so that nearly every row has a tick of its own to count. */
function writeRows(path: string, form: Form, rows: number): string {
  writeFileSync(path, form.header);
  for (let first = 0; first < rows; first += 10_000) {
    const lines = Array.from({ length: 10_000 }, (_, n) => {
      const ms = FROM_MS + Math.floor(Math.random() * SPAN_MS);
      const oldId = BigInt(ms - FROM_MS) << 22n;
      return `${form.line([`${first + n}`, new Date(ms).toISOString(), `customer ${ms % 9973}`, `${oldId}`])}\n`;
    });
    appendFileSync(path, lines.join(""));
  }
  return path;
}

/** Runs Node, which must succeed, or fail with the code `refusal`. */
function time(args: readonly string[], refusal?: string): Run {
  const startMs = performance.now();
  const { status, stderr } = spawnSync(process.execPath, ["--import", REPORT_PEAK, ...args], {
    stdio: ["ignore", "ignore", "pipe"],
    encoding: "utf8",
  });
  if (refusal === undefined ? status !== 0 : !stderr.includes(refusal)) throw new Error(stderr);
  return { seconds: (performance.now() - startMs) / 1000, peakMiB: Number(stderr.trim().split("\n").at(-1)) / 1024 };
}

function rate(subject: string, rows: number, seconds: number): Figure {
  return { subject, value: rows / seconds, unit: "rows/s" };
}

function millionRows(command: string, { name }: Form, { seconds }: Run): Row {
  return {
    work: `graupel ${command}, a million rows of ${name}`,
    figures: [rate("graupel", MILLION, seconds)],
    targets: [],
  };
}

export async function run(): Promise<Row[]> {
  const directory = mkdtempSync(join(tmpdir(), "graupel-bench-"));
  const file = join(directory, "rows");
  const backfill = ({ flags = [] }: Form) => {
    const store = mkdtempSync(join(directory, "store-"));
    return ["backfill", file, "--column", "created_at", "--name", "old", "--store", store, "--create", ...flags];
  };
  const inspect = () => ["inspect", "--file", file, "--column", "old_id", "--layout", "default", "--json"];

  async function plainRows(): Promise<Row[]> {
    writeRows(file, PLAIN, MILLION);
    const few = { backfill: time([BIN, ...backfill(PLAIN)]), inspect: time([BIN, ...inspect()]) };
    writeRows(file, PLAIN, 10 * MILLION);
    const many = { backfill: time([BIN, ...backfill(PLAIN)]), inspect: time([BIN, ...inspect()]) };
    const seconds = await isolate<number>(new URL("../subjects/csv.ts", import.meta.url), file);
    const figures = (subject: string, run: Run): Figure[] => [
      rate(subject, 10 * MILLION, run.seconds),
      { subject: "its peak memory", value: run.peakMiB, unit: "MiB" },
    ];
    return [
      millionRows("inspect --file", PLAIN, few.inspect),
      millionRows("backfill", PLAIN, few.backfill),
      {
        work: "graupel backfill, 10 million rows in random order",
        figures: [
          ...figures("graupel, which reads the file twice", many.backfill),
          rate(`${versioned("papaparse")}, which only parses it once`, 10 * MILLION, seconds),
        ],
        targets: [
          atMost(512, "MiB at the peak", many.backfill.peakMiB),
          atMost(11, "times as long as 1 million rows", many.backfill.seconds / few.backfill.seconds),
        ],
      },
      {
        work: "graupel inspect --file, 10 million rows",
        figures: figures("graupel", many.inspect),
        targets: [atMost(1.25, "times the memory for 1 million rows", many.inspect.peakMiB / few.inspect.peakMiB)],
      },
    ];
  }

  function refusals(): Row {
    const runs = Object.entries(ENDLESS).map(([subject, [start, filler]]) => {
      writeFileSync(file, start);
      // In pieces, since a child's peak memory starts from its parent's.
      const piece = Buffer.alloc(2 ** 20, filler);
      for (let n = 0; n < 200; n++) appendFileSync(file, piece);
      return { subject, ...time([`--max-old-space-size=${HEAP_CAP_MIB}`, BIN, ...backfill(PLAIN)], "LIMIT_EXCEEDED") };
    });
    return {
      work: `refusing a row of 200 MiB, with the heap capped at ${HEAP_CAP_MIB} MiB`,
      figures: runs.map(({ subject, seconds }) => ({ subject, value: 1000 * seconds, unit: "ms" })),
      targets: [
        atMost(1, "s for the slowest", Math.max(...runs.map(({ seconds }) => seconds))),
        atMost(160, "MiB at the peak", Math.max(...runs.map(({ peakMiB }) => peakMiB))),
      ],
    };
  }

  try {
    const plain = await plainRows();
    const others = [QUOTED, LOCAL_TIMES, JSON_LINES].map((form) => {
      writeRows(file, form, MILLION);
      return millionRows("backfill", form, time([BIN, ...backfill(form)]));
    });
    return [...plain, ...others, refusals()];
  } finally {
    rmSync(directory, { recursive: true });
  }
}
