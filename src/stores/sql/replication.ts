// What a SQL dialect supplies so that swaps outlive a failover. It needs no driver and keeps no state: any two
// statements may reach different servers.
import { GraupelError } from "../../core/errors.ts";
import { systemRuntime } from "../../core/runtime.ts";
import { showDuration } from "../../core/show.ts";
import { backoffMs, sleep, withDeadline } from "../../core/wait.ts";
import type { Finding, SwapGuard, Term } from "../contract.ts";
import { type CallSettings, REPLICA } from "../network/store.ts";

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

export interface ReplicatedSwap {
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

/** Less than all, so that the caller hears of the replicas, and not of a server that did not answer. */
const SHARE_OF_DEADLINE = 0.8;
const FIRST_POLL_MS = 1;
const MAX_POLL_MS = 50;

export function withinDeadline<T>(
  { title, timeoutMs }: CallSettings,
  count: number,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const limitMs = Math.ceil(timeoutMs * SHARE_OF_DEADLINE);
  const timedOut = () => unconfirmed(title, count, `no confirmation came within ${showDuration(limitMs)}`);
  return withDeadline(systemRuntime, { timeoutMs: limitMs, timedOut }, work);
}

export function pauseBeforePoll(polls: number, signal: AbortSignal): Promise<void> {
  return sleep(systemRuntime, backoffMs(systemRuntime, polls, FIRST_POLL_MS, MAX_POLL_MS), signal);
}

export function unconfirmed(title: string, count: number, reason: string): GraupelError {
  return new GraupelError(
    "STORE_UNAVAILABLE",
    `${title}: A write must reach ${showReplicas(count)}, but ${reason}. Check that the replicas are up and keep pace.`,
  );
}

export function tooFewReplicas(title: string, count: number, attached: number): GraupelError {
  return unconfirmed(title, count, `${attached} ${attached === 1 ? "is" : "are"} attached`);
}

export function showReplicas(count: number): string {
  return count === 1 ? "1 replica" : `${count} replicas`;
}

export function onReplica(title: string): GraupelError {
  return new GraupelError("STORE_UNAVAILABLE", `${title}: ${REPLICA.message} ${REPLICA.remedy}`);
}
