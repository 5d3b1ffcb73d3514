// A namespace's settings, in times and words where its record has ticks.
import { showTime } from "../core/show.ts";
import { type NodeRange, type NodeSet, nodesOf } from "../layout/node-set.ts";
import type { CanonicalDefinition, Shape } from "../layout/shape.ts";
import { endMs, type Timeline, tickStartMs } from "../layout/timeline.ts";
import { countersOf } from "../namespace/counters.ts";
import { type Meta, marginOf, NO_TERM, ordinaryOf, spareOf } from "../namespace/meta.ts";
import { withoutReservedNodes } from "../namespace/reserved-nodes.ts";

export interface FailoverSettings {
  /** How many replicas must have a write before it counts. */
  readonly replicas: number;
  /** `lossless` if an operator has vouched that the server's failovers lose no write. */
  readonly failover: "takeover" | "lossless";
  /** How far the old server's clock may be ahead of the new one's at a failover. */
  readonly takeoverMarginMs: number;
}

/** How a namespace is set up. Times are in ISO form. */
export interface NamespaceSettings extends FailoverSettings {
  readonly layout: CanonicalDefinition & { readonly end: string };
  /** The nodes that generators may use. */
  readonly leasable: NodeRange;
  /** The top of `leasable`. They give short grants only. */
  readonly spare: NodeRange | null;
  /** The nodes that only backfills use. */
  readonly backfill: NodeRange | null;
  /** No grant starts before this moment, but on a spare node. While it lies ahead, no node can be leased. */
  readonly floor: string | null;
  /** The same for short grants on the spare nodes. */
  readonly spareFloor: string | null;
  /** How far ahead of the clock a lease may reach. */
  readonly maxReserveMs: number;
  /** The server's term as a client last recorded it, and since when. `number` goes up with each failover and takeover. */
  readonly term: { readonly id: string; readonly number: number; readonly since: string } | null;
  /** Whether sequences and backfills wait for `graupel resume`. */
  readonly halted: boolean;
  /** The sum of every `resume --skip`, in decimal. */
  readonly skipped: string;
}

export function settingsOf(meta: Meta, shape: Shape): NamespaceSettings {
  const { leasable, backfill, floor, spareFloor, maxReserveMs, term } = meta;
  const spare = spareOf(meta);
  const { halted, skipped } = countersOf(meta);
  const hasTerm = term !== undefined && (term.id !== NO_TERM || term.takeover !== null);
  const timeOf = (tick: number) => (tick < 0 ? null : timeAfter(shape, tick));
  return {
    layout: { ...shape.definition, end: showTime(endMs(shape)) },
    leasable,
    spare,
    backfill,
    floor: timeOf(floor),
    spareFloor: timeOf(spare === null ? floor : spareFloor),
    maxReserveMs,
    ...failoverSettingsOf(meta),
    term: hasTerm ? { id: term.id, number: term.number, since: showTime(term.sinceMs) } : null,
    halted,
    skipped,
  };
}

export function failoverSettingsOf(meta: Meta): FailoverSettings {
  const { replicas = 0, failover = "takeover" } = meta;
  return { replicas, failover, takeoverMarginMs: marginOf(meta) };
}

/** The nodes of a range that are not reserved ones. By default, those that any generator may lease. */
export function poolOf(meta: Meta, range: NodeRange = ordinaryOf(meta)): NodeSet {
  return withoutReservedNodes(nodesOf(range), meta);
}

/** The first moment past a tick. */
export function timeAfter(timeline: Timeline, tick: number): string {
  return showTime(tickStartMs(timeline, tick + 1));
}

/** As the flags of `graupel init` spell it. */
export function showRange(range: NodeRange | null): string {
  return range === null ? "none" : `${range.first}-${range.last}`;
}
