// Why a namespace keeps no node for backfill, and a command that gives it one.
import { GraupelError } from "../core/errors.ts";
import type { Shape } from "../layout/shape.ts";
import { spellLayout } from "../layout/spelling.ts";
import type { Meta } from "../namespace/meta.ts";

/** The fewest with which a new namespace keeps a node for backfill unasked. */
const NODE_BITS = 4;
const CAVEAT =
  "IDs are unique only within one namespace, so in a table that has this one's IDs, backfill only rows that are older than the first of those.";

export function noNodeKept(namespace: string, meta: Meta, shape: Shape): GraupelError {
  const message = `Namespace "${namespace}" keeps no node for backfill. ${explain(namespace, meta, shape)}`;
  return new GraupelError("BACKFILL_UNAVAILABLE", message);
}

function explain(namespace: string, { leasable }: Meta, shape: Shape): string {
  const lastNode = shape.nodeCount - 1;
  if (lastNode === 0) return explainOneNode(shape);
  const free = [
    ...(leasable.first > 0 ? [`0-${leasable.first - 1}`] : []),
    ...(leasable.last < lastNode ? [`${leasable.last + 1}-${lastNode}`] : []),
  ];
  if (free.length > 0) {
    return `It was fenced, took over from another generator, or was set up without one. Among the nodes ${free.join(" and ")}, name some on which no ID was ever made with "graupel init --namespace ${namespace} --backfill FIRST-LAST --never-used".`;
  }
  return `All ${shape.nodeCount} nodes of its layout are for live generators. Set up a new namespace that keeps one, with "graupel init --namespace NEW --layout ${spellLayout(shape.definition)} --backfill ${lastNode}". ${CAVEAT}`;
}

function explainOneNode({ definition, fields, sequence }: Shape): string {
  const reason = "Its layout has no node field, so nothing would keep a backfill's IDs apart from live ones.";
  if (sequence.bits <= NODE_BITS)
    return `${reason} Use a new namespace whose layout has ${NODE_BITS} node bits or more.`;
  const widths = fields.flatMap(({ name, bits }) =>
    name === "sequence" ? [`node=${NODE_BITS}`, `sequence=${bits - NODE_BITS}`] : [`${name}=${bits}`],
  );
  const layout = [spellLayout({ ...definition, fields: {} }), ...widths].join(",");
  return `${reason} A layout that takes ${NODE_BITS} node bits from the sequence makes IDs of the same size and time: set up a new namespace with "graupel init --namespace NEW --layout ${layout}", and use it without naming a layout. ${CAVEAT}`;
}
