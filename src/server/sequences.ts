// The sequences that the operator listed.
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
import { trafficOf } from "../stores/wrapper.ts";
import { Admission } from "./admission.ts";
import { MAX_BUSY_COUNTERS, MAX_WAIT_MS } from "./limits.ts";
import type { ServerSettings } from "./settings.ts";

/** Each call settles within `MAX_WAIT_MS`. Calls on one counter reach it in the order that they were made. */
export class Sequences {
  readonly #settings: ServerSettings;
  readonly #store: Store;
  readonly #open = new Map<string, SequenceHandle>();
  readonly #admission: Admission;
  /** How many calls each counter has under way, by key. */
  readonly #busy = new Map<string, number>();

  constructor(settings: ServerSettings, store: Store) {
    this.#settings = settings;
    this.#store = store;
    this.#admission = new Admission(settings, store);
  }

  /** Whether the store has enough to do. Calls on one counter share a write, so it is counters that load it. */
  get crowded(): boolean {
    return this.#busy.size >= MAX_BUSY_COUNTERS;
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
  increment(name: string, scope: string | undefined, count: number): Promise<bigint> {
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
    return this.#draw(name, scope, async (counter, options) => (await counter.nextRange(count, options)).last);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#open.values()].map((sequence) => sequence.close()));
  }

  /** What it can refuse by itself it throws at once, so that a pipeline of such calls has none under way. */
  #draw<T>(name: string, scope: unknown, take: (counter: Counter, options: CallOptions) => Promise<T>): Promise<T> {
    const sequence = this.#open.get(name);
    if (sequence === undefined) {
      const message = `This server has no sequence ${show(name)}. Its operator lists them, with --sequences.`;
      throw new GraupelError("NOT_FOUND", message);
    }
    const counter = scope === undefined ? sequence : sequence.scope(scope as string);
    const key = counterKey({ namespace: this.#settings.namespace, name }, scope as string | undefined);
    const admission = scope === undefined ? undefined : this.#admission.admit(key, scope as string);
    const askedAtMs = systemRuntime.monotonicMs();
    const timedOut = () => this.#timedOut(askedAtMs);
    this.#countCalls(key, 1);
    return withDeadline(systemRuntime, { timeoutMs: MAX_WAIT_MS, timedOut }, async (signal) => {
      await admission;
      return take(counter, { signal });
    }).finally(() => this.#countCalls(key, -1));
  }

  #countCalls(key: string, change: number): void {
    const calls = (this.#busy.get(key) ?? 0) + change;
    if (calls === 0) this.#busy.delete(key);
    else this.#busy.set(key, calls);
  }

  #timedOut(askedAtMs: number): GraupelError {
    const cause = trafficOf(this.#store, systemRuntime).explainWait(askedAtMs);
    if (cause?.code === "OVERLOADED") return cause;
    return new GraupelError("STORE_UNAVAILABLE", `The store gave no values in ${showDuration(MAX_WAIT_MS)}.`);
  }
}
