import { list, type Steps } from "../records/steps.ts";
import { sequencesPrefix } from "../sequence/keys.ts";
import { parseSequence, type SequenceRecord, seriesOf } from "../sequence/records.ts";
import { countFrom } from "../sequence/series.ts";

/** A sequence's record as plain data. The last two fields, like `next`, are of its own counter and not its scopes. */
export interface SequenceSummary extends SequenceRecord {
  readonly name: string;
  /** How many values nobody has taken. */
  readonly left: string;
  /** From 0 to 1. */
  readonly usedShare: number;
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
