import type { Meta } from "../namespace/meta.ts";
import type { Stored } from "../records/record.ts";
import { list, type Steps } from "../records/steps.ts";
import { sequencesPrefix } from "../sequence/keys.ts";
import { parseSequence, type SequenceRecord, seriesOf } from "../sequence/records.ts";
import { countFrom } from "../sequence/series.ts";
import { awaitsResume, firstFree } from "../sequence/skip.ts";

/** A sequence as plain data, with integers as decimal text. `next` and what follows are not of its scopes. */
export interface SequenceSummary {
  readonly name: string;
  readonly mode: "block" | "strict";
  readonly start: string;
  readonly max: string;
  readonly step: string;
  readonly offset: string;
  /** Set by a fence: neither it nor any scope hands out this value or a lower one. */
  readonly floor: string | null;
  /** Whether it is halted with its namespace, until `graupel resume`. */
  readonly awaitsResume: boolean;
  /** Set while it is halted until a fence of its own: the highest value that a client knew to be taken. */
  readonly halted: string | null;
  /** What it has chosen to do after a takeover: `halt`, or how many values to skip. */
  readonly afterFailover: string | null;
  readonly next: string;
  /** How many values nobody has taken. */
  readonly left: string;
  /** From 0 to 1. */
  readonly usedShare: number;
}

export interface NamedSequence {
  readonly name: string;
  readonly stored: Stored<SequenceRecord>;
}

/** A namespace's sequences, by name. It reads no scope, and may be stale. */
export function* readSequences(namespace: string): Steps<NamedSequence[]> {
  const prefix = sequencesPrefix(namespace);
  const entries = (yield* list(prefix)).sort((a, b) => (a.key < b.key ? -1 : 1));
  return entries.map(({ key, value }) => ({ name: key.slice(prefix.length), stored: parseSequence(key, value) }));
}

export function* listSequences(namespace: string, meta: Meta): Steps<SequenceSummary[]> {
  return (yield* readSequences(namespace)).map(({ name, stored }) => summarize(name, stored.record, meta));
}

export function summarize(name: string, record: SequenceRecord, meta: Meta): SequenceSummary {
  const { mode, start, max, step, offset, floor, halted, afterFailover = null } = record;
  const series = seriesOf(record);
  const next = firstFree(record, record, meta);
  const left = countFrom(series, next);
  const usedShare = 1 - Number(left) / Number(countFrom(series, 0n));
  const state = { floor, awaitsResume: awaitsResume(record, meta), halted, afterFailover };
  return { name, mode, start, max, step, offset, ...state, next: `${next}`, left: `${left}`, usedShare };
}
