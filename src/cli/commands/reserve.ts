import { Option } from "commander";
import { reserveNode } from "../../admin/index.ts";
import type { ReservedNode } from "../../admin/nodes.ts";
import { checkName } from "../../core/check.ts";
import { systemRuntime } from "../../core/runtime.ts";
import { showDuration } from "../../core/show.ts";
import { adminCommand } from "../admin-command.ts";
import type { Command } from "../command.ts";
import { jsonFlag, parseNode } from "../flags.ts";
import { print, tell } from "../io.ts";
import { printJson } from "../tables.ts";

// `graupel sql --minting` takes these too. They have no variables: one that is set for an application must not choose
// what is set aside for good.
export const forFlag = (description: string): Option =>
  new Option("--for <name>", description).argParser((text) => checkName("--for", text));

export const nodeToReserveFlag = (): Option =>
  new Option(
    "--node <node>",
    "the node to reserve: a number, or every node field, as datacenter=3,worker=7 (default: a free one)",
  ).argParser(parseNode);

export const command: Command = adminCommand<{ for: string; json?: boolean }>({
  summary: "Set a node aside for good, for a generator that uses no store",
  details:
    "Prints the node, and says from when it is safe to mint on it. Safe to repeat: a name keeps its node. It cannot be undone.",
  flags: [forFlag("whom the node is for").makeOptionMandatory(), nodeToReserveFlag(), jsonFlag()],
  examples: ["graupel reserve --store ./ids --for billing", "graupel reserve --store ./ids --for importer --node 700"],
  async run({ for: name, json, ...options }, io) {
    const reserved = await reserveNode({ ...options, name });
    const { node, from, created } = reserved;
    await (json ? printJson(io, reserved) : print(io, `${node}\n`));

    const waitMs = Date.parse(from) - systemRuntime.wallMs();
    const when = waitMs > 0 ? `in ${showDuration(waitMs)}` : "which has passed";
    tell(io, `Node ${node} of "${options.namespace}" ${created ? "is now" : "was already"} reserved for "${name}".`);
    tell(io, `One generator may mint on it from ${from}, ${when}. Earlier times may have been granted to others.`);
    tell(io, restoreAdvice(options.namespace, reserved));
  },
});

export function restoreAdvice(namespace: string, { name, node }: ReservedNode): string {
  return `If the store is restored or fails over, it may forget this. Then run: graupel reserve --namespace ${namespace} --for ${name} --node ${node}`;
}
