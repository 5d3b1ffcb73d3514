import { Option } from "commander";
import { type ReserveNodeOptions, type ReserveNodeResult, reserveNode } from "../../admin/index.ts";
import { type ReservedNode, showNodes, spellNodes } from "../../admin/nodes.ts";
import { checkName } from "../../core/check.ts";
import { GraupelError } from "../../core/errors.ts";
import { systemRuntime } from "../../core/runtime.ts";
import { showDuration } from "../../core/show.ts";
import { adminCommand } from "../admin-command.ts";
import type { Command } from "../command.ts";
import { jsonFlag, parseNode } from "../flags.ts";
import { print, tell } from "../io.ts";
import { printJson } from "../tables.ts";

// `graupel sql --minting` takes these too. They have no variables: one that is set for an application must not choose
// what is set aside.
export const forFlag = (description: string): Option =>
  new Option("--for <name>", description).argParser((text) => checkName("--for", text));

export const nodeToReserveFlag = (): Option =>
  new Option(
    "--node <node>",
    "the node to reserve: a number, or every node field, as datacenter=3,worker=7 (default: a free one)",
  ).argParser(parseNode);

interface Flags {
  readonly for?: string;
  readonly node?: Pick<ReserveNodeOptions, "node" | "last">;
  readonly release?: string;
  readonly floor?: string;
  readonly json?: boolean;
}

export const command: Command = adminCommand<Flags>({
  summary: "Set a node or a range aside, for another generator or store; or take it back",
  details:
    "Prints the node, and says from when it is safe to mint on it. For a range, it prints the init command for another store. Generators that hold nodes of the range move to others, and the command waits until their leases have ended.\n\nBefore --release, stop the nodes' user and upgrade every client. Each form is safe to repeat.",
  flags: [
    forFlag("whom the nodes are for").conflicts("release"),
    new Option(
      "--node <node>",
      "a number, a range such as 512-767, or every node field, as datacenter=3,worker=7 (default: a free node)",
    ).argParser(parseNodes),
    new Option("--release <name>", "take this name's nodes back").argParser((text) => checkName("--release", text)),
    new Option("--floor <time-or-id>", "with --release: the last time or ID that the nodes' user can have made"),
    jsonFlag(),
  ],
  examples: [
    "graupel reserve --store ./ids --for billing",
    "graupel reserve --store ./ids --for importer --node 700",
    "graupel reserve --store ./ids --for europe --node 64-127",
    "graupel reserve --store ./ids --release europe --floor 2025-06-01T12:00:00Z",
  ],
  async run({ for: user, release, node: nodes, json, ...options }, io) {
    const name = user ?? release;
    if (name === undefined || (release !== undefined && options.floor === undefined)) {
      throw new GraupelError("INVALID_ARGUMENT", "Give --for NAME, or --release NAME with --floor TIME-OR-ID.");
    }
    if (nodes?.last !== undefined) tell(io, "Any leases in the range must end first, which can take some minutes.");
    const result = await reserveNode({ ...options, ...nodes, name, release: release !== undefined });
    await (json ? printJson(io, result) : print(io, `${result.init ?? spellNodes(result)}\n`));
    const messages = (release === undefined ? explainReservation : explainRelease)(options.namespace, result);
    for (const message of messages) tell(io, message);
  },
});

function parseNodes(text: string): Flags["node"] {
  const [, first, last] = /^(\d{1,15})-(\d{1,15})$/.exec(text) ?? [];
  return last === undefined ? { node: parseNode(text) } : { node: Number(first), last: Number(last) };
}

function explainReservation(namespace: string, reserved: ReserveNodeResult): string[] {
  const { name, from, created, init } = reserved;
  const waitMs = Date.parse(from) - systemRuntime.wallMs();
  const when = waitMs > 0 ? `in ${showDuration(waitMs)}` : "which has passed";
  return [
    `${showNodes(reserved, "Node")} of "${namespace}" ${created ? "is now" : "was already"} reserved for "${name}".`,
    `One ${init ? "fleet or store" : "generator"} may mint on it from ${from}, ${when}. Earlier times may have been granted to others.`,
    ...(init
      ? [`For a new store, set NEW_STORE and run the command above once. Then run "graupel doctor --peer".`]
      : []),
    restoreAdvice(namespace, reserved),
  ];
}

function explainRelease(namespace: string, released: ReserveNodeResult): string[] {
  const { name, from, created } = released;
  return [
    `${showNodes(released, "Node")} of "${namespace}" ${created ? "is now" : "was already"} released by "${name}".`,
    `Generators may mint on it from ${from}.`,
  ];
}

export function restoreAdvice(namespace: string, reserved: ReservedNode): string {
  return `If the store is restored or fails over, it may forget this. Then run: graupel reserve --namespace ${namespace} --for ${reserved.name} --node ${spellNodes(reserved)}`;
}
