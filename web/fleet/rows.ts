// A report's grants, reserved nodes and damaged records as one list. No DOM.
import {
  msUntil,
  type NodeStatus,
  showNode,
  showRelative,
  showUnknownEnd,
  statusOf,
} from "../../src/admin/node-status.ts";
import type { NodeReport, NodesReport } from "../../src/admin/nodes.ts";
import { showDuration } from "../../src/core/show.ts";
import { contains } from "../../src/layout/node-set.ts";

export const MAX_ROWS = 1024;

export type Kind = NodeStatus["kind"] | "reserved" | "damaged" | "unused";

/** In the legend's order. */
export const KINDS: Readonly<Record<Kind, { readonly name: string; readonly meaning: string }>> = {
  held: { name: "Held", meaning: "A generator has a lease on the node." },
  lagging: { name: "Expired, may lag", meaning: "If the holder is alive, it still makes IDs, which lag the clock." },
  expired: { name: "Expired", meaning: "The lease ran out unclosed: its holder crashed, is paused or is cut off." },
  closed: { name: "Closed", meaning: "The holder handed the node back." },
  fenced: { name: "Fenced", meaning: "An operator's fence ended the node's grant." },
  freed: { name: "Freed", meaning: "The wait after a fence is over, and the node can be taken." },
  short: { name: "Short grant", meaning: "A generator took a moment of the node's time, and holds no lease." },
  reserved: { name: "Reserved", meaning: "The node is set aside, and is not leased." },
  damaged: { name: "Damaged", meaning: "The record cannot be read, so its node is never leased." },
  unused: { name: "Unused", meaning: "No process has needed this spare node yet." },
};

/** In milliseconds from now. */
export type Span = readonly [startMs: number, endMs: number];

export interface Row {
  /** The same in every report, and no other row's. */
  readonly key: string;
  /** Absent for a key of the store that names no node. */
  readonly node: number | undefined;
  readonly name: string;
  readonly spare: boolean;
  readonly kind: Kind;
  readonly label: string;
  /** The holder, or whom the node is reserved for. Anybody may have written it. */
  readonly who: string;
  readonly pid?: number | undefined;
  readonly detail: string;
  /** The moment that `detail` speaks of, in full. */
  readonly time?: string | undefined;
  /** When the node is or was taken, as far as is known. */
  readonly used?: Span | undefined;
  /** When it is not in use, and yet cannot be taken. */
  readonly barred?: Span | undefined;
}

/** In the order of their nodes. The spare nodes that have no record are listed only on request. */
export function rowsOf(fleet: NodesReport, { kind }: Filter): Row[] {
  const { nodes, reservedNodes, unreadable, spare, now } = fleet;
  const reserved = reservedNodes.map(
    (entry): Omit<Row, "spare"> => ({
      key: `reserved ${entry.node}`,
      node: entry.node,
      name: showNode(entry),
      kind: "reserved",
      label: "reserved",
      who: `for ${entry.name}`,
      detail: entry.complete ? "until released" : "incomplete: reserve it again",
      used: [msUntil(entry.from, now), Number.POSITIVE_INFINITY],
    }),
  );
  const damaged = unreadable.map(
    ({ key, node, error }): Omit<Row, "spare"> => ({
      key: `damaged ${key}`,
      node: node ?? undefined,
      name: `${node ?? "?"}`,
      kind: "damaged",
      label: "damaged",
      who: key,
      detail: error.code,
      used: [Number.NEGATIVE_INFINITY, Number.POSITIVE_INFINITY],
    }),
  );
  const recorded = [...nodes.map((report) => grantRow(report, fleet)), ...reserved, ...damaged];
  return [...recorded, ...(kind === "spare" ? unusedSpares(fleet, recorded) : [])]
    .map((row) => ({ ...row, spare: row.node !== undefined && contains(spare, row.node) }))
    .sort((a, b) => (a.node ?? -1) - (b.node ?? -1));
}

function unusedSpares({ spare }: NodesReport, recorded: readonly Omit<Row, "spare">[]): Omit<Row, "spare">[] {
  if (spare === null) return [];
  const known = new Set(recorded.map(({ node }) => node));
  return Array.from({ length: Math.min(spare.last - spare.first + 1, MAX_ROWS) }, (_, index) => spare.first + index)
    .filter((node) => !known.has(node))
    .map((node) => ({
      key: `unused ${node}`,
      node,
      name: `${node}`,
      kind: "unused",
      label: "unused",
      who: "",
      detail: "",
    }));
}

function grantRow(report: NodeReport, fleet: NodesReport): Omit<Row, "spare"> {
  const { now } = fleet;
  const { node, owner, from, until, claimedAt, freeAt } = report;
  const { kind, label, notes, endsAt } = statusOf(report, fleet);
  const endMs = msUntil(endsAt ?? until, now);
  // A lease's `from` can lie years before its claim, so without `claimedAt` only the present or the end is known.
  const start = kind === "short" ? from : claimedAt;
  const startMs = start === null ? Math.min(0, endMs) : msUntil(start, now);
  const barredFromMs = Math.max(0, endMs);
  const freeMs = freeAt === null ? 0 : msUntil(freeAt, now);
  const when = () => {
    if (endsAt === null) return showUnknownEnd(report, now);
    return kind === "held" ? `${showDuration(endMs)} left` : showRelative(endsAt, now);
  };
  return {
    key: `grant ${node}`,
    node,
    name: showNode(report),
    kind,
    label,
    who: owner === null ? "" : `${owner.host}, pid ${owner.pid}`,
    pid: owner?.pid,
    detail: [when(), ...notes].join(", "),
    time: endsAt ?? undefined,
    used: endsAt === null ? undefined : [startMs, endMs],
    barred: freeMs > barredFromMs ? [barredFromMs, freeMs] : undefined,
  };
}

/** `kind` is one of `KINDS`, "spare", or empty for all. `text` is a whole node number or pid, or else part of `who`. */
export interface Filter {
  readonly kind: string;
  readonly text: string;
}

export function matches({ kind, text }: Filter, row: Row): boolean {
  const sought = text.trim().toLowerCase();
  const hasKind = kind === "" || kind === row.kind || (kind === "spare" && row.spare);
  return (
    hasKind &&
    (/^\d+$/.test(sought) ? [row.node, row.pid].includes(Number(sought)) : row.who.toLowerCase().includes(sought))
  );
}
