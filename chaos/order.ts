// The checks on order.
import { readValueLog } from "./value-log.ts";

/** How many values are not above the one before them in their log. */
export function countOutOfOrder(logs: readonly string[]): number {
  let outOfOrder = 0;
  for (const log of logs) {
    let previous = -1n;
    for (const chunk of readValueLog(log)) {
      for (let at = 0; at < chunk.length; at++) {
        const value = chunk[at] as bigint;
        if (value <= previous) outOfOrder++;
        previous = value;
      }
    }
  }
  return outOfOrder;
}

/** One call to a strict sequence, timed by the host's monotonic clock, which all processes share. */
export interface Call {
  readonly value: bigint;
  readonly began: bigint;
  readonly returned: bigint;
}

/** Reads logs that hold the three parts of each call in turn. */
export function readCalls(logs: readonly string[]): Call[] {
  return logs.flatMap((log) => {
    const parts = Array.from(readValueLog(log), (chunk) => [...chunk]).flat();
    return Array.from({ length: Math.floor(parts.length / 3) }, (_, index) => {
      const [value, began, returned] = parts.slice(3 * index, 3 * index + 3) as [bigint, bigint, bigint];
      return { value, began, returned };
    });
  });
}

/** How many calls returned before another began, and yet got the larger value. */
export function countInversions(calls: readonly Call[]): number {
  let [inversions, latestBegan] = [0, -1n];
  for (const { began, returned } of calls.toSorted((a, b) => Number(a.value - b.value))) {
    if (returned < latestBegan) inversions++;
    if (began > latestBegan) latestBegan = began;
  }
  return inversions;
}
