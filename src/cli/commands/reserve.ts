import { Option } from "commander";
import { reserveNode } from "../../admin/index.ts";
import { systemRuntime } from "../../core/runtime.ts";
import { showDuration } from "../../core/show.ts";
import type { NodeChoice } from "../../layout/node-choice.ts";
import type { Command } from "../command.ts";
import { layoutFlag, namespaceFlag, storeFlag } from "../flags.ts";
import { print, tell } from "../io.ts";
import { forFlag, nodeToReserveFlag, restoreAdvice } from "../reserved-node.ts";
import { printJson } from "../tables.ts";
import { namedTarget, type TargetFlags } from "../target.ts";
import { withStore } from "../with-store.ts";

interface Flags extends TargetFlags {
  readonly for: string;
  readonly node?: NodeChoice;
  readonly json?: boolean;
}

export const command: Command<Flags> = {
  summary: "Set a node aside for good, for a generator that uses no store",
  details:
    "Prints the node, and says from when it is safe to mint on it. Safe to repeat: a name keeps its node. It cannot be undone.",
  flags: [
    storeFlag(),
    namespaceFlag(),
    layoutFlag(),
    forFlag("whom the node is for").makeOptionMandatory(),
    nodeToReserveFlag(),
    new Option("--json", "print one JSON object"),
  ],
  examples: ["graupel reserve --store ./ids --for billing", "graupel reserve --store ./ids --for importer --node 700"],
  async run(flags, io) {
    const target = namedTarget(flags);
    const reserved = await withStore(target, io, (options) =>
      reserveNode({ ...options, name: flags.for, node: flags.node }),
    );
    const { node, name, from, created } = reserved;
    await (flags.json ? printJson(io, reserved) : print(io, `${node}\n`));

    const waitMs = Date.parse(from) - systemRuntime.wallMs();
    const when = waitMs > 0 ? `in ${showDuration(waitMs)}` : "which has passed";
    tell(io, `Node ${node} of "${target.namespace}" ${created ? "is now" : "was already"} reserved for "${name}".`);
    tell(io, `One generator may mint on it from ${from}, ${when}. Earlier times may have been granted to others.`);
    tell(io, restoreAdvice(target.namespace, reserved));
    return 0;
  },
};
