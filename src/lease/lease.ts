import { asGraupelError, GraupelError } from "../core/errors.ts";
import { showDuration } from "../core/show.ts";
import { backoffMs, withDeadline } from "../core/wait.ts";
import { tickAt } from "../layout/timeline.ts";
import { isBar } from "../namespace/bar.ts";
import { leaseFloor, spareFloorOf } from "../namespace/meta.ts";
import { run } from "../records/run.ts";
import type { Steps } from "../records/steps.ts";
import { Attempts } from "./attempts.ts";
import type { GrantContext, GrantCounts, GrantSource } from "./grant.ts";
import { spareNodes } from "./plan.ts";
import { Protocol } from "./protocol.ts";
import { type ReserveSettings, reserveByUptime } from "./reserve.ts";
import { ShortGrants } from "./short.ts";
import { startOver } from "./start-over.ts";
import { Watch } from "./watch.ts";

const RENEWALS_PER_RESERVE = 10;
/** An embedded store renews on the spot when needed, so an idle generator wakes the disk only to keep its node. */
const IDLE_RENEWALS_PER_RESERVE = 2;
/** A renewal may take half the reserve, since a later answer could not keep a generator going, and at least this. */
const MIN_CALL_TIMEOUT_MS = 10_000;
const CLOSE_TIMEOUT_MS = 10_000;
/** Without a node, it looks for one ever more rarely, since each look is a list of them all. */
const FIRST_LOOK_MS = 1000;
const MAX_LOOK_MS = 10_000;
/** Without a node, it fetches short grants this often, or twice within the life of one. */
const SHORT_GRANT_EVERY_MS = 1000;
const MIN_SHORT_GRANT_LIFE_MS = 500;
/** What is left of a lost lease is better than a short grant, until this little remains. */
const SHORT_GRANT_LEAD_MS = 2000;

/**
 * Keeps a holder supplied with grants, by running the protocol at the right times and never twice at once.
 * While no node is free, it fetches short grants ahead of need.
 */
export class Lease implements GrantSource {
  onSettled: () => void = () => {};
  readonly #context: GrantContext;
  readonly #reserveMs: () => number;
  readonly #protocol: Protocol;
  readonly #shortGrants: ShortGrants;
  readonly #attempts: Attempts;
  readonly #watch: Watch;
  /** Set while no node is free: why, how often it has looked, and when it will again. */
  #nodeless: { readonly error: GraupelError; readonly looks: number; readonly lookAtMs: number } | undefined;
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
    this.#attempts = new Attempts(context, (news) => {
      this.#afterAttempt();
      if (this.failure !== undefined) this.#protocol.alarmOn(this.failure);
      if (news) this.onSettled();
    });
    const { embedded } = this.#attempts;
    const reserve = reserveByUptime({ reserveMs, pinned, embedded, maxReserveMs: namespace.meta.maxReserveMs });
    const startMs = runtime.monotonicMs();
    this.#reserveMs = () => reserve(runtime.monotonicMs() - startMs);
    this.#protocol = new Protocol(context, this.#reserveMs);
    this.#shortGrants = new ShortGrants(context, "fallback");
    this.#watch = new Watch(context, {
      isIntact: () => this.#protocol.isIntact(),
      takeOverIfForgotten: () => this.#protocol.takeOverIfForgotten(),
      renew: () => this.#extendUnlessBusy(),
    });
  }

  get counts(): GrantCounts {
    const { claims, renewals } = this.#protocol;
    return { claims, renewals, shortGrants: this.#shortGrants.taken, renewalFailures: this.#attempts.failures };
  }

  get failure(): GraupelError | undefined {
    return this.#attempts.failure;
  }

  get answersAtOnce(): boolean {
    return this.#attempts.embedded && this.failure === undefined;
  }

  get busy(): boolean {
    return this.#attempts.running !== undefined;
  }

  get overdueMs(): number {
    // An embedded store needs no timer to renew.
    if (this.#timer === undefined || this.#attempts.embedded) return 0;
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
    return this.failure === undefined && this.refresh();
  }

  startOver(): boolean {
    return this.#isFree() && this.#start(this.#startOver());
  }

  forget(): void {
    this.#protocol.forget();
  }

  /** On an embedded store the node is handed back before this returns, so it works in an `exit` handler. */
  close(): Promise<void> {
    this.#closed = true;
    this.#timer?.cancel();
    this.#watch.stop();
    this.#protocol.stop();
    this.#closing ??= this.#release();
    return this.#closing;
  }

  *#extend(): Steps<void> {
    const { runtime, namespace, nodes, holder, clock } = this.#context;
    const spareHelps = () => {
      const { meta } = namespace;
      const barredAlike = this.#nodeless && isBar(this.#nodeless.error) && spareFloorOf(meta) >= leaseFloor(meta);
      return !barredAlike && spareNodes(nodes, meta).size > 0;
    };
    if (this.#nodeless === undefined || !spareHelps() || runtime.monotonicMs() >= this.#nodeless.lookAtMs) {
      this.#noteLook(yield* this.#protocol.extend());
    }
    if (this.#nodeless === undefined || this.#closed) return;
    if (!spareHelps()) throw this.#nodeless.error;
    const { grant } = holder;
    const soonMs = clock.peek() - (grant?.aheadMs ?? 0) + SHORT_GRANT_LEAD_MS;
    if (grant && !grant.short && grant.frontier > tickAt(namespace.shape, soonMs)) return;
    try {
      yield* this.#shortGrants.take();
    } catch (error) {
      if ((error as GraupelError).code !== "NODES_EXHAUSTED") throw error;
      // With no grant of either kind, each try looks for both, and a lone node's own reason says the most.
      const { error: noNode } = this.#nodeless;
      this.#nodeless = {
        ...this.#nodeless,
        lookAtMs: Math.min(this.#nodeless.lookAtMs, runtime.monotonicMs() + FIRST_LOOK_MS),
      };
      throw nodes.size === 1 ? noNode : error;
    }
  }

  *#startOver(): Steps<void> {
    yield* startOver(this.#context, () => this.#protocol.release());
    yield* this.#extend();
  }

  #noteLook(error: GraupelError | undefined): void {
    const { runtime } = this.#context;
    const looks = (this.#nodeless?.looks ?? 0) + 1;
    const pauseMs = backoffMs(runtime, looks, FIRST_LOOK_MS, MAX_LOOK_MS);
    // Nobody should take a short grant when a bar has lifted from all the nodes.
    const barMs = error && isBar(error) ? (error.retryAfterMs as number) : pauseMs;
    this.#nodeless = error && { error, looks, lookAtMs: runtime.monotonicMs() + Math.min(pauseMs, barMs) };
  }

  #isFree(): boolean {
    return !this.busy && !this.#attempts.tooSoon;
  }

  #start(steps: Steps<void>): boolean {
    this.#watch.reset(false);
    return this.#attempts.start(steps, Math.max(this.#reserveMs() / 2, MIN_CALL_TIMEOUT_MS));
  }

  #afterAttempt(): void {
    const { highestTick } = this.#context.holder;
    this.#idle = highestTick === this.#tickAtLastRenewal;
    this.#tickAtLastRenewal = highestTick;
    this.#watch.reset(this.failure === undefined);
    this.#schedule();
  }

  /** The timer is set even while an attempt runs, so that `overdueMs` always tells whether the event loop turns. */
  #onTimer(): void {
    this.#schedule();
    this.#extendUnlessBusy();
  }

  /** Returns whether it started. */
  #extendUnlessBusy(): boolean {
    if (this.busy) return false;
    this.#start(this.#extend());
    return true;
  }

  #schedule(): void {
    if (this.#closed) return;
    const { runtime } = this.#context;
    const ms = this.#attempts.retryInMs() ?? this.#intervalMs() * (1 - runtime.random() / 4);
    this.#timer?.cancel();
    this.#timer = { dueMs: runtime.monotonicMs() + ms, cancel: runtime.setTimer(ms, () => this.#onTimer(), true) };
  }

  #intervalMs(): number {
    if (this.#nodeless !== undefined) {
      return Math.min(Math.max(this.#shortGrants.maxLagMs, MIN_SHORT_GRANT_LIFE_MS) / 2, SHORT_GRANT_EVERY_MS);
    }
    const { shape } = this.#context.namespace;
    const renewals = this.#idle && this.#attempts.embedded ? IDLE_RENEWALS_PER_RESERVE : RENEWALS_PER_RESERVE;
    return Math.max(this.#reserveMs(), shape.tickMs) / renewals;
  }

  async #release(): Promise<void> {
    const { store, runtime, onClosed, emit } = this.#context;
    const timedOut = () =>
      new GraupelError("STORE_UNAVAILABLE", `The store gave no answer in ${showDuration(CLOSE_TIMEOUT_MS)}.`);
    try {
      await withDeadline(runtime, { timeoutMs: CLOSE_TIMEOUT_MS, timedOut }, async (signal) => {
        if (this.busy) await this.#attempts.running;
        await run(this.#protocol.release(), store, runtime, { signal });
      });
    } catch (thrown) {
      this.#attempts.abort();
      const error = asGraupelError(thrown);
      this.#protocol.alarmOn(error);
      const message = `The node stays out of use until its reserve ends: ${error.message}`;
      emit({ type: "close-failed", level: "warn", message, error: error.toJSON() });
    }
    await onClosed();
  }
}
