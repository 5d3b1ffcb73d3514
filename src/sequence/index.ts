// The `graupel/sequence` entry: dense integers from named counters.
import { systemRuntime } from "../core/runtime.ts";
import { openSharedStore } from "../stores/shared.ts";
import type { Sequence, SequenceOptions, SharedSequence, SharedSequenceOptions } from "./api.ts";
import { getSequenceOn, openSequenceOn } from "./open.ts";

export type {
  Counter,
  Sequence,
  SequenceEvent,
  SequenceOptions,
  SequenceRange,
  SequenceStatus,
  SharedSequence,
  SharedSequenceOptions,
} from "./api.ts";

const PLATFORM = { runtime: systemRuntime, openStore: openSharedStore };

/**
 * This thread's one sequence of a name, store and namespace, across reloads and copies of the package. It touches
 * nothing until it is used, so call it at the top of a module. Its values are those of `openSequence`.
 * @throws `SETTINGS_MISMATCH` if it was asked for before with other options; `INVALID_ARGUMENT`
 */
export function getSequence(options: SharedSequenceOptions): SharedSequence {
  return getSequenceOn(PLATFORM, options);
}

/**
 * Opens a named counter in a store, creating it if the name is new. No value repeats within one counter, provided
 * that the store keeps every write that it acknowledged, and that the open sequence's memory is never cloned.
 *
 * Opening takes no values. Close it on shutdown, so that those it has not used go back.
 * @throws `NOT_INITIALIZED`, `SETTINGS_MISMATCH`, or a `STORE_…` or `INVALID_…` code.
 */
export function openSequence(options: SequenceOptions): Promise<Sequence> {
  return openSequenceOn(PLATFORM, options);
}
