import { invalid } from "../core/check.ts";

export const MAX_RESERVE_MS = 86_400_000;
export const RENEWALS_PER_RESERVE = 10;

const EMBEDDED_MS = 2000;
const NETWORK_MS = 30_000;
const MAX_GROWN_MS = 300_000;

export interface ReserveSettings {
  readonly reserveMs: number | undefined;
  readonly maxReserveMs: number;
  readonly embedded: boolean;
  readonly pinned: boolean;
}

/**
 * How far ahead a grant reaches, by uptime. On a network store it grows, so that scripts and crash loops tie up a node
 * briefly while a server outlives a long outage. A pinned node's does not, since its own restart waits it out.
 */
export function reserveByUptime(settings: ReserveSettings): (uptimeMs: number) => number {
  const { reserveMs, maxReserveMs, embedded, pinned } = settings;
  if (reserveMs !== undefined && reserveMs > maxReserveMs) {
    throw invalid("reserveMs", reserveMs, `at most ${maxReserveMs}, this namespace's limit (see "graupel init")`);
  }
  const fixedMs = reserveMs ?? (embedded ? EMBEDDED_MS : pinned ? NETWORK_MS : undefined);
  return (uptimeMs) => Math.min(fixedMs ?? Math.min(NETWORK_MS + 4 * uptimeMs, MAX_GROWN_MS), maxReserveMs);
}
