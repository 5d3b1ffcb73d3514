// `graupel reserve`: sets a node or a range aside. Safe to repeat and to race.
//
// `meta` names the nodes and their user, which settles races between commands. Then each node's own record is closed
// at the layout's last tick, which settles the race with a claim or a renewal that was already under way.
import { checkInteger } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { showDuration, showTime } from "../core/show.ts";
import { sleep } from "../core/wait.ts";
import { chosenNode, type NodeChoice } from "../layout/node-choice.ts";
import { contains, covers, includes, meet, type NodeRange, nodesOf, without } from "../layout/node-set.ts";
import type { Shape } from "../layout/shape.ts";
import { spellLayout } from "../layout/spelling.ts";
import { checkedTickAt, tickStartMs } from "../layout/timeline.ts";
import { listNodes, type NodeRecord, type NodeRecords } from "../lease/node-record.ts";
import { leaseFloor, type Meta, ordinaryOf } from "../namespace/meta.ts";
import {
  isReservedNode,
  type NamedNodes,
  type Reservation,
  rangeOf,
  releasedFloor,
} from "../namespace/reserved-nodes.ts";
import { type NamespaceView, openInTerm } from "../namespace/view.ts";
import { now, type Steps } from "../records/steps.ts";
import type { ReserveNodeResult } from "./api.ts";
import { isClosedForGood, reportReservedNode, showNodes } from "./nodes.ts";
import type { AdminRequest, AdminTarget } from "./options.ts";
import { closeNodes, keptChanging, MAX_ENTRIES, MAX_PASSES, nodesIn, readNodes } from "./reserved-records.ts";
import { poolOf, showRange, timeAfter } from "./settings.ts";

interface ReserveNodeRequest extends AdminRequest {
  readonly name: string;
  readonly node: NodeChoice | undefined;
  readonly last?: NodeChoice | undefined;
}

/** Each node costs a record. */
const MAX_RANGE = 8192;
const MAX_WAIT_MS = 600_000;

/** @throws `INVALID_NODE`, `SETTINGS_MISMATCH`, `NODES_EXHAUSTED`, `LIMIT_EXCEEDED`, `NOT_INITIALIZED` */
export async function reserveAndWait(
  { perform, signal }: Pick<AdminTarget, "perform" | "signal">,
  request: ReserveNodeRequest,
  runtime: Runtime,
): Promise<ReserveNodeResult> {
  const endMs = runtime.monotonicMs() + MAX_WAIT_MS;
  for (let created = false; ; ) {
    const { waitMs, ...result } = await perform(reserveNode(request, runtime));
    created ||= result.created;
    if (waitMs <= 0) return { ...result, created };
    if (runtime.monotonicMs() + waitMs > endMs) {
      const message = `${showNodes(result, "Node")} is set aside, but may be leased for another ${showDuration(waitMs)}. Run this command again at ${result.from}, and let nothing use the range before that has succeeded.`;
      throw new GraupelError("NODES_EXHAUSTED", message, { retryAfterMs: waitMs });
    }
    await sleep(runtime, waitMs, signal);
  }
}

/** If `waitMs` is above 0, the result must not be used: wait that long, and run this again. */
function* reserveNode(
  request: ReserveNodeRequest,
  runtime: Runtime,
): Steps<ReserveNodeResult & { readonly waitMs: number }> {
  const { namespace, name } = request;
  const view = yield* openInTerm(namespace, request.shape, runtime);
  const { shape, takeoverId } = view;
  const asked = askedNodes(shape, request);
  const nowMs = (yield* now()) ?? runtime.wallMs();
  const nowTick = checkedTickAt(shape, nowMs);
  let created = false;
  /** The nodes that are still to be closed, and what `meta` said when the others were. */
  let open: number[] | undefined;
  let basis = basisOf(view.meta);

  for (let passes = 0; passes < MAX_PASSES; passes++) {
    if (basis !== basisOf(view.meta)) [open, basis] = [undefined, basisOf(view.meta)];
    const known = entryOf(view.meta, name);
    const wanted = asked ?? { node: known?.node ?? (yield* pickNode(view, name, nowTick)), name };
    const nodes = open ?? nodesIn(rangeOf(wanted));
    const records = yield* readNodes(namespace, nodes);
    if (known === undefined && wanted.last !== undefined) yield* checkRoom(view, rangeOf(wanted), nowTick);
    // Read second, so that it explains a record which another run has just closed.
    yield* view.refresh();

    const plan = { namespace, shape, wanted, nodes, records, nowTick };
    let addsName = false;
    const meta = yield* view.update((meta) => {
      // The last call's result is the one that the store acknowledged.
      addsName = entryOf(meta, name) === undefined;
      const isPickTaken = (asked ?? known) === undefined && rivalOf(meta, wanted) !== undefined;
      return isPickTaken || basisOf(meta) !== basis ? meta : withReservation(meta, plan);
    });
    const entry = entryOf(meta, name, wanted);
    if (entry === undefined || basisOf(meta) !== basis) continue;
    created ||= addsName;

    // Each swap expects the very record that `entry.from` was worked out from, so no later grant can hide below it.
    const frontierOver = (record: NodeRecord | undefined) => Math.max(shape.lastTick, record?.frontier ?? -1);
    const closing = { nodes, records, frontierOver, note: `reserved for ${name}` };
    open = yield* closeNodes(view, closing, (meta) => basisOf(meta) === basis);
    if (open?.length !== 0) continue;
    // Records that were closed before a takeover may hide grants that it lost: where no swap is guarded, those of the
    // old server, and those after a release that it lost too. A single node otherwise keeps its first moment.
    const mindsFloor = entry.last !== undefined || view.takeoverId !== takeoverId;
    const safe = { ...entry, from: Math.max(entry.from, mindsFloor ? meta.floor + 1 : 0) };
    const result = { ...reportReservedNode(shape, safe), created };
    if (safe.last === undefined) return { ...result, waitMs: 0 };
    const waitMs = mayBeLeased(meta, safe, nowTick) ? tickStartMs(shape, safe.from) - nowMs : 0;
    return { ...result, init: initCommand(view, safe), waitMs };
  }
  throw keptChanging(namespace);
}

/** A takeover may have lost the records that were read or closed before it, and a release may have opened them. */
function basisOf({ term, releases }: Meta): string {
  return JSON.stringify([term?.takeover?.id, releases]);
}

/** Sets another store up on a range. No floor binds a backfill, so it gets no nodes for that. */
function initCommand({ name, shape }: NamespaceView, entry: Reservation): string {
  const namespace = `--namespace ${name} --layout ${spellLayout(shape.definition)}`;
  const command = `graupel init --store "$NEW_STORE" ${namespace} --leasable ${showRange(rangeOf(entry))} --backfill none`;
  return entry.from === 0 ? command : `${command} --floor ${showTime(tickStartMs(shape, entry.from - 1))}`;
}

function askedNodes(shape: Shape, { name, node, last }: ReserveNodeRequest): NamedNodes | undefined {
  if (node === undefined && last === undefined) return undefined;
  const first = chosenNode(shape, node as NodeChoice);
  if (last === undefined) return { node: first, name };
  const highest = Math.min(first + MAX_RANGE, shape.nodeCount) - 1;
  const end = typeof last === "object" ? chosenNode(shape, last) : last;
  return { node: first, last: checkInteger("The range's last node", end, first, highest, "INVALID_NODE"), name };
}

/**
 * Until its lease ends, a holder that has not heard of the reservation would keep its node through a failover that lost
 * that. A floor with no takeover is `init`'s, and no lease lies below it.
 */
function mayBeLeased({ floor, term }: Meta, { from }: Reservation, nowTick: number): boolean {
  return from > nowTick && (from > floor + 1 || Boolean(term?.takeover));
}

interface ReservationPlan {
  readonly namespace: string;
  readonly shape: Shape;
  readonly wanted: NamedNodes;
  /** Those that are still to be closed, and what their keys hold. */
  readonly nodes: readonly number[];
  readonly records: NodeRecords;
  readonly nowTick: number;
}

/** A name has one entry, unless the store forgot it and the name was given another before a client put it back. */
function entryOf({ reservedNodes = [] }: Meta, name: string, nodes?: NamedNodes): Reservation | undefined {
  return reservedNodes.find((it) => it.name === name && (!nodes || (it.node === nodes.node && it.last === nodes.last)));
}

/** An entry that gives one of the nodes another name, or else the name other nodes. */
function rivalOf(meta: Meta, wanted: NamedNodes): Reservation | undefined {
  const other = meta.reservedNodes?.find((it) => it.name !== wanted.name && meet(rangeOf(it), rangeOf(wanted)));
  return other ?? (entryOf(meta, wanted.name, wanted) ? undefined : entryOf(meta, wanted.name));
}

/** `meta` with an entry for the nodes, whose `from` lies past every tick that was used on them, or may have been. */
function withReservation(meta: Meta, plan: ReservationPlan): Meta {
  const { namespace, shape, wanted, nodes, records } = plan;
  const { reservedNodes = [] } = meta;
  const rival = rivalOf(meta, wanted);
  if (rival !== undefined) {
    const message = `${showNodes(rival, "Node")} of "${namespace}" is reserved for "${rival.name}", and this command asks for ${showNodes(wanted, "node")} for "${wanted.name}". A name has one reservation, and a node one name, until "graupel reserve --release".`;
    throw new GraupelError("SETTINGS_MISMATCH", message);
  }
  const open = nodes.map((node) => records.readable.get(node)?.record).filter((it) => !isClosedForGood(shape, it));
  const frontiers = open.map((record) => record?.frontier ?? -1);
  const from = Math.max(leaseFloor(meta), releasedFloor(meta, rangeOf(wanted)), ...frontiers) + 1;
  const entry = entryOf(meta, wanted.name, wanted);
  if (entry === undefined) {
    checkReservable(meta, plan);
    return { ...meta, reservedNodes: [...reservedNodes, { ...wanted, from }] };
  }
  if (open.length === 0 || from <= entry.from) return meta;
  return { ...meta, reservedNodes: reservedNodes.map((other) => (other === entry ? { ...entry, from } : other)) };
}

function checkReservable(meta: Meta, { namespace, shape, wanted, records, nowTick }: ReservationPlan): void {
  const range = rangeOf(wanted);
  const subject = `${showNodes(wanted, "Node")} of "${namespace}"`;
  if (!covers(ordinaryOf(meta), range)) {
    const message = `${subject} cannot be reserved. Choose ${wanted.last === undefined ? "one of" : "within"} ${showRange(ordinaryOf(meta))}: the others are kept for generators without a lease or for backfill, or are never used.`;
    throw new GraupelError("INVALID_NODE", message);
  }
  if (without(poolOf(meta), range).size === 0) {
    const message = `${subject} is the last that generators can lease, so it cannot be reserved. Use a layout with more nodes, or reserve fewer.`;
    throw new GraupelError("LIMIT_EXCEEDED", message);
  }
  if ((meta.reservedNodes?.length ?? 0) >= MAX_ENTRIES) {
    const message = `A namespace has ${MAX_ENTRIES} reserved nodes or ranges at most, and "${namespace}" has them all. Release some, and reserve a range in their place.`;
    throw new GraupelError("LIMIT_EXCEEDED", message);
  }
  for (const [node, { record }] of records.readable) {
    if (isClosedForGood(shape, record)) {
      const message = `Node ${node} of "${namespace}" is granted until the layout ends. Choose another.`;
      throw new GraupelError("INVALID_NODE", message);
    }
    // A range seldom has no holder, and those move to other nodes. One that is pinned would be locked out.
    if (isLeased(record, nowTick) && (wanted.last === undefined || record.pinned === true)) {
      const message = `Node ${node} of "${namespace}" is leased until ${timeAfter(shape, record.frontier)}, and longer if its holder renews${record.pinned === true ? ", which is pinned" : ""}. Close that generator first, or choose another node.`;
      throw new GraupelError("NODES_EXHAUSTED", message);
    }
  }
}

function isLeased({ state, frontier }: NodeRecord, nowTick: number): boolean {
  return state === "held" && frontier >= nowTick;
}

/** The holders in a range need nodes to move to. */
function* checkRoom({ name, meta }: NamespaceView, range: NodeRange, nowTick: number): Steps<void> {
  const pool = poolOf(meta);
  const { readable } = yield* listNodes(name, (node) => includes(pool, node));
  const leases = [...readable.values()].filter(({ record }) => isLeased(record, nowTick)).length;
  const left = without(pool, range).size;
  if (left === 0 || leases <= left) return;
  const message = `"${name}" has ${leases} leases, and ${showRange(range)} would leave room for ${left}. Reserve fewer nodes, or close generators first.`;
  throw new GraupelError("LIMIT_EXCEEDED", message);
}

/**
 * A node that was never used, or else a free one. The search starts where the name says, in the top quarter of the
 * nodes, which limits the harm if the store forgets: the same name is likely to get the same node again, and another
 * name is not.
 */
function* pickNode({ name: namespace, meta }: NamespaceView, name: string, nowTick: number): Steps<number> {
  const ordinary = ordinaryOf(meta);
  const size = nodesOf(ordinary).size;
  const { readable, unreadable } = yield* listNodes(namespace, (node) => contains(ordinary, node));
  const start = hashOf(name) % Math.ceil(size / 4);
  let free: number | undefined;
  for (let index = 0; index < size; index++) {
    const node = ordinary.last - ((start + index) % size);
    if (isReservedNode(meta, node) || unreadable.some((record) => record.node === node)) continue;
    const record = readable.get(node)?.record;
    if (record === undefined) return node;
    // A fence closes every node at the floor.
    if (record.frontier < nowTick || (record.state === "closed" && record.frontier <= meta.floor)) free ??= node;
  }
  if (free !== undefined) return free;
  const message = `No node of "${namespace}" is free to be reserved. Close a generator, and try again.`;
  throw new GraupelError("NODES_EXHAUSTED", message);
}

/** FNV-1a. It must never change, or a name would no longer find the node that a store forgot. */
function hashOf(name: string): number {
  return [...name].reduce((hash, letter) => Math.imul(hash ^ letter.charCodeAt(0), 0x01000193), 0x811c9dc5) >>> 0;
}
