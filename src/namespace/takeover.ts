// What to record when a server's term is not the namespace's. No I/O.
import type { BaseEvent } from "../core/events.ts";
import { showTime } from "../core/show.ts";
import { type Timeline, tickAt, tickStartMs } from "../layout/timeline.ts";
import type { Term } from "../stores/contract.ts";
import { DEFAULT_TAKEOVER_MARGIN_MS, floorsPast, isLossless, type Meta, type RecordedTerm, spareOf } from "./meta.ts";

/** Raised by each client that finds the namespace in a new term after a failover. Times are in ISO form. */
export interface TakeoverEvent extends BaseEvent<"takeover"> {
  readonly term: number;
  /** Whether the namespace's settings vouch that nothing was lost. Then it bars nothing and skips nothing. */
  readonly lossless: boolean;
  /** Until when no lease may start, and no short grant on a spare node. */
  readonly barredUntil: string | null;
  readonly spareBarredUntil: string | null;
}

export interface TermChange {
  /** What the store holds. */
  readonly found: Meta;
  /** What this client knew before, which the store may have lost. */
  readonly known: Meta;
  /** The server's answer, with `continues` said of the term that `found` records. */
  readonly server: Term;
  readonly timeline: Timeline;
}

/** The record that brings a namespace into the server's term, or `undefined` if it is there. */
export function planTerm({ found, known, server, timeline }: TermChange, nonce: () => string): Meta | undefined {
  const recorded = found.term;
  // The first term bars nothing, so a store that lost that very record has had no takeover for its loss.
  const lostFirstTerm = known.term !== undefined && recorded?.origin !== known.term.origin && !recorded?.takeover;
  if (recorded?.id === server.id && !lostFirstTerm) return undefined;
  const first = { id: server.id, origin: nonce(), number: 1, sinceMs: server.nowMs, takeover: null };
  if (recorded === undefined && !lostFirstTerm) return { ...found, term: first };
  if (recorded !== undefined && server.continues && !lostFirstTerm)
    return { ...found, term: { ...recorded, id: server.id } };

  const number = Math.max(recorded?.number ?? 0, known.term?.number ?? 0) + 1;
  const next = { ...found, term: { ...(recorded ?? first), id: server.id, number, sinceMs: server.nowMs } };
  const lossless = !lostFirstTerm && losesNothing(found, server) && losesNothing(known, server);
  return lossless ? next : takeOver(next, timeline, nonce());
}

/** The record of a new namespace. A server that does not sync may just have lost an older one of the same name. */
export function planFirstTerm(meta: Meta, server: Term, timeline: Timeline, nonce: () => string): Meta {
  const first = { ...meta, term: { id: server.id, origin: nonce(), number: 1, sinceMs: server.nowMs, takeover: null } };
  return server.volatile && meta.failover !== "lossless" ? takeOver(first, timeline, nonce()) : first;
}

/** Replicas do not help a server that restarts from an old file: they follow it back. */
function losesNothing(meta: Meta, { volatile, promoted }: Term): boolean {
  return meta.failover === "lossless" || (isLossless(meta) && (!volatile || promoted === true));
}

/** Every grant that the store can have forgotten ends within its reach of the margin, so this bars them all. */
function takeOver(meta: Meta & { readonly term: RecordedTerm }, timeline: Timeline, id: string): Meta {
  const { term, takeoverMarginMs = DEFAULT_TAKEOVER_MARGIN_MS } = meta;
  const latestTick = tickAt(timeline, term.sinceMs + takeoverMarginMs);
  return { ...meta, ...floorsPast(latestTick, timeline, meta), term: { ...term, takeover: { id, latestTick } } };
}

/** The news, if a failover lies between two readings of a namespace. */
export function takeoverBetween(
  before: Meta,
  after: Meta,
  name: string,
  timeline: Timeline,
): TakeoverEvent | undefined {
  const { term } = after;
  const lossless = term?.takeover?.id === before.term?.takeover?.id;
  if (term === undefined || (lossless && term.number <= (before.term?.number ?? 1))) return undefined;
  const until = (tick: number) => (lossless ? null : showTime(tickStartMs(timeline, tick + 1)));
  const [barredUntil, spareBarredUntil] = [until(after.floor), until(spareOf(after) ? after.spareFloor : after.floor)];
  const message = lossless
    ? `The store of "${name}" has failed over, and by the namespace's settings lost nothing.`
    : `The store of "${name}" has failed over or restarted, and may have lost writes. Running generators keep their nodes. New ones get short grants from ${spareBarredUntil}, and nodes from ${barredUntil}.`;
  const level = lossless ? "info" : "warn";
  return { type: "takeover", level, message, term: term.number, lossless, barredUntil, spareBarredUntil };
}
