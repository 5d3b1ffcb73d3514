import type { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { WaitQueue } from "../core/wait-queue.ts";
import type { Refusal } from "./minter.ts";
import type { GeneratorSettings } from "./settings.ts";

/** What the calls need of their generator. */
export interface IdSupplier {
  /** Makes room for an ID without blocking, or says why not. */
  tryPrepare(): Refusal | undefined;
  /** Counts time waited after a `full` refusal. */
  waited(ms: number): void;
  explain(refusal: Refusal): GraupelError;
  /** Whether a call should fail now, however much time it has left. */
  givesUp(refusal: Refusal): boolean;
}

/** Takes what its call needs of the current tick, and says whether that was all. */
type Take = () => boolean;

/** A stepped clock gives no notice, so the clock is read again at least this often. */
const MAX_PAUSE_MS = 50;

/**
 * Serves a generator's async calls, in order and by one timer.
 * A batch takes one tick's worth and goes to the back, so it never holds up a single ID for long.
 */
export class AsyncCalls {
  readonly #supplier: IdSupplier;
  readonly #runtime: Runtime;
  readonly #queue: WaitQueue<Take, undefined>;
  /** Why the calls that wait do so. */
  #refusal: Refusal | undefined;
  #cancelTimer: (() => void) | undefined;
  #pauseMs = 1;

  constructor(supplier: IdSupplier, { runtime, timeoutMs, onDemand }: GeneratorSettings) {
    this.#supplier = supplier;
    this.#runtime = runtime;
    const timedOut = () => {
      // After a pause of the process, timers fire late and in a row, and what stood in the way may be gone.
      this.serve();
      return supplier.explain(this.#refusal as Refusal);
    };
    this.#queue = new WaitQueue({
      runtime,
      deadline: { timeoutMs, timedOut },
      overloaded: (limit) => `${limit} calls are waiting for an ID already. Ask for batches.`,
      poll: onDemand ? () => this.serve() : undefined,
      onLeave: () => this.#queue.size === 0 && this.#cancelTimer?.(),
    });
  }

  /** Whether a call may take its IDs at once. Joining costs a timer, and is ten times the rest of the call. */
  get maySkipQueue(): boolean {
    return this.#queue.size === 0;
  }

  /** Calls `take` whenever it is this caller's turn and there is room, until it returns `true`. */
  join(take: Take, signal: AbortSignal | undefined): Promise<undefined> {
    const done = this.#queue.join(take, signal);
    if (this.#queue.size === 1) this.serve();
    return done;
  }

  /** Serves whoever can be served now, and sets the timer for the rest. */
  serve(): void {
    try {
      for (const waiter of this.#queue) {
        const refusal = this.#supplier.tryPrepare();
        if (refusal !== undefined) {
          this.#pause(refusal);
          return;
        }
        // A listener may have aborted this waiter meanwhile.
        if (!this.#queue.has(waiter)) continue;
        this.#pauseMs = 1;
        if (waiter.request()) waiter.resolve(undefined);
        else this.#queue.moveToBack(waiter);
      }
    } catch (error) {
      this.#queue.rejectAll(error);
    }
  }

  #pause(refusal: Refusal): void {
    this.#refusal = refusal;
    if (this.#supplier.givesUp(refusal)) this.#queue.rejectAll(this.#supplier.explain(refusal));
    if (this.#queue.size === 0) return;

    const pauseMs = Math.min(refusal.reason === "full" ? refusal.waitMs : this.#pauseMs, MAX_PAUSE_MS);
    this.#pauseMs = pauseMs * 2;
    this.#cancelTimer?.();
    this.#cancelTimer = this.#runtime.setTimer(pauseMs, () => {
      if (refusal.reason === "full") this.#supplier.waited(pauseMs);
      this.serve();
    });
  }
}
