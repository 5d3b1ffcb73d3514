import type { NodeReport, NodesReport } from "../../src/admin/nodes.ts";
import { showDuration } from "../../src/core/show.ts";
import { type Child, count, facts, fill, h, hint, labelled, problem, type View } from "../dom.ts";

const REFRESH_MS = 5000;
const TIMEOUT_MS = 10_000;
const MAX_ROWS = 1024;
/** Where the present lies on the time line, from 0 to 1. The style sheet draws it there. */
const NOW_AT = 0.25;

/** In memory only: never in the link, and never stored. */
let token = "";

export const fleetView: View = () => {
  const result = h("div", {}, hint("Loading…"));

  async function refresh(): Promise<void> {
    const report = await fetchReport().catch((error: Error) => error);
    if (report === undefined) return fill(result, () => askForToken(refresh));
    fill(result, () => (report instanceof Error ? problem(report) : describe(report)));
    setTimeout(() => result.isConnected && refresh(), REFRESH_MS);
  }

  void refresh();
  return result;
};

/** `undefined` if the server wants a token. */
async function fetchReport(): Promise<NodesReport | undefined> {
  const headers: HeadersInit = token === "" ? {} : { authorization: `Bearer ${token}` };
  const response = await fetch("v1/nodes", { headers, signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => {
    throw new Error(`The server does not answer. Trying again every ${REFRESH_MS / 1000} s.`);
  });
  if (response.status === 401) return undefined;
  const body = await response.json().catch(() => ({}));
  if (response.ok && Array.isArray(body.nodes)) return body;
  throw new Error(body.detail ?? `This view needs the page to come from "graupel serve".`);
}

function askForToken(retry: () => Promise<void>): Child {
  const input = h("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*", autocomplete: "off" });
  const button = h("button", { className: "primary" }, "Show the fleet");
  const form = h("form", { className: "controls" }, labelled("Token", input, "wide"), button);
  form.onsubmit = (event) => {
    event.preventDefault();
    button.disabled = true;
    token = input.value.trim();
    void retry();
  };
  queueMicrotask(() => input.focus());
  return [
    form,
    token === ""
      ? hint("This server needs its token. It is forgotten when you leave the page.")
      : problem("That is not the token."),
  ];
}

function describe({ namespace, now, floor, spareFloor, term, pool, nodes }: NodesReport): Child {
  const nowMs = Date.parse(now);
  const ifAhead = (time: string | null) => time !== null && Date.parse(time) > nowMs && time;
  const summary = facts({
    Namespace: namespace,
    Held: count(pool.held),
    Free: `${count(pool.free)} of ${count(pool.total)}`,
    "First free at": pool.freeAt ?? undefined,
    Term: term !== null && `${term.number}, since ${term.since}`,
    "Leases barred until": ifAhead(floor),
    "Short grants barred until": ifAhead(spareFloor),
  });
  const meter = h("meter", {
    max: pool.total,
    high: 0.8 * pool.total,
    value: pool.total - pool.free,
    ariaLabel: "Pool use",
  });
  const grants = nodes.length === 0 ? hint("No node has been claimed yet.") : timeline(nodes, nowMs);
  return [h("section", {}, h("h2", {}, "Pool"), summary, meter), h("section", {}, h("h2", {}, "Grants"), grants)];
}

function timeline(nodes: readonly NodeReport[], nowMs: number): Child {
  const shown = nodes.toSorted((a, b) => Number(b.state === "held") - Number(a.state === "held")).slice(0, MAX_ROWS);
  const aheadMs = Math.max(1000, ...shown.map(({ until }) => Date.parse(until) - nowMs));
  const percentAt = (time: string) => 100 * Math.max(0, NOW_AT + ((Date.parse(time) - nowMs) / aheadMs) * (1 - NOW_AT));

  const rows = shown.map(({ node, state, from, until, owner }) => {
    const bar = h("i", { className: state });
    bar.style.left = `${percentAt(from)}%`;
    bar.style.right = `${100 - percentAt(until)}%`;
    const leftMs = Date.parse(until) - nowMs;
    const when = leftMs > 0 ? `${showDuration(leftMs)} left` : `${showDuration(-leftMs)} ago`;
    const who = owner !== null && h("bdi", {}, `${owner.host}, pid ${owner.pid}`);
    const track = h("span", { className: "track", title: `${from} to ${until}` }, bar);
    return h("li", {}, h("span", {}, h("b", {}, `${node}`), " ", who), track, h("span", {}, `${state}, ${when}`));
  });
  return [
    hint(`The line is now. The right edge is ${showDuration(aheadMs)} ahead.`),
    h("ol", { className: "grants" }, rows),
    nodes.length > MAX_ROWS && hint(`${count(nodes.length - MAX_ROWS)} more are not shown. "graupel nodes" lists all.`),
  ];
}
