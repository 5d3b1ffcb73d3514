// All the counters that one client has open under one name: its own, and a bounded number of scopes.
import { GraupelError } from "../core/errors.ts";
import { sleep, withDeadline } from "../core/wait.ts";
import { run, syncCallsOf } from "../records/run.ts";
import type { Sizing } from "./block-buffer.ts";
import { Fetcher, type SequenceContext } from "./fetcher.ts";
import { LoopProbe } from "./loop-probe.ts";

export interface SequenceClientSettings {
  readonly sizing: Sizing;
  readonly scopeSizing: Sizing;
  readonly maxScopes: number;
}

/** A scope that is fetching cannot be evicted, so this many may be in memory whatever `maxScopes` says. */
const MIN_FETCHING_LIMIT = 10_000;
const CLOSE_TIMEOUT_MS = 5000;
const CLOSE_LANES = 8;
/** An embedded store answers on the spot, so a close must give the event loop, and with it the deadline, a turn. */
const CLOSE_TURN_MS = 20;

export class SequenceClient {
  readonly context: SequenceContext;
  readonly own: Fetcher;
  /** An embedded store answers on the spot, and needs none. */
  readonly probe: LoopProbe | undefined;
  readonly #settings: SequenceClientSettings;
  readonly #release: () => Promise<void>;
  /** Least recently used first. */
  readonly #scopes = new Map<string, Fetcher>();
  #closing: Promise<void> | undefined;

  constructor(context: SequenceContext, settings: SequenceClientSettings, release: () => Promise<void>) {
    this.context = context;
    this.own = new Fetcher(context, undefined, settings.sizing);
    this.probe = syncCallsOf(context.store) === undefined ? new LoopProbe(context.runtime) : undefined;
    this.#settings = settings;
    this.#release = release;
    context.detector.onInvalidated = () => {
      for (const { buffer } of this.#all()) buffer.drop();
    };
  }

  /** Good until the caller yields. @throws `OVERLOADED` */
  fetcher(scope: string | undefined): Fetcher {
    if (scope === undefined) return this.own;
    // Copied, since text that was cut from a larger one keeps all of that alive.
    const fetcher = this.#scopes.get(scope) ?? this.#admit(Buffer.from(scope).toString());
    this.#touch(fetcher);
    return fetcher;
  }

  get scopes(): number {
    return this.#scopes.size;
  }

  /** For a clone of this process, which has no claim to what the original held or sent. */
  forget(): void {
    for (const fetcher of this.#all()) fetcher.forget();
  }

  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  #admit(scope: string): Fetcher {
    const { maxScopes, scopeSizing } = this.#settings;
    const limit = Math.max(maxScopes, MIN_FETCHING_LIMIT);
    const fetching = this.context.counts.fetching - Number(this.own.fetching);
    if (fetching >= limit) {
      throw new GraupelError(
        "OVERLOADED",
        `This process is overloaded: ${limit} scopes wait for values. Await some, or raise maxScopes.`,
      );
    }
    const room = Math.max(maxScopes - 1, fetching);
    for (const [oldest, fetcher] of this.#scopes) {
      if (this.#scopes.size <= room) break;
      if (fetcher.fetching) this.#touch(fetcher);
      else this.#scopes.delete(oldest);
    }
    return new Fetcher(this.context, scope, scopeSizing);
  }

  #touch(fetcher: Fetcher): void {
    const scope = fetcher.scope as string;
    this.#scopes.delete(scope);
    this.#scopes.set(scope, fetcher);
  }

  #all(): Fetcher[] {
    return [...this.#scopes.values(), this.own];
  }

  async #close(): Promise<void> {
    const { store, runtime, id, emit } = this.context;
    const fetchers = this.#all();
    const closed = closedError(id.name);
    this.#scopes.clear();
    await Promise.all(fetchers.map((fetcher) => fetcher.stop(closed)));

    const timeoutMs = CLOSE_TIMEOUT_MS;
    const timedOut = () => new GraupelError("STORE_UNAVAILABLE", `The store took over ${timeoutMs / 1000} s.`);
    let failure: GraupelError | undefined;
    const embedded = syncCallsOf(store) !== undefined;
    // The most recently used go first, since there may not be time for all.
    const lane = async (signal: AbortSignal) => {
      let turnedMs = runtime.monotonicMs();
      for (let next = fetchers.pop(); next !== undefined && failure === undefined; next = fetchers.pop()) {
        await run(next.handBack(), store, runtime, { signal });
        if (embedded && fetchers.length > 0 && runtime.monotonicMs() - turnedMs > CLOSE_TURN_MS) {
          await sleep(runtime, 0);
          turnedMs = runtime.monotonicMs();
        }
      }
    };
    await Promise.all(
      Array.from({ length: embedded ? 1 : Math.min(CLOSE_LANES, fetchers.length) }, () =>
        withDeadline(runtime, { timeoutMs, timedOut }, lane).catch((error) => {
          failure ??= error;
        }),
      ),
    );
    // A halt has raised its own alarm.
    if (failure !== undefined && failure.code !== "STORE_FORGOT") {
      const message = `Sequence "${id.name}" could not hand back its unused values, which leaves a gap. ${failure.message}`;
      emit({ type: "close-failed", level: "warn", message, sequence: id.name, error: failure.toJSON() });
    }
    await this.#release();
  }
}

export function closedError(name: string): GraupelError {
  return new GraupelError("CLOSED", `Sequence "${name}" is closed.`);
}
