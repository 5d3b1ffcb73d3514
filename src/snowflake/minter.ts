import { placeNode, readField, type Shape } from "../layout/shape.ts";
import { tickAt, tickStartMs } from "../layout/timeline.ts";
import type { Grant } from "../lease/protocol.ts";
import { type Cursor, rebase } from "./cursor.ts";

/** Why no ID can be minted at the clock reading `nowMs`. */
export type Refusal = { readonly nowMs: number } & (
  | { readonly reason: "full" | "too-far-ahead"; readonly waitMs: number }
  | { readonly reason: "rollback"; readonly waitMs: number; readonly behindMs: number }
  | { readonly reason: "no-grant" | "out-of-range" | "closed" }
);

/** Whether no wait can end it. */
export function isFinal({ reason }: Refusal): boolean {
  return reason === "closed" || reason === "out-of-range";
}

export interface MinterSettings {
  readonly shape: Shape;
  readonly maxRollbackMs: number;
  /** Returns a number in [0, 1): how far into the lower half of the sequence a new tick starts. */
  readonly spread: () => number;
}

/**
 * Decides which tick the next ID is on. It does no I/O, reads no clock and never waits.
 *
 * IDs are unique because a generation's tick only rises, and no tick is entered outside the grant.
 */
export class Minter {
  readonly #settings: MinterSettings;
  readonly #cursor: Cursor;
  #nodeParts: number[] = [];
  #frontier = -1;
  /** Real time spent waiting for the current tick to end. */
  #waitedMs = 0;

  constructor(settings: MinterSettings, cursor: Cursor) {
    this.#settings = settings;
    this.#cursor = cursor;
  }

  /** The highest tick of the grant; -1 without one. */
  get frontier(): number {
    return this.#frontier;
  }

  get tick(): number {
    return this.#cursor.ticks[this.#cursor.generation] as number;
  }

  /** No ID has a later tick. After a change of generation this is above `tick`. */
  get highestTick(): number {
    return Math.max(...this.#cursor.ticks);
  }

  /** Takes a new grant, or the same one with a later frontier. */
  accept({ node, from, frontier }: Grant): void {
    const { shape } = this.#settings;
    const cursor = this.#cursor;
    // On node 0, tick 0 would start with the ID 0.
    const usedUp = Math.max(from - 1, node === 0 ? 0 : -1);
    // A lower node on the same tick would give lower IDs.
    if (node !== cursor.node || usedUp >= this.tick) cursor.sequence = cursor.sequenceEnd;
    cursor.ticks.forEach((tick, generation) => {
      cursor.ticks[generation] = Math.max(tick, usedUp);
    });
    cursor.highestMs = Math.max(cursor.highestMs, tickStartMs(shape, usedUp));
    cursor.node = node;
    const id = placeNode(shape, node);
    this.#nodeParts = shape.nodeFields.map((field) => readField(field, id) * field.unit);
    this.#frontier = frontier;
  }

  /** Gives up the grant, the rest of the current tick included. */
  drop(): void {
    this.#cursor.sequence = this.#cursor.sequenceEnd;
    this.#frontier = -1;
  }

  /** Counts real time that the caller waited after a `full` refusal. */
  waited(ms: number): void {
    this.#waitedMs += ms;
  }

  /** Leaves the cursor on a tick with room for an ID, or says why not. */
  advance(nowMs: number): Refusal | undefined {
    const { shape, maxRollbackMs } = this.#settings;
    const cursor = this.#cursor;
    const clockTick = tickAt(shape, nowMs);
    const behindMs = cursor.highestMs - nowMs;
    cursor.checkedMs = Number.NaN;

    if (clockTick > shape.lastTick || (clockTick < 0 && cursor.highestMs <= shape.epochMs)) {
      return { reason: "out-of-range", nowMs };
    }
    if (behindMs > maxRollbackMs) {
      const generation = cursor.ticks.findIndex((tick) => tick < clockTick);
      if (generation < 0) return { reason: "rollback", nowMs, behindMs, waitMs: behindMs - maxRollbackMs };
      if (clockTick > this.#frontier) return { reason: "no-grant", nowMs };
      this.#enter(clockTick, generation);
      cursor.highestMs = nowMs;
    } else if (clockTick > this.tick || cursor.sequence >= cursor.sequenceEnd) {
      const tick = Math.max(clockTick, this.tick + 1);
      const refusal = this.#refuse(tick, nowMs);
      if (refusal !== undefined) return refusal;
      this.#enter(tick, cursor.generation);
    }
    cursor.highestMs = Math.max(cursor.highestMs, nowMs);
    cursor.checkedMs = nowMs;
    return undefined;
  }

  #refuse(tick: number, nowMs: number): Refusal | undefined {
    const { shape, maxRollbackMs } = this.#settings;
    if (tick > shape.lastTick) return { reason: "out-of-range", nowMs };
    if (tick > this.#frontier) return { reason: "no-grant", nowMs };
    const aheadMs = tickStartMs(shape, tick) - nowMs;
    // One tick of real time is wait enough, even if the clock stood still: a frozen clock must not hang the caller.
    const waitMs = Math.max(0, Math.min(aheadMs, shape.tickMs - this.#waitedMs));
    if (aheadMs - waitMs > maxRollbackMs) return { reason: "too-far-ahead", nowMs, waitMs: aheadMs - maxRollbackMs };
    return waitMs > 0 ? { reason: "full", nowMs, waitMs } : undefined;
  }

  #enter(tick: number, generation: number): void {
    const { shape, spread } = this.#settings;
    const cursor = this.#cursor;
    cursor.generation = generation;
    cursor.ticks[generation] = tick;
    cursor.sequence = Math.floor((spread() * cursor.sequenceEnd) / 2);
    rebase(cursor, [tick * shape.time.unit, generation * shape.generation.unit, ...this.#nodeParts]);
    this.#waitedMs = 0;
  }
}
