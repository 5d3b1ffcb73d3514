// `graupel reserve`: sets a node aside for good. Safe to repeat and to race.
//
// It writes two records. `meta` names the node and its user, which settles races between commands. Then the node's own
// record is closed at the layout's last tick, which settles the race with a claim that was already under way.
import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { chosenNode, type NodeChoice } from "../layout/node-choice.ts";
import { contains } from "../layout/node-set.ts";
import type { Shape } from "../layout/shape.ts";
import { checkedTickAt } from "../layout/timeline.ts";
import { listNodes, type NodeRecord, nodeKey, parseNode } from "../lease/node-record.ts";
import { leaseFloor, type Meta, ordinaryOf, type ReservedNodeEntry } from "../namespace/meta.ts";
import { isReservedNode } from "../namespace/reserved-nodes.ts";
import { type NamespaceView, openInTerm } from "../namespace/view.ts";
import { get, now, type Steps } from "../records/steps.ts";
import { Write } from "../records/write.ts";
import type { ReserveNodeResult } from "./api.ts";
import { isClosedForGood, reportReservedNode } from "./nodes.ts";
import type { AdminRequest } from "./options.ts";
import { poolOf, showRange, timeAfter } from "./settings.ts";

interface ReserveNodeRequest extends AdminRequest {
  readonly name: string;
  readonly node: NodeChoice | undefined;
}

/** Every swap on a store with terms carries the whole of `meta`, so it must stay small. */
const MAX_RESERVED_NODES = 64;
const MAX_CONFLICTS = 32;

/** @throws `INVALID_NODE`, `SETTINGS_MISMATCH`, `NODES_EXHAUSTED`, `LIMIT_EXCEEDED`, `NOT_INITIALIZED` */
export function* reserveNode(request: ReserveNodeRequest, runtime: Runtime): Steps<ReserveNodeResult> {
  const { namespace, name } = request;
  const view = yield* openInTerm(namespace, request.shape, runtime);
  const { shape } = view;
  const asked = request.node === undefined ? undefined : chosenNode(shape, request.node);
  const nowTick = checkedTickAt(shape, (yield* now()) ?? runtime.wallMs());
  let created = false;

  for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
    const node = asked ?? entryOf(view.meta, name)?.node ?? (yield* pickNode(view, name, nowTick));
    const key = nodeKey(namespace, node);
    const bytes = yield* get(key);
    const previous = bytes === undefined ? undefined : parseNode(key, bytes);
    // Read second, so that it explains a record which another run has just closed.
    yield* view.refresh();

    const reservation = { namespace, shape, name, node, record: previous?.record, nowTick };
    let addsName = false;
    const meta = yield* view.update((meta) => {
      // The last call's result is the one that the store acknowledged.
      addsName = entryOf(meta, name) === undefined;
      // Another run has taken the name or the node that was picked here.
      if (asked === undefined && rivalOf(meta, reservation) !== undefined) return meta;
      return withReservedNode(meta, reservation);
    });
    const entry = entryOf(meta, name, node);
    if (entry === undefined) continue;
    created ||= addsName;

    // The swap expects the very record that `entry.from` was worked out from, so no later grant can hide below it.
    const frontier = Math.max(shape.lastTick, previous?.record.frontier ?? -1);
    const owner = { host: `(reserved for ${name})`, pid: 0 };
    const closed = { state: "closed", from: frontier + 1, frontier, grant: runtime.nonce(), owner } as const;
    if ((yield* new Write(key, previous, closed, view.writer()).send()).acknowledged) {
      return { ...reportReservedNode(shape, entry), created };
    }
  }
  throw new GraupelError("STORE_UNAVAILABLE", `Others kept changing "${namespace}" while a node was reserved in it.`);
}

interface Reservation {
  readonly namespace: string;
  readonly shape: Shape;
  readonly name: string;
  readonly node: number;
  /** What the node's key holds. */
  readonly record: NodeRecord | undefined;
  readonly nowTick: number;
}

/** A name has one node, unless the store forgot it and the name was given another before a client put it back. */
function entryOf({ reservedNodes = [] }: Meta, name: string, node?: number): ReservedNodeEntry | undefined {
  return reservedNodes.find((entry) => entry.name === name && (node === undefined || entry.node === node));
}

/** The entry that gives the name another node, or the node another name. */
function rivalOf(meta: Meta, { name, node }: Reservation): ReservedNodeEntry | undefined {
  if (entryOf(meta, name, node) !== undefined) return undefined;
  return meta.reservedNodes?.find((entry) => entry.name === name || entry.node === node);
}

/** `meta` with an entry for the node, whose `from` lies past every tick that was granted on it, or may have been. */
function withReservedNode(meta: Meta, reservation: Reservation): Meta {
  const { shape, name, node, record } = reservation;
  const { reservedNodes = [] } = meta;
  const from = Math.max(leaseFloor(meta), record?.frontier ?? -1) + 1;
  const entry = entryOf(meta, name, node);
  if (entry === undefined) {
    checkReservable(meta, reservation);
    return { ...meta, reservedNodes: [...reservedNodes, { node, name, from }] };
  }
  if (isClosedForGood(shape, record) || from <= entry.from) return meta;
  return { ...meta, reservedNodes: reservedNodes.map((other) => (other === entry ? { ...entry, from } : other)) };
}

function checkReservable(meta: Meta, reservation: Reservation): void {
  const { namespace, shape, name, node, record, nowTick } = reservation;
  const { reservedNodes = [] } = meta;
  const subject = `Node ${node} of "${namespace}"`;
  const rival = rivalOf(meta, reservation);
  if (rival !== undefined) {
    const message = `Node ${rival.node} of "${namespace}" is reserved for "${rival.name}", and this command asks for node ${node} for "${name}". A name has one node, and a node one name, for good.`;
    throw new GraupelError("SETTINGS_MISMATCH", message);
  }
  if (!contains(ordinaryOf(meta), node)) {
    const message = `${subject} cannot be reserved. Choose one of ${showRange(ordinaryOf(meta))}: the others are spare, or kept for backfill, or never leased.`;
    throw new GraupelError("INVALID_NODE", message);
  }
  if (poolOf(meta).size <= 1) {
    const message = `${subject} is the last that generators can lease, so it cannot be reserved. Use a layout with more nodes.`;
    throw new GraupelError("LIMIT_EXCEEDED", message);
  }
  if (reservedNodes.length >= MAX_RESERVED_NODES) {
    const message = `A namespace has ${MAX_RESERVED_NODES} reserved nodes at most, and "${namespace}" has them all. To keep a whole range apart, set a namespace up with "graupel init --leasable".`;
    throw new GraupelError("LIMIT_EXCEEDED", message);
  }
  if (isClosedForGood(shape, record)) {
    throw new GraupelError("INVALID_NODE", `${subject} is granted until the layout ends. Choose another.`);
  }
  // Its holder may be pinned to it, and would be locked out for good.
  if (record?.state === "held" && record.frontier >= nowTick) {
    const message = `${subject} is leased until ${timeAfter(shape, record.frontier)}, and longer if its holder renews. Close that generator first, or choose another node.`;
    throw new GraupelError("NODES_EXHAUSTED", message);
  }
}

/**
 * A node that was never used, or else a free one. The search starts where the name says, in the top quarter of the
 * nodes, which limits the harm if the store forgets: the same name is likely to get the same node again, and another
 * name is not.
 */
function* pickNode({ name: namespace, meta }: NamespaceView, name: string, nowTick: number): Steps<number> {
  const ordinary = ordinaryOf(meta);
  const size = ordinary.last - ordinary.first + 1;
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
