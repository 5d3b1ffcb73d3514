import type { Runtime } from "../src/core/runtime.ts";
import type { World } from "./world.ts";

/** No honest call reads the clock this often without yielding. */
const MAX_READINGS_A_TURN = 100_000;

/** One process, with its own clocks and timers, and the ways in which they can go wrong. */
export class Host {
  readonly name: string;
  readonly runtime: Runtime;
  alive = true;
  /** Timers that were set through `runtime`, and have neither fired nor been cancelled. */
  timers = 0;
  /** The furthest that a reading of the wall clock has been below an earlier one. */
  steppedBackMs = 0;
  /** The furthest that a reading has been ahead of true time. */
  mostAheadMs = 0;
  /** The longest that the store's time has taken to reach it. */
  slowestAnswerMs = 0;
  lastReadingMs: number = Number.NaN;
  /** Whether the store is out of its reach before this time. */
  cutOffUntilMs = 0;
  readonly #world: World;
  readonly #startedAtMs: number;
  #wall: { readonly sinceMs: number; readonly showedMs: number; readonly rate: number };
  #highestReadingMs = Number.NEGATIVE_INFINITY;
  #monotonic: { readonly sinceMs: number; readonly showedMs: number };
  #pausedUntilMs = 0;
  /** A process that blocks runs ahead of the world, and is then paused until the world has caught up. */
  #blockedUntilMs = 0;
  #suspendedMs = 0;
  #readings = 0;

  constructor(world: World, name: string) {
    this.name = name;
    this.#world = world;
    this.#startedAtMs = world.nowMs;
    this.#wall = { sinceMs: world.nowMs, showedMs: world.nowMs, rate: 1 };
    this.#monotonic = { sinceMs: world.nowMs, showedMs: 0 };
    this.runtime = {
      wallMs: () => this.#readWall(),
      monotonicMs: () => this.#monotonicMs(),
      setTimer: (ms, callback) => this.#setTimer(ms, callback),
      afterYield: (callback) => void Promise.resolve().then(callback),
      block: (ms) => {
        this.#blockedUntilMs = this.nowMs + ms;
      },
      random: () => world.random.fraction(),
      nonce: () => world.nonce(),
    };
  }

  /** True time, as far as this process has got. */
  get nowMs(): number {
    return Math.max(this.#world.nowMs, this.#blockedUntilMs);
  }

  /** What the wall clock shows, without counting as a reading. */
  get clockMs(): number {
    const { sinceMs, showedMs, rate } = this.#wall;
    return Math.floor(showedMs + (this.nowMs - sinceMs) * rate);
  }

  /** For how long its monotonic clock has stood still in all. */
  get monotonicLostMs(): number {
    return this.nowMs - this.#startedAtMs - this.#monotonicMs();
  }

  /** Runs `action` in this process, once it is not paused, unless it has died. */
  after(ms: number, action: () => void): void {
    this.#world.at(this.nowMs + ms, () => this.#enter(action));
  }

  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  /** Sets the wall clock to true time plus `skewMs`. From there it runs at `rate`; 0 freezes it. */
  setClock(skewMs: number, rate = 1): void {
    this.#wall = { sinceMs: this.nowMs, showedMs: this.nowMs + skewMs, rate };
  }

  /** As `SIGSTOP` does: both clocks go on. */
  pause(ms: number): void {
    this.#pausedUntilMs = Math.max(this.#pausedUntilMs, this.#world.nowMs + ms);
  }

  /** The process goes on running, and its timers firing. */
  stopMonotonic(ms: number): void {
    const sinceMs = Math.max(this.#monotonic.sinceMs, this.nowMs + ms);
    this.#monotonic = { sinceMs, showedMs: this.#monotonicMs() };
  }

  /** As a frozen VM is: paused, with monotonic time and timers standing still. */
  suspend(ms: number): void {
    if (this.#pausedUntilMs > this.#world.nowMs) return;
    this.pause(ms);
    this.stopMonotonic(ms);
    this.#suspendedMs += ms;
  }

  #enter(action: () => void): void {
    if (!this.alive) return;
    const world = this.#world;
    const freeAtMs = Math.max(this.#pausedUntilMs, this.#blockedUntilMs);
    if (freeAtMs > world.nowMs) {
      world.at(freeAtMs, () => this.#enter(action));
      return;
    }
    this.#readings = 0;
    // Its promises cannot settle inside another's synchronous call, and they must before it runs again.
    if (world.heldUpUntilMs !== undefined) this.#pausedUntilMs = world.heldUpUntilMs;
    action();
  }

  #monotonicMs(): number {
    return this.#monotonic.showedMs + Math.max(0, this.nowMs - this.#monotonic.sinceMs);
  }

  #readWall(): number {
    if (++this.#readings > MAX_READINGS_A_TURN) {
      this.#world.fail("progress", `${this.name} spins on its clock`);
      throw new Error("Stopped by the simulator.");
    }
    const { clockMs } = this;
    this.lastReadingMs = clockMs;
    this.mostAheadMs = Math.max(this.mostAheadMs, clockMs - this.nowMs);
    this.#highestReadingMs = Math.max(this.#highestReadingMs, clockMs);
    this.steppedBackMs = Math.max(this.steppedBackMs, this.#highestReadingMs - clockMs);
    this.#world.highestClockMs = Math.max(this.#world.highestClockMs, clockMs);
    return clockMs;
  }

  #setTimer(ms: number, callback: () => void): () => void {
    let suspendedMs = this.#suspendedMs;
    let dueMs = this.nowMs + Math.max(1, ms);
    let pending = true;
    const cancel = () => {
      if (pending) this.timers--;
      pending = false;
      event.action = undefined;
    };
    const fire = () => {
      if (!pending) return;
      dueMs += this.#suspendedMs - suspendedMs;
      suspendedMs = this.#suspendedMs;
      if (dueMs > this.nowMs) {
        event = this.#world.at(dueMs, wake);
        return;
      }
      cancel();
      callback();
    };
    const wake = () => this.#enter(fire);
    let event = this.#world.at(dueMs, wake);
    this.timers++;
    return cancel;
  }
}
