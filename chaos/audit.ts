// What is checked once the processes have ended.
import { basename } from "node:path";
import { countTooOld, readDraws } from "./age.ts";
import { findDuplicates } from "./duplicates.ts";
import { countInversions, countOutOfOrder, readCalls } from "./order.ts";
import type { Testbed } from "./testbed.ts";

export interface Audit {
  readonly ids: number;
  readonly blockValues: number;
  readonly strictValues: number;
  readonly duplicates: number;
  /** None, if every promise was kept. */
  readonly problems: readonly string[];
}

export function audit(testbed: Testbed): Audit {
  const problems: string[] = [];
  let duplicates = 0;
  function checkUnique(what: string, ending: string): number {
    const found = findDuplicates(testbed.files(ending), testbed.directory);
    const examples = [...found.examples].map(
      ([value, paths]) => `${value} in ${paths.map((path) => basename(path)).join(" and ")}`,
    );
    if (found.duplicates > 0) problems.push(`${found.duplicates} duplicate ${what}, such as ${examples.join("; ")}.`);
    duplicates += found.duplicates;
    return found.values;
  }
  const ids = checkUnique("IDs", ".ids");
  const blockValues = checkUnique("block values", ".block");
  const strictValues = checkUnique("strict values", ".strict");

  const outOfOrder = countOutOfOrder([...testbed.files(".ids"), ...testbed.files(".block")]);
  if (outOfOrder > 0)
    problems.push(`${outOfOrder} IDs or block values are not above the one that their caller got before.`);
  let tooOld = 0;
  for (const [host, steps] of testbed.clockSteps)
    tooOld += countTooOld(readDraws(testbed.files(".draws", host)), steps);
  if (tooOld > 0) problems.push(`${tooOld} calls got an ID that was older than maxLagMs allows.`);
  const inversions = countInversions(readCalls(testbed.files(".calls")));
  if (inversions > 0) problems.push(`${inversions} strict values are above one that a later call got.`);
  return { ids, blockValues, strictValues, duplicates, problems };
}
