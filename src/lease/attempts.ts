import { addCounts, asGraupelError, type CountsByCode, type GraupelError } from "../core/errors.ts";
import { backoffMs } from "../core/wait.ts";
import { isBar } from "../namespace/bar.ts";
import { run, runSync, syncCallsOf } from "../records/run.ts";
import type { Steps } from "../records/steps.ts";
import type { AttemptState, GrantContext } from "./grant.ts";

const FIRST_RETRY_MS = 100;
const MAX_RETRY_MS = 1000;
/** An embedded store is tried on every call that needs it, and a log must not get a line for each. */
const MIN_EVENT_GAP_MS = 1000;

/** Runs attempts to get a grant, on the spot where the store allows it, and keeps count of those that fail. */
export class Attempts implements AttemptState {
  failure: GraupelError | undefined;
  failures: CountsByCode = {};
  /** Set while the latest one runs. It never rejects. */
  running: Promise<void> | undefined;
  readonly embedded: boolean;
  readonly #context: GrantContext;
  readonly #onEnd: (news: boolean) => void;
  readonly #abort = new AbortController();
  #failuresInARow = 0;
  #retryAtMs = Number.NEGATIVE_INFINITY;
  #reportedAtMs = Number.NEGATIVE_INFINITY;

  /** `news` says that an attempt brought a grant or failed, and that whoever started it was not told on the spot. */
  constructor(context: GrantContext, onEnd: (news: boolean) => void) {
    this.#context = context;
    this.#onEnd = onEnd;
    this.embedded = syncCallsOf(context.store) !== undefined;
  }

  get busy(): boolean {
    return this.running !== undefined;
  }

  /** Callers may ask a million times a second, and a network store that is failing must not hear them all. */
  get tooSoon(): boolean {
    return !this.embedded && this.#context.runtime.monotonicMs() < this.#retryAtMs;
  }

  /** How long to pause, if the last one failed. */
  retryInMs(): number | undefined {
    if (this.failure === undefined) return undefined;
    const pauseMs = backoffMs(this.#context.runtime, this.#failuresInARow, FIRST_RETRY_MS, MAX_RETRY_MS);
    // Nobody should sleep through the end of a bar. Any other short hint comes from contention, which needs the full pause.
    const dueMs = this.failure.retryAfterMs ?? 0;
    return (isBar(this.failure) || dueMs > FIRST_RETRY_MS) && dueMs < pauseMs + FIRST_RETRY_MS ? dueMs : pauseMs;
  }

  /** Returns whether it succeeded on the spot. `timeoutMs` is for each store call. */
  start(steps: Steps<void>, timeoutMs: number | undefined): boolean {
    const { store, runtime, holder } = this.#context;
    const before = holder.grant;
    const sync = syncCallsOf(store);
    if (sync === undefined) {
      // Started a moment later, so that `running` is set before any of it runs.
      const running: Promise<void> = Promise.resolve()
        .then(() => run(steps, store, runtime, { timeoutMs, signal: this.#abort.signal }))
        .then(() => undefined, asGraupelError)
        .then((failure) => {
          if (this.running === running) this.#end(failure);
          this.#onEnd(failure !== undefined || holder.grant !== before);
        });
      this.running = running;
      return false;
    }
    this.running = Promise.resolve();
    let failure: GraupelError | undefined;
    try {
      runSync(steps, sync);
    } catch (error) {
      failure = asGraupelError(error);
    }
    this.#end(failure);
    this.#onEnd(false);
    return failure === undefined;
  }

  /** Ends those that run, without a word. */
  abort(): void {
    this.#abort.abort();
  }

  #end(failure: GraupelError | undefined): void {
    const { runtime } = this.#context;
    this.failure = failure;
    this.#failuresInARow = failure === undefined ? 0 : this.#failuresInARow + 1;
    this.#retryAtMs = Number.NEGATIVE_INFINITY;
    if (failure !== undefined && !this.#abort.signal.aborted) {
      this.#retryAtMs = runtime.monotonicMs() + (this.retryInMs() as number);
      // A bar is no fault, and whoever calls is told of it.
      if (!isBar(failure)) this.#report(failure);
    }
    this.running = undefined;
  }

  #report(failure: GraupelError): void {
    const { runtime, emit } = this.#context;
    const nowMs = runtime.monotonicMs();
    this.failures = addCounts(this.failures, { [failure.code]: 1 });
    if (nowMs - this.#reportedAtMs < MIN_EVENT_GAP_MS) return;
    this.#reportedAtMs = nowMs;
    const message = `The grant could not be extended: ${failure.message}`;
    emit({ type: "renewal-failed", level: "warn", message, error: failure.toJSON() });
  }
}
