// The records of the nodes of a reservation, as `reserve` and `reserve --release` read and close them.
import { GraupelError } from "../core/errors.ts";
import type { NodeRange } from "../layout/node-set.ts";
import { type NodeRecord, NodeRecords, nodeKey } from "../lease/node-record.ts";
import type { Meta } from "../namespace/meta.ts";
import type { NamespaceView } from "../namespace/view.ts";
import { getAll, type Steps } from "../records/steps.ts";
import { Write } from "../records/write.ts";

/** Of reservations, and of releases. Every swap on a store with terms carries the whole of `meta`, so it must stay small. */
export const MAX_ENTRIES = 64;
export const MAX_PASSES = 32;

export function nodesIn({ first, last }: NodeRange): number[] {
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
}

/** @throws `STORE_DAMAGED`, `STORE_TOO_NEW` */
export function* readNodes(namespace: string, nodes: readonly number[]): Steps<NodeRecords> {
  const records = new NodeRecords();
  const values = yield* getAll(nodes.map((node) => nodeKey(namespace, node)));
  for (const [index, node] of nodes.entries()) {
    if (values[index] !== undefined) records.add(nodeKey(namespace, node), node, values[index]);
  }
  if (records.unreadable[0] !== undefined) throw records.unreadable[0].error;
  return records;
}

interface Closing {
  readonly nodes: readonly number[];
  readonly records: NodeRecords;
  frontierOver(record: NodeRecord | undefined): number;
  /** Shown to people in place of a host. */
  readonly note: string;
}

/**
 * Writes an empty grant over each record, and returns the nodes on which another writer came first. It returns nothing
 * once `allows` refuses `meta`, or after a takeover, which may have lost what was closed.
 */
export function* closeNodes(
  view: NamespaceView,
  closing: Closing,
  allows: (meta: Meta) => boolean,
): Steps<number[] | undefined> {
  const writer = view.writer(allows);
  const owner = { host: `(${closing.note})`, pid: 0 };
  const left: number[] = [];
  for (const node of closing.nodes) {
    const previous = closing.records.readable.get(node);
    const frontier = closing.frontierOver(previous?.record);
    const closed = { state: "closed", from: frontier + 1, frontier, grant: writer.nonce(), owner } as const;
    const outcome = yield* new Write(nodeKey(view.name, node), previous, closed, writer).sendUnlessOutdated();
    if (outcome === undefined) return undefined;
    if (!outcome.acknowledged) left.push(node);
  }
  return left;
}

export function keptChanging(namespace: string): GraupelError {
  return new GraupelError(
    "STORE_UNAVAILABLE",
    `Others kept changing "${namespace}" while this command ran. Try again.`,
  );
}
