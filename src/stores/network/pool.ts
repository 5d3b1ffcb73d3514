// The connections of one store: few, opened on demand, and dropped at the first sign of trouble. Calls wait in the
// store's wrapper, which sends no more than there is room for.
import type { GraupelError } from "../../core/errors.ts";
import { systemRuntime } from "../../core/runtime.ts";
import { aborted } from "../../core/wait.ts";
import { storeClosed } from "../contract.ts";
import type { Capacity } from "../traffic.ts";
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

/** A generator's few calls share one connection, so that a fleet of N processes holds N. */
const WAITERS_TO_GROW = 4;
/** A connection that has answered nothing for this long may be dead, and a holder's check must get past it. */
const SILENT_MS = 900;

export class ConnectionPool<Connection> implements Capacity {
  readonly maxCalls: number;
  readonly idle: IdleConnections = new IdleConnections();
  readonly #options: PoolOptions<Connection>;
  readonly #timeoutMs: number;
  readonly #timedOut: () => GraupelError;
  readonly #slots = new Set<Slot<Connection>>();
  #closed = false;

  constructor(options: PoolOptions<Connection>, timeoutMs: number, timedOut: () => GraupelError) {
    this.maxCalls = (options.maxConnections ?? 1) * options.callsPerConnection;
    this.#options = options;
    this.#timeoutMs = timeoutMs;
    this.#timedOut = timedOut;
  }

  callsAtOnce(waiting: number): number {
    const { size } = this.#slots;
    const grows = waiting >= size * WAITERS_TO_GROW || [...this.#slots].every(isSilent);
    return (size + Number(grows)) * this.#options.callsPerConnection;
  }

  /** Runs `work` on a connection that has room, or else on a new one. */
  use<T>(signal: AbortSignal, work: Work<Connection, T>): Promise<T> {
    if (this.#closed) throw storeClosed();
    if (signal.aborted) throw aborted(signal);
    const slot = [...this.#slots].find(({ calls }) => calls < this.#options.callsPerConnection) ?? this.#grow();
    return this.#run(slot, work, signal);
  }

  close(): void {
    this.#closed = true;
    for (const { lifetime, calls } of this.#slots) lifetime.end(calls > 0 ? storeClosed() : undefined);
  }

  #grow(): Slot<Connection> {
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
    lifetime.race(slot.ready).catch(lifetime.end);
    return slot;
  }

  async #run<T>(slot: Slot<Connection>, work: Work<Connection, T>, signal: AbortSignal): Promise<T> {
    const { lifetime } = slot;
    const startMs = systemRuntime.monotonicMs();
    if (slot.calls++ === 0) slot.heardAtMs = startMs;
    this.idle.delete(lifetime);
    let cancel = () => {};
    // A call that is given up still occupies its connection, and no later call may wait behind it for good.
    const onGivenUp = () => {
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
