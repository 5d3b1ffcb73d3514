// One counter in one client: the calls that wait on it, the values that it holds, and the one loop that fetches more.
import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { messageOf, show } from "../core/show.ts";
import { backoffMs, sleep } from "../core/wait.ts";
import { run, type Steps } from "../records/steps.ts";
import type { Store } from "../stores/contract.ts";
import { BlockAllocator } from "./allocator.ts";
import type { SequenceEvent } from "./api.ts";
import { BlockBuffer, type Sizing } from "./block-buffer.ts";
import { Fairness } from "./fairness.ts";
import { pauseKey, type SequenceName } from "./keys.ts";
import type { LostWriteDetector } from "./lost-writes.ts";
import { Queue, type QueueTally, type Waiter } from "./queue.ts";
import { type Block, countFrom, endOf } from "./series.ts";

export interface Counts extends QueueTally {
  /** Counters whose loop is running. */
  fetching: number;
  fetches: number;
  conflicts: number;
  fetchFailures: number;
}

/** What all the counters of one open sequence share. */
export interface SequenceContext {
  readonly id: SequenceName;
  readonly store: Store;
  readonly runtime: Runtime;
  readonly timeoutMs: number;
  readonly detector: LostWriteDetector;
  readonly counts: Counts;
  readonly emit: (event: SequenceEvent) => void;
}

const FIRST_RETRY_MS = 50;
const MAX_RETRY_MS = 1000;
/** Losing a few swaps is routine, and fails no call however short its timeout. */
const PATIENT_LOSSES = 16;
/** A counter is reported when no more than one part in so many is left. */
const LOW_MARKS = [
  { parts: 20n, level: "alarm" },
  { parts: 4n, level: "warn" },
] as const;

export class Fetcher {
  readonly scope: string | undefined;
  /** In strict mode it stays empty. */
  readonly buffer: BlockBuffer;
  readonly #context: SequenceContext;
  readonly #allocator: BlockAllocator;
  readonly #fairness: Fairness;
  readonly #queue = new Queue();
  /** The calls that began before the latest swap was first sent. In strict mode it serves no others. */
  #batch: Waiter[] = [];
  #loop: { readonly stop: AbortController; readonly ended: Promise<void> } | undefined;
  #tries = 0;
  #failures = 0;
  /** No block is fetched ahead before this. A call that waits is not held to it. */
  #restUntilMs = Number.NEGATIVE_INFINITY;
  #reportedLevel: string | undefined;

  constructor(context: SequenceContext, scope: string | undefined, sizing: Sizing) {
    const { id, detector, runtime } = context;
    this.#context = context;
    this.scope = scope;
    this.#allocator = new BlockAllocator(id, scope, detector, runtime);
    this.#fairness = new Fairness(() => pauseKey(id, scope), runtime);
    this.buffer = new BlockBuffer(detector.series.step, sizing);
  }

  get fetching(): boolean {
    return this.#loop !== undefined;
  }

  /** Values from memory, if there are enough. Starts on the next block if that is due. */
  take(count: number): Block[] | undefined {
    const blocks = this.buffer.take(count);
    if (!this.fetching && this.#blockIsDue()) this.#start();
    return blocks;
  }

  /** Values from the store. @throws `OVERLOADED` */
  wait<Result>(count: number, signal: AbortSignal | undefined, shape: (blocks: Block[]) => Result): Promise<Result> {
    const { counts, runtime } = this.#context;
    const call = { count, sinceMs: runtime.monotonicMs(), tries: this.#tries };
    const result = this.#queue.join(counts, call, signal, shape);
    if (!this.fetching) this.#start();
    return result;
  }

  /** Hands out nothing from this moment. Resolves when the loop has ended. */
  stop(error: GraupelError): Promise<void> | undefined {
    this.buffer.seal();
    for (const waiter of this.#queue) waiter.leave(error);
    this.#loop?.stop.abort();
    return this.#loop?.ended;
  }

  /** Only after `stop`. A swap that is still under way is settled first, so that its block goes back too. */
  *handBack(): Steps<void> {
    if (this.#context.detector.series.strict) return;
    const late = yield* this.#allocator.finish();
    if (late !== undefined) this.buffer.add(late, 0, this.#context.runtime.monotonicMs());
    const tail = this.buffer.tail();
    if (tail !== undefined) yield* this.#allocator.handBack(tail);
  }

  #blockIsDue(): boolean {
    const { detector, runtime } = this.#context;
    return !detector.series.strict && this.buffer.low && runtime.monotonicMs() >= this.#restUntilMs;
  }

  #start(): void {
    const stop = new AbortController();
    this.#context.counts.fetching++;
    this.#loop = { stop, ended: this.#fetchWhileNeeded(stop.signal) };
  }

  async #fetchWhileNeeded(signal: AbortSignal): Promise<void> {
    const { store, runtime, timeoutMs, counts } = this.#context;
    // The calls of this synchronous stretch share the first swap.
    await new Promise<void>((resolve) => runtime.afterYield(resolve));
    while (!signal.aborted && (this.#queue.size > 0 || this.#blockIsDue())) {
      this.#tries++;
      const pauseMs = await run(this.#fetch(), store, runtime, { timeoutMs, signal }).catch((error) =>
        signal.aborted ? 0 : this.#failed(error),
      );
      if (pauseMs > 0) await sleep(runtime, pauseMs, signal).catch(() => {});
    }
    this.#loop = undefined;
    counts.fetching--;
  }

  /** One try. Returns how long to pause before another. */
  *#fetch(): Steps<number> {
    const { runtime, counts } = this.#context;
    const pauseMs = yield* this.#fairness.pauseBeforeSwap();
    if (pauseMs > 0) return pauseMs;
    const outcome = yield* this.#allocator.take(Math.max(this.#queue.needed, 1), (left) => this.#plan(left));
    this.#failures = 0;
    if (outcome === "conflict") {
      counts.conflicts++;
      if (++this.#fairness.losses >= PATIENT_LOSSES) this.#turnAway(this.#outrun());
      return 0;
    }
    this.#fairness.losses = 0;
    if (outcome === undefined) {
      this.#restUntilMs = runtime.monotonicMs() + MAX_RETRY_MS;
    } else {
      counts.fetches++;
      this.#serve(outcome);
      this.#reportIfLow(outcome);
    }
    return 0;
  }

  /** Turns away the calls that cannot be served in full, so that they use up nothing. */
  #plan(left: bigint): number {
    const { detector, runtime } = this.#context;
    const available = left + BigInt(this.buffer.count);
    let needed = 0;
    for (const waiter of this.#queue) {
      if (needed + waiter.count <= available) needed += waiter.count;
      else waiter.leave(this.#exhausted(waiter.count, available - BigInt(needed)));
    }
    if (detector.series.strict) {
      this.#batch = [...this.#queue];
      return needed;
    }
    // What is in hand is not counted on: smaller calls may use it up meanwhile.
    return this.buffer.plan(needed, left, runtime.monotonicMs());
  }

  #serve(block: Block): void {
    const { detector, runtime } = this.#context;
    if (detector.series.strict) {
      let { first } = block;
      for (const { count, leave } of this.#batch.splice(0)) {
        const share = { first, count };
        first = endOf(share, detector.series.step);
        leave([share]);
      }
      return;
    }
    this.buffer.add(block, this.#queue.needed, runtime.monotonicMs());
    for (const { count, leave } of this.#queue) {
      const blocks = this.buffer.take(count);
      if (blocks !== undefined) leave(blocks);
    }
  }

  /** Returns how long to pause before another try. */
  #failed(cause: unknown): number {
    const { runtime, counts, id, emit } = this.#context;
    const error = cause instanceof GraupelError ? cause : new GraupelError("INTERNAL", messageOf(cause), { cause });
    const pauseMs = backoffMs(runtime, ++this.#failures, FIRST_RETRY_MS, MAX_RETRY_MS);
    counts.fetchFailures++;
    this.#fairness.losses = 0;
    this.#restUntilMs = runtime.monotonicMs() + pauseMs;
    this.#turnAway(error);
    // A halt has raised its own alarm.
    if (error.code !== "STORE_FORGOT") {
      const message = `${this.#title()} could not fetch values. ${error.message}`;
      const facts = { sequence: id.name, scope: this.scope, error: error.toJSON() };
      emit({ type: "fetch-failed", level: "warn", message, ...facts });
    }
    return this.#queue.size > 0 ? pauseMs : 0;
  }

  /** Fails the calls that can wait no longer. One that came during this try still gets a try of its own. */
  #turnAway(error: GraupelError): void {
    const { runtime, timeoutMs } = this.#context;
    const dueSinceMs = runtime.monotonicMs() - timeoutMs;
    for (const { tries, sinceMs, leave } of this.#queue) {
      if (tries === this.#tries || (error.retryable && sinceMs > dueSinceMs)) return;
      leave(error);
    }
  }

  #reportIfLow(block: Block): void {
    const { detector, id, emit } = this.#context;
    const left = countFrom(detector.series, endOf(block, detector.series.step));
    const total = countFrom(detector.series, 0n);
    const level = LOW_MARKS.find(({ parts }) => left * parts <= total)?.level;
    if (level === undefined || level === this.#reportedLevel) return;
    this.#reportedLevel = level;
    const message = `${this.#title()} has ${left} of its ${total} values left to fetch.`;
    emit({ type: "counter-low", level, message, sequence: id.name, scope: this.scope, left: `${left}` });
  }

  #exhausted(count: number, left: bigint): GraupelError {
    return new GraupelError(
      "COUNTER_EXHAUSTED",
      `${this.#title()} ends at ${this.#context.detector.series.max}: the call asks for ${count}, with ${left} left. It never wraps; go on with a new sequence that starts higher.`,
    );
  }

  #outrun(): GraupelError {
    return new GraupelError(
      "OVERLOADED",
      `${this.#title()} lost ${this.#fairness.losses} swaps in a row to other clients. Use fewer clients, scopes, or larger blocks.`,
    );
  }

  #title(): string {
    const { name } = this.#context.id;
    return this.scope === undefined ? `Sequence "${name}"` : `Scope ${show(this.scope)} of sequence "${name}"`;
  }
}
