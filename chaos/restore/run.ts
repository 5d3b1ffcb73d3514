// `npm run restores`: real processes on real servers, through restores and wipes at which no operator helps.
import { Command, Option } from "commander";
import { BACKUP_KINDS, type BackupKind, missingBackupProgram } from "../../test/support/backups/index.ts";
import { buildRelease, type Release } from "../../test/support/release.ts";
import { startServer } from "../../test/support/servers.ts";
import { countUpTo, exitOnSignals, fail, inTurns, isInstalled } from "../command.ts";
import { saveRun, type Totals, totalsOf } from "../results.ts";
import { LOSSES, type Loss } from "./losses.ts";
import { splitBySign, tableOf } from "./report.ts";
import { runRound } from "./round.ts";
import { type Outcome, problemsOf } from "./verdict.ts";

interface Flags {
  readonly stores: readonly BackupKind[];
  readonly losses: readonly Loss[];
  readonly count?: number;
  readonly parallel: number;
  readonly release?: boolean;
  readonly save?: boolean;
}

const flags = new Command("npm run restores --")
  .addOption(new Option("--stores <kind...>", "the stores to run on").choices(BACKUP_KINDS).default(BACKUP_KINDS))
  .addOption(new Option("--losses <kind...>", "the kinds of loss").choices(LOSSES).default(LOSSES))
  .option("--count <count>", "the number of losses in all (default: one of each kind on each store)", countUpTo(9999))
  .option("--parallel <count>", "how many stores run side by side", countUpTo(9999), BACKUP_KINDS.length)
  .option("--release", "run version 0.2, which must use ticks twice after a loss that shows")
  .option("--save", "keep the result for the manual")
  .parse()
  .opts<Flags>();

/** The losses of one store, when `count` are dealt out evenly. */
function shareOf(store: BackupKind, stores: readonly BackupKind[]): Loss[] {
  const pairs = flags.losses.flatMap((loss) => stores.map((store) => ({ store, loss })));
  const dealt = Array.from({ length: flags.count ?? pairs.length }, (_, n) => pairs[n % pairs.length]);
  return LOSSES.flatMap((loss) => dealt.filter((pair) => pair?.store === store && pair.loss === loss).map(() => loss));
}

async function runOnStore(store: BackupKind, losses: readonly Loss[], release?: Release): Promise<Outcome[]> {
  const outcomes: Outcome[] = [];
  const server = await startServer(store);
  try {
    for (const [index, loss] of losses.entries()) {
      const { observed, failures, ...found } = await runRound({ server, loss, index, release });
      const outcome = observed && { ...found, ...observed, store, loss };
      const counts = `${found.ticksUsedTwice} ticks used twice, ${found.repeatedValues} repeated values`;
      const starved = found.starvedMs > 0 ? `; a worker got no turn for ${found.starvedMs} ms` : "";
      const afterMs = observed?.takeoverAfterMs;
      const tookOver = afterMs === undefined ? "" : `; taken over ${afterMs} ms into the wait`;
      console.log(`${store}, ${loss}: ${counts}${tookOver}${starved}`);
      // The release is meant to break promises, and its `init` may refuse what its clients have written since a wipe.
      const report = release ? console.log : fail;
      for (const problem of [...failures, ...(outcome ? problemsOf(outcome) : [])])
        report(`${store}, ${loss}: ${problem}`);
      if (outcome) outcomes.push(outcome);
      // A restore that failed may have left the server down.
      else await server.restart();
    }
    return outcomes;
  } finally {
    await server.stop();
  }
}

function countsOf({ ids, values, repeatedIds, repeatedValues }: Outcome): Totals {
  return { events: 1, ids, values, duplicates: repeatedIds + repeatedValues };
}

async function runOnEach(stores: readonly BackupKind[]): Promise<void> {
  if (stores.length === 0) return fail("No store could be run.");
  const release = flags.release ? await buildRelease() : undefined;
  const startMs = performance.now();
  const run = (store: BackupKind) => runOnStore(store, shareOf(store, stores), release);
  const outcomes = (await inTurns(stores, flags.parallel, run)).flat();
  console.log(
    `\n${tableOf(outcomes)}\n\n${outcomes.length} losses in ${Math.round((performance.now() - startMs) / 1000)} s`,
  );
  const { seen, unseen } = splitBySign(outcomes);
  if (release && !seen.some(({ ticksUsedTwice }) => ticksUsedTwice > 0))
    fail("The release used no tick twice after a loss that shows, so this run proves nothing.");
  if (flags.save) saveRun("restores", { seen: totalsOf(seen.map(countsOf)), unseen: totalsOf(unseen.map(countsOf)) });
}

exitOnSignals();
await runOnEach(flags.stores.filter((store) => isInstalled(store, missingBackupProgram(store))));
