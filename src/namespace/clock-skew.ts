import type { Runtime } from "../core/runtime.ts";
import { showDuration, showTime } from "../core/show.ts";
import { now, type Steps } from "../records/steps.ts";

export interface Clocks {
  readonly hostMs: number;
  /** An embedded store has no clock of its own. */
  readonly storeMs: number | undefined;
  /** How far apart the two surely are: the round trip is given the benefit of the doubt. */
  readonly skewMs: number;
}

export function* readClocks(runtime: Runtime): Steps<Clocks> {
  const beforeMs = runtime.wallMs();
  const storeMs = yield* now();
  const hostMs = runtime.wallMs();
  return { hostMs, storeMs, skewMs: storeMs === undefined ? 0 : Math.max(beforeMs - storeMs, storeMs - hostMs, 0) };
}

export function showClocks({ hostMs, storeMs = hostMs, skewMs }: Clocks): string {
  return `This host's clock shows ${showTime(hostMs)} and the store's ${showTime(storeMs)}: ${showDuration(skewMs)} apart.`;
}
