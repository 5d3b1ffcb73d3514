// A namespace's settings, in times and words where its record has ticks.
import { showTime } from "../core/show.ts";
import type { NodeRange } from "../layout/node-set.ts";
import type { CanonicalDefinition } from "../layout/shape.ts";
import { endMs, type Timeline, tickStartMs } from "../layout/timeline.ts";
import { spareOf } from "../namespace/meta.ts";
import type { Namespace } from "../namespace/namespace.ts";

/** Times are in ISO form. */
export interface NamespaceSettings {
  readonly layout: CanonicalDefinition & { readonly end: string };
  readonly leasable: NodeRange;
  /** The top of `leasable`. They give short grants only. */
  readonly spare: NodeRange | null;
  readonly backfill: NodeRange | null;
  /** No grant starts before this moment. While it lies ahead, nothing can be claimed. */
  readonly floor: string | null;
  readonly maxReserveMs: number;
}

export function settingsOf({ meta, shape }: Namespace): NamespaceSettings {
  const { leasable, backfill, floor, maxReserveMs } = meta.record;
  return {
    layout: { ...shape.definition, end: showTime(endMs(shape)) },
    leasable,
    spare: spareOf(meta.record),
    backfill,
    floor: floor < 0 ? null : timeAfter(shape, floor),
    maxReserveMs,
  };
}

/** The first moment past a tick. */
export function timeAfter(timeline: Timeline, tick: number): string {
  return showTime(tickStartMs(timeline, tick + 1));
}

/** As the flags of `graupel init` spell it. */
export function showRange(range: NodeRange | null): string {
  return range === null ? "none" : `${range.first}-${range.last}`;
}
