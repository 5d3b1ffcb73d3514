import type { Runtime } from "../core/runtime.ts";
import { showDuration, showTime } from "../core/show.ts";
import { now, type Steps, term } from "../records/steps.ts";
import type { Term } from "../stores/contract.ts";
import { NO_TERM } from "./meta.ts";

export const DEFAULT_MAX_SKEW_MS = 10_000;
const READING_LASTS_MS = 60_000;
/** More than a slewing time daemon moves the wall clock in that time. */
export const JUMP_MS = 1000;

interface ClockReading {
  readonly storeMs: number;
  /** When the answer came, on the monotonic clock and on the host's. */
  readonly atMs: number;
  readonly atWallMs: number;
  readonly roundTripMs: number;
}

/** The store's clock, without asking each time: its last reading plus monotonic time. It errs on the early side. */
export class StoreClock {
  readonly #runtime: Runtime;
  #reading: ClockReading | undefined;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  /** The host's own, for a store that has no clock. */
  get nowMs(): number {
    const reading = this.#reading;
    if (reading === undefined) return this.#runtime.wallMs();
    return Math.floor(reading.storeMs + this.#runtime.monotonicMs() - reading.atMs);
  }

  /** By how much `nowMs` may be early: the store read its clock at some moment of a round trip. */
  get errorMs(): number {
    return this.#reading?.roundTripMs ?? 0;
  }

  get ageMs(): number {
    return this.#runtime.monotonicMs() - (this.#reading?.atMs ?? Number.NEGATIVE_INFINITY);
  }

  /** A wall clock that has jumped may mean that the monotonic one stood still, as it does while a host is suspended. */
  get isStale(): boolean {
    if (this.#reading === undefined) return true;
    const { ageMs } = this;
    const jumpMs = this.#runtime.wallMs() - this.#reading.atWallMs - ageMs;
    return ageMs < 0 || ageMs > READING_LASTS_MS || Math.abs(jumpMs) > JUMP_MS;
  }

  /** Returns whether the store has a clock. */
  *read(): Steps<boolean> {
    const askedAtMs = this.#runtime.monotonicMs();
    const storeMs = yield* now();
    if (storeMs !== undefined) this.#note(storeMs, askedAtMs);
    return storeMs !== undefined;
  }

  /**
   * Asks the server for its term, and takes its time with that, so that no earlier term's clock counts any more. A store
   * that has no term is given one that never ends.
   */
  *readTerm(previous: string | undefined): Steps<Term> {
    const askedAtMs = this.#runtime.monotonicMs();
    const server = yield* term(previous === NO_TERM ? undefined : previous);
    if (server === undefined) yield* this.read();
    else this.#note(server.nowMs, askedAtMs);
    const noTerm = { id: NO_TERM, continues: true, volatile: false, unguarded: true };
    return { ...(server ?? noTerm), nowMs: Math.floor(server?.nowMs ?? this.nowMs) };
  }

  /** Takes a reading that has just come. `askedAtMs` is on the monotonic clock. */
  #note(storeMs: number, askedAtMs: number): void {
    const atMs = this.#runtime.monotonicMs();
    this.#reading = { storeMs, atMs, atWallMs: this.#runtime.wallMs(), roundTripMs: atMs - askedAtMs };
  }

  compare(hostMs: number): Clocks {
    const storeMs = this.nowMs;
    return { hostMs, storeMs, skewMs: Math.max(storeMs - hostMs, hostMs - storeMs - Math.ceil(this.errorMs) - 1, 0) };
  }
}

export interface Clocks {
  readonly hostMs: number;
  /** An embedded store has no clock of its own. */
  readonly storeMs: number | undefined;
  /** How far apart the two surely are: the store may have read its clock at any moment of the round trip. */
  readonly skewMs: number;
}

/** Compares this host's wall clock with the store's. */
export function* readClocks(runtime: Runtime): Steps<Clocks> {
  const clock = new StoreClock(runtime);
  const hasClock = yield* clock.read();
  const clocks = clock.compare(runtime.wallMs());
  return hasClock ? clocks : { ...clocks, storeMs: undefined };
}

export function showClocks({ hostMs, storeMs = hostMs, skewMs }: Clocks): string {
  return `This host's clock shows ${showTime(hostMs)} and the store's ${showTime(storeMs)}: ${showDuration(skewMs)} apart.`;
}
