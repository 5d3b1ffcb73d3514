// Whoever is given a batch, or its pieces, empties the array. The promises of a call that waited are old by the time it
// ends, and would keep all that they refer to in the heap until a full collection.

/** IDs, tokens or sequence values. */
export type Batch = (string | bigint)[];

/** Text, or its pieces in order. */
export type Pieces = string | string[];

/** A TLS socket keeps a buffer as large as its largest write for as long as it is open. */
const IDS_PER_PIECE = 1000;

/** Joins a batch of at least one, in pieces if it is long. */
export function list(ids: Batch, start: string, separator: string, end: string): Pieces {
  if (ids.length <= IDS_PER_PIECE) return start + ids.splice(0).join(separator) + end;
  const pieces: string[] = [];
  while (ids.length > 0) {
    const text = ids.splice(0, IDS_PER_PIECE).join(separator);
    pieces.push((pieces.length === 0 ? start : separator) + text + (ids.length === 0 ? end : ""));
  }
  return pieces;
}
