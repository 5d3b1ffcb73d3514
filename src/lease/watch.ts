import { type RunOptions, run } from "../records/run.ts";
import type { Steps } from "../records/steps.ts";
import type { GrantContext } from "./grant.ts";

/** Both leave a forgotten holder the time to take over within `START_WAIT_MS` of the store's return. */
const HEALTHY_MS = 2000;
const FAILING_MS = 1000;

/** What a watch needs of a lease. */
export interface Watched {
  /** Whether the store still holds the holder's record. */
  isIntact(): Steps<boolean>;
  takeOverIfForgotten(): Steps<void>;
  /** Starts a renewal, which finds out what has become of the record. Returns `false` if one is under way, and may hang. */
  renew(): boolean;
}

/**
 * Reads a holder's record whenever no renewal has lately shown that the store still has it. Its reads do not wait for a
 * renewal that hangs, and their failures are not news: the renewal reports its own.
 */
export class Watch {
  readonly #context: GrantContext;
  readonly #watched: Watched;
  readonly #abort = new AbortController();
  #cancelTimer = () => {};
  #reading = false;
  #unanswered = false;
  #patientCheck: AbortController | undefined;

  constructor(context: GrantContext, watched: Watched) {
    this.#context = context;
    this.#watched = watched;
  }

  /** Puts the next read off, since the store has just been asked. `answered` says that all was well. */
  reset(answered: boolean, spentMs = 0): void {
    if (this.#abort.signal.aborted) return;
    const ms = Math.max((answered ? HEALTHY_MS : FAILING_MS) - spentMs, 1);
    if (answered) this.#patientCheck?.abort();
    this.#unanswered &&= !answered;
    this.#cancelTimer();
    this.#cancelTimer = this.#context.runtime.setTimer(ms, () => this.#reading || void this.#read(), true);
  }

  stop(): void {
    this.#cancelTimer();
    this.#abort.abort();
    this.#patientCheck?.abort();
  }

  async #read(): Promise<void> {
    const { runtime } = this.#context;
    const startMs = runtime.monotonicMs();
    const quickly = { timeoutMs: FAILING_MS, signal: this.#abort.signal };
    this.#reading = true;
    // A short deadline gets past a dead connection, but on a store or a host that is merely slow it never gets an answer.
    if (this.#unanswered && this.#patientCheck === undefined) void this.#checkPatiently();
    const intact = await this.#run(this.#watched.isIntact(), quickly);
    const changed = intact === false && !this.#abort.signal.aborted;
    if (changed && !this.#watched.renew()) await this.#run(this.#watched.takeOverIfForgotten(), quickly);
    this.#reading = false;
    const spentMs = runtime.monotonicMs() - startMs;
    this.#unanswered = intact === undefined && spentMs > FAILING_MS / 2;
    this.reset(intact === true, spentMs);
  }

  async #checkPatiently(): Promise<void> {
    this.#patientCheck = new AbortController();
    await this.#run(this.#watched.takeOverIfForgotten(), { signal: this.#patientCheck.signal });
    this.#patientCheck = undefined;
  }

  /** Resolves to `undefined` if the steps fail. */
  #run<Result>(steps: Steps<Result>, options: RunOptions): Promise<Result | undefined> {
    const { store, runtime } = this.#context;
    return run(steps, store, runtime, options).catch(() => undefined);
  }
}
