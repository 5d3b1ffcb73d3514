// Nodes that are set aside for good, for a generator that takes no grants. No I/O.
// They have nothing to do with a lease's reserve, which is a length of time.
import { includes, type NodeSet, within } from "../layout/node-set.ts";
import type { Meta } from "./meta.ts";

export function isReservedNode({ reservedNodes = [] }: Meta, node: number): boolean {
  return reservedNodes.some((reserved) => reserved.node === node);
}

export function withoutReservedNodes(nodes: NodeSet, { reservedNodes = [] }: Meta): NodeSet {
  const skippedIndexes = reservedNodes
    .filter(({ node }) => includes(nodes, node))
    .map(({ node }) => within(nodes, { first: 0, last: node - 1 }).size)
    .sort((a, b) => a - b);
  return {
    size: nodes.size - skippedIndexes.length,
    at: (index) => nodes.at(skippedIndexes.reduce((at, skipped) => (skipped <= at ? at + 1 : at), index)),
  };
}

/**
 * `found` with the reserved nodes that it has lost since `known`, or `undefined` if it has lost none. No floor can
 * stand in for one, since its user mints for ever. So any client that remembers it puts it back.
 */
export function restoreReservedNodes(found: Meta, { reservedNodes: known = [] }: Meta): Meta | undefined {
  const lost = known.filter(({ node }) => !isReservedNode(found, node));
  return lost.length === 0 ? undefined : { ...found, reservedNodes: [...(found.reservedNodes ?? []), ...lost] };
}
