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
}

type Int64Array = BigInt64Array | BigUint64Array;

const WORD = 2 ** 32;

const scratch = new BigInt64Array(1);
const scratchWords = new Int32Array(scratch.buffer);
const LOW = new Uint8Array(Uint16Array.of(1).buffer)[0] === 1 ? 0 : 1;
const HIGH = 1 - LOW;

/**
 * A shape holds its sizes as floats, since some need it. V8 would keep a cursor's copy as a float too, in a box of its
 * own, and convert it for each ID.
 */
function asInteger(value: number): number {
  return value < 2 ** 31 ? value | 0 : value;
}

/** A cursor that has no tick yet. */
export function newCursor(shape: Shape): Cursor {
  const sequenceEnd = asInteger(shape.sequence.size);
  return {
    checkedMs: Number.NaN,
    highestMs: Number.NEGATIVE_INFINITY,
    node: -1,
    generation: 0,
    ticks: Array<number>(shape.generation.size).fill(-1),
    sequence: sequenceEnd,
    sequenceEnd,
    sequenceStep: asInteger(shape.sequence.unit),
    reachesHighWord: sequenceEnd * shape.sequence.unit > WORD,
    highWord: 0,
    lowWord: 0,
  };
}

/** Sets the ID for sequence 0, from parts that are each a field's value times a power of two, and so are exact. */
export function rebase(cursor: Cursor, parts: readonly number[]): void {
  let highWord = 0;
  let lowWord = 0;
  // An iterator is slow until the code is hot, which at one ID a tick it may never be.
  for (let n = 0; n < parts.length; n++) {
    const part = parts[n] as number;
    highWord |= part / WORD;
    lowWord |= part;
  }
  cursor.highWord = highWord;
  cursor.lowWord = lowWord;
}

// What runs for each ID is a constant: a declared function can be reassigned, and so is looked up at every call.

/** Whether the minter must be asked before the cursor gives an ID at this reading. */
export const isStale = (cursor: Cursor, nowMs: number): boolean =>
  nowMs !== cursor.checkedMs || cursor.sequence >= cursor.sequenceEnd;

export const highWordOf = (cursor: Cursor, sequence: number): number =>
  cursor.reachesHighWord ? cursor.highWord | ((sequence * cursor.sequenceStep) / WORD) : cursor.highWord;

export const lowWordOf = (cursor: Cursor, sequence: number): number =>
  cursor.lowWord | Math.imul(sequence, cursor.sequenceStep);

/**
 * A processor cannot read 64 bits from two writes that are still pending. It waits for them, and for all before them,
 * which can be as slow as main memory. So each call leaves behind the words of the ID that is most likely next.
 */
export const toBigint = (cursor: Cursor, sequence: number): bigint => {
  const highWord = highWordOf(cursor, sequence);
  const lowWord = lowWordOf(cursor, sequence);
  if (scratchWords[HIGH] !== highWord || scratchWords[LOW] !== lowWord) {
    scratchWords[HIGH] = highWord;
    scratchWords[LOW] = lowWord;
  }
  const id = scratch[0] as bigint;
  scratchWords[LOW] = lowWord + cursor.sequenceStep;
  return id;
};

/** Exact only for a layout of 53 bits or fewer. */
export function toNumber(cursor: Cursor, sequence: number): number {
  return cursor.highWord * WORD + (cursor.lowWord >>> 0) + sequence * cursor.sequenceStep;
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
