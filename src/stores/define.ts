import { checkBoolean, checkFunction, checkOptions, invalid } from "../core/check.ts";
import type { Store, StoreEntry } from "./contract.ts";
import { type Backend, checkStoreTimeout, wrapStore } from "./wrapper.ts";

type Answer<T> = T | PromiseLike<T>;

/** What `defineStore` takes. Each call's `signal` fires when its deadline passes, or its caller gives up. */
export interface StoreDefinition {
  /** The latest value, never a cache's or a replica's. `undefined` and `null` both mean that the key has none. */
  get(key: string, options: { signal: AbortSignal }): Answer<string | undefined | null>;
  /** Every entry whose key starts with `prefix`, and no other, in any order. It may be stale. */
  list(prefix: string, options: { signal: AbortSignal }): Answer<readonly StoreEntry[]>;
  /**
   * In one atomic step, writes `next` if the key holds exactly `expected` (`undefined`: nothing). Answer `true` only
   * once the write is durable, also when `next` equals `expected`. If the outcome is unknown, throw.
   */
  swap(key: string, expected: string | undefined, next: string, options: { signal: AbortSignal }): Answer<boolean>;
  /** The server's clock, in Unix milliseconds. With it, a generator whose own clock is far off is refused. */
  now?: ((options: { signal: AbortSignal }) => Answer<number>) | undefined;
  /** Called once, when the store is closed. */
  close?: (() => unknown) | undefined;
  /** The deadline of each call: 1 to 600,000. The default is 3,000. */
  readonly timeoutMs?: number | undefined;
}

/**
 * Makes a whole `Store` of your three calls. It checks their arguments and their answers, keeps each within a deadline,
 * and turns what they throw into `STORE_UNAVAILABLE`. Whether `swap` is atomic and durable is up to you.
 *
 * @throws `INVALID_ARGUMENT`. A call whose answer has the wrong shape rejects with that too.
 */
export function defineStore(definition: StoreDefinition): Store {
  checkOptions("defineStore", definition, ["get", "list", "swap", "now", "close", "timeoutMs"]);
  for (const name of ["get", "list", "swap"] as const) {
    if (typeof definition[name] !== "function") throw invalid(name, definition[name], "a function");
  }
  for (const name of ["now", "close"] as const) checkFunction(name, definition[name]);
  const backend: Backend = {
    get: async (key, options) => checkText((await definition.get(key, options)) ?? undefined),
    list: async (prefix, options) => checkEntries(await definition.list(prefix, options), prefix),
    // A driver's result object is truthy whether or not anything was written.
    swap: async (key, expected, next, { signal }) =>
      checkBoolean("The answer of the store's swap", await definition.swap(key, expected, next, { signal })),
    ...(definition.now && { now: async (options) => checkTime(await definition.now?.(options)) }),
    close: () => definition.close?.(),
  };
  return wrapStore(backend, { timeoutMs: checkStoreTimeout(definition.timeoutMs) });
}

function checkText(value: unknown): string | undefined {
  if (value === undefined || typeof value === "string") return value;
  throw invalid("The answer of the store's get", value, "text, undefined or null");
}

function checkTime(ms: unknown): number {
  if (typeof ms === "number" && Number.isFinite(ms)) return ms;
  throw invalid("The answer of the store's now", ms, "a number of Unix milliseconds");
}

function checkEntries(entries: unknown, prefix: string): StoreEntry[] {
  if (Array.isArray(entries)) return Array.from(entries, (entry) => checkEntry(entry, prefix));
  throw invalid("The answer of the store's list", entries, "an array of { key, value }");
}

/** A stray key is refused, not dropped: it may be a wanted one in another form, and a fence must find them all. */
function checkEntry(entry: unknown, prefix: string): StoreEntry {
  const { key, value } = Object(entry) as Record<keyof StoreEntry, unknown>;
  if (typeof key !== "string" || !key.startsWith(prefix)) {
    throw invalid("Each key in the answer of the store's list", key, `text that starts with "${prefix}"`);
  }
  if (typeof value !== "string") throw invalid("Each value in the answer of the store's list", value, "text");
  return { key, value };
}
