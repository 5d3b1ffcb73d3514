// One counter in one client: the calls that wait on it, the values that it holds, and the one loop that fetches more.
import { addCounts, asGraupelError, type CountsByCode, GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { show, showDuration } from "../core/show.ts";
import { backoffMs, ONE_TRY_CALL_MS, sleep } from "../core/wait.ts";
import { type Waiter, WaitQueue } from "../core/wait-queue.ts";
import { isBar } from "../namespace/bar.ts";
import type { NamespaceView } from "../namespace/view.ts";
import { run, syncCallsOf } from "../records/run.ts";
import type { Steps } from "../records/steps.ts";
import type { Store } from "../stores/contract.ts";
import type { PermitRequest, Release, Semaphore } from "../stores/semaphore.ts";
import { trafficOf } from "../stores/wrapper.ts";
import { BlockAllocator } from "./allocator.ts";
import type { SequenceEvent } from "./api.ts";
import { BlockBuffer, type Sizing } from "./block-buffer.ts";
import { type SequenceName, turnKeys } from "./keys.ts";
import type { LostWriteDetector } from "./lost-writes.ts";
import { type Block, countFrom, endOf } from "./series.ts";
import { appliedNow } from "./skip.ts";
import { Turns } from "./turns.ts";

export interface Counts {
  drawn: number;
  waiting: number;
  waits: number;
  /** Counters whose loop is running. */
  fetching: number;
  fetches: number;
  conflicts: number;
  fetchFailures: number;
  failuresByCode: CountsByCode;
}

/** What all the counters of one open sequence share. */
export interface SequenceContext {
  readonly id: SequenceName;
  readonly store: Store;
  readonly namespace: NamespaceView;
  readonly runtime: Runtime;
  readonly timeoutMs: number;
  readonly detector: LostWriteDetector;
  readonly counts: Counts;
  readonly emit: (event: SequenceEvent) => void;
}

/** A call that waits for the store. */
interface WaitingCall {
  readonly count: number;
  /** How many tries its counter had begun when it came. */
  readonly tries: number;
  /** Makes the call's result of its values. */
  readonly toResult: (blocks: Block[]) => unknown;
}

const FIRST_RETRY_MS = 50;
const MAX_RETRY_MS = 1000;
/** Losing a few swaps is routine, so a call with a `timeoutMs` of 0 outlasts this many. */
const LOSSES_A_TRY = 16;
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
  readonly #turns: Turns;
  readonly #queue: WaitQueue<WaitingCall, unknown>;
  /** How many values the calls in the queue want in all. */
  #needed = 0;
  /** The calls that began before the latest swap was first sent. In strict mode it serves no others. */
  #batch: Waiter<WaitingCall, unknown>[] = [];
  /** What has kept the running loop from getting values, other than a store that is silent. */
  #obstacle: GraupelError | "contention" | undefined;
  #loop: { readonly stop: AbortController; readonly ended: Promise<void> } | undefined;
  /** Set while the loop waits for a permit to call the store. It ends that wait. */
  #permitWait: AbortController | undefined;
  #tries = 0;
  #failures = 0;
  /** No block is fetched ahead before this. A call that waits is not held to it. */
  #restUntilMs = Number.NEGATIVE_INFINITY;
  #reportedLevel: string | undefined;

  constructor(context: SequenceContext, scope: string | undefined, sizing: Sizing) {
    const { id, detector, namespace, runtime, timeoutMs, counts } = context;
    this.#queue = new WaitQueue({
      runtime,
      count: counts,
      deadline: { timeoutMs, timedOut: () => this.#timedOut() },
      overloaded: (limit) => `This process is overloaded: ${limit} calls wait for this sequence. Ask for batches.`,
      onLeave: ({ count }) => {
        this.#needed -= count;
        if (this.#queue.size === 0) this.#permitWait?.abort();
      },
    });
    this.#context = context;
    this.scope = scope;
    this.#allocator = new BlockAllocator(id, scope, detector, namespace);
    this.#turns = new Turns(() => turnKeys(id, scope), runtime, namespace);
    this.buffer = new BlockBuffer(detector.series.step, sizing, counts);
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
  wait<Result>(count: number, signal: AbortSignal | undefined, toResult: (blocks: Block[]) => Result): Promise<Result> {
    const result = this.#queue.join({ count, tries: this.#tries, toResult }, signal) as Promise<Result>;
    this.#needed += count;
    this.#context.counts.waits++;
    if (!this.fetching) this.#start();
    return result;
  }

  /** Hands out nothing from this moment. Resolves when the loop has ended. */
  stop(error: GraupelError): Promise<void> | undefined {
    this.buffer.seal();
    this.#queue.rejectAll(error);
    this.#loop?.stop.abort();
    this.#permitWait?.abort();
    return this.#loop?.ended;
  }

  forget(): void {
    this.buffer.drop();
    this.#allocator.forget();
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
    this.#obstacle = undefined;
    this.#loop = { stop, ended: this.#fetchWhileNeeded(stop.signal) };
  }

  async #fetchWhileNeeded(signal: AbortSignal): Promise<void> {
    const { store, runtime, timeoutMs, counts } = this.#context;
    const options = { timeoutMs: timeoutMs === 0 ? ONE_TRY_CALL_MS : undefined, signal, lowPriority: true };
    // There may be thousands of scopes, and a sequence's own counter does not wait behind them.
    const request = { timeoutMs: options.timeoutMs, urgent: this.scope === undefined, maxPauseMs: this.#maxPauseMs() };
    const permits = syncCallsOf(store) === undefined ? trafficOf(store, runtime).fetches : undefined;
    // The calls of this synchronous stretch share the first swap.
    await new Promise<void>((resolve) => runtime.afterYield(resolve));
    while (!signal.aborted && (this.#queue.size > 0 || this.#blockIsDue())) {
      const release = permits && (permits.tryAcquire(request) ?? (await this.#waitForPermit(permits, request)));
      if (permits && !release) continue;
      this.#tries++;
      const pauseMs = await run(this.#fetch(), store, runtime, options).catch((error) =>
        signal.aborted ? 0 : this.#failed(asGraupelError(error)),
      );
      release?.();
      if (pauseMs > 0) await sleep(runtime, pauseMs, signal).catch(() => {});
    }
    this.#loop = undefined;
    counts.fetching--;
  }

  /** Resolves to nothing if the fetch is dropped, since its last caller has left or will not wait any longer. */
  async #waitForPermit(permits: Semaphore, request: PermitRequest): Promise<Release | undefined> {
    this.#permitWait = new AbortController();
    const { signal } = this.#permitWait;
    try {
      return await permits.acquire({ ...request, signal });
    } catch (error) {
      this.#restUntilMs = this.#context.runtime.monotonicMs() + FIRST_RETRY_MS;
      if (!signal.aborted) this.#queue.rejectAll(error);
      return undefined;
    } finally {
      this.#permitWait = undefined;
    }
  }

  /** A call that comes during a pause must get a try before its deadline. */
  #maxPauseMs(): number {
    return Math.min(Math.max(this.#context.timeoutMs / 2, FIRST_RETRY_MS), MAX_RETRY_MS);
  }

  /** One try. Returns how long to pause before another. */
  *#fetch(): Steps<number> {
    const { runtime, counts } = this.#context;
    const pauseMs = yield* this.#turns.beforeTry();
    if (pauseMs > 0) {
      this.#obstacle = "contention";
      return pauseMs;
    }
    const plan = (left: bigint) => this.#plan(left);
    const outcome = yield* this.#allocator.take(Math.max(this.#needed, 1), plan);
    this.#failures = 0;
    if (outcome === "conflict") {
      counts.conflicts++;
      this.#obstacle = "contention";
      const waitMs = this.#turns.lost();
      if (this.#turns.losses >= LOSSES_A_TRY) this.#rejectThoseTried(this.#contended());
      return waitMs;
    }
    this.#obstacle = undefined;
    if (outcome === undefined) {
      this.#turns.losses = 0;
      this.#restUntilMs = runtime.monotonicMs() + MAX_RETRY_MS;
    } else {
      this.#turns.won();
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
    for (const { request, reject } of this.#queue) {
      if (needed + request.count <= available) needed += request.count;
      else reject(this.#exhausted(request.count, available - BigInt(needed)));
    }
    if (detector.series.strict) {
      this.#batch = [...this.#queue];
      return needed;
    }
    // What is in hand is not counted on: smaller calls may use it up meanwhile.
    return this.buffer.plan(needed, left, runtime.monotonicMs());
  }

  #serve(block: Block): void {
    const { detector, runtime, counts } = this.#context;
    if (detector.series.strict) {
      counts.drawn += block.count;
      let { first } = block;
      for (const { request, resolve } of this.#batch.splice(0)) {
        const share = { first, count: request.count };
        first = endOf(share, detector.series.step);
        resolve(request.toResult([share]));
      }
      return;
    }
    this.buffer.add(block, this.#needed, runtime.monotonicMs());
    for (const { request, resolve } of this.#queue) {
      const blocks = this.buffer.take(request.count);
      if (blocks !== undefined) resolve(request.toResult(blocks));
    }
  }

  /** Returns how long to pause before another try. */
  #failed(error: GraupelError): number {
    const { runtime, counts, id, emit } = this.#context;

    if (isBar(error) && this.#context.timeoutMs > 0) {
      this.#obstacle = error;
      const waitMs = Math.min(error.retryAfterMs as number, MAX_RETRY_MS);
      this.#restUntilMs = runtime.monotonicMs() + waitMs;
      return this.#queue.size > 0 ? waitMs : 0;
    }
    const pauseMs = backoffMs(runtime, ++this.#failures, FIRST_RETRY_MS, this.#maxPauseMs());
    counts.fetchFailures++;
    counts.failuresByCode = addCounts(counts.failuresByCode, { [error.code]: 1 });
    this.#turns.losses = 0;
    this.#restUntilMs = runtime.monotonicMs() + pauseMs;
    this.#obstacle = error;
    this.#rejectThoseTried(error);
    // A halt has raised its own alarm.
    if (error.code !== "STORE_FORGOT") {
      const message = `${this.#title()} could not fetch values. ${error.message}`;
      const facts = { sequence: id.name, scope: this.scope, error: error.toJSON() };
      emit({ type: "fetch-failed", level: "warn", message, ...facts });
    }
    return this.#queue.size > 0 ? pauseMs : 0;
  }

  /** Fails the calls for which another try is of no use. One that came during this try still gets a try of its own. */
  #rejectThoseTried(error: GraupelError): void {
    if (error.retryable && this.#context.timeoutMs > 0) return;
    for (const { request, reject } of this.#queue) {
      if (request.tries === this.#tries) return;
      reject(error);
    }
  }

  #timedOut(): GraupelError {
    if (this.#obstacle === "contention") return this.#contended();
    const { store, runtime, timeoutMs } = this.#context;
    const cause = this.#obstacle ?? trafficOf(store, runtime).explainWait(runtime.monotonicMs() - timeoutMs);
    const message = `${this.#title()} got no values from the store in ${showDuration(timeoutMs)} (timeoutMs).`;
    return cause ?? new GraupelError("STORE_UNAVAILABLE", message);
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
    const { id, namespace } = this.#context;
    const hint =
      appliedNow(namespace.meta) === undefined
        ? ""
        : ` If skips used it up, run "graupel fence --namespace ${id.namespace} --sequence ${id.name} --above N", with a number that no client can have passed.`;
    return new GraupelError(
      "COUNTER_EXHAUSTED",
      `${this.#title()} ends at ${this.#context.detector.series.max}: the call asks for ${count}, with ${left} left. It never wraps; go on with a new sequence that starts higher.${hint}`,
    );
  }

  #contended(): GraupelError {
    const { losses } = this.#turns;
    const fact =
      losses > 0
        ? `lost ${losses} swaps in a row to other clients`
        : "paused so that other clients could take their turn";
    return new GraupelError("OVERLOADED", `${this.#title()} ${fact}. Use fewer clients, scopes, or larger blocks.`);
  }

  #title(): string {
    const { name } = this.#context.id;
    return this.scope === undefined ? `Sequence "${name}"` : `Scope ${show(this.scope)} of sequence "${name}"`;
  }
}
