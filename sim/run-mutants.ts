// npm run mutants -- [NAME...]
// Shows that the simulator can fail: it must catch each mutant of mutants.ts within the seeds that CI runs.
import { applyEdits, loadSimulator } from "./build.ts";
import { MUTANTS } from "./mutants.ts";
import type { Sweep } from "./simulate.ts";

type Failure = NonNullable<Sweep["failure"]>;

const SEED_BUDGET = 2000;

const names = process.argv.slice(2);
const unknown = names.find((name) => !MUTANTS.some((mutant) => mutant.name === name));
if (unknown !== undefined) {
  console.error(`No mutant "${unknown}". There are: ${MUTANTS.map(({ name }) => name).join(", ")}.`);
  process.exit(2);
}
const mutants = MUTANTS.filter(({ name }) => names.length === 0 || names.includes(name));
for (const { edits } of mutants) applyEdits(edits);

let caught = 0;
for (const { name, workload, edits, checks } of mutants) {
  const { sweep } = await loadSimulator(edits);
  // An edit that merely breaks the code would fail some check too, and show nothing. So the search goes on past those.
  const isFair = ({ violation }: Failure) => checks.includes(violation.check);
  let { failure } = await sweep(workload, 1, SEED_BUDGET);
  for (let later = failure; later !== undefined && !isFair(later); failure = later ?? failure) {
    later = (await sweep(workload, later.seed + 1, SEED_BUDGET - later.seed)).failure;
  }
  const fair = failure !== undefined && isFair(failure);
  if (fair) caught++;
  const verdict = fair ? "caught" : failure ? "WRONG CHECK" : "SURVIVED";
  const detail = failure
    ? `seed ${String(failure.seed).padEnd(5)} ${failure.violation.check}: ${failure.violation.message}`
    : `${SEED_BUDGET} seeds`;
  console.log(`${verdict}  ${name.padEnd(28)} ${detail}`);
}
console.log(`\n${caught} of ${mutants.length} mutants caught, each within ${SEED_BUDGET} seeds.`);
if (caught < mutants.length) process.exitCode = 1;
