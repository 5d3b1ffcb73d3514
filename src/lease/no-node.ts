// Why a generator gets no grant, in words.
import { GraupelError } from "../core/errors.ts";
import { showDuration, showTime } from "../core/show.ts";
import { tickStartMs } from "../layout/timeline.ts";
import { barError, showStartWait } from "../namespace/bar.ts";
import { showCause } from "../namespace/meta.ts";
import { isBarredByTakeover } from "../namespace/takeover.ts";
import type { NamespaceView } from "../namespace/view.ts";
import type { NodeSurvey } from "./plan.ts";

/** A frontier this far past the longest reserve is not down to ordinary skew. */
const SKEW_MS = 10_000;

/** `floor` is the one that stands in the way, and `nowMs` is on the grant clock. */
export function barred({ name, meta, shape }: NamespaceView, floor: number, nowMs: number): GraupelError {
  const retryAfterMs = tickStartMs(shape, floor + 1) - nowMs;
  const wait = showDuration(retryAfterMs);
  let message = `Namespace "${name}" is fenced for another ${wait}, so that new IDs are above all that may exist.`;
  if (floor === meta.startWait?.floor) message = showStartWait(name, wait);
  else if (isBarredByTakeover(meta, shape)) {
    message = `The store of "${name}" ${showCause(meta)}, so this generator must wait another ${wait}, until every lease that may have been forgotten has ended.`;
  }
  return barError("NODES_EXHAUSTED", message, retryAfterMs);
}

export function allHeld(namespace: NamespaceView, { nodes, records }: NodeSurvey, retryAfterMs: number): GraupelError {
  const [name, wait] = [`"${namespace.name}"`, showDuration(retryAfterMs)];
  const only = nodes.size === 1 ? records.readable.get(nodes.at(0))?.record : undefined;
  let message = `All ${nodes.size} nodes of ${name} are held; the first frees up in ${wait} unless its holder renews. Close generators on shutdown, or widen the node field.`;
  if (only?.state === "closed" || (only && retryAfterMs > namespace.meta.maxReserveMs + SKEW_MS)) {
    const until = showTime(tickStartMs(namespace.shape, only.frontier + 1));
    message = `Node ${nodes.at(0)} of ${name} was last used by a clock that ran ahead of this one, so its ticks are taken until ${until}, for another ${wait}. If this clock is right, wait, or pin another node, or leave the node out.`;
  } else if (nodes.size === 1) {
    message = `Node ${nodes.at(0)} of ${name} is held, and frees up in ${wait} unless its holder renews. Check that no other process asks for the same node.`;
  }
  return new GraupelError("NODES_EXHAUSTED", message, { retryAfterMs });
}

export function disturbed({ name }: NamespaceView): GraupelError {
  return new GraupelError(
    "STORE_UNAVAILABLE",
    `Others kept changing "${name}" while this generator asked for a grant.`,
  );
}

export function noShortGrant({ name }: NamespaceView, retryAfterMs: number): GraupelError {
  const message = `No node of "${name}" had IDs left for a generator without a lease: the nodes are leased, or others came first. Set more aside for such generators with "graupel init --spare N".`;
  return new GraupelError("NODES_EXHAUSTED", message, { retryAfterMs });
}
