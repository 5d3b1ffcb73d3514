import { damaged, isIntegerFrom, parseRecord, type Stored, type Unchecked } from "../records/record.ts";
import { list, type Steps } from "../records/steps.ts";

/** Who wrote a record. For people only. */
export interface Owner {
  readonly host: string;
  readonly pid: number;
}

/** `<namespace>/node/<n>`: the latest grant on a node, of the ticks `from` to `frontier`, both included. */
export interface NodeRecord {
  readonly state: "held" | "closed";
  readonly from: number;
  readonly frontier: number;
  /** Random, and the same in every record of one grant. */
  readonly grant: string;
  readonly owner: Owner | null;
}

export function nodeKey(namespace: string, node: number): string {
  return `${namespace}/node/${node}`;
}

/** The records of the nodes that `wanted` accepts. They may be stale. */
export function* listNodes(
  namespace: string,
  wanted: (node: number) => boolean = () => true,
): Steps<Map<number, Stored<NodeRecord>>> {
  const prefix = `${namespace}/node/`;
  const records = new Map<number, Stored<NodeRecord>>();
  for (const { key, value } of yield* list(prefix)) {
    const node = Number(key.slice(prefix.length));
    if (!isIntegerFrom(0, node) || key !== prefix + node) throw damaged(key, "its key does not end in a node number");
    if (wanted(node)) records.set(node, parseNode(key, value));
  }
  return records;
}

export function parseNode(key: string, bytes: string): Stored<NodeRecord> {
  return parseRecord<NodeRecord>(key, bytes, isNodeRecord);
}

function isNodeRecord({ state, from, frontier, grant, owner }: Unchecked): boolean {
  const { host, pid }: Unchecked = Object(owner);
  return (
    (state === "held" || state === "closed") &&
    isIntegerFrom(0, from) &&
    isIntegerFrom(from - 1, frontier) &&
    typeof grant === "string" &&
    (owner === null || (typeof host === "string" && typeof pid === "number"))
  );
}
