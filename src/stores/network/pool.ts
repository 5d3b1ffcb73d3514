// The connections of one store: few, opened on demand, and dropped at the first sign of trouble.
import type { GraupelError } from "../../core/errors.ts";
import { systemRuntime } from "../../core/runtime.ts";
import { WaitQueue } from "../../core/wait-queue.ts";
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

type Work<Connection, T> = (connection: Connection, lifetime: ConnectionLifetime) => Promise<T>;

/** Longer than the gap between renewals, and shorter than a NAT's memory. */
const IDLE_MS = 60_000;
/** A generator's few calls share one connection, so that a fleet of N processes holds N. */
const WAITERS_TO_GROW = 4;

/** Stands in for a `Pool` where the caller's driver has its own. No call waits for another, or ends it. */
export function unpooled<Connection>(connection: Connection): Pick<Pool<Connection>, "use" | "close"> {
  let closed = false;
  return {
    use(_, work) {
      if (closed) throw storeClosed();
      return work(connection, new ConnectionLifetime());
    },
    close() {
      closed = true;
    },
  };
}

export class Pool<Connection> {
  readonly #options: PoolOptions<Connection>;
  readonly #timeoutMs: number;
  readonly #timedOut: () => GraupelError;
  readonly #slots = new Set<Slot<Connection>>();
  readonly #waiters = new WaitQueue<Work<Connection, unknown>, unknown>({
    runtime: systemRuntime,
    overloaded: (limit) => `${limit} calls already wait for this store. Make fewer at once.`,
  });
  #closed = false;

  constructor(options: PoolOptions<Connection>, timeoutMs: number, timedOut: () => GraupelError) {
    this.#options = options;
    this.#timeoutMs = timeoutMs;
    this.#timedOut = timedOut;
  }

  /** Runs `work` in its turn, unless `signal` fires before that. */
  use<T>(signal: AbortSignal, work: Work<Connection, T>): Promise<T> {
    if (this.#closed) throw storeClosed();
    const result = this.#waiters.join(work, signal) as Promise<T>;
    this.#serve();
    return result;
  }

  close(): void {
    this.#closed = true;
    this.#waiters.rejectAll(storeClosed());
    for (const { lifetime, calls } of this.#slots) lifetime.end(calls > 0 ? storeClosed() : undefined);
  }

  #serve(): void {
    for (const waiter of this.#waiters) {
      const slot = [...this.#slots].find(({ calls }) => calls < this.#options.callsPerConnection) ?? this.#grow();
      if (!slot) return;
      waiter.resolve(this.#run(slot, waiter.request));
    }
  }

  #grow(): Slot<Connection> | undefined {
    const { size } = this.#slots;
    if (size >= this.#options.maxConnections || this.#waiters.size < size * WAITERS_TO_GROW) return undefined;
    const lifetime = new ConnectionLifetime();
    const slot: Slot<Connection> = { lifetime, ready: this.#options.dial(lifetime), calls: 0 };
    this.#slots.add(slot);
    lifetime.onEnd(() => {
      this.#slots.delete(slot);
      slot.cancelIdle?.();
    });
    lifetime.race(slot.ready).catch((error) => {
      lifetime.end(error);
      // Else each would dial in turn, and try a wrong password a thousand times.
      if (this.#slots.size === 0) this.#waiters.rejectAll(error);
    });
    return slot;
  }

  async #run<T>(slot: Slot<Connection>, work: Work<Connection, T>): Promise<T> {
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
        if (this.#options.borrowed) lifetime.end();
        else slot.cancelIdle = systemRuntime.setTimer(IDLE_MS, lifetime.end, true);
      }
      this.#serve();
    }
  }
}
