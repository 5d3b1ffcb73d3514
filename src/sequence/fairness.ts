// Compare-and-swap is not fair. The last winner knows the record and swaps at once; a loser has to read it first, and
// finds it changed every time. So a client that sees others drawing from its counter waits a few round trips after each
// win, and busy clients come to take turns. Uniqueness and order never depend on any of this.
import type { Runtime } from "../core/runtime.ts";
import type { Steps } from "../records/steps.ts";
import type { PauseRequests } from "./pause-requests.ts";

/** Enough for a handful of busy clients to go in turn. More than that settle the rest by racing. */
const MAX_WAIT_TRIES = 6;
/** After so many wins with nobody between them, a client takes its rivals to have gone. */
const WINS_TO_BE_ALONE = 4;

export class Fairness {
  /** Swaps lost in a row. */
  losses = 0;
  readonly #requests: PauseRequests;
  readonly #runtime: Runtime;
  readonly #maxWaitMs: number;
  #wins = WINS_TO_BE_ALONE;
  /** Where the last block that this client won ends. */
  #end: bigint | undefined;
  #triedAtMs = 0;
  #losingTryMs = 0;
  #winningTryMs = Number.POSITIVE_INFINITY;
  /** The wait after a win, in winning tries. It grows while clients collide, and shrinks while they do not. */
  #waitTries = 1;
  #waitUntilMs: number | undefined;

  constructor(requests: PauseRequests, runtime: Runtime, maxWaitMs: number) {
    this.#requests = requests;
    this.#runtime = runtime;
    this.#maxWaitMs = maxWaitMs;
  }

  /** Whether a swap from the record that this client last wrote would most likely be lost. */
  get expectsConflict(): boolean {
    return this.#wins < WINS_TO_BE_ALONE && this.losses === 0;
  }

  /** Run before each try. Returns how long to pause instead, for the sake of other clients. */
  *pauseBeforeTry(): Steps<number> {
    const waitMs = this.#waitUntilMs === undefined ? 0 : Math.ceil(this.#waitUntilMs - this.#runtime.monotonicMs());
    this.#waitUntilMs = undefined;
    if (waitMs > 0) return waitMs;
    const pauseMs = yield* this.#requests.exchange(this.losses, this.#losingTryMs);
    this.#triedAtMs = this.#runtime.monotonicMs();
    return pauseMs;
  }

  lost(): void {
    this.losses++;
    this.#losingTryMs = this.#runtime.monotonicMs() - this.#triedAtMs;
  }

  /** The block starts at `first`, and ends before `end`. */
  won(first: bigint, end: bigint): void {
    const nowMs = this.#runtime.monotonicMs();
    // It rises only slowly, or one stall of the store would be waited out several times more.
    this.#winningTryMs = Math.min(nowMs - this.#triedAtMs, 1.25 * this.#winningTryMs + 0.01);
    this.#wins = first === (this.#end ?? first) ? this.#wins + 1 : 1;
    this.#end = end;
    this.#waitTries =
      this.losses > 0 ? Math.min(this.#waitTries + 1, MAX_WAIT_TRIES) : Math.max(0.9 * this.#waitTries, 1);
    this.losses = 0;
    if (this.#wins >= WINS_TO_BE_ALONE) return;
    this.#waitUntilMs = nowMs + Math.min(this.#waitTries * this.#winningTryMs, this.#maxWaitMs);
  }
}
