import { checkName } from "../../src/core/check.ts";
import { defineLayout, type Layout } from "../../src/layout/layout.ts";
import type { NodeRange } from "../../src/layout/node-set.ts";
import { type CanonicalDefinition, shapeOf } from "../../src/layout/shape.ts";
import { spellLayout } from "../../src/layout/spelling.ts";
import { ordinaryOf, spareOf } from "../../src/namespace/meta.ts";
import { defaultMeta } from "../../src/namespace/namespace.ts";
import { drawWidths } from "../bits.ts";
import {
  type Child,
  caveat,
  count,
  facts,
  fill,
  gistLine,
  h,
  hint,
  labelled,
  linkTo,
  problem,
  select,
  snippet,
  type View,
  YEAR_MS,
} from "../dom.ts";

type Field = "time" | "node" | "sequence";
type Widths = Record<Field, number>;

const FIELDS: readonly Field[] = ["time", "node", "sequence"];
const DEFAULTS: Widths = { time: 41, node: 10, sequence: 12 };
const LIMITS: Record<Field, readonly [number, number]> = { time: [24, 48], node: [0, 24], sequence: [1, 24] };
/** The 64th is a BIGINT's sign. */
const MAX_BITS = 63;
const TICKS_MS = [1, 10, 100, 1000];
const SHORT_LIFE_YEARS = 10;
const TO_LAST_LONGER = "Give time more bits, or choose a longer tick or a later epoch.";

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
  const namespace = h("input", { value: parameters.get("namespace") ?? "orders", size: 12, spellcheck: false });
  const [gist, result] = [gistLine(), h("div")];

  const readSliders = () =>
    Object.fromEntries(sliders.map(({ field, input }) => [field, input.valueAsNumber])) as Widths;
  // The others' widths are only borrowed until another slider moves, so that a move can be undone.
  let wanted = readSliders();
  let moved = FIELDS.find((field) => field === parameters.get("moved")) ?? "time";

  function draw(): void {
    const widths = fitted(wanted, moved);
    for (const { field, input, shown } of sliders) {
      input.valueAsNumber = widths[field];
      shown.textContent = `${widths[field]} ${widths[field] === 1 ? "bit" : "bits"}`;
    }
    const fields = Object.fromEntries(Object.entries(widths).filter(([, bits]) => bits > 0));
    gist.textContent = "No layout yet: see below.";
    fill(result, () => {
      if (epoch.value === "") return problem("Enter the epoch, which is the date from which IDs count their time.");
      const layout = defineLayout({ epoch: epoch.value, tickMs: Number(tick.value), fields });
      gist.textContent = `Until ${layout.end.split("T")[0]}; nodes: ${count(layout.nodeCount)}; IDs a second on each: ${count(layout.idsPerSecond)}`;
      return describe(layout, checkName("The namespace", namespace.value.trim()));
    });
  }

  const controls = h(
    "div",
    { className: "controls" },
    sliders.map(({ field, input, shown }) => labelled([`${field} `, shown], input, `wide ${field}`)),
    labelled("Epoch (UTC)", epoch),
    labelled("Tick", tick),
    labelled("Namespace", namespace),
  );
  controls.oninput = ({ target }) => {
    const slider = sliders.find(({ input }) => input === target);
    if (slider !== undefined) {
      wanted = slider.field === moved ? { ...wanted, [moved]: slider.input.valueAsNumber } : readSliders();
      moved = slider.field;
    }
    draw();
    const widths = Object.fromEntries(FIELDS.map((field) => [field, `${wanted[field]}`]));
    remember({ epoch: epoch.value, tickMs: tick.value, ...widths, moved, namespace: namespace.value });
  };
  draw();
  const about = hint(
    "A Snowflake ID holds a time, counted in ticks from the epoch; a node number, which tells processes apart; and a sequence, which counts the IDs within one tick. Share up to 63 bits among them.",
  );
  return [about, gist, controls, result];
};

function describe(layout: Layout, namespace: string): Child {
  const { fields, end, idsPerSecond, bits } = layout;
  const summary = facts({
    "Makes IDs until": end.split("T")[0],
    "IDs a second, on each node": count(idsPerSecond),
    "Fits a JavaScript number": bits <= 53 ? `Yes, in ${bits} bits` : `No: ${bits} bits, and only 53 fit`,
  });
  const definition = { epoch: layout.epoch.slice(0, 10), tickMs: layout.tickMs, fields };
  const spelling = spellLayout(definition);
  const link = hint(linkTo("inspect", { layout: spelling }, "Inspect IDs of this layout"));
  const overview = (warning: Child) => h("section", {}, drawWidths(fields), summary, warning, link);
  const yearsLeft = (Date.parse(end) - Date.now()) / YEAR_MS;
  if (yearsLeft <= 0) return overview(problem(`This layout has ended. ${TO_LAST_LONGER}`));
  const endsSoon = `This layout ends within ${SHORT_LIFE_YEARS} years, and a layout cannot change once it is in use. ${TO_LAST_LONGER}`;

  return [
    overview(yearsLeft < SHORT_LIFE_YEARS && caveat(endsSoon)),
    describeNodes(layout),
    snippet("Set up the store, once", `npx graupel init --store ./ids --namespace ${namespace} --layout ${spelling}`),
    hint(
      "A namespace keeps its layout for good, so a new layout needs a new name. The directory ./ids serves one host: for several, put the URL of your database in its place.",
    ),
    snippet("Define the same layout in code", codeOf(definition)),
  ];
}

function describeNodes(layout: Layout): Child {
  const meta = defaultMeta(shapeOf(layout));
  const spare = spareOf(meta);
  const { nodeCount } = layout;
  return h(
    "section",
    {},
    h("h2", {}, `What init does with the ${nodeCount === 1 ? "one node number" : `${count(nodeCount)} node numbers`}`),
    facts({
      "Leased, one to a process": showNodes(ordinaryOf(meta)),
      Spare: showNodes(spare),
      "Kept for backfill": showNodes(meta.backfill),
    }),
    hint(
      "Further processes, and serverless functions, share the spare nodes. Backfill gives IDs to rows that exist already. ",
      `The command prints the leased and spare nodes together, as "leasable".`,
    ),
    spare === null && caveat("With no spare node, a process that finds every node leased must wait until one is free."),
  );
}

function showNodes(range: NodeRange | null): string {
  if (range === null) return "none";
  const { first, last } = range;
  return first === last ? `1 (node ${first})` : `${count(last - first + 1)} (nodes ${first}-${last})`;
}

function codeOf({ epoch, tickMs, fields }: CanonicalDefinition): string {
  const widths = Object.entries(fields).map((entry) => entry.join(": "));
  return `import { defineLayout } from "graupel";

export const layout = defineLayout({
  epoch: "${epoch}",
  tickMs: ${tickMs},
  fields: { ${widths.join(", ")} },
});`;
}
