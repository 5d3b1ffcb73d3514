import { Command, InvalidArgumentError, Option } from "commander";
import { loadSimulator } from "./build.ts";
import { MUTANTS } from "./mutants.ts";
import { WORKLOADS, type Workload } from "./simulate.ts";

interface Flags {
  readonly seeds: number;
  readonly first: number;
  readonly seed?: number;
  readonly only?: Workload;
  readonly mutant?: string;
  readonly counts?: boolean;
  readonly fleet?: boolean;
  readonly processes: number;
  readonly hours: number;
}

const upTo = (max: number) => (text: string) => {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= max) return Number(text);
  throw new InvalidArgumentError(`It must be a whole number from 1 to ${max}.`);
};

const flags = new Command("npm run sim --")
  .description("Runs the shipped code on simulated clocks, timers and stores, through faults that a seed picks.")
  .option("--seeds <count>", "how many seeds to run, of each workload", upTo(1e9), 2000)
  .option("--first <seed>", "the seed to start from", upTo(1e9), 1)
  .option("--seed <seed>", "replay one seed, and print its whole trace", upTo(2e9))
  .addOption(new Option("--only <workload>", "run one workload").choices(Object.keys(WORKLOADS)))
  .addOption(new Option("--mutant <name>", "with a mutant put in").choices(MUTANTS.map(({ name }) => name)))
  .option("--counts", "print how often each fault, event and refusal occurred")
  .option("--fleet", "run a fleet through deploys and crashes, and report its load on the store")
  .option("--processes <count>", "the size of the fleet", upTo(1008), 1000)
  .option("--hours <count>", "how long the fleet runs", upTo(168), 24)
  .parse()
  .opts<Flags>();

const mutant = MUTANTS.find(({ name }) => name === flags.mutant);
const { runFleet, shortTrace, showTrace, simulate, sweep } = await loadSimulator(mutant?.edits);
const only = flags.only ?? mutant?.workload;
const show = (value: number) => value.toLocaleString("en");

async function replay(workload: Workload, seed: number): Promise<boolean> {
  const { trace, violation } = await simulate(workload, seed, true);
  console.log(`${showTrace(trace)}\n${workload}: seed ${seed} ${violation ? `fails: ${violation.message}` : "passes"}`);
  return violation === undefined;
}

async function search(workload: Workload): Promise<boolean> {
  const startMs = performance.now();
  const { failure, counts } = await sweep(workload, flags.first, flags.seeds);
  if (failure !== undefined) {
    const { seed, violation } = failure;
    console.log(showTrace(shortTrace(await simulate(workload, seed, true))));
    console.log(`\n${workload}: seed ${seed} fails the ${violation.check} check: ${violation.message}`);
    console.log(
      `Replay it: npm run sim -- --only ${workload} --seed ${seed}${mutant ? ` --mutant ${mutant.name}` : ""}`,
    );
    return false;
  }
  const rows = [...counts].sort();
  const faults = rows.reduce((sum, [what, times]) => sum + (what.startsWith("fault ") ? times : 0), 0);
  const seconds = ((performance.now() - startMs) / 1000).toFixed(1);
  console.log(
    `${workload}: ${show(flags.seeds)} seeds from ${flags.first} pass: ${show(counts.get("ids") ?? 0)} IDs through ${show(faults)} faults, in ${seconds} s`,
  );
  if (flags.counts) for (const [what, times] of rows) console.log(`${show(times).padStart(14)}  ${what}`);
  return true;
}

async function fleet(): Promise<boolean> {
  const { figures, violation } = await runFleet(flags.seed ?? 1, flags.processes, flags.hours);
  for (const [what, value] of Object.entries(figures)) console.log(`${what.padEnd(44)} ${show(value).padStart(12)}`);
  console.log(violation ? `fleet: fails the ${violation.check} check: ${violation.message}` : "fleet: passes");
  return violation === undefined;
}

const passed = flags.fleet ? [await fleet()] : [];
for (const workload of flags.fleet ? [] : only ? [only] : (Object.keys(WORKLOADS) as Workload[])) {
  passed.push(await (flags.seed === undefined ? search(workload) : replay(workload, flags.seed)));
}
if (passed.includes(false)) process.exitCode = 1;
