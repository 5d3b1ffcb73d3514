import { invalid } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import type { CallOptions } from "../core/wait.ts";

/** A whole key, and its value. */
export interface StoreEntry {
  readonly key: string;
  readonly value: string;
}

/** Something that an operator should know about a store, with what to do about it. */
export interface Finding {
  readonly level: "ok" | "warn" | "danger";
  /** What was looked at, in a word or two. */
  readonly subject: string;
  readonly message: string;
  readonly remedy?: string;
}

/** A stretch of a server's life during which it has lost no acknowledged write. */
export interface Term {
  /**
   * 1 to 200 of `A-Z a-z 0-9 _ . : / -`, the same for every client. It changes whenever the server may have lost writes,
   * and may at other times, but not with ordinary writes. `identity` and `start` have the same form.
   */
  readonly id: string;
  /** The clock of the very server that gave `id`, in Unix milliseconds. */
  readonly nowMs: number;
  /** Whether the server is known to hold every write that was acknowledged under the `id` that the caller named. */
  readonly continues: boolean;
  /** Whether a plain restart of this server can lose writes. */
  readonly volatile: boolean;
  /** Set if the term began when a replica was promoted, and not with a restart. It matters only if `volatile` is set. */
  readonly promoted?: boolean | undefined;
  /**
   * Opaque text that names the database and the table, so that a restored dump or a copy has another. It is the same on
   * every member of a cluster, and survives maintenance. It is left out where it cannot be read, or there is no table yet.
   */
  readonly identity?: string | undefined;
  /**
   * Opaque text that changes whenever the server may have gone back with no other sign, as when it starts from a disk
   * snapshot. Every client that reaches the store at one moment must see the same, or none.
   */
  readonly start?: string | undefined;
  /** Set if the server has a replica whose promotion could lose writes. */
  readonly replicated?: boolean | undefined;
  /** Set if the store cannot heed a swap's `guard`. It is then given none, and graupel checks after each swap. */
  readonly unguarded?: boolean | undefined;
  /** Set if a store under another `identity` is likely to be one copy of many. It is then refused until it is fenced. */
  readonly copyable?: boolean | undefined;
}

/** What must hold, in the same atomic step, for a swap to be made. If it does not, the swap answers `false`. */
export interface SwapGuard {
  /** The server's `Term.id`. A store that cannot read its term ignores this part. */
  readonly term: string;
  /**
   * The server's `Term.identity` and `Term.start`. A store ignores one that is left out here, or that it cannot read.
   * The empty text matches none that it can read.
   */
  readonly identity?: string | undefined;
  readonly start?: string | undefined;
  /** Another key, and the value that it must hold. */
  readonly entry?: StoreEntry | undefined;
}

export type SwapConditions = Pick<SwapOptions, "guard" | "replicas">;

/** What `Store.swap` takes. A store is given `guard` only if it has `term`, and `replicas` only with `checkReplicas`. */
export interface SwapOptions extends CallOptions {
  readonly guard?: SwapGuard | undefined;
  /** Answer `true` only once this many replicas have the write, and reject if they do not get it in time. */
  readonly replicas?: number | undefined;
}

/**
 * A durable map with compare-and-swap: all that graupel asks of a database. It knows nothing of leases.
 *
 * Every call has a deadline, and fails with a `GraupelError`. A key is 1 to 512 characters: segments of 1 to 120 of
 * `A-Z a-z 0-9 _ - .` that do not start with a dot, joined by `/`. Keys are case-sensitive, and are never deleted.
 * A value is text of at most 200,000 UTF-16 code units.
 */
export interface Store {
  /** The latest value. It may be that of a swap which was never acknowledged, and which a crash can still undo. */
  get(key: string, options?: CallOptions): Promise<string | undefined>;
  /** Every entry whose key starts with `prefix`, in any order. It may be stale. */
  list(prefix: string, options?: CallOptions): Promise<StoreEntry[]>;
  /**
   * Writes `next` if the key holds exactly `expected` (`undefined`: nothing). Atomic, durable before it answers,
   * and never part of a caller's transaction.
   *
   * Only `true` is certain. After a rejection the write may still land, and `false` may answer a driver's resend of
   * a write that did. `next` may equal `expected`: `true` then says that this value is durable.
   */
  swap(key: string, expected: string | undefined, next: string, options?: SwapOptions): Promise<boolean>;
  /** Closes what the store itself opened, and no pool or client that it was given. Later calls fail with `CLOSED`. */
  close(): Promise<void>;
  /** The server's clock, in Unix milliseconds. Network stores have it. */
  now?(options?: CallOptions): Promise<number>;
  /**
   * The server's present term, or `undefined` if it cannot be read. `previous` is an `id` from an earlier answer, by
   * this server or another. A store that has this call must heed a swap's `guard`, unless it answers `unguarded`.
   */
  term?(previous: string | undefined, options?: CallOptions): Promise<Term | undefined>;
  /**
   * Rejects, and says what to change or to grant, unless swaps can wait for this many replicas.
   * A store that has this call must heed a swap's `replicas`.
   */
  checkReplicas?(count: number, options?: CallOptions): Promise<void>;
  /** The first segments of its keys, or the first 100 of them. Without it, graupel lists every key to learn them. */
  roots?(options?: CallOptions): Promise<string[]>;
  /** Checks the server's settings for ways to lose an acknowledged write. It writes nothing. */
  diagnose?(options?: CallOptions): Promise<Finding[]>;
  /** The deadline of each call, after which graupel gives the call up and fires its `signal`. The default is 3,000. */
  readonly timeoutMs?: number;
  /** The same calls without waiting. The file and memory stores have them. They are ignored beside `now`. */
  readonly sync?: SyncStore;
  /** Set on the memory store, which is new each time, and so sets its namespaces up unasked. */
  readonly ephemeral?: boolean;
}

/** The calls of a `Store`, for one that can answer on the spot. */
export interface SyncStore {
  get(key: string): string | undefined;
  list(prefix: string): StoreEntry[];
  swap(key: string, expected: string | undefined, next: string): boolean;
  term?(previous: string | undefined): Term | undefined;
  roots?(): string[];
}

export const MAX_REPLICAS = 16;
const MAX_KEY_LENGTH = 512;
export const MAX_VALUE_LENGTH = 200_000;
const KEY = /^(?:[\w-][\w.-]{0,119}\/)*[\w-][\w.-]{0,119}$/;
const PREFIX = /^(?:[\w-][\w.-]{0,119}\/)*(?:[\w-][\w.-]{0,119})?$/;
const KEY_RULE = `up to ${MAX_KEY_LENGTH} characters: segments of A-Z, a-z, 0-9, "_", "-" and "." joined by "/"`;

export function checkKey(key: string): string {
  if (typeof key === "string" && key.length <= MAX_KEY_LENGTH && KEY.test(key)) return key;
  throw invalid("A store key", key, KEY_RULE);
}

export function checkPrefix(prefix: string): string {
  if (typeof prefix === "string" && prefix.length <= MAX_KEY_LENGTH && PREFIX.test(prefix)) return prefix;
  throw invalid("A key prefix", prefix, KEY_RULE);
}

/** Refuses a lone surrogate too: UTF-8 would turn it into another character, and the bytes would no longer compare. */
export function checkValue(value: string): string {
  if (typeof value === "string" && value.length <= MAX_VALUE_LENGTH && !/\p{Surrogate}/u.test(value)) return value;
  throw invalid("A store value", value, `well-formed text of at most ${MAX_VALUE_LENGTH} characters`);
}

export function checkSwap(key: string, expected: string | undefined, next: string): void {
  checkKey(key);
  checkValue(next);
  if (expected !== undefined) checkValue(expected);
}

export function storeClosed(): GraupelError {
  return new GraupelError("CLOSED", "This store is closed. Close generators and sequences before their store.");
}
