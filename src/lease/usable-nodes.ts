// Which of the nodes that a generator chose it may use, and for what. No I/O.
import { GraupelError } from "../core/errors.ts";
import { show } from "../core/show.ts";
import { contains, type NodeSet, within } from "../layout/node-set.ts";
import { type Meta, ordinaryOf, spareOf } from "../namespace/meta.ts";
import { isReservedNode, reservationOf, withoutReservedNodes } from "../namespace/reserved-nodes.ts";

/**
 * The nodes that a generator may lease. None is spare, since a takeover bars those for the reach of a short grant only.
 * @throws `INVALID_NODE` if its choice leaves none.
 */
export function nodesToLease(chosen: NodeSet, meta: Meta): NodeSet {
  const usable = usableNodes(chosen, meta);
  const ordinary = within(usable, ordinaryOf(meta));
  if (ordinary.size === 0 && usable.size > 0) throw onlySpareNodes(meta, usable.at(0));
  return ordinary;
}

export function isLeasable(meta: Meta, node: number): boolean {
  return contains(ordinaryOf(meta), node) && !isReservedNode(meta, node);
}

export function spareNodes(chosen: NodeSet, meta: Meta): NodeSet {
  return within(usableNodes(chosen, meta), spareOf(meta) ?? { first: 0, last: -1 });
}

/** @throws `INVALID_NODE` if every leasable node of the choice is a reserved one. */
function usableNodes(chosen: NodeSet, meta: Meta): NodeSet {
  const leasable = within(chosen, meta.leasable);
  const usable = withoutReservedNodes(leasable, meta);
  if (usable.size === 0 && leasable.size > 0) throw onlyReservedNodes(meta, leasable.at(0));
  return usable;
}

function onlyReservedNodes(meta: Meta, node: number): GraupelError {
  const name = reservationOf(meta, node)?.name;
  const message = `Node ${node} is reserved for ${show(name)}, so nothing is granted on it, and this generator may use no other. Pin another node, or leave the node out.`;
  return new GraupelError("INVALID_NODE", message);
}

function onlySpareNodes(meta: Meta, node: number): GraupelError {
  const { first, last } = ordinaryOf(meta);
  const message = `Node ${node} is a spare one, which is kept for generators that have no lease, and this generator may use no other. Pin one of the nodes ${first} to ${last}, or leave the node out.`;
  return new GraupelError("INVALID_NODE", message);
}
