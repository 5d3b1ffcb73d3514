// The list of nodes, each on a time line, and its legend.
import { msUntil } from "../../src/admin/node-status.ts";
import type { NodesReport } from "../../src/admin/nodes.ts";
import { showDuration } from "../../src/core/show.ts";
import { type Child, count, h, hint } from "../dom.ts";
import { keyed } from "./patch.ts";
import { type Filter, KINDS, MAX_ROWS, matches, type Row, rowsOf, type Span } from "./rows.ts";

/** Where the present lies on the time line, from 0 to 1. The style sheet draws it there. */
const NOW_AT = 0.25;
/** How far ahead the time line may reach. Few and round, so that it holds still from one report to the next. */
const SCALES_MS = [3, 6, 15, 45, 90, 180, 360, 900, 1800, 3600, 10_800, 43_200, 97_200].map((s) => 1000 * s);

export function drawNodes(report: NodesReport, filter: Filter): Child {
  const all = rowsOf(report, filter);
  if (all.length === 0) return hint("No node has been claimed yet.");
  const rows = all.filter((row) => matches(filter, row));
  const aheadMs = scaleOf(report, all);
  const items = rows.slice(0, MAX_ROWS).map((row) => drawRow(row, aheadMs));
  return [
    legend(all),
    items.length < all.length &&
      hint(
        `${count(items.length)} of ${count(all.length)} are shown.`,
        items.length < rows.length && ` Narrow the list, or run "graupel nodes" to see them all.`,
      ),
    items.length > 0 && [axis(aheadMs), h("ol", { className: "grants" }, items)],
  ];
}

/** Fits the leases and the bar. What lies far past any reserve, by a wrong clock or for good, runs off the edge. */
function scaleOf({ floor, now, maxReserveMs, takeoverMarginMs }: NodesReport, rows: readonly Row[]): number {
  const ends = [floor === null ? 0 : msUntil(floor, now), ...rows.map(({ used }) => used?.[1] ?? 0)];
  const limitMs = 2 * maxReserveMs + takeoverMarginMs;
  const reachMs = ends.reduce((most, endMs) => (endMs > limitMs ? most : Math.max(most, endMs)), 0);
  return SCALES_MS.find((scaleMs) => scaleMs >= reachMs) ?? reachMs;
}

function legend(rows: readonly Row[]): HTMLElement {
  const entry = (kind: string, term: Child, meaning: string) =>
    keyed(kind, h("div", {}, h("dt", {}, h("i", { className: `mark ${kind}` }), term), h("dd", {}, meaning)));
  const kinds = Object.entries(KINDS).map(([kind, { name, meaning }]) => {
    const total = rows.filter((row) => row.kind === kind).length;
    return total > 0 && entry(kind, [name, " ", h("b", {}, count(total))], meaning);
  });
  const barred = rows.some((row) => row.barred) && entry("barred", "Barred", "Nobody can take the node in this time.");
  return h("dl", { className: "legend", ariaLabel: "Legend" }, kinds, barred);
}

function axis(aheadMs: number): HTMLElement {
  const labels = ["now", `in ${showDuration(aheadMs)}`].map((label) => h("span", {}, label));
  return h("div", { className: "axis", ariaHidden: "true" }, h("div", {}, labels));
}

function drawRow(row: Row, aheadMs: number): HTMLElement {
  const { key, name, spare, kind, label, who, detail, time = "", used, barred } = row;
  const item = h(
    "li",
    { className: kind },
    h("span", { className: "who" }, h("b", {}, name), spare && h("small", {}, "spare"), " ", h("bdi", {}, who)),
    h("span", { className: "track" }, mark("barred", barred, aheadMs), mark(kind, used, aheadMs)),
    h("span", { className: "state" }, h("b", {}, label), " ", h("span", { title: time }, detail)),
  );
  return keyed(key, item);
}

function mark(kind: string, span: Span | undefined, aheadMs: number): Child {
  if (span === undefined) return undefined;
  const [start = 0, end = 0] = span.map((ms) => NOW_AT + (ms / aheadMs) * (1 - NOW_AT));
  const percent = (share: number) => 100 * Math.min(1, Math.max(0, share));
  const bar = h("i", { className: `mark ${kind}${end > 1 ? " beyond" : ""}` });
  bar.style.setProperty("--start", `${percent(start)}%`);
  bar.style.setProperty("--end", `${percent(end)}%`);
  return bar;
}
