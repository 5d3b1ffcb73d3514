// `graupel fence --sequence`: moves every counter of a sequence past what a store may have forgotten.
import { invalid } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { openInTerm } from "../namespace/view.ts";
import type { Stored } from "../records/record.ts";
import type { Steps } from "../records/steps.ts";
import { update } from "../records/update.ts";
import { counterKey } from "../sequence/keys.ts";
import {
  aboveFloor,
  newRecord,
  parseSequence,
  readSequence,
  type SequenceRecord,
  seriesOf,
} from "../sequence/records.ts";
import { checkAgreement, firstFrom, higher, newSeries, type RequestedSettings } from "../sequence/series.ts";
import { appliedNow } from "../sequence/skip.ts";
import type { FenceSequenceResult } from "./api.ts";
import type { AdminRequest } from "./options.ts";
import { summarize } from "./sequences.ts";

interface SequenceFence extends AdminRequest {
  readonly name: string;
  /** No client has handed out, or holds, a higher value in any scope. */
  readonly above: bigint;
  /** What to create the record with, if the store lost it altogether. Otherwise they must agree with it. */
  readonly settings: RequestedSettings;
  readonly create: boolean;
}

/**
 * Makes every counter of a sequence go on above a value, and lifts a halt. It lowers nothing. Clients must be kept off
 * until it is done. If it fails, run it again.
 *
 * It is one write. The floor binds every scope, those that the store forgot too, since a client reads it after each
 * swap on one.
 */
export function* fenceSequence(fence: SequenceFence, runtime: Runtime): Steps<FenceSequenceResult> {
  const { namespace, name, above, settings } = fence;
  const view = yield* openInTerm(namespace, fence.shape, runtime);
  const found = yield* readSequence(fence);
  // Settings are for good, and a misspelt name would leave the real sequence open.
  if (found === undefined && !fence.create) {
    throw new GraupelError(
      "NOT_FOUND",
      `Namespace "${namespace}" has no sequence "${name}". Check the name with "graupel nodes". If the store lost it, add --create, and any of --strict, --start, --max, --step and --offset that it had.`,
    );
  }
  const series = found === undefined ? newSeries(settings) : seriesOf(found.record);
  checkAgreement(name, series, settings);
  const raise = (current: Stored<SequenceRecord> | undefined): SequenceRecord => {
    const record = current?.record ?? newRecord(series);
    if (record.halted !== null && above < BigInt(record.halted)) {
      throw invalid("above", above, `at least ${record.halted}, which a client saw taken`);
    }
    const floor = `${higher(above, aboveFloor(record) - 1n)}`;
    return {
      ...record,
      next: `${firstFrom(series, higher(BigInt(record.next), above + 1n))}`,
      floor,
      halted: null,
      fencedUnder: view.takeoverId,
      fencedAfter: appliedNow(view.meta),
    };
  };

  const stored = yield* update({ key: counterKey(fence), known: found, parse: parseSequence }, raise, view.writer());
  return { sequence: summarize(name, stored.record, view.meta), created: found === undefined };
}
