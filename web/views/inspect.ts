import { showDuration } from "../../src/core/show.ts";
import { listReadable, READERS } from "../../src/formats/registry.ts";
import { inspect, type PresetReading } from "../../src/inspect/index.ts";
import { type LayoutName, layouts } from "../../src/layout/presets.ts";
import { drawBits } from "../bits.ts";
import { type Child, copyButton, facts, fill, h, hint, labelled, select, type View } from "../dom.ts";

const EXAMPLES = {
  Snowflake: "512389598412804096",
  UUIDv7: "017f22e2-79b0-7cc3-98c4-dc0c0c07398f",
  ULID: "01FWHE4YDGFK1SHH6W1G60EECF",
  TypeID: "user_01fwhe4ydgfk1shh6w1g60eecf",
};

const TITLES = new Map(READERS.map(({ kind, label, title = label }) => [kind, title]));

const YEAR_MS = 365.25 * 86_400_000;

const linkTo = (parameters: Record<string, string>, label: string) =>
  h("a", { href: `#inspect?${new URLSearchParams(parameters)}` }, label);

export const inspectView: View = (parameters, remember) => {
  const id = h("input", {
    value: parameters.get("id") ?? "",
    placeholder: "Paste an ID",
    autofocus: true,
    spellcheck: false,
    autocomplete: "off",
    autocapitalize: "off",
  });
  const presets = Object.keys(layouts).map((name) => [name, name] as const);
  const layout = select([["", "not known"], ...presets], parameters.get("layout"));
  const result = h("div", { ariaLive: "polite" });
  const draw = () => fill(result, () => (id.value.trim() === "" ? invite() : describe(id.value, layout.value)));
  const controls = h(
    "div",
    { className: "controls" },
    labelled("ID", id, "wide"),
    labelled("Snowflake layout", layout),
  );
  controls.oninput = () => {
    draw();
    remember({ id: id.value, layout: layout.value });
  };
  draw();
  return [controls, result];
};

function invite(): Child {
  const examples = Object.entries(EXAMPLES).map(([kind, id]) => [" ", linkTo({ id }, kind)]);
  return [hint(`It reads Snowflakes, ${listReadable("s", "and")}.`), hint("Try one:", examples)];
}

function describe(text: string, layout: string): Child {
  const found = inspect(text, { layout: layout === "" ? undefined : (layout as LayoutName) });
  if (found.readings === undefined) {
    const title = found.kind === "snowflake" ? `Snowflake, ${layout} layout` : TITLES.get(found.kind);
    const version = found.kind === "uuid" && found.version ? ` version ${found.version}` : "";
    return [card(title + version, found.time, drawBits(found)), found.kind === "snowflake" && others(found.id, layout)];
  }
  const [first] = found.readings;
  if (first === undefined)
    return hint("No known layout gives this number a plausible time. Name its layout to read it.");
  return [
    hint("Nothing in a Snowflake says which layout made it. This is one reading; choose the layout if you know it."),
    card(`Snowflake, if it has the ${first.layout} layout`, first.time, drawBits(first)),
    others(found.id, first.layout),
  ];
}

function card(title: string, time: string | undefined, bits: HTMLElement): Child {
  const heading = h(
    "div",
    { className: "title" },
    h("h2", {}, title),
    copyButton("Copy link", () => location.href),
  );
  return h("section", {}, heading, time === undefined ? hint("It holds no time.") : times(time), bits);
}

function times(iso: string): Child {
  const local = new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });
  const ageMs = Date.now() - Date.parse(iso);
  const spanMs = Math.abs(ageMs);
  const span = spanMs >= 2 * YEAR_MS ? `${(spanMs / YEAR_MS).toFixed(1)} years` : showDuration(spanMs);
  return facts({ UTC: iso, "Your time": local, Age: ageMs < 0 ? `${span} ahead` : span });
}

function others(id: string, shown: string): Child {
  const readings = inspect(id).readings?.filter(({ layout }) => layout !== shown) ?? [];
  const row = ({ layout, time, node, sequence }: PresetReading) =>
    h(
      "tr",
      {},
      [linkTo({ id, layout }, layout), time.replace("T", " ").replace("Z", ""), `${node}`, `${sequence}`].map((cell) =>
        h("td", {}, cell),
      ),
    );
  const head = h(
    "tr",
    {},
    ["layout", "UTC", "node", "sequence"].map((name) => h("th", { scope: "col" }, name)),
  );
  const table = h("table", {}, h("thead", {}, head), h("tbody", {}, readings.map(row)));
  return readings.length > 0 && h("section", {}, h("h2", {}, "Other plausible readings"), table);
}
