import { MAX_START_WAIT_MS, WATCH_EVERY_MS } from "../namespace/start-wait.ts";
import { type RunOptions, run } from "../records/run.ts";
import type { Steps } from "../records/steps.ts";
import type { GrantContext } from "./grant.ts";

/** How often it reads while that fails, so that it is quick to find a store that has come back. */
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
  /** That of each call of a takeover. It grows, since writes that are given up would pile up on a slow store. */
  #takeoverCallMs = FAILING_MS;
  #patientCheck: AbortController | undefined;

  constructor(context: GrantContext, watched: Watched) {
    this.#context = context;
    this.#watched = watched;
  }

  /** Puts the next read off, since the store has just been asked. `answered` says that all was well. */
  reset(answered: boolean, spentMs = 0): void {
    if (this.#abort.signal.aborted) return;
    const ms = Math.max((answered ? WATCH_EVERY_MS : FAILING_MS) - spentMs, 1);
    if (answered) {
      this.#patientCheck?.abort();
      this.#unanswered = false;
      this.#takeoverCallMs = FAILING_MS;
    }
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
    const { signal } = this.#abort;
    this.#reading = true;
    // A short deadline gets past a dead connection, but on a store or a host that is merely slow it never gets an answer.
    if (this.#unanswered && this.#patientCheck === undefined) void this.#checkPatiently();
    const intact = await this.#run(this.#watched.isIntact(), { timeoutMs: FAILING_MS, signal });
    if (intact === false && !signal.aborted && !this.#watched.renew()) {
      await this.#run(this.#watched.takeOverIfForgotten(), { timeoutMs: this.#takeoverCallMs, signal });
      this.#takeoverCallMs = Math.min(4 * this.#takeoverCallMs, MAX_START_WAIT_MS);
    }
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
