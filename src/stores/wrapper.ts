// What every store's calls have in common: checked arguments, a turn, one deadline, typed errors and the closed state.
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
import { shareReads } from "./shared-reads.ts";
import { type Capacity, Traffic } from "./traffic.ts";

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
  /** Without it every call is sent at once, and shares nothing with any other. */
  readonly capacity?: Capacity | undefined;
}

/** What the protocol may add to a call of a wrapped store. */
export interface StoreCallOptions extends CallOptions {
  /** How long the caller waits, its turn included. The store's own deadline holds too, from when the call is sent. */
  readonly timeoutMs?: number | undefined;
  /** Set for a sequence's calls, which go after all others. */
  readonly lowPriority?: boolean | undefined;
}

/** This and the pause after a failure stay under 5 s, which is how soon a generator mints after its store returns. */
const DEFAULT_TIMEOUT_MS = 3000;
const MAX_TIMEOUT_MS = 600_000;
/** Lets a store that has a deadline of its own fail first, since its error says more. */
const GRACE_MS = 100;

/** By identity, because a copy of a store may have other calls. */
const trafficByStore = new WeakMap<Store, Traffic>();
/** Those of stores of the user's own making, which all their users on one runtime must share. */
const wrappers = new WeakMap<Store, Map<Runtime, Store>>();

/** Resolves a store's `timeoutMs` option. */
export function checkStoreTimeout(timeoutMs: unknown = DEFAULT_TIMEOUT_MS): number {
  return checkInteger("timeoutMs", timeoutMs, 1, MAX_TIMEOUT_MS);
}

/** Makes a whole `Store` of a backend. It has those of the optional calls that the backend has. */
export function wrapStore(backend: Backend, options: WrapperOptions = {}): Store {
  const { timeoutMs = DEFAULT_TIMEOUT_MS, runtime = systemRuntime, capacity } = options;
  const traffic = new Traffic(runtime, timeoutMs, capacity);
  /** How to fail each call that has been sent. */
  const running = new Set<(error: GraupelError) => void>();
  let closed = false;

  /** Every call passes through here. It waits for its turn, and then has this one deadline. */
  async function call<T>(name: string, given: StoreCallOptions | undefined, work: (own: Cancellable) => Answer<T>) {
    if (closed) throw storeClosed();
    const { timeoutMs: patienceMs = Number.POSITIVE_INFINITY, lowPriority } = given ?? {};
    const request = { urgent: !lowPriority, signal: checkSignal(given?.signal), timeoutMs: patienceMs };
    const askedAtMs = runtime.monotonicMs();
    const release = traffic.calls && (traffic.calls.tryAcquire(request) ?? (await traffic.calls.acquire(request)));
    const sentAtMs = runtime.monotonicMs();
    const limitMs = Math.min(patienceMs - (sentAtMs - askedAtMs), timeoutMs);
    let cutShort = false;
    const timedOut = () => {
      cutShort = limitMs < timeoutMs;
      return cutShort ? outOfTime(patienceMs) : (options.timedOut?.(given) ?? unanswered(name, timeoutMs));
    };
    let fail: (error: GraupelError) => void = () => {};
    let sent: Promise<T> | undefined;
    const send = (signal: AbortSignal) =>
      new Promise<T>((resolve, reject) => {
        if (closed) throw storeClosed();
        fail = reject;
        running.add(fail);
        sent = Promise.resolve(work({ signal }));
        sent.then(resolve, reject);
      });
    try {
      const answer = await withDeadline(runtime, { timeoutMs: limitMs, timedOut, signal: request.signal }, send);
      traffic.answered();
      return answer;
    } catch (thrown) {
      const error = storeFailure(thrown, `The store's ${name}`);
      // A caller who is short of time has learnt nothing of the store.
      if (!cutShort) traffic.failed(error, sentAtMs);
      throw error;
    } finally {
      running.delete(fail);
      // A call that was given up still occupies its connection.
      if (release) void Promise.resolve(sent).then(release, release);
    }
  }

  const get = (key: string, given?: StoreCallOptions) => call("get", given, (own) => backend.get(checkKey(key), own));
  const list = (prefix: string, given?: StoreCallOptions) =>
    call("list", given, (own) => backend.list(checkPrefix(prefix), own));
  const [sharedGet, sharedList] = [shareReads((key) => get(key, { lowPriority: true })), shareReads(list)];

  /** A read that callers share outlives any one of them, so each has only its own wait ended. */
  async function join<T>(given: StoreCallOptions | undefined, read: () => Promise<T>): Promise<T> {
    const { timeoutMs = Number.POSITIVE_INFINITY, signal } = given ?? {};
    return withDeadline(
      runtime,
      { timeoutMs, timedOut: () => outOfTime(timeoutMs), signal: checkSignal(signal) },
      read,
    );
  }

  const { now, term, checkReplicas, roots, diagnose } = backend;
  const store: Store = {
    timeoutMs,
    get: (key, given?: StoreCallOptions) =>
      capacity && given?.lowPriority ? join(given, () => sharedGet(key)) : get(key, given),
    list: (prefix, given) =>
      capacity ? join(given, async () => [...(await sharedList(prefix))]) : list(prefix, given),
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
      closed = true;
      traffic.close();
      for (const fail of running) fail(storeClosed());
      const timedOut = () => unanswered("close", timeoutMs);
      await withDeadline(runtime, { timeoutMs, timedOut }, async () => backend.close?.()).catch((error) => {
        throw storeFailure(error, "The store's close");
      });
    },
  };
  trafficByStore.set(store, traffic);
  return store;
}

/** The store itself if `wrapStore` made it. One of the user's own making is trusted to keep no deadline and heed no signal. */
export function asWrapped(store: Store, runtime: Runtime): Store {
  if (trafficByStore.has(store)) return store;
  const timeoutMs = store.timeoutMs === undefined ? DEFAULT_TIMEOUT_MS : store.timeoutMs + GRACE_MS;
  const byRuntime = wrappers.get(store) ?? new Map<Runtime, Store>();
  const known = byRuntime.get(runtime);
  if (known?.timeoutMs === timeoutMs) return known;
  const wrapper = wrapStore(store, { timeoutMs, runtime });
  wrappers.set(store, byRuntime.set(runtime, wrapper));
  return wrapper;
}

export function trafficOf(store: Store, runtime: Runtime): Traffic {
  return trafficByStore.get(asWrapped(store, runtime)) as Traffic;
}

/** The same calls of a wrapped store, with another `close`. */
export function withClose(store: Store, close: Store["close"]): Store {
  const copy = { ...store, close };
  trafficByStore.set(copy, trafficOf(store, systemRuntime));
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
