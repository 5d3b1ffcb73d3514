import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { messageOf } from "../core/show.ts";
import { backoffMs } from "../core/wait.ts";
import type { Remote } from "./remote.ts";

const FIRST_PAUSE_MS = 20;
const MAX_PAUSE_MS = 1000;
/** How long a call waits to hear which store the other servers are on. An answer that comes later still counts. */
const COMPARE_WITHIN_MS = 250;

/**
 * Stays with one server until it fails, then moves to the next, and pauses each time all have failed.
 * Asking again is always safe: the IDs of a reply that was lost are merely never used.
 */
export class Failover {
  readonly #remotes: readonly Remote[];
  readonly #runtime: Runtime;
  /** Each server's latest failure, since the last success of any. */
  readonly #errors = new Map<Remote, unknown>();
  #failures = 0;
  #current = 0;
  #hasCompared = false;
  #mismatch: GraupelError | undefined;

  constructor(remotes: readonly Remote[], runtime: Runtime) {
    this.#remotes = remotes;
    this.#runtime = runtime;
  }

  /** Asks one server once. Resolves to nothing if that failed. One attempt runs at a time. */
  async attempt(count: number): Promise<bigint[] | undefined> {
    const remote = this.#remotes[this.#current] as Remote;
    this.#mismatch = undefined;
    try {
      const ids = await remote.fetch(count);
      if (!this.#hasCompared || this.#strangerTo(remote)) await this.#askOthers(remote);
      const stranger = this.#strangerTo(remote);
      if (stranger) throw mismatch(remote, stranger);
      this.#failures = 0;
      this.#errors.clear();
      return ids;
    } catch (error) {
      if ((error as GraupelError).code === "SETTINGS_MISMATCH") this.#mismatch = error as GraupelError;
      this.#failures++;
      this.#errors.set(remote, error);
      this.#current = (this.#current + 1) % this.#remotes.length;
      return undefined;
    }
  }

  /** After a failed attempt, waits until another is due. It does not keep the process alive. */
  async backOff(): Promise<void> {
    const rounds = this.#failures / this.#remotes.length;
    if (!Number.isInteger(rounds)) return;
    const pauseMs = backoffMs(this.#runtime, rounds, FIRST_PAUSE_MS, MAX_PAUSE_MS);
    await new Promise<void>((resolve) => this.#runtime.setTimer(pauseMs, resolve, true));
  }

  /** After a failed attempt, what no wait will mend. One server alone that refuses the token may be ahead in a rotation. */
  get refusal(): GraupelError | undefined {
    const refusesToken = (remote: Remote) => (this.#errors.get(remote) as GraupelError)?.code === "UNAUTHORIZED";
    if (!this.#remotes.every(refusesToken)) return this.#mismatch;
    return new GraupelError("UNAUTHORIZED", `Every server refused this client. ${this.explain()}`);
  }

  /** What each server last did wrong, in sentences. */
  explain(): string {
    if (this.#errors.size === 0) return `${this.#remotes[this.#current]?.url}: no answer yet.`;
    return [...this.#errors].map(([{ url }, error]) => `${url}: ${messageOf(error)}.`).join(" ");
  }

  close(): void {
    for (const remote of this.#remotes) remote.close();
  }

  /** A server that was last heard to be on another store or namespace. */
  #strangerTo({ origins }: Remote): Remote | undefined {
    if (origins.length === 0) return undefined;
    return this.#remotes.find((other) => other.origins.length > 0 && !other.origins.some((it) => origins.includes(it)));
  }

  async #askOthers(remote: Remote): Promise<void> {
    this.#hasCompared = true;
    const answers = this.#remotes.filter((other) => other !== remote).map((other) => other.fetch(1));
    const late = new Promise<void>((resolve) => this.#runtime.setTimer(COMPARE_WITHIN_MS, resolve, true));
    await Promise.race([Promise.allSettled(answers), late]);
  }
}

function mismatch(one: Remote, other: Remote): GraupelError {
  return new GraupelError(
    "SETTINGS_MISMATCH",
    `${one.url} and ${other.url} are on different stores or namespaces, so their IDs can collide. Give all of a client's servers the same --store and --namespace.`,
  );
}
