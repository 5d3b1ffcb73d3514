/** The node numbers from `first` to `last`, both included. */
export interface NodeRange {
  readonly first: number;
  readonly last: number;
}

/** Node numbers in rising order. A layout can have billions, so they are computed and never listed. */
export interface NodeSet {
  readonly size: number;
  at(index: number): number;
}

function countBelow(nodes: NodeSet, node: number): number {
  let [low, high] = [0, nodes.size];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (nodes.at(middle) < node) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function includes(nodes: NodeSet, node: number): boolean {
  const index = countBelow(nodes, node);
  return index < nodes.size && nodes.at(index) === node;
}

export function within(nodes: NodeSet, { first, last }: NodeRange): NodeSet {
  const start = countBelow(nodes, first);
  return { size: countBelow(nodes, last + 1) - start, at: (index) => nodes.at(start + index) };
}

export function without(nodes: NodeSet, { first, last }: NodeRange): NodeSet {
  const start = countBelow(nodes, first);
  const skipped = countBelow(nodes, last + 1) - start;
  return { size: nodes.size - skipped, at: (index) => nodes.at(index < start ? index : index + skipped) };
}

export function nodesOf({ first, last }: NodeRange): NodeSet {
  return { size: last - first + 1, at: (index) => first + index };
}

const MAX_BACKFILL_NODES = 16;

/** How a new namespace divides a layout's nodes. The top sixteenth, 16 at most, is kept for backfill. */
export function defaultRanges(nodeCount: number): { leasable: NodeRange; backfill: NodeRange | null } {
  const leasable = nodeCount - Math.min(Math.floor(nodeCount / 16), MAX_BACKFILL_NODES);
  return {
    leasable: { first: 0, last: leasable - 1 },
    backfill: leasable < nodeCount ? { first: leasable, last: nodeCount - 1 } : null,
  };
}

const NODES_FOR_EACH_SPARE = 128;
const MIN_POOL_WITH_SPARE = 8;

/** The top `count` nodes of a range. */
export function topOf({ last }: NodeRange, count: number): NodeRange | null {
  return count === 0 ? null : { first: last - count + 1, last };
}

/** The top 1/128 of the leasable nodes, and at least one unless the pool is tiny. */
export function defaultSpare(leasable: NodeRange): NodeRange | null {
  const size = leasable.last - leasable.first + 1;
  return topOf(leasable, size < MIN_POOL_WITH_SPARE ? 0 : Math.max(1, Math.round(size / NODES_FOR_EACH_SPARE)));
}

export function contains(range: NodeRange | null, node: number): boolean {
  return range !== null && range.first <= node && node <= range.last;
}

export function meet(one: NodeRange, other: NodeRange): boolean {
  return one.first <= other.last && other.first <= one.last;
}

export function covers(outer: NodeRange | null, inner: NodeRange | null): boolean {
  return inner === null || (outer !== null && outer.first <= inner.first && inner.last <= outer.last);
}
