import type { Runtime } from "../core/runtime.ts";
import { showDuration, showTime } from "../core/show.ts";
import { now, type Steps } from "../records/steps.ts";

export const DEFAULT_MAX_SKEW_MS = 10_000;

export interface Clocks {
  readonly hostMs: number;
  /** An embedded store has no clock of its own. */
  readonly storeMs: number | undefined;
  /** How far apart the two surely are: the store may have read its clock at any moment of the round trip. */
  readonly skewMs: number;
}

/** Compares this host's wall clock with the store's. */
export function* readClocks(runtime: Runtime): Steps<Clocks> {
  const hostMs = runtime.wallMs();
  const startMs = runtime.monotonicMs();
  const storeMs = yield* now();
  const roundTripMs = runtime.monotonicMs() - startMs;
  const skewMs = storeMs === undefined ? 0 : Math.max(hostMs - storeMs, storeMs - hostMs - roundTripMs, 0);
  return { hostMs, storeMs, skewMs };
}

export function showClocks({ hostMs, storeMs = hostMs, skewMs }: Clocks): string {
  return `This host's clock shows ${showTime(hostMs)} and the store's ${showTime(storeMs)}: ${showDuration(skewMs)} apart.`;
}
