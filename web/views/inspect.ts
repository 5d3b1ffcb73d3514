import { listReadable } from "../../src/formats/registry.ts";
import { findIds } from "../../src/inspect/find.ts";
import { type BareSnowflake, type Inspection, inspect, type KnownSnowflake } from "../../src/inspect/index.ts";
import { MAX_TEXT_LENGTH } from "../../src/inspect/recognise.ts";
import { type Layout, layoutOf } from "../../src/layout/layout.ts";
import { layouts } from "../../src/layout/presets.ts";
import { shapeOf } from "../../src/layout/shape.ts";
import { parseLayout, SPELLING_EXAMPLE, spellLayout } from "../../src/layout/spelling.ts";
import { type Child, caveat, fill, h, hashOf, hint, labelled, linkTo, select, textBox, type View } from "../dom.ts";
import { drawNotes, drawOtherReadings, drawReading, type OtherReading, titleOf } from "../reading.ts";
import { fetchFromSidecar, isServed, tokenForm } from "../sidecar.ts";

const EXAMPLES = {
  Snowflake: { id: "512389598412804096", layout: "default" },
  UUIDv7: { id: "017f22e2-79b0-7cc3-98c4-dc0c0c07398f" },
  ULID: { id: "01FWHE4YDGFK1SHH6W1G60EECF" },
  TypeID: { id: "user_01fwhe4ydgfk1shh6w1g60eecf" },
};

/** The choice in the menu that shows a box for a layout's spelling. */
const CUSTOM = "custom";

/** The layout of the sidecar that served the page, or why it is not known. A file or a static host has `none`. */
type ServedLayout = Layout | "none" | "loading" | "needs-token" | "unavailable";

export const inspectView: View = (parameters, remember) => {
  const id = textBox(parameters.get("id") ?? "", "Paste an ID, or a link that holds one");
  id.autofocus = true;
  const asked = parameters.get("layout") ?? "";
  const isSpelt = asked !== "" && !Object.hasOwn(layouts, asked);
  const presets = Object.keys(layouts).map((name) => [name, name] as const);
  const menu = select([["", "not known"], ...presets, [CUSTOM, "your own…"]], isSpelt ? CUSTOM : asked);
  const spelling = textBox(isSpelt ? asked : "", SPELLING_EXAMPLE);
  const spellingField = labelled("Your layout, as --layout takes it", spelling, "whole");
  const tokenRequest = h("div");
  const result = h("div", { ariaLive: "polite" });
  let served: ServedLayout = isServed ? "loading" : "none";

  const chosen = () => (menu.value === CUSTOM ? spelling.value.trim().replace(/^--layout[ =]/, "") : menu.value);

  function draw(): void {
    spellingField.hidden = menu.value !== CUSTOM;
    tokenRequest.hidden = true;
    fill(result, () => {
      const readLayout = () => (chosen() === "" ? undefined : parseLayout("The layout", chosen()));
      if (id.value.trim() === "") {
        readLayout();
        return invite();
      }
      const found = inspectOrList(id.value);
      if (Array.isArray(found)) return offer(found, chosen());
      if (found.kind !== "snowflake") {
        return drawReading(titleOf(found), found, found, hashOf("inspect", { id: id.value }));
      }
      const [pasted, layout] = [{ text: id.value, found: found as BareSnowflake }, readLayout()];
      if (layout !== undefined) {
        const title = `Snowflake, ${menu.value === CUSTOM ? "your" : menu.value} layout`;
        return describeKnown(pasted, layout, title, served);
      }
      tokenRequest.hidden = served !== "needs-token";
      return describeUnnamed(pasted, served);
    });
  }

  async function askSidecar(): Promise<void> {
    served = await fetchLayout();
    if (typeof served === "object") menu.options[0]?.replaceChildren("this sidecar's");
    draw();
    const reason = "Enter this sidecar's token to read the ID with the sidecar's own layout.";
    fill(
      tokenRequest,
      () => served === "needs-token" && [caveat(reason), tokenForm("Use its layout", askSidecar, { focus: false })],
    );
  }

  const controls = h(
    "div",
    { className: "controls" },
    labelled("ID", id, "wide"),
    labelled("Snowflake layout", menu),
    spellingField,
  );
  // A preset that was chosen for one ID says nothing of the next. One that was chosen first waits for its ID.
  let isChosenForId = id.value !== "";
  controls.oninput = (event) => {
    if (event.target === id && isChosenForId && menu.value !== CUSTOM) menu.value = "";
    const isTyping = event.target === id && (event as InputEvent).data?.length === 1;
    if (!isTyping) isChosenForId = id.value !== "";
    draw();
    remember({ id: id.value || undefined, layout: chosen() || undefined });
  };
  draw();
  if (isServed) void askSidecar();
  return [controls, tokenRequest, result];
};

/** The request does not carry what was pasted. */
async function fetchLayout(): Promise<ServedLayout> {
  const response = await fetchFromSidecar("v1/layout").catch(() => undefined);
  if (response === undefined) return "unavailable";
  if (response.status === 401) return "needs-token";
  // A static host has no such path, and may answer with any page and status.
  const type = response.headers.get("content-type") ?? "";
  if (type.startsWith("application/problem+json") || response.status >= 500) return "unavailable";
  return response
    .json()
    .then((definition) => layoutOf(shapeOf(definition)))
    .catch(() => "none");
}

/** What the text holds, or else its IDs if it has several. */
function inspectOrList(text: string): Inspection | string[] {
  try {
    return inspect(text);
  } catch (error) {
    const ids = new Set(findIds(text.length > MAX_TEXT_LENGTH ? "" : text).map((found) => found.text));
    if (ids.size > 1) return [...ids];
    throw error;
  }
}

function offer(ids: readonly string[], layout: string): Child {
  const items = ids.map((id) => h("li", {}, linkTo("inspect", { id, layout: layout || undefined }, id)));
  return [hint(`The text holds ${ids.length} IDs. Choose one.`), h("ul", {}, items)];
}

function invite(): Child {
  const examples = Object.entries(EXAMPLES).map(([kind, example]) => [" ", linkTo("inspect", example, kind)]);
  return [
    hint(`This page reads Snowflake IDs, ${listReadable("s", "and")}.`),
    h("p", { className: "hint examples" }, "Try one:", examples),
  ];
}

interface PastedSnowflake {
  readonly text: string;
  readonly found: BareSnowflake;
}

const GUESS = "A Snowflake ID does not say which layout made it, so this is a guess. Choose the layout if you know it.";

const fits = (found: BareSnowflake, { bits }: Layout) => BigInt(found.id) >> BigInt(bits) === 0n;

/** Every plausible reading but the one that is `shown`, with the sidecar's own first. */
function otherReadings(found: BareSnowflake, shown: Layout, served: ServedLayout): OtherReading[] {
  const own = typeof served === "object" && fits(found, served) ? [served] : [];
  const isNew = (layout: Layout, listed: Layout[]) => listed.every((it) => spellLayout(it) !== spellLayout(layout));
  return [
    ...own
      .filter((layout) => isNew(layout, [shown]))
      .map((layout) => ({ ...(inspect(found.id, { layout }) as KnownSnowflake), label: "this sidecar's" })),
    ...found.readings.filter(({ layout }) => isNew(layouts[layout], [shown, ...own])),
  ];
}

function describeKnown({ text, found }: PastedSnowflake, layout: Layout, title: string, served: ServedLayout): Child {
  const known = inspect(text, { layout }) as KnownSnowflake;
  const spelling = spellLayout(layout);
  const preset = Object.entries(layouts).find(([, preset]) => spellLayout(preset) === spelling)?.[0];
  return [
    drawReading(title, known, known, hashOf("inspect", { id: text, layout: preset ?? spelling })),
    drawOtherReadings("If the ID comes from another system", found.id, otherReadings(found, layout, served)),
  ];
}

function describeUnnamed(pasted: PastedSnowflake, served: ServedLayout): Child {
  const { text, found } = pasted;
  const told = findIds(text).find((each) => each.text === found.id && each.layout)?.layout;
  if (told)
    return describeKnown(pasted, layouts[told], `Snowflake, ${told} layout, as its link or mention tells`, served);
  if (served === "loading") return hint("Asking the sidecar for its layout…");
  if (typeof served === "string") {
    const unavailable = served === "unavailable" && caveat("The sidecar did not give its layout. Reload to ask again.");
    return [unavailable, describeGuess(pasted)];
  }
  if (!fits(found, served)) {
    return [caveat(`This ID is not from this sidecar, whose IDs have ${served.bits} bits.`), describeGuess(pasted)];
  }
  return [hint(GUESS), describeKnown(pasted, served, "Snowflake, if it has this sidecar's layout", served)];
}

function describeGuess({ text, found }: PastedSnowflake): Child {
  const [first, ...others] = found.readings;
  if (first === undefined) {
    return [
      drawNotes(found),
      hint("No known layout gives this number a plausible time. Choose its layout to read it."),
    ];
  }
  return [
    hint(GUESS),
    drawReading(`Snowflake, if it has the ${first.layout} layout`, found, first, hashOf("inspect", { id: text })),
    drawOtherReadings("Other plausible readings", found.id, others),
  ];
}
