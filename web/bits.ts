// An ID's fields, drawn in colour. Each also carries its name, so colour is never the only cue.
import type { BitFields } from "../src/formats/fields.ts";
import { h } from "./dom.ts";

const ROLES = [
  [/time|_ts_/, "time"],
  [/seq|counter/, "sequence"],
  [/^(ver|var|generation)$/, "fixed"],
  [/rand|md5|sha1|custom|value/, "random"],
] as const;

function roleOf(name: string): string {
  return ROLES.find(([pattern]) => pattern.test(name))?.[1] ?? "node";
}

/** Every bit, grouped by field. */
export function drawBits({ fields, widths }: BitFields): HTMLElement {
  const groups = Object.entries(widths).map(([name, bits]) => {
    const value = fields[name] as number | string;
    const digits = BigInt(value).toString(2).padStart(bits, "0");
    return h(
      "li",
      { className: roleOf(name) },
      h("code", {}, digits),
      h("span", {}, h("b", {}, name), ` ${bits} ${bits === 1 ? "bit" : "bits"}`),
      h("data", { value: `${value}` }, `${value}`),
    );
  });
  return h("ol", { className: "bits" }, groups);
}

/** The widths alone, to scale within 64 bits. */
export function drawWidths(widths: BitFields["widths"]): HTMLElement {
  const parts = Object.entries(widths).map(([name, bits]) => {
    const part = h("span", { className: roleOf(name) }, `${bits}`);
    part.style.width = `${(100 * bits) / 64}%`;
    return part;
  });
  return h("div", { className: "widths", ariaHidden: "true" }, parts);
}
