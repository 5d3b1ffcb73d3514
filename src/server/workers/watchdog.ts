// Kills a worker whose event loop has stopped. A busy one still answers, since the scheduler keeps each round short.
import { showDuration } from "../../core/show.ts";
import type { Child } from "./child.ts";

export const CHECK_MS = 1000;
const SUSPECT_AFTER_CHECKS = 3;
const KILL_AFTER_CHECKS = 10;
/** Many workers that load at once on few cores are slow, and have no callers yet. */
const LOAD_WITHIN_CHECKS = 60;

/** It counts checks and reads no clock. So a pause of the whole machine, however long, counts as one check. */
export class Watchdog {
  /** Resolves once it has killed the worker, with why. */
  readonly killed: Promise<string>;
  readonly #child: Child;
  #onKill: (how: string) => void = () => {};
  #loaded = false;
  #unanswered = 0;

  constructor(child: Child) {
    this.#child = child;
    this.killed = new Promise((resolve) => {
      this.#onKill = resolve;
    });
    // Any message will do, since an answer can be behind thousands of lines for the log.
    child.process.on("message", () => {
      this.#unanswered = 0;
    });
  }

  get suspects(): boolean {
    return this.#unanswered >= SUSPECT_AFTER_CHECKS;
  }

  /** Notes that the worker takes calls from now on. */
  loaded(): void {
    this.#loaded = true;
  }

  /** Due every `CHECK_MS`. */
  check(someWorkerHangs: boolean): void {
    const limit = this.#loaded ? KILL_AFTER_CHECKS : LOAD_WITHIN_CHECKS;
    if (this.#unanswered++ >= limit) {
      this.#child.process.kill("SIGKILL");
      this.#onKill(`did not answer for ${showDuration(limit * CHECK_MS)}, and was killed`);
    } else if (this.#loaded) this.#child.channel.call("check", someWorkerHangs).catch(() => {});
  }
}
