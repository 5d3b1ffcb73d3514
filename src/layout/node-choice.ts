import { checkInteger, checkOptions } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import type { NodeSet } from "./node-set.ts";
import type { Shape } from "./shape.ts";

/** A node number, or values for the layout's node fields: `{ datacenter: 3, worker: 7 }`. */
export type NodeChoice = number | Readonly<Record<string, number>>;

/** The nodes that a choice leaves open. Fields that it does not name may have any value. @throws `INVALID_NODE` */
export function chosenNodes(shape: Shape, choice: NodeChoice | undefined): NodeSet {
  if (choice === undefined) return { size: shape.nodeCount, at: (index) => index };
  if (typeof choice !== "object" || choice === null) {
    const node = checkInteger("node", choice, 0, shape.nodeCount - 1, "INVALID_NODE");
    return { size: 1, at: () => node };
  }

  const names = shape.nodeFields.map(({ name }) => name);
  checkOptions("node", choice, names, "INVALID_NODE");
  const digits = shape.nodeFields.toReversed().map(({ name, bits }) => ({
    base: 2 ** bits,
    // A key that is present but undefined is refused: it is an unset variable, not a wish for any value.
    pinned: Object.hasOwn(choice, name)
      ? checkInteger(`node.${name}`, choice[name], 0, 2 ** bits - 1, "INVALID_NODE")
      : undefined,
  }));
  return {
    size: digits.reduce((size, { base, pinned }) => (pinned === undefined ? size * base : size), 1),
    at(index) {
      let [node, weight, rest] = [0, 1, index];
      for (const { base, pinned } of digits) {
        node += (pinned ?? rest % base) * weight;
        weight *= base;
        if (pinned === undefined) rest = Math.floor(rest / base);
      }
      return node;
    },
  };
}

/** The one node that a choice names. @throws `INVALID_NODE` */
export function chosenNode(shape: Shape, choice: NodeChoice): number {
  if (choice === undefined) checkInteger("node", choice, 0, shape.nodeCount - 1, "INVALID_NODE");
  const nodes = chosenNodes(shape, choice);
  if (nodes.size === 1) return nodes.at(0);
  const names = shape.nodeFields.map(({ name }) => name).join(", ");
  throw new GraupelError("INVALID_NODE", `node must give every node field here: ${names}.`);
}
