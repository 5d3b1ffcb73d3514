// Runs steps on a store, and keeps every call within its deadline.
import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { messageOf, showDuration } from "../core/show.ts";
import { aborted, type CallOptions, withDeadline } from "../core/wait.ts";
import type { Store, SyncStore } from "../stores/contract.ts";
import type { Call, Steps } from "./steps.ts";

export interface RunOptions extends CallOptions {
  /** The deadline of each store call. Default: 30 s, or the store's own if that is longer. */
  readonly timeoutMs?: number | undefined;
  /** When all must be done, on the monotonic clock. */
  readonly untilMs?: number | undefined;
}

const CALL_TIMEOUT_MS = 30_000;
/** This and the pause after a failure stay under 5 s, which is how soon a generator mints after its store returns. */
const RESEND_AFTER_MS = 3500;

/** The synchronous calls of an embedded store. One with a clock of its own is elsewhere, and must be asked the time. */
export function syncCallsOf(store: Store): SyncStore | undefined {
  return store.now === undefined ? store.sync : undefined;
}

export function runSync<Result>(steps: Steps<Result>, store: SyncStore): Result {
  let step = steps.next();
  while (!step.done) {
    const calls = step.value;
    let answer: unknown;
    try {
      answer = typeof calls === "function" ? calls(store) : calls.map((call) => call(store));
    } catch (error) {
      throw storeFailure(error);
    }
    step = steps.next(answer);
  }
  return step.value;
}

/** Runs steps on any store. */
export async function run<Result>(
  steps: Steps<Result>,
  store: Store,
  runtime: Runtime,
  options: RunOptions = {},
): Promise<Result> {
  if (options.signal?.aborted) throw aborted(options.signal);
  const sync = syncCallsOf(store);
  if (sync !== undefined) return runSync(steps, sync);

  let step = steps.next();
  while (!step.done) {
    const calls = step.value;
    const isOne = typeof calls === "function";
    step = steps.next(
      await (isOne ? askInTime(calls, store, runtime, options) : askAll(calls, store, runtime, options)),
    );
  }
  return step.value;
}

/** The first to fail ends the others, so that none outlives the work that it was for. */
async function askAll(calls: readonly Call[], store: Store, runtime: Runtime, options: RunOptions): Promise<unknown[]> {
  const all = new AbortController();
  const abort = () => all.abort(options.signal?.reason);
  if (options.signal?.aborted) abort();
  options.signal?.addEventListener("abort", abort);
  try {
    return await Promise.all(calls.map((call) => askInTime(call, store, runtime, { ...options, signal: all.signal })));
  } catch (error) {
    all.abort();
    throw error;
  } finally {
    options.signal?.removeEventListener("abort", abort);
  }
}

function askInTime(call: Call, store: Store, runtime: Runtime, options: RunOptions): Promise<unknown> {
  const { timeoutMs: limitMs = Math.max(CALL_TIMEOUT_MS, store.timeoutMs ?? 0), untilMs, signal } = options;
  const leftMs = untilMs === undefined ? limitMs : Math.max(untilMs - runtime.monotonicMs(), 0);
  const timeoutMs = Math.min(limitMs, leftMs);
  const timedOut = () =>
    new GraupelError(
      "STORE_UNAVAILABLE",
      `The store gave no answer in ${showDuration(timeoutMs)}${leftMs < limitMs ? ", which was all that timeoutMs left" : ""}.`,
    );
  const send = async (signal: AbortSignal) => {
    try {
      return await call(store, { signal });
    } catch (error) {
      throw storeFailure(error);
    }
  };
  return withDeadline(runtime, { timeoutMs, timedOut, signal }, (callSignal) =>
    store.timeoutMs === undefined ? resendWhileSilent(runtime, callSignal, send) : send(callSignal),
  );
}

/**
 * Silence can mean a slow store or a lost call, and nothing tells them apart. So the first call stays open while the
 * same one is sent again beside it, and the first answer counts. Every call of the protocol is safe to send twice.
 */
function resendWhileSilent<T>(runtime: Runtime, signal: AbortSignal, send: (signal: AbortSignal) => Promise<T>) {
  let resent: AbortController | undefined;
  let cancelTimer = () => {};
  const stop = () => {
    cancelTimer();
    resent?.abort();
  };
  signal.addEventListener("abort", stop);
  return new Promise<T>((resolve, reject) => {
    const sendWith = (own: AbortSignal) => {
      cancelTimer = runtime.setTimer(RESEND_AFTER_MS, resend, true);
      send(own).then(resolve, (error) => own.aborted || reject(error));
    };
    const resend = () => {
      stop();
      resent = new AbortController();
      sendWith(resent.signal);
    };
    sendWith(signal);
  }).finally(stop);
}

/** A store of the user's own making may throw anything. */
function storeFailure(error: unknown): GraupelError {
  if (error instanceof GraupelError) return error;
  return new GraupelError("STORE_UNAVAILABLE", `The store failed: ${messageOf(error)}`, { cause: error });
}
