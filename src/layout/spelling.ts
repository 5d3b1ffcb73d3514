// A layout as one line of text, which is how `--layout` and the web page take it.
import { parsePairs } from "../core/pairs.ts";
import { defineLayout, type Layout } from "./layout.ts";
import { type LayoutName, layouts } from "./presets.ts";
import type { CanonicalDefinition, LayoutDefinition } from "./shape.ts";

export const SPELLING_EXAMPLE = "epoch=2024-01-01,tickMs=1,time=41,node=6,sequence=16";

/** Reads a preset's name or a spelling. A refusal calls the text `name`. @throws `INVALID_ARGUMENT`, `INVALID_LAYOUT` */
export function parseLayout(name: string, text: string): Layout {
  if (Object.hasOwn(layouts, text)) return layouts[text as LayoutName];
  const expected = `one of ${Object.keys(layouts).join(", ")}, or spelt out as ${SPELLING_EXAMPLE}`;
  const { epoch, tickMs, ...fields } = parsePairs(name, text, expected);
  // defineLayout checks each of them.
  return defineLayout({ epoch, tickMs, fields } as LayoutDefinition);
}

export function spellLayout({ epoch, tickMs, fields }: CanonicalDefinition): string {
  const pairs = Object.entries({ epoch, tickMs }).concat(Object.entries(fields));
  return pairs.map((pair) => pair.join("=")).join(",");
}
