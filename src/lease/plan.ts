// Which node and which ticks to take, and what another's record means for a holder. No I/O.
import { contains, type NodeSet } from "../layout/node-set.ts";
import { tickAt } from "../layout/timeline.ts";
import { leaseFloor, type Meta, spareFloorOf, spareOf, type Takeover } from "../namespace/meta.ts";
import { isReservedNode } from "../namespace/reserved-nodes.ts";
import type { NamespaceView } from "../namespace/view.ts";
import { isOlder, type Stored } from "../records/record.ts";
import type { NodeRecord, NodeRecords } from "./node-record.ts";

/** What a claimant knows. `records` holds those of `nodes` only. */
export interface NodeSurvey {
  readonly nodes: NodeSet;
  readonly records: NodeRecords;
  readonly floor: number;
  /** By the grant clock. */
  readonly nowTick: number;
  /** A grant that ended before this tick has a holder who is surely gone. */
  readonly longAgoTick: number;
}

export function surveyAt(
  { shape, meta }: NamespaceView,
  nodes: NodeSet,
  records: NodeRecords,
  nowMs: number,
): NodeSurvey {
  const longAgoTick = tickAt(shape, nowMs - meta.maxReserveMs);
  return { nodes, records, floor: leaseFloor(meta), nowTick: tickAt(shape, nowMs), longAgoTick };
}

export type ClaimPlan = { readonly candidates: number[]; readonly free: number } | { readonly freeAtTick: number };

/** A claim picks among so many free nodes, so that a collision is rare even in a store that has forgotten them all. */
export const CHOICE = 1024;
/** At or below this share of free nodes, a namespace is running short. */
export const LOW_FREE_SHARE = 0.2;

/**
 * The nodes to pick among at random, or the tick at which one comes free, which is infinite if none can be read.
 *
 * Those that have just expired come last, because after an outage their holders are still alive.
 */
export function planClaim(survey: NodeSurvey): ClaimPlan {
  const { nodes, records, floor, nowTick } = survey;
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
    if (isVacant(survey, nodes.at(index))) candidates.push(nodes.at(index));
  }
  if (candidates.length > 0) return { candidates, free };
  const justExpired = [...records.readable].filter(([, { record }]) => record.frontier < nowTick);
  return { candidates: justExpired.map(([node]) => node), free };
}

/** Whether a node is free, and has no holder who may still be alive. */
export function isVacant({ records, nowTick, longAgoTick }: NodeSurvey, node: number): boolean {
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

export function overlaps(ours: NodeRecord, theirs: NodeRecord): boolean {
  return theirs.grant !== ours.grant && Math.max(theirs.from, ours.from) <= Math.min(theirs.frontier, ours.frontier);
}

/** What shows that the store has lost `held`, where it holds `found`. We still claim the ticks of `ours`. */
export function signOfLoss(
  held: Stored<NodeRecord>,
  ours: NodeRecord,
  found: Stored<NodeRecord> | undefined,
  inStartWait: boolean,
): "overlapped" | "went-back" | undefined {
  if (found === undefined) return "went-back";
  // Nothing has been granted since a store that is in its start wait went back, so an older record came before ours.
  if (overlaps(ours, found.record) && !(inStartWait && isOlder(found, held))) return "overlapped";
  // Whoever rightly follows us starts above our frontier.
  const endsBelow = found.record.grant !== ours.grant && found.record.frontier < ours.frontier;
  return isOlder(found, held) || endsBelow ? "went-back" : undefined;
}
