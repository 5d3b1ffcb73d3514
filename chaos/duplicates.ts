// The exact check. It knows nothing of layouts or grants: it compares every value, all 64 bits, with every other.
//
// Values are partitioned into bucket files by a hash, so equal ones meet in one bucket, and each bucket's distinct values
// fit one table. Time is linear in the count, and memory does not grow with it.
import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { countValues, openValueLog, readValueLog } from "./value-log.ts";

export interface DuplicateReport {
  readonly values: number;
  /** How many values are a second or later copy. */
  readonly duplicates: number;
  /** The first few, each with the logs that hold it. */
  readonly examples: ReadonlyMap<bigint, string[]>;
}

const VALUES_A_BUCKET = 1 << 20;
/** Half full, with a bucket's share of the values. */
const TABLE_SLOTS = 2 * VALUES_A_BUCKET;
const MAX_BUCKETS = 512;
const BUFFERED_VALUES = 1 << 13;
const MAX_EXAMPLES = 5;

export const MAX_VALUES: number = MAX_BUCKETS * VALUES_A_BUCKET;

/** Needs as much room in the directory `scratch` as the logs take, and leaves nothing there. */
export function findDuplicates(logs: readonly string[], scratch: string): DuplicateReport {
  const values = countValues(logs);
  if (values > MAX_VALUES) throw new Error(`${values} values are more than the ${MAX_VALUES} that can be checked.`);
  const directory = mkdtempSync(join(scratch, "buckets-"));
  try {
    const buckets = Array.from({ length: Math.ceil(values / VALUES_A_BUCKET) }, (_, n) => join(directory, `${n}`));
    partition(logs, buckets);
    const examples = new Map<bigint, string[]>();
    const table = { words: new Int32Array(2 * TABLE_SLOTS), taken: new Uint8Array(TABLE_SLOTS) };
    let duplicates = 0;
    for (const bucket of buckets) duplicates += countRepeats(bucket, table, examples);
    if (examples.size > 0) findHolders(logs, examples);
    return { values, duplicates, examples };
  } finally {
    rmSync(directory, { recursive: true });
  }
}

/** Values are handled as pairs of words, since a `bigint` for each would take ten times as long. */
function wordsOf(values: BigUint64Array): Int32Array {
  return new Int32Array(values.buffer, values.byteOffset, 2 * values.length);
}

function hash(a: number, b: number): number {
  let mixed = Math.imul(a ^ (a >>> 15), 0x9e3779b1) + b;
  mixed = Math.imul(mixed ^ (mixed >>> 16), 0x85ebca6b);
  mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
  return (mixed ^ (mixed >>> 16)) >>> 1;
}

function partition(logs: readonly string[], buckets: readonly string[]): void {
  const writers = buckets.map((path) => {
    const values = new BigUint64Array(BUFFERED_VALUES);
    return { file: openValueLog(path), values, words: wordsOf(values), count: 0 };
  });
  for (const log of logs) {
    for (const chunk of readValueLog(log)) {
      const words = wordsOf(chunk);
      for (let at = 0; at < words.length; at += 2) {
        const a = words[at] as number;
        const b = words[at + 1] as number;
        const writer = writers[hash(a, b) % writers.length] as (typeof writers)[number];
        writer.words[2 * writer.count] = a;
        writer.words[2 * writer.count + 1] = b;
        if (++writer.count < BUFFERED_VALUES) continue;
        writer.file.append(writer.values);
        writer.count = 0;
      }
    }
  }
  for (const { file, values, count } of writers) {
    file.append(values.subarray(0, count));
    file.close();
  }
}

/** Counts the repeats in one bucket. */
function countRepeats(
  bucket: string,
  table: { words: Int32Array; taken: Uint8Array },
  examples: Map<bigint, string[]>,
): number {
  const { words: seen, taken } = table;
  let [repeats, room] = [0, TABLE_SLOTS];
  taken.fill(0);
  for (const chunk of readValueLog(bucket)) {
    const words = wordsOf(chunk);
    for (let at = 0; at < words.length; at += 2) {
      const a = words[at] as number;
      const b = words[at + 1] as number;
      // The words change places, so that the slot does not follow from the bucket.
      let slot = hash(b, a) % TABLE_SLOTS;
      while (taken[slot] && (seen[2 * slot] !== a || seen[2 * slot + 1] !== b)) slot = (slot + 1) % TABLE_SLOTS;
      if (taken[slot]) {
        repeats++;
        if (examples.size < MAX_EXAMPLES) examples.set(chunk[at / 2] as bigint, []);
        continue;
      }
      if (--room === 0) throw new Error("A bucket holds twice its share of distinct values.");
      taken[slot] = 1;
      seen[2 * slot] = a;
      seen[2 * slot + 1] = b;
    }
  }
  return repeats;
}

function findHolders(logs: readonly string[], examples: Map<bigint, string[]>): void {
  for (const [value, holders] of examples) {
    for (const log of logs) {
      for (const chunk of readValueLog(log)) if (chunk.includes(value) && !holders.includes(log)) holders.push(log);
    }
  }
}
