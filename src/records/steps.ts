// The protocol is written once, as generators that yield store calls. run.ts runs them: on the spot on a store that
// can answer so, and with a deadline for each call on any other.
import { GraupelError } from "../core/errors.ts";
import type { CallOptions } from "../core/wait.ts";
import type { StoreEntry, SwapConditions, SwapGuard, SwapOptions, Term } from "../stores/contract.ts";

/** What a `Store` and a `SyncStore` have in common. */
interface Calls {
  get(key: string, options?: CallOptions): unknown;
  list(prefix: string, options?: CallOptions): unknown;
  swap(key: string, expected: string | undefined, next: string, options?: SwapOptions): unknown;
  now?(options?: CallOptions): unknown;
  term?(previous: string | undefined, options?: CallOptions): unknown;
  checkReplicas?(count: number, options?: CallOptions): unknown;
  roots?(options?: CallOptions): unknown;
}

export type StoreCall = (store: Calls, options?: CallOptions) => unknown;

/** Work that calls a store. Read `yield*` as `await`; a call that fails ends the work. Calls in a list run at once. */
export type Steps<Result> = Generator<StoreCall | readonly StoreCall[], Result, unknown>;

export interface Conditions extends SwapConditions {
  /** Set if the store cannot heed `guard`, which is then checked once the swap has landed. */
  readonly unguarded?: boolean | undefined;
}

/** Each listens to the caller's signal, and Node 20 warns of a leak from the eleventh listener. */
const READS_AT_ONCE = 8;

export function* get(key: string): Steps<string | undefined> {
  return (yield (store, options) => store.get(key, options)) as string | undefined;
}

export function* getAll(keys: readonly string[]): Steps<(string | undefined)[]> {
  const values: (string | undefined)[] = [];
  for (let start = 0; start < keys.length; start += READS_AT_ONCE) {
    const calls = keys.slice(start, start + READS_AT_ONCE).map(
      (key): StoreCall =>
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

/** The first segments of the store's keys. */
export function* roots(): Steps<string[]> {
  const known = (yield (store, options) => store.roots?.(options)) as string[] | undefined;
  return known ?? [...new Set((yield* list("")).map(({ key }) => key.split("/")[0] as string))];
}

/** Only `true` is certain: after `false` too, the write may have landed. */
export function* swap(
  key: string,
  expected: string | undefined,
  next: string,
  { guard, unguarded, replicas }: Conditions = {},
): Steps<boolean> {
  const call: StoreCall = (store, options) => {
    if (replicas !== undefined && store.checkReplicas === undefined) throw cannotWait();
    const conditions = { ...(guard && !unguarded && { guard }), ...(replicas && { replicas }) };
    return store.swap(key, expected, next, { ...options, ...conditions });
  };
  if ((yield call) !== true) return false;
  return unguarded && guard?.entry ? yield* stillHolds(guard, guard.entry) : true;
}

/** Read after the swap and not before, since a swap may land long after it was sent. */
function* stillHolds(guard: SwapGuard, entry: StoreEntry): Steps<boolean> {
  const [value, server] = (yield [
    (store, options) => store.get(entry.key, options),
    (store, options) => store.term?.(guard.term, options),
  ]) as [string | undefined, Term | undefined];
  const { id = guard.term, identity = guard.identity, start = guard.start } = server ?? {};
  return value === entry.value && id === guard.term && identity === guard.identity && start === guard.start;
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
