import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { type Timeline, tickAt } from "../layout/timeline.ts";
import { listNodes, nodeKey, parseNode } from "../lease/node-record.ts";
import { metaKey, notInitialized, readMeta } from "../namespace/meta.ts";
import type { Steps } from "../records/steps.ts";
import { type Outcome, prepareWrite, send } from "../records/write.ts";

export interface NodeFence {
  readonly namespace: string;
  readonly timeline: Timeline;
  /** No client's clock had passed this moment when the store lost its writes. */
  readonly latestClockMs: number;
}

const MAX_CONFLICTS = 16;

/**
 * Makes a namespace safe after its store has lost writes, and returns the new floor. Clients must be kept off
 * until it is done. If it fails, run it again.
 *
 * It raises the floor past every grant that can be outstanding, and closes every node record there: a holder who
 * found its own old record restored would otherwise renew across ticks that were granted since. Backfills that the
 * store forgot may lie anywhere in the past, so it leaves no node for backfill.
 */
export function* fenceNodes({ namespace, timeline, latestClockMs }: NodeFence, runtime: Runtime): Steps<number> {
  const meta = yield* readMeta(namespace);
  if (meta === undefined) throw notInitialized(namespace);
  const records = yield* listNodes(namespace);
  const reach = tickAt(timeline, latestClockMs) + Math.ceil(meta.record.maxReserveMs / timeline.tickMs);
  const floor = Math.max(meta.record.floor, reach);
  const raise = prepareWrite(metaKey(namespace), meta, { ...meta.record, floor, backfill: null }, runtime);
  if (!(yield* send(raise)).ours) throw disturbed(namespace);

  for (const [node, listed] of records) {
    const key = nodeKey(namespace, node);
    let previous: typeof listed | undefined = listed;
    for (let conflicts = 0; ; conflicts++) {
      if (conflicts === MAX_CONFLICTS) throw disturbed(namespace);
      // A frontier past the floor stays, and bars its own node only.
      const frontier = Math.max(floor, previous?.record.frontier ?? floor);
      const closed = { state: "closed", from: frontier + 1, frontier, grant: runtime.nonce(), owner: null } as const;
      const outcome: Outcome = yield* send(prepareWrite(key, previous, closed, runtime));
      if (outcome.ours) break;
      previous = outcome.found === undefined ? undefined : parseNode(key, outcome.found);
    }
  }
  return floor;
}

function disturbed(namespace: string): GraupelError {
  return new GraupelError(
    "STORE_UNAVAILABLE",
    `Someone is writing to "${namespace}". Keep all clients off, and fence again.`,
  );
}
