// A value log is a file of 64-bit values, in the order in which one generator gave them out.
import { closeSync, openSync, readSync, statSync, writeFileSync } from "node:fs";

export interface ValueLog {
  /** Unbuffered: once this returns, the values outlive `kill -9`. */
  append(values: BigUint64Array): void;
  close(): void;
}

const CHUNK_VALUES = 1 << 17;

export function openValueLog(path: string): ValueLog {
  const file = openSync(path, "a");
  return { append: (values) => writeFileSync(file, values), close: () => closeSync(file) };
}

/** A kill can tear the last value, which then does not count. */
export function countValues(paths: readonly string[]): number {
  return paths.reduce((sum, path) => sum + Math.floor(statSync(path).size / 8), 0);
}

/** Reads logs whose values come in rows of `width`. A row that a kill tore is left out. */
export function readRows<Row extends bigint[]>(paths: readonly string[], width: Row["length"]): Row[] {
  return paths.flatMap((path) => {
    const values = Array.from(readValueLog(path), (chunk) => [...chunk]).flat();
    const length = Math.floor(values.length / width);
    return Array.from({ length }, (_, row) => values.slice(width * row, width * (row + 1)) as Row);
  });
}

/** Each chunk is good until the next is asked for. */
export function* readValueLog(path: string): Generator<BigUint64Array<ArrayBuffer>> {
  const chunk = new BigUint64Array(CHUNK_VALUES);
  const file = openSync(path, "r");
  try {
    for (let position = 0; ; ) {
      const count = Math.floor(readSync(file, chunk, 0, chunk.byteLength, position) / 8);
      if (count === 0) return;
      position += count * 8;
      yield chunk.subarray(0, count);
    }
  } finally {
    closeSync(file);
  }
}
