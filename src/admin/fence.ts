// `graupel fence`: picks the moment that no client's clock can have passed, and fences the namespace there.
import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { tickStartMs } from "../layout/timeline.ts";
import { spareOf } from "../namespace/meta.ts";
import { openNamespace } from "../namespace/namespace.ts";
import { readClocks, showClocks } from "../namespace/store-clock.ts";
import type { Steps } from "../records/steps.ts";
import type { FenceResult } from "./api.ts";
import { fenceNodes, MAX_FENCE_SKEW_MS } from "./fence-nodes.ts";
import { reportReservedNodes } from "./nodes.ts";
import type { AdminRequest } from "./options.ts";
import { timeAfter } from "./settings.ts";

/** `marginMs` is as in `FenceOptions`. @throws `NOT_INITIALIZED`, `CLOCK_SKEW`, `STORE_DAMAGED` */
export function* fenceNamespace(
  { namespace, shape: asked, marginMs }: AdminRequest & { readonly marginMs: number },
  runtime: Runtime,
): Steps<FenceResult> {
  const { shape, meta } = yield* openNamespace({ namespace, shape: asked, create: false }, runtime);
  const clocks = yield* readClocks(runtime);
  const { hostMs, storeMs = hostMs, skewMs } = clocks;
  if (skewMs > MAX_FENCE_SKEW_MS) {
    throw new GraupelError(
      "CLOCK_SKEW",
      `${showClocks(clocks)} A fence cannot be undone, so none was set. Fix the one that is wrong.`,
    );
  }
  const latestClockMs = Math.max(hostMs, storeMs) + marginMs;
  const { floor, spareFloor } = yield* fenceNodes({ namespace, timeline: shape, latestClockMs }, runtime);
  const until = (tick: number) => ({ floor: timeAfter(shape, tick), waitMs: tickStartMs(shape, tick + 1) - hostMs });
  const spare = spareOf(meta.record) !== null && spareFloor < floor ? until(spareFloor) : null;
  return {
    ...until(floor),
    spare,
    backfill: meta.record.backfill,
    reservedNodes: reportReservedNodes(shape, meta.record),
  };
}
