// The page's few building blocks. Text only ever becomes a text node.
import { messageOf } from "../src/core/show.ts";

export type Child = Node | string | false | undefined | readonly Child[];

/** What a view keeps in the link. One that is `undefined` is left out. */
export type LinkParameters = Readonly<Record<string, string | undefined>>;

/** A tool of the page. It starts from the parameters of the link, and calls `remember` to change them. */
export type View = (parameters: URLSearchParams, remember: (parameters: LinkParameters) => void) => Child;

export const YEAR_MS: number = 365.25 * 86_400_000;
const COPIED_MS = 1500;

function nodesOf(child: Child): (Node | string)[] {
  if (child === false || child === undefined) return [];
  return typeof child === "string" || child instanceof Node ? [child] : child.flatMap(nodesOf);
}

export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...nodesOf(children));
  return element;
}

/** Replaces an element's content with what `draw` returns, or with the reason that it threw. */
export function fill(element: Element, draw: () => Child): void {
  try {
    element.replaceChildren(...nodesOf(draw()));
  } catch (error) {
    element.replaceChildren(problem(error));
  }
}

export function problem(error: unknown): HTMLElement {
  return h("p", { className: "problem", role: "alert" }, messageOf(error));
}

export function hint(...text: Child[]): HTMLElement {
  return h("p", { className: "hint" }, text);
}

/** The answer in one line, for a narrow screen. A screen reader gets the whole answer instead. */
export function gistLine(): HTMLElement {
  return h("p", { className: "gist", ariaHidden: "true" });
}

/** Something to know before acting on what is shown. */
export function caveat(text: string): HTMLElement {
  return h("p", { className: "caveat" }, text);
}

/** The fragment that shows a view. */
export function hashOf(view: string, parameters: LinkParameters): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) if (value !== undefined) query.set(name, value);
  return query.size === 0 ? `#${view}` : `#${view}?${query}`;
}

export function linkTo(view: string, parameters: LinkParameters, label: string): HTMLElement {
  return h("a", { href: hashOf(view, parameters) }, label);
}

export function labelled(label: Child, control: HTMLElement, className = ""): HTMLElement {
  return h("label", { className }, h("span", {}, label), control);
}

/** A box that wraps, so that a narrow screen hides none of its text. */
export function textBox(value: string, placeholder: string): HTMLTextAreaElement {
  const box = h("textarea", { value, placeholder, spellcheck: false, autocomplete: "off", autocapitalize: "off" });
  box.onkeydown = (event) => {
    if (event.key === "Enter" && !event.isComposing) event.preventDefault();
  };
  return box;
}

/** Options are `[value, label]`. A value that is not among them selects the first. */
export function select(options: readonly (readonly [string, string])[], value: string | null): HTMLSelectElement {
  const items = options.map(([own, label]) => h("option", { value: own, selected: own === value }, label));
  return h("select", {}, items);
}

export function facts(rows: Readonly<Record<string, Child>>): HTMLElement {
  const items = Object.entries(rows).map(
    ([name, value]) => !!value && h("div", {}, h("dt", {}, name), h("dd", {}, value)),
  );
  return h("dl", {}, items);
}

export function copyButton(label: string, text: () => string, byHand = "Select it and copy"): HTMLElement {
  const button = h("button", { type: "button", ariaLive: "polite" }, label);
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(text());
      button.textContent = "Copied";
    } catch {
      // Browsers give no clipboard to a page that came over plain HTTP from another host.
      button.textContent = byHand;
    }
    setTimeout(() => button.replaceChildren(label), COPIED_MS);
  };
  return button;
}

export function snippet(title: string, code: string): HTMLElement {
  const caption = h(
    "figcaption",
    {},
    h("span", {}, title),
    copyButton("Copy", () => code),
  );
  return h("figure", {}, caption, h("pre", { tabIndex: 0 }, code));
}

export function count(value: number): string {
  return value.toLocaleString("en", { maximumFractionDigits: 1 });
}
