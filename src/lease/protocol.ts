// The protocol of a lease: claim, renew, lose, release. It has no timers and no waits; lease.ts decides when it runs.
import { GraupelError } from "../core/errors.ts";
import { pickAtRandom } from "../core/runtime.ts";
import { contains, includes } from "../layout/node-set.ts";
import { tickAt, tickStartMs } from "../layout/timeline.ts";
import type { Stored } from "../records/record.ts";
import { get, type Steps } from "../records/steps.ts";
import { type Outcome, Write } from "../records/write.ts";
import type { GrantContext } from "./grant.ts";
import { allHeld, barred } from "./no-node.ts";
import { listNodes, type NodeRecord, nodeKey, nodesThatFencesRead, recordsOf } from "./node-record.ts";
import { carriesOver, nodesToLease, type Pool, planClaim, poolAt } from "./plan.ts";

/** The last record that the store acknowledged to us, and what of the namespace it went by. */
interface Held extends Stored<NodeRecord> {
  readonly node: number;
  readonly floor: number;
  readonly takeoverId: string | undefined;
}

/** A write whose fate is not yet known. There is at most one. */
interface Pending {
  readonly node: number;
  readonly record: NodeRecord;
  readonly write: Write<NodeRecord>;
  /** What of the namespace it went by. */
  readonly floor: number;
  readonly takeoverId: string | undefined;
}

const MAX_CONFLICTS_A_CLAIM = 32;
/** At or below this share of free nodes, a pool is running short. */
export const LOW_POOL_SHARE = 0.2;

/** Run one of `extend` and `release` at a time. Either may fail at any call, and be run again. */
export class Protocol {
  claims = 0;
  renewals = 0;
  /** How many nodes were held at its last claim, its own included. */
  fleetSize = 1;
  readonly #context: GrantContext;
  readonly #reserveMs: () => number;
  #held: Held | undefined;
  #pending: Pending | undefined;
  /** Spares the first claim from reading what the opening read a moment before. */
  #metaIsFresh = true;
  #lastFree: number | undefined;
  #stopped = false;

  constructor(context: GrantContext, reserveMs: () => number) {
    this.#context = context;
    this.#reserveMs = reserveMs;
  }

  /** Whether `extend` would gain a tick at this reading. */
  canExtend(nowMs: number): boolean {
    return this.#held === undefined || this.#frontierAt(nowMs) > this.#held.record.frontier;
  }

  /**
   * Gets a grant that reaches a full reserve ahead: on the same node if it is still ours, else on any.
   * Returns why not, if no node is free.
   */
  *extend(): Steps<GraupelError | undefined> {
    yield* this.#settle();
    yield* this.#renew();
    // A renewal is how a holder finds out about a takeover.
    if (this.#isFromEarlierTerm(this.#held)) yield* this.#renew();
    if (this.#isFromEarlierTerm(this.#held)) throw this.#disturbed();
    return this.#held === undefined ? yield* this.#claim() : undefined;
  }

  /** Keeps an `extend` that is under way from starting another write. */
  stop(): void {
    this.#stopped = true;
  }

  /** Ends the holder's grant, and hands back the ticks above the highest used. */
  *release(): Steps<void> {
    yield* this.#settle();
    const { holder, runtime } = this.#context;
    holder.drop();
    // A takeover has barred those ticks anyway.
    if (this.#isFromEarlierTerm(this.#held)) this.#held = undefined;
    if (this.#held === undefined) return;
    const { node, record, floor } = this.#held;
    const frontier = Math.max(record.from - 1, Math.min(holder.highestTick, record.frontier));
    yield* this.#write(node, this.#held, { ...record, state: "closed", frontier, closedMs: runtime.wallMs() }, floor);
  }

  *#renew(): Steps<void> {
    const held = this.#held;
    if (held === undefined || this.#stopped) return;
    const frontier = Math.max(held.record.frontier, this.#frontierAt(yield* this.#context.clock.read()));
    const renewed = { ...held.record, frontier };
    if (this.#isFromEarlierTerm(held)) yield* this.#carryOver(held, renewed);
    else yield* this.#write(held.node, held, renewed, held.floor);
  }

  /** After a takeover, writes our record anew over whatever an earlier term left, if the node is still ours. */
  *#carryOver({ node, record }: Held, renewed: NodeRecord): Steps<void> {
    const { namespace } = this.#context;
    const { readable, unreadable } = recordsOf(namespace.name, node, yield* get(nodeKey(namespace.name, node)));
    this.#context.reportUnreadable(unreadable);
    const [found, takeover] = [readable.get(node), namespace.meta.term?.takeover];
    if (takeover && unreadable.length === 0 && carriesOver(record, found?.record, takeover)) {
      yield* this.#write(node, found, renewed, namespace.meta.floor);
      return;
    }
    this.#held = undefined;
    // What an earlier term left may well be older than our record. Only a later grant on our ticks is a fault.
    if (found !== undefined && found.record.from > record.from) this.#checkOverlap(node, record, found.record);
    this.#reportLost(node);
  }

  *#claim(): Steps<GraupelError | undefined> {
    if (this.#stopped) return undefined;
    const { namespace, clock, runtime, owner, maxLagMs } = this.#context;
    const fresh = this.#metaIsFresh;
    this.#metaIsFresh = false;
    if (!fresh) yield* namespace.refresh();
    clock.distrust();
    yield* clock.read();

    for (let conflicts = 0; conflicts < MAX_CONFLICTS_A_CLAIM; conflicts++) {
      const barredMs = tickStartMs(namespace.shape, namespace.meta.floor + 1) - clock.peek();
      if (namespace.meta.floor >= 0 && barredMs > 0) {
        // Nobody may be writing, and a further failover's bar starts only once it is noticed.
        if (namespace.takeoverId !== undefined) yield* namespace.checkTerm();
        return barred(namespace, barredMs);
      }
      const nodes = nodesToLease(this.#context.nodes, namespace.meta);
      const records = yield* listNodes(namespace.name, (node) => includes(nodes, node));
      const nowMs = yield* clock.read();
      this.#context.reportUnreadable(records.unreadable);
      if (this.#stopped) return undefined;
      const pool = poolAt(namespace, nodes, records, nowMs);
      const plan = planClaim(pool, conflicts);
      if ("freeAtTick" in plan) return this.#noneFree(pool, tickStartMs(namespace.shape, plan.freeAtTick) - nowMs);

      const node = pickAtRandom(runtime, plan.candidates);
      const previous = records.readable.get(node);
      const from = Math.max(previous?.record.frontier ?? -1, pool.floor) + 1;
      const record = { state: "held", from, frontier: this.#frontierAt(nowMs), grant: runtime.nonce(), owner } as const;
      const notes = { claimedMs: runtime.wallMs(), ...(maxLagMs ? { maxLagMs } : {}) };
      yield* this.#write(node, previous, { ...record, ...notes }, pool.floor);
      if (this.#held === undefined) continue;
      this.fleetSize = nodes.size - plan.free + 1;
      this.#warnIfLow(plan.free - 1, nodes.size);
      return undefined;
    }
    throw this.#disturbed();
  }

  #write(node: number, previous: Stored<NodeRecord> | undefined, record: NodeRecord, floor: number): Steps<void> {
    const { namespace } = this.#context;
    const write = new Write(nodeKey(namespace.name, node), previous, record, namespace.writer());
    this.#pending = { node, record, write, floor, takeoverId: namespace.takeoverId };
    return this.#settle();
  }

  /** Learns the fate of the pending write, and acts on it. */
  *#settle(): Steps<void> {
    const [pending, held] = [this.#pending, this.#held];
    if (pending === undefined) return;
    const { node, record, floor, takeoverId } = pending;
    const closing = record.state === "closed";
    const outcome = yield* this.#send(pending);
    const granted = outcome?.acknowledged && !closing && (yield* this.#isAllowed(pending));
    this.#pending = undefined;
    // The holder carries over from its last acknowledged record, unless it may have given that up.
    const carrying = outcome === undefined || (!outcome.acknowledged && this.#isFromEarlierTerm(held));
    if (carrying && !closing) return;
    this.#held = undefined;

    if (outcome?.acknowledged && granted) {
      return this.#hold({ ...outcome.acknowledged, node, floor, takeoverId }, held !== undefined);
    }
    if (held === undefined || outcome === undefined) return;
    // A release may have landed unseen, so others may rightly hold what it gave up.
    const ours = closing ? { ...held.record, frontier: record.frontier } : held.record;
    if (!outcome.acknowledged) this.#examine(node, ours, outcome.found);
    if (!closing) this.#reportLost(node);
  }

  /** Returns nothing if a takeover came first: the write can no longer land, and what the store shows means nothing. */
  *#send(pending: Pending): Steps<Outcome<NodeRecord> | undefined> {
    const { namespace } = this.#context;
    try {
      const outcome = yield* pending.write.send();
      if (outcome.acknowledged || this.#held === undefined) return outcome;
      yield* namespace.failedOverSince(namespace.termKey);
      if (!this.#isFromEarlierTerm(pending)) return outcome;
    } catch (error) {
      if (!this.#isFromEarlierTerm(pending)) throw error;
    }
    return undefined;
  }

  #isFromEarlierTerm(written: Held | Pending | undefined): boolean {
    return written !== undefined && written.takeoverId !== this.#context.namespace.takeoverId;
  }

  /**
   * Whether an acknowledged write stands. One that went by the floor from before a fence may cover the ticks of a
   * holder whom the store forgot. A fence closes the records that it finds, so most renewals need not ask.
   */
  *#isAllowed({ node, floor }: Pending): Steps<boolean> {
    const { namespace, nodes } = this.#context;
    if (this.#held !== undefined && contains(nodesThatFencesRead(namespace.meta.leasable), node)) return true;
    const meta = yield* namespace.refresh();
    return meta.floor === floor && includes(nodesToLease(nodes, meta), node);
  }

  #hold(held: Held, renewed: boolean): void {
    const { holder, namespace, maxLagMs, emit } = this.#context;
    const { node, record } = held;
    this.#held = held;
    // Renewals that succeed never let half the reserve go, and ticks beyond the lag allowed could never be used.
    const keptTicks = Math.floor(Math.min(this.#reserveMs() / 2, maxLagMs ?? 0) / namespace.shape.tickMs);
    const lag = maxLagMs ? { maxMs: maxLagMs, afterTick: record.frontier - keptTicks } : undefined;
    holder.accept({ node, from: record.from, frontier: record.frontier, lag });
    if (renewed) {
      this.renewals++;
      return;
    }
    this.claims++;
    emit({ type: "claimed", level: "info", message: `Claimed node ${node} of "${namespace.name}".`, node });
  }

  /** The store holds `bytes` in place of our record. Our grant stays good, unless they give its ticks to another. */
  #examine(node: number, ours: Held["record"], bytes: string | undefined): void {
    const { readable, unreadable } = recordsOf(this.#context.namespace.name, node, bytes);
    this.#context.reportUnreadable(unreadable);
    const theirs = readable.get(node)?.record;
    if (unreadable.length > 0 || (theirs !== undefined && this.#checkOverlap(node, ours, theirs))) return;
    if (theirs === undefined) this.#reportForgotten(node, "is missing", false);
    else if (theirs.rev <= ours.rev) this.#reportForgotten(node, "is older than our last", false);
  }

  /** Drops our grant if another has some of its ticks, and returns whether it did. */
  #checkOverlap(node: number, ours: NodeRecord, theirs: NodeRecord): boolean {
    const overlap = Math.max(theirs.from, ours.from) <= Math.min(theirs.frontier, ours.frontier);
    if (!overlap || theirs.grant === ours.grant) return false;
    this.#context.holder.drop();
    this.#reportForgotten(node, "grants our ticks to another", true);
    return true;
  }

  #reportForgotten(node: number, problem: string, grantDropped: boolean): void {
    const { namespace, emit } = this.#context;
    const message = `The record of node ${node} of "${namespace.name}" ${problem}: the store has lost writes, and IDs may repeat. Stop all clients and run "graupel fence".`;
    emit({ type: "store-forgot", level: "alarm", message, node, grantDropped });
  }

  #reportLost(node: number): void {
    const { namespace, emit } = this.#context;
    emit({
      type: "lost",
      level: "warn",
      message: `Node ${node} of "${namespace.name}" can no longer be renewed.`,
      node,
    });
  }

  #disturbed(): GraupelError {
    const { name } = this.#context.namespace;
    return new GraupelError(
      "STORE_UNAVAILABLE",
      `Others kept changing "${name}" while this generator asked for a grant.`,
    );
  }

  #frontierAt(nowMs: number): number {
    const { shape } = this.#context.namespace;
    return tickAt(shape, nowMs) + Math.ceil(this.#reserveMs() / shape.tickMs);
  }

  #noneFree(pool: Pool, retryAfterMs: number): GraupelError {
    const { namespace } = this.#context;
    if (!Number.isFinite(retryAfterMs)) throw pool.records.unreadable.find(({ node }) => node !== undefined)?.error;
    if (pool.floor >= pool.nowTick) return barred(namespace, retryAfterMs);
    this.#warnIfLow(0, pool.nodes.size);
    return allHeld(namespace, pool, retryAfterMs);
  }

  #warnIfLow(free: number, total: number): void {
    const news = free !== this.#lastFree;
    this.#lastFree = free;
    if (!news || total === 1 || free > total * LOW_POOL_SHARE) return;
    const message = `Only ${free} of ${total} nodes of "${this.#context.namespace.name}" are free.`;
    this.#context.emit({ type: "nodes-low", level: "warn", message, free, total });
  }
}
