// How all who use one store in one process share it. Leases make a few calls that cannot wait. Sequences may want a
// fetch for each of thousands of scopes, and those wait here, where they cost the store nothing and can still be dropped.
import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { backoffMs } from "../core/wait.ts";
import { storeClosed } from "./contract.ts";
import { Semaphore } from "./semaphore.ts";

/** The connections of a store that has its own. Each call on them ends, even one that was given up. */
export interface Capacity {
  readonly maxCalls: number;
  /** How many calls it would take at once, now that so many wait. */
  callsAtOnce(waiting: number): number;
}

/** More than there are connections, so that fetches can share their reads. */
const MIN_FETCHES = 32;
const FIRST_PROBE_MS = 50;
/** A client that the store has forgotten must find that out within the wait that follows a restart. */
const MAX_PROBE_MS = 1000;
/** For so long after a failure, it is the store that is blamed for a backlog. */
const FAILURE_LASTS_MS = 5000;

export class Traffic {
  /** A permit to send one call. The last is kept for urgent ones. A store with no connections of its own needs none. */
  readonly calls: Semaphore | undefined;
  /** A permit for one try of a sequence to fetch values, which makes a few calls. While the store is down, each is a probe. */
  readonly fetches: Semaphore;
  readonly #runtime: Runtime;
  #answeredAtMs = Number.NEGATIVE_INFINITY;
  #failure: { readonly error: GraupelError; readonly atMs: number } | undefined;
  #down = false;
  /**
   * How many probes have been sent, from when the store goes down until a fetch meets no failure. So one fetch alone finds
   * out what has become of the store, and no crowd makes that look slow.
   */
  #probes: number | undefined;

  constructor(runtime: Runtime, timeoutMs: number, capacity: Capacity | undefined) {
    const timedOut = (askedAtMs: number) =>
      this.explainWait(askedAtMs) ??
      new GraupelError("STORE_UNAVAILABLE", "The store gave no answer within timeoutMs.");
    this.#runtime = runtime;
    this.calls =
      capacity &&
      new Semaphore({
        runtime,
        timedOut,
        limit: (waiting, urgent) => Math.min(capacity.callsAtOnce(waiting), capacity.maxCalls - Number(!urgent)),
      });
    this.fetches = new Semaphore({
      runtime,
      timedOut,
      limit: () => Math.max(capacity?.maxCalls ?? 0, MIN_FETCHES),
      pauseAfter: ({ maxPauseMs = MAX_PROBE_MS }) =>
        this.#probes === undefined ? 0 : backoffMs(runtime, ++this.#probes, FIRST_PROBE_MS, maxPauseMs),
      onRelease: (grantedAtMs) => this.#down || this.#hasFailedSince(grantedAtMs) || this.#stopProbing(),
      maxHoldMs: capacity ? undefined : 2 * timeoutMs,
    });
  }

  answered(): void {
    this.#answeredAtMs = this.#runtime.monotonicMs();
    this.#down = false;
  }

  /** A store is down once a call has failed with no answer to any other meanwhile. */
  failed(error: GraupelError, sentAtMs: number): void {
    if (error.code !== "STORE_UNAVAILABLE" && error.code !== "STORE_DENIED") return;
    this.#failure = { error, atMs: this.#runtime.monotonicMs() };
    if (this.#answeredAtMs > sentAtMs) return;
    // One failure may be that of one connection. A second speaks for the calls that wait, and so does a wrong password.
    if (this.#down || !error.retryable) this.calls?.rejectAll(error);
    this.#down = error.retryable;
    if (this.#down) this.#probes ??= 0;
  }

  /** Why work has waited since then: the store's failure, or this process's own backlog. */
  explainWait(sinceMs: number): GraupelError | undefined {
    if (this.#down || this.#hasFailedSince(this.#runtime.monotonicMs() - FAILURE_LASTS_MS)) return this.#failure?.error;
    const waiting = this.fetches.waiting + (this.calls?.waiting ?? 0);
    if (waiting === 0 || this.#answeredAtMs <= sinceMs) return undefined;
    const message = `This process is overloaded: the store answers, but ${waiting} more requests wait for their turn. Make fewer calls at once, or use more processes.`;
    return new GraupelError("OVERLOADED", message);
  }

  close(): void {
    this.calls?.rejectAll(storeClosed());
    this.#stopProbing();
  }

  #hasFailedSince(ms: number): boolean {
    return this.#failure !== undefined && this.#failure.atMs > ms;
  }

  #stopProbing(): void {
    if (this.#probes === undefined) return;
    this.#probes = undefined;
    this.fetches.resume();
  }
}
