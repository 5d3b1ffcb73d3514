// Counts what the workers of one round wrote down.

import { sum } from "../counts.ts";
import { findDuplicates } from "../duplicates.ts";
import { readEntries } from "../failover/journal.ts";
import { SEQUENCES } from "../failover/settings.ts";
import type { Testbed } from "../testbed.ts";

export interface Tally {
  readonly ids: number;
  readonly values: number;
  /** Ticks of one node in which two generators minted, whether or not their counters met. */
  readonly ticksUsedTwice: number;
  readonly repeatedIds: number;
  readonly repeatedValues: number;
  /** Each time that a generator which held a node began to be refused. */
  readonly refusals: readonly string[];
  /** The longest that a worker got no turn, if that was long. A holder shows itself only when it has one. */
  readonly starvedMs: number;
}

export function tally(testbed: Testbed): Tally {
  const journals = testbed.files(".journal");
  const check = (ending: string) => findDuplicates(testbed.files(`.${ending}`), testbed.directory);
  const [ids, counters] = [check("ids"), SEQUENCES.map(check)];
  return {
    ids: ids.values,
    values: sum(counters.map(({ values }) => values)),
    ticksUsedTwice: check("ticks").duplicates,
    repeatedIds: ids.duplicates,
    repeatedValues: sum(counters.map(({ duplicates }) => duplicates)),
    refusals: readEntries(journals, "refused").map(({ code, grantLeftMs }) => `${code} with ${grantLeftMs} ms left`),
    starvedMs: Math.max(0, ...readEntries(journals, "starved").map(({ ms }) => ms)),
  };
}
