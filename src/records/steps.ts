// The protocol is written once, as generators that yield store calls. They run on the spot on a store that can answer
// so, and with a deadline for each call on any other.
import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { messageOf, showDuration } from "../core/show.ts";
import { aborted, type CallOptions, withDeadline } from "../core/wait.ts";
import type { Store, StoreEntry, SyncStore } from "../stores/contract.ts";

interface Calls {
  get(key: string, options?: CallOptions): unknown;
  list(prefix: string, options?: CallOptions): unknown;
  swap(key: string, expected: string | undefined, next: string, options?: CallOptions): unknown;
  now?(options?: CallOptions): unknown;
}

type Call = (store: Calls, options?: CallOptions) => unknown;

/** Work that calls a store. Read `yield*` as `await`; a call that fails ends the work. */
export type Steps<Result> = Generator<Call, Result, unknown>;

export function* get(key: string): Steps<string | undefined> {
  return (yield (store, options) => store.get(key, options)) as string | undefined;
}

export function* list(prefix: string): Steps<StoreEntry[]> {
  return (yield (store, options) => store.list(prefix, options)) as StoreEntry[];
}

export function* swap(key: string, expected: string | undefined, next: string): Steps<boolean> {
  return (yield (store, options) => store.swap(key, expected, next, options)) === true;
}

/** The store's clock, if it has one. */
export function* now(): Steps<number | undefined> {
  return (yield (store, options) => store.now?.(options)) as number | undefined;
}

/** The synchronous calls of an embedded store. One with a clock of its own is elsewhere, and must be asked the time. */
export function syncCallsOf(store: Store): SyncStore | undefined {
  return store.now === undefined ? store.sync : undefined;
}

export function runSync<Result>(steps: Steps<Result>, store: SyncStore): Result {
  let step = steps.next();
  while (!step.done) {
    let answer: unknown;
    try {
      answer = step.value(store);
    } catch (error) {
      throw storeFailure(error);
    }
    step = steps.next(answer);
  }
  return step.value;
}

export interface RunOptions extends CallOptions {
  /** How long the caller can wait. Each call gets that, within 1 to 30 s, on top of the store's own deadline. */
  readonly timeoutMs: number;
}

const MIN_CALL_MS = 1000;
const MAX_CALL_MS = 30_000;

/** Runs steps on any store. */
export async function run<Result>(
  steps: Steps<Result>,
  store: Store,
  runtime: Runtime,
  { timeoutMs: patienceMs, signal }: RunOptions,
): Promise<Result> {
  if (signal?.aborted) throw aborted(signal);
  const sync = syncCallsOf(store);
  if (sync !== undefined) return runSync(steps, sync);

  const timeoutMs = Math.min(Math.max(patienceMs, MIN_CALL_MS), MAX_CALL_MS);
  const timedOut = () =>
    new GraupelError("STORE_UNAVAILABLE", `The store gave no answer in ${showDuration(timeoutMs)}.`);
  let step = steps.next();
  while (!step.done) {
    const call = step.value;
    const answer = await withDeadline(runtime, { timeoutMs, timedOut, signal }, async (callSignal) => {
      try {
        return await call(store, { signal: callSignal });
      } catch (error) {
        throw storeFailure(error);
      }
    });
    step = steps.next(answer);
  }
  return step.value;
}

/** A store of the user's own making may throw anything. */
function storeFailure(error: unknown): GraupelError {
  if (error instanceof GraupelError) return error;
  return new GraupelError("STORE_UNAVAILABLE", `The store failed: ${messageOf(error)}`, { cause: error });
}
