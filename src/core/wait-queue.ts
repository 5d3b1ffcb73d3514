import { GraupelError } from "./errors.ts";
import type { Runtime } from "./runtime.ts";
import { aborted } from "./wait.ts";

/** A call that waits. Once it has left the queue, `resolve` and `reject` do nothing. */
export interface Waiter<Request, Result> {
  readonly request: Request;
  readonly resolve: (result: Result | Promise<Result>) => void;
  readonly reject: (error: unknown) => void;
}

/** Without one, or with a `timeoutMs` of 0, a call waits until its owner or its signal ends it. */
interface WaitDeadline {
  readonly timeoutMs: number;
  readonly timedOut: () => unknown;
}

export interface WaitQueueOptions<Request> {
  readonly runtime: Runtime;
  /** The message of `OVERLOADED`. */
  readonly overloaded: (limit: number) => string;
  readonly deadline?: WaitDeadline;
  /** Queues that are given the same count share one limit. */
  readonly count?: { waiting: number } | undefined;
  /** Called now and then by a timer of each call's own. An edge runtime drops the timers of a request that has ended. */
  readonly poll?: (() => void) | undefined;
  readonly onLeave?: (request: Request) => void;
}

const MAX_WAITING = 100_000;
const POLL_MS = 250;

/**
 * Calls that wait, in the order that they came. The queue bounds their number, and ends each at its deadline or its
 * signal, whatever its owner is busy with. Serving them is the owner's job. A deadline keeps the process alive.
 */
export class WaitQueue<Request, Result> implements Iterable<Waiter<Request, Result>> {
  readonly #options: WaitQueueOptions<Request>;
  readonly #count: { waiting: number };
  readonly #waiters = new Set<Waiter<Request, Result>>();

  constructor(options: WaitQueueOptions<Request>) {
    this.#options = options;
    this.#count = options.count ?? { waiting: 0 };
  }

  get size(): number {
    return this.#waiters.size;
  }

  /** Live: it passes over the calls that leave meanwhile, and reaches those that join. */
  [Symbol.iterator](): Iterator<Waiter<Request, Result>> {
    return this.#waiters.values();
  }

  /** @throws `ABORTED`, `OVERLOADED` */
  join(request: Request, signal: AbortSignal | undefined, ownDeadline?: WaitDeadline): Promise<Result> {
    const { runtime, overloaded, deadline = ownDeadline, poll, onLeave } = this.#options;
    if (signal?.aborted) throw aborted(signal);
    if (this.#count.waiting >= MAX_WAITING) throw new GraupelError("OVERLOADED", overloaded(MAX_WAITING));

    return new Promise((resolve, reject) => {
      const leave = () => {
        if (!this.#waiters.delete(waiter)) return false;
        this.#count.waiting--;
        cancelTimer?.();
        cancelPoll?.();
        signal?.removeEventListener("abort", onAbort);
        onLeave?.(request);
        return true;
      };
      const waiter: Waiter<Request, Result> = {
        request,
        resolve: (result) => leave() && resolve(result),
        reject: (error) => leave() && reject(error),
      };
      const onAbort = () => waiter.reject(aborted(signal as AbortSignal));
      // A timer may fire up to a millisecond early.
      const cancelTimer = deadline?.timeoutMs
        ? runtime.setTimer(deadline.timeoutMs + 1, () => waiter.reject(deadline.timedOut()))
        : undefined;
      const pollAgain = () => {
        cancelPoll = runtime.setTimer(POLL_MS, pollAgain);
        poll?.();
      };
      let cancelPoll = poll && runtime.setTimer(POLL_MS, pollAgain);
      signal?.addEventListener("abort", onAbort);
      this.#waiters.add(waiter);
      this.#count.waiting++;
    });
  }

  has(waiter: Waiter<Request, Result>): boolean {
    return this.#waiters.has(waiter);
  }

  /** It keeps its deadline. */
  moveToBack(waiter: Waiter<Request, Result>): void {
    if (this.#waiters.delete(waiter)) this.#waiters.add(waiter);
  }

  rejectAll(error: unknown): void {
    for (const waiter of this.#waiters) waiter.reject(error);
  }
}
