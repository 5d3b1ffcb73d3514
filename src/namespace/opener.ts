// What opening a generator, a sequence and a backfill have in common: the options, the store, and one deadline.
import { checkBoolean, checkName, checkSignal } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { backoffMs, type CallOptions, checkTimeout, ONE_TRY_CALL_MS, sleep } from "../core/wait.ts";
import { type RunOptions, run, syncCallsOf } from "../records/run.ts";
import type { Steps } from "../records/steps.ts";
import type { Store } from "../stores/contract.ts";
import { type StoreInUse, useStore } from "../stores/use.ts";
import { isBar } from "./bar.ts";
import type { NamespaceRequest } from "./namespace.ts";
import type { NamespaceOptions, Platform } from "./options.ts";

const FIRST_RETRY_MS = 50;
const MAX_RETRY_MS = 1000;
/** What a last try, begun at the deadline, may overrun it by. */
const GRACE_MS = 20;
/** The default deadline is a second short of a default fence's bar, so it gives way to one that is about to lift. */
const BAR_GRACE_MS = 2000;

/** Which namespace to open, and whether and how to set it up. */
export type Target = Pick<NamespaceRequest, "namespace" | "create" | "neverUsed">;

type TargetOptions = Pick<NamespaceOptions, "namespace" | "create" | "neverUsed">;

/** Checks the options now, and gives what they mean once the store is known. */
export function checkTarget({
  namespace = "default",
  create,
  neverUsed = false,
}: TargetOptions): (store: Store) => Target {
  checkName("namespace", namespace);
  if (create !== undefined) checkBoolean("create", create);
  checkBoolean("neverUsed", neverUsed);
  return (store) => {
    const embedded = syncCallsOf(store) !== undefined;
    return { namespace, create: create ?? (embedded && store.ephemeral === true), neverUsed: neverUsed || embedded };
  };
}

export class Opener {
  readonly store: Store;
  /** Closes the store if it was opened here. It is due whether or not the opening succeeds, and never rejects. */
  readonly release: () => Promise<void>;
  readonly target: Target;
  readonly timeoutMs: number;
  readonly #runtime: Runtime;
  /** A bar that lifts within this time moves the deadline. */
  readonly #longestBarMs: number;
  #deadlineMs: number;
  readonly #signal: AbortSignal | undefined;
  readonly #onRetry: Platform["onRetry"];
  /** Set from the start by `waitForStore`, and otherwise once the store has answered. */
  #waitsForStore: boolean;

  /** Checks the options, and then opens the store. The deadline counts from here. */
  static async start(platform: Platform, options: NamespaceOptions): Promise<Opener> {
    const startMs = platform.runtime.monotonicMs();
    const { timeoutMs, waitForStore = false, signal } = options;
    const checked = {
      targetIn: checkTarget(options),
      longestBarMs: timeoutMs !== undefined ? 0 : platform.outlastsBars ? Number.POSITIVE_INFINITY : BAR_GRACE_MS,
      timeoutMs: checkTimeout(timeoutMs),
      waitForStore: checkBoolean("waitForStore", waitForStore),
      signal: checkSignal(signal),
    };
    return new Opener(await useStore(options.store, platform.openStore), checked, platform, startMs);
  }

  private constructor({ store, release }: StoreInUse, options: CheckedOptions, platform: Platform, startMs: number) {
    const { targetIn, longestBarMs, timeoutMs, waitForStore, signal } = options;
    this.store = store;
    this.release = release;
    this.target = targetIn(store);
    this.#longestBarMs = longestBarMs;
    this.timeoutMs = timeoutMs;
    this.#runtime = platform.runtime;
    this.#onRetry = platform.onRetry;
    this.#waitsForStore = waitForStore;
    this.#deadlineMs = startMs + timeoutMs;
    this.#signal = signal;
  }

  /** Runs the steps that `attempt` makes, and again while their failure is worth waiting out and there is time. */
  async run<Result>(attempt: () => Steps<Result>): Promise<Result> {
    const runtime = this.#runtime;
    let previous: GraupelError | undefined;
    for (let failures = 1; ; failures++) {
      const startMs = runtime.monotonicMs();
      try {
        const result = await run(attempt(), this.store, runtime, this.#limitsFrom(startMs));
        this.#waitsForStore = true;
        return result;
      } catch (error) {
        if (!(error instanceof GraupelError && this.#isWorthRetrying(error))) throw error;
        const outlasts = isBar(error) && (error.retryAfterMs as number) < this.#longestBarMs;
        if (outlasts) this.#deadlineMs = runtime.monotonicMs() + this.timeoutMs;
        const leftMs = this.#deadlineMs - runtime.monotonicMs();
        // A try that hardly began before the deadline cut it short says less than the one before it.
        const cutShort = error.code === "STORE_UNAVAILABLE" && this.#deadlineMs - startMs < MAX_RETRY_MS;
        if (leftMs <= 0) throw (cutShort && previous) || error;
        previous = error;
        this.#onRetry?.(error);
        const pauseMs = backoffMs(runtime, failures, FIRST_RETRY_MS, MAX_RETRY_MS);
        const { retryAfterMs = pauseMs } = error;
        await sleep(runtime, Math.max(1, Math.min(pauseMs, retryAfterMs, leftMs)), this.#signal);
      }
    }
  }

  #limitsFrom(startMs: number): RunOptions {
    const signal = this.#signal;
    if (this.timeoutMs === 0) return { timeoutMs: ONE_TRY_CALL_MS, signal };
    return { untilMs: Math.max(this.#deadlineMs, Math.min(startMs, this.#deadlineMs) + GRACE_MS), signal };
  }

  /**
   * A store that never answered most often has a wrong URL, and a wrong clock needs a person: both are said at once.
   * A store that says when to come back is busy, and not away.
   */
  #isWorthRetrying({ retryable, code, retryAfterMs }: GraupelError): boolean {
    return retryable && code !== "CLOCK_SKEW" && (this.#waitsForStore || retryAfterMs !== undefined);
  }
}

interface CheckedOptions extends CallOptions {
  readonly targetIn: (store: Store) => Target;
  readonly longestBarMs: number;
  readonly waitForStore: boolean;
  readonly timeoutMs: number;
}
