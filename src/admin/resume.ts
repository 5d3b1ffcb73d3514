// `graupel resume`: lets the sequences and backfills of a namespace go on after a takeover.
import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { countersOf, resumeCounters } from "../namespace/counters.ts";
import type { Meta } from "../namespace/meta.ts";
import { type NamespaceView, openInTerm } from "../namespace/view.ts";
import { list, type Steps } from "../records/steps.ts";
import { update } from "../records/update.ts";
import { counterKey, scopesPrefix } from "../sequence/keys.ts";
import { type CounterRecord, parseScope, parseSequence, type SequenceRecord, seriesOf } from "../sequence/records.ts";
import { MAX_VALUE } from "../sequence/series.ts";
import { appliedNow, firstFree } from "../sequence/skip.ts";
import type { ResumeResult } from "./api.ts";
import type { AdminRequest } from "./options.ts";
import { listSequences, type NamedSequence, readSequences } from "./sequences.ts";

interface ResumeRequest extends AdminRequest {
  readonly skip: bigint;
}

/** @throws `COUNTER_EXHAUSTED`, `NOT_INITIALIZED`, `LAYOUT_MISMATCH` */
export function* resume({ namespace, shape, skip }: ResumeRequest, runtime: Runtime): Steps<ResumeResult> {
  const view = yield* openInTerm(namespace, shape, runtime);
  const { meta: before, takeoverId } = view;
  const { halted: wasHalted } = countersOf(before);
  const resumed = (meta: Meta): Meta => ({
    ...meta,
    counters: resumeCounters(meta, skip),
    // A backfill that the store forgot may lie anywhere in the past.
    backfill: skip > 0n ? null : meta.backfill,
  });
  if (BigInt(countersOf(resumed(before)).skipped) > MAX_VALUE)
    throw tooFar(`The skips of "${namespace}" would pass 2^63.`);

  const sequences = yield* readSequences(namespace);
  const isFenced = ({ stored }: NamedSequence) => wasHalted && stored.record.fencedUnder === takeoverId;
  for (const sequence of sequences) if (!isFenced(sequence)) yield* checkRoom(sequence, view, resumed(before));

  const after = yield* view.update((meta) => {
    if (meta.term?.takeover?.id === takeoverId) return resumed(meta);
    throw new GraupelError(
      "STORE_UNAVAILABLE",
      `The store of "${namespace}" was taken over again. Choose the skip anew.`,
    );
  });
  // A sequence that was fenced during the halt has made up for the loss already.
  for (const { name, stored } of skip > 0n ? sequences.filter(isFenced) : []) {
    const target = { key: counterKey({ namespace, name }), known: stored, parse: parseSequence };
    yield* update<SequenceRecord>(
      target,
      ({ record } = stored) => ({ ...record, fencedAfter: appliedNow(after) }),
      view.writer(),
    );
  }
  const backfill = after.backfill === null ? before.backfill : null;
  return { wasHalted, skipped: countersOf(after).skipped, backfill, sequences: yield* listSequences(namespace, after) };
}

/** Scopes may be millions, so only those of a sequence with a `max` of its own are read. */
function* checkRoom(
  { name, stored }: NamedSequence,
  { name: namespace, meta }: NamespaceView,
  next: Meta,
): Steps<void> {
  const { max } = seriesOf(stored.record);
  const scopes = max < MAX_VALUE ? yield* list(scopesPrefix({ namespace, name })) : [];
  const counters: CounterRecord[] = [stored.record, ...scopes.map(({ key, value }) => parseScope(key, value).record)];
  const hasRoom = (counter: CounterRecord, under: Meta) => firstFree(counter, stored.record, under) <= max;
  if (!counters.some((counter) => hasRoom(counter, meta) && !hasRoom(counter, next))) return;
  const fence = `"graupel fence --namespace ${namespace} --sequence ${name} --above N", with a number that no client can have passed.`;
  const remedy = countersOf(meta).halted
    ? `first run ${fence} A sequence that is fenced during a halt is not skipped.`
    : `move each sequence by itself, as by ${fence}`;
  throw tooFar(`This skip would use up sequence "${name}", which ends at ${max}. Choose a smaller one, or ${remedy}`);
}

function tooFar(message: string): GraupelError {
  return new GraupelError("COUNTER_EXHAUSTED", `${message} Nothing was changed.`);
}
