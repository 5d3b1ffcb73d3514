// `graupel fence --sequence`: moves every counter of a sequence past what a store may have forgotten.
import { checkName, invalid } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { notInitialized, readMeta } from "../namespace/meta.ts";
import type { Stored } from "../records/record.ts";
import { get, list, type Steps } from "../records/steps.ts";
import { prepareWrite, send } from "../records/write.ts";
import type { SequenceSettings } from "../sequence/api.ts";
import { counterKey, type SequenceName, scopesPrefix } from "../sequence/keys.ts";
import {
  aboveFloor,
  type CounterRecord,
  newRecord,
  parseScope,
  parseSequence,
  type ScopeRecord,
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

const MAX_CONFLICTS = 16;

/**
 * Makes every counter of a sequence go on above a value, and lifts a halt. It lowers nothing. Clients must be kept off
 * until it is done. If it fails, run it again.
 *
 * The floor binds new scopes too, since a scope that the store forgot looks like a new one. Every scope's record is
 * rewritten: a client that found its own old record restored would otherwise go on from there.
 */
export function* fenceSequence(fence: SequenceFence, runtime: Runtime): Steps<Fenced> {
  const { namespace, name } = fence;
  checkName("namespace", namespace);
  checkName("The sequence's name", name);
  const above = checkBigint("above", fence.above, 0n, MAX_VALUE);
  const asked = checkSettings(fence.settings ?? {});
  if ((yield* readMeta(namespace)) === undefined) throw notInitialized(namespace);

  const key = counterKey(fence);
  const found = parseSequence(key, yield* get(key));
  const series = found === undefined ? newSeries(asked) : seriesOf(found.record);
  checkAgreement(name, series, asked);
  const nextAbove = ({ next }: CounterRecord) => `${firstFrom(series, higher(BigInt(next), above + 1n))}`;
  const raise = (record = newRecord(series)): SequenceRecord => {
    if (record.halted !== null && above < BigInt(record.halted)) {
      throw invalid("above", above, `at least ${record.halted}, which a client saw taken`);
    }
    return { ...record, next: nextAbove(record), floor: `${higher(above, aboveFloor(record) - 1n)}` };
  };

  let stored = yield* rewrite(key, found, parseSequence, raise, runtime);
  const scopes = yield* list(scopesPrefix(fence));
  for (const entry of scopes) {
    const listed = parseScope(entry.key, entry.value) as Stored<ScopeRecord>;
    const raiseScope = (record: ScopeRecord = listed.record) => ({ ...record, next: nextAbove(record) });
    yield* rewrite(entry.key, listed, parseScope, raiseScope, runtime);
  }
  if (stored.record.halted !== null) {
    stored = yield* rewrite(key, stored, parseSequence, (record) => ({ ...raise(record), halted: null }), runtime);
  }
  return { sequence: summarize(name, stored.record), created: found === undefined, scopes: scopes.length };
}

function* rewrite<Body extends object>(
  key: string,
  known: Stored<Body> | undefined,
  parse: (key: string, bytes: string | undefined) => Stored<Body> | undefined,
  change: (record: Body | undefined) => Body,
  runtime: Runtime,
): Steps<Stored<Body>> {
  for (let previous = known, conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
    const write = prepareWrite(key, previous, change(previous?.record), runtime);
    const outcome = yield* send(write);
    if (outcome.ours) return write.next;
    previous = parse(key, outcome.found);
  }
  throw new GraupelError("STORE_UNAVAILABLE", `Someone is writing to "${key}". Keep all clients off, and fence again.`);
}
