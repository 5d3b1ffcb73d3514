// The protocol of a lease: claim, renew, release. Each step returns what came of it. It has no timers, no waits and no
// words: lease.ts decides when it runs, and acts on its outcomes.
import { pickAtRandom } from "../core/runtime.ts";
import { contains, includes, type NodeSet } from "../layout/node-set.ts";
import { checkedTickAt, tickAt } from "../layout/timeline.ts";
import { leaseFloor, type Meta } from "../namespace/meta.ts";
import { isReservedNode } from "../namespace/reserved-nodes.ts";
import type { Stored } from "../records/record.ts";
import { get, type Steps } from "../records/steps.ts";
import { Write } from "../records/write.ts";
import type { GrantContext } from "./grant.ts";
import type { GrantTime } from "./grant-clock.ts";
import { disturbed } from "./no-node.ts";
import {
  listNodes,
  type NodeRecord,
  type NodeRecords,
  nodeKey,
  nodesThatFencesRead,
  recordsOf,
} from "./node-record.ts";
import type { Forgotten, HeldRecord, LeaseOutcome, Lost, Refused } from "./outcomes.ts";
import {
  CHOICE,
  carriesOver,
  isLaterGrant,
  isVacant,
  type NodeSurvey,
  overlaps,
  planClaim,
  signOfLoss,
  surveyAt,
} from "./plan.ts";
import { isLeasable, nodesToLease } from "./usable-nodes.ts";

/** What of the namespace a write went by. */
interface Basis {
  readonly floor: number;
  readonly origin: string | undefined;
  readonly takeoverId: string | undefined;
}

type Held = HeldRecord & Basis;

/** A write whose fate is not yet known. There is at most one. */
interface PendingWrite {
  readonly node: number;
  readonly record: NodeRecord;
  readonly write: Write<NodeRecord>;
  readonly basis: Basis;
}

const MAX_CONFLICTS_A_CLAIM = 32;
/** More nodes than this are listed only if one that was picked blind is taken. */
const ALWAYS_LISTED = 64;

/**
 * Run one of `settle`, `renew`, `claim` and `release` at a time. Each may fail at any call. After a failure, and after
 * `forgotten` has been acted on, `settle` comes first.
 */
export class LeaseProtocol {
  readonly #context: Omit<GrantContext, "holder" | "emit">;
  readonly #reserveMs: () => number;
  #held: Held | undefined;
  #pending: PendingWrite | undefined;
  /** Set once another's grant has been seen to overlap the one that is held. */
  #overlapped = false;
  /** As the clock was last read. */
  #aheadMs = 0;
  /** Spares the first claim from reading what the opening read a moment before. */
  #metaIsFresh = true;
  #stopped = false;

  constructor(context: Omit<GrantContext, "holder" | "emit">, reserveMs: () => number) {
    this.#context = context;
    this.#reserveMs = reserveMs;
  }

  get held(): HeldRecord | undefined {
    return this.#held;
  }

  /** Whether a takeover has come since the record that is held. The next renewal then finds out if the node is still ours. */
  get predatesTakeover(): boolean {
    return this.#held !== undefined && this.#held.takeoverId !== this.#context.namespace.takeoverId;
  }

  /** Whether a renewal or a claim would gain a tick at this reading of the host's clock. */
  canExtend(nowMs: number): boolean {
    return this.#held === undefined || this.#frontierAt(nowMs - this.#aheadMs) > this.#held.record.frontier;
  }

  /** Keeps a renewal or a claim that is under way from starting another write. */
  stop(): void {
    this.#stopped = true;
  }

  /** For a clone of this process, which has no claim to what the original held or sent. */
  forget(): void {
    this.#held = undefined;
    this.#pending = undefined;
  }

  /** Learns the fate of the pending write. */
  *settle(): Steps<LeaseOutcome | undefined> {
    const [pending, held] = [this.#pending, this.#held];
    if (pending === undefined) return undefined;
    const { node, record, basis } = pending;
    const closing = record.state === "closed";
    const sent = yield* pending.write.sendUnlessOutdated();
    if (sent !== undefined && sent.acknowledged === undefined && held !== undefined) {
      // A release may have landed unseen, so others may rightly hold what it gave up.
      const ours = closing ? { ...held.record, frontier: record.frontier } : held.record;
      const forgotten = yield* this.#examine(held, ours, sent.found);
      if (forgotten !== undefined) return forgotten;
    }
    this.#pending = undefined;
    if (closing) this.#held = undefined;
    else if (sent?.acknowledged) {
      const claimed = this.#held === undefined;
      this.#held = { ...sent.acknowledged, ...basis, key: nodeKey(this.#context.namespace.name, node), node };
      this.#overlapped = false;
      return { type: "granted", held: this.#held, claimed, aheadMs: this.#aheadMs };
    }
    // After a takeover the holder carries over from its last acknowledged record, unless another has its ticks.
    else if (held !== undefined && (!this.predatesTakeover || this.#overlapped)) return this.#lose(held, false);
    return undefined;
  }

  /** Moves the frontier of the node that is held to a full reserve ahead. */
  *renew(): Steps<LeaseOutcome | undefined> {
    const held = this.#held;
    if (held === undefined || this.#stopped) return undefined;
    const { grantMs } = yield* this.#readClock();
    const frontier = Math.max(held.record.frontier, this.#frontierAt(grantMs));
    const renewed = { ...held.record, frontier, renewedMs: Math.floor(grantMs) };
    if (this.predatesTakeover) return yield* this.#carryOver(held, renewed);
    return yield* this.#write(held.node, held, renewed, (meta) => this.#mayRenew(held, meta));
  }

  /** Only while no node is held. */
  *claim(): Steps<LeaseOutcome | Refused | undefined> {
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
      if (floor >= 0 && floor >= tickAt(namespace.shape, grantMs)) return { type: "barred", floor, nowMs: grantMs };
      const blind = conflicts === 0 && nodes.size > ALWAYS_LISTED;
      const { survey, nowMs } = yield* this.#survey(nodes, blind);
      if (this.#stopped) return undefined;
      const plan = planClaim(survey);
      if (blind && !isVacant(survey, survey.nodes.at(0))) continue;
      if ("freeAtTick" in plan) return refusal(survey, plan.freeAtTick, nowMs);

      const node = pickAtRandom(runtime, plan.candidates);
      const previous = survey.records.readable.get(node);
      const from = Math.max(previous?.record.frontier ?? -1, survey.floor) + 1;
      const record = { state: "held", from, frontier: this.#frontierAt(nowMs), grant: runtime.nonce(), owner } as const;
      const pinned = this.#context.nodes.size < namespace.shape.nodeCount;
      const times = { claimedMs: runtime.wallMs(), renewedMs: Math.floor(nowMs) };
      const notes = { ...times, ...(maxLagMs ? { maxLagMs } : {}), ...(pinned && { pinned }) };
      // A claim that went by a lower floor may cover the ticks of a holder whom the store forgot.
      const allows = (meta: Meta) => leaseFloor(meta) === survey.floor && isLeasable(meta, node);
      const outcome = yield* this.#write(node, previous, { ...record, ...notes }, allows);
      if (outcome?.type !== "granted") continue;
      return blind ? outcome : { ...outcome, nodes: { free: plan.free - 1, total: nodes.size } };
    }
    throw disturbed(namespace);
  }

  /** Ends the lease, and hands back the ticks above `highestTick`, in which nobody may mint any more. */
  *release(highestTick: number): Steps<LeaseOutcome | undefined> {
    // A takeover has barred those ticks anyway.
    if (this.predatesTakeover) this.#held = undefined;
    if (this.#held === undefined) return undefined;
    const { node, record } = this.#held;
    const frontier = Math.max(record.from - 1, Math.min(highestTick, record.frontier));
    const closedMs = this.#context.runtime.wallMs();
    return yield* this.#write(node, this.#held, { ...record, state: "closed", frontier, closedMs });
  }

  /** Whether the store still holds our record. It may run at any time. */
  *isIntact(): Steps<boolean> {
    const held = this.#held;
    return held === undefined || (yield* get(held.key)) === held.bytes;
  }

  /** Looks for a loss of our record. It may run at any time, and so need not wait for a renewal that hangs. */
  *checkRecord(): Steps<Forgotten | undefined> {
    const held = this.#held;
    if (held === undefined) return undefined;
    const bytes = yield* get(held.key);
    const isStillOurs = this.#held === held && this.#pending?.record.state !== "closed";
    return isStillOurs && bytes !== held.bytes ? yield* this.#examine(held, held.record, bytes) : undefined;
  }

  /** The store holds `found` in place of our record, of whose ticks we still claim those in `ours`. */
  *#examine(held: HeldRecord, ours: NodeRecord, found: string | undefined): Steps<Forgotten | undefined> {
    const { namespace } = this.#context;
    yield* namespace.failedOverSince(namespace.termKey);
    // What a store shows after a takeover means nothing.
    if (held.takeoverId !== namespace.takeoverId) return undefined;
    const { readable, unreadable } = this.#parse(held.node, found);
    if (unreadable.length > 0) return undefined;
    const sign = signOfLoss(held, ours, readable.get(held.node), namespace.startWaitMs > 0);
    this.#overlapped ||= sign === "overlapped";
    return sign && { type: "forgotten", held, found, overlapped: sign === "overlapped" };
  }

  #mayRenew({ node, record, floor }: Held, meta: Meta): boolean {
    const { namespace } = this.#context;
    if (isReservedNode(meta, node)) return false;
    // A lease that has run out may have had a successor, whom a store that has just started may have forgotten.
    const hasRunOut = record.frontier < tickAt(namespace.shape, namespace.storeClock.nowMs);
    if (hasRunOut && record.frontier <= (meta.startWait?.floor ?? -1)) return false;
    // A fence closes the records that it finds, so only the holder of a node that it may miss must mind the floor.
    return meta.floor === floor || contains(nodesThatFencesRead(meta.leasable), node);
  }

  /** After a takeover, writes our record anew over whatever an earlier term left, if the node is still ours. */
  *#carryOver(held: Held, renewed: NodeRecord): Steps<LeaseOutcome | undefined> {
    const { node, record } = held;
    const { readable, unreadable } = this.#parse(node, yield* get(held.key));
    const [found, { takeover, origin } = {}] = [readable.get(node), this.#context.namespace.meta.term];
    // A namespace that was set up anew has no record from before ours.
    const isNewcomer = found !== undefined && origin !== held.origin && found.record.grant !== record.grant;
    if (takeover && unreadable.length === 0 && !isNewcomer && carriesOver(record, found?.record, takeover)) {
      return yield* this.#write(node, found, { ...renewed, takeover: takeover.id });
    }
    // What an earlier term left may well overlap our record. Only a later grant on our ticks is a fault.
    const isLater = found && takeover && (isNewcomer || isLaterGrant(record, found.record, takeover));
    return this.#lose(held, Boolean(isLater && overlaps(record, found.record)));
  }

  /** With `blind`, it reads one node, picked at random. Most are free, and a list may be of a thousand records. */
  *#survey(all: NodeSet, blind: boolean): Steps<{ survey: NodeSurvey; nowMs: number }> {
    const { namespace, runtime, reportUnreadable } = this.#context;
    const picked = blind ? all.at(Math.floor(runtime.random() * Math.min(all.size, CHOICE))) : undefined;
    const nodes = picked === undefined ? all : { size: 1, at: () => picked };
    const records =
      picked === undefined
        ? yield* listNodes(namespace.name, (node) => includes(all, node))
        : recordsOf(namespace.name, picked, yield* get(nodeKey(namespace.name, picked)));
    reportUnreadable(records.unreadable);
    const { grantMs, idMs } = yield* this.#readClock();
    checkedTickAt(namespace.shape, idMs);
    return { survey: surveyAt(namespace, nodes, records, grantMs), nowMs: grantMs };
  }

  #parse(node: number, bytes: string | undefined): NodeRecords {
    const records = recordsOf(this.#context.namespace.name, node, bytes);
    this.#context.reportUnreadable(records.unreadable);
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
  ): Steps<LeaseOutcome | undefined> {
    const { namespace } = this.#context;
    const write = new Write(nodeKey(namespace.name, node), previous, record, namespace.writer(allows));
    const { floor, term } = namespace.meta;
    this.#pending = { node, record, write, basis: { floor, origin: term?.origin, takeoverId: namespace.takeoverId } };
    return this.settle();
  }

  #lose(held: HeldRecord, overlapped: boolean): Lost {
    this.#held = undefined;
    return { type: "lost", held, overlapped };
  }

  #frontierAt(nowMs: number): number {
    const { shape } = this.#context.namespace;
    return tickAt(shape, nowMs) + Math.ceil(this.#reserveMs() / shape.tickMs);
  }
}

/** @throws the error of a record that cannot be read, if no node will ever be free for such records. */
function refusal(survey: NodeSurvey, freeAtTick: number, nowMs: number): Refused {
  if (!Number.isFinite(freeAtTick)) throw survey.records.unreadable.find(({ node }) => node !== undefined)?.error;
  if (survey.floor >= survey.nowTick) return { type: "barred", floor: survey.floor, nowMs };
  return { type: "all-held", survey, freeAtTick, nowMs };
}
