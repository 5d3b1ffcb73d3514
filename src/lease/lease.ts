import { asGraupelError, GraupelError } from "../core/errors.ts";
import { showDuration } from "../core/show.ts";
import { withDeadline } from "../core/wait.ts";
import { tickStartMs } from "../layout/timeline.ts";
import { run } from "../records/run.ts";
import type { Steps } from "../records/steps.ts";
import { LossAlarms } from "./alarms.ts";
import { Attempts } from "./attempts.ts";
import { Fallback } from "./fallback.ts";
import type { GrantContext, GrantCounts, GrantSource } from "./grant.ts";
import { allHeld, barred, disturbed } from "./no-node.ts";
import type { Forgotten, Granted, HeldRecord, LeaseOutcome, Lost } from "./outcomes.ts";
import { LOW_FREE_SHARE } from "./plan.ts";
import { LeaseProtocol } from "./protocol.ts";
import { RENEWALS_PER_RESERVE, type ReserveSettings, reserveByUptime } from "./reserve.ts";
import { startOver } from "./start-over.ts";
import { Watch } from "./watch.ts";

/** An embedded store renews on the spot when needed, so an idle generator wakes the disk only to keep its node. */
const IDLE_RENEWALS_PER_RESERVE = 2;
/** A renewal may take half the reserve, since a later answer could not keep a generator going, and at least this. */
const MIN_CALL_TIMEOUT_MS = 10_000;
const CLOSE_TIMEOUT_MS = 10_000;

/** Keeps a holder supplied with grants: it runs the protocol at the right times, never twice at once, and acts on the outcomes. */
export class Lease implements GrantSource {
  onSettled: () => void = () => {};
  readonly attempts: Attempts;
  readonly #context: GrantContext;
  readonly #reserveMs: () => number;
  readonly #protocol: LeaseProtocol;
  readonly #fallback: Fallback;
  readonly #watch: Watch;
  readonly #alarms: LossAlarms;
  #claims = 0;
  #renewals = 0;
  #lastFree: number | undefined;
  #closing: Promise<void> | undefined;
  #closed = false;
  #timer: { readonly dueMs: number; readonly cancel: () => void } | undefined;
  #tickAtLastRenewal = Number.NaN;
  /** Whether the holder made no ID between the last two attempts. */
  #idle = false;

  /** @throws `INVALID_ARGUMENT` when the namespace does not allow the reserve. */
  constructor(context: GrantContext, { reserveMs, pinned }: Pick<ReserveSettings, "reserveMs" | "pinned">) {
    const { runtime, namespace } = context;
    this.#context = context;
    this.attempts = new Attempts(context, (news) => {
      this.#afterAttempt();
      const { failure } = this.attempts;
      if (failure !== undefined) this.#alarms.failed(this.#protocol.held, failure);
      if (news) this.onSettled();
    });
    const { embedded } = this.attempts;
    const reserve = reserveByUptime({ reserveMs, pinned, embedded, maxReserveMs: namespace.meta.maxReserveMs });
    const startMs = runtime.monotonicMs();
    this.#reserveMs = () => reserve(runtime.monotonicMs() - startMs);
    this.#protocol = new LeaseProtocol(context, this.#reserveMs);
    this.#fallback = new Fallback(context);
    this.#alarms = new LossAlarms(context);
    this.#watch = new Watch(context, {
      isIntact: () => this.#protocol.isIntact(),
      takeOverIfForgotten: () => this.#takeOverIfForgotten(),
      renew: () => this.#extendUnlessBusy(),
    });
  }

  get counts(): GrantCounts {
    const [claims, renewals] = [this.#claims, this.#renewals];
    return { claims, renewals, shortGrants: this.#fallback.taken };
  }

  get overdueMs(): number {
    // An embedded store needs no timer to renew.
    if (this.#timer === undefined || this.attempts.embedded) return 0;
    return Math.max(0, this.#context.runtime.monotonicMs() - this.#timer.dueMs);
  }

  /** Gets the first grant, and sets the timers. */
  *open(): Steps<void> {
    yield* this.#extend();
    this.#afterAttempt();
  }

  refresh(): boolean {
    return this.#isFree() && this.#protocol.canExtend(this.#context.clock.peek()) && this.#start(this.#extend());
  }

  prefetch(): boolean {
    // After a failure, the timer decides when to try again.
    return this.attempts.failure === undefined && this.refresh();
  }

  startOver(): boolean {
    return this.#isFree() && this.#start(this.#startOver());
  }

  forget(): void {
    this.#context.holder.drop();
    this.#protocol.forget();
  }

  /** On an embedded store the node is handed back before this returns, so it works in an `exit` handler. */
  close(): Promise<void> {
    this.#closed = true;
    this.#timer?.cancel();
    this.#watch.stop();
    this.#protocol.stop();
    this.#closing ??= this.#handBack();
    return this.#closing;
  }

  *#extend(): Steps<void> {
    if (this.#fallback.isDueToLook) this.#fallback.noteLook(yield* this.#renewOrClaim());
    if (!this.#closed) yield* this.#fallback.supply();
  }

  /** Gets a grant that reaches a full reserve ahead: on the same node if it is still ours, else on any. Returns why not. */
  *#renewOrClaim(): Steps<GraupelError | undefined> {
    const [protocol, { namespace }] = [this.#protocol, this.#context];
    yield* this.#apply(yield* protocol.settle());
    yield* this.#apply(yield* protocol.renew());
    // A renewal is how a holder finds out about a takeover.
    if (protocol.predatesTakeover) yield* this.#apply(yield* protocol.renew());
    if (protocol.predatesTakeover) throw disturbed(namespace);
    if (protocol.held !== undefined) return undefined;

    const outcome = yield* protocol.claim();
    if (outcome?.type === "barred") return barred(namespace, outcome.floor, outcome.nowMs);
    if (outcome?.type !== "all-held") return void (yield* this.#apply(outcome));
    this.#warnIfLow({ free: 0, total: outcome.survey.nodes.size });
    return allHeld(namespace, outcome.survey, tickStartMs(namespace.shape, outcome.freeAtTick) - outcome.nowMs);
  }

  *#release(): Steps<void> {
    const { holder } = this.#context;
    yield* this.#apply(yield* this.#protocol.settle());
    holder.drop();
    yield* this.#apply(yield* this.#protocol.release(holder.highestTick));
  }

  *#startOver(): Steps<void> {
    yield* startOver(this.#context, () => this.#release());
    yield* this.#extend();
  }

  *#apply(outcome: LeaseOutcome | undefined): Steps<void> {
    if (outcome?.type === "granted") this.#accept(outcome);
    else if (outcome?.type === "lost") this.#lose(outcome);
    else if (outcome?.type === "forgotten") {
      yield* this.#takeOver(outcome);
      yield* this.#apply(yield* this.#protocol.settle());
    }
  }

  #accept({ held, claimed, aheadMs, nodes }: Granted): void {
    const { holder, namespace, runtime, maxLagMs, emit } = this.#context;
    const { node, record } = held;
    // Renewals that succeed never let half the reserve go, and ticks beyond the lag allowed could never be used.
    const keptTicks = Math.floor(Math.min(this.#reserveMs() / 2, maxLagMs ?? 0) / namespace.shape.tickMs);
    const lag = maxLagMs ? { maxMs: maxLagMs, afterTick: record.frontier - keptTicks } : undefined;
    const { from, frontier } = record;
    const hasMoved = claimed || frontier !== holder.grant?.frontier;
    const clockOffsetMs = hasMoved ? runtime.wallMs() - runtime.monotonicMs() : holder.grant?.clockOffsetMs;
    holder.accept({ node, from, frontier, aheadMs, clockOffsetMs, lag });
    if (claimed) {
      this.#claims++;
      emit({ type: "claimed", level: "info", message: `Claimed node ${node} of "${namespace.name}".`, node });
    } else this.#renewals++;
    if (nodes !== undefined) this.#warnIfLow(nodes);
  }

  #lose({ held, overlapped }: Lost): void {
    const [{ node }, { namespace, emit }] = [held, this.#context];
    if (overlapped) this.#dropGrant(held);
    emit({
      type: "lost",
      level: "warn",
      message: `Node ${node} of "${namespace.name}" can no longer be renewed.`,
      node,
    });
  }

  /** Our grant stays good, unless the store has given its ticks to another. */
  *#takeOver({ held, found, overlapped }: Forgotten): Steps<void> {
    const { namespace } = this.#context;
    if (overlapped) this.#dropGrant(held);
    if (!(yield* namespace.proveLoss(held, found))) throw disturbed(namespace);
    this.#alarms.tookOver(held, found === undefined);
  }

  *#takeOverIfForgotten(): Steps<void> {
    const forgotten = yield* this.#protocol.checkRecord();
    if (forgotten !== undefined) yield* this.#takeOver(forgotten);
  }

  #dropGrant(held: HeldRecord): void {
    const { holder } = this.#context;
    const wasInUse = holder.grant !== undefined;
    holder.drop();
    this.#alarms.droppedGrant(held, wasInUse);
  }

  #warnIfLow({ free, total }: { readonly free: number; readonly total: number }): void {
    const news = free !== this.#lastFree;
    this.#lastFree = free;
    if (!news || total === 1 || free > total * LOW_FREE_SHARE) return;
    const message = `Only ${free} of ${total} nodes of "${this.#context.namespace.name}" are free.`;
    this.#context.emit({ type: "nodes-low", level: "warn", message, free, total });
  }

  #isFree(): boolean {
    return !this.attempts.busy && !this.attempts.tooSoon;
  }

  #start(steps: Steps<void>): boolean {
    this.#watch.reset(false);
    return this.attempts.start(steps, Math.max(this.#reserveMs() / 2, MIN_CALL_TIMEOUT_MS));
  }

  #afterAttempt(): void {
    const { highestTick } = this.#context.holder;
    this.#idle = highestTick === this.#tickAtLastRenewal;
    this.#tickAtLastRenewal = highestTick;
    this.#watch.reset(this.attempts.failure === undefined);
    this.#schedule();
  }

  /** The timer is set even while an attempt runs, so that `overdueMs` always tells whether the event loop turns. */
  #onTimer(): void {
    this.#schedule();
    this.#extendUnlessBusy();
  }

  /** Returns whether it started. */
  #extendUnlessBusy(): boolean {
    if (this.attempts.busy) return false;
    this.#start(this.#extend());
    return true;
  }

  #schedule(): void {
    if (this.#closed) return;
    const { runtime } = this.#context;
    const ms = this.attempts.retryInMs() ?? this.#intervalMs() * (1 - runtime.random() / 4);
    this.#timer?.cancel();
    this.#timer = { dueMs: runtime.monotonicMs() + ms, cancel: runtime.setTimer(ms, () => this.#onTimer(), true) };
  }

  #intervalMs(): number {
    const { shape } = this.#context.namespace;
    const renewals = this.#idle && this.attempts.embedded ? IDLE_RENEWALS_PER_RESERVE : RENEWALS_PER_RESERVE;
    return this.#fallback.intervalMs ?? Math.max(this.#reserveMs(), shape.tickMs) / renewals;
  }

  async #handBack(): Promise<void> {
    const { store, runtime, onClosed, emit } = this.#context;
    const timedOut = () =>
      new GraupelError("STORE_UNAVAILABLE", `The store gave no answer in ${showDuration(CLOSE_TIMEOUT_MS)}.`);
    try {
      await withDeadline(runtime, { timeoutMs: CLOSE_TIMEOUT_MS, timedOut }, async (signal) => {
        if (this.attempts.busy) await this.attempts.running;
        await run(this.#release(), store, runtime, { signal });
      });
    } catch (thrown) {
      this.attempts.abort();
      const error = asGraupelError(thrown);
      this.#alarms.failed(this.#protocol.held, error);
      const message = `The node stays out of use until its reserve ends: ${error.message}`;
      emit({ type: "close-failed", level: "warn", message, error: error.toJSON() });
    }
    await onClosed();
  }
}
