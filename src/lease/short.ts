// Short grants: one swap takes a few ticks at the clock, and leaves the node closed. Nothing is renewed or handed back.
import { GraupelError } from "../core/errors.ts";
import { pickAtRandom } from "../core/runtime.ts";
import { showDuration } from "../core/show.ts";
import { contains, includes, within } from "../layout/node-set.ts";
import { checkedTickAt, oldestTickAt, tickAt } from "../layout/timeline.ts";
import { leaseFloor, type Meta, shortReachMs, shortReachTicks, spareFloorOf, spareOf } from "../namespace/meta.ts";
import { withoutReservedNodes } from "../namespace/reserved-nodes.ts";
import type { Acknowledged } from "../namespace/view.ts";
import { isOlder, type Stored } from "../records/record.ts";
import { get, type Steps } from "../records/steps.ts";
import { Write } from "../records/write.ts";
import type { Grant, GrantContext } from "./grant.ts";
import type { GrantTime } from "./grant-clock.ts";
import { barred, disturbed, noShortGrant } from "./no-node.ts";
import { listNodes, nodeKey, recordsOf } from "./node-record.ts";
import { planClaim, planShortGrant, shortFloor, surveyAt } from "./plan.ts";
import { spareNodes } from "./usable-nodes.ts";

export const DEFAULT_SHORT_LAG_MS = 2000;

/** A grant is sized to last this long at the recent rate, within the bounds below. */
const SIZED_TO_LAST_MS = 1000;
const MIN_SIZE_MS = 4;
/** Half the reach, so that the busiest taker leaves room on its node for others. */
const MAX_SIZE_MS = 500;
const MAX_GROWTH = 8;
const TRIES_BEFORE_LISTING = 3;
const MAX_TRIES = 8;
const CONTENDED_RETRY_MS = 50;

/** `fallback` keeps to the spare nodes. `on-demand` takes any free node when those are contended or missing. */
export type ShortGrantUse = "fallback" | "on-demand";

/** A swap whose fate is unknown is simply never used, so `take` may fail at any call, and several may run at once. */
export class ShortGrants {
  taken = 0;
  readonly maxLagMs: number;
  readonly #context: GrantContext;
  readonly #use: ShortGrantUse;
  #last: { readonly grant: Grant; readonly from: number; readonly ticks: number; readonly atMs: number } | undefined;
  #acknowledged: Acknowledged | undefined;

  constructor(context: GrantContext, use: ShortGrantUse) {
    this.#context = context;
    this.#use = use;
    this.maxLagMs = context.maxLagMs ?? DEFAULT_SHORT_LAG_MS;
  }

  /**
   * Gives the holder a grant above its last tick, unless that is as far ahead of the clock as a grant may start.
   * @throws `NODES_EXHAUSTED`, `CLOCK_SKEW`
   */
  *take(): Steps<void> {
    const { namespace, nodes, runtime, holder } = this.#context;
    const { shape } = namespace;
    const { grantMs, idMs } = yield* this.#readClock();
    const { meta } = namespace;
    const [nowTick, idTick] = [tickAt(shape, grantMs), checkedTickAt(shape, idMs)];
    const spare = spareNodes(nodes, meta);
    const floor = spare.size > 0 ? spareFloorOf(meta) : leaseFloor(meta);
    if (floor >= nowTick) {
      // The end of a start wait can move, either way.
      if (floor === meta.startWait?.floor) yield* namespace.reread();
      throw barred(namespace, floor, grantMs);
    }
    if (holder.tick >= Math.min(idTick + this.#startsWithin(), nowTick + shortReachTicks(shape, meta))) return;
    const ticks = this.#size(idMs);
    const mayList = this.#use === "on-demand" && leaseFloor(meta) < nowTick;

    // The last node first: where the spare ones are leased, that saves the search.
    const start = Math.floor(runtime.random() * spare.size);
    const tries = spare.size === 0 ? 0 : mayList ? TRIES_BEFORE_LISTING : MAX_TRIES;
    const unlisted = Array.from({ length: tries }, (_, index) => spare.at((start + index) % spare.size));
    for (const node of this.#last === undefined ? unlisted : [this.#last.grant.node, ...unlisted]) {
      if (yield* this.#tryNode(node, ticks)) return;
    }
    // One of those swaps may have met a bar.
    const lowestFloor = Math.min(spareFloorOf(namespace.meta), leaseFloor(namespace.meta));
    if (lowestFloor >= nowTick) throw barred(namespace, lowestFloor, grantMs);
    if (!mayList) throw noShortGrant(namespace, CONTENDED_RETRY_MS);

    const leasable = withoutReservedNodes(within(nodes, meta.leasable), meta);
    const records = yield* listNodes(namespace.name, (node) => includes(leasable, node));
    this.#context.reportUnreadable(records.unreadable);
    const plan = planClaim(surveyAt(namespace, leasable, records, (yield* this.#readClock()).grantMs));
    for (let tries = 0; "candidates" in plan && tries < MAX_TRIES; tries++) {
      if (yield* this.#tryNode(pickAtRandom(runtime, plan.candidates), ticks)) return;
    }
    // A closed node may have ticks left within reach, though no lease could start on it.
    const closed = [...records.readable].filter(([, { record }]) => record.state === "closed").map(([node]) => node);
    if (closed.length > 0 && (yield* this.#tryNode(pickAtRandom(runtime, closed), ticks))) return;
    throw noShortGrant(namespace, Math.max(CONTENDED_RETRY_MS, shape.tickMs));
  }

  /** Returns whether the holder got a grant on this node. */
  *#tryNode(node: number, ticks: number): Steps<boolean> {
    const { namespace, holder, runtime, owner } = this.#context;
    const { name, shape } = namespace;
    const key = nodeKey(name, node);
    const [acknowledged, { termKey }] = [this.#acknowledged, namespace];
    const { readable, unreadable } = recordsOf(name, node, yield* get(key));
    this.#context.reportUnreadable(unreadable);
    if (unreadable.length > 0) return false;
    const previous = readable.get(node);
    if (acknowledged?.key === key) yield* this.#checkKept(acknowledged, previous, termKey);
    // Where a refused swap lands all the same, it would cost a holder whom the store forgot its node.
    if (namespace.server?.unguarded && !contains(spareOf(namespace.meta), node)) yield* namespace.reread();

    const time = yield* this.#readClock();
    const floorIn = (meta: Meta) => shortFloor(meta, node, previous?.record);
    const floor = floorIn(namespace.meta);
    const plan = planShortGrant({
      record: previous?.record,
      floor,
      nowTick: tickAt(shape, time.grantMs),
      idTick: checkedTickAt(shape, time.idMs),
      ownTick: holder.tick,
      ticks,
      startsWithin: this.#startsWithin(),
      endsWithin: shortReachTicks(shape, namespace.meta),
    });
    if (plan === undefined) return false;

    const record = { state: "closed", ...plan, grant: runtime.nonce(), owner, short: this.#use } as const;
    const { takeoverId } = namespace;
    // A swap that was planned under a lower floor may cover the ticks of a holder whom the store forgot.
    const writer = namespace.writer((meta) => floorIn(meta) === floor);
    const outcome = yield* new Write(
      key,
      previous,
      { ...record, maxLagMs: this.maxLagMs },
      writer,
    ).sendUnlessOutdated();
    if (!outcome?.acknowledged) return false;
    this.#acknowledged = { ...outcome.acknowledged, key, takeoverId };
    this.#give({ node, ...plan }, ticks, time);
    return true;
  }

  /** Takes over if the store has lost the last short grant that it gave here. */
  *#checkKept(ours: Acknowledged, found: Stored<unknown> | undefined, termKey: string): Steps<void> {
    const { namespace } = this.#context;
    if (ours.takeoverId !== namespace.takeoverId || !isOlder(found, ours)) return;
    yield* namespace.failedOverSince(termKey);
    if (!(yield* namespace.proveLoss(ours, found?.bytes))) throw disturbed(namespace);
  }

  /** A host that is ahead by over half the reach would be left too few ticks of its own time. */
  #readClock(): Steps<GrantTime> {
    const { namespace, clock } = this.#context;
    return clock.read(shortReachMs(namespace.meta) / 2);
  }

  #give({ node, from, frontier }: Grant, ticks: number, { idMs: askedAtMs, aheadMs }: GrantTime): void {
    const { namespace, holder, clock, runtime, emit } = this.#context;
    const current = holder.grant;
    const grant = {
      node,
      // A grant that carries on where the present one ends must not cost the rest of that.
      from: current?.short && current.node === node && current.frontier + 1 === from ? current.from : from,
      frontier,
      aheadMs,
      lag: { maxMs: this.maxLagMs, afterTick: tickAt(namespace.shape, askedAtMs) },
      short: { askedAtMs, lowAfterTick: Math.floor((from + frontier) / 2) },
    };
    this.taken++;
    this.#last = {
      grant,
      from: Math.max(holder.tick + 1, grant.from, grant.lag.afterTick),
      ticks,
      atMs: runtime.monotonicMs(),
    };
    const nowMs = clock.peek() - aheadMs;
    if (oldestTickAt(namespace.shape, nowMs, this.maxLagMs) > frontier) {
      const message = `A short grant took ${showDuration(nowMs - askedAtMs)} to arrive, and by then was older than maxLagMs allows, ${showDuration(this.maxLagMs)}. If the store is this slow, raise maxLagMs.`;
      throw new GraupelError("STORE_UNAVAILABLE", message);
    }
    // The holder may have minted past it meanwhile.
    if (frontier <= holder.tick) return;
    holder.accept(grant);
    if (current?.short) return;
    const [level, reason] =
      this.#use === "fallback" ? (["warn", "until a node is free"] as const) : (["info", "on demand"] as const);
    const message = `Minting on short grants of "${namespace.name}" ${reason}. IDs may lag the clock by ${showDuration(this.maxLagMs)}.`;
    emit({ type: "short-grants", level, message, node });
  }

  /** In ticks. The less lag is allowed, the more of a grant's life must be made of ticks that the clock has yet to reach. */
  #size(nowMs: number): number {
    const { namespace, holder, runtime } = this.#context;
    const { shape } = namespace;
    const ticksIn = (ms: number) => Math.max(1, Math.floor(ms / shape.tickMs));
    // Counted in ticks, since a long one may be about to end.
    const lastNeeded = oldestTickAt(shape, nowMs + MAX_SIZE_MS - 1, this.maxLagMs);
    const least = Math.max(ticksIn(MIN_SIZE_MS), lastNeeded - tickAt(shape, nowMs) + 1);
    if (this.#last === undefined) return least;
    const { from, ticks, atMs } = this.#last;
    const perMs = (holder.tick - from + 1) / Math.max(runtime.monotonicMs() - atMs, 1);
    return Math.max(least, Math.min(Math.ceil(perMs * SIZED_TO_LAST_MS), ticks * MAX_GROWTH, ticksIn(MAX_SIZE_MS)));
  }

  /** The next tick is always allowed, since the holder waits for that one anyway when a tick is full. */
  #startsWithin(): number {
    const { namespace, maxAheadMs } = this.#context;
    const { shape, meta } = namespace;
    return Math.min(Math.max(1, Math.floor(maxAheadMs / shape.tickMs)), shortReachTicks(shape, meta));
  }
}
