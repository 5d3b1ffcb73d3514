// The connections of one store: few, opened on demand, and dropped at the first sign of trouble.
import { GraupelError } from "../../core/errors.ts";
import { systemRuntime } from "../../core/runtime.ts";
import { storeClosed } from "../contract.ts";
import { ConnectionLifetime } from "./lifetime.ts";

export interface PoolOptions<Connection> {
  /** Opens one connection. Its sockets must not keep the process alive, and must go when `lifetime` ends. */
  dial(lifetime: ConnectionLifetime): Promise<Connection>;
  readonly maxConnections: number;
  readonly callsPerConnection: number;
  /** A connection from the caller's own pool, which goes back after each call. */
  readonly borrowed?: boolean;
}

interface Slot<Connection> {
  readonly lifetime: ConnectionLifetime;
  readonly ready: Promise<Connection>;
  calls: number;
  cancelIdle?: () => void;
}

interface Waiter<Connection> {
  start(slot: Slot<Connection>): void;
  fail(error: unknown): void;
}

/** Longer than the gap between renewals, and shorter than a NAT's memory. */
const IDLE_MS = 60_000;
/** A generator's few calls share one connection, so that a fleet of N processes holds N. */
const WAITERS_TO_GROW = 4;
const MAX_WAITERS = 100_000;

export class Pool<Connection> {
  readonly #plan: PoolOptions<Connection>;
  readonly #timeoutMs: number;
  readonly #timedOut: () => GraupelError;
  readonly #slots = new Set<Slot<Connection>>();
  readonly #waiters = new Set<Waiter<Connection>>();
  #closed = false;

  constructor(plan: PoolOptions<Connection>, timeoutMs: number, timedOut: () => GraupelError) {
    this.#plan = plan;
    this.#timeoutMs = timeoutMs;
    this.#timedOut = timedOut;
  }

  /** Runs `work` in its turn, unless `signal` fires before that. */
  use<T>(signal: AbortSignal, work: (connection: Connection, lifetime: ConnectionLifetime) => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.#closed) throw storeClosed();
      if (this.#waiters.size >= MAX_WAITERS) {
        throw new GraupelError("OVERLOADED", `${MAX_WAITERS} calls already wait for this store. Make fewer at once.`);
      }
      signal.throwIfAborted();
      const waiter: Waiter<Connection> = {
        start: (slot) => resolve(this.#run(slot, work)),
        fail: reject,
      };
      this.#waiters.add(waiter);
      this.#serve();
      if (!this.#waiters.has(waiter)) return;
      signal.addEventListener("abort", () => this.#waiters.delete(waiter) && reject(signal.reason));
    });
  }

  close(): void {
    this.#closed = true;
    this.#failWaiters(storeClosed());
    for (const { lifetime, calls } of this.#slots) lifetime.end(calls > 0 ? storeClosed() : undefined);
  }

  #serve(): void {
    for (const waiter of this.#waiters) {
      const slot = [...this.#slots].find(({ calls }) => calls < this.#plan.callsPerConnection) ?? this.#grow();
      if (!slot) return;
      this.#waiters.delete(waiter);
      waiter.start(slot);
    }
  }

  #grow(): Slot<Connection> | undefined {
    const { size } = this.#slots;
    if (size >= this.#plan.maxConnections || this.#waiters.size < size * WAITERS_TO_GROW) return undefined;
    const lifetime = new ConnectionLifetime();
    const slot: Slot<Connection> = { lifetime, ready: this.#plan.dial(lifetime), calls: 0 };
    this.#slots.add(slot);
    lifetime.onEnd(() => {
      this.#slots.delete(slot);
      slot.cancelIdle?.();
    });
    lifetime.race(slot.ready).catch((error) => {
      lifetime.end(error);
      // Else each would dial in turn, and try a wrong password a thousand times.
      if (this.#slots.size === 0) this.#failWaiters(error);
    });
    return slot;
  }

  async #run<T>(
    slot: Slot<Connection>,
    work: (connection: Connection, lifetime: ConnectionLifetime) => Promise<T>,
  ): Promise<T> {
    const { lifetime } = slot;
    slot.calls++;
    slot.cancelIdle?.();
    // The connection's own deadline. The caller's includes the queue, which says nothing of the connection's health.
    const cancel = systemRuntime.setTimer(this.#timeoutMs, () => lifetime.end(this.#timedOut()));
    try {
      return await lifetime.race(work(await lifetime.race(slot.ready), lifetime));
    } finally {
      cancel();
      if (--slot.calls === 0 && lifetime.open) {
        if (this.#plan.borrowed) lifetime.end();
        else slot.cancelIdle = systemRuntime.setTimer(IDLE_MS, lifetime.end, true);
      }
      this.#serve();
    }
  }

  #failWaiters(error: unknown): void {
    for (const waiter of this.#waiters) waiter.fail(error);
    this.#waiters.clear();
  }
}
