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
import { type Meta, readMeta, updateMeta } from "../namespace/meta.ts";
import type { Stored } from "../records/record.ts";
import { getAll, type Steps } from "../records/steps.ts";
import { update } from "../records/update.ts";

export interface NodeFence {
  readonly namespace: string;
  readonly timeline: Timeline;
  /** No client's clock had passed this moment when the store lost its writes. */
  readonly latestClockMs: number;
}

/**
 * Makes a namespace safe after its store has lost writes, and returns the new floor. Clients must be kept off until it
 * is done. If it fails, run it again.
 *
 * It raises the floor past every grant that can be outstanding, and closes every node record there: a holder who
 * found its own old record restored would otherwise renew across ticks that were granted since. Backfills that the
 * store forgot may lie anywhere in the past, so it leaves no node for backfill.
 * @throws `STORE_DAMAGED` or `STORE_TOO_NEW`, once all else is done, for a node record that it had to leave alone.
 */
export function* fenceNodes({ namespace, timeline, latestClockMs }: NodeFence, runtime: Runtime): Steps<number> {
  const raiseFloor = ({ record }: Stored<Meta>): Meta => {
    const reach = tickAt(timeline, latestClockMs) + Math.ceil(record.maxReserveMs / timeline.tickMs);
    return { ...record, floor: Math.max(record.floor, reach), backfill: null };
  };
  const { floor, leasable } = (yield* updateMeta(namespace, yield* readMeta(namespace), raiseFloor, runtime)).record;

  const close = (current: Stored<NodeRecord> | undefined): NodeRecord => {
    // A frontier past the floor stays, and bars its own node only.
    const frontier = Math.max(floor, current?.record.frontier ?? floor);
    return { state: "closed", from: frontier + 1, frontier, grant: runtime.nonce(), owner: null };
  };
  const { readable, unreadable } = yield* readNodes(namespace, nodesThatFencesRead(leasable));
  for (const [node, known] of readable) {
    yield* update({ key: nodeKey(namespace, node), known, parse: parseNode }, close, runtime);
  }
  const { error } = unreadable[0] ?? {};
  if (error === undefined) return floor;
  const done = `The floor is raised and the other nodes are closed, but ${unreadable.length} could not be.`;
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
