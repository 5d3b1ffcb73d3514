// Runs steps on a store: on the spot if it can answer so, and otherwise through its wrapper, which keeps the deadline.
import type { Runtime } from "../core/runtime.ts";
import { aborted } from "../core/wait.ts";
import type { Store, SyncStore } from "../stores/contract.ts";
import { asWrapped, type StoreCallOptions, storeFailure } from "../stores/wrapper.ts";
import type { Steps, StoreCall } from "./steps.ts";

/** `timeoutMs` is for each store call. */
export interface RunOptions extends StoreCallOptions {
  /** When all must be done, on the monotonic clock. */
  readonly untilMs?: number | undefined;
}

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
      throw storeFailure(error, "The store");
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
  { signal, lowPriority, timeoutMs = Number.POSITIVE_INFINITY, untilMs = Number.POSITIVE_INFINITY }: RunOptions = {},
): Promise<Result> {
  if (signal?.aborted) throw aborted(signal);
  const sync = syncCallsOf(store);
  if (sync !== undefined) return runSync(steps, sync);

  const wrapped = asWrapped(store, runtime);
  let step = steps.next();
  while (!step.done) {
    const calls = step.value;
    const leftMs = Math.max(untilMs - runtime.monotonicMs(), 0);
    const options = { signal, lowPriority, timeoutMs: Math.min(timeoutMs, leftMs) };
    step = steps.next(await (typeof calls === "function" ? calls(wrapped, options) : askAll(calls, wrapped, options)));
  }
  return step.value;
}

/** The first to fail ends the others, so that none outlives the work that it was for. */
async function askAll(calls: readonly StoreCall[], store: Store, options: StoreCallOptions): Promise<unknown[]> {
  const all = new AbortController();
  const abort = () => all.abort(options.signal?.reason);
  if (options.signal?.aborted) abort();
  options.signal?.addEventListener("abort", abort);
  try {
    return await Promise.all(calls.map((call) => call(store, { ...options, signal: all.signal })));
  } catch (error) {
    all.abort();
    throw error;
  } finally {
    options.signal?.removeEventListener("abort", abort);
  }
}
