import { checkInteger } from "../../src/core/check.ts";
import { findMaker, MAKERS, type Maker } from "../../src/formats/registry.ts";
import { fill, h, hint, labelled, select, snippet, type View } from "../dom.ts";

const MAX_COUNT = 10_000;

/** The most useful, which head the menu. The others follow in the registry's order. */
const FIRST = ["uuidv7", "uuidv4", "ulid", "typeid", "nanoid", "ksuid"];
const MENU = new Set([...FIRST.flatMap((name) => findMaker(name) ?? []), ...MAKERS]);

export const generateView: View = (parameters, remember) => {
  const options = [...MENU].map(({ name, label }) => [name, label] as const);
  const format = select(options, parameters.get("format"));
  const count = h("input", { type: "number", min: "1", max: `${MAX_COUNT}`, value: parameters.get("count") ?? "1" });
  const prefix = h("input", { value: parameters.get("prefix") ?? "user", spellcheck: false, autocapitalize: "off" });
  const prefixField = labelled("Prefix", prefix);
  const result = h("div", { className: "list" });

  function draw(): void {
    const { label, about, takesPrefix, make } = findMaker(format.value) as Maker;
    prefixField.hidden = !takesPrefix;
    fill(result, () => {
      const length = checkInteger("The count", Number(count.value), 1, MAX_COUNT);
      return [hint(about), snippet(label, Array.from({ length }, () => make(prefix.value)).join("\n"))];
    });
  }

  const again = h("button", { type: "button", className: "primary", onclick: draw }, "Make new IDs");
  const controls = h(
    "div",
    { className: "controls" },
    labelled("Format", format),
    prefixField,
    labelled("Count", count),
    again,
  );
  controls.oninput = () => {
    draw();
    remember({ format: format.value, count: count.value, prefix: prefixField.hidden ? undefined : prefix.value });
  };
  draw();
  return [controls, result];
};
