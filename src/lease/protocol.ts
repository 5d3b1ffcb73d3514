// The protocol of a lease: claim, renew, lose, release. It has no timers and no waits; lease.ts decides when it runs.
import type { GraupelError } from "../core/errors.ts";
import { pickAtRandom } from "../core/runtime.ts";
import { contains, includes, type NodeSet } from "../layout/node-set.ts";
import { checkedTickAt, tickAt, tickStartMs } from "../layout/timeline.ts";
import { leaseFloor, type Meta } from "../namespace/meta.ts";
import type { Stored } from "../records/record.ts";
import { get, type Steps } from "../records/steps.ts";
import { Write } from "../records/write.ts";
import type { GrantContext } from "./grant.ts";
import type { GrantTime } from "./grant-clock.ts";
import { type HeldRecord, LossChecks } from "./loss-checks.ts";
import { allHeld, barred, disturbed } from "./no-node.ts";
import {
  listNodes,
  type NodeRecord,
  type NodeRecords,
  nodeKey,
  nodesThatFencesRead,
  recordsOf,
} from "./node-record.ts";
import {
  CHOICE,
  carriesOver,
  isLaterGrant,
  isLeasable,
  isVacant,
  nodesToLease,
  type Pool,
  planClaim,
  poolAt,
} from "./plan.ts";

interface Held extends HeldRecord {
  /** What of the namespace it went by. */
  readonly floor: number;
  readonly origin: string | undefined;
}

/** A write whose fate is not yet known. There is at most one. */
interface Pending {
  readonly node: number;
  readonly record: NodeRecord;
  readonly write: Write<NodeRecord>;
  /** What of the namespace it went by. */
  readonly floor: number;
  readonly origin: string | undefined;
  readonly takeoverId: string | undefined;
}

const MAX_CONFLICTS_A_CLAIM = 32;
/** A pool of more nodes than this is listed only if a node that was picked blind is taken. */
const ALWAYS_LISTED = 64;
/** At or below this share of free nodes, a pool is running short. */
export const LOW_POOL_SHARE = 0.2;

/** Run one of `extend` and `release` at a time. Either may fail at any call, and be run again. */
export class Protocol {
  claims = 0;
  renewals = 0;
  readonly #context: GrantContext;
  readonly #reserveMs: () => number;
  readonly #lossChecks: LossChecks;
  #held: Held | undefined;
  #pending: Pending | undefined;
  /** As the clock was last read. */
  #aheadMs = 0;
  /** Spares the first claim from reading what the opening read a moment before. */
  #metaIsFresh = true;
  #lastFree: number | undefined;
  #stopped = false;

  constructor(context: GrantContext, reserveMs: () => number) {
    this.#context = context;
    this.#reserveMs = reserveMs;
    this.#lossChecks = new LossChecks(context);
  }

  /** Whether `extend` would gain a tick at this reading of the host's clock. */
  canExtend(nowMs: number): boolean {
    return this.#held === undefined || this.#frontierAt(nowMs - this.#aheadMs) > this.#held.record.frontier;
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
    if (this.#isFromEarlierTerm(this.#held)) throw disturbed(this.#context.namespace);
    return this.#held === undefined ? yield* this.#claim() : undefined;
  }

  /** Whether the store still holds our record. It may run at any time. */
  *isIntact(): Steps<boolean> {
    const held = this.#held;
    return held === undefined || (yield* get(held.key)) === held.bytes;
  }

  /** Takes over if the store has lost our record. It may run at any time, and so need not wait for a renewal that hangs. */
  *takeOverIfForgotten(): Steps<void> {
    const held = this.#held;
    if (held === undefined) return;
    const bytes = yield* get(held.key);
    const isStillOurs = this.#held === held && this.#pending?.record.state !== "closed";
    if (isStillOurs && bytes !== held.bytes) yield* this.#lossChecks.examine(held, held.record, bytes);
  }

  /** Says so, if a failure of `extend` or `release` needs a person. */
  alarmOn(error: GraupelError): void {
    if (this.#held !== undefined) this.#lossChecks.alarmOn(error, this.#held);
  }

  /** Keeps an `extend` that is under way from starting another write. */
  stop(): void {
    this.#stopped = true;
  }

  /** For a clone of this process, which has no claim to what the original held or sent. */
  forget(): void {
    this.#context.holder.drop();
    this.#held = undefined;
    this.#pending = undefined;
  }

  /** Ends the holder's grant, and hands back the ticks above the highest used. */
  *release(): Steps<void> {
    yield* this.#settle();
    const { holder, runtime } = this.#context;
    holder.drop();
    // A takeover has barred those ticks anyway.
    if (this.#isFromEarlierTerm(this.#held)) this.#held = undefined;
    if (this.#held === undefined) return;
    const { node, record } = this.#held;
    const frontier = Math.max(record.from - 1, Math.min(holder.highestTick, record.frontier));
    yield* this.#write(node, this.#held, { ...record, state: "closed", frontier, closedMs: runtime.wallMs() });
  }

  *#renew(): Steps<void> {
    const held = this.#held;
    if (held === undefined || this.#stopped) return;
    const frontier = Math.max(held.record.frontier, this.#frontierAt((yield* this.#readClock()).grantMs));
    const renewed = { ...held.record, frontier };
    if (this.#isFromEarlierTerm(held)) yield* this.#carryOver(held, renewed);
    else yield* this.#write(held.node, held, renewed, (meta) => this.#mayRenew(held, meta));
  }

  #mayRenew({ node, record, floor }: Held, meta: Meta): boolean {
    const { namespace } = this.#context;
    // A lease that has run out may have had a successor, whom a store that has just started may have forgotten.
    const hasRunOut = record.frontier < tickAt(namespace.shape, namespace.storeClock.nowMs);
    if (hasRunOut && record.frontier <= (meta.startWait?.floor ?? -1)) return false;
    // A fence closes the records that it finds, so only the holder of a node that it may miss must mind the floor.
    return meta.floor === floor || contains(nodesThatFencesRead(meta.leasable), node);
  }

  /** After a takeover, writes our record anew over whatever an earlier term left, if the node is still ours. */
  *#carryOver(held: Held, renewed: NodeRecord): Steps<void> {
    const { node, record } = held;
    const { readable, unreadable } = yield* this.#read(node);
    const [found, { takeover, origin } = {}] = [readable.get(node), this.#context.namespace.meta.term];
    // A namespace that was set up anew has no record from before ours.
    const isNewcomer = found !== undefined && origin !== held.origin && found.record.grant !== record.grant;
    if (takeover && unreadable.length === 0 && !isNewcomer && carriesOver(record, found?.record, takeover)) {
      yield* this.#write(node, found, { ...renewed, takeover: takeover.id });
      return;
    }
    // What an earlier term left may well overlap our record. Only a later grant on our ticks is a fault.
    if (found && takeover && (isNewcomer || isLaterGrant(record, found.record, takeover)))
      this.#lossChecks.dropIfOverlapped(held, record, found.record);
    this.#lose(node);
  }

  *#claim(): Steps<GraupelError | undefined> {
    if (this.#stopped) return undefined;
    const { namespace, clock, runtime, owner, maxLagMs } = this.#context;
    const fresh = this.#metaIsFresh;
    this.#metaIsFresh = false;
    // Nobody may be writing, and a bar starts only once its cause is noticed.
    if (!fresh) yield* namespace.reread();
    clock.distrust();

    for (let conflicts = 0; conflicts < MAX_CONFLICTS_A_CLAIM; conflicts++) {
      const nodes = nodesToLease(this.#context.nodes, namespace.meta);
      const [{ grantMs }, floor] = [yield* this.#readClock(), leaseFloor(namespace.meta)];
      if (floor >= 0 && floor >= tickAt(namespace.shape, grantMs)) return barred(namespace, floor, grantMs);
      const blind = conflicts === 0 && nodes.size > ALWAYS_LISTED;
      const { pool, nowMs } = yield* this.#readPool(nodes, blind);
      if (this.#stopped) return undefined;
      const plan = planClaim(pool);
      if (blind && !isVacant(pool, pool.nodes.at(0))) continue;
      if ("freeAtTick" in plan) return this.#noneFree(pool, plan.freeAtTick, nowMs);

      const node = pickAtRandom(runtime, plan.candidates);
      const previous = pool.records.readable.get(node);
      const from = Math.max(previous?.record.frontier ?? -1, pool.floor) + 1;
      const record = { state: "held", from, frontier: this.#frontierAt(nowMs), grant: runtime.nonce(), owner } as const;
      const notes = { claimedMs: runtime.wallMs(), ...(maxLagMs ? { maxLagMs } : {}) };
      // A claim that went by a lower floor may cover the ticks of a holder whom the store forgot.
      const allows = (meta: Meta) => leaseFloor(meta) === pool.floor && isLeasable(meta, node);
      yield* this.#write(node, previous, { ...record, ...notes }, allows);
      if (this.#held === undefined) continue;
      if (!blind) this.#warnIfLow(plan.free - 1, nodes.size);
      return undefined;
    }
    throw disturbed(namespace);
  }

  /** With `blind`, a pool of one node, picked at random. Most are free, and a list may be of a thousand records. */
  *#readPool(all: NodeSet, blind: boolean): Steps<{ pool: Pool; nowMs: number }> {
    const { namespace, runtime, reportUnreadable } = this.#context;
    const picked = blind ? all.at(Math.floor(runtime.random() * Math.min(all.size, CHOICE))) : undefined;
    const nodes = picked === undefined ? all : { size: 1, at: () => picked };
    const records = yield* picked === undefined
      ? listNodes(namespace.name, (node) => includes(all, node))
      : this.#read(picked);
    reportUnreadable(records.unreadable);
    const { grantMs, idMs } = yield* this.#readClock();
    checkedTickAt(namespace.shape, idMs);
    return { pool: poolAt(namespace, nodes, records, grantMs), nowMs: grantMs };
  }

  *#read(node: number): Steps<NodeRecords> {
    const { namespace, reportUnreadable } = this.#context;
    const records = recordsOf(namespace.name, node, yield* get(nodeKey(namespace.name, node)));
    reportUnreadable(records.unreadable);
    return records;
  }

  /** A host that is ahead by over a quarter of the reserve would be left too few ticks of its own time. */
  *#readClock(): Steps<GrantTime> {
    const time = yield* this.#context.clock.read(this.#reserveMs() / 4);
    this.#aheadMs = time.aheadMs;
    return time;
  }

  #write(
    node: number,
    previous: Stored<NodeRecord> | undefined,
    record: NodeRecord,
    allows?: (meta: Meta) => boolean,
  ): Steps<void> {
    const { namespace } = this.#context;
    const write = new Write(nodeKey(namespace.name, node), previous, record, namespace.writer(allows));
    const { floor, term } = namespace.meta;
    this.#pending = { node, record, write, floor, origin: term?.origin, takeoverId: namespace.takeoverId };
    return this.#settle();
  }

  /** Learns the fate of the pending write, and acts on it. */
  *#settle(): Steps<void> {
    const [pending, held] = [this.#pending, this.#held];
    if (pending === undefined) return;
    const { node, record, floor, origin, takeoverId } = pending;
    const closing = record.state === "closed";
    const outcome = yield* pending.write.sendUnlessOutdated();
    if (outcome?.acknowledged === undefined && outcome !== undefined && held !== undefined) {
      // A release may have landed unseen, so others may rightly hold what it gave up.
      yield* this.#lossChecks.examine(
        held,
        closing ? { ...held.record, frontier: record.frontier } : held.record,
        outcome.found,
      );
    }
    this.#pending = undefined;
    if (closing) this.#held = undefined;
    else if (outcome?.acknowledged) {
      const key = nodeKey(this.#context.namespace.name, node);
      this.#hold({ ...outcome.acknowledged, key, node, floor, origin, takeoverId });
    }
    // After a takeover the holder carries over from its last acknowledged record, unless another has its ticks.
    else if (held !== undefined && !(this.#isFromEarlierTerm(held) && this.#context.holder.grant)) this.#lose(node);
  }

  #isFromEarlierTerm(held: Held | undefined): boolean {
    return held !== undefined && held.takeoverId !== this.#context.namespace.takeoverId;
  }

  #hold(held: Held): void {
    const { holder, namespace, maxLagMs, emit } = this.#context;
    const { node, record } = held;
    const renewed = this.#held !== undefined;
    this.#held = held;
    // Renewals that succeed never let half the reserve go, and ticks beyond the lag allowed could never be used.
    const keptTicks = Math.floor(Math.min(this.#reserveMs() / 2, maxLagMs ?? 0) / namespace.shape.tickMs);
    const lag = maxLagMs ? { maxMs: maxLagMs, afterTick: record.frontier - keptTicks } : undefined;
    holder.accept({ node, from: record.from, frontier: record.frontier, aheadMs: this.#aheadMs, lag });
    if (renewed) {
      this.renewals++;
      return;
    }
    this.claims++;
    emit({ type: "claimed", level: "info", message: `Claimed node ${node} of "${namespace.name}".`, node });
  }

  #lose(node: number): void {
    const { namespace, emit } = this.#context;
    this.#held = undefined;
    emit({
      type: "lost",
      level: "warn",
      message: `Node ${node} of "${namespace.name}" can no longer be renewed.`,
      node,
    });
  }

  #frontierAt(nowMs: number): number {
    const { shape } = this.#context.namespace;
    return tickAt(shape, nowMs) + Math.ceil(this.#reserveMs() / shape.tickMs);
  }

  #noneFree(pool: Pool, freeAtTick: number, nowMs: number): GraupelError {
    const { namespace } = this.#context;
    if (!Number.isFinite(freeAtTick)) throw pool.records.unreadable.find(({ node }) => node !== undefined)?.error;
    if (pool.floor >= pool.nowTick) return barred(namespace, pool.floor, nowMs);
    this.#warnIfLow(0, pool.nodes.size);
    return allHeld(namespace, pool, tickStartMs(namespace.shape, freeAtTick) - nowMs);
  }

  #warnIfLow(free: number, total: number): void {
    const news = free !== this.#lastFree;
    this.#lastFree = free;
    if (!news || total === 1 || free > total * LOW_POOL_SHARE) return;
    const message = `Only ${free} of ${total} nodes of "${this.#context.namespace.name}" are free.`;
    this.#context.emit({ type: "nodes-low", level: "warn", message, free, total });
  }
}
