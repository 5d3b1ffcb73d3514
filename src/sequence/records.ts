// What a store holds for a sequence. docs/internals.md describes the format, which every later release must open.
import { isDecimal, isIntegerFrom, isOlder, parseRecord, type Stored, type Unchecked } from "../records/record.ts";
import { get, type Steps } from "../records/steps.ts";
import { counterKey, type SequenceName } from "./keys.ts";
import { firstFrom, higher, MAX_VALUE, type Series } from "./series.ts";

/** How much of the namespace's `Counters` has been allowed for. */
export interface Applied {
  readonly takeovers: number;
  readonly skipped: string;
}

export interface CounterRecord {
  /** The lowest value that nobody has taken. Past `max`, there is none. */
  readonly next: string;
  /** The takeover under which it was last written, if there has been one. Under another, `next` may be too low. */
  readonly takeover?: string | undefined;
  /** Where it went on from after that takeover. */
  readonly resumedAt?: string | undefined;
  readonly applied?: Applied | undefined;
  /** What `next` was before a close lowered it. */
  readonly handedBackFrom?: string | undefined;
  /** Only read, for the skip that a takeover with no `cause` is owed. */
  readonly largestBlock?: number | undefined;
}

/** `<namespace>/sequence/<name>`: the settings of a sequence and of all its scopes, and its own counter. */
export interface SequenceRecord extends CounterRecord {
  readonly mode: "block" | "strict";
  readonly start: string;
  readonly max: string;
  readonly step: string;
  readonly offset: string;
  /** Set by a fence: no counter of the sequence hands out this value or a lower one. */
  readonly floor: string | null;
  /** Set by a client that saw the store lose writes: the highest value that it knew to be taken. A fence clears it. */
  readonly halted: string | null;
  /** What its counters do after a takeover: `halt`, or how many values to skip. Without it, they halt. */
  readonly afterFailover?: string | undefined;
  /** The takeover under which it was last fenced. Its floor then stands in for a skip or a halt. */
  readonly fencedUnder?: string | undefined;
  /** The skips that its floor stands in for. */
  readonly fencedAfter?: Applied | undefined;
}

/** `<namespace>/scope/<name>/<scope in base64url>` */
export interface ScopeRecord extends CounterRecord {
  /** For people only. */
  readonly scope: string;
}

export function newRecord(series: Series): SequenceRecord {
  const { strict, start, max, step, offset } = series;
  return {
    mode: strict ? "strict" : "block",
    start: `${start}`,
    max: `${max}`,
    step: `${step}`,
    offset: `${offset}`,
    next: `${firstFrom(series, start)}`,
    floor: null,
    halted: null,
  };
}

export function seriesOf({ mode, start, max, step, offset }: SequenceRecord): Series {
  return {
    strict: mode === "strict",
    start: BigInt(start),
    max: BigInt(max),
    step: BigInt(step),
    offset: BigInt(offset),
  };
}

/** The lowest integer that the sequence's fences allow. */
export function aboveFloor({ floor }: SequenceRecord): bigint {
  return floor === null ? 0n : BigInt(floor) + 1n;
}

/** The highest value that a record shows as taken, or 0. */
export function highestTaken({ next }: CounterRecord, { step }: Series): bigint {
  return higher(BigInt(next) - step, 0n);
}

/**
 * Whether a record that was read after `known` shows that the store lost a write. `next` alone proves nothing, since
 * a close lowers it, but never below `ownEnd`: the end of the last block that the reader itself took.
 */
export function wentBack(known: Stored<CounterRecord>, found: Stored<CounterRecord> | undefined, ownEnd = 0n): boolean {
  return found?.bytes !== known.bytes && (isOlder(found, known) || BigInt(found?.record.next ?? 0) < ownEnd);
}

export function* readSequence(id: SequenceName): Steps<Stored<SequenceRecord> | undefined> {
  const bytes = yield* get(counterKey(id));
  return bytes === undefined ? undefined : parseSequence(counterKey(id), bytes);
}

export function parseSequence(key: string, bytes: string): Stored<SequenceRecord> {
  return parseRecord(key, bytes, isSequenceRecord);
}

export function parseScope(key: string, bytes: string): Stored<ScopeRecord> {
  return parseRecord(key, bytes, isScopeRecord);
}

function isAppliedOrAbsent(applied: unknown): boolean {
  const { takeovers, skipped }: Unchecked = Object(applied);
  return applied === undefined || (isIntegerFrom(0, takeovers) && isDecimal(skipped));
}

function isCounterRecord({
  next,
  resumedAt = "0",
  handedBackFrom = "0",
  largestBlock = 0,
  applied,
}: Unchecked): boolean {
  return (
    [next, resumedAt, handedBackFrom].every(isDecimal) && isIntegerFrom(0, largestBlock) && isAppliedOrAbsent(applied)
  );
}

function isScopeRecord(fields: Unchecked): boolean {
  return typeof fields.scope === "string" && isCounterRecord(fields);
}

function isSequenceRecord(fields: Unchecked): boolean {
  const whole =
    (fields.mode === "block" || fields.mode === "strict") &&
    [fields.start, fields.max, fields.step, fields.offset].every(isDecimal) &&
    isCounterRecord(fields) &&
    isAppliedOrAbsent(fields.fencedAfter) &&
    (fields.afterFailover === undefined || fields.afterFailover === "halt" || isDecimal(fields.afterFailover)) &&
    [fields.floor, fields.halted].every((value) => value === null || isDecimal(value));
  if (!whole) return false;
  const record = fields as Unchecked & SequenceRecord;
  const series = seriesOf(record);
  const next = BigInt(record.next);
  return series.offset < series.step && series.max <= MAX_VALUE && firstFrom(series, next) === next;
}
