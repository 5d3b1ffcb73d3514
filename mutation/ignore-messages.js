// A Stryker plugin that leaves text for people alone. Other strings, such as codes and stored numbers, are mutated.
import { declareValuePlugin, PluginKind } from "@stryker-mutator/api/plugin";

/** These take first the name by which their error calls a value. */
const TAKES_A_LABEL = /^(invalid|toUnixMs|check[A-Z]\w*)$/;

const isLabel = (path) => path.listKey === "arguments" && path.key === 0 && TAKES_A_LABEL.test(path.parent.callee.name);

/** A string with a space in it is prose, and so is whatever a template computes for it. */
function isMessage(path) {
  if (path.isStringLiteral()) return path.node.value.includes(" ") || isLabel(path);
  return path.isTemplateLiteral() && path.node.quasis.some(({ value }) => value.raw.includes(" "));
}

export const strykerPlugins = [
  declareValuePlugin(PluginKind.Ignore, "messages", {
    shouldIgnore: (path) => (isMessage(path) ? "It is a message." : undefined),
  }),
];
