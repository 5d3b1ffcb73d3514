// What the commands of this folder share.
import { constants } from "node:os";
import { InvalidArgumentError } from "commander";

/** Parses a flag's value. */
export function countUpTo(most: number): (text: string) => number {
  return (text) => {
    if (/^[1-9]\d*$/.test(text) && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from 1 to ${most}.`);
  };
}

export function fail(problem: string): void {
  console.error(`FAILED ${problem}`);
  process.exitCode = 1;
}

/** Says that `what` is skipped if it lacks a program, which fails the run in CI. */
export function isInstalled(what: string, missing: string | undefined): boolean {
  if (missing && process.env.CI) fail(`${what}: ${missing} is not installed, and CI allows no skip.`);
  else if (missing) console.warn(`Skipped ${what}: ${missing} is not installed.`);
  return !missing;
}

/** By way of `exit`, so that its handlers run. */
export function exitOnSignals(): void {
  for (const signal of ["SIGHUP", "SIGINT", "SIGTERM"] as const) {
    process.on(signal, () => process.exit(128 + constants.signals[signal]));
  }
}

/** Runs at most `parallel` at once. The results are in the order of `items`. */
export async function inTurns<Item, Result>(
  items: readonly Item[],
  parallel: number,
  run: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const [waiting, results] = [items.entries(), [] as Result[]];
  const takeTurns = async () => {
    for (const [index, item] of waiting) results[index] = await run(item);
  };
  await Promise.all(Array.from({ length: parallel }, takeTurns));
  return results;
}
