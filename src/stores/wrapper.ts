// What every store's calls have in common: checked arguments, one deadline, typed errors and the closed state.
import { checkInteger, checkSignal } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import { type Runtime, systemRuntime } from "../core/runtime.ts";
import { messageOf, showDuration } from "../core/show.ts";
import { type CallOptions, withDeadline } from "../core/wait.ts";
import {
  checkKey,
  checkPrefix,
  checkSwap,
  type Finding,
  MAX_REPLICAS,
  type Store,
  type StoreEntry,
  type SwapConditions,
  type SwapOptions,
  storeClosed,
  type Term,
} from "./contract.ts";

type Answer<T> = T | PromiseLike<T>;

/** It fires when the call's deadline passes, or its caller gives up. */
export interface Cancellable {
  readonly signal: AbortSignal;
}

/** A store's own work. It takes its arguments on trust, and may throw anything or never answer. */
export interface Backend {
  get(key: string, options: Cancellable): Answer<string | undefined>;
  list(prefix: string, options: Cancellable): Answer<StoreEntry[]>;
  swap(key: string, expected: string | undefined, next: string, options: Cancellable & SwapConditions): Answer<boolean>;
  now?(options: Cancellable): Answer<number>;
  term?(previous: string | undefined, options: Cancellable): Answer<Term | undefined>;
  checkReplicas?(count: number, options: Cancellable): Answer<void>;
  roots?(options: Cancellable): Answer<string[]>;
  diagnose?(options: Cancellable): Answer<Finding[]>;
  close?(): unknown;
}

interface WrapperOptions {
  readonly timeoutMs?: number;
  /** The error of a call that had no answer within `timeoutMs`. */
  readonly timedOut?: (given?: SwapOptions) => GraupelError;
  readonly runtime?: Runtime;
}

/** What the protocol may add to a call of a wrapped store. */
export interface StoreCallOptions extends CallOptions {
  /** Brings the call's deadline forward. It never extends the store's own. */
  readonly timeoutMs?: number | undefined;
}

/** This and the pause after a failure stay under 5 s, which is how soon a generator mints after its store returns. */
const DEFAULT_TIMEOUT_MS = 3000;
const MAX_TIMEOUT_MS = 600_000;
/** Lets a store that has a deadline of its own fail first, since its error says more. */
const GRACE_MS = 100;

/** By identity, because a copy of a store may have other calls. */
const wrapped = new WeakSet<Store>();

/** Resolves a store's `timeoutMs` option. */
export function checkStoreTimeout(timeoutMs: unknown = DEFAULT_TIMEOUT_MS): number {
  return checkInteger("timeoutMs", timeoutMs, 1, MAX_TIMEOUT_MS);
}

/** Makes a whole `Store` of a backend. It has those of the optional calls that the backend has. */
export function wrapStore(backend: Backend, options: WrapperOptions = {}): Store {
  const { timeoutMs = DEFAULT_TIMEOUT_MS, runtime = systemRuntime } = options;
  /** How to fail each call that is under way. */
  const running = new Set<(error: GraupelError) => void>();
  let closed = false;

  /** Every call passes through here, and this is its only deadline. */
  async function call<T>(name: string, given: StoreCallOptions | undefined, work: (own: Cancellable) => Answer<T>) {
    if (closed) throw storeClosed();
    const limitMs = Math.min(given?.timeoutMs ?? timeoutMs, timeoutMs);
    const timedOut = () =>
      limitMs < timeoutMs ? outOfTime(limitMs) : (options.timedOut?.(given) ?? unanswered(name, timeoutMs));
    let fail: (error: GraupelError) => void = () => {};
    const start = (signal: AbortSignal) =>
      new Promise<T>((resolve, reject) => {
        fail = reject;
        running.add(fail);
        Promise.resolve(work({ signal })).then(resolve, reject);
      });
    try {
      return await withDeadline(runtime, { timeoutMs: limitMs, timedOut, signal: checkSignal(given?.signal) }, start);
    } catch (error) {
      throw storeFailure(error, `The store's ${name}`);
    } finally {
      running.delete(fail);
    }
  }

  const { now, term, checkReplicas, roots, diagnose } = backend;
  const store: Store = {
    timeoutMs,
    get: (key, given) => call("get", given, (own) => backend.get(checkKey(key), own)),
    list: (prefix, given) => call("list", given, (own) => backend.list(checkPrefix(prefix), own)),
    swap: (key, expected, next, given) =>
      call("swap", given, (own) => {
        checkSwap(key, expected, next);
        return backend.swap(key, expected, next, { ...conditionsOf(given), ...own });
      }),
    ...(now && { now: (given) => call("now", given, (own) => now.call(backend, own)) }),
    ...(term && { term: (previous, given) => call("term", given, (own) => term.call(backend, previous, own)) }),
    ...(checkReplicas && {
      checkReplicas: (count, given) =>
        call("checkReplicas", given, (own) => checkReplicas.call(backend, checkReplicaCount(count), own)),
    }),
    ...(roots && { roots: (given) => call("roots", given, (own) => roots.call(backend, own)) }),
    ...(diagnose && { diagnose: (given) => call("diagnose", given, (own) => diagnose.call(backend, own)) }),
    async close() {
      if (closed) return;
      for (const fail of running) fail(storeClosed());
      const closing = call("close", undefined, () => backend.close?.());
      closed = true;
      await closing;
    },
  };
  wrapped.add(store);
  return store;
}

/** The store itself if `wrapStore` made it. One of the user's own making is trusted to keep no deadline and heed no signal. */
export function asWrapped(store: Store, runtime: Runtime): Store {
  if (wrapped.has(store)) return store;
  const timeoutMs = store.timeoutMs === undefined ? DEFAULT_TIMEOUT_MS : store.timeoutMs + GRACE_MS;
  return wrapStore(store, { timeoutMs, runtime });
}

/** The same calls of a wrapped store, with another `close`. */
export function withClose(store: Store, close: Store["close"]): Store {
  const copy = { ...store, close };
  wrapped.add(copy);
  return copy;
}

/** A store of the user's own making may throw anything. */
export function storeFailure(cause: unknown, subject: string): GraupelError {
  if (cause instanceof GraupelError) return cause;
  return new GraupelError("STORE_UNAVAILABLE", `${subject} failed: ${messageOf(cause)}`, { cause });
}

function conditionsOf({ guard, replicas }: SwapOptions = {}): SwapConditions {
  return { ...(guard && { guard }), ...(replicas !== undefined && { replicas: checkReplicaCount(replicas) }) };
}

function checkReplicaCount(count: number): number {
  return checkInteger("replicas", count, 1, MAX_REPLICAS);
}

function unanswered(name: string, ms: number): GraupelError {
  return new GraupelError(
    "STORE_UNAVAILABLE",
    `The store's ${name} did not answer within ${showDuration(ms)}. Check that its server is up, or raise the store's timeoutMs.`,
  );
}

function outOfTime(ms: number): GraupelError {
  const message = `The store gave no answer in ${showDuration(ms)}, which was all that timeoutMs left.`;
  return new GraupelError("STORE_UNAVAILABLE", message);
}
