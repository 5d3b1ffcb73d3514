// When a store closes a connection that has no call. On-demand instances may outnumber a server's connections, and may
// be frozen as soon as they have their ID, so a store that has no other users keeps none for later.
import { systemRuntime } from "../../core/runtime.ts";
import { ConnectionLifetime } from "./lifetime.ts";

/** Longer than the gap between renewals, and shorter than a NAT's memory. */
const IDLE_MS = 60_000;
/** On demand, a connection stays for this long only if that would have spared its own login. */
const ON_DEMAND_IDLE_MS = 500;
const MIN_SERVER_IDLE_MS = 2000;

export class IdleConnections {
  /** How to cancel the timer of each. */
  readonly #timers = new Map<ConnectionLifetime, () => void>();
  readonly #users = { onDemand: 0, other: 0 };
  #closedAtMs = Number.NEGATIVE_INFINITY;
  #onDemandIdleMs = 0;

  /** Whether it has users, and all of them are on demand. */
  get onDemand(): boolean {
    return this.#users.onDemand > 0 && this.#users.other === 0;
  }

  /** Returns how to remove the user. */
  readonly addUser = (onDemand: boolean): (() => void) => {
    let counted = 0;
    const countAs = (count: number) => {
      this.#users[onDemand ? "onDemand" : "other"] += count - counted;
      counted = count;
      if (this.onDemand) for (const lifetime of [...this.#timers.keys()]) this.add(lifetime);
    };
    countAs(1);
    return () => countAs(0);
  };

  /** For a connection that is about to be opened. */
  newLifetime(): ConnectionLifetime {
    const soon = systemRuntime.monotonicMs() - this.#closedAtMs < ON_DEMAND_IDLE_MS;
    this.#onDemandIdleMs = soon ? ON_DEMAND_IDLE_MS : 0;
    const lifetime = new ConnectionLifetime(this.onDemand);
    lifetime.onEnd(() => this.delete(lifetime));
    return lifetime;
  }

  add(lifetime: ConnectionLifetime): void {
    // One that the server would end is not kept for a user who came later.
    const idleMs = this.onDemand || lifetime.onDemand ? this.#onDemandIdleMs : IDLE_MS;
    const close = () => {
      this.#closedAtMs = systemRuntime.monotonicMs();
      lifetime.end();
    };
    this.delete(lifetime);
    this.#timers.set(lifetime, systemRuntime.setTimer(idleMs, close, true));
  }

  delete(lifetime: ConnectionLifetime): void {
    this.#timers.get(lifetime)?.();
    this.#timers.delete(lifetime);
  }
}

/** When the server should end an idle on-demand connection. It sees each round trip as idle time, however slow the link. */
export function serverIdleSeconds({ timeoutMs }: { readonly timeoutMs: number }): number {
  return Math.ceil(Math.max(timeoutMs, MIN_SERVER_IDLE_MS) / 1000);
}
