// `npm run failovers`: real processes on replicated servers, through failovers that lose writes.
import { availableParallelism } from "node:os";
import { Command, Option } from "commander";
import { countUpTo, exitOnSignals, fail, inTurns, isInstalled } from "../command.ts";
import { sum } from "../counts.ts";
import { saveRun, type Totals, totalsOf } from "../results.ts";
import { timeFirstId } from "./first-id.ts";
import { tableOf } from "./report.ts";
import type { Mode } from "./rounds.ts";
import { type Outcome, runOnSetup } from "./setup-run.ts";
import { SETUPS, type SetupName } from "./setups.ts";

interface Flags {
  readonly count?: number;
  readonly minutes: number;
  readonly parallel: number;
  readonly stores?: readonly SetupName[];
  readonly replicas?: "0" | "1";
  readonly firstId?: boolean;
  readonly save?: boolean;
}

const NAMES = Object.keys(SETUPS) as SetupName[];
/** The third is the first in which an old primary stays up. */
const DEFAULT_ROUNDS = 3;
/** The default margin and the reach of a short grant. */
const BAR_MS = 3000;
/** How long after the bar's end, or its own start if that is later, a new generator may have its first ID. */
const FIRST_ID_SLACK_MS = 2000;

const parseCount = countUpTo(9999);

const flags = new Command("npm run failovers --")
  .addOption(new Option("--stores <set-up...>", "the set-ups (default: all)").choices(NAMES))
  .option("--parallel <count>", "how many runs go side by side", parseCount, availableParallelism())
  .option("--count <count>", `the least number of failovers in all (default: ${DEFAULT_ROUNDS} each)`, parseCount)
  .option("--minutes <minutes>", "start no failover after this long, and fail if any is left", parseCount, 60)
  .addOption(
    new Option("--replicas <count>", "how many a write waits for (default: a run of each)").choices(["0", "1"]),
  )
  .addOption(
    new Option("--first-id", "time a new generator's first ID instead (default stores: postgres sentinel)").conflicts([
      "count",
      "replicas",
    ]),
  )
  .option("--save", "keep the result for the manual")
  .parse()
  .opts<Flags>();

const canRun = (setup: SetupName) => isInstalled(setup, SETUPS[setup].missing());

function modesOf({ replicas }: Flags): Mode[] {
  if (replicas === undefined) return ["takeover", "replicas"];
  return [replicas === "1" ? "replicas" : "takeover"];
}

function countsOf({ failovers, ids, values, duplicateIds, duplicateValues }: Outcome): Totals {
  return { events: failovers, ids, values, duplicates: duplicateIds + duplicateValues };
}

async function failOverEach(setups: readonly SetupName[]): Promise<void> {
  const runs = modesOf(flags).flatMap((mode) =>
    setups.filter((setup) => mode !== "replicas" || SETUPS[setup].hasReplica).map((setup) => ({ setup, mode })),
  );
  if (runs.length === 0) return fail("No set-up could be run.");
  const rounds = flags.count === undefined ? DEFAULT_ROUNDS : Math.ceil(flags.count / runs.length);
  const startMs = performance.now();
  const goal = { rounds, endMs: startMs + flags.minutes * 60_000 };
  const seconds = () => Math.round((performance.now() - startMs) / 1000);
  const run = async ({ setup, mode }: (typeof runs)[number]) => {
    const outcome = await runOnSetup(setup, mode, goal).catch((error) => fail(`${setup}, ${mode}: ${error}`));
    if (!outcome) return [];
    console.log(`${setup}, ${mode}: ${outcome.failovers} failovers in ${seconds()} s`);
    for (const problem of outcome.problems) fail(`${setup}, ${mode}: ${problem}`);
    if (outcome.failovers < rounds)
      fail(`${setup}, ${mode}: only ${outcome.failovers} of ${rounds} failovers were made.`);
    return [outcome];
  };
  const outcomes = (await inTurns(runs, flags.parallel, run)).flat();
  console.log(`\n${tableOf(outcomes)}`);
  const writesLost = sum(outcomes.map((outcome) => outcome.writesLost));
  if (flags.save) saveRun("failovers", { ...totalsOf(outcomes.map(countsOf)), writesLost });
}

async function timeEach(setups: readonly SetupName[]): Promise<void> {
  if (setups.length === 0) return fail("No set-up could be run.");
  const time = async (setup: SetupName, startAfterMs: number) => {
    const { sinceFailoverEndedMs, sinceFailoverBeganMs, refusals } = await timeFirstId(setup, startAfterMs);
    const what = `${setup}, started ${startAfterMs / 1000} s after the failover`;
    console.log(
      `${what}: first ID ${sinceFailoverEndedMs} ms after it ended, ${sinceFailoverBeganMs} ms after it began`,
    );
    const targetMs = Math.max(startAfterMs, BAR_MS) + FIRST_ID_SLACK_MS;
    if (sinceFailoverEndedMs > targetMs) fail(`${what}: that is over ${targetMs} ms.`);
    if (refusals > 0) fail(`${what}: the running generator was refused.`);
  };
  await Promise.all(setups.flatMap((setup) => [time(setup, 0), time(setup, 10_000)]));
}

exitOnSignals();
if (flags.firstId) await timeEach((flags.stores ?? (["postgres", "sentinel"] as const)).filter(canRun));
else await failOverEach((flags.stores ?? NAMES).filter(canRun));
