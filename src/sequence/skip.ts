// Where a counter goes on after a takeover. It has no reach, as a grant has, so this is a good guess and no proof.
import { checkOptions, invalid } from "../core/check.ts";
import type { SequenceOptions } from "./api.ts";
import { aboveFloor, type CounterRecord, type SequenceRecord, seriesOf } from "./records.ts";
import { checkBigint, countFrom, firstFrom, higher, MAX_VALUE } from "./series.ts";

const MIN_SKIP = 100_000n;
const MIN_SCOPE_SKIP = 1000n;
const BLOCKS_SKIPPED = 100n;
/** A skip that is not chosen takes at most one part in this many of what is left. */
const SHARES = 16n;

/** Checks the `afterFailover` option, and spells it as a record does. */
export function resolveAfterFailover(option: SequenceOptions["afterFailover"]): string | undefined {
  if (option === undefined || option === "halt") return option;
  if (typeof option !== "object") throw invalid("afterFailover", option, `"halt" or { skip: N }`);
  return `${checkBigint("afterFailover.skip", checkOptions("afterFailover", option, ["skip"]).skip, 0n, MAX_VALUE)}`;
}

/** Whether a record may lack writes that a takeover's failover lost, and no fence has made up for them. */
export function isFromEarlierTerm(
  record: CounterRecord,
  sequence: SequenceRecord,
  takeoverId: string | undefined,
): boolean {
  return takeoverId !== undefined && record.takeover !== takeoverId && sequence.fencedUnder !== takeoverId;
}

/** The first value past the skip, from a record of an earlier term. `largestBlock` is the largest known of any term. */
export function skipFrom(record: CounterRecord, sequence: SequenceRecord, largestBlock: number): bigint {
  const series = seriesOf(sequence);
  const next = firstFrom(series, higher(BigInt(record.next), aboveFloor(sequence)));
  const left = countFrom(series, next);
  const chosen = sequence.afterFailover === "halt" ? undefined : sequence.afterFailover;
  const usual = higher("scope" in record ? MIN_SCOPE_SKIP : MIN_SKIP, BLOCKS_SKIPPED * BigInt(largestBlock));
  const skip = chosen === undefined ? lower(usual, left / SHARES) : lower(BigInt(chosen), left);
  return next + skip * series.step;
}

/** The first value that a counter gives, or has given, under this takeover. */
export function resumePoint(
  record: CounterRecord,
  sequence: SequenceRecord,
  takeoverId: string,
  largestBlock: number,
): bigint {
  if (isFromEarlierTerm(record, sequence, takeoverId)) return skipFrom(record, sequence, largestBlock);
  const from = record.takeover === takeoverId ? (record.resumedAt ?? sequence.start) : record.next;
  return firstFrom(seriesOf(sequence), higher(BigInt(from), aboveFloor(sequence)));
}

function lower(a: bigint, b: bigint): bigint {
  return a < b ? a : b;
}
