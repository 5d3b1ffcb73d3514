// What to record when a store shows that it may have lost writes. No I/O.
import type { BaseEvent } from "../core/events.ts";
import { showTime } from "../core/show.ts";
import { type Timeline, tickAt, tickStartMs } from "../layout/timeline.ts";
import type { Term } from "../stores/contract.ts";
import { countersOf, haltCounters, restoreCounters } from "./counters.ts";
import {
  floorsPast,
  isLossless,
  type LossCause,
  type Meta,
  marginOf,
  NO_TERM,
  type RecordedTerm,
  showCause,
  spareOf,
} from "./meta.ts";
import { restoreReservedNodes } from "./reserved-nodes.ts";
import { fitStartWait, isMisdated, shortenStartWait, withStartWait } from "./start-wait.ts";

/** Raised by each client that finds the namespace in a new term. Times are in ISO form. */
export interface TakeoverEvent extends BaseEvent<"takeover"> {
  readonly term: number;
  /** Whether the namespace's settings vouch that nothing was lost. Then it bars nothing and halts nothing. */
  readonly lossless: boolean;
  /** Until when no lease may start, and no short grant on a spare node. */
  readonly barredUntil: string | null;
  readonly spareBarredUntil: string | null;
}

export interface TermChange {
  /** What the store holds. */
  readonly found: Meta;
  /** What this client knows, which the store may have lost. */
  readonly known: Meta;
  /** The server's answer, with `continues` said of the term that `found` records. */
  readonly server: Term;
  /** Whether this client has shown that the store lost an acknowledged write since the takeover that `found` records. */
  readonly proven: boolean;
  /**
   * The term's number at this client's last acknowledged write. A number that was only read may be lost by a failover
   * that loses nothing, since no replica need have had it.
   */
  readonly confirmedNumber: number;
  /** This client's clock. */
  readonly hostMs: number;
  /** How long the store has just taken over a call. */
  readonly callMs: number;
  readonly timeline: Timeline;
}

/** The record that brings a namespace into the server's term, or `undefined` if it is there. */
export function planTerm(change: TermChange, nonce: () => string): Meta | undefined {
  const { found, known, server, hostMs, callMs, timeline } = change;
  const recorded = found.term ?? firstTerm(server, nonce());
  const { identity = recorded.identity, start = recorded.start } = server;
  const term = { ...recorded, id: server.id === NO_TERM ? recorded.id : server.id, identity, start };
  const cause = lossOf(change);
  let next: Meta = restoreKnown({ ...found, term }, known);
  if (differ(recorded.start, start) || isMisdated(found, server.nowMs))
    next = withStartWait(next, server.nowMs, timeline);
  else next = fitStartWait(next, server.nowMs, callMs, timeline);

  if (cause !== undefined) {
    // A server that is slow must not date it alone.
    const sinceMs = Math.max(server.nowMs, hostMs);
    const latestTick = tickAt(timeline, sinceMs + Math.max(marginOf(found), marginOf(known)));
    next = takeOver({ ...next, term: nextTerm(term, known, sinceMs) }, { id: nonce(), latestTick, cause }, timeline);
  } else if (hasFailedOver(change)) {
    next = { ...next, term: nextTerm(term, known, server.nowMs) };
  }
  next = barKnownGrants(next, known, timeline);
  return JSON.stringify(next) === JSON.stringify(found) ? undefined : next;
}

/** Why the store may have lost writes that no takeover has made up for, if it may. */
function lossOf(change: TermChange): LossCause | undefined {
  const { found, known, server, proven } = change;
  // The settings vouch for a promotion, and never for a restore.
  if (proven || differ(found.term?.identity ?? known.term?.identity, server.identity)) return "restore";
  if (hasFailedOver(change) && !(losesNothing(found, server) && losesNothing(known, server))) return "failover";
  return hasGoneBack(change) ? "restore" : undefined;
}

function hasFailedOver({ found: { term }, server }: TermChange): boolean {
  if (term === undefined || term.id === NO_TERM || server.id === NO_TERM) return false;
  return term.id !== server.id && !server.continues;
}

/** Replicas do not help a server that restarts from an old file: they follow it back. */
function losesNothing(meta: Meta, { volatile, promoted }: Term): boolean {
  return meta.failover === "lossless" || (isLossless(meta) && (!volatile || promoted === true));
}

/** Whether the store has lost the term that this client knew, and holds no later takeover. */
function hasGoneBack(change: TermChange): boolean {
  const [was, is] = [change.known.term, change.found.term];
  if (was === undefined) return false;
  const otherTakeover = is?.takeover?.id !== was.takeover?.id;
  if (otherTakeover && is?.takeover && is.sinceMs > was.sinceMs) return false;
  const lostFirstTerm = is?.origin !== was.origin;
  const numberFell = is !== undefined && is.number < change.confirmedNumber;
  return lostFirstTerm || numberFell || otherTakeover || differ(was.identity, is?.identity);
}

/** What one side cannot read, or has yet to record, is no difference. */
export function differ(one: string | undefined, other: string | undefined): boolean {
  return one !== undefined && other !== undefined && one !== other;
}

export function firstTerm({ id, identity, start, nowMs }: Term, origin: string): RecordedTerm {
  return { id, origin, number: 1, sinceMs: nowMs, takeover: null, identity, start };
}

/** Its number and its date both rise, whichever server's clock gave the last. */
export function nextTerm(term: RecordedTerm, { term: known = term }: Meta, nowMs: number): RecordedTerm {
  const sinceMs = Math.max(Math.floor(nowMs), term.sinceMs + 1, known.sinceMs + 1);
  return { ...term, number: Math.max(term.number, known.number) + 1, sinceMs };
}

/** Every grant that the store can have forgotten ends within its reach of `latestTick`, so this bars them all. */
export function takeOver(
  meta: Meta & { readonly term: RecordedTerm },
  takeover: { readonly id: string; readonly latestTick: number; readonly cause: LossCause },
  timeline: Timeline,
): Meta {
  // A holder may not have heard of the last one yet.
  const latestTick = Math.max(takeover.latestTick, meta.term.takeover?.latestTick ?? takeover.latestTick);
  const term = { ...meta.term, takeover: { ...takeover, latestTick } };
  return {
    ...shortenStartWait(meta, timeline),
    ...floorsPast(latestTick, timeline, meta),
    counters: haltCounters(meta),
    term,
  };
}

/** `found`, with whatever it has lost of the things that only ever rise or grow. */
export function restoreKnown(found: Meta, known: Meta): Meta {
  return {
    ...restoreReservedNodes(found, known),
    floor: Math.max(found.floor, known.floor),
    spareFloor: Math.max(found.spareFloor, known.spareFloor),
    maxReserveMs: Math.max(found.maxReserveMs, known.maxReserveMs),
    counters: restoreCounters(found, known),
  };
}

/** Whoever recorded a takeover may not have known how far grants could reach, or, after a wipe, which nodes had leases. */
function barKnownGrants(meta: Meta, known: Meta, timeline: Timeline): Meta {
  const takeover = meta.term?.takeover;
  if (!takeover || takeover.id === known.term?.takeover?.id) return meta;
  const { floor, spareFloor } = floorsPast(takeover.latestTick, timeline, meta);
  const firstSpare = (of: Meta) => spareOf(of)?.first ?? of.leasable.last + 1;
  const spareWasLeased = meta.term?.origin !== known.term?.origin && firstSpare(meta) < firstSpare(known);
  return { ...meta, floor, spareFloor: spareWasLeased ? floor : spareFloor };
}

/** Whether `floor` is where a takeover put it, and not an operator. */
export function isBarredByTakeover(meta: Meta, timeline: Timeline): boolean {
  const takeover = meta.term?.takeover;
  if (!takeover || takeover.cause === "fence") return false;
  return floorsPast(takeover.latestTick, timeline, { ...meta, floor: -1 }).floor >= meta.floor;
}

/** The news, if a takeover or a failover lies between two readings of a namespace. */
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
  const halt = countersOf(after).halted ? ` Sequences and backfills halt until "graupel resume".` : "";
  const message = lossless
    ? `The store of "${name}" has failed over, and by the namespace's settings lost nothing.`
    : `The store of "${name}" ${showCause(after)}. Running generators go on. New ones get IDs from ${spareBarredUntil}, and leases from ${barredUntil}.${halt}`;
  const level = lossless ? "info" : term.takeover?.cause === "restore" ? "alarm" : "warn";
  return { type: "takeover", level, message, term: term.number, lossless, barredUntil, spareBarredUntil };
}
