// `npm run chaos`: real processes on real stores, under real faults. README.md describes it.
import { Command, Option } from "commander";
import { FAKETIME } from "../test/support/faketime.ts";
import { missingProgram } from "../test/support/servers.ts";
import { STORE_KINDS, type StoreKind } from "./backend.ts";
import { countUpTo, exitOnSignals, fail, isInstalled } from "./command.ts";
import { showCount, sum } from "./counts.ts";
import { MAX_VALUES } from "./duplicates.ts";
import { goalOf } from "./goal.ts";
import { comparePeers } from "./peers.ts";
import { tableOfPeers } from "./peers-report.ts";
import { saveRun, type Totals, totalsOf } from "./results.ts";
import { type Outcome, runOnStore } from "./store-run.ts";

interface Flags {
  readonly ids: number;
  readonly faults: number;
  readonly stores: readonly StoreKind[];
  readonly peers?: boolean;
  readonly save?: boolean;
}

const flags = new Command("npm run chaos --")
  .addOption(new Option("--stores <kind...>", "the stores to run on").choices(STORE_KINDS).default(STORE_KINDS))
  // Half of what can be checked, since a run overshoots.
  .option("--ids <count>", "the least number of IDs, shared among the stores", countUpTo(MAX_VALUES / 2), 6_000_000)
  .option("--faults <count>", "the least number of faults, shared among the stores", countUpTo(2000), 240)
  .option("--peers", "compare with other generators instead")
  .option("--save", "keep the result for the manual")
  .parse()
  .opts<Flags>();

const list = (counts: ReadonlyMap<string, number>) =>
  [...counts].map(([name, n]) => `${name} ${showCount(n)}`).join(", ");

function summary(outcomes: readonly Outcome[], startMs: number): string {
  const total = (of: (outcome: Outcome) => number) => showCount(sum(outcomes.map(of)));
  const drawn = `${total((o) => o.ids)} IDs, ${total((o) => o.blockValues)} block and ${total((o) => o.strictValues)} strict values`;
  const seconds = Math.round((performance.now() - startMs) / 1000);
  return `${drawn} through ${total((o) => sum(o.faults.values()))} faults in ${seconds} s: ${total((o) => o.duplicates)} duplicates`;
}

function countsOf({ faults, ids, blockValues, strictValues, duplicates }: Outcome): Totals {
  return { events: sum(faults.values()), ids, values: blockValues + strictValues, duplicates };
}

async function runOnEachStore({ stores, ids, faults, save }: Flags): Promise<void> {
  if (!FAKETIME) isInstalled("clock steps", "libfaketime");
  const present = stores.filter((kind) => kind === "file" || isInstalled(kind, missingProgram(kind)));
  if (present.length === 0) return fail("No store could be run.");

  const goal = goalOf(Math.ceil(ids / present.length), Math.ceil(faults / present.length));
  const outcomes: Outcome[] = [];
  const startMs = performance.now();
  for (const kind of present) {
    const storeStartMs = performance.now();
    const outcome = await runOnStore(kind, goal);
    console.log(`${kind}: ${summary([outcome], storeStartMs)}`);
    console.log(`  faults: ${list(outcome.faults)}\n  seen:   ${list(outcome.journal)}`);
    for (const problem of outcome.problems) fail(`${kind}: ${problem}`);
    outcomes.push(outcome);
  }
  console.log(`in all: ${summary(outcomes, startMs)}`);
  if (save) saveRun("faults", totalsOf(outcomes.map(countsOf)));
}

async function runOnPeers({ save }: Flags): Promise<void> {
  const comparison = await comparePeers();
  console.log(tableOfPeers(comparison));
  if (save) saveRun("peers", comparison);
}

exitOnSignals();
if (!flags.peers) await runOnEachStore(flags);
else if (FAKETIME) await runOnPeers(flags);
else fail("The comparison needs libfaketime.");
