import type { GraupelError } from "../core/errors.ts";
import type { NodeRange } from "../layout/node-set.ts";
import { damaged, isIntegerFrom, parseRecord, type Stored, type Unchecked } from "../records/record.ts";
import { list, type Steps } from "../records/steps.ts";

const MAX_NODES_READ = 8192;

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
  /** The takeover through which its holder last kept the node. */
  readonly takeover?: unknown;
  /** `true` if its holder chose its node, or a part of it, and so may be unable to move to another. */
  readonly pinned?: unknown;
  /** Set if its holder may lag. For people only, so any value may be found here. */
  readonly maxLagMs?: unknown;
  /** Set on a short grant, which is born closed: why it was taken. For people only, too. */
  readonly short?: unknown;
  /**
   * When a lease was claimed, when it was last written, and when its holder or a fence closed it, in Unix milliseconds
   * on the writer's clock. The ticks tell none of these. For people only, too.
   */
  readonly claimedMs?: unknown;
  readonly renewedMs?: unknown;
  readonly closedMs?: unknown;
  /** `true` if a fence closed it. For people only, too. */
  readonly fenced?: unknown;
}

export function nodeKey(namespace: string, node: number): string {
  return `${namespace}/node/${node}`;
}

/** A record that is damaged, or that a later release wrote. Its node counts as held, and it is never overwritten. */
export interface Unreadable {
  readonly key: string;
  /** Absent if the key itself is at fault. */
  readonly node: number | undefined;
  readonly error: GraupelError;
}

/** What the store holds for some nodes. */
export class NodeRecords {
  readonly readable: Map<number, Stored<NodeRecord>> = new Map();
  readonly unreadable: Unreadable[] = [];

  /** Those of some of its nodes. */
  of(wanted: (node: number) => boolean): NodeRecords {
    const records = new NodeRecords();
    for (const [node, stored] of this.readable) if (wanted(node)) records.readable.set(node, stored);
    records.unreadable.push(...this.unreadable.filter(({ node }) => node !== undefined && wanted(node)));
    return records;
  }

  add(key: string, node: number, bytes: string): void {
    try {
      this.readable.set(node, parseNode(key, bytes));
    } catch (error) {
      this.unreadable.push({ key, node, error: error as GraupelError });
    }
  }
}

/** What one node's key holds. */
export function recordsOf(namespace: string, node: number, bytes: string | undefined): NodeRecords {
  const records = new NodeRecords();
  if (bytes !== undefined) records.add(nodeKey(namespace, node), node, bytes);
  return records;
}

/** The records of the nodes that `wanted` accepts. They may be stale, and some may be left out. */
export function* listNodes(namespace: string, wanted: (node: number) => boolean): Steps<NodeRecords> {
  const prefix = `${namespace}/node/`;
  const records = new NodeRecords();
  for (const { key, value } of yield* list(prefix)) {
    const node = Number(key.slice(prefix.length));
    if (!isIntegerFrom(0, node) || key !== prefix + node) {
      records.unreadable.push({ key, node: undefined, error: damaged(key, "its key does not end in a node number") });
    } else if (wanted(node)) {
      records.add(key, node, value);
    }
  }
  return records;
}

/**
 * A list may leave a node out, so a fence reads the first so many leasable nodes one by one. A layout can have
 * billions: whoever holds a later node looks for a fence itself, after each renewal.
 */
export function nodesThatFencesRead({ first, last }: NodeRange): NodeRange {
  return { first, last: Math.min(last, first + MAX_NODES_READ - 1) };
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
