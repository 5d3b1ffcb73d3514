// Shares the one thread between three kinds of work: accepting connections, their turns, and batches.
import { GraupelError } from "../core/errors.ts";
import type { Budget, Caller, Claim } from "./budget.ts";
import { MAX_BATCH_IDS, MAX_SMALL_COUNT } from "./limits.ts";

/** A connection that has requests to answer. */
export interface Runnable {
  /** Does a small and bounded piece of work. It never throws. */
  takeTurn(): void;
}

/** How long each kind of work goes on before the next has the thread. */
const SLICE_MS = 2;

const TOO_MANY_BATCHES = new GraupelError(
  "OVERLOADED",
  `Batches for ${MAX_BATCH_IDS} IDs are under way, which is the limit. Try again, ask for fewer, or run more servers.`,
);

/**
 * Node accepts one connection in each round of its event loop. If requests were answered as they are read, a round
 * would last as long as all connections' work, and a thousand newcomers would wait a thousand such rounds. So reading
 * only queues, the queues are served a slice at a time, and they stand back while connections keep arriving.
 */
export class Scheduler {
  readonly #budget: Budget;
  readonly #turns = new Set<Runnable>();
  readonly #batches = new Set<() => void>();
  /** A batch cannot be interrupted. When one overruns its slice, the other kinds of work get as long. */
  #shareMs = SLICE_MS;
  #scheduled = false;
  #pauses = 0;
  #accepted = false;
  #acceptingUntilMs: number | undefined;

  constructor(budget: Budget) {
    this.#budget = budget;
  }

  /** Notes that a connection has arrived, and so that more may be waiting. */
  accepted(): void {
    this.#accepted = true;
  }

  /** Gives a connection one turn, after those that asked before it. */
  queue(connection: Runnable): void {
    this.#turns.add(connection);
    this.#schedule();
  }

  /**
   * Runs `make` for a reply of `count` IDs: on the spot if they are few, and otherwise in its turn among the batches.
   * It rejects with `OVERLOADED` if the budget refuses it, and then aborts the signal that `make` was given.
   */
  run<T>(caller: Caller, count: number, make: (signal?: AbortSignal) => T | Promise<T>): T | Promise<T> {
    if (count <= MAX_SMALL_COUNT) return make();
    return new Promise((resolve, reject) => {
      let controller: AbortController | undefined;
      const start = async () => {
        controller = new AbortController();
        try {
          resolve(await make(controller.signal));
        } catch (error) {
          reject(error);
        }
        this.#budget.release(claim);
      };
      const refuse = () => {
        this.#batches.delete(start);
        reject(TOO_MANY_BATCHES);
        controller?.abort(TOO_MANY_BATCHES);
      };
      const claim: Claim = { caller, count, refuse };
      this.#batches.add(start);
      this.#budget.admit(claim);
      this.#schedule();
    });
  }

  /** Starts no work until `wait` has settled. */
  async pauseFor(wait: Promise<void>): Promise<void> {
    this.#pauses++;
    try {
      await wait;
    } finally {
      this.#pauses--;
      this.#schedule();
    }
  }

  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    setImmediate(this.#round);
  }

  readonly #round = (): void => {
    if (this.#pauses === 0 && !this.#isAccepting()) this.#serve();
    this.#scheduled = false;
    if (this.#pauses === 0 && this.#turns.size + this.#batches.size > 0) this.#schedule();
  };

  #isAccepting(): boolean {
    if (this.#accepted) {
      this.#accepted = false;
      this.#acceptingUntilMs ??= performance.now() + this.#shareMs;
      if (performance.now() < this.#acceptingUntilMs) return true;
    }
    this.#acceptingUntilMs = undefined;
    return false;
  }

  #serve(): void {
    serveSlice(this.#turns, takeTurn, this.#shareMs);
    this.#shareMs = this.#batches.size === 0 ? SLICE_MS : Math.max(SLICE_MS, serveSlice(this.#batches, call, SLICE_MS));
  }
}

const takeTurn = (connection: Runnable) => connection.takeTurn();
const call = (start: () => void) => start();

/** Serves a queue from its front until it is empty or the time is up, and returns how long that took. */
function serveSlice<Item>(queue: Set<Item>, serve: (item: Item) => void, sliceMs: number): number {
  const startMs = performance.now();
  let tookMs = 0;
  for (const item of queue) {
    queue.delete(item);
    serve(item);
    tookMs = performance.now() - startMs;
    if (tookMs >= sliceMs) break;
  }
  return tookMs;
}
