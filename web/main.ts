// Shows the tool that the link names, as in #inspect?id=1. A fragment is never sent to a server.
import { fill, h, hashOf, type LinkParameters, type View } from "./dom.ts";
import { isServed } from "./sidecar.ts";
import { chooseView } from "./views/choose.ts";
import { designView } from "./views/design.ts";
import { fleetView } from "./views/fleet.ts";
import { generateView } from "./views/generate.ts";
import { inspectView } from "./views/inspect.ts";

type Tool = readonly [name: string, label: string, heading: string, view: View];

const INSPECT: Tool = ["inspect", "Inspect", "What is in this ID?", inspectView];
const TOOLS: readonly Tool[] = [
  INSPECT,
  ["generate", "Generate", "Make IDs that need no store", generateView],
  ["design", "Design", "Design a Snowflake layout", designView],
  ["choose", "Choose", "Which kind of ID do you need?", chooseView],
  ...(isServed ? [["fleet", "Fleet", "Are IDs flowing?", fleetView] as const] : []),
];

const links = new Map(TOOLS.map(([name, label]) => [name, h("a", {}, label)]));
document.querySelector("nav")?.append(...links.values());

/** Each tool's latest fragment, to which its link leads back. The history keeps a copy, which outlives a reload. */
const latest: Record<string, string> = { ...history.state };

function keep(name: string, hash: string): void {
  latest[name] = hash;
  for (const [tool, link] of links) link.href = latest[tool] ?? `#${tool}`;
  history.replaceState(latest, "", hash);
}

function show(): HTMLElement {
  const [, asked, query] = /^#?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  const [name, label, title, view] = TOOLS.find(([name]) => name === asked) ?? INSPECT;
  const parameters = new URLSearchParams(query);
  const remember = (given: LinkParameters) => keep(name, hashOf(name, given));
  remember(Object.fromEntries(parameters));
  document.title = `${label} · graupel`;
  for (const [tool, link] of links) link.ariaCurrent = tool === name ? "page" : null;
  const heading = h("h1", { tabIndex: -1 }, title);
  fill(document.querySelector("main") as HTMLElement, () => [heading, view(parameters, remember)]);
  return heading;
}

addEventListener("hashchange", () => {
  // The browser itself restores the scroll position of a page that was seen before.
  const isNew = history.state === null;
  show().focus({ preventScroll: true });
  if (isNew) scrollTo(0, 0);
});
show();
