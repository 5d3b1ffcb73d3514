import type { NodeSet } from "../layout/node-set.ts";
import type { NodeRecords } from "./node-record.ts";

/** What a claimant knows. `records` holds those of `nodes` only. */
export interface Pool {
  readonly nodes: NodeSet;
  readonly records: NodeRecords;
  readonly floor: number;
  readonly nowTick: number;
  /** A grant that ended before this tick has a holder who is surely gone. */
  readonly longAgoTick: number;
}

export type Plan = { readonly candidates: number[]; readonly free: number } | { readonly freeAtTick: number };

const FIRST_CHOICE = 8;
const MAX_CHOICE = 8192;

/**
 * The nodes to pick among at random, or the tick at which one comes free, which is infinite if none can be read.
 *
 * Closed and long expired nodes come before unused ones, which keeps the records few. Just expired ones come last,
 * because after an outage their holders are still alive. Each conflict makes the choice four times as wide.
 */
export function planClaim({ nodes, records, floor, nowTick, longAgoTick }: Pool, conflicts: number): Plan {
  const width = Math.min(FIRST_CHOICE * 4 ** conflicts, MAX_CHOICE);
  const [closed, longExpired, unused, justExpired]: [number[], number[], number[], number[]] = [[], [], [], []];
  const unreadable = new Set(records.unreadable.flatMap(({ node }) => node ?? []));
  let free = nodes.size - records.readable.size - unreadable.size;
  let firstFrontier = free > 0 ? floor : Number.POSITIVE_INFINITY;

  for (const [node, { record }] of records.readable) {
    firstFrontier = Math.min(firstFrontier, record.frontier);
    if (record.frontier >= nowTick) continue;
    free++;
    if (record.state === "closed") closed.push(node);
    else if (record.frontier < longAgoTick) longExpired.push(node);
    else justExpired.push(node);
  }
  if (free === 0 || floor >= nowTick) return { freeAtTick: Math.max(firstFrontier, floor) + 1 };

  for (let index = 0; index < nodes.size && unused.length < width; index++) {
    const node = nodes.at(index);
    if (!records.readable.has(node) && !unreadable.has(node)) unused.push(node);
  }
  const ranks = [closed, longExpired, unused].filter((rank) => rank.length > 0);
  const candidates = conflicts > 0 && ranks.length > 0 ? ranks.flat() : (ranks[0] ?? justExpired);
  return { candidates: candidates.slice(0, width), free };
}
