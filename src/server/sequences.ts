// The sequences that the operator listed, and a cap on the scopes that callers can add to them.
import { GraupelError } from "../core/errors.ts";
import { systemRuntime } from "../core/runtime.ts";
import { show, showDuration } from "../core/show.ts";
import { type CallOptions, withDeadline } from "../core/wait.ts";
import type { Platform } from "../namespace/options.ts";
import type { SequenceHandle } from "../sequence/handles.ts";
import type { Counter, SequenceStatus } from "../sequence/index.ts";
import { counterKey } from "../sequence/keys.ts";
import { openSequenceOn } from "../sequence/open.ts";
import type { Store } from "../stores/contract.ts";
import { MAX_WAIT_MS } from "./limits.ts";
import type { ServerSettings } from "./settings.ts";

/** How many admitted scopes are remembered, and how many may be waiting for the store's word. */
const MAX_REMEMBERED_SCOPES = 10_000;

/** Each call settles within `MAX_WAIT_MS`. Calls on one counter reach it in the order that they were made. */
export class Sequences {
  readonly #settings: ServerSettings;
  readonly #store: Store;
  readonly #open = new Map<string, SequenceHandle>();
  /** By key, oldest first. */
  readonly #admitted = new Set<string>();
  readonly #admitting = new Map<string, Promise<void>>();

  constructor(settings: ServerSettings, store: Store) {
    this.#settings = settings;
    this.#store = store;
  }

  /** Creates those that the store lacks. If it throws, `close()` is still due. */
  async open(platform: Platform, signal: AbortSignal): Promise<void> {
    const { generator, namespace, sequences, afterFailover, emit } = this.#settings;
    const { timeoutMs, waitForStore } = generator;
    const shared = { store: this.#store, namespace, timeoutMs, waitForStore, afterFailover, signal, onEvent: emit };
    for (const [name, mode] of sequences) {
      this.#open.set(name, await openSequenceOn(platform, { ...shared, name, strict: mode === "strict" }));
    }
  }

  statuses(): SequenceStatus[] {
    return [...this.#open.values()].map((sequence) => sequence.status());
  }

  nextMany(name: string, scope: unknown, count: number): Promise<bigint[]> {
    return this.#draw(name, scope, (counter, options) => counter.nextMany(count, options));
  }

  /** Takes `count` consecutive integers, and gives the last, as Redis's INCRBY does. */
  async increment(name: string, scope: string | undefined, count: number): Promise<bigint> {
    if (this.#settings.sequences.get(name) === "block") {
      const message = `Sequence ${show(name)} is in block mode, and INCR promises order. Draw from it over HTTP.`;
      throw new GraupelError("SETTINGS_MISMATCH", message);
    }
    // The caller would take the integers between our values for its own, and they are another shard's.
    const step = this.#open.get(name)?.step ?? 1n;
    if (count > 1 && step > 1n) {
      throw new GraupelError(
        "SETTINGS_MISMATCH",
        `Sequence ${show(name)} has a step of ${step}. Use INCR, not INCRBY.`,
      );
    }
    return (await this.#draw(name, scope, (counter, options) => counter.nextRange(count, options))).last;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#open.values()].map((sequence) => sequence.close()));
  }

  async #draw<T>(
    name: string,
    scope: unknown,
    take: (counter: Counter, options: CallOptions) => Promise<T>,
  ): Promise<T> {
    const sequence = this.#open.get(name);
    if (sequence === undefined) {
      const message = `This server has no sequence ${show(name)}. Its operator lists them, with --sequences.`;
      throw new GraupelError("NOT_FOUND", message);
    }
    const counter = scope === undefined ? sequence : sequence.scope(scope as string);
    const admission = scope === undefined ? undefined : this.#admit(name, scope as string);
    return withDeadline(systemRuntime, { timeoutMs: MAX_WAIT_MS, timedOut }, async (signal) => {
      await admission;
      return take(counter, { signal });
    });
  }

  /** Calls on one scope share a look-up, so that a new one counts once. */
  #admit(name: string, scope: string): Promise<void> | undefined {
    const key = counterKey({ namespace: this.#settings.namespace, name }, scope);
    if (this.#admitted.has(key)) return undefined;
    if (!this.#admitting.has(key)) {
      if (this.#admitting.size >= MAX_REMEMBERED_SCOPES) {
        throw new GraupelError("OVERLOADED", `${MAX_REMEMBERED_SCOPES} scopes are waiting for the store.`);
      }
      const admission = this.#lookUp(key, scope).finally(() => this.#admitting.delete(key));
      this.#admitting.set(key, admission);
    }
    return this.#admitting.get(key);
  }

  async #lookUp(key: string, scope: string): Promise<void> {
    const { maxNewScopes, mayStartScope } = this.#settings;
    if ((await this.#store.get(key)) === undefined && !(await mayStartScope(key))) {
      const message = `Scope ${show(scope)} is new, and this server starts at most ${maxNewScopes}. Its operator can raise --max-new-scopes.`;
      throw new GraupelError("LIMIT_EXCEEDED", message);
    }
    if (this.#admitted.add(key).size > MAX_REMEMBERED_SCOPES) {
      const [oldest] = this.#admitted;
      this.#admitted.delete(oldest as string);
    }
  }
}

function timedOut(): GraupelError {
  return new GraupelError("STORE_UNAVAILABLE", `The store gave no values in ${showDuration(MAX_WAIT_MS)}.`);
}
