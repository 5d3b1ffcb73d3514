// Which scopes callers may draw from: those that the store holds, and as many new ones as the operator allows.
import { GraupelError } from "../core/errors.ts";
import { systemRuntime } from "../core/runtime.ts";
import { show, showDuration } from "../core/show.ts";
import { WaitQueue } from "../core/wait-queue.ts";
import { run } from "../records/run.ts";
import { get } from "../records/steps.ts";
import type { Store } from "../stores/contract.ts";
import { MAX_LOOK_UP_WAIT_MS, MAX_LOOK_UPS } from "./limits.ts";
import type { ServerSettings } from "./settings.ts";

const MAX_REMEMBERED_SCOPES = 10_000;

const NO_TURN = new GraupelError(
  "OVERLOADED",
  `The scope waited ${showDuration(MAX_LOOK_UP_WAIT_MS)} to be looked up. Callers name new scopes faster than the store answers.`,
);

/** Anybody can make up scopes, so look-ups queue here, and not at the store before the calls on scopes that exist. */
export class Admission {
  readonly #settings: ServerSettings;
  readonly #store: Store;
  /** By key, oldest first. */
  readonly #admitted = new Set<string>();
  readonly #admitting = new Map<string, Promise<void>>();
  readonly #queue = new WaitQueue<string, string | undefined>({
    runtime: systemRuntime,
    deadline: { timeoutMs: MAX_LOOK_UP_WAIT_MS, timedOut: () => NO_TURN },
    overloaded: (limit) => `${limit} scopes are waiting to be looked up.`,
  });
  #lookUps = 0;

  constructor(settings: ServerSettings, store: Store) {
    this.#settings = settings;
    this.#store = store;
  }

  /** Calls on one scope share a look-up, so that a new one counts once. @throws `LIMIT_EXCEEDED`, `OVERLOADED` */
  admit(key: string, scope: string): Promise<void> | undefined {
    if (this.#admitted.has(key)) return undefined;
    if (!this.#admitting.has(key)) {
      const admission = this.#decide(key, scope).finally(() => this.#admitting.delete(key));
      this.#admitting.set(key, admission);
    }
    return this.#admitting.get(key);
  }

  async #decide(key: string, scope: string): Promise<void> {
    const { maxNewScopes, mayStartScope } = this.#settings;
    const record = this.#queue.join(key, undefined);
    this.#serve();
    if ((await record) === undefined && !(await mayStartScope(key))) {
      const message = `Scope ${show(scope)} is new, and this server starts at most ${maxNewScopes}. Its operator can raise --max-new-scopes.`;
      throw new GraupelError("LIMIT_EXCEEDED", message);
    }
    if (this.#admitted.add(key).size > MAX_REMEMBERED_SCOPES) {
      const [oldest] = this.#admitted;
      this.#admitted.delete(oldest as string);
    }
  }

  #serve(): void {
    for (const { request: key, resolve } of this.#queue) {
      if (this.#lookUps === MAX_LOOK_UPS) return;
      this.#lookUps++;
      // With a lease's priority, a steady stream of look-ups would keep every sequence from the store.
      resolve(
        run(get(key), this.#store, systemRuntime, { lowPriority: true }).finally(() => {
          this.#lookUps--;
          this.#serve();
        }),
      );
    }
  }
}
