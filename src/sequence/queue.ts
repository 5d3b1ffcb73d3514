import { GraupelError } from "../core/errors.ts";
import { aborted } from "../core/wait.ts";
import type { Block } from "./series.ts";

/** A call that waits for the store. */
export interface Waiter {
  readonly count: number;
  readonly sinceMs: number;
  /** How many tries its counter had begun when it came. */
  readonly tries: number;
  /** Ends the call. After the first time, it does nothing. */
  readonly leave: (outcome: Block[] | Error) => void;
}

/** Shared by all the queues of one sequence. */
export interface QueueTally {
  waiting: number;
  waits: number;
}

const MAX_WAITERS = 100_000;

/** The calls that wait on one counter, in the order that they came. */
export class Queue extends Set<Waiter> {
  /** How many values they want in all. */
  needed = 0;

  /** @throws `OVERLOADED` */
  join<Result>(
    counts: QueueTally,
    { count, sinceMs, tries }: Omit<Waiter, "leave">,
    signal: AbortSignal | undefined,
    shape: (blocks: Block[]) => Result,
  ): Promise<Result> {
    if (counts.waiting >= MAX_WAITERS) {
      throw new GraupelError("OVERLOADED", `${MAX_WAITERS} calls are waiting for this sequence. Ask for batches.`);
    }
    return new Promise((resolve, reject) => {
      const onAbort = () => leave(aborted(signal as AbortSignal));
      const leave: Waiter["leave"] = (outcome) => {
        if (!this.delete(waiter)) return;
        this.needed -= count;
        counts.waiting--;
        signal?.removeEventListener("abort", onAbort);
        if (Array.isArray(outcome)) resolve(shape(outcome));
        else reject(outcome);
      };
      const waiter = { count, sinceMs, tries, leave };
      this.add(waiter);
      this.needed += count;
      counts.waiting++;
      counts.waits++;
      signal?.addEventListener("abort", onAbort);
    });
  }
}
