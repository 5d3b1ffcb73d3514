// What one ID holds, as the Inspect view draws it.
import { showDuration } from "../src/core/show.ts";
import type { BitFields, FormattedId } from "../src/formats/fields.ts";
import { READERS } from "../src/formats/registry.ts";
import { typeidToUuid } from "../src/formats/typeid.ts";
import type { Inspection, PresetReading } from "../src/inspect/index.ts";
import { drawBits } from "./bits.ts";
import { type Child, caveat, copyButton, facts, h, hint, linkTo, YEAR_MS } from "./dom.ts";

const TITLES = new Map(READERS.map(({ kind, label, title = label }) => [kind, title]));

export function titleOf({ kind, version }: FormattedId): string {
  return `${TITLES.get(kind)}${kind === "uuid" && version ? ` version ${version}` : ""}`;
}

export function drawNotes({ notes = [] }: Inspection): Child {
  return notes.map(({ message }) => caveat(message));
}

/** `hash` is the fragment that shows the same reading to somebody else. */
export function drawReading(
  title: string,
  found: Inspection,
  reading: BitFields & { readonly time?: string | undefined },
  hash: string,
): Child {
  const link = copyButton("Copy link", () => new URL(hash, location.href).href, "Copy the address bar");
  const code = (text: string) => h("code", {}, text);
  return h(
    "section",
    {},
    h("div", { className: "title" }, h("h2", {}, title), link),
    drawNotes(found),
    facts({
      ID: code(found.id),
      ...(found.kind === "typeid" && {
        Prefix: found.prefix ? code(found.prefix) : "none",
        UUID: code(typeidToUuid(found.id)),
      }),
    }),
    reading.time === undefined ? hint("This ID holds no time.") : drawTime(reading.time),
    Object.keys(reading.widths).length > 0 && drawBits(reading),
  );
}

function drawTime(iso: string): Child {
  const local = new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });
  const ageMs = Date.now() - Date.parse(iso);
  const spanMs = Math.abs(ageMs);
  const span = spanMs >= 2 * YEAR_MS ? `${(spanMs / YEAR_MS).toFixed(1)} years` : showDuration(spanMs);
  return facts({ UTC: iso, "Your time": local, Age: ageMs < 0 ? `${span} in the future` : span });
}

/** `layout` is as a link spells it, and `label` as the reader sees it. */
export type OtherReading = Pick<PresetReading, "time" | "node" | "sequence"> & {
  readonly layout?: string;
  readonly label?: string;
};

export function drawOtherReadings(title: string, id: string, readings: readonly OtherReading[]): Child {
  const row = (tag: "th" | "td", cells: readonly Child[]) =>
    h(
      "tr",
      {},
      cells.map((cell) => h(tag, {}, cell)),
    );
  const rows = readings.map(({ layout = "", label = layout, time, node, sequence }) => {
    const parts = time.slice(0, -1).split("T");
    const when = parts.map((part) => [h("span", {}, part), " "]);
    return row("td", [linkTo("inspect", { id, layout: layout || undefined }, label), when, `${node}`, `${sequence}`]);
  });
  const head = h("thead", {}, row("th", ["layout", "UTC", "node", "sequence"]));
  const table = h("table", { className: "readings" }, head, h("tbody", {}, rows));
  return readings.length > 0 && h("section", {}, h("h2", {}, title), table);
}
