import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import type { NodeRange } from "../layout/node-set.ts";
import { type Timeline, tickAt } from "../layout/timeline.ts";
import {
  listNodes,
  type NodeRecord,
  type NodeRecords,
  nodeKey,
  nodesThatFencesRead,
  parseNode,
} from "../lease/node-record.ts";
import { floorOf } from "../lease/plan.ts";
import type { Meta, RecordedTerm } from "../namespace/meta.ts";
import { nextTerm, takeOver } from "../namespace/takeover.ts";
import { NamespaceView } from "../namespace/view.ts";
import type { Stored } from "../records/record.ts";
import { getAll, type Steps } from "../records/steps.ts";
import { update } from "../records/update.ts";

/** A floor is never lowered, so a clock that is plainly wrong must not set one. */
export const MAX_FENCE_SKEW_MS = 3_600_000;

export interface NodeFence {
  readonly namespace: string;
  readonly timeline: Timeline;
  /** No grant clock had passed this moment when the store lost its writes. */
  readonly latestClockMs: number;
}

/**
 * Makes a namespace safe after its store has lost writes, and returns the new floors. Clients must be kept off until it
 * is done. If it fails, run it again.
 *
 * It is a takeover that an operator dates. It raises the floor past every grant that can be outstanding, and closes
 * every node record there: a holder who found its own old record restored would otherwise renew across ticks that were
 * granted since. Backfills that the store forgot may lie anywhere in the past, so it leaves no node for backfill.
 * @throws `STORE_DAMAGED` or `STORE_TOO_NEW`, once all else is done, for a node record that it had to leave alone.
 */
export function* fenceNodes(fence: NodeFence, runtime: Runtime): Steps<Pick<Meta, "floor" | "spareFloor">> {
  const { namespace, timeline, latestClockMs } = fence;
  const options = { runtime, maxSkewMs: MAX_FENCE_SKEW_MS, acceptsCopy: true };
  const view = yield* NamespaceView.open({ namespace, shape: undefined, create: false }, options);
  const meta = yield* view.update((meta) => {
    const term = nextTerm(meta.term as RecordedTerm, meta, Math.max(view.storeClock.nowMs, runtime.wallMs()));
    const takeover = { id: runtime.nonce(), latestTick: tickAt(timeline, latestClockMs), cause: "fence" } as const;
    return takeOver({ ...meta, term, backfill: null }, takeover, timeline);
  });
  const { floor, spareFloor, leasable } = meta;

  const close = (node: number, current: Stored<NodeRecord> | undefined): NodeRecord => {
    // A frontier past the floor stays, and bars its own node only.
    const frontier = Math.max(floorOf(meta, node, current?.record), current?.record.frontier ?? -1);
    const notes = { owner: null, closedMs: runtime.wallMs(), fenced: true };
    return { state: "closed", from: frontier + 1, frontier, grant: runtime.nonce(), ...notes };
  };
  const { readable, unreadable } = yield* readNodes(namespace, nodesThatFencesRead(leasable));
  for (const [node, known] of readable) {
    yield* update(
      { key: nodeKey(namespace, node), known, parse: parseNode },
      (current) => close(node, current),
      view.writer(),
    );
  }
  const { error } = unreadable[0] ?? {};
  if (error === undefined) return { floor, spareFloor };
  const done = `New leases are held back and the other nodes are closed, but ${unreadable.length} could not be.`;
  throw new GraupelError(error.code, `${done} ${error.message}`);
}

/** The latest records of the nodes in the range, and whatever a list shows of the others. */
function* readNodes(namespace: string, { first, last }: NodeRange): Steps<NodeRecords> {
  const records = yield* listNodes(namespace, (node) => node < first || node > last);
  const keys = Array.from({ length: last - first + 1 }, (_, index) => nodeKey(namespace, first + index));
  for (const [index, bytes] of (yield* getAll(keys)).entries()) {
    if (bytes !== undefined) records.add(keys[index] as string, first + index, bytes);
  }
  return records;
}
