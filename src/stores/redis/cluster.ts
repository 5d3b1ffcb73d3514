// Finds the server that holds the store's keys. That is the one named, unless it is a node of a cluster.
//
// A connection stays with one node, so that what was surveyed is what is written to. A later MOVED or ASK fails its
// call and ends the connection, and the next one follows the redirection.
import { GraupelError } from "../../core/errors.ts";
import { messageOf } from "../../core/show.ts";
import { ConnectionLifetime } from "../network/lifetime.ts";
import { dialInOrder } from "../network/members.ts";
import type { Host } from "../network/url.ts";
import type { Dial, DialAt, Send } from "./drivers.ts";
import { emptyIfDenied, parseInfo } from "./info.ts";
import type { KeyOwner, Topology } from "./topology.ts";

/** A server that the user named. */
export interface Seed {
  /** Absent for a Unix socket, or where only the driver knows it. */
  readonly host?: string | undefined;
  readonly dial: Dial;
}

interface Route {
  readonly seeds: readonly Seed[];
  /** Connects to a node that another has named. */
  readonly dialAt: DialAt;
  /** Set where the seeds must be one cluster: separate servers would each hold a store of their own. */
  readonly mustBeCluster?: boolean;
}

interface ClusterNode extends Host {
  readonly id: string;
}

/** A connection to a node, which ends with the search's unless it is left first. */
interface NodeConnection {
  readonly host: string | undefined;
  readonly send: Send;
  leave(): void;
}

const MAX_REDIRECTIONS = 5;
const MAX_REMEMBERED_NODES = 16;
const REDIRECTION = /^(MOVED|ASK) \d+ (\S*):(\d+)/;

export function findKeyOwner({ seeds, dialAt, mustBeCluster }: Route, title: string): Topology["dial"] {
  const seedAt = ({ host, port }: Host): Seed => ({ host, dial: (lifetime) => dialAt(lifetime, { host, port }) });
  /** The cluster as last seen, for when every seed is down. */
  let nodes: ClusterNode[] = [];
  const withoutStrandedData = new Set<string>();

  async function searchFrom(seed: Seed, lifetime: ConnectionLifetime, prefix: string): Promise<KeyOwner> {
    const first = await connect(seed, lifetime);
    const [info, refusal] = await Promise.all([
      first.send("info", "cluster").catch(emptyIfDenied).then(parseInfo),
      probe(first.send, prefix).then(() => "", messageOf),
    ]);
    const isCluster = info.cluster_enabled === "1" || /^(?:CROSSSLOT|MOVED|ASK|TRYAGAIN|CLUSTERDOWN)/.test(refusal);
    if (!isCluster) {
      if (!seeds.includes(seed)) throw new Error("A node has left the cluster");
      if (!mustBeCluster || (info.cluster_enabled === undefined && !refusal)) return { send: first.send, prefix };
      throw new GraupelError("INVALID_URL", `${title} is not a cluster. Name one server, with redis://.`);
    }

    if (!/^(?:$|CROSSSLOT|MOVED|ASK|NOPERM)/.test(refusal)) throw new Error(refusal);
    const seen = nodesOf(await first.send("cluster", "slots").catch(emptyIfDenied), seed.host);
    // An address may have gone to another cluster since it was remembered.
    if (!seeds.includes(seed) && !seen.some(({ id }) => nodes.some((node) => node.id === id))) {
      throw new Error("A node has left the cluster");
    }
    if (seen.length > 0) nodes = seen;

    // Keys that share a slot as they are may hold data already, so only the server's own refusal adds a hash tag.
    const needsTag = /^CROSSSLOT/.test(refusal) || (/^NOPERM/.test(refusal) && !/\{.+\}/.test(prefix));
    if (needsTag && !withoutStrandedData.has(prefix)) await refuseStrandedData(seed, lifetime, prefix);
    const tagged = needsTag ? `{${prefix}}` : prefix;
    const { node } = await follow(first, lifetime, (send) => probe(send, tagged));
    return { send: node.send, prefix: tagged };
  }

  /** A server that became a cluster keeps its keys under their old names, and an empty store beside them would repeat IDs. */
  async function refuseStrandedData(seed: Seed, lifetime: ConnectionLifetime, prefix: string): Promise<void> {
    const firstKey = (send: Send) =>
      send("zrangebylex", `${prefix}:keys`, "-", "+", "LIMIT", "0", "1").catch(emptyIfDenied);
    const { node, reply } = await follow(await connect(seed, lifetime), lifetime, firstKey);
    node.leave();
    if (`${reply}` === "") return void withoutStrandedData.add(prefix);
    throw new GraupelError(
      "STORE_DAMAGED",
      `${title} is a cluster, and has a store whose two keys are in different slots. Stop its clients, and move ${prefix}:values to {${prefix}}:values and ${prefix}:keys to {${prefix}}:keys.`,
    );
  }

  async function follow<T>(start: NodeConnection, lifetime: ConnectionLifetime, ask: (send: Send) => Promise<T>) {
    for (let [node, redirections] = [start, 0]; ; redirections++) {
      try {
        return { node, reply: await ask(node.send) };
      } catch (error) {
        const [, kind, address, port] = REDIRECTION.exec(messageOf(error)) ?? [];
        // A node that does not know its own address leaves it out.
        const host = address || node.host;
        if (!kind || !host || redirections === MAX_REDIRECTIONS) throw error;
        node.leave();
        node = await connect(seedAt({ host, port: Number(port) }), lifetime);
        if (kind === "ASK") node = { ...node, send: asking(node.send) };
      }
    }
  }

  return (lifetime, prefix) =>
    dialInOrder(lifetime, [...seeds, ...nodes.map(seedAt)], (seed, own) => searchFrom(seed, own, prefix));
}

async function connect({ host, dial }: Seed, lifetime: ConnectionLifetime): Promise<NodeConnection> {
  const own = new ConnectionLifetime();
  const detach = [own.onEnd(lifetime.end), lifetime.onEnd(own.end)];
  const { send } = await own.race(dial(own));
  return {
    host,
    send,
    leave() {
      for (const cancel of detach) cancel();
      own.end();
    },
  };
}

/** Does nothing, but is routed and refused as the store's scripts are. */
function probe(send: Send, prefix: string): Promise<unknown> {
  return send("eval", "return 1", "2", `${prefix}:values`, `${prefix}:keys`);
}

/** A node that is importing a slot serves it only right after ASKING. Once it owns the slot, that does no harm. */
function asking(send: Send): Send {
  return async (...args) => (await Promise.all([send("asking"), send(...args)]))[1];
}

/** Each range of CLUSTER SLOTS is its first slot, its last, and then its nodes. */
function nodesOf(ranges: unknown, ownHost: string | undefined): ClusterNode[] {
  const listed = (Array.isArray(ranges) ? (ranges as unknown[][][]) : []).flatMap((range) => range.slice(2));
  const nodes = listed.map(([host, port, id]) => ({
    host: `${host ?? ""}` || (ownHost ?? ""),
    port: Number(port),
    id: `${id}`,
  }));
  return [...new Map(nodes.map((node) => [node.id, node])).values()].slice(0, MAX_REMEMBERED_NODES);
}
