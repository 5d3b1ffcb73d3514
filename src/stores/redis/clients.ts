// Reads from the user's client where its servers are and how it logs in. The store's calls never go through it.
import { GraupelError } from "../../core/errors.ts";
import { loadDriver } from "../network/drivers.ts";
import type { ConnectionLifetime } from "../network/lifetime.ts";
import type { Host } from "../network/url.ts";
import { askDatabase, type Keyspace } from "./client-locations.ts";
import {
  createNodeRedis,
  IOREDIS_OPTIONS,
  type IoRedis,
  type IoRedisDriver,
  type KeyPrefix,
  type NodeRedis,
  type NodeRedisDriver,
  type NodeRedisOptions,
  nodeRedisOverrides,
  startIoRedis,
  startNodeRedis,
} from "./drivers.ts";
import type { Topology } from "./topology.ts";

/** From the address that a server announces to the one that reaches it. */
type AddressMap = Partial<Record<string, Host>> | ((address: string) => Host | null | undefined) | undefined;

type IoRedisCondition = { readonly select?: number | string } | null;

interface IoRedisClient extends IoRedis {
  /** The state of its connection, once it has had one. */
  readonly condition?: IoRedisCondition;
  /** While it reconnects, the state that it will go back to. */
  readonly prevCondition?: IoRedisCondition;
  readonly options?: {
    readonly db?: number | string;
    readonly keyPrefix?: KeyPrefix;
    readonly host?: string;
    readonly sentinels?: readonly Partial<Host>[] | null;
    readonly name?: string;
    readonly natMap?: AddressMap;
    readonly Connector?: unknown;
    readonly tls?: object;
    readonly enableTLSForSentinelMode?: boolean;
    readonly sentinelTLS?: object;
    readonly sentinelUsername?: string;
    readonly sentinelPassword?: string;
  };
}

interface IoRedisCluster {
  readonly startupNodes: readonly unknown[];
  readonly options: { readonly redisOptions?: object; readonly keyPrefix?: KeyPrefix; readonly natMap?: AddressMap };
}

interface NodeRedisGroupOptions {
  readonly RESP?: number;
  readonly keyPrefix?: KeyPrefix;
  readonly nodeAddressMap?: AddressMap;
  readonly rootNodes?: readonly NodeRedisOptions[];
  readonly defaults?: NodeRedisOptions;
  readonly name?: string;
  readonly sentinelRootNodes?: readonly Host[];
  readonly nodeClientOptions?: NodeRedisOptions;
  readonly sentinelClientOptions?: NodeRedisOptions;
}

export function topologyOfClient(source: unknown, timeoutMs: number): Topology {
  const client = Object(source) as Record<string, unknown>;
  if (typeof client.duplicate !== "function" || typeof client.sendCommand !== "function") throw unknownClient();
  if (client.isCluster === true) return ofIoRedisCluster(source as IoRedisCluster);
  if ("call" in client) return ofIoRedis(source as IoRedisClient);
  if ("masters" in client || "getMasterNode" in client) return ofNodeRedisGroup(optionsOf(source as NodeRedis));
  return ofNodeRedis(source as NodeRedis, timeoutMs);
}

function unknownClient(): GraupelError {
  return new GraupelError(
    "INVALID_ARGUMENT",
    "redisStore takes a URL, or a client from createClient, createSentinel or createCluster (redis), or from new Redis or new Cluster (ioredis). A pool will not do, nor a client too old to have duplicate().",
  );
}

function ofIoRedis(client: IoRedisClient): Topology {
  const { options = {} } = client;
  const start = (lifetime: ConnectionLifetime, overrides: object) =>
    startIoRedis(lifetime, client.duplicate({ ...IOREDIS_OPTIONS, ...overrides }));
  // To this driver `undefined` means the default, and `null` means none.
  const at = (host: Host) => ({ ...host, path: null, sentinels: null });
  const keyspace: Keyspace = {
    keyPrefix: options.keyPrefix,
    database: Number(options.db ?? 0),
    async selected() {
      const condition = client.prevCondition ?? client.condition;
      return condition ? Number(condition.select ?? 0) : undefined;
    },
  };
  if (!options.sentinels || options.Connector) {
    return {
      kind: "server",
      keyspace,
      seeds: [{ host: options.host, dial: (lifetime) => start(lifetime, {}) }],
      dialAt: (lifetime, host) => start(lifetime, at(translate(options.natMap, host))),
    };
  }
  if (options.sentinels.length === 0) throw namesNoServer();
  const tls = (options.enableTLSForSentinelMode && options.tls) || null;
  const sentinelAccess = {
    username: options.sentinelUsername ?? null,
    password: options.sentinelPassword ?? null,
    tls: options.sentinelTLS ?? null,
    db: 0,
    protocol: 2,
    replyMapping: "legacy",
  };
  return {
    kind: "sentinel",
    keyspace,
    sentinels: {
      masterName: options.name ?? "",
      hosts: options.sentinels.map(({ host = "localhost", port = 26_379 }) => ({ host, port })),
      dialAt: (lifetime, host) => start(lifetime, { ...at(host), ...sentinelAccess }),
    },
    dialAt: (lifetime, host) => start(lifetime, { ...at(translate(options.natMap, host)), tls }),
  };
}

function ofIoRedisCluster({ startupNodes, options }: IoRedisCluster): Topology {
  if (!startupNodes?.length) throw namesNoServer();
  async function start(lifetime: ConnectionLifetime, node: unknown) {
    const Redis = await loadDriver<IoRedisDriver>("Redis", "ioredis");
    return startIoRedis(lifetime, new Redis({ ...IOREDIS_OPTIONS, db: 0 }, node, options.redisOptions));
  }
  return {
    kind: "cluster",
    keyspace: { keyPrefix: options.keyPrefix, database: 0 },
    seeds: startupNodes.map((node) => ({ host: Object(node).host, dial: (lifetime) => start(lifetime, node) })),
    dialAt: (lifetime, host) => start(lifetime, translate(options.natMap, host)),
  };
}

function ofNodeRedis(client: NodeRedis, timeoutMs: number): Topology {
  const { keyPrefix, database = 0, socket } = client.options ?? {};
  const keyspace = { keyPrefix, database, prefixWasMissed: true, selected: askDatabase(client, timeoutMs) };
  const dial = (lifetime: ConnectionLifetime, host?: Host) =>
    startNodeRedis(lifetime, client.duplicate(nodeRedisOverrides(client.options, host)));
  return { kind: "server", keyspace, seeds: [{ host: Object(socket).host, dial }], dialAt: dial };
}

function ofNodeRedisGroup(group: NodeRedisGroupOptions): Topology {
  async function start(lifetime: ConnectionLifetime, options: NodeRedisOptions | undefined, host?: Host) {
    const driver = await loadDriver<NodeRedisDriver>("Redis", "redis");
    const overrides = nodeRedisOverrides(options, host && translate(group.nodeAddressMap, host));
    return startNodeRedis(lifetime, createNodeRedis(driver, { RESP: group.RESP, ...options, ...overrides }));
  }
  const { name: masterName = "", sentinelRootNodes: hosts, rootNodes, defaults, keyPrefix } = group;
  if (hosts?.length) {
    return {
      kind: "sentinel",
      keyspace: { keyPrefix, database: group.nodeClientOptions?.database ?? 0 },
      sentinels: { masterName, hosts, dialAt: (lifetime, host) => start(lifetime, group.sentinelClientOptions, host) },
      dialAt: (lifetime, host) => start(lifetime, group.nodeClientOptions, host),
    };
  }
  if (!rootNodes?.length) throw namesNoServer();
  return {
    kind: "cluster",
    keyspace: { keyPrefix, database: defaults?.database ?? 0 },
    seeds: rootNodes.map((node) => ({
      host: Object(node.socket).host,
      dial: (lifetime) => start(lifetime, { ...defaults, ...node, socket: { ...defaults?.socket, ...node.socket } }),
    })),
    dialAt: (lifetime, host) => start(lifetime, defaults, host),
  };
}

/**
 * The Sentinel and Cluster clients of `redis` keep their options private, but `duplicate` hands them to the client's
 * own constructor. So a duplicate that is never connected is given a constructor that returns them.
 */
function optionsOf(client: NodeRedis): NodeRedisGroupOptions {
  const copy = client.duplicate({ clientSideCache: undefined });
  function Options(options: object) {
    return options;
  }
  Object.setPrototypeOf(copy, Object.create(Object.getPrototypeOf(copy), { constructor: { value: Options } }));
  return copy.duplicate({}) as NodeRedisGroupOptions;
}

function namesNoServer(): GraupelError {
  return new GraupelError(
    "INVALID_ARGUMENT",
    "This Sentinel or cluster client shows no server. Give redisStore a URL.",
  );
}

function translate(map: AddressMap, host: Host): Host {
  const address = `${host.host}:${host.port}`;
  return (typeof map === "function" ? map(address) : map?.[address]) ?? host;
}
