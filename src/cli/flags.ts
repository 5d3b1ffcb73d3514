// Flags that several commands share, and the ways to read a flag's text.
import { Option } from "commander";
import { checkInteger, invalid } from "../core/check.ts";
import { defineLayout, type Layout } from "../layout/layout.ts";
import type { NodeChoice } from "../layout/node-choice.ts";
import { type LayoutName, layouts } from "../layout/presets.ts";

/** A flag that configures, and so also has a variable: `--max-skew-ms` has `GRAUPEL_MAX_SKEW_MS`. */
export function setting(notation: string, description: string, parse?: (text: string) => unknown): Option {
  const option = new Option(notation, description);
  option.env(`GRAUPEL_${option.name().toUpperCase().replaceAll("-", "_")}`);
  return parse === undefined ? option : option.argParser((text) => parse(text));
}

/** Text that is not plain digits stays text, so that the refusal shows what was typed. */
function numberOrText(text: string): number | string {
  return /^-?\d{1,15}$/.test(text) ? Number(text) : text;
}

export function integer(name: string, min: number, max: number): (text: string) => number {
  return (text) => checkInteger(name, numberOrText(text), min, max);
}

/** `a=1,b=2`, in order. */
function parsePairs(name: string, text: string, example: string): Record<string, number | string> {
  const pairs = text.split(",").map((pair) => pair.split("=").map((part) => part.trim()));
  if (pairs.some((pair) => pair.length !== 2) || new Set(pairs.map(([key]) => key)).size < pairs.length) {
    throw invalid(name, text, example);
  }
  return Object.fromEntries(pairs.map(([key, value]) => [key, numberOrText(value as string)]));
}

const CUSTOM_LAYOUT = "epoch=2024-01-01,tickMs=1,time=41,node=6,sequence=16";

function parseLayout(text: string): Layout {
  if (Object.hasOwn(layouts, text)) return layouts[text as LayoutName];
  const expected = `one of ${Object.keys(layouts).join(", ")}, or spelt out as ${CUSTOM_LAYOUT}`;
  const { epoch, tickMs, ...fields } = parsePairs("--layout", text, expected);
  // defineLayout checks each of them.
  return defineLayout({ epoch, tickMs, fields } as Parameters<typeof defineLayout>[0]);
}

export function parseNode(text: string): NodeChoice {
  const node = text.includes("=")
    ? parsePairs("--node", text, "a number, or fields such as datacenter=3")
    : numberOrText(text);
  // Checked by the generator, which knows the layout.
  return node as NodeChoice;
}

export const storeFlag = (note = "required"): Option =>
  setting("--store <url>", `a store's URL, or a path for the file store (${note})`);

export const namespaceFlag = (): Option =>
  setting("--namespace <name>", `IDs are unique within one namespace of one store (default: "default")`);

export const layoutFlag = (note = "default: the store's, or else default"): Option =>
  setting("--layout <layout>", `${Object.keys(layouts).join(", ")}, or ${CUSTOM_LAYOUT} (${note})`, parseLayout);

export const afterFailoverFlag = (): Option =>
  setting(
    "--after-failover <action>",
    "what a sequence does after a failover that may have lost writes: halt, or how many values to skip",
    (text) => {
      if (text === "halt") return text;
      if (/^\d{1,19}$/.test(text)) return { skip: BigInt(text) };
      throw invalid("--after-failover", text, "halt, or a whole number of up to 19 digits");
    },
  );

/** The flags of a command that opens a generator. Each is the `openGenerator` option of the same name. */
export interface GeneratorFlags {
  readonly node?: NodeChoice;
  readonly create?: boolean;
  readonly spread?: boolean;
  readonly reserveMs?: number;
  readonly maxLagMs?: number;
  readonly maxRollbackMs?: number;
  readonly maxRollbackWaitMs?: number;
  readonly maxSkewMs?: number;
  readonly timeoutMs?: number;
}

export const generatorFlags = (): Option[] => [
  setting(
    "--node <node>",
    "pin the node: a number, or some fields, as datacenter=3 (default: any free one)",
    parseNode,
  ),
  setting("--create", "set up the namespace if it is absent, as file stores do anyway"),
  setting("--spread", "start each tick's sequence at random, so that id % n is even"),
  setting("--reserve-ms <ms>", "how far ahead each grant reaches", numberOrText),
  setting("--max-rollback-ms <ms>", "how far the clock may step back (default: 1000)", numberOrText),
  setting(
    "--max-rollback-wait-ms <ms>",
    "rather than wait longer for a clock that went back, go on from another node (default: always wait; serve: 60000)",
    numberOrText,
  ),
  setting("--max-lag-ms <ms>", "how far IDs may lag the clock (default: 0; on short grants: 2000)", numberOrText),
  setting("--max-skew-ms <ms>", "how far the clock may be from the store's (default: 10000)", numberOrText),
  setting("--timeout-ms <ms>", "how long to wait for a node or the store (default: 60000)", numberOrText),
];

/** Picks the generator's own flags out of a command's. */
export function generatorOptions(flags: GeneratorFlags): GeneratorFlags {
  const { node, create, spread, reserveMs, maxLagMs, maxRollbackMs, maxRollbackWaitMs, maxSkewMs, timeoutMs } = flags;
  return { node, create, spread, reserveMs, maxLagMs, maxRollbackMs, maxRollbackWaitMs, maxSkewMs, timeoutMs };
}
