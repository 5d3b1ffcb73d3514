// A namespace's own record: the settings on which all its clients must agree, its floors, and its term.
import { GraupelError } from "../core/errors.ts";
import { defaultSpare, type NodeRange } from "../layout/node-set.ts";
import type { Timeline } from "../layout/timeline.ts";
import { isIntegerFrom, parseRecord, type Stored, type Unchecked } from "../records/record.ts";
import { get, type Steps } from "../records/steps.ts";

export const DEFAULT_MAX_RESERVE_MS = 300_000;
export const DEFAULT_TAKEOVER_MARGIN_MS = 15_000;
const SHORT_REACH_MS = 1000;

/** `<namespace>/meta`. The first release knows none of the optional fields, and keeps them when it writes. */
export interface Meta {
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
  /** How far any client's clock may be ahead of the new server's at a failover. */
  readonly takeoverMarginMs?: number | undefined;
  readonly term?: RecordedTerm | undefined;
  /** None is ever taken out, and no grant starts on one. */
  readonly reservedNodes?: readonly ReservedNodeEntry[] | undefined;
}

/** A node that is set aside for good. */
export interface ReservedNodeEntry {
  readonly node: number;
  /** Whom it is for. It is safe to print, and to put in a command. */
  readonly name: string;
  /** The first tick past all that were granted on it. It may rise until the node's own record is closed for good. */
  readonly from: number;
}

/** The server's term, as a client last found it. */
export interface RecordedTerm {
  readonly id: string;
  /** Random, from the first term that was recorded. Another one shows that the store lost that record. */
  readonly origin: string;
  /** 1 at first, and one more for each failover, lossless ones included. */
  readonly number: number;
  /** When this number was recorded, on the server's clock. */
  readonly sinceMs: number;
  /** The latest failover that may have lost writes. */
  readonly takeover: Takeover | null;
}

export interface Takeover {
  /** Random. What was written under another may have been lost, or may lack what was. */
  readonly id: string;
  /** The new server's clock plus the margin: no client's clock had passed this tick when the old term ended. */
  readonly latestTick: number;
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

/** How many ticks ahead of the clock a short grant may end. The first release's fence counts on `maxReserveMs` alone. */
export function shortReachTicks({ tickMs }: Timeline, { maxReserveMs }: Meta): number {
  return Math.max(1, Math.floor(Math.min(SHORT_REACH_MS, maxReserveMs) / tickMs));
}

/** The floors that bar every grant made while no clock had passed `latestTick`. Neither is ever lowered. */
export function floorsPast(latestTick: number, timeline: Timeline, meta: Meta): Pick<Meta, "floor" | "spareFloor"> {
  return {
    floor: Math.max(meta.floor, latestTick + Math.ceil(meta.maxReserveMs / timeline.tickMs)),
    spareFloor: Math.max(meta.spareFloor, latestTick + shortReachTicks(timeline, meta)),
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
 * The first release's fence raises `floor` and copies `spareFloor` unread, and must bar the spare nodes all the same.
 * So `spareFloor` counts only beside the nonce of the very write that set it.
 */
export function parseMeta(key: string, bytes: string): Stored<Meta> {
  const { record } = parseRecord<Meta & { readonly spareFloorFor?: unknown }>(key, bytes, isMeta);
  const vouched = record.spareFloorFor === record.nonce && isIntegerFrom(-1, record.spareFloor);
  return { record: vouched ? record : { ...record, spareFloor: record.floor }, bytes };
}

/** `meta` as it must be written under this nonce. */
export function stamped(meta: Meta, nonce: string): Meta {
  const record = { ...meta, spareFloorFor: nonce };
  return record;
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
    (fields.reservedNodes === undefined || areReservedNodes(fields.reservedNodes))
  );
}

function areReservedNodes(entries: unknown): boolean {
  const isEntry = ({ node, name, from }: Unchecked) =>
    isIntegerFrom(0, node) && typeof name === "string" && /^[\w.-]+$/.test(name) && isIntegerFrom(0, from);
  return (
    Array.isArray(entries) &&
    entries.every((entry) => isEntry(Object(entry))) &&
    new Set(entries.map(({ node }) => node)).size === entries.length
  );
}

function isRecordedTerm({ id, origin, number, sinceMs, takeover }: Unchecked): boolean {
  const { id: takeoverId, latestTick }: Unchecked = Object(takeover);
  return (
    typeof id === "string" &&
    typeof origin === "string" &&
    isIntegerFrom(1, number) &&
    isIntegerFrom(0, sinceMs) &&
    (takeover === null || (typeof takeoverId === "string" && Number.isSafeInteger(latestTick)))
  );
}

export function notInitialized(namespace: string): GraupelError {
  return new GraupelError(
    "NOT_INITIALIZED",
    `This store has no namespace "${namespace}". If it is new, run "graupel init" or pass create: true. If it has minted before, the URL is wrong or the store lost its data: see docs/restoring.md before you start it again.`,
  );
}
