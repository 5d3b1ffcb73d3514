// Nodes that are set aside for something that takes no grants here. No I/O.
// They have nothing to do with a lease's reserve, which is a length of time.
import { contains, covers, meet, type NodeRange, type NodeSet, nodesOf, without } from "../layout/node-set.ts";
import { isIntegerFrom, type Unchecked } from "../records/record.ts";

export interface NamedNodes {
  /** The only node, or the first of a range. No two reservations have the same. */
  readonly node: number;
  /** Set for a range, even of one node. */
  readonly last?: number | undefined;
  /** Whom they are for. It is safe to print, and to put in a command. */
  readonly name: string;
}

export interface Reservation extends NamedNodes {
  /** The first tick past all that were granted on them. It may rise until each node's own record is closed. */
  readonly from: number;
}

/** It ends each reservation of its name and nodes that began by `floor`. Any later one begins above that. */
export interface Release extends NamedNodes {
  /** The last tick that the nodes' user can have used. */
  readonly floor: number;
}

/** The part of `meta` that holds them. */
export interface Reservations {
  /** No grant starts on these nodes, or is renewed. */
  readonly reservedNodes?: readonly Reservation[] | undefined;
  /** The latest ones, so that no client takes a reservation that was released for one that the store forgot. */
  readonly releases?: readonly Release[] | undefined;
}

export function rangeOf({ node, last = node }: Omit<NamedNodes, "name">): NodeRange {
  return { first: node, last };
}

export function reservationOf({ reservedNodes = [] }: Reservations, node: number): Reservation | undefined {
  return reservedNodes.find((entry) => contains(rangeOf(entry), node));
}

export function isReservedNode(meta: Reservations, node: number): boolean {
  return reservationOf(meta, node) !== undefined;
}

export function withoutReservedNodes(nodes: NodeSet, { reservedNodes = [] }: Reservations): NodeSet {
  return reservedNodes.map(rangeOf).reduce(without, nodes);
}

/** The highest floor under which any of these nodes was released, or -1. */
export function releasedFloor({ releases = [] }: Reservations, range: NodeRange): number {
  return Math.max(-1, ...releases.filter((release) => meet(rangeOf(release), range)).map(({ floor }) => floor));
}

function isReleased({ releases = [] }: Reservations, entry: Reservation): boolean {
  return releases.some((it) => it.name === entry.name && covers(rangeOf(it), rangeOf(entry)) && entry.from <= it.floor);
}

/** A reservation that a release has ended counts for nothing, whoever has put it back. */
export function withoutReleased<Meta extends Reservations>(meta: Meta): Meta {
  if (meta.releases === undefined) return meta;
  return { ...meta, reservedNodes: meta.reservedNodes?.filter((entry) => !isReleased(meta, entry)) };
}

/**
 * `found` with the reservations that it has lost since `known`. No floor can stand in for one, since its user mints for
 * ever. So any client that remembers it puts it back, from the first node that no other name has been given since.
 * A release that is lost stays so, since nodes that are reserved again are only out of use.
 */
export function restoreReservedNodes<Meta extends Reservations>(found: Meta, known: Reservations): Meta {
  let meta = found;
  for (const entry of known.reservedNodes ?? []) {
    const lost = withoutReservedNodes(nodesOf(rangeOf(entry)), meta);
    if (lost.size === 0 || isReleased(meta, entry)) continue;
    meta = { ...meta, reservedNodes: [...(meta.reservedNodes ?? []), { ...entry, node: lost.at(0) }] };
  }
  return meta;
}

export function areReservations({ reservedNodes = [], releases = [] }: Unchecked): boolean {
  const areEntries = (entries: unknown, tick: "from" | "floor"): entries is NamedNodes[] =>
    Array.isArray(entries) && entries.every((entry) => areNamedNodes(Object(entry)) && isIntegerFrom(0, entry[tick]));
  return (
    areEntries(releases, "floor") &&
    areEntries(reservedNodes, "from") &&
    new Set(reservedNodes.map(({ node }) => node)).size === reservedNodes.length
  );
}

function areNamedNodes({ node, last = node, name }: Unchecked): boolean {
  return isIntegerFrom(0, node) && isIntegerFrom(node, last) && typeof name === "string" && /^[\w.-]+$/.test(name);
}
