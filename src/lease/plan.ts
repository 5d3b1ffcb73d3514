import { contains, type NodeSet, within } from "../layout/node-set.ts";
import { checkedTickAt, tickAt } from "../layout/timeline.ts";
import { type Meta, ordinaryOf, spareOf, type Takeover } from "../namespace/meta.ts";
import { isReservedNode, withoutReservedNodes } from "../namespace/reserved-nodes.ts";
import type { NamespaceView } from "../namespace/view.ts";
import { onlyReservedNodes } from "./no-node.ts";
import type { NodeRecord, NodeRecords } from "./node-record.ts";

/** The nodes that a generator leases: the ordinary ones of its choice or, if it is pinned to spare ones, those. */
export function nodesToLease(chosen: NodeSet, meta: Meta): NodeSet {
  const usable = usableNodes(chosen, meta);
  const ordinary = within(usable, ordinaryOf(meta));
  return ordinary.size > 0 ? ordinary : usable;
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
  readonly nowTick: number;
  /** A grant that ended before this tick has a holder who is surely gone. */
  readonly longAgoTick: number;
}

export function poolAt({ shape, meta }: NamespaceView, nodes: NodeSet, records: NodeRecords, nowMs: number): Pool {
  const longAgoTick = tickAt(shape, nowMs - meta.maxReserveMs);
  return { nodes, records, floor: meta.floor, nowTick: checkedTickAt(shape, nowMs), longAgoTick };
}

export type Plan = { readonly candidates: number[]; readonly free: number } | { readonly freeAtTick: number };

const FIRST_CHOICE = 8;
const MAX_CHOICE = 8192;

/**
 * The nodes to pick among at random, or the tick at which one comes free, which is infinite if none can be read.
 *
 * Closed and long expired nodes come before unused ones, which keeps the records few. Just expired ones come last,
 * because after an outage their holders are still alive. Each conflict makes the choice four times as wide.
 */
export function planClaim({ nodes, records, floor, nowTick, longAgoTick }: Pool, conflicts: number): Plan {
  const width = Math.min(FIRST_CHOICE * 4 ** conflicts, MAX_CHOICE);
  const [closed, longExpired, unused, justExpired]: [number[], number[], number[], number[]] = [[], [], [], []];
  const unreadable = new Set(records.unreadable.flatMap(({ node }) => node ?? []));
  let free = nodes.size - records.readable.size - unreadable.size;
  let firstFrontier = free > 0 ? floor : Number.POSITIVE_INFINITY;

  for (const [node, { record }] of records.readable) {
    firstFrontier = Math.min(firstFrontier, record.frontier);
    if (record.frontier >= nowTick) continue;
    free++;
    if (record.state === "closed") closed.push(node);
    else if (record.frontier < longAgoTick) longExpired.push(node);
    else justExpired.push(node);
  }
  if (free === 0 || floor >= nowTick) return { freeAtTick: Math.max(firstFrontier, floor) + 1 };

  for (let index = 0; index < nodes.size && unused.length < width; index++) {
    const node = nodes.at(index);
    if (!records.readable.has(node) && !unreadable.has(node)) unused.push(node);
  }
  const ranks = [closed, longExpired, unused].filter((rank) => rank.length > 0);
  const candidates = conflicts > 0 && ranks.length > 0 ? ranks.flat() : (ranks[0] ?? justExpired);
  return { candidates: candidates.slice(0, width), free };
}

/** Which of the two floors binds a node. A spare one that was last leased may have been so further than its record shows. */
export function floorOf(meta: Meta, node: number, record: NodeRecord | undefined): number {
  return contains(spareOf(meta), node) && record?.state !== "held" ? meta.spareFloor : meta.floor;
}

/** The floor for a short grant. */
export function shortFloor(meta: Meta, node: number, record: NodeRecord | undefined): number {
  return isReservedNode(meta, node) ? Number.POSITIVE_INFINITY : floorOf(meta, node, record);
}

/** What the taker of a short grant knows of one node, and wants of it. */
export interface ShortRequest {
  readonly record: NodeRecord | undefined;
  readonly floor: number;
  readonly nowTick: number;
  /** The taker's own IDs must rise. */
  readonly ownTick: number;
  readonly ticks: number;
  /** How many ticks ahead of the clock it may start, and end. */
  readonly startsWithin: number;
  readonly endsWithin: number;
}

/** The ticks to take, unless the node is leased, barred, or taken too far ahead. */
export function planShortGrant(request: ShortRequest): { from: number; frontier: number } | undefined {
  const { record, floor, nowTick, ownTick, ticks, startsWithin, endsWithin } = request;
  if (floor >= nowTick || (record?.state === "held" && record.frontier >= nowTick)) return undefined;
  const from = Math.max(nowTick, ownTick + 1, (record?.frontier ?? -1) + 1);
  if (from > nowTick + Math.min(startsWithin, endsWithin)) return undefined;
  return { from, frontier: Math.min(from + ticks - 1, nowTick + endsWithin) };
}

/**
 * Whether the holder of `ours` still has its node after a takeover, where the store now holds `found`.
 *
 * Nobody is given ticks past a frontier before their clock has passed it, so a grant that reaches `latestTick` can have
 * had no successor in a forgotten term. One since the takeover starts past the floor, and so after ours.
 */
export function carriesOver(ours: NodeRecord, found: NodeRecord | undefined, { latestTick }: Takeover): boolean {
  return ours.frontier >= latestTick && (found === undefined || found.from <= ours.from);
}
