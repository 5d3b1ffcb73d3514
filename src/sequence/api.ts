// The contract of a sequence, as its users see it.
import type { CountsByCode, ErrorJson } from "../core/errors.ts";
import type { BaseEvent } from "../core/events.ts";
import type { CallOptions } from "../core/wait.ts";
import type { NamespaceOptions } from "../namespace/options.ts";
import type { SharingOptions } from "../namespace/shared.ts";
import type { TakeoverEvent } from "../namespace/takeover.ts";

/**
 * Hands out integers that no other caller receives, provided that the store keeps every write that it acknowledged.
 * There can be gaps, and their order is not commit order. Its methods need no `this`, so they can be passed around.
 */
export interface Counter {
  /**
   * The next value. In block mode it exceeds all that this client returned before the call began; in strict mode,
   * all that any client did. It waits out an outage for `timeoutMs`.
   * @throws `COUNTER_EXHAUSTED`, `STORE_FORGOT`, `ABORTED`, `CLOSED`; the retryable `STORE_UNAVAILABLE`, `OVERLOADED`
   */
  next(options?: CallOptions): Promise<bigint>;
  /** Up to 10,000,000 values, rising, by the rules of `next()`: all of them or none. In strict mode they are adjacent. */
  nextMany(count: number, options?: CallOptions): Promise<bigint[]>;
  /**
   * Up to 1,000,000,000 adjacent values of a strict sequence, as their bounds.
   * @throws `SETTINGS_MISMATCH` in block mode, and what `next()` throws.
   */
  nextRange(count: number, options?: CallOptions): Promise<SequenceRange>;
  /**
   * The next value if one is in memory; if not, `undefined`, and a block is fetched. A strict sequence never has one.
   * Use it as `counter.tryNext() ?? (await counter.next())`.
   * @throws `CLOSED`, `OVERLOADED`
   */
  tryNext(): bigint | undefined;
}

/** A named counter in a store, and any number of scoped ones under the same name. */
export interface Sequence extends Counter {
  /**
   * Resolves once it is open, which that of `openSequence` is from the start. It waits for the store for up to
   * `timeoutMs`, and after a failure the next call tries anew.
   * @throws what `openSequence` throws, `ABORTED`, `CLOSED`
   */
  ready(options?: CallOptions): Promise<void>;
  /**
   * The counter of one scope, such as `conversation:42`: any well-formed text of 1 to 200 bytes in UTF-8, compared
   * exactly. It has the sequence's settings, and counts by itself. The object is free to make, keep or drop.
   */
  scope(scope: string): Counter;
  /** A snapshot, as plain data. */
  status(): SequenceStatus;
  /**
   * Stops at once and for good, failing the calls that wait. Then it hands back the unused end of each block after
   * which nobody has taken another. It never rejects, and gives the store 5 s.
   */
  close(): Promise<void>;
  /** `close()`, for `await using`. */
  [Symbol.asyncDispose](): Promise<void>;
}

/** What `getSequence` returns. Any call for a value opens it, and until then `tryNext()` gives `undefined`. */
export interface SharedSequence extends Sequence {
  /** Closes it for good, for all the code that shares it. A later `getSequence` makes a new one. It never rejects. */
  close(): Promise<void>;
}

/** The values `first`, `first + step`, and so on up to `last`, which is included. */
export interface SequenceRange {
  readonly first: bigint;
  readonly last: bigint;
  readonly step: bigint;
}

/** What `Sequence.status` returns. Counts include the scopes, and run from the opening. */
export interface SequenceStatus {
  readonly name: string;
  readonly strict: boolean;
  readonly closed: boolean;
  /** Whether the store was seen to lose writes, with no `resume` or fence seen since. */
  readonly halted: boolean;
  /** Values handed out. */
  readonly drawn: number;
  /** Values in memory, not counting those of scopes. */
  readonly inHand: number;
  /** Scopes in memory. */
  readonly scopes: number;
  /** Calls that are waiting for the store now. */
  readonly waiting: number;
  /** Calls that have had to wait for the store. */
  readonly waits: number;
  /** Swaps that took values. */
  readonly fetches: number;
  /** Swaps that another client's came before. */
  readonly conflicts: number;
  readonly fetchFailures: number;
  /** The same failures, by the code of their cause. */
  readonly failuresByCode: CountsByCode;
}

/** What is fixed when a sequence is first opened. Leave one out to take the store's; one that differs is refused. */
export interface SequenceSettings {
  /** Orders values across the fleet, at the price of a swap that concurrent calls share. Default: `false`. */
  readonly strict?: boolean | undefined;
  /** No value is lower: 0 to 2^63 - 1. Default: 1. */
  readonly start?: bigint | number | undefined;
  /** No value is higher: `start` to 2^63 - 1, which is the default. */
  readonly max?: bigint | number | undefined;
  /** The distance between values: 1 to 1,000,000,000. Default: 1. */
  readonly step?: bigint | number | undefined;
  /** What every value leaves when divided by `step`: 0 to `step` - 1. Default: what `start` leaves. */
  readonly offset?: bigint | number | undefined;
}

/** What `openSequence` takes. */
export interface SequenceOptions extends NamespaceOptions, SequenceSettings {
  /** 1 to 100 of A-Z, a-z, 0-9, `_`, `-` and `.`. A new name starts a new sequence. */
  readonly name: string;
  /**
   * How many values this client fetches at once, 1 to 1,000,000,000: a fixed number, or the bounds within which that
   * follows the rate. Default: from 100 (for a scope, 10) to 10,000,000. It implies `strict: false`.
   */
  readonly blockSize?: number | { readonly min?: number | undefined; readonly max?: number | undefined } | undefined;
  /** The outage that the values in memory should outlast: 1 to 86,400,000. Default: 30,000. It implies `strict: false`. */
  readonly reserveMs?: number | undefined;
  /** How many scopes stay in memory; the least recently used goes first: 1 to 1,000,000. Default: 10,000. */
  readonly maxScopes?: number | undefined;
  /**
   * What its counters do once the store may have lost writes: halt until `graupel resume`, or skip this many values. A
   * skip is your own guess, and values repeat if more were lost. The store keeps the latest choice for all clients.
   * Default: that choice, or else `"halt"`.
   */
  readonly afterFailover?: "halt" | { readonly skip: bigint | number } | undefined;
  /** Called synchronously with each event. What it throws is dropped. Default: alarms go to stderr. */
  readonly onEvent?: ((event: SequenceEvent) => void) | undefined;
}

/** What `getSequence` takes. */
export interface SharedSequenceOptions extends Omit<SequenceOptions, "signal" | "waitForStore">, SharingOptions {}

/** What a sequence reports through `onEvent`. Values are decimal text. docs/errors.md lists each type. */
export type SequenceEvent = { readonly sequence: string } & (
  | (BaseEvent<"counter-low"> & { readonly scope: string | undefined; readonly left: string })
  | TakeoverEvent
  | BaseEvent<"halts-on-failover">
  | (BaseEvent<"fetch-failed"> & { readonly scope: string | undefined; readonly error: ErrorJson })
  | (BaseEvent<"store-forgot"> & { readonly highest: string })
  | (BaseEvent<"close-failed"> & { readonly error: ErrorJson })
);
