// The values that a counter holds in block mode, and how many it should fetch next. No I/O, and no clock.
import { type Block, endOf } from "./series.ts";

export interface Sizing {
  readonly min: number;
  readonly max: number;
  readonly reserveMs: number;
}

/** A short burst looks like a huge rate. With growth limited, a crash wastes only a multiple of what was used. */
const MAX_GROWTH = 8;
/** A block takes at most one part in this many of what is left, so that no client hoards the last values. */
const SHARES = 16n;
/** While the buffer is low, `takeOne` gives way to the slow path at least this often. */
const MAX_STRIDE = 1024;

export class BlockBuffer {
  readonly #step: bigint;
  readonly #sizing: Sizing;
  /** Shared by all the counters of a sequence. */
  readonly #counts: { drawn: number };
  /** The block in use: its next value, and how many it has left. */
  #next = 0n;
  #left = 0;
  /** `takeOne` serves while `#left` is above this. */
  #stopAt = 0;
  #later: Block[] = [];
  #sealed = false;
  /** The size that the rate called for when the last block came; then, when that was, and how many were in hand. */
  #size: number;
  #filledAtMs: number | undefined;
  #filledTo = 0;

  constructor(step: bigint, sizing: Sizing, counts = { drawn: 0 }) {
    this.#counts = counts;
    this.#step = step;
    this.#sizing = sizing;
    this.#size = sizing.min;
  }

  get count(): number {
    return this.#later.reduce((sum, { count }) => sum + count, this.#left);
  }

  /** Whether the next block is due. A block is sized to last two reserves, so one is left at this point. */
  get low(): boolean {
    return this.count < this.#size / 2;
  }

  /** The hot path: the next value, unless there is something to decide first. Then use `take`. */
  takeOne(): bigint | undefined {
    if (this.#left <= this.#stopAt) return undefined;
    this.#left--;
    this.#counts.drawn++;
    const value = this.#next;
    this.#next = value + this.#step;
    return value;
  }

  /** The lowest `count` values, or nothing if there are fewer. */
  take(count: number): Block[] | undefined {
    if (count > this.count) return undefined;
    this.#counts.drawn += count;
    const blocks: Block[] = [];
    for (let needed = count; needed > 0; ) {
      if (this.#left === 0) ({ first: this.#next, count: this.#left } = this.#later.shift() as Block);
      const block = { first: this.#next, count: Math.min(needed, this.#left) };
      blocks.push(block);
      this.#next = endOf(block, this.#step);
      this.#left -= block.count;
      needed -= block.count;
    }
    this.#setStop();
    return blocks;
  }

  /** How many values to fetch, of the `left` in the store, when calls are waiting for `needed`. */
  plan(needed: number, left: bigint, nowMs: number): number {
    const share = Number((left + SHARES - 1n) / SHARES);
    return Math.min(Math.max(needed, Math.min(this.#sizeAt(nowMs, needed), share)), Number(left));
  }

  /** Adds a block that lies above all the others. */
  add(block: Block, needed: number, nowMs: number): void {
    this.#size = Math.min(this.#sizeAt(nowMs, needed), block.count);
    const last = this.tail();
    if (last === undefined || endOf(last, this.#step) !== block.first) this.#later.push(block);
    else if (this.#later.pop() === undefined) this.#left += block.count;
    else this.#later.push({ first: last.first, count: last.count + block.count });
    this.#filledAtMs = nowMs;
    this.#filledTo = this.count;
    this.#setStop();
  }

  /** The highest values in hand, as far down as they are adjacent. */
  tail(): Block | undefined {
    return this.#later.at(-1) ?? (this.#left > 0 ? { first: this.#next, count: this.#left } : undefined);
  }

  drop(): void {
    this.#filledTo -= this.count;
    this.#left = 0;
    this.#later = [];
  }

  /** Turns `takeOne` off for good. */
  seal(): void {
    this.#sealed = true;
    this.#setStop();
  }

  #sizeAt(nowMs: number, needed: number): number {
    const { min, max, reserveMs } = this.#sizing;
    if (this.#filledAtMs === undefined) return min;
    const perMs = (this.#filledTo - this.count + needed) / Math.max(nowMs - this.#filledAtMs, 1);
    return Math.max(min, Math.min(Math.ceil(perMs * 2 * reserveMs), this.#size * MAX_GROWTH, max));
  }

  #setStop(): void {
    const { count } = this;
    const stride = this.low ? Math.min(count >> 4, MAX_STRIDE) : count - Math.ceil(this.#size / 2);
    this.#stopAt = this.#sealed ? this.#left : Math.max(this.#left - stride, 0);
  }
}
