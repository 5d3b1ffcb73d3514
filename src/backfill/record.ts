// `<namespace>/backfill`. docs/internals.md describes the format, which every later release must open.
import { isIntegerFrom, parseRecord, type Stored, type Unchecked } from "../records/record.ts";
import { get, type Steps } from "../records/steps.ts";

/** The ticks `from` to `frontier`, both included, on one node. It is never changed or given back. */
export interface BackfillGrant {
  readonly name: string;
  readonly node: number;
  readonly from: number;
  readonly frontier: number;
  /** Random. By it a client knows its own entry, even after others have added theirs. */
  readonly grant: string;
  /** A hash of the times in their order, from a client that knew them all beforehand. */
  readonly digest: string | null;
}

export interface BackfillRecord {
  readonly backfills: readonly BackfillGrant[];
}

/** This many entries of the greatest length still fit in a store's value. */
export const MAX_BACKFILLS = 700;

export function backfillKey(namespace: string): string {
  return `${namespace}/backfill`;
}

/** @throws `STORE_DAMAGED`, `STORE_TOO_NEW` */
export function* readBackfills(namespace: string): Steps<Stored<BackfillRecord> | undefined> {
  const key = backfillKey(namespace);
  const bytes = yield* get(key);
  return bytes === undefined ? undefined : parseBackfills(key, bytes);
}

export function parseBackfills(key: string, bytes: string): Stored<BackfillRecord> {
  return parseRecord<BackfillRecord>(key, bytes, isBackfillRecord);
}

function isBackfillRecord({ backfills }: Unchecked): boolean {
  return Array.isArray(backfills) && backfills.every(isBackfillGrant);
}

function isBackfillGrant(entry: unknown): boolean {
  const { name, node, from, frontier, grant, digest }: Unchecked = Object(entry);
  return (
    typeof name === "string" &&
    isIntegerFrom(0, node) &&
    isIntegerFrom(0, from) &&
    isIntegerFrom(from, frontier) &&
    typeof grant === "string" &&
    (digest === null || typeof digest === "string")
  );
}
