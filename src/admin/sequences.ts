import { list, type Steps } from "../records/steps.ts";
import { sequencesPrefix } from "../sequence/keys.ts";
import { parseSequence, type SequenceRecord, seriesOf } from "../sequence/records.ts";
import { countFrom } from "../sequence/series.ts";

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
  /** Set while it is halted: the highest value that a client knew to be taken. */
  readonly halted: string | null;
  readonly next: string;
  /** How many values nobody has taken. */
  readonly left: string;
  /** From 0 to 1. */
  readonly usedShare: number;
}

/** What `fenceSequence` resolves to. */
export interface FenceSequenceResult {
  readonly sequence: SequenceSummary;
  /** Whether the store had lost it, so that it was made again. */
  readonly created: boolean;
}

/** A namespace's sequences, by name. It reads no scope, and may be stale. */
export function* listSequences(namespace: string): Steps<SequenceSummary[]> {
  const prefix = sequencesPrefix(namespace);
  const entries = (yield* list(prefix)).sort((a, b) => (a.key < b.key ? -1 : 1));
  return entries.map(({ key, value }) => summarize(key.slice(prefix.length), parseSequence(key, value).record));
}

export function summarize(name: string, record: SequenceRecord): SequenceSummary {
  const { mode, start, max, step, offset, next, floor, halted } = record;
  const series = seriesOf(record);
  const left = countFrom(series, BigInt(next));
  const usedShare = 1 - Number(left) / Number(countFrom(series, 0n));
  return { name, mode, start, max, step, offset, next, floor, halted, left: `${left}`, usedShare };
}
