import { defineLayout, type Layout } from "../../src/layout/layout.ts";
import { drawWidths } from "../bits.ts";
import { type Child, count, facts, fill, h, labelled, problem, select, snippet, type View } from "../dom.ts";

type Field = "time" | "node" | "sequence";
type Widths = Record<Field, number>;

const FIELDS: readonly Field[] = ["time", "node", "sequence"];
const DEFAULTS: Widths = { time: 41, node: 10, sequence: 12 };
const LIMITS: Record<Field, readonly [number, number]> = { time: [24, 48], node: [0, 24], sequence: [1, 24] };
/** The 64th is a BIGINT's sign. */
const MAX_BITS = 63;
const TICKS_MS = [1, 10, 100, 1000];

/** Gives the field that was moved its way, and takes what is then too much from the others, lowest first. */
function fitted(widths: Widths, moved: Field): Widths {
  const result = { ...widths };
  for (const field of FIELDS.toReversed().filter((field) => field !== moved)) {
    const excess = Math.max(0, result.time + result.node + result.sequence - MAX_BITS);
    result[field] = Math.max(result[field] - excess, LIMITS[field][0]);
  }
  return result;
}

export const designView: View = (parameters, remember) => {
  const sliders = FIELDS.map((field) => {
    const [min, max] = LIMITS[field];
    const value = parameters.get(field) ?? `${DEFAULTS[field]}`;
    const input = h("input", { type: "range", name: field, min: `${min}`, max: `${max}`, value });
    return { field, input, shown: h("b", { ariaHidden: "true" }) };
  });
  const epoch = h("input", { type: "date", value: parameters.get("epoch") ?? `${new Date().getUTCFullYear()}-01-01` });
  const tick = select(
    TICKS_MS.map((ms) => [`${ms}`, `${ms} ms`]),
    parameters.get("tickMs"),
  );
  const result = h("div");

  function draw(moved: Field): Record<string, string> {
    const asked = Object.fromEntries(sliders.map(({ field, input }) => [field, input.valueAsNumber]));
    const widths = fitted(asked as Widths, moved);
    for (const { field, input, shown } of sliders) {
      input.valueAsNumber = widths[field];
      shown.textContent = `${widths[field]} bits`;
    }
    const fields = Object.fromEntries(Object.entries(widths).filter(([, bits]) => bits > 0));
    fill(result, () => describe(defineLayout({ epoch: epoch.value, tickMs: Number(tick.value), fields })));
    const texts = sliders.map(({ field, input }) => [field, input.value]);
    return { epoch: epoch.value, tickMs: tick.value, ...Object.fromEntries(texts) };
  }

  const controls = h(
    "div",
    { className: "controls" },
    sliders.map(({ field, input, shown }) => labelled([`${field} `, shown], input, `wide ${field}`)),
    labelled("Epoch (UTC)", epoch),
    labelled("Tick", tick),
  );
  controls.oninput = ({ target }) => remember(draw((target as HTMLInputElement).name as Field));
  draw("time");
  return [controls, result];
};

function describe({ epoch, tickMs, fields, end, nodeCount, idsPerSecond, bits }: Layout): Child {
  const [day, entries] = [epoch.slice(0, 10), Object.entries(fields)];
  const inCode = entries.map((entry) => entry.join(": ")).join(", ");
  const inFlag = entries.map((entry) => entry.join("=")).join(",");
  const summary = facts({
    "Mints until": end.split("T")[0],
    Nodes: count(nodeCount),
    "IDs a second, each node": count(idsPerSecond),
    "Fits a JavaScript number": bits <= 53 ? `Yes: ${bits} bits` : `No: ${bits} bits, and 53 fit`,
  });
  const ended =
    Date.parse(end) <= Date.now() && problem("This layout has ended. Give time more bits, or a longer tick.");
  const code = `import { defineLayout } from "graupel";

export const layout = defineLayout({ epoch: "${day}", tickMs: ${tickMs}, fields: { ${inCode} } });`;
  return [
    h("section", {}, drawWidths(fields), summary, ended),
    snippet("In code", code),
    snippet(
      "Set up the store, once",
      `graupel init --store "$DATABASE_URL" --layout epoch=${day},tickMs=${tickMs},${inFlag}`,
    ),
  ];
}
