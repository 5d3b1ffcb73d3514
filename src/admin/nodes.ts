// Who holds what, and until when. `graupel nodes --json` prints this report, and the sidecar serves it.
import type { ErrorJson } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { showTime } from "../core/show.ts";
import { contains, includes, type NodeRange, nodesOf } from "../layout/node-set.ts";
import { placeNode, readField, type Shape } from "../layout/shape.ts";
import { tickAt, tickStartMs } from "../layout/timeline.ts";
import { listNodes, type NodeRecord, type Owner } from "../lease/node-record.ts";
import { floorOf, planClaim } from "../lease/plan.ts";
import type { Meta } from "../namespace/meta.ts";
import { type Namespace, openNamespace } from "../namespace/namespace.ts";
import {
  isReservedNode,
  type NamedNodes,
  type Release,
  type Reservation,
  rangeOf,
  releasedFloor,
} from "../namespace/reserved-nodes.ts";
import { isBarredByTakeover } from "../namespace/takeover.ts";
import { isIntegerFrom } from "../records/record.ts";
import { now, type Steps } from "../records/steps.ts";
import { listSequences, type SequenceSummary } from "./sequences.ts";
import { type NamespaceSettings, poolOf, settingsOf, timeAfter } from "./settings.ts";

/** The latest grant on one node: the times [from, until). */
export interface NodeReport {
  readonly node: number;
  /** The node number, split into the layout's node fields. */
  readonly fields: Readonly<Record<string, number>>;
  /** `expired` was never closed: its holder crashed, is paused, or is cut off from the store. */
  readonly state: "held" | "expired" | "closed";
  /** Where the grant before it ended, or the epoch. That can be long before its holder started. */
  readonly from: string;
  /** Closing moves it back to the last ID, or to `from` if there was none. A fence moves it to the floor. */
  readonly until: string;
  /** When the lease was claimed, by its holder's clock. Not every record has one. */
  readonly claimedAt: string | null;
  /** When the store last heard from its holder, by a claim or a renewal. Not every record has one. */
  readonly renewedAt: string | null;
  /** When its holder or a fence closed it, by their clock. Not every record has one. */
  readonly closedAt: string | null;
  /** Whether a fence closed it. Where the record does not say, that shows only until its bar lifts. */
  readonly fenced: boolean;
  /** When another could take the node, if not now: the later of `until` and its floor. A renewal puts it off. */
  readonly freeAt: string | null;
  /** If it is a short grant: whether its taker is on demand, or a leased generator that found no node free. */
  readonly short: "on-demand" | "fallback" | null;
  /** How long past `until` its holder may go on minting, with IDs that lag. */
  readonly maxLagMs: number;
  /** Whatever its holder wrote: show it as text. */
  readonly owner: Owner | null;
}

/** A node or a range that is set aside, for something that takes no grants here. */
export interface ReservedNode {
  /** The only node, or the first of a range. */
  readonly node: number;
  /** The last node, if it is a range. */
  readonly last?: number;
  /** The node number, split into the layout's node fields. */
  readonly fields: Readonly<Record<string, number>>;
  /** Whom it is for. */
  readonly name: string;
  /** The first moment that its IDs may have. Earlier ones may have been granted to others. */
  readonly from: string;
}

export interface PoolReport {
  /** How many nodes may be leased, which leaves out the spare and the reserved ones. */
  readonly total: number;
  readonly held: number;
  /** How many have a lease that ran out and was never closed. Unless they are barred, they count as free too. */
  readonly expired: number;
  /** How many could be claimed now. */
  readonly free: number;
  /** With none free: when the first will be, unless its holder renews. */
  readonly freeAt: string | null;
}

/** Who holds what in a namespace. It is plain data, with times in ISO form. */
export interface NodesReport extends NamespaceSettings {
  readonly namespace: string;
  /** By the store's clock, if it has one. */
  readonly now: string;
  /** While `floor` lies ahead, who raised it: a takeover, or an operator by `fence` or `init`. */
  readonly barredBy: "takeover" | "operator" | null;
  readonly pool: PoolReport;
  /** Every node that was ever claimed, in rising order, but for those that a reservation or a release was the last to close. */
  readonly nodes: readonly NodeReport[];
  /** In rising order. If one is not `complete`, a node's own record does not say so yet: reserve it again. */
  readonly reservedNodes: readonly (ReservedNode & { readonly complete: boolean })[];
  /** The last 64 reservations that were released, oldest first. `from` is the first moment that generators may use. */
  readonly releases: readonly ReservedNode[];
  /** Node records that are damaged, or that a later release wrote. Their nodes count as held. */
  readonly unreadable: readonly { readonly key: string; readonly node: number | null; readonly error: ErrorJson }[];
  /** By name, without their scopes. */
  readonly sequences: readonly SequenceSummary[];
}

/** Writes nothing. @throws `NOT_INITIALIZED`, `STORE_DAMAGED`, and `LAYOUT_MISMATCH` if `shape` differs. */
export function* reportNodes(namespace: string, runtime: Runtime, shape?: Shape): Steps<NodesReport> {
  const opened = yield* openNamespace({ namespace, shape, create: false }, runtime);
  return yield* reportOpened(namespace, opened, runtime);
}

export function* reportOpened(namespace: string, opened: Namespace, runtime: Runtime): Steps<NodesReport> {
  const nowMs = (yield* now()) ?? runtime.wallMs();
  const { shape } = opened;
  const meta = opened.meta.record;
  const { leasable, floor } = meta;
  const nowTick = tickAt(shape, nowMs);
  const records = yield* listNodes(namespace, (node) => contains(leasable, node));
  const closed = records.of(
    (node) => isReservedNode(meta, node) && isClosedForGood(shape, records.readable.get(node)?.record),
  );
  const isComplete = (range: NodeRange) =>
    closed.of((node) => contains(range, node)).readable.size === nodesOf(range).size;
  const isAsReleased = (node: number, { from, frontier }: NodeRecord) =>
    from > frontier && frontier >= 0 && frontier <= releasedFloor(meta, rangeOf({ node }));
  const nodes = [...records.readable]
    .filter(([node, { record }]) => !closed.readable.has(node) && !isAsReleased(node, record))
    .sort(([a], [b]) => a - b)
    .map(([node, { record }]) => reportNode(shape, meta, node, record, nowTick));

  const all = poolOf(meta);
  const inPool = records.of((node) => includes(all, node));
  const plan = planClaim({ nodes: all, records: inPool, floor, nowTick, longAgoTick: nowTick });
  const count = (wanted: NodeReport["state"]) =>
    nodes.filter(({ node, state }) => state === wanted && includes(all, node)).length;
  const pool = {
    total: all.size,
    held: count("held") + inPool.unreadable.length,
    expired: count("expired"),
    free: "free" in plan ? plan.free : 0,
    freeAt: "free" in plan || !Number.isFinite(plan.freeAtTick) ? null : showTime(tickStartMs(shape, plan.freeAtTick)),
  };
  return {
    namespace,
    now: showTime(nowMs),
    ...settingsOf(meta, shape),
    barredBy: floor < nowTick ? null : isBarredByTakeover(meta, shape) ? "takeover" : "operator",
    pool,
    nodes,
    reservedNodes: reportReservedNodes(shape, meta).map((entry) => ({
      ...entry,
      complete: isComplete(rangeOf(entry)),
    })),
    releases: meta.releases?.map((release) => reportRelease(shape, release)) ?? [],
    unreadable: records.unreadable.map(({ key, node = null, error }) => ({ key, node, error: error.toJSON() })),
    sequences: yield* listSequences(namespace, meta),
  };
}

/** Whether a node's own record leaves no tick to grant. Every release's fence keeps it so. */
export function isClosedForGood({ lastTick }: Shape, record: NodeRecord | undefined): boolean {
  return record?.state === "closed" && record.frontier >= lastTick;
}

export function reportReservedNodes(shape: Shape, { reservedNodes = [] }: Meta): ReservedNode[] {
  return reservedNodes.map((entry) => reportReservedNode(shape, entry)).sort((a, b) => a.node - b.node);
}

export function reportReservedNode(shape: Shape, { node, last, name, from }: Reservation): ReservedNode {
  const nodes = { node, ...(last !== undefined && { last }), fields: fieldsOf(shape, node) };
  return { ...nodes, name, from: showTime(tickStartMs(shape, from)) };
}

export function reportRelease(shape: Shape, release: Release): ReservedNode {
  return reportReservedNode(shape, { ...release, from: release.floor + 1 });
}

export function showReservedNodes(reservedNodes: readonly ReservedNode[]): string {
  return reservedNodes.map((entry) => `${spellNodes(entry)} for "${entry.name}"`).join(", ");
}

/** As `graupel reserve --node` spells them. */
export function spellNodes({ node, last }: NamedNodes): string {
  return last === undefined ? `${node}` : `${node}-${last}`;
}

export function showNodes(nodes: NamedNodes, word: "Node" | "node"): string {
  return `${word}${nodes.last === undefined ? "" : " range"} ${spellNodes(nodes)}`;
}

function fieldsOf(shape: Shape, node: number): Record<string, number> {
  const placed = placeNode(shape, node);
  return Object.fromEntries(shape.nodeFields.map((field) => [field.name, readField(field, placed)]));
}

function reportNode(shape: Shape, meta: Meta, node: number, record: NodeRecord, nowTick: number): NodeReport {
  const { state, from, frontier, owner, short, maxLagMs, claimedMs, renewedMs, closedMs, fenced } = record;
  const timeOf = (ms: unknown) => (isIntegerFrom(0, ms) ? showTime(ms) : null);
  const takenToTick = Math.max(frontier, floorOf(meta, node, record));
  return {
    node,
    fields: fieldsOf(shape, node),
    state: state === "held" && frontier < nowTick ? "expired" : state,
    from: showTime(tickStartMs(shape, from)),
    until: timeAfter(shape, frontier),
    claimedAt: timeOf(claimedMs),
    renewedAt: timeOf(renewedMs),
    closedAt: timeOf(closedMs),
    // No claim starts ahead of the clock, so an empty grant there is a fence's.
    fenced: fenced === true || (from > frontier && frontier >= nowTick && owner === null),
    freeAt: takenToTick < nowTick ? null : timeAfter(shape, takenToTick),
    short: short === "on-demand" || short === "fallback" ? short : null,
    maxLagMs: isIntegerFrom(0, maxLagMs) ? maxLagMs : 0,
    owner: owner && { host: owner.host, pid: owner.pid },
  };
}
