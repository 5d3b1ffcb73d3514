// What a worker writes down besides its values: one entry a line, as JSON.
import { readFileSync } from "node:fs";

export type Entry =
  /** A swap that the store acknowledged. Times are Unix milliseconds. */
  | { readonly type: "acknowledged"; readonly sentMs: number; readonly answeredMs: number }
  /** A generator's first ID. */
  | { readonly type: "first-id"; readonly atMs: number; readonly onDemand: boolean }
  /** The first refusal in a row of a generator that held a node. */
  | { readonly type: "refused"; readonly code: string; readonly grantLeftMs: number }
  /** `owed` says that the generator was promised its node. */
  | { readonly type: "lost"; readonly owed: boolean; readonly detail: string }
  /** A generator renewed its node after a failover. */
  | { readonly type: "carried-over" }
  | { readonly type: "false-alarm"; readonly message: string }
  /** A call ran out of time, and is made again. */
  | { readonly type: "gave-up"; readonly message: string }
  /** The first refusal in a row of a counter that has halted. */
  | { readonly type: "sequence-halted" }
  /** The process got no turn for this long. */
  | { readonly type: "starved"; readonly ms: number }
  | { readonly type: "ready" | "swap-sent" | "drew" };

export function readEntries<Type extends Entry["type"]>(
  journals: readonly string[],
  type: Type,
): (Entry & { readonly type: Type })[] {
  return journals
    .flatMap((journal) => readFileSync(journal, "utf8").split("\n").slice(0, -1))
    .filter((line) => line.startsWith(`{"type":"${type}"`))
    .map((line) => JSON.parse(line));
}
