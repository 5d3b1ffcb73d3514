import { checkInteger, checkOptions, checkSignal } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { showDuration } from "../core/show.ts";
import { aborted, type CallOptions } from "../core/wait.ts";
import { WaitQueue } from "../core/wait-queue.ts";
import type { IdClient } from "./api.ts";
import type { Failover } from "./failover.ts";
import { PrefetchBuffer } from "./prefetch-buffer.ts";
import { MAX_COUNT } from "./protocol.ts";

interface ClientSettings {
  readonly timeoutMs: number;
  /** How many IDs to keep at hand, and for how long. Both are 0 without prefetch. */
  readonly count: number;
  readonly maxAgeMs: number;
}

interface WaitingCall {
  readonly ids: bigint[];
  readonly count: number;
  readonly startMs: number;
}

/** Keeps one request in flight, and asks in the next for all that the waiting calls need. */
export class Client implements IdClient {
  readonly #servers: Failover;
  readonly #runtime: Runtime;
  readonly #settings: ClientSettings;
  readonly #buffer: PrefetchBuffer;
  readonly #waiting: WaitQueue<WaitingCall, bigint[]>;
  #fetching = false;
  #closed = false;

  constructor(servers: Failover, runtime: Runtime, settings: ClientSettings) {
    this.#servers = servers;
    this.#runtime = runtime;
    this.#settings = settings;
    this.#buffer = new PrefetchBuffer(settings.maxAgeMs);
    const { timeoutMs } = settings;
    const timedOut = () =>
      new GraupelError(
        "SERVER_UNAVAILABLE",
        `No server gave an ID in ${showDuration(timeoutMs)}. ${servers.explain()}`,
      );
    this.#waiting = new WaitQueue({
      runtime,
      deadline: { timeoutMs, timedOut },
      overloaded: (limit) => `${limit} calls wait for a server. ${servers.explain()}`,
    });
  }

  async next(options?: CallOptions): Promise<bigint> {
    const ids = this.#take(1, options);
    return (Array.isArray(ids) ? ids : await ids)[0] as bigint;
  }

  async nextString(options?: CallOptions): Promise<string> {
    return String(await this.next(options));
  }

  async nextMany(count: number, options?: CallOptions): Promise<bigint[]> {
    return this.#take(checkInteger("count", count, 0, MAX_COUNT), options);
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#waiting.rejectAll(closed());
    this.#servers.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #take(count: number, options: CallOptions | undefined): bigint[] | Promise<bigint[]> {
    const signal = options === undefined ? undefined : checkSignal(checkOptions("A call", options, ["signal"]).signal);
    if (signal?.aborted) throw aborted(signal);
    if (this.#closed) throw closed();
    const ids: bigint[] = [];
    const startMs = this.#runtime.monotonicMs();
    // The buffer is empty while any call waits, so this jumps no queue.
    const result = this.#buffer.take(ids, count, startMs) ? ids : this.#waiting.join({ ids, count, startMs }, signal);
    if (!this.#fetching && this.#isShort()) void this.#fetch();
    return result;
  }

  #isShort(): boolean {
    return this.#waiting.size > 0 || (this.#settings.count > 0 && this.#buffer.size <= this.#settings.count / 2);
  }

  /** Goes on while calls wait. A prefetch that nobody waits for gets one attempt. */
  async #fetch(): Promise<void> {
    this.#fetching = true;
    // Lets the other calls of this turn of the event loop join.
    await undefined;
    for (let wanted = this.#isShort(); wanted && !this.#closed; wanted = this.#waiting.size > 0) {
      const askedMs = this.#runtime.monotonicMs();
      const ids = await this.#servers.attempt(this.#shortfall());
      if (ids !== undefined) {
        this.#buffer.add(ids, askedMs);
        this.#serve();
        continue;
      }
      const { refusal } = this.#servers;
      if (refusal) this.#waiting.rejectAll(refusal);
      await this.#servers.backOff();
    }
    this.#fetching = false;
  }

  #shortfall(): number {
    let shortfall = Math.max(0, this.#settings.count - this.#buffer.size);
    for (const { request } of this.#waiting) {
      shortfall += request.count - request.ids.length;
      if (shortfall >= MAX_COUNT) return MAX_COUNT;
    }
    return shortfall;
  }

  #serve(): void {
    for (const { request, resolve } of this.#waiting) {
      if (!this.#buffer.take(request.ids, request.count, request.startMs)) return;
      resolve(request.ids);
    }
  }
}

function closed(): GraupelError {
  return new GraupelError("CLOSED", "This client is closed. Close it last, after whatever still asks for IDs.");
}
