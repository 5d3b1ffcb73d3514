// How a backfill comes by its interval: one swap that adds an entry to the namespace's record.
import { GraupelError } from "../core/errors.ts";
import { showTime } from "../core/show.ts";
import { contains, type NodeRange } from "../layout/node-set.ts";
import type { Shape } from "../layout/shape.ts";
import { type Timeline, tickStartMs } from "../layout/timeline.ts";
import { countersOf, haltedMessage } from "../namespace/counters.ts";
import type { Meta } from "../namespace/meta.ts";
import type { NamespaceView } from "../namespace/view.ts";
import type { Steps } from "../records/steps.ts";
import { update } from "../records/update.ts";
import {
  type BackfillGrant,
  type BackfillRecord,
  backfillKey,
  MAX_BACKFILLS,
  parseBackfills,
  readBackfills,
} from "./record.ts";
import { noNodeKept } from "./unavailable.ts";

const EMPTY: BackfillRecord = { backfills: [] };

type Wanted = Omit<BackfillGrant, "node">;

interface BackfillClaim {
  readonly replay: boolean;
  readonly wanted: Wanted;
}

/**
 * Returns the entry by which the wanted ticks are ours. It may fail at any call, and be run again with the same claim:
 * an entry that it finds there, its own or the one to replay, counts once the store has acknowledged it anew.
 */
export function* claimInterval(claim: BackfillClaim, view: NamespaceView): Steps<BackfillGrant> {
  const check = (meta: Meta) => {
    const kept = checkAvailable(view.name, meta, view.shape);
    view.checkStartWait();
    return kept;
  };
  const kept = check(view.meta);
  return yield* writeEntry(view, claim.wanted.name, (record) => withEntry(record, claim, view, kept), check);
}

/**
 * Has the store acknowledge an entry once more, and puts it back if it was lost. That is a takeover, unless the store
 * has had one since `takeoverId`.
 * @throws `STORE_FORGOT` if another backfill has taken its name or its ticks since.
 */
export function* confirmEntry(entry: BackfillGrant, takeoverId: string | undefined, view: NamespaceView): Steps<void> {
  const holdsEntry = ({ backfills }: BackfillRecord) => backfills.some(({ grant }) => grant === entry.grant);
  const known = yield* readBackfills(view.name);
  if (!holdsEntry(known?.record ?? EMPTY) && view.takeoverId === takeoverId) {
    const target = { key: backfillKey(view.name), known, parse: parseBackfills };
    const { record } = yield* update(target, (current) => current?.record ?? EMPTY, view.writer());
    if (!holdsEntry(record)) yield* view.recordLoss(takeoverId);
  }
  yield* writeEntry(view, entry.name, (record) => {
    const { backfills } = record;
    if (holdsEntry(record)) return record;
    const rival = backfills.find((it) => it.name === entry.name || (it.node === entry.node && overlap(it, entry)));
    if (rival === undefined) return { backfills: [...backfills, entry] };
    throw new GraupelError(
      "STORE_FORGOT",
      `The store lost backfill "${entry.name}", and gave its ${rival.name === entry.name ? "name" : "ticks"} to another run, "${rival.name}". Their IDs may be the same: discard this run's, and run it again under a new name.`,
    );
  });
}

function* writeEntry(
  view: NamespaceView,
  name: string,
  change: (record: BackfillRecord) => BackfillRecord,
  check: (meta: Meta) => void = () => {},
): Steps<BackfillGrant> {
  const { name: namespace } = view;
  const target = { key: backfillKey(namespace), known: yield* readBackfills(namespace), parse: parseBackfills };
  const writer = view.writer((meta) => {
    check(meta);
    return true;
  });
  const { record } = yield* update(target, (current) => change(current?.record ?? EMPTY), writer);
  const entry = record.backfills.find((it) => it.name === name) as BackfillGrant;
  const { node } = entry;
  // Read last. After a fence, a backfill that the store forgot may hold these very ticks.
  if (contains(checkKept(namespace, yield* view.refresh(), view.shape), node)) return entry;
  throw new GraupelError(
    "BACKFILL_UNAVAILABLE",
    `Backfill "${name}" is on node ${node}, which "${namespace}" no longer keeps for backfill, as after a fence. Use a new name for the rows that have no ID yet.`,
  );
}

/** The record with the claim's entry added, or the same record if it has one that the claim may use. */
function withEntry(record: BackfillRecord, claim: BackfillClaim, view: NamespaceView, kept: NodeRange): BackfillRecord {
  const { wanted, replay } = claim;
  const { backfills } = record;
  const namesake = backfills.find(({ name }) => name === wanted.name);
  if (namesake?.grant !== wanted.grant) checkUse(view.name, wanted.name, replay, backfills);
  if (namesake === undefined)
    return { backfills: [...backfills, { ...wanted, node: pickNode(view, wanted, record, kept) }] };
  checkReplay(view.shape, wanted, namesake);
  return record;
}

/** A new backfill needs a new name, and a replay a used one. */
export function checkUse(namespace: string, name: string, replay: boolean, backfills: readonly BackfillGrant[]): void {
  const used = backfills.some((backfill) => backfill.name === name);
  if (used && !replay) {
    throw new GraupelError(
      "BACKFILL_NAME_USED",
      `Namespace "${namespace}" already has a backfill "${name}". To give the same rows the same IDs again, pass --replay or replay: true. For other rows, use another name.`,
    );
  }
  if (!used && replay) {
    throw new GraupelError(
      "NOT_FOUND",
      `Namespace "${namespace}" has no backfill "${name}" to replay. Check the name and the store, or start it without replay.`,
    );
  }
  if (!used && backfills.length >= MAX_BACKFILLS) {
    throw new GraupelError(
      "LIMIT_EXCEEDED",
      `Namespace "${namespace}" has ${MAX_BACKFILLS} backfills, which is all that its record holds. Use another namespace for tables that share no IDs with these.`,
    );
  }
}

function checkReplay(timeline: Timeline, wanted: Wanted, first: BackfillGrant): void {
  const mismatch = (fact: string) =>
    new GraupelError(
      "SETTINGS_MISMATCH",
      `Backfill "${first.name}" ${fact}. A replay needs the same times in the same order; for other rows, use another name.`,
    );
  if (first.from !== wanted.from || first.frontier !== wanted.frontier) {
    throw mismatch(`ran ${showInterval(timeline, first)}, but this replay runs ${showInterval(timeline, wanted)}`);
  }
  if (first.digest !== null && wanted.digest !== null && first.digest !== wanted.digest) {
    throw mismatch("had other times than this replay, or had them in another order");
  }
}

/** The lowest kept node that is free for the whole interval, so that the others stay free for longer ones. */
function pickNode(view: NamespaceView, wanted: Wanted, { backfills }: BackfillRecord, kept: NodeRange): number {
  const { name: namespace, shape: timeline } = view;
  const overlapping = backfills.filter((it) => overlap(it, wanted));
  const taken = new Set(overlapping.map(({ node }) => node));
  for (let node = kept.first; node <= kept.last; node++) if (!taken.has(node)) return node;
  throw new GraupelError(
    "BACKFILL_UNAVAILABLE",
    `None of the nodes ${kept.first} to ${kept.last} that "${namespace}" keeps for backfill is free ${showInterval(timeline, wanted)}: each has a backfill that overlaps. Narrow the interval, or use another namespace for a table that shares no IDs with the others.`,
  );
}

function overlap({ from, frontier }: BackfillGrant, wanted: Wanted): boolean {
  return from <= wanted.frontier && wanted.from <= frontier;
}

/** The nodes on which a backfill may start now. */
export function checkAvailable(name: string, meta: Meta, shape: Shape): NodeRange {
  const kept = checkKept(name, meta, shape);
  if (countersOf(meta).halted) throw new GraupelError("STORE_FORGOT", haltedMessage({ name, meta }));
  return kept;
}

function checkKept(namespace: string, meta: Meta, shape: Shape): NodeRange {
  if (meta.backfill !== null) return meta.backfill;
  throw noNodeKept(namespace, meta, shape);
}

function showInterval(timeline: Timeline, { from, frontier }: Wanted): string {
  return `from ${showTime(tickStartMs(timeline, from))} to ${showTime(tickStartMs(timeline, frontier + 1))}`;
}
