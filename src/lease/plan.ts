import { contains, type NodeSet, within } from "../layout/node-set.ts";
import { tickAt } from "../layout/timeline.ts";
import { leaseFloor, type Meta, ordinaryOf, spareFloorOf, spareOf, type Takeover } from "../namespace/meta.ts";
import { isReservedNode, withoutReservedNodes } from "../namespace/reserved-nodes.ts";
import type { NamespaceView } from "../namespace/view.ts";
import { onlyReservedNodes, onlySpareNodes } from "./no-node.ts";
import type { NodeRecord, NodeRecords } from "./node-record.ts";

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

/** What a claimant knows. `records` holds those of `nodes` only. */
export interface Pool {
  readonly nodes: NodeSet;
  readonly records: NodeRecords;
  readonly floor: number;
  /** By the grant clock. */
  readonly nowTick: number;
  /** A grant that ended before this tick has a holder who is surely gone. */
  readonly longAgoTick: number;
}

export function poolAt({ shape, meta }: NamespaceView, nodes: NodeSet, records: NodeRecords, nowMs: number): Pool {
  const longAgoTick = tickAt(shape, nowMs - meta.maxReserveMs);
  return { nodes, records, floor: leaseFloor(meta), nowTick: tickAt(shape, nowMs), longAgoTick };
}

export type Plan = { readonly candidates: number[]; readonly free: number } | { readonly freeAtTick: number };

/** A claim picks among so many free nodes, so that a collision is rare even in a store that has forgotten them all. */
export const CHOICE = 1024;

/**
 * The nodes to pick among at random, or the tick at which one comes free, which is infinite if none can be read.
 *
 * Those that have just expired come last, because after an outage their holders are still alive.
 */
export function planClaim(pool: Pool): Plan {
  const { nodes, records, floor, nowTick } = pool;
  const unreadable = new Set(records.unreadable.flatMap(({ node }) => node ?? []));
  const frontiers = [...records.readable.values()].map(({ record }) => record.frontier);
  const unused = nodes.size - records.readable.size - unreadable.size;
  const free = unused + frontiers.filter((frontier) => frontier < nowTick).length;
  if (free === 0 || floor >= nowTick) {
    const firstFrontier = frontiers.reduce((a, b) => Math.min(a, b), unused > 0 ? floor : Number.POSITIVE_INFINITY);
    return { freeAtTick: Math.max(firstFrontier, floor) + 1 };
  }

  const candidates: number[] = [];
  for (let index = 0; index < nodes.size && candidates.length < CHOICE; index++) {
    if (isVacant(pool, nodes.at(index))) candidates.push(nodes.at(index));
  }
  if (candidates.length > 0) return { candidates, free };
  const justExpired = [...records.readable].filter(([, { record }]) => record.frontier < nowTick);
  return { candidates: justExpired.map(([node]) => node), free };
}

/** Whether a node is free, and has no holder who may still be alive. */
export function isVacant({ records, nowTick, longAgoTick }: Pool, node: number): boolean {
  const record = records.readable.get(node)?.record;
  if (record === undefined) return !records.unreadable.some((it) => it.node === node);
  return record.frontier < (record.state === "closed" ? nowTick : longAgoTick);
}

/** Which of the two floors binds a node. A spare one that was last leased may have been so further than its record shows. */
export function floorOf(meta: Meta, node: number, record: NodeRecord | undefined): number {
  return contains(spareOf(meta), node) && record?.state !== "held" ? spareFloorOf(meta) : leaseFloor(meta);
}

/** The floor for a short grant. */
export function shortFloor(meta: Meta, node: number, record: NodeRecord | undefined): number {
  return isReservedNode(meta, node) ? Number.POSITIVE_INFINITY : floorOf(meta, node, record);
}

/** What the taker of a short grant knows of one node, and wants of it. */
export interface ShortRequest {
  readonly record: NodeRecord | undefined;
  readonly floor: number;
  /** By the grant clock, and by the clock that IDs follow, which is no earlier. */
  readonly nowTick: number;
  readonly idTick: number;
  /** The taker's own IDs must rise. */
  readonly ownTick: number;
  readonly ticks: number;
  /** How many ticks it may start after `idTick`, and end after `nowTick`. */
  readonly startsWithin: number;
  readonly endsWithin: number;
}

/** The ticks to take, unless the node is leased, barred, or taken too far ahead. */
export function planShortGrant(request: ShortRequest): { from: number; frontier: number } | undefined {
  const { record, floor, nowTick, idTick, ownTick, ticks, startsWithin, endsWithin } = request;
  if (floor >= nowTick || (record?.state === "held" && record.frontier >= nowTick)) return undefined;
  const from = Math.max(idTick, ownTick + 1, (record?.frontier ?? -1) + 1);
  if (from > Math.min(idTick + startsWithin, nowTick + endsWithin)) return undefined;
  return { from, frontier: Math.min(from + ticks - 1, nowTick + endsWithin) };
}

/**
 * Whether the holder of `ours` still has its node after a takeover, where the store now holds `found`.
 *
 * Nobody is given ticks past a frontier before their grant clock has passed it, so a grant that reaches `latestTick` can
 * have had no successor in a forgotten term. One since the takeover starts past the floor, and so after ours.
 *
 * A store that went back unseen may have given the node to two. Then the first to carry over keeps it.
 */
export function carriesOver(ours: NodeRecord, found: NodeRecord | undefined, takeover: Takeover): boolean {
  if (ours.frontier < takeover.latestTick) return false;
  return found === undefined || !isLaterGrant(ours, found, takeover);
}

/** Whether `found` is no record that the store merely went back to. */
export function isLaterGrant(ours: NodeRecord, found: NodeRecord, { id }: Takeover): boolean {
  return found.from > ours.from || (found.takeover === id && found.grant !== ours.grant);
}
