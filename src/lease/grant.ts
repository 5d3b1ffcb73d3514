// What passes between those who get grants from the store and the generator that mints in them.
import type { CountsByCode, GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import type { NodeSet } from "../layout/node-set.ts";
import type { NamespaceView } from "../namespace/view.ts";
import type { Store } from "../stores/contract.ts";
import type { LeaseEvent } from "./events.ts";
import type { GrantClock } from "./grant-clock.ts";
import type { Owner, Unreadable } from "./node-record.ts";

/** The ticks `from` to `frontier`, both included, on one node. No two grants on a node share a tick. */
export interface Grant {
  readonly node: number;
  readonly from: number;
  readonly frontier: number;
  /** How far the host's clock is ahead of the one that IDs follow. It is 0 unless the grant could not cover the host's. */
  readonly aheadMs?: number | undefined;
  /** Wall time less monotonic time when the frontier last moved. It tells how far the clock has stepped back since. */
  readonly clockOffsetMs?: number | undefined;
  /** Without it, IDs follow the clock to the frontier, and stop there. */
  readonly lag?: Lag | undefined;
  /** Set for a short grant. */
  readonly short?: Short | undefined;
}

export interface Lag {
  /** How far behind the clock an ID's time may be. */
  readonly maxMs: number;
  /** IDs follow the clock up to this tick. From there they move on only when a tick is full or too old. */
  readonly afterTick: number;
}

export interface Short {
  /** What the clock showed when it was asked for. It may start a little after that. */
  readonly askedAtMs: number;
  /** Past this tick, it is time to ask for the next. */
  readonly lowAfterTick: number;
}

/** Whoever mints in the grants. */
export interface Holder {
  readonly grant: Grant | undefined;
  /** The next ID is on this tick or a later one. */
  readonly tick: number;
  /** No ID has a later tick. */
  readonly highestTick: number;
  accept(grant: Grant): void;
  drop(): void;
  /** Whether this reading is so far behind its IDs that it would rather start over than wait. */
  wantsToStartOver(nowMs: number): boolean;
  /** Drops its grant and forgets its ticks, so that the next grant may lie before them. */
  startOver(): void;
}

/** Where a generator's grants come from. The three requests each return whether they were met on the spot. */
export interface GrantSource {
  readonly counts: GrantCounts;
  readonly attempts: AttemptState;
  /** For how long its timer has been due without firing. */
  readonly overdueMs: number;
  /** Called when a request that was not met on the spot has brought a grant, or failed. */
  onSettled: () => void;
  /** The holder has no tick for its next ID. */
  refresh(): boolean;
  /** The holder can mint, but lags or is running low. */
  prefetch(): boolean;
  /** The holder wants to start over. */
  startOver(): boolean;
  close(): Promise<void>;
}

export interface AttemptState {
  /** Why the last one failed, if it did. */
  readonly failure: GraupelError | undefined;
  readonly failures: CountsByCode;
  /** Whether they run on the spot. */
  readonly embedded: boolean;
  /** Whether one is under way. */
  readonly busy: boolean;
}

/** One that meets no request. */
export const noSource = (): GrantSource => ({
  counts: { claims: 0, renewals: 0, shortGrants: 0 },
  attempts: { failure: undefined, failures: {}, embedded: false, busy: false },
  overdueMs: 0,
  onSettled() {},
  refresh: () => false,
  prefetch: () => false,
  startOver: () => false,
  close: async () => {},
});

export interface GrantCounts {
  readonly claims: number;
  readonly renewals: number;
  readonly shortGrants: number;
}

/** All that getting grants for one generator needs. */
export interface GrantContext {
  readonly runtime: Runtime;
  readonly store: Store;
  readonly namespace: NamespaceView;
  readonly holder: Holder;
  /** The nodes that the holder would take, leasable or not. */
  readonly nodes: NodeSet;
  readonly clock: GrantClock;
  readonly owner: Owner | null;
  readonly maxLagMs: number | undefined;
  /** How far ahead of the clock the holder will mint. */
  readonly maxAheadMs: number;
  readonly emit: (event: LeaseEvent) => void;
  readonly reportUnreadable: (records: readonly Unreadable[]) => void;
  readonly onClosed: () => Promise<void>;
}
