// How full the pool is, and what is wrong with the namespace as a whole.
import { showBar } from "../../src/admin/node-status.ts";
import type { NodesReport } from "../../src/admin/nodes.ts";
import { showResume } from "../../src/namespace/counters.ts";
import { type Child, caveat, count, facts, h } from "../dom.ts";
import { keyed } from "./patch.ts";

/** The list of nodes names each record, and `graupel nodes` gives every reason. */
const MAX_REASONS = 3;

export function drawPool(report: NodesReport): Child {
  const { namespace, spare, term, pool, nodes, unreadable, halted } = report;
  // `pool.held` takes in the damaged records, which the list below shows apart.
  const total = (wanted: string) => count(nodes.filter(({ state }) => state === wanted).length);
  const bar = showBar(report);
  const summary = facts({
    Namespace: namespace,
    Held: total("held"),
    Expired: total("expired"),
    Damaged: unreadable.length > 0 && count(unreadable.length),
    Free: `${count(pool.free)} of ${count(pool.total)}`,
    "Spare nodes": spare === null ? "none" : `${spare.first}–${spare.last}`,
    Term: term !== null && `${term.number}, since ${term.since}`,
    "First free at": bar === undefined && (pool.freeAt ?? undefined),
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
  const halt =
    halted && caveat(`The store may have lost writes, so sequences and backfills are halted. ${showResume(namespace)}`);
  return [summary, meter, bar !== undefined && caveat(bar), halt, reasons];
}
