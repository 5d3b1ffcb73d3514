// A generator or a sequence that is opened by the first call that needs it.
import { checkOptions, checkSignal } from "../core/check.ts";
import { asGraupelError, GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { aborted, type CallOptions } from "../core/wait.ts";
import { WaitQueue } from "../core/wait-queue.ts";

export interface Closable {
  close(): Promise<void>;
}

export interface LazyOptions<Instance> {
  readonly runtime: Runtime;
  /** What is opened, for messages. */
  readonly subject: string;
  /** Opens it within a deadline of its own, and tells `onRetry` of each failure that it waits out. */
  open(signal: AbortSignal, onRetry: (error: GraupelError) => void): Promise<Instance>;
  /** Opens it without waiting, or returns `undefined` if its store cannot answer on the spot. */
  readonly openAtOnce?: (() => Instance | undefined) | undefined;
  /** Set where an opening may be dropped without a word, as an edge runtime drops the I/O of a request that has ended. */
  readonly mayBeAbandoned?: boolean | undefined;
  readonly onClose: () => void;
}

/** One try to open it. It has more than one opening only if the first went silent, and the first to end decides. */
interface Attempt {
  readonly abort: AbortController;
  readonly openings: Promise<void>[];
  heardAtMs: number;
}

/** Synchronous calls may ask a million times a second, and a store that has refused must not hear them all. */
const PAUSE_AFTER_FAILURE_MS = 1000;
const ABANDONED_AFTER_MS = 3500;
const OWN_TIMER_MS = 250;

export class Lazy<Instance extends Closable> {
  /** Once set it stays, and after `close()` it does its own refusing. */
  opened: Instance | undefined;
  /** What the store last said against opening it. It is only for messages: every call that can wait tries anew. */
  failure: GraupelError | undefined;
  closed = false;
  readonly #options: LazyOptions<Instance>;
  readonly #queue: WaitQueue<undefined, Instance>;
  #attempt: Attempt | undefined;
  #pausedUntilMs = Number.NEGATIVE_INFINITY;
  #closing: Promise<void> | undefined;

  constructor(options: LazyOptions<Instance>) {
    this.#options = options;
    this.#queue = new WaitQueue({
      runtime: options.runtime,
      overloaded: (limit) => `${limit} calls are waiting for this ${options.subject} to open already.`,
    });
  }

  get waiting(): number {
    return this.#queue.size;
  }

  /**
   * For a call that cannot wait: opens it on the spot if its store allows, and otherwise in the background.
   * @throws `CLOSED`, and what is not retryable of an opening on the spot.
   */
  tryOpen(): Instance | undefined {
    const inBackground = !this.#openAtOnce() && this.#options.runtime.monotonicMs() >= this.#pausedUntilMs;
    if (inBackground) this.#start();
    return this.opened;
  }

  /** Calls share one opening. A signal ends its own call's wait, and leaves the opening to the others. */
  async whenOpen(call: string, options: CallOptions = {}): Promise<Instance> {
    const signal = checkSignal(checkOptions(call, options, ["signal"]).signal);
    if (signal?.aborted) throw aborted(signal);
    this.#openAtOnce();
    if (this.opened !== undefined) return this.opened;
    const done = this.#queue.join(undefined, signal);
    this.#start();
    return this.#options.mayBeAbandoned ? this.#watchUntil(done) : done;
  }

  close(): Promise<void> {
    if (this.closed) return this.#closing ?? Promise.resolve();
    this.closed = true;
    this.#options.onClose();
    // One that was abandoned never ends.
    const openings = this.#options.mayBeAbandoned ? [] : (this.#attempt?.openings ?? []);
    this.#endAttempt();
    this.#queue.rejectAll(this.closedError());
    this.#closing = this.opened?.close() ?? Promise.all(openings).then(() => {});
    return this.#closing;
  }

  closedError(): GraupelError {
    return new GraupelError("CLOSED", `This ${this.#options.subject} is closed, for all the code that shares it.`);
  }

  /** Returns whether the store answered, with a yes or with a refusal that is retryable. */
  #openAtOnce(): boolean {
    if (this.closed) throw this.closedError();
    if (this.opened !== undefined) return true;
    if (this.#attempt !== undefined) return false;
    // An opening reaches the user's listener, which may call in again or close.
    const attempt = this.#beginAttempt();
    try {
      const instance = this.#options.openAtOnce?.();
      if (instance !== undefined) void this.#accept(attempt, instance);
      if (this.closed) throw this.closedError();
      return instance !== undefined;
    } catch (error) {
      this.failure = asGraupelError(error);
      if (this.failure.retryable) return true;
      throw error;
    } finally {
      this.#endAttempt();
      // A listener's own call may be waiting, with nothing under way to serve it.
      if (this.#queue.size > 0) this.#start();
    }
  }

  #start(): void {
    const { runtime, open, mayBeAbandoned } = this.#options;
    const running = this.#attempt;
    if (running !== undefined && !(mayBeAbandoned && runtime.monotonicMs() - running.heardAtMs >= ABANDONED_AFTER_MS)) {
      return;
    }
    const attempt = running ?? this.#beginAttempt();
    attempt.heardAtMs = runtime.monotonicMs();
    const onRetry = (error: GraupelError) => {
      attempt.heardAtMs = runtime.monotonicMs();
      this.failure = error;
    };
    attempt.openings.push(
      open(attempt.abort.signal, onRetry).then(
        (instance) => this.#accept(attempt, instance),
        (error) => this.#fail(attempt, error),
      ),
    );
  }

  /** A call on an edge runtime cannot count on the timers or the I/O of another request. */
  #watchUntil(done: Promise<Instance>): Promise<Instance> {
    const { runtime } = this.#options;
    const again = () => {
      cancel = runtime.setTimer(OWN_TIMER_MS, again);
      if (this.#queue.size > 0) this.#start();
    };
    let cancel = runtime.setTimer(OWN_TIMER_MS, again);
    return done.finally(() => cancel());
  }

  async #accept(attempt: Attempt, instance: Instance): Promise<void> {
    if (this.#attempt !== attempt) return instance.close();
    this.opened = instance;
    this.#endAttempt();
    for (const waiter of this.#queue) waiter.resolve(instance);
  }

  #fail(attempt: Attempt, error: unknown): void {
    if (this.#attempt !== attempt) return;
    this.failure = asGraupelError(error);
    this.#pausedUntilMs = this.#options.runtime.monotonicMs() + PAUSE_AFTER_FAILURE_MS;
    this.#endAttempt();
    this.#queue.rejectAll(error);
  }

  #beginAttempt(): Attempt {
    this.#attempt = { abort: new AbortController(), openings: [], heardAtMs: this.#options.runtime.monotonicMs() };
    return this.#attempt;
  }

  #endAttempt(): void {
    const attempt = this.#attempt;
    this.#attempt = undefined;
    attempt?.abort.abort();
  }
}
