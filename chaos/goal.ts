// How much must happen before a run without a duplicate means something.

import { FAKETIME } from "../test/support/faketime.ts";
import { sum } from "./counts.ts";
import { countLines, type Testbed } from "./testbed.ts";
import { countValues } from "./value-log.ts";

export interface Goal {
  readonly ids: number;
  readonly faults: number;
  /** A run that has not reached its goal by then fails. */
  readonly limitMs: number;
}

/** The limit only guards against a run that never ends: it is several times what a loaded machine takes. */
export function goalOf(ids: number, faults: number): Goal {
  return { ids, faults, limitMs: 180_000 + Math.max(ids / 20, faults * 1000) };
}

/** What a run still lacks, in words. The cheap counts come first, so stop at the first if that is all you need. */
export function* shortfalls(
  goal: Goal,
  injected: ReadonlyMap<string, number>,
  testbed: Testbed,
  storeHasClock = false,
): Generator<string> {
  const short = (what: string, have: number, need: number) => (have < need ? [`${what}: ${have} of ${need}`] : []);
  const values = (ending: string) => countValues(testbed.files(ending));
  for (const [name, count] of injected) yield* short(name, count, 1);
  yield* short("faults", sum(injected.values()), goal.faults);
  yield* short("IDs", values(".ids"), goal.ids);
  yield* short("block values", values(".block"), 1000);
  yield* short("strict values", values(".strict"), 50);
  const journal = countLines(testbed.files(".journal"));
  yield* short("nodes claimed", journal.get("claimed") ?? 0, 10);
  yield* short("nodes taken from a live holder", journal.get("lost") ?? 0, 1);
  for (const way of ["on demand", "on the fallback", "with lag"]) {
    yield* short(`generators that minted ${way}`, journal.get(`minted ${way}`) ?? 0, 1);
  }
  if (!FAKETIME) return;
  // A host that is ahead follows the store's clock if there is one. Only otherwise do its IDs fall when it is put right.
  yield* storeHasClock
    ? short("generators that minted by the store's clock", journal.get("minted by the store's clock") ?? 0, 1)
    : short("generators that went on from another node", journal.get("ids-fell") ?? 0, 1);
}
