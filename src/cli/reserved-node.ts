// What `graupel reserve` and `graupel sql --minting` have in common.
import { Option } from "commander";
import type { ReservedNode } from "../admin/nodes.ts";
import { checkName } from "../core/check.ts";
import { parseNode } from "./flags.ts";

// These have no variables: one that is set for an application must not choose what is set aside for good.
export const forFlag = (description: string): Option =>
  new Option("--for <name>", description).argParser((text) => checkName("--for", text));

export const nodeToReserveFlag = (): Option =>
  new Option(
    "--node <node>",
    "the node to reserve: a number, or every node field, as datacenter=3,worker=7 (default: a free one)",
  ).argParser(parseNode);

export function restoreAdvice(namespace: string, { name, node }: ReservedNode): string {
  return `If the store is restored or fails over, it may forget this. Then run: graupel reserve --namespace ${namespace} --for ${name} --node ${node}`;
}
