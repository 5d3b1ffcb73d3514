// How full the pool is, and what is wrong with the namespace as a whole.
import { showNode } from "../../src/admin/node-status.ts";
import type { NodesReport } from "../../src/admin/nodes.ts";
import { type Child, caveat, count, facts, h } from "../dom.ts";
import { haltsOf } from "./headline.ts";
import { keyed } from "./patch.ts";

/** The list of nodes names each record, and `graupel nodes` gives every reason. */
const MAX_REASONS = 3;

export function drawPool(report: NodesReport): Child {
  const { namespace, spare, pool, unreadable, reservedNodes } = report;
  // `pool.held` takes in the damaged records. With the free and the waiting nodes, it makes up the whole pool.
  const waiting = pool.total - pool.held - pool.free;
  const summary = facts({
    Namespace: namespace,
    "Nodes to lease": count(pool.total),
    Held: count(pool.held),
    Free: count(pool.free),
    "Not free yet": waiting > 0 && count(waiting),
    "Spare, shared by processes with no lease": spare === null ? "none" : `${spare.first}–${spare.last}`,
    Reserved: reservedNodes.map((entry) => `${showNode(entry)} for ${entry.name}`).join(", "),
  });
  const meter = h("meter", {
    max: pool.total,
    high: 0.8 * pool.total,
    value: pool.total - pool.free,
    ariaLabel: "Nodes that are not free",
  });
  const reasons = unreadable
    .slice(0, MAX_REASONS)
    .map(({ key, error }) => keyed(key, h("p", { className: "problem" }, error.message)));
  return [summary, meter, haltsOf(report).map(caveat), reasons];
}
