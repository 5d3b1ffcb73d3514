import { type FailoverSettings, type NamespaceSettings, showRange } from "../admin/settings.ts";
import { showDuration } from "../core/show.ts";
import type { NodeRange } from "../layout/node-set.ts";
import { spellLayout } from "../layout/spelling.ts";
import { type Io, print, tell } from "./io.ts";

/** Spells out whatever could move a cursor, break a line or turn text around. Inside a JSON string it stays JSON. */
export function escapeControls(text: string): string {
  const spell = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (character) => character.split("").map(spell).join(""));
}

/** Prints tables with a blank line between them. Cells may hold anything that a store held. */
export function printTables(io: Io, ...tables: readonly (readonly string[])[][]): Promise<void> {
  const shown = tables
    .filter((rows) => rows.length > 0)
    .map((rows) => align(rows.map((row) => row.map((cell) => escapeControls(io.advise?.(cell) ?? cell)))));
  return print(io, shown.join("\n"));
}

function align(rows: readonly string[][]): string {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.slice(0, -1).entries())
      widths[column] = Math.max(widths[column] ?? 0, cell.length);
  }
  const line = (row: string[]) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ");
  return rows.map((row) => `${line(row).trimEnd()}\n`).join("");
}

export function printJson(io: Io, value: unknown): Promise<void> {
  return print(io, `${escapeControls(JSON.stringify(value))}\n`);
}

/** Rows of a name, its value and, where the name is one of graupel's own, what it means. */
export function settingsRows(namespace: string, settings: NamespaceSettings): string[][] {
  const { layout, floor, spareFloor, term, replicas, failover } = settings;
  return [
    ["namespace", namespace],
    ["layout", spellLayout(layout)],
    ["ends", layout.end],
    ["leasable", showRange(settings.leasable), "the nodes that generators use"],
    ["spare", showRange(settings.spare), "those of them that generators with no lease share"],
    ["backfill", showRange(settings.backfill), "the nodes that give IDs to old rows"],
    ["floor", floor ?? "none", "a time before which no new lease begins"],
    ...(spareFloor === floor ? [] : [["spare floor", spareFloor ?? "none", "the same for generators with no lease"]]),
    ["max reserve", showDuration(settings.maxReserveMs), "the furthest that a lease reaches ahead"],
    ...(term === null ? [] : [["term", `${term.number} since ${term.since} (${term.id}); a loss of data ends it`]]),
    ...(term === null && replicas === 0 && failover === "takeover" ? [] : [["failover", showFailover(settings)]]),
    ...(settings.halted ? [["counters", `halted until "graupel resume"`]] : []),
    ...(settings.skipped === "0" ? [] : [["skipped", settings.skipped]]),
  ];
}

function showFailover({ replicas, failover, takeoverMarginMs }: FailoverSettings): string {
  const waits = replicas > 0 ? [`each write waits for ${replicas} replica${replicas > 1 ? "s" : ""}`] : [];
  const parts = failover === "lossless" ? ["lossless", ...waits] : waits;
  return parts.join(", ") || `may lose writes; the servers' clocks may differ by ${showDuration(takeoverMarginMs)}`;
}

export function tellBackfillOff(io: Io, namespace: string, had: NodeRange): void {
  const remedy = `Name nodes that it never used with "graupel init --namespace ${namespace} --backfill FIRST-LAST --never-used".`;
  tell(io, `Backfill, which had nodes ${showRange(had)}, is off. ${remedy}`);
}
