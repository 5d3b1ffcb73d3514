// Shares the one thread between three kinds of work: accepting connections, their turns, and batches.
import type { Budget, Caller, Claim } from "./budget.ts";
import { MAX_SMALL_COUNT } from "./limits.ts";
import type { Listing } from "./listing.ts";

/** A connection that has requests to answer. */
export interface Runnable {
  /** Does a small and bounded piece of work. It never throws. */
  takeTurn(): void;
}

/** What a batch is told when it starts. */
export interface BatchContext {
  /** Aborted if the budget refuses the batch after all. */
  readonly signal: AbortSignal;
  /** Batches of different lanes should not wait for each other. */
  readonly lane: "plain" | "pipelined";
}

/** Where the pieces of a long reply go. */
export interface Sink {
  /** Calls back when the piece has left the process. */
  write(piece: string, done: (error?: Error | null) => void): void;
  end(piece: string): void;
}

/** The batches of one class of callers. */
interface Lane {
  readonly name: BatchContext["lane"];
  /** Multiplies the count of a batch, when the budget picks one to refuse. */
  readonly weight: number;
  readonly starts: Set<Runnable>;
  /** Replies that have begun, and can take their next piece. */
  readonly pieces: Set<Runnable>;
}

/** How long each kind of work goes on before the next has the thread. */
const SLICE_MS = 2;
/** Work that ends in a promise is finished after its slice and escapes the clock, so it is counted too. */
const TURNS_PER_ROUND = 64;
const STARTS_PER_ROUND = 8;

/**
 * Node accepts one connection in each round of its event loop. If requests were answered as they are read, a round
 * would last as long as all connections' work, and a thousand newcomers would wait a thousand such rounds. So reading
 * only queues, the queues are served a slice at a time, and they stand back while connections keep arriving.
 */
export class Scheduler {
  readonly #budget: Budget;
  readonly #turns = new Set<Runnable>();
  readonly #plain: Lane = { name: "plain", weight: 1, starts: new Set(), pieces: new Set() };
  /** A caller that has once asked for more before it had its batch may never read any. It is kept from the others. */
  readonly #pipelined: Lane = { name: "pipelined", weight: 2, starts: new Set(), pieces: new Set() };
  readonly #pipeliners = new WeakSet<Caller>();
  /** When batches take longer than one slice, the other kinds of work get as long. */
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
    this.#add(this.#turns, connection);
  }

  /** `queue`, but the first to ask of an idle server has its turn now, which shortens a lone caller's round trip. */
  queueOrServe(connection: Runnable): void {
    if (this.#scheduled || this.#accepted || this.#pauses > 0) {
      this.queue(connection);
    } else {
      connection.takeTurn();
      this.#schedule();
    }
  }

  /**
   * Runs `make` for a reply of `count` IDs: on the spot if they are few, and otherwise in its turn among the batches.
   * It rejects with `OVERLOADED` if the budget refuses it.
   */
  run<T>(caller: Caller, count: number, make: (context?: BatchContext) => T | Promise<T>): T | Promise<T> {
    if (count <= MAX_SMALL_COUNT || caller.urgent) return make();
    if (caller.pipelining) this.#pipeliners.add(caller);
    const { name: lane, starts, weight } = this.#laneOf(caller);
    return new Promise((resolve, reject) => {
      let controller: AbortController | undefined;
      const batch: Runnable & Claim = {
        count,
        weight: weight * count,
        takeTurn: () => {
          controller = new AbortController();
          const context = { signal: controller.signal, lane };
          new Promise<T>((start) => start(make(context)))
            .finally(() => this.#budget.release(batch))
            .then(resolve, reject);
        },
        refuse: (reason) => {
          starts.delete(batch);
          reject(reason);
          controller?.abort(reason);
        },
      };
      this.#add(starts, batch);
      this.#budget.admit(batch);
    });
  }

  /** Writes a long reply, each piece when the one before has left the process. It stops if a write fails. */
  stream(caller: Caller, listing: Listing, sink: Sink): void {
    const queuePiece = (error?: Error | null) => {
      if (!error) this.#add(this.#laneOf(caller).pieces, reply);
    };
    const reply: Runnable = {
      takeTurn() {
        try {
          const piece = listing.next();
          if (listing.done) sink.end(piece);
          else sink.write(piece, queuePiece);
        } catch (error) {
          // It is too late for an error reply.
          caller.cut(error);
        }
      },
    };
    queuePiece();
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

  #laneOf(caller: Caller): Lane {
    return this.#pipeliners.has(caller) ? this.#pipelined : this.#plain;
  }

  #add(queue: Set<Runnable>, work: Runnable): void {
    queue.add(work);
    this.#schedule();
  }

  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    setImmediate(this.#round);
  }

  readonly #round = (): void => {
    if (this.#pauses === 0 && !this.#isAccepting()) {
      serveSlice(this.#turns, this.#shareMs, TURNS_PER_ROUND);
      this.#shareMs = Math.max(SLICE_MS, serveLane(this.#plain) + serveLane(this.#pipelined));
    }
    this.#scheduled = false;
    const queued = this.#turns.size + sizeOf(this.#plain) + sizeOf(this.#pipelined);
    if (this.#pauses === 0 && queued > 0) this.#schedule();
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
}

function sizeOf({ starts, pieces }: Lane): number {
  return starts.size + pieces.size;
}

/** A batch leaves the budget when its reply begins, so no more are started while those that have begun fill the slice. */
function serveLane({ starts, pieces }: Lane): number {
  const tookMs = serveSlice(pieces, SLICE_MS);
  return tookMs < SLICE_MS ? tookMs + serveSlice(starts, SLICE_MS - tookMs, STARTS_PER_ROUND) : tookMs;
}

/** Serves a queue from its front until it is empty or a limit is reached, and returns how long that took. */
function serveSlice(queue: Set<Runnable>, sliceMs: number, most = Number.POSITIVE_INFINITY): number {
  if (queue.size === 0) return 0;
  const startMs = performance.now();
  let tookMs = 0;
  let served = 0;
  for (const work of queue) {
    queue.delete(work);
    work.takeTurn();
    tookMs = performance.now() - startMs;
    if (tookMs >= sliceMs || ++served === most) break;
  }
  return tookMs;
}
