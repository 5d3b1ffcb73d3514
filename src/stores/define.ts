import { checkBoolean, checkFunction, checkInteger, checkOptions, checkSignal, invalid } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import { systemRuntime } from "../core/runtime.ts";
import { messageOf, showDuration } from "../core/show.ts";
import { type CallOptions, withDeadline } from "../core/wait.ts";
import { checkKey, checkPrefix, checkSwap, type Store, type StoreEntry, storeClosed } from "./contract.ts";
import { ConnectionLifetime } from "./network/lifetime.ts";

type Answer<T> = T | PromiseLike<T>;
type Call = (options: { signal: AbortSignal }) => unknown;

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
  const { timeoutMs = 3000 } = definition;
  checkInteger("timeoutMs", timeoutMs, 1, 600_000);
  const lifetime = new ConnectionLifetime();

  async function inTime(name: string, options: CallOptions | undefined, call: Call): Promise<unknown> {
    const timedOut = () =>
      new GraupelError(
        "STORE_UNAVAILABLE",
        `The store's ${name} did not answer within ${showDuration(timeoutMs)}. Check that its server is up, or raise timeoutMs.`,
      );
    const deadline = { timeoutMs, timedOut, signal: checkSignal(options?.signal) };
    try {
      return await withDeadline(systemRuntime, deadline, async (signal) => call({ signal }));
    } catch (cause) {
      if (cause instanceof GraupelError) throw cause;
      throw new GraupelError("STORE_UNAVAILABLE", `The store's ${name} failed: ${messageOf(cause)}`, { cause });
    }
  }

  async function ask(name: string, options: CallOptions | undefined, call: Call): Promise<unknown> {
    if (!lifetime.open) throw storeClosed();
    // Not `lifetime.race`, which would remember each call that never answers.
    let forget = () => {};
    const closed = () =>
      new Promise((_, reject) => {
        forget = lifetime.onEnd(reject);
      });
    return inTime(name, options, (own) => Promise.race([call(own), closed()])).finally(() => forget());
  }

  async function now(options?: CallOptions): Promise<number> {
    const ms = await ask("now", options, (own) => definition.now?.(own));
    if (typeof ms === "number" && Number.isFinite(ms)) return ms;
    throw invalid("The answer of the store's now", ms, "a number of Unix milliseconds");
  }

  return {
    ...(definition.now && { now }),
    timeoutMs,
    async get(key, options) {
      checkKey(key);
      const value = (await ask("get", options, (own) => definition.get(key, own))) ?? undefined;
      if (value === undefined || typeof value === "string") return value;
      throw invalid("The answer of the store's get", value, "text, undefined or null");
    },
    async list(prefix, options) {
      checkPrefix(prefix);
      const entries = await ask("list", options, (own) => definition.list(prefix, own));
      if (Array.isArray(entries)) return Array.from(entries, (entry) => checkEntry(entry, prefix));
      throw invalid("The answer of the store's list", entries, "an array of { key, value }");
    },
    async swap(key, expected, next, options) {
      checkSwap(key, expected, next);
      const won = await ask("swap", options, (own) => definition.swap(key, expected, next, own));
      // A driver's result object is truthy whether or not anything was written.
      return checkBoolean("The answer of the store's swap", won);
    },
    async close() {
      if (!lifetime.open) return;
      lifetime.end(storeClosed());
      await inTime("close", undefined, () => definition.close?.());
    },
  };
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
