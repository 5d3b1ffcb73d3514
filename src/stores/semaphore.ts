import type { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { type Waiter, WaitQueue } from "../core/wait-queue.ts";

/** Gives a permit back. Only the first call counts. */
export type Release = () => void;

export interface PermitRequest {
  /** It goes before all that are not. */
  readonly urgent: boolean;
  readonly signal?: AbortSignal | undefined;
  /** How long it may wait. */
  readonly timeoutMs?: number | undefined;
  /** The longest pause that may follow it. */
  readonly maxPauseMs?: number | undefined;
}

export interface SemaphoreOptions {
  readonly runtime: Runtime;
  /** How many permits may be out, when so many requests want one. */
  limit(waiting: number, urgent: boolean): number;
  /** For how long nobody is to get a permit after this one. */
  pauseAfter?(request: PermitRequest): number;
  onRelease?(grantedAtMs: number): void;
  /** A permit that is older no longer counts. An edge runtime drops the work of a request that has ended. */
  readonly maxHoldMs?: number | undefined;
  timedOut(askedAtMs: number): GraupelError;
}

type Lane = WaitQueue<PermitRequest & { readonly askedAtMs: number }, Release>;

/** Bounds how much goes on at once. The rest waits in the order that it came, the urgent first. */
export class Semaphore {
  readonly #options: SemaphoreOptions;
  readonly #urgent: Lane;
  readonly #others: Lane;
  readonly #permits = new Set<{ readonly sinceMs: number }>();
  #pausedUntilMs = Number.NEGATIVE_INFINITY;
  #cancelWake: (() => void) | undefined;
  /** How long the last request to give up had waited. */
  #patienceMs = Number.POSITIVE_INFINITY;
  /** About the longest that a permit has lately been held. */
  #holdMs = 0;

  constructor(options: SemaphoreOptions) {
    const lane = (): Lane =>
      new WaitQueue({
        runtime: options.runtime,
        overloaded: (limit) => `This process is overloaded: ${limit} calls wait for one store. Make fewer at once.`,
        onLeave: () => this.waiting === 0 && this.#cancelWake?.(),
      });
    this.#options = options;
    this.#urgent = lane();
    this.#others = lane();
  }

  get waiting(): number {
    return this.#urgent.size + this.#others.size;
  }

  tryAcquire(request: PermitRequest): Release | undefined {
    const ahead = request.urgent ? this.#urgent.size : this.waiting;
    return ahead === 0 && this.#hasRoom(this.waiting + 1, request.urgent) ? this.#grant(request) : undefined;
  }

  /** @throws `ABORTED`, `OVERLOADED`, and the error of `timedOut` or `rejectAll`. */
  async acquire(request: PermitRequest): Promise<Release> {
    const { runtime, timedOut } = this.#options;
    const { urgent, signal, timeoutMs = Number.POSITIVE_INFINITY } = request;
    const askedAtMs = runtime.monotonicMs();
    const deadline = Number.isFinite(timeoutMs)
      ? { timeoutMs: Math.max(timeoutMs, 1), timedOut: () => timedOut(askedAtMs) }
      : undefined;
    const permit = (urgent ? this.#urgent : this.#others).join({ ...request, askedAtMs }, signal, deadline);
    this.#serve();
    return permit.catch((error) => {
      this.#patienceMs = runtime.monotonicMs() - askedAtMs;
      throw error;
    });
  }

  /** Ends a pause. */
  resume(): void {
    this.#pausedUntilMs = Number.NEGATIVE_INFINITY;
    this.#serve();
  }

  rejectAll(error: GraupelError): void {
    this.#urgent.rejectAll(error);
    this.#others.rejectAll(error);
  }

  #serve(): void {
    const { runtime } = this.#options;
    this.#cancelWake?.();
    this.#cancelWake = undefined;
    while (this.waiting > 0 && this.#hasRoom(this.waiting, this.#urgent.size > 0)) {
      const waiter = this.#next(this.#urgent.size > 0 ? this.#urgent : this.#others);
      waiter.resolve(this.#grant(waiter.request));
    }
    const pauseMs = this.waiting > 0 ? this.#pausedUntilMs - runtime.monotonicMs() : 0;
    if (pauseMs > 0) this.#cancelWake = runtime.setTimer(pauseMs, () => this.resume());
  }

  /**
   * The oldest, but for those that are about as old as the last to give up. Under a steady overload the oldest is always
   * about to give up, so serving it first would serve nobody.
   */
  #next(lane: Lane): Waiter<PermitRequest, Release> {
    const doomedAtMs = this.#options.runtime.monotonicMs() - this.#patienceMs;
    let youngest: Waiter<PermitRequest, Release> | undefined;
    for (const waiter of lane) {
      youngest = waiter;
      if (Math.abs(waiter.request.askedAtMs - doomedAtMs) > 2 * this.#holdMs) break;
    }
    return youngest as Waiter<PermitRequest, Release>;
  }

  #hasRoom(waiting: number, urgent: boolean): boolean {
    const { runtime, limit, maxHoldMs = Number.POSITIVE_INFINITY } = this.#options;
    const nowMs = runtime.monotonicMs();
    for (const permit of this.#permits) {
      if (nowMs - permit.sinceMs <= maxHoldMs) break;
      this.#permits.delete(permit);
    }
    return nowMs >= this.#pausedUntilMs && this.#permits.size < limit(waiting, urgent);
  }

  #grant(request: PermitRequest): Release {
    const { runtime, pauseAfter, onRelease } = this.#options;
    const permit = { sinceMs: runtime.monotonicMs() };
    const pauseMs = pauseAfter?.(request) ?? 0;
    if (pauseMs > 0) this.#pausedUntilMs = permit.sinceMs + pauseMs;
    this.#permits.add(permit);
    return () => {
      if (this.#permits.delete(permit))
        this.#holdMs = Math.max(runtime.monotonicMs() - permit.sinceMs, 0.9 * this.#holdMs);
      onRelease?.(permit.sinceMs);
      this.#serve();
    };
  }
}
