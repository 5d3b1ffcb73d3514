import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { showDuration } from "../core/show.ts";
import type { Clock } from "../core/time.ts";
import { readClocks, showClocks } from "../namespace/clock-skew.ts";
import type { Steps } from "../records/steps.ts";

/** More than a slewing time daemon moves the wall clock between two renewals. */
const JUMP_MS = 1000;

/**
 * The wall clock, for writing frontiers. Uniqueness does not need it to be right, but a host that is a year ahead
 * would put a node out of use for a year.
 *
 * It asks the store only when it has no reason to trust the host, so a wrong store clock stops no running generator.
 */
export class CheckedClock {
  readonly #clock: Clock;
  readonly #runtime: Runtime;
  readonly #maxSkewMs: number | undefined;
  /** Wall time less monotonic time at the last reading that passed. It changes only when the wall clock jumps. */
  #offsetMs: number | undefined;

  /** Without `maxSkewMs` it checks nothing. */
  constructor(clock: Clock, runtime: Runtime, maxSkewMs: number | undefined) {
    this.#clock = clock;
    this.#runtime = runtime;
    this.#maxSkewMs = maxSkewMs;
  }

  /** A reading that no grant may rest on. */
  peek(): number {
    return this.#clock();
  }

  /** Makes the next reading ask the store. */
  distrust(): void {
    this.#offsetMs = undefined;
  }

  /** @throws `CLOCK_SKEW` */
  *read(): Steps<number> {
    const wallMs = this.#clock();
    const offsetMs = wallMs - this.#runtime.monotonicMs();
    const trusted = this.#offsetMs !== undefined && Math.abs(offsetMs - this.#offsetMs) <= JUMP_MS;
    if (!trusted && this.#maxSkewMs !== undefined) {
      const clocks = yield* readClocks(this.#runtime, wallMs);
      if (clocks.skewMs > this.#maxSkewMs) {
        const remedy = `Fix the one that is wrong: maxSkewMs allows ${showDuration(this.#maxSkewMs)}.`;
        throw new GraupelError("CLOCK_SKEW", `${showClocks(clocks)} ${remedy}`);
      }
    }
    this.#offsetMs = offsetMs;
    return wallMs;
  }
}
