import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { showDuration } from "../core/show.ts";
import type { Clock } from "../core/time.ts";
import { type Clocks, JUMP_MS, type StoreClock, showClocks } from "../namespace/store-clock.ts";
import type { Steps } from "../records/steps.ts";
import type { LeaseEvent } from "./events.ts";

/** A slow answer makes the store's clock seem behind. So many times a reading is doubted for that, and taken again. */
const MAX_DOUBTS = 2;
const RECHECK_MS = 1000;

export interface GrantTime {
  /** The earlier of the host's clock and the store's. It says how far a grant may reach, and whether another has ended. */
  readonly grantMs: number;
  /** The time that IDs get: the host's, unless that is too far ahead for a grant to cover. Then it is `grantMs`. */
  readonly idMs: number;
  /** How far the host's clock is ahead of `idMs`. */
  readonly aheadMs: number;
}

/** What the host's clock is held against. */
export interface Reference {
  readonly storeClock: StoreClock;
  readonly maxSkewMs: number;
  readonly emit: (event: LeaseEvent) => void;
}

/**
 * The clock by which grants are made. It is never ahead of the store's, so a takeover can bound every forgotten grant
 * by the servers' clocks alone, whatever the hosts' show.
 */
export class GrantClock {
  readonly #host: Clock;
  readonly #runtime: Runtime;
  readonly #reference: Reference | undefined;
  /** Wall time less monotonic time at the last reading that passed. It changes only when the wall clock jumps. */
  #offsetMs: number | undefined;
  #doubts = 0;
  #alarmed = false;

  /** There is no `reference` for a store that has no clock, or a clock of the caller's own. */
  constructor(host: Clock, runtime: Runtime, reference: Reference | undefined) {
    this.#host = host;
    this.#runtime = runtime;
    this.#reference = reference;
  }

  /** The host's clock, on which no grant may rest. */
  peek(): number {
    return this.#host();
  }

  /** Makes the next reading refuse a host whose clock is far from the store's. */
  distrust(): void {
    this.#offsetMs = undefined;
  }

  /** `toleranceMs` is how far ahead the host may be for IDs to keep its time. @throws `CLOCK_SKEW` */
  *read(toleranceMs: number = Number.POSITIVE_INFINITY): Steps<GrantTime> {
    if (this.#reference === undefined) {
      const hostMs = this.#host();
      return { grantMs: hostMs, idMs: hostMs, aheadMs: 0 };
    }
    const { storeClock } = this.#reference;
    if (this.#needsReading(this.#reference, toleranceMs)) {
      this.#doubts = 0;
      yield* storeClock.read();
    }
    while (this.#doubts < MAX_DOUBTS && this.#mayBeWrong(storeClock, toleranceMs)) {
      this.#doubts++;
      yield* storeClock.read();
    }
    const clocks = storeClock.compare(this.#host());
    const { hostMs, storeMs = hostMs } = clocks;
    const grantMs = Math.min(hostMs, storeMs);
    const idMs = hostMs - grantMs > toleranceMs ? grantMs : hostMs;
    this.#checkSkew(clocks, idMs === hostMs, this.#reference);
    return { grantMs, idMs, aheadMs: hostMs - idMs };
  }

  /** An old reading holds nobody up for long, since the store's clock may have been put right. */
  #needsReading({ storeClock, maxSkewMs }: Reference, toleranceMs: number): boolean {
    const hostMs = this.#host();
    if (storeClock.isStale || storeClock.compare(hostMs).skewMs > maxSkewMs) return true;
    return hostMs - storeClock.nowMs > toleranceMs && storeClock.ageMs > RECHECK_MS;
  }

  /** Whether the host seems too far ahead, and may not be. */
  #mayBeWrong(storeClock: StoreClock, toleranceMs: number): boolean {
    const hostMs = this.#host();
    return hostMs - storeClock.nowMs > toleranceMs && storeClock.compare(hostMs).skewMs <= toleranceMs;
  }

  /** A host that has passed, and whose clock has run steadily since, goes on for as long as a grant can cover its time. */
  #checkSkew(clocks: Clocks, covered: boolean, { maxSkewMs, emit }: Reference): void {
    const offsetMs = clocks.hostMs - this.#runtime.monotonicMs();
    const steady = this.#offsetMs !== undefined && Math.abs(offsetMs - this.#offsetMs) <= JUMP_MS;
    const [skewed, alarmed] = [clocks.skewMs > maxSkewMs, this.#alarmed];
    const explain = () =>
      `${showClocks(clocks)} Fix the one that is wrong: maxSkewMs allows ${showDuration(maxSkewMs)}.`;
    if (skewed && !(steady && covered)) throw new GraupelError("CLOCK_SKEW", explain());
    this.#offsetMs = offsetMs;
    this.#alarmed = skewed;
    if (!skewed || alarmed) return;
    const message = `${explain()} This generator goes on, but no new one can start on this host.`;
    emit({ type: "clock-skew", level: "alarm", message, skewMs: clocks.skewMs });
  }
}
