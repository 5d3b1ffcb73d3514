import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { aborted } from "../core/wait.ts";
import type { Refusal } from "./minter.ts";

/** What the line needs of its generator. */
export interface Counter {
  /** Makes room for an ID without blocking, or says why not. */
  tryPrepare(): Refusal | undefined;
  /** Counts time waited after a `full` refusal. */
  waited(ms: number): void;
  explain(refusal: Refusal): GraupelError;
}

interface Waiter {
  /** Takes what it needs of the current tick, and says whether that was all. */
  readonly take: () => boolean;
  readonly deadlineMs: number;
  readonly leave: (error?: unknown) => void;
}

const MAX_WAITERS = 100_000;
/** A stepped clock gives no notice, so the line looks again at least this often. */
const MAX_PAUSE_MS = 50;

/**
 * The async calls that are waiting to mint, served in order by one timer.
 * A batch takes one tick's worth and goes to the back, so it never holds up a single ID for long.
 */
export class WaitingLine {
  readonly #counter: Counter;
  readonly #runtime: Runtime;
  readonly #timeoutMs: number;
  readonly #waiters = new Set<Waiter>();
  #cancelTimer: (() => void) | undefined;
  #pauseMs = 1;

  constructor(counter: Counter, runtime: Runtime, timeoutMs: number) {
    this.#counter = counter;
    this.#runtime = runtime;
    this.#timeoutMs = timeoutMs;
  }

  /** Calls `take` whenever it is this caller's turn and there is room, until it returns `true`. */
  join(take: () => boolean, signal: AbortSignal | undefined): Promise<void> {
    return new Promise((resolve, reject) => {
      if (signal?.aborted) throw aborted(signal);
      if (this.#waiters.size >= MAX_WAITERS) {
        throw new GraupelError("OVERLOADED", `${MAX_WAITERS} calls are waiting for an ID already. Ask for batches.`);
      }
      const onAbort = () => waiter.leave(aborted(signal as AbortSignal));
      const waiter: Waiter = {
        take,
        deadlineMs: this.#runtime.monotonicMs() + this.#timeoutMs,
        leave: (error) => {
          signal?.removeEventListener("abort", onAbort);
          this.#waiters.delete(waiter);
          if (this.#waiters.size === 0) this.#cancelTimer?.();
          if (error === undefined) resolve();
          else reject(error);
        },
      };
      signal?.addEventListener("abort", onAbort);
      if (this.#waiters.add(waiter).size === 1) this.serve();
    });
  }

  /** Serves whoever can be served now, and sets the timer for the rest. */
  serve(): void {
    try {
      for (const waiter of this.#waiters) {
        const refusal = this.#counter.tryPrepare();
        if (refusal !== undefined) {
          this.#pause(refusal);
          return;
        }
        // A listener may have aborted this waiter meanwhile.
        if (!this.#waiters.delete(waiter)) continue;
        this.#pauseMs = 1;
        if (waiter.take()) waiter.leave();
        else this.#waiters.add(waiter);
      }
    } catch (error) {
      for (const waiter of this.#waiters) waiter.leave(error);
    }
  }

  #pause(refusal: Refusal): void {
    const hopeless = refusal.reason === "closed" || refusal.reason === "out-of-range";
    const nowMs = this.#runtime.monotonicMs();
    for (const waiter of this.#waiters) {
      if (hopeless || waiter.deadlineMs <= nowMs) waiter.leave(this.#counter.explain(refusal));
    }
    if (this.#waiters.size === 0) return;

    const pauseMs = Math.min(refusal.reason === "full" ? refusal.waitMs : this.#pauseMs, MAX_PAUSE_MS);
    this.#pauseMs = pauseMs * 2;
    this.#cancelTimer?.();
    this.#cancelTimer = this.#runtime.setTimer(pauseMs, () => {
      if (refusal.reason === "full") this.#counter.waited(pauseMs);
      this.serve();
    });
  }
}
