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
  /** Called when it does not. The next read waits for it. */
  onChanged(options: RunOptions): Promise<unknown> | undefined;
}

/**
 * Reads a holder's record whenever no renewal has lately shown that the store still has it. Its reads do not wait for a
 * renewal that hangs, and their failures are not news: the renewal reports its own.
 */
export class Watch {
  readonly #context: GrantContext;
  readonly #watched: Watched;
  /** Set during a read. */
  #abort: AbortController | undefined;
  #cancelTimer = () => {};
  #stopped = false;

  constructor(context: GrantContext, watched: Watched) {
    this.#context = context;
    this.#watched = watched;
  }

  /** Puts the next read off, since the store has just been asked. `answered` says that all was well. */
  reset(answered: boolean, spentMs = 0): void {
    if (this.#stopped) return;
    const ms = Math.max((answered ? HEALTHY_MS : FAILING_MS) - spentMs, 1);
    this.#cancelTimer();
    this.#cancelTimer = this.#context.runtime.setTimer(ms, () => this.#abort || void this.#read(), true);
  }

  stop(): void {
    this.#stopped = true;
    this.#cancelTimer();
    this.#abort?.abort();
  }

  async #read(): Promise<void> {
    const { store, runtime } = this.#context;
    const startMs = runtime.monotonicMs();
    this.#abort = new AbortController();
    const options = { timeoutMs: FAILING_MS, signal: this.#abort.signal };
    const intact = await run(this.#watched.isIntact(), store, runtime, options).catch(() => undefined);
    if (intact === false && !this.#stopped) await this.#watched.onChanged(options);
    this.#abort = undefined;
    this.reset(intact === true, runtime.monotonicMs() - startMs);
  }
}
