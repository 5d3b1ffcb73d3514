import type { NodesReport } from "../../src/admin/nodes.ts";
import { messageOf } from "../../src/core/show.ts";
import { fill, h, hint, labelled, select, type View } from "../dom.ts";
import { headline, type Readiness } from "../fleet/headline.ts";
import { patch } from "../fleet/patch.ts";
import { drawPool } from "../fleet/pool.ts";
import { KINDS } from "../fleet/rows.ts";
import { drawNodes } from "../fleet/timeline.ts";
import { fetchFromSidecar, tokenForm } from "../sidecar.ts";

const REFRESH_MS = 5000;
const CHOICES = [
  ["", "All nodes"],
  ...Object.entries(KINDS).flatMap(([kind, { name }]) => (kind === "unused" ? [] : [[kind, name] as const])),
  ["spare", "Spare"],
] as const;

/** The controls are made once, and the rest is patched, so a refresh takes nothing from the reader. */
export const fleetView: View = (parameters, remember) => {
  const kind = select(CHOICES, parameters.get("show"));
  const text = h("input", { type: "search", value: parameters.get("find") ?? "", spellcheck: false });
  const controls = h(
    "div",
    { className: "controls" },
    labelled("Show", kind),
    labelled("Node, host or pid", text, "wide"),
  );
  const [login, pool, nodes] = [h("div"), h("div"), h("div")];
  const status = h("p", { className: "status", role: "status" }, "Loading…");
  const first = h("p", { className: "headline", ariaLive: "polite", hidden: true });
  const sections = h(
    "div",
    { hidden: true },
    h("section", {}, h("h2", {}, "Pool"), pool),
    h("section", {}, h("h2", {}, "Nodes"), controls, nodes),
  );
  const view = h("div", { className: "fleet" }, first, status, login, sections);

  let report: NodesReport | undefined;
  /** Why the latest request brought no report. */
  let failure: string | undefined;
  /** The time of the latest report that is shown. */
  let shownAt: string | undefined;
  let paused = false;

  let timer: ReturnType<typeof setTimeout> | undefined;

  /** What the reader asks for is drawn at once, and a refresh waits for selected text. */
  function draw(isAskedFor = false): void {
    if (report !== undefined) {
      const filter = { kind: kind.value, text: text.value };
      paused = !patch(
        !isAskedFor,
        [pool, h("div", {}, drawPool(report))],
        [nodes, h("div", {}, drawNodes(report, filter))],
      );
      if (!paused) shownAt = report.now;
      sections.hidden = false;
    }
    const [state, message] = describeStatus(failure, paused, shownAt);
    view.dataset.state = state;
    if (status.textContent !== message) status.textContent = message;
  }

  async function refresh(isLogin = false): Promise<void> {
    const [answer, readiness] = await Promise.all([fetchReport().catch(messageOf), fetchReadiness()]);
    if (!view.isConnected) return;
    if (answer === undefined) {
      failure = "This server needs its token.";
      // A form that is there stays, so that nothing disturbs the typing.
      if (isLogin || !login.hasChildNodes()) {
        const note = hint("The token is forgotten when you leave the page.");
        fill(login, () => [tokenForm("Show the fleet", () => refresh(true)), note]);
      }
    } else {
      [report, failure] = typeof answer === "string" ? [report, answer] : [answer, undefined];
      // A refresh that fails says nothing about the token, which may be half typed.
      if (isLogin || failure === undefined) login.replaceChildren();
    }
    const { level, text } = headline(readiness, typeof answer === "object" ? answer : undefined);
    first.hidden = answer === undefined;
    first.dataset.level = level;
    if (first.textContent !== text) first.textContent = text;
    clearTimeout(timer);
    timer = setTimeout(() => view.isConnected && refresh(), REFRESH_MS);
    draw();
  }

  controls.oninput = () => {
    remember({ show: kind.value || undefined, find: text.value || undefined });
    draw(true);
  };
  document.onselectionchange = () => paused && view.isConnected && draw();
  void refresh();
  return view;
};

function describeStatus(failure: string | undefined, paused: boolean, shownAt: string | undefined): [string, string] {
  if (shownAt === undefined) return ["empty", failure ?? ""];
  if (failure !== undefined) return ["stale", `Stale: this is the fleet as of ${shownAt}. ${failure}`];
  if (paused) return ["paused", `Paused while text is selected: this is the fleet as of ${shownAt}.`];
  return ["live", `Live: refreshed every ${REFRESH_MS / 1000} s.`];
}

async function fetchReadiness(): Promise<Readiness> {
  const response = await fetchFromSidecar("readyz").catch(() => undefined);
  if (response?.ok) return "ready";
  const body = await response?.json().catch(() => undefined);
  return typeof body?.code === "string" ? { code: body.code } : "silent";
}

/** `undefined` if the server wants a token. */
async function fetchReport(): Promise<NodesReport | undefined> {
  const response = await fetchFromSidecar("v1/nodes").catch(() => {
    throw new Error(`The server does not answer. Trying again every ${REFRESH_MS / 1000} s.`);
  });
  if (response.status === 401) return undefined;
  const body = await response.json().catch(() => ({}));
  if (response.ok && Array.isArray(body?.nodes)) return body;
  throw new Error(body?.detail ?? `The answer, with status ${response.status}, is not from "graupel serve".`);
}
