// The protocol is written once, as generators that yield store calls. run.ts runs them: on the spot on a store that
// can answer so, and with a deadline for each call on any other.
import type { CallOptions } from "../core/wait.ts";
import type { StoreEntry } from "../stores/contract.ts";

/** What a `Store` and a `SyncStore` have in common. */
interface Calls {
  get(key: string, options?: CallOptions): unknown;
  list(prefix: string, options?: CallOptions): unknown;
  swap(key: string, expected: string | undefined, next: string, options?: CallOptions): unknown;
  now?(options?: CallOptions): unknown;
}

export type Call = (store: Calls, options?: CallOptions) => unknown;

/** Work that calls a store. Read `yield*` as `await`; a call that fails ends the work. Calls in a list run at once. */
export type Steps<Result> = Generator<Call | readonly Call[], Result, unknown>;

const READS_AT_ONCE = 16;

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

export function* swap(key: string, expected: string | undefined, next: string): Steps<boolean> {
  return (yield (store, options) => store.swap(key, expected, next, options)) === true;
}

/** The store's clock, if it has one. */
export function* now(): Steps<number | undefined> {
  return (yield (store, options) => store.now?.(options)) as number | undefined;
}
