// `graupel fence --sequence`: moves every counter of a sequence past what a store may have forgotten.
import { checkName, invalid } from "../core/check.ts";
import type { Runtime } from "../core/runtime.ts";
import { openInTerm } from "../namespace/view.ts";
import type { Stored } from "../records/record.ts";
import { list, type Steps } from "../records/steps.ts";
import { update } from "../records/update.ts";
import type { SequenceSettings } from "../sequence/api.ts";
import { counterKey, type SequenceName, scopesPrefix } from "../sequence/keys.ts";
import {
  aboveFloor,
  type CounterRecord,
  newRecord,
  parseScope,
  parseSequence,
  readSequence,
  type SequenceRecord,
  seriesOf,
} from "../sequence/records.ts";
import {
  checkAgreement,
  checkBigint,
  checkSettings,
  firstFrom,
  higher,
  MAX_VALUE,
  newSeries,
} from "../sequence/series.ts";
import { appliedNow } from "../sequence/skip.ts";
import { type SequenceSummary, summarize } from "./sequences.ts";

export interface SequenceFence extends SequenceName {
  /** No client has handed out, or holds, a higher value in any scope. */
  readonly above: bigint;
  /** What to create the record with, if the store lost it altogether. Otherwise they must agree with it. */
  readonly settings?: SequenceSettings | undefined;
}

export interface Fenced {
  readonly sequence: SequenceSummary;
  /** The store had no such sequence: it was lost, or the name is misspelt. */
  readonly created: boolean;
  /** How many scopes' records were rewritten. */
  readonly scopes: number;
}

/**
 * Makes every counter of a sequence go on above a value, and lifts a halt. It lowers nothing. Clients must be kept off
 * until it is done. If it fails, run it again.
 *
 * The floor binds every scope, because a client reads it after each swap on one: a list may leave scopes out, and one
 * that the store forgot looks like a new one. The scopes that are listed are rewritten too, for clients of the first
 * release, which skip that read when they find their own last record.
 */
export function* fenceSequence(fence: SequenceFence, runtime: Runtime): Steps<Fenced> {
  const { namespace, name } = fence;
  checkName("namespace", namespace);
  checkName("The sequence's name", name);
  const above = checkBigint("above", fence.above, 0n, MAX_VALUE);
  const asked = checkSettings(fence.settings ?? {});
  const view = yield* openInTerm(namespace, undefined, runtime);
  const writer = view.writer();

  const key = counterKey(fence);
  const found = yield* readSequence(fence);
  const series = found === undefined ? newSeries(asked) : seriesOf(found.record);
  checkAgreement(name, series, asked);
  const nextAbove = ({ next }: CounterRecord) => `${firstFrom(series, higher(BigInt(next), above + 1n))}`;
  const raise = (current: Stored<SequenceRecord> | undefined): SequenceRecord => {
    const record = current?.record ?? newRecord(series);
    if (record.halted !== null && above < BigInt(record.halted)) {
      throw invalid("above", above, `at least ${record.halted}, which a client saw taken`);
    }
    const floor = `${higher(above, aboveFloor(record) - 1n)}`;
    return {
      ...record,
      next: nextAbove(record),
      floor,
      fencedUnder: view.takeoverId,
      fencedAfter: appliedNow(view.meta),
    };
  };

  let stored = yield* update({ key, known: found, parse: parseSequence }, raise, writer);
  const scopes = yield* list(scopesPrefix(fence));
  for (const entry of scopes) {
    const known = parseScope(entry.key, entry.value);
    const raiseScope = ({ record } = known) => ({ ...record, next: nextAbove(record) });
    yield* update({ key: entry.key, known, parse: parseScope }, raiseScope, writer);
  }
  if (stored.record.halted !== null) {
    const resume = (current: Stored<SequenceRecord> | undefined) => ({ ...raise(current), halted: null });
    stored = yield* update({ key, known: stored, parse: parseSequence }, resume, writer);
  }
  return { sequence: summarize(name, stored.record, view.meta), created: found === undefined, scopes: scopes.length };
}
