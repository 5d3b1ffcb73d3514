import { checkOptions } from "../core/check.ts";
import type { IdGenerator, StaticGeneratorOptions } from "../snowflake/api.ts";
import { createStaticGenerator } from "../snowflake/static.ts";
import { manualClock } from "./manual-clock.ts";

export { type ConformanceCase, storeConformance } from "./conformance.ts";
export { type ManualClock, manualClock } from "./manual-clock.ts";

/**
 * A generator that gives the same IDs on every run: node 0, on a clock that stands at 2025-06-01 unless you pass one.
 * It needs no timer and shares nothing, so fake timers and other tests leave it alone. Never use it for real data.
 */
export function createTestGenerator<Id extends bigint = bigint>(
  options: Partial<Pick<StaticGeneratorOptions<Id>, "layout" | "node" | "clock" | "onEvent">> = {},
): IdGenerator<Id> {
  checkOptions("createTestGenerator", options, ["layout", "node", "clock", "onEvent"]);
  return createStaticGenerator({
    ...options,
    node: options.node ?? 0,
    clock: options.clock ?? manualClock(),
    spread: false,
  });
}
