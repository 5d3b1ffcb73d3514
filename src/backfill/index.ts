// graupel/backfill: IDs for rows that are older than their generator.
import { systemRuntime } from "../core/runtime.ts";
import { openSharedStore } from "../stores/shared.ts";
import type { Backfill, BackfillOptions } from "./api.ts";
import { openBackfillOn } from "./open.ts";

export type { Backfill, BackfillEvent, BackfillOptions, BackfillStatus } from "./api.ts";

/**
 * Takes the interval [from, to) for good, on a node that is kept for backfill, and mints IDs for times inside it.
 * None equals a live ID, or one of another backfill, in this namespace of this store.
 * @throws `BACKFILL_NAME_USED`, `BACKFILL_UNAVAILABLE`, `TIME_OUT_OF_RANGE`, `LIMIT_EXCEEDED`; for a replay,
 * `NOT_FOUND` or `SETTINGS_MISMATCH`; `NOT_INITIALIZED`, `LAYOUT_MISMATCH`, a `STORE_…` or `INVALID_…` code.
 */
export function openBackfill<Id extends bigint = bigint>(options: BackfillOptions<Id>): Promise<Backfill<Id>> {
  return openBackfillOn({ runtime: systemRuntime, openStore: openSharedStore }, options);
}
