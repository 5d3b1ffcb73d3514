// npm run model -- [SLIP...]
// Has Spin search every history of grants.pml within the bounds below, and then find a duplicate with each slip.
// A slip that is named is run alone, and its history is printed.
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

interface Bounds {
  readonly CLIENTS: number;
  readonly FAILOVERS: number;
  readonly LAST_TICK: number;
}

const SEARCHES: readonly Bounds[] = [
  { CLIENTS: 2, FAILOVERS: 1, LAST_TICK: 7 },
  { CLIENTS: 3, FAILOVERS: 1, LAST_TICK: 5 },
  { CLIENTS: 2, FAILOVERS: 2, LAST_TICK: 4 },
];
/** Within each of the searches, so that any of them would have found any slip. */
const SLIP_BOUNDS: Bounds = { CLIENTS: 2, FAILOVERS: 1, LAST_TICK: 4 };
const MAX_DEPTH = 100_000;
const MAX_MEMORY_MB = 2000;

const MODEL = "grants.pml";
const source = new URL(MODEL, import.meta.url);
const slips = /^mtype:Slip = \{([^}]*)\}/m.exec(readFileSync(source, "utf8"))?.[1]?.match(/(?<=^ +)[A-Z_]+/gm);
if (!slips) throw new Error(`${MODEL} lists no slips.`);

const named = process.argv.slice(2);
const unknown = named.find((name) => !slips.includes(name));
if (unknown !== undefined) {
  console.error(`No slip "${unknown}". There are: ${slips.join(", ")}.`);
  process.exit(2);
}

const folder = mkdtempSync(join(tmpdir(), "graupel-model-"));
try {
  copyFileSync(source, join(folder, MODEL));
  if (named.length === 0) for (const bounds of SEARCHES) check(bounds);
  for (const slip of named.length === 0 ? slips : named) check(SLIP_BOUNDS, slip);
} finally {
  rmSync(folder, { recursive: true });
}

function check(bounds: Bounds, slip?: string): void {
  const startMs = performance.now();
  const defines = Object.entries({ ...bounds, SLIP: slip ?? 0 }).map(([name, value]) => `-D${name}=${value}`);
  run("spin", ...defines, "-a", MODEL);
  // Breadth first gives a slip its shortest history, and that search is over before an optimiser would be.
  const flags = slip ? ["-O0", "-DBFS"] : ["-O2"];
  run("gcc", ...flags, "-w", "-DSAFETY", "-DNOREDUCE", `-DMEMLIM=${MAX_MEMORY_MB}`, "-o", "pan", "pan.c");
  const output = run("./pan", `-m${MAX_DEPTH}`, "-n");

  const verdict = verdictOf(output);
  const passed = verdict === (slip ? "duplicate" : "no duplicate");
  const what = slip ?? `clients ${bounds.CLIENTS}, failovers ${bounds.FAILOVERS}, ticks ${bounds.LAST_TICK}`;
  const cost = `${/(\S+) states, stored/.exec(output)?.[1]} states, ${Math.round((performance.now() - startMs) / 1000)} s`;
  console.log(`${passed ? "ok    " : "FAILED"}  ${what.padEnd(32)} ${verdict.padEnd(13)} ${cost}`);
  if (!passed) process.exitCode = 1;
  if (verdict === "unfinished") console.log(output);
  if (verdict === "duplicate" && (!passed || named.length > 0)) {
    console.log(run("spin", ...defines, "-t", "-B", "-T", MODEL));
  }
}

/** The verifier exits with 0 whatever it finds, and reports "errors: 0" for a search that it has cut short. */
function verdictOf(output: string): "duplicate" | "no duplicate" | "unfinished" {
  if (/assertion violated .*granted/.test(output)) return "duplicate";
  const cutShort = /too small|not completed|out of memory|MEMLIM/.test(output);
  return !cutShort && /^Full statespace search/m.test(output) && /errors: 0$/m.test(output)
    ? "no duplicate"
    : "unfinished";
}

function run(program: string, ...args: string[]): string {
  return execFileSync(program, args, { cwd: folder, encoding: "utf8" });
}
