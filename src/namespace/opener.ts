// What opening a generator, a sequence and a backfill have in common: the options, the store, and one deadline.
import { checkBoolean, checkName, checkSignal } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import { backoffMs, checkTimeout, ONE_TRY_CALL_MS, sleep } from "../core/wait.ts";
import { type RunOptions, run, runSync, syncCallsOf } from "../records/run.ts";
import type { Steps } from "../records/steps.ts";
import type { Store, SyncStore } from "../stores/contract.ts";
import { checkStore, inUse, type StoreInUse, useStore } from "../stores/use.ts";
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
export type NamespaceChoice = Pick<NamespaceRequest, "namespace" | "create" | "neverUsed">;

/** One use of a store, from its opening to one deadline. */
export class Opener implements StoreInUse {
  readonly store: Store;
  /** Closes the store if it was opened here. It is due whether or not the opening succeeds, and never rejects. */
  readonly release: () => Promise<void>;
  readonly target: NamespaceChoice;
  readonly timeoutMs: number;
  readonly #platform: Platform;
  /** A bar that lifts within this time moves the deadline. */
  readonly #longestBarMs: number;
  #deadlineMs: number;
  readonly #signal: AbortSignal | undefined;
  /** Set from the start by `waitForStore`, and otherwise once the store has answered. */
  #waitsForStore: boolean;

  /** Checks the options, and then opens the store. The deadline counts from here. */
  static async start(
    platform: Platform,
    options: NamespaceOptions & { onDemand?: boolean | undefined },
  ): Promise<Opener> {
    const checked = check(platform, options);
    return new Opener(await useStore(options.store, platform.openStore, options.onDemand), checked, platform);
  }

  /** `start`, without waiting. It returns `undefined` unless the store is a file or memory store. */
  static atOnce(platform: Platform, options: NamespaceOptions): Opener | undefined {
    const checked = check(platform, options);
    const given = checkStore(options.store);
    const store = typeof given === "string" ? platform.openEmbeddedStore?.(given) : given;
    return store && syncCallsOf(store) && new Opener(inUse(store, store !== given), checked, platform);
  }

  private constructor({ store, release }: StoreInUse, options: ReturnType<typeof check>, platform: Platform) {
    const { namespace, create, neverUsed, timeoutMs } = options;
    const embedded = syncCallsOf(store) !== undefined;
    this.store = store;
    this.release = release;
    this.target = {
      namespace,
      create: create ?? (embedded && store.ephemeral === true),
      neverUsed: neverUsed || embedded,
    };
    this.timeoutMs = timeoutMs;
    this.#platform = platform;
    this.#longestBarMs = options.longestBarMs;
    this.#waitsForStore = options.waitForStore;
    this.#deadlineMs = options.startMs + timeoutMs;
    this.#signal = options.signal;
  }

  /** One try. Only for an opener that `atOnce` gave. */
  runAtOnce<Result>(steps: Steps<Result>): Result {
    return runSync(steps, this.store.sync as SyncStore);
  }

  /** Runs the steps that `attempt` makes, and again while their failure is worth waiting out and there is time. */
  async run<Result>(attempt: () => Steps<Result>): Promise<Result> {
    const { runtime, onRetry } = this.#platform;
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
        onRetry?.(error);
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

function check({ runtime, outlastsBars }: Platform, options: NamespaceOptions) {
  const { namespace = "default", create, neverUsed = false, timeoutMs, waitForStore = false, signal } = options;
  return {
    startMs: runtime.monotonicMs(),
    namespace: checkName("namespace", namespace),
    create: create === undefined ? undefined : checkBoolean("create", create),
    neverUsed: checkBoolean("neverUsed", neverUsed),
    longestBarMs: timeoutMs !== undefined ? 0 : outlastsBars ? Number.POSITIVE_INFINITY : BAR_GRACE_MS,
    timeoutMs: checkTimeout(timeoutMs),
    waitForStore: checkBoolean("waitForStore", waitForStore),
    signal: checkSignal(signal),
  };
}
