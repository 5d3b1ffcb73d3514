// The connections of one store: few, opened on demand, and dropped at the first sign of trouble.
import type { GraupelError } from "../../core/errors.ts";
import { systemRuntime } from "../../core/runtime.ts";
import { WaitQueue } from "../../core/wait-queue.ts";
import { storeClosed } from "../contract.ts";
import { IdleConnections } from "./idle.ts";
import type { ConnectionLifetime } from "./lifetime.ts";

export interface PoolOptions<Connection> {
  /** Opens one connection. Its sockets must not keep the process alive, and must go when `lifetime` ends. */
  dial(lifetime: ConnectionLifetime): Promise<Connection>;
  /** The default is 1. */
  readonly maxConnections?: number;
  readonly callsPerConnection: number;
  /** A connection from the caller's own pool, which goes back after each call. */
  readonly borrowed?: boolean;
}

interface Slot<Connection> {
  readonly lifetime: ConnectionLifetime;
  readonly ready: Promise<Connection>;
  calls: number;
  /** When it last began a call while it had none, or ended one. */
  heardAtMs: number;
  /** Whether its last call was answered in a fraction of `SILENT_MS`. */
  quick: boolean;
}

type Work<Connection, T> = (connection: Connection, lifetime: ConnectionLifetime) => Promise<T>;

interface Request<Connection> {
  readonly work: Work<Connection, unknown>;
  readonly signal: AbortSignal;
}

/** A generator's few calls share one connection, so that a fleet of N processes holds N. */
const WAITERS_TO_GROW = 4;
/** A connection that has answered nothing for this long may be dead, and a holder's check must get past it. */
const SILENT_MS = 900;

export class ConnectionPool<Connection> {
  readonly idle: IdleConnections = new IdleConnections();
  readonly #options: PoolOptions<Connection>;
  readonly #timeoutMs: number;
  readonly #timedOut: () => GraupelError;
  readonly #slots = new Set<Slot<Connection>>();
  readonly #waiters = new WaitQueue<Request<Connection>, unknown>({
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
    const result = this.#waiters.join({ work, signal }, signal) as Promise<T>;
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
    const needed = this.#waiters.size >= size * WAITERS_TO_GROW || [...this.#slots].every(isSilent);
    if (size >= (this.#options.maxConnections ?? 1) || !needed) return undefined;
    const lifetime = this.idle.newLifetime();
    const slot: Slot<Connection> = {
      lifetime,
      ready: this.#options.dial(lifetime),
      calls: 0,
      heardAtMs: 0,
      quick: false,
    };
    this.#slots.add(slot);
    lifetime.onEnd(() => this.#slots.delete(slot));
    lifetime.race(slot.ready).catch((error) => {
      lifetime.end(error);
      // Else each would dial in turn, and try a wrong password a thousand times.
      if (this.#slots.size === 0) this.#waiters.rejectAll(error);
    });
    return slot;
  }

  async #run(slot: Slot<Connection>, { work, signal }: Request<Connection>): Promise<unknown> {
    const { lifetime } = slot;
    const startMs = systemRuntime.monotonicMs();
    if (slot.calls++ === 0) slot.heardAtMs = startMs;
    this.idle.delete(lifetime);
    let cancel = () => {};
    // A call that is given up still occupies its connection, and no later call may wait behind it for good.
    const onGivenUp = () => {
      // Time in the queue says nothing of the connection's health, so it does not count here.
      const leftMs = startMs + this.#timeoutMs - systemRuntime.monotonicMs();
      // A caller with a shorter deadline must not find the same dead connection when it asks again.
      const looksDead = slot.quick && isSilent(slot) && isTimeout(signal.reason);
      const drop = () => lifetime.end(this.#timedOut());
      if (leftMs <= 0) drop();
      else if (looksDead) lifetime.end(signal.reason.cause ?? signal.reason);
      else cancel = systemRuntime.setTimer(leftMs, drop, true);
    };
    signal.addEventListener("abort", onGivenUp);
    try {
      return await lifetime.race(work(await lifetime.race(slot.ready), lifetime));
    } finally {
      cancel();
      signal.removeEventListener("abort", onGivenUp);
      slot.heardAtMs = systemRuntime.monotonicMs();
      slot.quick = slot.heardAtMs - startMs < SILENT_MS / 3;
      if (--slot.calls === 0 && lifetime.open) {
        if (this.#options.borrowed) lifetime.end();
        else this.idle.add(lifetime);
      }
      this.#serve();
    }
  }
}

function isSilent({ calls, heardAtMs }: Slot<unknown>): boolean {
  return calls > 0 && systemRuntime.monotonicMs() - heardAtMs >= SILENT_MS;
}

/** A deadline further out reaches a call as the cause of its abort. */
function isTimeout(reason: unknown): boolean {
  const { code, cause } = Object(reason) as GraupelError;
  return code === "STORE_UNAVAILABLE" || (code === "ABORTED" && isTimeout(cause));
}
