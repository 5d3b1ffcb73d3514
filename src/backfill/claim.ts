// How a backfill comes by its interval: one swap that adds an entry to the namespace's record.
import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { showTime } from "../core/show.ts";
import type { NodeRange } from "../layout/node-set.ts";
import { type Timeline, tickStartMs } from "../layout/timeline.ts";
import { notInitialized, readMeta } from "../namespace/meta.ts";
import type { Steps } from "../records/steps.ts";
import { prepareWrite, send } from "../records/write.ts";
import { type BackfillGrant, backfillKey, MAX_BACKFILLS, readBackfills } from "./record.ts";

export interface Claim {
  readonly namespace: string;
  readonly timeline: Timeline;
  readonly replay: boolean;
  readonly wanted: Omit<BackfillGrant, "node">;
}

const MAX_CONFLICTS = 32;

/**
 * Returns the node on which the wanted ticks are ours. It may fail at any call, and be run again with the same claim:
 * of all its writes one at most can land, since each expects a record without the name.
 */
export function* claimInterval(claim: Claim, runtime: Runtime): Steps<number> {
  const { namespace, wanted } = claim;
  const node = yield* findOrAdd(claim, runtime);
  // Read last. After a fence, a backfill that the store forgot may hold these very ticks.
  const { first, last } = yield* readKeptNodes(namespace);
  if (node >= first && node <= last) return node;
  throw new GraupelError(
    "BACKFILL_UNAVAILABLE",
    `Backfill "${wanted.name}" is on node ${node}, which "${namespace}" no longer keeps for backfill, as after a fence. Use a new name for the rows that have no ID yet.`,
  );
}

function* findOrAdd(claim: Claim, runtime: Runtime): Steps<number> {
  const { namespace, wanted, replay } = claim;
  for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
    const stored = yield* readBackfills(namespace);
    const backfills = stored?.record.backfills ?? [];
    const namesake = backfills.find(({ name }) => name === wanted.name);
    if (namesake?.grant === wanted.grant) return namesake.node;
    checkUse(namespace, wanted.name, replay, backfills);
    if (namesake !== undefined) return checkReplay(claim, namesake).node;

    const node = yield* pickNode(claim, backfills);
    const write = prepareWrite(
      backfillKey(namespace),
      stored,
      { backfills: [...backfills, { ...wanted, node }] },
      runtime,
    );
    if ((yield* send(write)).ours) return node;
  }
  throw new GraupelError("STORE_UNAVAILABLE", `Others kept adding backfills to "${namespace}" while this one tried.`);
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

function checkReplay({ timeline, wanted }: Claim, first: BackfillGrant): BackfillGrant {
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
  return first;
}

/** The lowest kept node that is free for the whole interval, so that the others stay free for longer ones. */
function* pickNode({ namespace, timeline, wanted }: Claim, backfills: readonly BackfillGrant[]): Steps<number> {
  const kept = yield* readKeptNodes(namespace);
  const overlapping = backfills.filter(({ from, frontier }) => from <= wanted.frontier && wanted.from <= frontier);
  const taken = new Set(overlapping.map(({ node }) => node));
  for (let node = kept.first; node <= kept.last; node++) if (!taken.has(node)) return node;
  throw new GraupelError(
    "BACKFILL_UNAVAILABLE",
    `None of the nodes ${kept.first} to ${kept.last} that "${namespace}" keeps for backfill is free ${showInterval(timeline, wanted)}: each has a backfill that overlaps. Narrow the interval, or use another namespace for a table that shares no IDs with the others.`,
  );
}

function* readKeptNodes(namespace: string): Steps<NodeRange> {
  const meta = yield* readMeta(namespace);
  if (meta === undefined) throw notInitialized(namespace);
  return checkKept(namespace, meta.record.backfill);
}

export function checkKept(namespace: string, kept: NodeRange | null): NodeRange {
  if (kept !== null) return kept;
  throw new GraupelError(
    "BACKFILL_UNAVAILABLE",
    `Namespace "${namespace}" keeps no node for backfill: it was fenced, it took over from another generator, or its layout has under 16 nodes. Name nodes on which no ID was ever minted with "graupel init --backfill FIRST-LAST --never-used".`,
  );
}

function showInterval(timeline: Timeline, { from, frontier }: Claim["wanted"]): string {
  return `from ${showTime(tickStartMs(timeline, from))} to ${showTime(tickStartMs(timeline, frontier + 1))}`;
}
