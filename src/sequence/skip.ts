// Whether a counter may go on after a takeover, and from where. No I/O.
import { checkOptions, invalid } from "../core/check.ts";
import { countersOf } from "../namespace/counters.ts";
import type { Meta } from "../namespace/meta.ts";
import type { SequenceOptions } from "./api.ts";
import { type Applied, aboveFloor, type CounterRecord, type SequenceRecord, seriesOf } from "./records.ts";
import { checkBigint, countFrom, firstFrom, higher, MAX_VALUE } from "./series.ts";

/** Checks the `afterFailover` option, and spells it as a record does. */
export function resolveAfterFailover(option: SequenceOptions["afterFailover"]): string | undefined {
  if (option === undefined || option === "halt") return option;
  if (typeof option !== "object") throw invalid("afterFailover", option, `"halt" or { skip: N }`);
  return `${checkBigint("afterFailover.skip", checkOptions("afterFailover", option, ["skip"]).skip, 0n, MAX_VALUE)}`;
}

/** Whether the namespace's halt binds this sequence. Its own skip lifts that, and so does a fence of its own. */
export function awaitsResume(sequence: SequenceRecord, meta: Meta): boolean {
  if (!countersOf(meta).halted || ownSkipOf(sequence) !== undefined) return false;
  return sequence.fencedUnder !== meta.term?.takeover?.id;
}

/** What a counter has applied once it has gone on from `firstFree`. */
export function appliedNow(meta: Meta): Applied | undefined {
  const { takeovers, skipped } = countersOf(meta);
  return takeovers === 0 && skipped === "0" ? undefined : { takeovers, skipped };
}

/** The next value of a counter, past every skip that it has yet to apply. One with no record may have lost it. */
export function firstFree(record: CounterRecord | undefined, sequence: SequenceRecord, meta: Meta): bigint {
  const series = seriesOf(sequence);
  const from = (value = "0") => firstFrom(series, higher(BigInt(value), aboveFloor(sequence)));
  const skip = skipDue(record, sequence, meta);
  if (skip === 0n) return from(record?.next);
  // Whatever was lost started where the counter stood before values were handed back.
  const start = higher(from(record?.next), from(record?.handedBackFrom));
  return start + lower(skip, countFrom(series, start)) * series.step;
}

/** Whether a counter has given values under the latest takeover. */
export function hasResumed(record: CounterRecord | undefined, meta: Meta): boolean {
  return record?.resumedAt !== undefined && record.takeover === meta.term?.takeover?.id;
}

/** The first value that a counter gives, or has given, under the latest takeover. */
export function resumePoint(record: CounterRecord | undefined, sequence: SequenceRecord, meta: Meta): bigint {
  if (!hasResumed(record, meta)) return firstFree(record, sequence, meta);
  return firstFrom(seriesOf(sequence), higher(BigInt(record?.resumedAt ?? 0), aboveFloor(sequence)));
}

/** Whether a counter has not been written, nor its sequence fenced, since a takeover that halted nothing. */
export function owesSkip(record: CounterRecord, sequence: SequenceRecord, meta: Meta): boolean {
  const { owed } = countersOf(meta);
  if (owed === undefined || record.takeover === owed.takeover || sequence.fencedUnder === owed.takeover) return false;
  return appliedBy(record, sequence).takeovers <= owed.takeovers;
}

function skipDue(record: CounterRecord | undefined, sequence: SequenceRecord, meta: Meta): bigint {
  const [total, applied] = [countersOf(meta), appliedBy(record, sequence)];
  const resumes = higher(BigInt(total.skipped) - applied.skipped, 0n);
  const own = (ownSkipOf(sequence) ?? 0n) * BigInt(Math.max(total.takeovers - applied.takeovers, 0));
  return resumes + own + (record && owesSkip(record, sequence, meta) ? owedSkip(record, sequence) : 0n);
}

/** A fence's floor stands in for every skip before it. */
function appliedBy(record: CounterRecord | undefined, { fencedAfter }: SequenceRecord) {
  return {
    takeovers: Math.max(record?.applied?.takeovers ?? 0, fencedAfter?.takeovers ?? 0),
    skipped: higher(BigInt(record?.applied?.skipped ?? 0), BigInt(fencedAfter?.skipped ?? 0)),
  };
}

/** This is part of the stored format: it is what a takeover with no `cause` means for a counter. */
function owedSkip(record: CounterRecord, sequence: SequenceRecord): bigint {
  const usual = higher("scope" in record ? 1000n : 100_000n, 100n * BigInt(record.largestBlock ?? 0));
  const left = countFrom(seriesOf(sequence), higher(BigInt(record.next), aboveFloor(sequence)));
  return ownSkipOf(sequence) ?? lower(usual, left / 16n);
}

function ownSkipOf({ afterFailover = "halt" }: SequenceRecord): bigint | undefined {
  return afterFailover === "halt" ? undefined : BigInt(afterFailover);
}

function lower(a: bigint, b: bigint): bigint {
  return a < b ? a : b;
}
