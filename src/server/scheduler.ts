// Shares the one thread between three kinds of work: accepting connections, their turns, and batches.
import { GraupelError } from "../core/errors.ts";
import { MAX_BATCH_IDS } from "./limits.ts";

/** A small and bounded piece of work. It never throws. */
type Task = () => void;

/** How long a queue is served before the next kind of work has the thread. */
const SLICE_MS = 2;
/** How long the queues stand back while connections keep arriving. */
const ACCEPT_MS = 5;
/** A batch that waits for a later tick is finished after its slice and escapes the clock, so batches are counted too. */
const BATCHES_PER_SLICE = 8;

const TOO_MANY_IDS = new GraupelError(
  "OVERLOADED",
  `Too many batches are waiting: the limit is ${MAX_BATCH_IDS} IDs, and a quarter of that for a caller that pipelines. Try again, ask for fewer, or run more servers.`,
);

/**
 * Node accepts one connection in each round of its event loop. If requests were answered as they are read, a round
 * would last as long as all connections' work, and a thousand newcomers would wait a thousand such rounds. So all but a
 * round's first are queued. The queues are served a slice at a time, and stand back while connections keep arriving.
 */
export class Scheduler {
  readonly #turns = new Set<Task>();
  /** Apart from the turns, or a probe would wait for a million IDs to be made. */
  readonly #batches = new Set<Task>();
  /** In the batches that are queued or being made. */
  #batchIds = 0;
  #scheduled = false;
  #pauses = 0;
  #accepted = false;
  #acceptUntilMs: number | undefined;

  /** Notes that a connection has arrived, and so that more may be waiting. */
  accepted(): void {
    this.#accepted = true;
  }

  /** `queueTurn`, but a round's first turn is taken at once if nothing else waits for the thread. */
  offerTurn(turn: Task): void {
    if (this.#scheduled || this.#accepted || this.#pauses > 0) this.queueTurn(turn);
    else {
      this.#scheduled = true;
      turn();
      setImmediate(this.#round);
    }
  }

  /** Gives a connection a turn, after those that asked before it. One that is queued already keeps its place. */
  queueTurn(turn: Task): void {
    this.#turns.add(turn);
    this.#schedule();
  }

  /**
   * Queues the making of `count` IDs. The limit on those bounds the wait of a batch. Callers that pipeline
   * may never read a reply, so they get only a quarter of it.
   * @throws `OVERLOADED`
   */
  async queueBatch<T>(count: number, pipelined: boolean, make: () => T | Promise<T>): Promise<T> {
    if (this.#batchIds + count > (pipelined ? MAX_BATCH_IDS / 4 : MAX_BATCH_IDS)) throw TOO_MANY_IDS;
    this.#batchIds += count;
    try {
      return await new Promise<T>((resolve) => {
        this.#batches.add(() => resolve(new Promise((made) => made(make()))));
        this.#schedule();
      });
    } finally {
      this.#batchIds -= count;
    }
  }

  /** Starts no task until `wait` has settled. */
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
    if (this.#scheduled || this.#turns.size + this.#batches.size === 0) return;
    this.#scheduled = true;
    setImmediate(this.#round);
  }

  readonly #round = (): void => {
    this.#scheduled = false;
    if (this.#pauses > 0) return;
    this.#acceptUntilMs ??= performance.now() + ACCEPT_MS;
    if (!this.#accepted || performance.now() >= this.#acceptUntilMs) {
      serveSlice(this.#turns);
      serveSlice(this.#batches, BATCHES_PER_SLICE);
      this.#acceptUntilMs = undefined;
    }
    this.#accepted = false;
    this.#schedule();
  };
}

function serveSlice(queue: Set<Task>, most = Number.POSITIVE_INFINITY): void {
  const endMs = performance.now() + SLICE_MS;
  let served = 0;
  for (const task of queue) {
    queue.delete(task);
    task();
    if (performance.now() >= endMs || ++served === most) break;
  }
}
