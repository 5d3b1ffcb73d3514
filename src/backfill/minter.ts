// Minting inside a granted interval. No I/O, no clock and no randomness, which is what makes a replay exact.
import { GraupelError } from "../core/errors.ts";
import { showTime } from "../core/show.ts";
import { type Instant, toUnixMs } from "../core/time.ts";
import { type Layout, layoutOf } from "../layout/layout.ts";
import { placeField, placeNode, type Shape } from "../layout/shape.ts";
import { checkedTickAt, tickAt } from "../layout/timeline.ts";
import type { BackfillEvent, BackfillStatus } from "./api.ts";
import { TickCounts } from "./tick-counts.ts";

/** Bounds memory at about 2 GiB. */
export const MAX_BACKFILL_IDS = 100_000_000;

export interface Interval {
  readonly fromMs: number;
  readonly toMs: number;
}

/** How far past the latest of `count` times their IDs can spill, in whole ticks and with that time's own tick. */
export function spillRoomMs({ sequence, tickMs }: Shape, count: number): number {
  // A spill passes only over full ticks. The ID zero, which is never given out, fills a place too.
  return Math.ceil((count + 1) / sequence.size) * tickMs;
}

export class BackfillMinter {
  readonly layout: Layout;
  readonly #shape: Shape;
  readonly #nodeBits: bigint;
  readonly #interval: Interval;
  readonly #emit: (event: BackfillEvent) => void;
  readonly #perTick: number;
  /**
   * Below `#perTick`, a tick's next sequence. From there up the tick is full, and so are as many ticks after it as the
   * excess says. Without that, each row of a crowded instant would walk over all the ticks that the others filled.
   */
  readonly #counts = new TickCounts();
  readonly #status: { -readonly [Name in keyof BackfillStatus]: BackfillStatus[Name] };

  constructor(shape: Shape, node: number, interval: Interval, emit: (event: BackfillEvent) => void) {
    this.layout = layoutOf(shape);
    this.#shape = shape;
    this.#status = { node, closed: false, minted: 0, spilled: 0, longestSpillMs: 0 };
    this.#nodeBits = placeNode(shape, node);
    this.#interval = interval;
    this.#emit = emit;
    this.#perTick = shape.sequence.size;
    // No ID is zero.
    if (node === 0) this.#counts.set(0, 1);
  }

  at(time: Instant): bigint {
    const ms = toUnixMs("time", time);
    const shape = this.#shape;
    if (this.#status.closed) throw new GraupelError("CLOSED", "This backfill is closed.");
    if (this.#status.minted === MAX_BACKFILL_IDS) throw tooManyIds();
    const asked = checkedTickAt(shape, ms);
    if (ms < this.#interval.fromMs || ms >= this.#interval.toMs) throw this.#outside(`${showTime(ms)} is`);

    let tick = asked;
    let sequence = this.#counts.increment(tick, this.#perTick);
    if (sequence >= this.#perTick) {
      tick = this.#firstWithRoom(asked);
      if (tick > tickAt(shape, this.#interval.toMs - 1)) {
        throw this.#outside(`Every tick from ${showTime(ms)} on is full, so its ID would be`);
      }
      sequence = this.#counts.increment(tick, this.#perTick);
    }
    this.#status.minted++;
    if (tick > asked) this.#reportSpill(ms, (tick - asked) * shape.tickMs);
    return placeField(shape.time, tick) | this.#nodeBits | placeField(shape.sequence, sequence);
  }

  status(): BackfillStatus {
    return { ...this.#status };
  }

  close(): void {
    this.#status.closed = true;
    this.#counts.clear();
  }

  #firstWithRoom(asked: number): number {
    let found = asked;
    for (let step = this.#fullFrom(found); step > 0; step = this.#fullFrom(found)) found += step;
    for (let tick = asked; tick < found; ) {
      const step = this.#fullFrom(tick);
      this.#counts.set(tick, this.#perTick + (found - tick - 1));
      tick += step;
    }
    return found;
  }

  /** How many ticks, from this one on, are known to be full. */
  #fullFrom(tick: number): number {
    return Math.max(this.#counts.get(tick) - this.#perTick + 1, 0);
  }

  #reportSpill(ms: number, spillMs: number): void {
    this.#status.longestSpillMs = Math.max(this.#status.longestSpillMs, spillMs);
    if (++this.#status.spilled > 1) return;
    const time = showTime(ms);
    const message = `The tick of ${time} is full with ${this.#perTick} IDs, so more spill into later ticks.`;
    this.#emit({ type: "spilled", level: "warn", message, time });
  }

  #outside(subject: string): GraupelError {
    const { fromMs, toMs } = this.#interval;
    return new GraupelError(
      "TIME_OUT_OF_RANGE",
      `${subject} outside this backfill, which runs from ${showTime(fromMs)} to just before ${showTime(toMs)}. Open another, with a wider interval, for such rows.`,
    );
  }
}

export function tooManyIds(): GraupelError {
  const limit = MAX_BACKFILL_IDS.toLocaleString("en");
  return new GraupelError("LIMIT_EXCEEDED", `A backfill mints ${limit} IDs at most. Split the rows by date.`);
}
