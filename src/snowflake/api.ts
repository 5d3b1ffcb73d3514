// The contract of a generator, as its users see it.
import type { Clock, Instant } from "../core/time.ts";
import type { CallOptions } from "../core/wait.ts";
import type { Layout } from "../layout/layout.ts";
import type { NodeChoice } from "../layout/node-choice.ts";
import type { LayoutName } from "../layout/presets.ts";
import type { NamespaceOptions } from "../namespace/options.ts";
import type { GeneratorEvent } from "./monitor.ts";

/** Mints Snowflake IDs, each higher than the last. */
export interface IdGenerator<Id extends bigint = bigint> {
  readonly layout: Layout<Id>;
  /**
   * An ID that nobody else gets. It touches only memory and the clock, and blocks for at most a tick, or 10 ms, when
   * the tick's sequence is used up. On a file or memory store it also renews a grant that it finds used up.
   * @throws the retryable `GRANT_EXPIRED`, `CLOCK_ROLLBACK` and `SEQUENCE_EXHAUSTED`; `TIME_OUT_OF_RANGE`; `CLOSED`
   */
  next(): Id;
  /**
   * `next()`, but `undefined` where that would block or throw something retryable.
   * Use it as `ids.tryNext() ?? (await ids.nextAsync())`. @throws `TIME_OUT_OF_RANGE`, `CLOSED`
   */
  tryNext(): Id | undefined;
  /** `next()` in decimal, for JSON. */
  nextString(): string;
  /** `next()` as a number. @throws `INVALID_LAYOUT` on a layout of more than 53 bits, and what `next()` throws. */
  nextNumber(): number;
  /**
   * Up to 10,000,000 IDs, rising, by the rules of `next()`: it blocks a tick for each tick's worth.
   * With ticks over 10 ms, a batch that does not fit the current tick throws `SEQUENCE_EXHAUSTED`.
   */
  nextMany(count: number): Id[];
  /** `nextMany` into an array of yours, allocating nothing for each ID. If it throws, the array holds no new ID. */
  fill<Target extends BigInt64Array | BigUint64Array>(target: Target): Target;
  /** `next()`, but it waits out what is retryable without blocking, and throws that only after `timeoutMs`. */
  nextAsync(options?: CallOptions): Promise<Id>;
  /** `nextMany`, waiting as `nextAsync` does. Other callers take their turns between its ticks. */
  nextManyAsync(count: number, options?: CallOptions): Promise<Id[]>;
  /** A snapshot, as plain data. */
  status(): GeneratorStatus;
  /**
   * Stops minting at once and for good, then hands back the unused part of the grant. It never rejects: if the store
   * cannot be reached, the node frees up when its reserve ends.
   */
  close(): Promise<void>;
  /** `close()`, for `await using`. */
  [Symbol.asyncDispose](): Promise<void>;
}

/** What `IdGenerator.status` returns. Counts run from the generator's creation. */
export interface GeneratorStatus {
  /** The node of the latest grant. */
  readonly node: number;
  readonly closed: boolean;
  /** How long it can mint without the store. For a static generator, until the layout ends. */
  readonly grantLeftMs: number;
  readonly minted: number;
  /** Ticks on which the sequence ran out. */
  readonly stalls: number;
  /** Steps back of the clock. */
  readonly rollbacks: number;
  readonly claims: number;
  readonly renewals: number;
  /** Failed attempts to renew the grant, or to claim another. */
  readonly renewalFailures: number;
}

/** The options that all generators take. */
export interface MintingOptions<Id extends bigint = bigint> {
  /** Default: the store's layout, or else `layouts.default`. */
  readonly layout?: Layout<Id> | LayoutName | undefined;
  /** Starts each tick at random in the lower half of the sequence, so that `id % n` is even at low rates. */
  readonly spread?: boolean | undefined;
  /** How far the clock may step back, and IDs may run ahead of it: 0 to 3,600,000. Default: 1,000. */
  readonly maxRollbackMs?: number | undefined;
  /** How long each async call waits out what is retryable: 0 to 86,400,000. Default: 60,000. */
  readonly timeoutMs?: number | undefined;
  /** Replaces `Date.now`. It is never compared with the store's clock. */
  readonly clock?: Clock | undefined;
  /** Reads the clock once in 64 IDs, and for the first after any yield. Timestamps may lag; IDs stay unique. */
  readonly coarseClock?: boolean | undefined;
  /** Called synchronously with each event. What it throws is dropped. */
  readonly onEvent?: ((event: GeneratorEvent) => void) | undefined;
}

/** What `openGenerator` takes. */
export interface GeneratorOptions<Id extends bigint = bigint> extends NamespaceOptions, MintingOptions<Id> {
  /** Pins the node, or some of its fields. Default: any free node. */
  readonly node?: NodeChoice | undefined;
  /**
   * How far ahead each grant reaches: the outage that this generator outlives, and how long its node is out of use
   * after a crash. Default: 2 s on a file or memory store; else 30 s, growing with uptime to 5 minutes unless pinned.
   */
  readonly reserveMs?: number | undefined;
  /** How far this host's clock may be from the store's for a claim: 0 to 86,400,000. Default: 10,000. */
  readonly maxSkewMs?: number | undefined;
}

/** What `createStaticGenerator` takes. */
export interface StaticGeneratorOptions<Id extends bigint = bigint> extends MintingOptions<Id> {
  /** You vouch that no other process or thread uses this node. */
  readonly node: NodeChoice;
  /**
   * Guards a restart: an ID (a `bigint`, or decimal digits) or a time (a `Date`, ISO text, or Unix milliseconds as a
   * number) no lower than any that this node ever minted.
   */
  readonly after?: bigint | Instant | undefined;
}
