// A namespace's own record: the settings on which all its clients must agree, its floors, and its term.
import { defaultSpare, type NodeRange } from "../layout/node-set.ts";
import type { Timeline } from "../layout/timeline.ts";
import { isDecimal, isIntegerFrom, parseRecord, type Stored, type Unchecked } from "../records/record.ts";
import { type Conditions, get, type Steps } from "../records/steps.ts";
import type { StoreEntry, Term } from "../stores/contract.ts";
import { areReservations, type Reservations, withoutReleased } from "./reserved-nodes.ts";

export const DEFAULT_MAX_RESERVE_MS = 300_000;
export const DEFAULT_TAKEOVER_MARGIN_MS = 2000;
/** That of a namespace which records none. */
const UNRECORDED_MARGIN_MS = 15_000;
const SHORT_REACH_MS = 1000;
/** The `id` of the term of a server that shows none. */
export const NO_TERM = "none";

/** `<namespace>/meta`. A client keeps the optional fields that it does not know when it writes. */
export interface Meta extends Reservations {
  /** Only ever compared here: leases know ticks and node numbers, not bits. */
  readonly layout: object;
  readonly leasable: NodeRange;
  /** The top leasable nodes, which give short grants only. Read it by `spareOf`. */
  readonly spare?: NodeRange | null | undefined;
  /** The nodes that backfills may take. None is ever leased. */
  readonly backfill: NodeRange | null;
  /** No grant starts at or below this tick; -1 bars none. */
  readonly floor: number;
  /** The same for short grants on spare nodes, where it may be lower. */
  readonly spareFloor: number;
  /** No grant reaches further ahead than this, which is how a fence or a takeover knows where they all end. */
  readonly maxReserveMs: number;
  /** How many replicas must have a write before it counts as acknowledged. */
  readonly replicas?: number | undefined;
  /** `lossless` vouches that the server's own failover loses no acknowledged write. */
  readonly failover?: "takeover" | "lossless" | undefined;
  /** How far the old server's clock may be ahead of the new server's at a failover. Read it by `marginOf`. */
  readonly takeoverMarginMs?: number | undefined;
  readonly term?: RecordedTerm | undefined;
  /** Set when the namespace is created on a server, and each time that server starts again. */
  readonly startWait?: StartWait | undefined;
  /** Read it by `countersOf`. */
  readonly counters?: Counters | undefined;
}

/** Its times are on the server's clock. */
export interface StartWait {
  /** Until then nothing new is granted. */
  readonly untilMs: number;
  /** No grant starts at or below this tick. */
  readonly floor: number;
  /** When it began. Without this, it may not be lengthened. */
  readonly sinceMs?: number | undefined;
  /** Set until a client has found it in the store, and dated it anew. */
  readonly provisional?: boolean | undefined;
}

/** What binds every sequence and backfill. */
export interface Counters {
  /** Set by each takeover, and cleared by `graupel resume`. */
  readonly halted: boolean;
  /** How many takeovers have halted them. */
  readonly takeovers: number;
  /** The sum of every `resume --skip`, in decimal. */
  readonly skipped: string;
  /** A takeover that halted nothing, and how many came before it. A counter not written since owes it a skip. */
  readonly owed?: { readonly takeover: string; readonly takeovers: number } | undefined;
}

/** The server's term, as a client last found it. */
export interface RecordedTerm {
  readonly id: string;
  /** Random, from the first term that was recorded. Another one shows that the store lost that record. */
  readonly origin: string;
  /** 1 at first, and one more for each takeover and each lossless failover. */
  readonly number: number;
  /** When this number was recorded. */
  readonly sinceMs: number;
  /** The latest loss of writes that anyone has seen. */
  readonly takeover: Takeover | null;
  /** Those of `Term`. They stand apart from `id`, which every client must work out alike. */
  readonly identity?: string | undefined;
  readonly start?: string | undefined;
}

export type LossCause = "failover" | "restore" | "fence";

export interface Takeover {
  /** Random. What was written under another may have been lost, or may lack what was. */
  readonly id: string;
  /** The new server's clock plus the margin: no grant clock had passed this tick when the old term ended. */
  readonly latestTick: number;
  /** One that has none halted no counter. */
  readonly cause?: LossCause | undefined;
}

const CAUSES: Record<LossCause, string> = {
  failover: "has failed over or restarted, and may have lost writes",
  restore: "has been restored, copied or emptied, and has lost writes",
  fence: "has been fenced",
};

export function showCause({ term }: Meta): string {
  return CAUSES[term?.takeover?.cause ?? "failover"] ?? CAUSES.failover;
}

export function marginOf({ takeoverMarginMs = UNRECORDED_MARGIN_MS }: Meta): number {
  return takeoverMarginMs;
}

/** No lease starts at or below this tick, nor a short grant on a node that can be leased. */
export function leaseFloor({ floor, startWait }: Meta): number {
  return Math.max(floor, startWait?.floor ?? -1);
}

/** No short grant on a spare node starts at or below this tick. */
export function spareFloorOf({ spareFloor, startWait }: Meta): number {
  return Math.max(spareFloor, startWait?.floor ?? -1);
}

export function spareOf({ spare, leasable }: Meta): NodeRange | null {
  return spare === undefined ? defaultSpare(leasable) : spare;
}

/** The leasable nodes that are not spare. There is always one. */
export function ordinaryOf(meta: Meta): NodeRange {
  const { first, last } = meta.leasable;
  return { first, last: (spareOf(meta)?.first ?? last + 1) - 1 };
}

/** Whether its operator has seen to it that a failover loses nothing. */
export function isLossless({ replicas = 0, failover }: Meta): boolean {
  return replicas > 0 || failover === "lossless";
}

/** How far ahead of the grant clock a short grant may end. No grant reaches further than `maxReserveMs`. */
export function shortReachMs({ maxReserveMs }: Meta): number {
  return Math.min(SHORT_REACH_MS, maxReserveMs);
}

export function shortReachTicks({ tickMs }: Timeline, meta: Meta): number {
  return Math.max(1, Math.floor(shortReachMs(meta) / tickMs));
}

/** The floors that bar every grant made while no grant clock had passed `latestTick`. Neither is ever lowered. */
export function floorsPast(latestTick: number, timeline: Timeline, meta: Meta): Pick<Meta, "floor" | "spareFloor"> {
  return {
    floor: Math.max(meta.floor, latestTick + Math.ceil(meta.maxReserveMs / timeline.tickMs)),
    spareFloor: Math.max(meta.spareFloor, latestTick + shortReachTicks(timeline, meta)),
  };
}

/** What a swap must name. `entry` is `meta`'s own, and is left out when that is what the swap writes. */
export function conditionsOf(
  { term, replicas = 0 }: Meta,
  server: Term | undefined,
  entry?: StoreEntry,
  maxReplicas: number = replicas,
): Conditions {
  return {
    guard: term && { term: term.id, identity: term.identity ?? "", start: term.start ?? "", entry },
    unguarded: server?.unguarded,
    replicas: Math.min(replicas, maxReplicas) || undefined,
  };
}

export function metaKey(namespace: string): string {
  return `${namespace}/meta`;
}

export function* readMeta(namespace: string): Steps<Stored<Meta> | undefined> {
  const bytes = yield* get(metaKey(namespace));
  return bytes === undefined ? undefined : parseMeta(metaKey(namespace), bytes);
}

/**
 * Where `spareFloor` is absent, `floor` binds the spare nodes too. So it does where `spareFloorFor`, which is only ever
 * read, is another write's nonce: the record's writer copied `spareFloor` unread.
 */
export function parseMeta(key: string, bytes: string): Stored<Meta> {
  const { spareFloorFor, ...record } = parseRecord<Meta & { readonly spareFloorFor?: unknown }>(
    key,
    bytes,
    isMeta,
  ).record;
  const counts = isIntegerFrom(-1, record.spareFloor) && (spareFloorFor ?? record.nonce) === record.nonce;
  return { record: withoutReleased(counts ? record : { ...record, spareFloor: record.floor }), bytes };
}

function isNodeRange(value: unknown): value is NodeRange {
  const { first, last }: Unchecked = Object(value);
  return isIntegerFrom(0, first) && isIntegerFrom(first, last);
}

function isMeta(fields: Unchecked): boolean {
  const { layout, leasable, spare, backfill, floor, maxReserveMs, replicas = 0, takeoverMarginMs = 0 } = fields;
  return (
    Object(layout) === layout &&
    isNodeRange(leasable) &&
    (spare === undefined ||
      spare === null ||
      (isNodeRange(spare) && spare.first > leasable.first && spare.last === leasable.last)) &&
    (backfill === null ||
      (isNodeRange(backfill) && (backfill.first > leasable.last || backfill.last < leasable.first))) &&
    isIntegerFrom(-1, floor) &&
    isIntegerFrom(1, maxReserveMs) &&
    isIntegerFrom(0, replicas) &&
    isIntegerFrom(0, takeoverMarginMs) &&
    [undefined, "takeover", "lossless"].includes(fields.failover as string) &&
    (fields.term === undefined || isRecordedTerm(Object(fields.term))) &&
    (fields.startWait === undefined || isStartWait(Object(fields.startWait))) &&
    (fields.counters === undefined || areCounters(Object(fields.counters))) &&
    areReservations(fields)
  );
}

function isStartWait({ untilMs, floor, sinceMs = 0 }: Unchecked): boolean {
  return isIntegerFrom(0, untilMs) && isIntegerFrom(0, sinceMs) && isIntegerFrom(-1, floor);
}

function areCounters({ halted, takeovers, skipped, owed }: Unchecked): boolean {
  const { takeover, takeovers: before }: Unchecked = Object(owed);
  return (
    typeof halted === "boolean" &&
    isIntegerFrom(0, takeovers) &&
    isDecimal(skipped) &&
    (owed === undefined || (typeof takeover === "string" && isIntegerFrom(0, before)))
  );
}

function isRecordedTerm({ id, origin, number, sinceMs, takeover, identity = "", start = "" }: Unchecked): boolean {
  const { id: takeoverId, latestTick, cause = "" }: Unchecked = Object(takeover);
  return (
    [id, origin, identity, start, cause].every((text) => typeof text === "string") &&
    isIntegerFrom(1, number) &&
    isIntegerFrom(0, sinceMs) &&
    (takeover === null || (typeof takeoverId === "string" && Number.isSafeInteger(latestTick)))
  );
}
