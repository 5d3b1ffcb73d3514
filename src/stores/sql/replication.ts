// What a SQL dialect supplies so that swaps outlive a failover. It needs no driver and keeps no state: any two
// statements may reach different servers.
import { GraupelError } from "../../core/errors.ts";
import { systemRuntime } from "../../core/runtime.ts";
import { backoffMs, sleep } from "../../core/wait.ts";
import type { Finding, SwapGuard, Term } from "../contract.ts";
import { CHECK_REPLICAS, showReplicas } from "../network/errors.ts";

export type ServerTerm = Pick<Term, "id" | "nowMs" | "identity" | "start" | "replicated">;

export interface Terms {
  /** Rejects on a replica, where a takeover must never be recorded. */
  read(): Promise<ServerTerm | undefined>;
  /** Holds only under this guard, its entry apart. It is `undefined` for a term that this dialect never gives. */
  condition(guard: SwapGuard): string | undefined;
  /** Which restores show on a server that gave this term. */
  describe(term: ServerTerm): Finding;
  /** Whether a statement may have failed because the server lacks, or denies, what a term is made of. */
  mayBeUnreadable(error: unknown): boolean;
}

interface ReplicatedSwap {
  readonly count: number;
  /** Makes the swap, if these conditions hold too. */
  swap(conditions: readonly string[]): Promise<boolean>;
  readonly changesValue: boolean;
  readonly signal: AbortSignal;
}

export interface Replicas {
  check(count: number): Promise<void>;
  /** Makes the swap. It answers `true` only once `count` replicas of the server that took the write have it. */
  confirm(request: ReplicatedSwap): Promise<boolean>;
}

const FIRST_POLL_MS = 1;
const MAX_POLL_MS = 50;

/** Throws the signal's own reason, so that a call which timed out ends its connection. */
export async function pauseBeforePoll(polls: number, signal: AbortSignal): Promise<void> {
  await sleep(systemRuntime, backoffMs(systemRuntime, polls, FIRST_POLL_MS, MAX_POLL_MS));
  signal.throwIfAborted();
}

export function unconfirmed(title: string, count: number, reason: string): GraupelError {
  return new GraupelError(
    "STORE_UNAVAILABLE",
    `${title}: A write must reach ${showReplicas(count)}, but ${reason}. ${CHECK_REPLICAS}`,
  );
}

export function tooFewReplicas(title: string, count: number, attached: number): GraupelError {
  return unconfirmed(title, count, `${attached} ${attached === 1 ? "is" : "are"} attached`);
}
