// Where a node has got to, and the fast ways to write out its next IDs.
// Arithmetic on `bigint` allocates at each step, so an ID is built as two 32-bit words and read back once.
import type { Shape } from "../layout/shape.ts";

/**
 * Plain data, because static generators share it across copies of the package, of any version.
 * So these fields keep their names and meanings for good.
 */
export interface Cursor {
  /** The clock reading that was last checked. While the clock shows it, only `sequence` needs checking. */
  checkedMs: number;
  /** The highest reading at which this generation minted. */
  highestMs: number;
  node: number;
  generation: number;
  /** For each generation, the highest tick that is used or out of bounds. The current one's is the current tick. */
  readonly ticks: number[];
  /** The next value to hand out. At `sequenceEnd` the tick is used up. */
  sequence: number;
  readonly sequenceEnd: number;
  /** What one step of the sequence adds to an ID. */
  readonly sequenceStep: number;
  /** Whether the sequence has any bit above the low 32. In most layouts it has none, and no float is needed. */
  readonly reachesHighWord: boolean;
  /** The current tick's ID for sequence 0. */
  highWord: number;
  lowWord: number;
  /** An ID in decimal is `head`, then three digits for `sequence * sequenceStep - tailOrigin`, while that is below 1,000. */
  head: string;
  tailOrigin: number;
}

type Int64Array = BigInt64Array | BigUint64Array;

const WORD = 2 ** 32;
const TAIL_COUNT = 1000;

const scratch = new BigInt64Array(1);
const scratchWords = new Int32Array(scratch.buffer);
const LOW = new Uint8Array(Uint16Array.of(1).buffer)[0] === 1 ? 0 : 1;
const HIGH = 1 - LOW;

let tails: string[] = [];

/** A cursor that has no tick yet. */
export function newCursor(shape: Shape): Cursor {
  const sequenceEnd = shape.sequence.size;
  return {
    checkedMs: Number.NaN,
    highestMs: Number.NEGATIVE_INFINITY,
    node: -1,
    generation: 0,
    ticks: Array<number>(shape.generation.size).fill(-1),
    sequence: sequenceEnd,
    sequenceEnd,
    sequenceStep: shape.sequence.unit,
    reachesHighWord: sequenceEnd * shape.sequence.unit > WORD,
    highWord: 0,
    lowWord: 0,
    head: "",
    tailOrigin: -TAIL_COUNT,
  };
}

/** Sets the ID for sequence 0, from parts that are each a field's value times a power of two, and so are exact. */
export function rebase(cursor: Cursor, parts: readonly number[]): void {
  cursor.highWord = 0;
  cursor.lowWord = 0;
  for (const part of parts) {
    cursor.highWord |= part / WORD;
    cursor.lowWord |= part;
  }
  cursor.tailOrigin = -TAIL_COUNT;
}

export function toBigint(cursor: Cursor, sequence: number): bigint {
  const { highWord, lowWord, sequenceStep } = cursor;
  scratchWords[HIGH] = cursor.reachesHighWord ? highWord | ((sequence * sequenceStep) / WORD) : highWord;
  scratchWords[LOW] = lowWord | Math.imul(sequence, sequenceStep);
  return scratch[0] as bigint;
}

/** Exact only for a layout of 53 bits or fewer. */
export function toNumber(cursor: Cursor, sequence: number): number {
  return cursor.highWord * WORD + (cursor.lowWord >>> 0) + sequence * cursor.sequenceStep;
}

/** Converts a `bigint` once in a thousand IDs of a tick; the rest differ from it in their last three digits. */
export function toDecimal(cursor: Cursor, sequence: number): string {
  const tail = sequence * cursor.sequenceStep - cursor.tailOrigin;
  return tail < TAIL_COUNT ? cursor.head + tails[tail] : toDecimalAnew(cursor, sequence);
}

function toDecimalAnew(cursor: Cursor, sequence: number): string {
  const text = toBigint(cursor, sequence).toString();
  if (text.length > 3 && cursor.sequenceStep < TAIL_COUNT) {
    cursor.head = text.slice(0, -3);
    cursor.tailOrigin = sequence * cursor.sequenceStep - Number(text.slice(-3));
  }
  return text;
}

/** Builds the table that `toDecimal` needs. Each generator calls it, so that importing does no work. */
export function prepareDecimals(): void {
  if (tails.length === 0) tails = Array.from({ length: TAIL_COUNT }, (_, tail) => `${tail}`.padStart(3, "0"));
}

/** Writes the IDs of `count` sequence values from `sequence` on, into `target` from `index` on. */
export function toArray(cursor: Cursor, sequence: number, count: number, target: Int64Array, index: number): void {
  const { lowWord, sequenceStep } = cursor;
  const words = new Int32Array(target.buffer, target.byteOffset, 2 * target.length);
  // A stretch of IDs that share their high word is filled with the first, and then only the low words are written.
  for (let done = 0, stretch = 0; done < count; done += stretch) {
    const offset = (sequence + done) * sequenceStep;
    stretch = Math.min(count - done, Math.ceil((WORD - (offset % WORD)) / sequenceStep));
    target.fill(toBigint(cursor, sequence + done), index + done, index + done + stretch);
    countUp(words, 2 * (index + done) + LOW, stretch, lowWord | offset, sequenceStep | 0);
  }
}

function countUp(words: Int32Array, start: number, count: number, first: number, step: number): void {
  const end = (start + 2 * count) | 0;
  for (let at = start | 0, word = first; at < end; at += 2, word = (word + step) | 0) words[at] = word;
}
