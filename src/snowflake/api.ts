// The contract of a generator, as its users see it.
import type { CountsByCode, ErrorCode } from "../core/errors.ts";
import type { Clock, Instant } from "../core/time.ts";
import type { CallOptions } from "../core/wait.ts";
import type { Layout } from "../layout/layout.ts";
import type { NodeChoice } from "../layout/node-choice.ts";
import type { LayoutName } from "../layout/presets.ts";
import type { NamespaceOptions } from "../namespace/options.ts";
import type { SharingOptions } from "../namespace/shared.ts";
import type { GeneratorEvent } from "./monitor.ts";

/** Mints Snowflake IDs, each higher than the last. Its methods need no `this`, so they can be passed around. */
export interface IdGenerator<Id extends bigint = bigint> {
  readonly layout: Layout<Id>;
  /**
   * Resolves once it is open, which all but those of `getGenerator` are from the start. It waits for the store for up
   * to `timeoutMs`, and after a failure the next call tries anew.
   * @throws what `openGenerator` throws, `ABORTED`, `CLOSED`
   */
  ready(options?: CallOptions): Promise<void>;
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

/**
 * What `getGenerator` returns. An async call opens it if need be. Before it is open, a synchronous call opens a file or
 * memory store on the spot; on any other store it starts the opening, and throws the retryable `GRANT_EXPIRED`.
 */
export interface SharedGenerator<Id extends bigint = bigint> extends IdGenerator<Id> {
  /** The `layout` option. Without one it is the store's, and reading it before the opening throws as `next()` does. */
  readonly layout: Layout<Id>;
  /** Closes it for good, for all the code that shares it. A later `getGenerator` makes a new one. It never rejects. */
  close(): Promise<void>;
}

/** What `IdGenerator.status` returns. Counts run from the generator's creation. */
export interface GeneratorStatus {
  /** Whether `next()` would succeed now. An on-demand generator is not ready between grants, and `nextAsync()` is. */
  readonly ready: boolean;
  /** If it is not ready: the code and the message of the error that `next()` would throw. */
  readonly reason: ErrorCode | undefined;
  readonly message: string | undefined;
  /** The node of the latest grant, or -1 before the first. */
  readonly node: number;
  readonly closed: boolean;
  /** Whether it holds no node of its own: it is on demand, or none was free. */
  readonly onShortGrants: boolean;
  /** How far behind the clock the next ID's time would be. It is 0 when there would be no ID. */
  readonly lagMs: number;
  /** How long it can mint without the store, lag included, if no tick fills. For a static generator, until the layout ends. */
  readonly grantLeftMs: number;
  readonly minted: number;
  /** Ticks on which the sequence ran out. */
  readonly stalls: number;
  /** Steps back of the clock. */
  readonly rollbacks: number;
  /** Leases that it has taken. */
  readonly claims: number;
  readonly renewals: number;
  /** Times that it has asked the store for IDs without a lease, and got them. */
  readonly shortGrants: number;
  /** Failed attempts to open, to renew the grant, or to get another. */
  readonly renewalFailures: number;
  /** The same failures, by the code of their cause. */
  readonly failuresByCode: CountsByCode;
}

/** The options that all generators take. */
export interface MintingOptions<Id extends bigint = bigint> {
  /** Default: the store's layout, or else `layouts.default`. */
  readonly layout?: Layout<Id> | LayoutName | undefined;
  /**
   * Starts each tick at random in the lower half of the sequence, so that `id % n` is even at low rates. Default: where
   * a tick is 10 ms or less, except after a busy tick, so that the layout's full rate holds.
   */
  readonly spread?: boolean | undefined;
  /** How far the clock may step back, and IDs may run ahead of it: 0 to 3,600,000. Default: 1,000. */
  readonly maxRollbackMs?: number | undefined;
  /** How long each async call waits out what is retryable: 0 to 86,400,000. Default: 60,000. */
  readonly timeoutMs?: number | undefined;
  /** Replaces `Date.now`. It is never compared with the store's clock. */
  readonly clock?: Clock | undefined;
  /** Reads the clock once in 64 IDs, and for the first after any yield. Timestamps may lag; IDs stay unique. */
  readonly coarseClock?: boolean | undefined;
  /** Called synchronously with each event. What it throws is dropped. Default: alarms go to stderr. */
  readonly onEvent?: ((event: GeneratorEvent) => void) | undefined;
}

/** What `openGenerator` takes. */
export interface GeneratorOptions<Id extends bigint = bigint> extends NamespaceOptions, MintingOptions<Id> {
  /** Pins the node, or some of its fields. A spare node cannot be leased. Default: any free node. */
  readonly node?: NodeChoice | undefined;
  /**
   * How far ahead each grant reaches: the outage that this generator outlives, and how long its node is out of use
   * after a crash. Default: 2 s on a file or memory store; else 30 s, growing with uptime to 5 minutes unless pinned.
   */
  readonly reserveMs?: number | undefined;
  /**
   * Takes a short grant whenever it needs one, in place of a node: for functions, edge workers and scripts. It keeps no
   * timer and need not be closed. Mint with `nextAsync()`, which waits for the store when it must.
   */
  readonly onDemand?: boolean | undefined;
  /**
   * How far behind the clock an ID's time may be: 0 to 2,592,000,000, which is 30 days. With it, a generator outlasts
   * an outage or a blocked event loop that long, by filling the ticks that it owns. Default: 0 on a node of its own,
   * and 2,000 on short grants.
   */
  readonly maxLagMs?: number | undefined;
  /**
   * When the clock has gone back, the longest wait for it to catch up: 0 to 86,400,000. Rather than wait longer, the
   * generator goes on from another node, and its IDs fall once. Default: it always waits.
   */
  readonly maxRollbackWaitMs?: number | undefined;
  /** How far this host's clock may be from the store's for a claim or a takeover: 0 to 86,400,000. Default: 10,000. */
  readonly maxSkewMs?: number | undefined;
}

/** What `getGenerator` takes. */
export interface SharedGeneratorOptions<Id extends bigint = bigint>
  extends Omit<GeneratorOptions<Id>, "signal" | "waitForStore">,
    SharingOptions {}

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
