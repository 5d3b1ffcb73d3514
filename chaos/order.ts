// The checks on order.
import { existsSync } from "node:fs";
import { readRows, readValueLog } from "./value-log.ts";

/**
 * How many values are not above the one before them in their log. Beside a log there may be one that ends in `.falls`.
 * For each `ids-fell` alarm it has the first and last index of the values that came next, among which one may fall.
 */
export function countOutOfOrder(logs: readonly string[]): number {
  let outOfOrder = 0;
  for (const log of logs) {
    const alarms = readRows<[bigint, bigint]>([`${log}.falls`].filter(existsSync), 2);
    const useAlarm = (index: number) => {
      const found = alarms.findIndex(([first, last]) => first <= index && index <= last);
      if (found >= 0) alarms.splice(found, 1);
      return found >= 0;
    };
    let [previous, index] = [-1n, 0];
    for (const chunk of readValueLog(log)) {
      for (let at = 0; at < chunk.length; at++, index++) {
        const value = chunk[at] as bigint;
        if (value <= previous && !useAlarm(index)) outOfOrder++;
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
  return readRows<[bigint, bigint, bigint]>(logs, 3).map(([value, began, returned]) => ({ value, began, returned }));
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
