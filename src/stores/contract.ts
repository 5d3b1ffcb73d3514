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
  swap(key: string, expected: string | undefined, next: string, options?: CallOptions): Promise<boolean>;
  /** Closes what the store itself opened, and no pool or client that it was given. Later calls fail with `CLOSED`. */
  close(): Promise<void>;
  /** The server's clock, in Unix milliseconds. Network stores have it. */
  now?(options?: CallOptions): Promise<number>;
  /** Checks the server's settings for ways to lose an acknowledged write. It writes nothing. */
  diagnose?(options?: CallOptions): Promise<Finding[]>;
  /**
   * The deadline that it keeps for each call, if it also replaces a connection that has gone silent. Without it,
   * graupel sends a call again after each 3.5 s of silence, and takes the first answer.
   */
  readonly timeoutMs?: number;
  /** The same calls without waiting. The file and memory stores have them. */
  readonly sync?: SyncStore;
}

/** The calls of a `Store`, for one that can answer on the spot. */
export interface SyncStore {
  get(key: string): string | undefined;
  list(prefix: string): StoreEntry[];
  swap(key: string, expected: string | undefined, next: string): boolean;
}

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

export function storeClosed(): GraupelError {
  return new GraupelError("CLOSED", "This store is closed. Close generators and sequences before their store.");
}
