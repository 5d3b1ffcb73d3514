// The grant protocol: claim, renew, lose, close. It has no timers and no waits; lease.ts decides when it runs.
import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { showDuration } from "../core/show.ts";
import { includes, type NodeSet, within } from "../layout/node-set.ts";
import { checkedTickAt, type Timeline, tickAt, tickStartMs } from "../layout/timeline.ts";
import { type Meta, notInitialized, readMeta } from "../namespace/meta.ts";
import type { Stored } from "../records/record.ts";
import type { Steps } from "../records/steps.ts";
import { Write } from "../records/write.ts";
import type { CheckedClock } from "./checked-clock.ts";
import type { LeaseEvent } from "./events.ts";
import {
  listNodes,
  type NodeRecord,
  NodeRecords,
  nodeKey,
  nodesThatFencesRead,
  type Owner,
  type Unreadable,
} from "./node-record.ts";
import { planClaim } from "./plan.ts";

/** The ticks `from` to `frontier`, both included, on one node. No two grants on a node share a tick. */
export interface Grant {
  readonly node: number;
  readonly from: number;
  readonly frontier: number;
}

/** Whoever mints in the grants. */
export interface Holder {
  accept(grant: Grant): void;
  drop(): void;
  /** No ID has a later tick. */
  readonly highestTick: number;
}

export interface ProtocolSettings {
  readonly runtime: Runtime;
  readonly namespace: string;
  /** As it was read on opening. */
  readonly meta: Meta;
  readonly timeline: Timeline;
  /** The nodes that the holder would take, leasable or not. */
  readonly nodes: NodeSet;
  readonly owner: Owner | null;
  readonly emit: (event: LeaseEvent) => void;
}

/** The last record that the store acknowledged to us, and the floor when it was claimed. */
interface Held extends Stored<NodeRecord> {
  readonly node: number;
  readonly floor: number;
}

/** A write whose fate is not yet known. There is at most one. */
interface Pending {
  readonly node: number;
  readonly write: Write<NodeRecord>;
  /** Set if a fence may have missed this write: the floor that it went by. */
  readonly floor: number | undefined;
}

const MAX_CONFLICTS_A_CLAIM = 32;
/** At or below this share of free nodes, a pool is running short. */
export const LOW_POOL_SHARE = 0.2;

/** Run one of `extend` and `release` at a time. Either may fail at any call, and be run again. */
export class Protocol {
  claims = 0;
  renewals = 0;
  readonly #holder: Holder;
  readonly #settings: ProtocolSettings;
  readonly #clock: CheckedClock;
  readonly #reserveMs: () => number;
  readonly #reportedKeys = new Set<string>();
  #held: Held | undefined;
  #pending: Pending | undefined;
  /** Spares the first claim from reading what was read a moment before. */
  #freshMeta: Meta | undefined;
  #lastFree: number | undefined;
  #stopped = false;

  constructor(holder: Holder, settings: ProtocolSettings, clock: CheckedClock, reserveMs: () => number) {
    this.#holder = holder;
    this.#settings = settings;
    this.#clock = clock;
    this.#reserveMs = reserveMs;
    this.#freshMeta = settings.meta;
  }

  /** Whether `extend` would gain a tick at this reading. */
  canExtend(nowMs: number): boolean {
    return this.#held === undefined || this.#frontierAt(nowMs) > this.#held.record.frontier;
  }

  /** Gets a grant that reaches a full reserve ahead: on the same node if it is still ours, else on any. */
  *extend(): Steps<void> {
    yield* this.#settle();
    yield* this.#renew();
    if (this.#held === undefined) yield* this.#claim();
  }

  /** Keeps an `extend` that is under way from starting another write. */
  stop(): void {
    this.#stopped = true;
  }

  /** Hands back the ticks above the highest used. The holder must have stopped for good. */
  *release(): Steps<void> {
    yield* this.#settle();
    const held = this.#held;
    if (held === undefined) return;
    const { node, record } = held;
    const frontier = Math.max(record.from - 1, Math.min(this.#holder.highestTick, record.frontier));
    const closed = { ...record, state: "closed", frontier } as const;
    const outcome = yield* this.#prepare(node, held, closed).send();
    // There is nothing left to hand back. This very write may have landed, so others may hold what it gave up.
    if (!outcome.acknowledged) this.#examine({ ...held, record: closed }, outcome.found);
  }

  *#renew(): Steps<void> {
    const held = this.#held;
    if (held === undefined || this.#stopped) return;
    const frontier = Math.max(held.record.frontier, this.#frontierAt(yield* this.#clock.read()));
    const write = this.#prepare(held.node, held, { ...held.record, frontier });
    const fencesMayMiss = held.node > nodesThatFencesRead(this.#settings.meta.leasable).last;
    this.#pending = { node: held.node, write, floor: fencesMayMiss ? held.floor : undefined };
    yield* this.#settle();
  }

  *#claim(): Steps<void> {
    if (this.#stopped) return;
    const { namespace, timeline, runtime, owner } = this.#settings;
    const fresh = this.#freshMeta;
    this.#freshMeta = undefined;
    const { floor, leasable, maxReserveMs } = fresh ?? (yield* this.#readMeta());
    const nodes = within(this.#settings.nodes, leasable);
    this.#clock.distrust();
    yield* this.#clock.read();

    for (let conflicts = 0; conflicts < MAX_CONFLICTS_A_CLAIM; conflicts++) {
      const records = yield* listNodes(namespace, (node) => includes(nodes, node));
      const nowMs = yield* this.#clock.read();
      const nowTick = checkedTickAt(timeline, nowMs);
      this.#reportUnreadable(records.unreadable);
      if (this.#stopped) return;
      const longAgoTick = tickAt(timeline, nowMs - maxReserveMs);
      const plan = planClaim({ nodes, records, floor, nowTick, longAgoTick }, conflicts);
      if ("freeAtTick" in plan) {
        if (!Number.isFinite(plan.freeAtTick)) throw records.unreadable.find(({ node }) => node !== undefined)?.error;
        if (floor < nowTick) this.#warnIfLow(0, nodes.size);
        throw this.#noneFree(nodes, tickStartMs(timeline, plan.freeAtTick) - nowMs, floor >= nowTick);
      }

      const node = plan.candidates[Math.floor(runtime.random() * plan.candidates.length)] as number;
      const previous = records.readable.get(node);
      const from = Math.max(previous?.record.frontier ?? -1, floor) + 1;
      const record = { state: "held", from, frontier: this.#frontierAt(nowMs), grant: runtime.nonce(), owner } as const;
      this.#pending = { node, write: this.#prepare(node, previous, record), floor };
      const refused = yield* this.#settle();
      if (this.#held !== undefined) return this.#warnIfLow(plan.free - 1, nodes.size);
      if (!refused) break;
    }
    throw new GraupelError("STORE_UNAVAILABLE", `Others kept changing "${namespace}" while this claim was under way.`);
  }

  /** Learns the fate of the pending write and acts on it. Returns whether another's record stood in its way. */
  *#settle(): Steps<boolean> {
    if (this.#pending === undefined) return false;
    const { node, write, floor } = this.#pending;
    const outcome = yield* write.send();
    // A write that went by the floor from before a fence may cover the ticks of a holder whom the store forgot.
    const fenced = outcome.acknowledged && floor !== undefined && (yield* this.#readMeta()).floor !== floor;
    this.#pending = undefined;

    if (outcome.acknowledged && !fenced) {
      this.#hold({ ...outcome.acknowledged, node, floor: floor ?? -1 });
    } else if (this.#held !== undefined) {
      const held = this.#held;
      this.#held = undefined;
      if (!outcome.acknowledged) this.#examine(held, outcome.found);
      const message = `Node ${node} of "${this.#settings.namespace}" can no longer be renewed.`;
      this.#settings.emit({ type: "lost", level: "warn", message, node });
    }
    return !outcome.acknowledged;
  }

  #hold(stored: Held): void {
    const { node } = stored;
    const renewed = this.#held !== undefined;
    this.#held = stored;
    this.#holder.accept({ node, from: stored.record.from, frontier: stored.record.frontier });
    if (renewed) {
      this.renewals++;
      return;
    }
    this.claims++;
    const message = `Claimed node ${node} of "${this.#settings.namespace}".`;
    this.#settings.emit({ type: "claimed", level: "info", message, node });
  }

  /** The store holds `bytes` in place of our record. Our grant stays good, unless they give its ticks to another. */
  #examine({ node, record: ours }: Held, bytes: string | undefined): void {
    const { namespace, emit } = this.#settings;
    const found = new NodeRecords();
    if (bytes !== undefined) found.add(nodeKey(namespace, node), node, bytes);
    this.#reportUnreadable(found.unreadable);
    if (found.unreadable.length > 0) return;
    const theirs = found.readable.get(node)?.record;
    const grantDropped =
      theirs !== undefined &&
      theirs.grant !== ours.grant &&
      Math.max(theirs.from, ours.from) <= Math.min(theirs.frontier, ours.frontier);
    if (grantDropped) this.#holder.drop();

    if (theirs === undefined || theirs.rev <= ours.rev || grantDropped) {
      const problem = grantDropped ? "grants our ticks to another" : theirs ? "is older than our last" : "is missing";
      const message = `The record of node ${node} of "${namespace}" ${problem}: the store has lost writes, and IDs may repeat. Stop all clients and run "graupel fence".`;
      emit({ type: "store-forgot", level: "alarm", message, node, grantDropped });
    }
  }

  /** One alarm for all that are news, so that a store full of them floods no log. */
  #reportUnreadable(unreadable: readonly Unreadable[]): void {
    const [first, ...others] = unreadable.filter(({ key }) => !this.#reportedKeys.has(key));
    if (first === undefined) return;
    for (const { key } of unreadable) this.#reportedKeys.add(key);
    const more = others.length > 0 ? ` ${others.length} more cannot be read either.` : "";
    const message = `A node whose record cannot be read counts as held. ${first.error.message}${more}`;
    this.#settings.emit({
      type: "record-unreadable",
      level: "alarm",
      message,
      key: first.key,
      error: first.error.toJSON(),
    });
  }

  *#readMeta(): Steps<Meta> {
    const { namespace, meta: first } = this.#settings;
    const meta = (yield* readMeta(namespace))?.record;
    if (meta === undefined) throw notInitialized(namespace);
    const [was, is] = [JSON.stringify(first.layout), JSON.stringify(meta.layout)];
    if (is === was) return meta;
    throw new GraupelError(
      "LAYOUT_MISMATCH",
      `The layout of "${namespace}" changed from ${was} to ${is} while in use.`,
    );
  }

  #prepare(node: number, previous: Stored<NodeRecord> | undefined, record: NodeRecord): Write<NodeRecord> {
    return new Write(nodeKey(this.#settings.namespace, node), previous, record, this.#settings.runtime);
  }

  #frontierAt(nowMs: number): number {
    const { timeline } = this.#settings;
    return tickAt(timeline, nowMs) + Math.ceil(this.#reserveMs() / timeline.tickMs);
  }

  #warnIfLow(free: number, total: number): void {
    const news = free !== this.#lastFree;
    this.#lastFree = free;
    if (!news || total === 1 || free > total * LOW_POOL_SHARE) return;
    const message = `Only ${free} of ${total} nodes of "${this.#settings.namespace}" are free.`;
    this.#settings.emit({ type: "nodes-low", level: "warn", message, free, total });
  }

  #noneFree(nodes: NodeSet, retryAfterMs: number, belowFloor: boolean): GraupelError {
    const [name, wait] = [`"${this.#settings.namespace}"`, showDuration(retryAfterMs)];
    const message = belowFloor
      ? `Namespace ${name} is fenced for another ${wait}: no grant may start before its floor.`
      : nodes.size === 1
        ? `Node ${nodes.at(0)} of ${name} is held, and frees up in ${wait} unless its holder renews. Check that no other process asks for the same node.`
        : `All ${nodes.size} nodes of ${name} are held; the first frees up in ${wait} unless its holder renews. Close generators on shutdown, or widen the node field.`;
    return new GraupelError("NODES_EXHAUSTED", message, { retryAfterMs });
  }
}
