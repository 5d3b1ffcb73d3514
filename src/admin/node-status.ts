// A report in words, so that `graupel nodes` and the Fleet view say the same. It runs in a browser too.
import { showDuration } from "../core/show.ts";
import type { NodeReport, NodesReport, ReservedNode } from "./nodes.ts";

export interface NodeStatus {
  readonly kind: "held" | "lagging" | "expired" | "closed" | "fenced" | "freed" | "short";
  readonly label: string;
  /** What else there is to know, such as "free in 5 min". */
  readonly notes: readonly string[];
  /** When the last holder's hold on the node ends, or ended. `null` if the record does not tell. */
  readonly endsAt: string | null;
}

export function statusOf(report: NodeReport, { now, pool }: NodesReport): NodeStatus {
  const { state, short, fenced, until, renewedAt, closedAt, freeAt, maxLagMs } = report;
  if (short !== null) {
    const notes = short === "on-demand" ? ["on demand"] : pool.free === 0 ? ["no node free"] : [];
    return { kind: "short", label: "short grant", notes, endsAt: until };
  }
  if (state === "held") {
    const notes =
      renewedAt === null ? [] : [`last heard from ${showDuration(Math.max(0, -msUntil(renewedAt, now)))} ago`];
    return { kind: state, label: state, notes, endsAt: until };
  }
  if (fenced && freeAt === null) return { kind: "freed", label: "freed", notes: [], endsAt: until };
  const notes = freeAt === null ? [] : [`free ${showRelative(freeAt, now)}`];
  if (mayLag(report, now)) {
    return { kind: "lagging", label: state, notes: [`may lag by ${showDuration(maxLagMs)}`, ...notes], endsAt: until };
  }
  const kind = fenced ? "fenced" : state;
  return { kind, label: kind, notes, endsAt: state === "expired" ? until : closedAt };
}

/** Whether a lease has run out, and its holder is allowed to mint still. */
export function mayLag({ state, until, maxLagMs }: NodeReport, now: string): boolean {
  return state === "expired" && Date.parse(until) + maxLagMs > Date.parse(now);
}

/** Stands in for `endsAt`. The ticks of a closed grant tell of its last ID, if it has one, and of nothing else. */
export function showUnknownEnd({ from, until }: NodeReport, now: string): string {
  return from === until ? "time unknown" : `time unknown; last ID ${showRelative(until, now)}`;
}

/** What is barred, by whom and until when, in a sentence or two. Nothing if no floor lies ahead. */
export function showBar({ barredBy, floor, spare, spareFloor, now }: NodesReport): string | undefined {
  if (barredBy === null || floor === null) return undefined;
  const cause = barredBy === "takeover" ? "A failover or a restore" : `A fence or "init --floor"`;
  const leases = `${cause} holds back new leases until ${showMoment(floor, now)}.`;
  if (spare === null) return leases;
  return spareFloor !== null && msUntil(spareFloor, now) > 0
    ? `${leases} New generators get IDs without one from ${showMoment(spareFloor, now)}.`
    : `${leases} New generators get IDs without one.`;
}

/** A range; or a node's number, and its parts if the layout has several node fields. */
export function showNode({ node, last, fields }: Pick<ReservedNode, "node" | "last" | "fields">): string {
  if (last !== undefined) return `${node}-${last}`;
  const parts = Object.entries(fields).map((pair) => pair.join("="));
  return parts.length > 1 ? `${node} (${parts.join(",")})` : `${node}`;
}

export function showMoment(time: string, now: string): string {
  return `${time} (${showRelative(time, now)})`;
}

export function showRelative(time: string, now: string): string {
  const ms = msUntil(time, now);
  return ms > 0 ? `in ${showDuration(ms)}` : `${showDuration(-ms)} ago`;
}

/** Negative for a time that is past, and infinite for one that is too late for a `Date`. */
export function msUntil(time: string, now: string): number {
  const ms = Date.parse(time) - Date.parse(now);
  return Number.isNaN(ms) ? Number.POSITIVE_INFINITY : ms;
}
