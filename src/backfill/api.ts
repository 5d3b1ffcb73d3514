// The contract of a backfill, as its users see it.
import type { BaseEvent } from "../core/events.ts";
import type { Instant } from "../core/time.ts";
import type { Layout } from "../layout/layout.ts";
import type { LayoutName } from "../layout/presets.ts";
import type { NamespaceOptions } from "../namespace/options.ts";

/** Mints Snowflake IDs for past dates, in any order. */
export interface Backfill<Id extends bigint = bigint> {
  readonly layout: Layout<Id>;
  /**
   * An ID of this time that no generator and no other backfill gets. When the time's tick is full, the ID spills
   * into the next tick that has room. It touches only memory, and a call that throws uses up nothing.
   * @throws `TIME_OUT_OF_RANGE` for a time or a spill outside [from, to); `LIMIT_EXCEEDED` after 100,000,000 IDs;
   * `INVALID_ARGUMENT`; `CLOSED`
   */
  at(time: Instant): Id;
  /**
   * Checks that the store still has this backfill, and records it again if a failover lost it. Call it after the last
   * ID and before you commit the rows, or report success. It waits for up to `timeoutMs`.
   * @throws `STORE_FORGOT` if another backfill was given the same name or IDs meanwhile; `BACKFILL_UNAVAILABLE` after a
   * fence; a `STORE_…` code.
   */
  confirm(): Promise<void>;
  /** A snapshot, as plain data. */
  status(): BackfillStatus;
  /**
   * Stops minting and frees its memory. The name and the interval stay taken for good. On a store that has terms it
   * confirms any IDs that are not yet confirmed, within 10 s. It never rejects: a failure is an event.
   */
  close(): Promise<void>;
  /** `close()`, for `await using`. */
  [Symbol.asyncDispose](): Promise<void>;
}

/** What `Backfill.status` returns. */
export interface BackfillStatus {
  readonly node: number;
  readonly closed: boolean;
  readonly minted: number;
  /** IDs that have a later tick than was asked for. */
  readonly spilled: number;
  /** How much later, at most. */
  readonly longestSpillMs: number;
}

/** `spilled` is raised at a backfill's first spill, and `status()` counts them all. `close()` raises `unconfirmed`. */
export interface BackfillEvent extends BaseEvent<"spilled" | "unconfirmed"> {
  /** In ISO form: the time that was asked for, or for `unconfirmed` the backfill's `from`. */
  readonly time: string;
}

/** What `openBackfill` takes. */
export interface BackfillOptions<Id extends bigint = bigint> extends NamespaceOptions {
  /** Default: the store's layout, or else `layouts.default`. */
  readonly layout?: Layout<Id> | LayoutName | undefined;
  /** Used once in a namespace, so that a job that runs twice cannot give its rows a second set of IDs. */
  readonly name: string;
  /** The earliest time that `at` takes. */
  readonly from: Instant;
  /** The first time that `at` no longer takes. Leave room for spills after the latest row. */
  readonly to: Instant;
  /**
   * Opens a used name again, with the same `from` and `to`. The same times in the same order get the same IDs.
   * Other times, or another order, get IDs that the first run may have given to other rows.
   */
  readonly replay?: boolean | undefined;
  /** Called synchronously with each event. What it throws is dropped. Default: alarms go to stderr. */
  readonly onEvent?: ((event: BackfillEvent) => void) | undefined;
}
