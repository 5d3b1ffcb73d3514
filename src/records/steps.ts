// The protocol is written once, as generators that yield store calls. run.ts runs them: on the spot on a store that
// can answer so, and with a deadline for each call on any other.
import { GraupelError } from "../core/errors.ts";
import type { CallOptions } from "../core/wait.ts";
import type { StoreEntry, SwapConditions, SwapOptions, Term } from "../stores/contract.ts";

/** What a `Store` and a `SyncStore` have in common. */
interface Calls {
  get(key: string, options?: CallOptions): unknown;
  list(prefix: string, options?: CallOptions): unknown;
  swap(key: string, expected: string | undefined, next: string, options?: SwapOptions): unknown;
  now?(options?: CallOptions): unknown;
  term?(previous: string | undefined, options?: CallOptions): unknown;
  checkReplicas?(count: number, options?: CallOptions): unknown;
}

export type Call = (store: Calls, options?: CallOptions) => unknown;

/** Work that calls a store. Read `yield*` as `await`; a call that fails ends the work. Calls in a list run at once. */
export type Steps<Result> = Generator<Call | readonly Call[], Result, unknown>;

/** Each listens to the caller's signal, and Node 20 warns of a leak from the eleventh listener. */
const READS_AT_ONCE = 8;

export function* get(key: string): Steps<string | undefined> {
  return (yield (store, options) => store.get(key, options)) as string | undefined;
}

export function* getAll(keys: readonly string[]): Steps<(string | undefined)[]> {
  const values: (string | undefined)[] = [];
  for (let start = 0; start < keys.length; start += READS_AT_ONCE) {
    const calls = keys.slice(start, start + READS_AT_ONCE).map(
      (key): Call =>
        (store, options) =>
          store.get(key, options),
    );
    values.push(...((yield calls) as (string | undefined)[]));
  }
  return values;
}

/** It may be stale, and may leave keys out. */
export function* list(prefix: string): Steps<StoreEntry[]> {
  return (yield (store, options) => store.list(prefix, options)) as StoreEntry[];
}

export function* swap(
  key: string,
  expected: string | undefined,
  next: string,
  { guard, replicas }: SwapConditions = {},
): Steps<boolean> {
  const call: Call = (store, options) => {
    if (replicas !== undefined && store.checkReplicas === undefined) throw cannotWait();
    const conditions = { ...(guard && store.term && { guard }), ...(replicas && { replicas }) };
    return store.swap(key, expected, next, { ...options, ...conditions });
  };
  return (yield call) === true;
}

/** The server's term, if it has one that can be read. */
export function* term(previous: string | undefined): Steps<Term | undefined> {
  return (yield (store, options) => store.term?.(previous, options)) as Term | undefined;
}

/** Fails, with the remedy, unless swaps can wait for this many replicas. */
export function* checkReplicas(count: number): Steps<void> {
  yield (store, options) => {
    if (store.checkReplicas === undefined) throw cannotWait();
    return store.checkReplicas(count, options);
  };
}

function cannotWait(): GraupelError {
  return new GraupelError(
    "SETTINGS_MISMATCH",
    `This store cannot wait for replicas, as --replicas asks. PostgreSQL, MySQL and Redis can; etcd and ZooKeeper need not. Use "graupel init --replicas 0".`,
  );
}

/** The store's clock, if it has one. */
export function* now(): Steps<number | undefined> {
  return (yield (store, options) => store.now?.(options)) as number | undefined;
}
