import type { GraupelError } from "../core/errors.ts";
import { placeNode, readField, type Shape } from "../layout/shape.ts";
import { oldestTickAt, tickAt, tickStartMs } from "../layout/timeline.ts";
import type { Grant, Holder } from "../lease/grant.ts";
import { type Cursor, rebase } from "./cursor.ts";

/** Why no ID can be minted at the clock reading `nowMs`. */
export type Refusal = { readonly nowMs: number } & (
  | { readonly reason: "full" | "too-far-ahead"; readonly waitMs: number }
  | { readonly reason: "rollback"; readonly waitMs: number; readonly behindMs: number }
  | { readonly reason: "no-grant"; readonly grant: Grant | undefined; readonly ranOut: "time" | "ticks" }
  | { readonly reason: "not-open"; readonly failure: GraupelError | undefined }
  | { readonly reason: "out-of-range" | "closed" }
);

/** Where the next ID goes. */
export interface Position {
  readonly reason?: undefined;
  readonly tick: number;
  readonly generation: number;
}

/** Whether no wait can end it. */
export function isFinal({ reason }: Refusal): boolean {
  return reason === "closed" || reason === "out-of-range";
}

export interface MinterSettings {
  readonly shape: Shape;
  readonly maxRollbackMs: number;
  /** How long it would rather wait for a clock that went back than let its IDs fall. */
  readonly maxRollbackWaitMs: number;
  /** Whether a new tick starts at random in the lower half of the sequence. By default it does where that costs no rate. */
  readonly spread: boolean | undefined;
  readonly random: () => number;
}

/** A call blocks through a full tick of up to this length, so it never misses the IDs that a spread leaves out. */
export const MAX_BLOCK_MS = 10;

/**
 * Decides which tick the next ID is on. It does no I/O, reads no clock and never waits.
 *
 * IDs are unique because a generation's tick only rises, and no tick is entered outside the grant.
 */
export class Minter implements Holder {
  readonly #settings: MinterSettings;
  #cursor: Cursor;
  /** What each field adds to the current tick's IDs: the time, the generation, and then those of the node. */
  #parts: number[] = [];
  #grant: Grant | undefined;
  /** Real time spent waiting for the current tick to end. */
  #waitedMs = 0;
  /** Where the current tick's sequence began, unless the rest of that tick was given up. */
  #firstSequence = Number.POSITIVE_INFINITY;

  constructor(settings: MinterSettings, cursor: Cursor) {
    this.#settings = settings;
    this.#cursor = cursor;
  }

  get grant(): Grant | undefined {
    return this.#grant;
  }

  get tick(): number {
    return this.#cursor.ticks[this.#cursor.generation] as number;
  }

  /** No ID has a later tick. After a change of generation this is above `tick`. */
  get highestTick(): number {
    return Math.max(...this.#cursor.ticks);
  }

  /** Goes on in this cursor, which takes the state of its own. */
  moveTo(cursor: Cursor): void {
    this.#cursor = Object.assign(cursor, this.#cursor);
  }

  /** Takes a new grant, or the same one with a later frontier. */
  accept(grant: Grant): void {
    const { node, from, short } = grant;
    const { shape } = this.#settings;
    const cursor = this.#cursor;
    // On node 0, tick 0 would start with the ID 0.
    const usedUp = Math.max(from - 1, node === 0 ? 0 : -1);
    // A lower node on the same tick would give lower IDs.
    if (node !== cursor.node || usedUp >= this.tick) this.#leaveTick();
    cursor.ticks.forEach((tick, generation) => {
      cursor.ticks[generation] = Math.max(tick, usedUp);
    });
    cursor.highestMs = Math.max(cursor.highestMs, short?.askedAtMs ?? tickStartMs(shape, usedUp));
    cursor.node = node;
    const id = placeNode(shape, node);
    this.#parts = [0, 0, ...shape.nodeFields.map((field) => readField(field, id) * field.unit)];
    this.#grant = grant;
  }

  /** Gives up the grant, the rest of the current tick included. */
  drop(): void {
    this.#leaveTick();
    this.#grant = undefined;
  }

  /** The tick that IDs would have at this reading of the host's clock, if they did not lag. */
  clockTickAt(nowMs: number): number {
    return tickAt(this.#settings.shape, nowMs - (this.#grant?.aheadMs ?? 0));
  }

  wantsToStartOver(nowMs: number): boolean {
    const plan = this.plan(nowMs);
    return plan.reason === "rollback" && plan.waitMs > this.#settings.maxRollbackWaitMs;
  }

  /** Safe only because every later grant is a new one, which shares no tick with those before. */
  startOver(): void {
    this.drop();
    this.#cursor.ticks.fill(-1);
    this.#cursor.generation = 0;
    this.#cursor.highestMs = Number.NEGATIVE_INFINITY;
  }

  /** Whether it is time to ask for more without waiting for a timer: IDs are about to lag, or a short grant to fill. */
  runsLow(nowMs: number): boolean {
    const grant = this.#grant;
    if (grant?.lag === undefined) return false;
    return grant.short ? this.tick > grant.short.lowAfterTick : this.clockTickAt(nowMs) > grant.lag.afterTick;
  }

  /** Counts real time that the caller waited after a `full` refusal. */
  waited(ms: number): void {
    this.#waitedMs += ms;
  }

  /**
   * Enters the clock's tick if `advance` would have nothing to weigh: the clock has moved on, and the grant is not
   * running low. Otherwise it changes nothing. Most services get each ID this way, in code that is never optimized.
   */
  followClock(nowMs: number): boolean {
    const { shape } = this.#settings;
    const cursor = this.#cursor;
    const grant = this.#grant;
    if (grant === undefined || grant.short || grant.aheadMs || nowMs <= cursor.highestMs) return false;
    const tick = tickAt(shape, nowMs);
    if (tick <= this.tick || tick > shape.lastTick || (grant.lag && tick > grant.lag.afterTick)) return false;
    if (this.#checkGranted(tick, nowMs, "time") !== undefined) return false;
    this.#enter(tick, cursor.generation);
    cursor.highestMs = cursor.checkedMs = nowMs;
    return true;
  }

  /** Leaves the cursor on a tick with room for an ID, or says why not. */
  advance(nowMs: number): Refusal | undefined {
    const cursor = this.#cursor;
    const plan = this.plan(nowMs);
    cursor.checkedMs = Number.NaN;
    if (plan.reason !== undefined) return plan;

    // A tick that lags has not used the time that the clock shows.
    const usedMs = Math.min(nowMs, tickStartMs(this.#settings.shape, plan.tick + 1) - 1);
    const wentBack = cursor.highestMs - nowMs > this.#settings.maxRollbackMs;
    if (plan.tick !== this.tick || plan.generation !== cursor.generation) this.#enter(plan.tick, plan.generation);
    cursor.highestMs = wentBack ? usedMs : Math.max(cursor.highestMs, usedMs);
    cursor.checkedMs = nowMs;
    return undefined;
  }

  /** Where an ID would go at this reading. It changes nothing. */
  plan(nowMs: number): Position | Refusal {
    const { shape, maxRollbackMs } = this.#settings;
    const cursor = this.#cursor;
    const clockTick = tickAt(shape, nowMs);
    const behindMs = cursor.highestMs - nowMs;

    if (clockTick > shape.lastTick || (clockTick < 0 && cursor.highestMs <= shape.epochMs)) {
      return { reason: "out-of-range", nowMs };
    }
    if (behindMs > maxRollbackMs) {
      const generation = cursor.ticks.findIndex((tick) => tick < clockTick);
      if (generation < 0) return { reason: "rollback", nowMs, behindMs, waitMs: behindMs - maxRollbackMs };
      return this.#checkGranted(clockTick, nowMs, "time") ?? { tick: clockTick, generation };
    }
    const { generation } = cursor;
    const dueTick = this.#dueTick(nowMs);
    if (dueTick > this.tick) return this.#checkGranted(dueTick, nowMs, "time") ?? { tick: dueTick, generation };
    if (cursor.sequence < cursor.sequenceEnd) return { tick: this.tick, generation };

    const tick = this.tick + 1;
    if (tick > shape.lastTick) return { reason: "out-of-range", nowMs };
    return this.#checkGranted(tick, nowMs, "ticks") ?? this.#checkWait(tick, nowMs) ?? { tick, generation };
  }

  /** The earliest tick that an ID may have now: the clock's, unless the grant is being eked out. */
  #dueTick(nowMs: number): number {
    const grant = this.#grant;
    const clockTick = this.clockTickAt(nowMs);
    if (grant?.lag === undefined || clockTick <= grant.lag.afterTick) return clockTick;
    const { lag, aheadMs = 0 } = grant;
    return Math.max(lag.afterTick, oldestTickAt(this.#settings.shape, nowMs - aheadMs, lag.maxMs));
  }

  /** Every tick that is entered passes here. `accept` keeps it from lying below the grant. */
  #checkGranted(tick: number, nowMs: number, ranOut: "time" | "ticks"): Refusal | undefined {
    const grant = this.#grant;
    return grant !== undefined && tick <= grant.frontier ? undefined : { reason: "no-grant", nowMs, grant, ranOut };
  }

  #checkWait(tick: number, nowMs: number): Refusal | undefined {
    const { shape, maxRollbackMs } = this.#settings;
    const aheadMs = tickStartMs(shape, tick) - nowMs;
    // A short grant may start ahead of the clock, where others have taken the ticks before it. No tick of ours is full.
    if (this.#grant?.short && tick === this.#grant.from && aheadMs <= maxRollbackMs) return undefined;
    // One tick of real time is wait enough, even if the clock stood still: a frozen clock must not hang the caller.
    const waitMs = Math.max(0, Math.min(aheadMs, shape.tickMs - this.#waitedMs));
    if (aheadMs - waitMs > maxRollbackMs) return { reason: "too-far-ahead", nowMs, waitMs: aheadMs - maxRollbackMs };
    return waitMs > 0 ? { reason: "full", nowMs, waitMs } : undefined;
  }

  #leaveTick(): void {
    this.#cursor.sequence = this.#cursor.sequenceEnd;
    this.#firstSequence = Number.POSITIVE_INFINITY;
  }

  #enter(tick: number, generation: number): void {
    const { shape, spread, random } = this.#settings;
    const cursor = this.#cursor;
    // A tick that was spread and then filled counts as busy too.
    const wasBusy = 2 * (cursor.sequence - this.#firstSequence) >= cursor.sequenceEnd;
    const spreads = spread ?? (shape.tickMs <= MAX_BLOCK_MS && !wasBusy);
    cursor.generation = generation;
    cursor.ticks[generation] = tick;
    cursor.sequence = spreads ? Math.floor((random() * cursor.sequenceEnd) / 2) : 0;
    this.#firstSequence = cursor.sequence;
    this.#parts[0] = tick * shape.time.unit;
    this.#parts[1] = generation * shape.generation.unit;
    rebase(cursor, this.#parts);
    this.#waitedMs = 0;
  }
}
