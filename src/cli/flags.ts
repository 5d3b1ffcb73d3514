// Flags that several commands share, and the ways to read a flag's text.
import { Option } from "commander";
import { checkInteger, invalid } from "../core/check.ts";
import { numberOrText, parsePairs } from "../core/pairs.ts";
import type { GeneratorOptions } from "../index.ts";
import type { NodeChoice } from "../layout/node-choice.ts";
import { layouts } from "../layout/presets.ts";
import { parseLayout, SPELLING_EXAMPLE } from "../layout/spelling.ts";

/** A flag that configures, and so also has a variable: `--max-skew-ms` has `GRAUPEL_MAX_SKEW_MS`. */
export function setting(notation: string, description: string, parse?: (text: string) => unknown): Option {
  const option = new Option(notation, description);
  option.env(`GRAUPEL_${option.name().toUpperCase().replaceAll("-", "_")}`);
  return parse === undefined ? option : option.argParser((text) => parse(text));
}

export function integer(name: string, min: number, max: number): (text: string) => number {
  return (text) => checkInteger(name, numberOrText(text), min, max);
}

/** A counter's value. It has no variable: one that is set for an application must not change what an operator does. */
export function valueFlag(name: string, description: string): Option {
  return new Option(`${name} <n>`, description).argParser((text) => {
    if (/^\d{1,19}$/.test(text)) return BigInt(text);
    throw invalid(name, text, "a whole number of up to 19 digits");
  });
}

export function parseNode(text: string): NodeChoice {
  const node = text.includes("=")
    ? parsePairs("--node", text, "a number, or fields such as datacenter=3")
    : numberOrText(text);
  // Checked by the generator, which knows the layout.
  return node as NodeChoice;
}

/** `main` loads the module, so a command sees either as `store`. */
export const storeFlags = (
  note = "this or --store-module is required",
  flag: (notation: string, description: string) => Option = setting,
): Option[] => [
  flag("--store <url>", `a store's URL, or a path for the file store (${note})`),
  flag("--store-module <file>", "in place of --store: a JavaScript file whose default export is a Store"),
];

export const namespaceFlag = (): Option =>
  setting("--namespace <name>", `IDs are unique within one namespace of one store (default: "default")`);

export const layoutFlag = (note = "default: the store's, or else default"): Option =>
  setting("--layout <layout>", `${Object.keys(layouts).join(", ")}, or ${SPELLING_EXAMPLE} (${note})`, (text) =>
    parseLayout("--layout", text),
  );

export const afterFailoverFlag = (): Option =>
  setting(
    "--after-failover <action>",
    "what a sequence does once the store may have lost writes: halt, or how many values to skip (default: halt)",
    (text) => {
      if (text === "halt") return text;
      if (/^\d{1,19}$/.test(text)) return { skip: BigInt(text) };
      throw invalid("--after-failover", text, "halt, or a whole number of up to 19 digits");
    },
  );

/** Each of `generatorFlags` is the `openGenerator` option of the same name. These are the ones that commands read. */
export type GeneratorFlags = Pick<GeneratorOptions, "node" | "create" | "timeoutMs">;

export const generatorFlags = (): Option[] => [
  setting(
    "--node <node>",
    "pin the node: a number, or some fields, as datacenter=3 (default: any free one)",
    parseNode,
  ),
  setting("--create", "set up the namespace if it is absent; for trials and tests, not for production"),
  setting(
    "--spread",
    "start every tick's sequence at random, so that id % n is even (default: where it costs no rate)",
  ),
  new Option("--no-spread", "start every tick's sequence at 0"),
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

export const jsonFlag = (): Option => new Option("--json", "print one JSON object");
