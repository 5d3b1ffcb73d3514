// The `graupel/sequence` entry: dense integers from named counters.
import { systemRuntime } from "../core/runtime.ts";
import { openSharedStore } from "../stores/shared.ts";
import type { Sequence, SequenceOptions } from "./api.ts";
import { openSequenceOn } from "./open.ts";

export type { Counter, Sequence, SequenceEvent, SequenceOptions, SequenceRange, SequenceStatus } from "./api.ts";

/**
 * Opens a named counter in a store, creating it if the name is new. No value repeats within one counter, provided
 * that the store keeps every write that it acknowledged, and that the open sequence's memory is never cloned.
 *
 * Opening takes no values. Close it on shutdown, so that those it has not used go back.
 * @throws `NOT_INITIALIZED`, `SETTINGS_MISMATCH`, or a `STORE_…` or `INVALID_…` code.
 */
export function openSequence(options: SequenceOptions): Promise<Sequence> {
  return openSequenceOn({ runtime: systemRuntime, openStore: openSharedStore }, options);
}
