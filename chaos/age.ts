// The check on how far an ID's time may be behind its host's clock.
import { readRows } from "./value-log.ts";

/** From when to when, by the monotonic clock that all processes share. */
export interface Span {
  readonly began: bigint;
  readonly returned: bigint;
}

/** One call for IDs. */
export interface Draw extends Span {
  /** The time in its first ID. */
  readonly idMs: bigint;
  /** The host's clock as the call began, less the lag that was allowed, and its lead if IDs may follow the store's. */
  readonly oldestAllowedMs: bigint;
}

/** Reads logs that hold the four parts of each draw in turn. */
export function readDraws(logs: readonly string[]): Draw[] {
  const rows = readRows<[bigint, bigint, bigint, bigint]>(logs, 4);
  return rows.map(([idMs, oldestAllowedMs, began, returned]) => ({ idMs, oldestAllowedMs, began, returned }));
}

/** How many of one host's draws gave too old an ID. Of one during which its clock was stepped, nothing can be told. */
export function countTooOld(draws: readonly Draw[], clockSteps: readonly Span[]): number {
  const overlap = (a: Span, b: Span) => a.began <= b.returned && b.began <= a.returned;
  return draws.filter((draw) => draw.idMs < draw.oldestAllowedMs && !clockSteps.some((step) => overlap(step, draw)))
    .length;
}
