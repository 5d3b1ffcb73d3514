// Reads from the user's client where its servers are and how it logs in. The store's calls never go through it.
import { once } from "node:events";
import type { Socket } from "node:net";
import type { Cluster, Redis } from "ioredis";
import type { RedisClientType, RedisClusterOptions, RedisSentinelOptions } from "redis";
import { GraupelError } from "../../core/errors.ts";
import { systemRuntime } from "../../core/runtime.ts";
import { withDeadline } from "../../core/wait.ts";
import { loadDriver } from "../network/drivers.ts";
import type { ConnectionLifetime } from "../network/lifetime.ts";
import type { StoreSettings } from "../network/settings.ts";
import type { Host } from "../network/url.ts";
import { findKeyOwner, type Seed } from "./cluster.ts";
import {
  createNodeRedis,
  type DialAt,
  IOREDIS_OPTIONS,
  type IoRedisDriver,
  type NodeRedisDriver,
  nodeRedisOverrides,
  startIoRedis,
  startNodeRedis,
} from "./drivers.ts";
import { followSentinels, type Sentinels } from "./sentinel.ts";
import type { Topology } from "./topology.ts";

/** From the address that a server announces to the one that reaches it. */
type AddressMap = Partial<Record<string, Host>> | ((address: string) => Host | null | undefined) | undefined;

type Connector = new (options: unknown) => { connect(onError: unknown): Promise<Socket> };
type GroupOptions = Partial<RedisClusterOptions & RedisSentinelOptions>;

/** A client that is blocked in a command of its own does not answer, and the store must open all the same. */
const SHARE_OF_DEADLINE = 1 / 3;
const MAX_ANSWER_WAIT_MS = 1000;

export function topologyOfClient(source: unknown, settings: StoreSettings): Topology {
  const client = Object(source);
  if (typeof client.duplicate !== "function" || typeof (client.call ?? client.sendCommand) !== "function") {
    throw new GraupelError(
      "INVALID_ARGUMENT",
      "redisStore takes a URL, or a client from createClient, createSentinel or createCluster (redis), or from new Redis or new Cluster (ioredis). A pool will not do, nor a client too old to have duplicate().",
    );
  }
  if ("call" in client) return ("nodes" in client ? ofIoRedisCluster : ofIoRedis)(client, settings);
  return ("masters" in client || "getMasterNode" in client ? ofNodeRedisGroup : ofNodeRedis)(client, settings);
}

function ofIoRedis(client: Redis, { title, timeoutMs }: StoreSettings): Topology {
  const { options } = client;
  const own: object = {
    ...IOREDIS_OPTIONS,
    ...(options.Connector && { Connector: unreferencing(options.Connector as Connector) }),
  };
  const start = (lifetime: ConnectionLifetime, overrides?: object) =>
    startIoRedis(lifetime, client.duplicate({ ...own, ...overrides }));
  // To this driver `undefined` means the default, and `null` means none.
  const at = (host: Host) => ({ ...host, path: null, sentinels: null });
  const keys = {
    keyPrefix: options.keyPrefix,
    database: Number(options.db ?? 0),
    selected: async () => selectedDatabaseOf(client),
  };
  if (!options.sentinels || options.Connector) {
    const dialAt: DialAt = (lifetime, host) => start(lifetime, at(translate(options.natMap, host)));
    return { ...keys, dial: findKeyOwner({ seeds: [{ host: options.host, dial: start }], dialAt }, title) };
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
  const sentinels: Sentinels = {
    masterName: options.name ?? "",
    hosts: options.sentinels.map(({ host = "localhost", port = 26_379 }) => ({ host, port })),
    dialAt: (lifetime, host) => start(lifetime, { ...at(host), ...sentinelAccess }),
  };
  const dialAt: DialAt = (lifetime, host) => start(lifetime, { ...at(translate(options.natMap, host)), tls });
  return { ...keys, dial: followSentinels(sentinels, dialAt, timeoutMs) };
}

/**
 * Reads two private fields: the state of the client's connection, and while it reconnects the one that it will go back
 * to. Nothing else shows the database, since a question to the server would join the client's open transaction.
 */
function selectedDatabaseOf(client: Redis & { prevCondition?: Redis["condition"] }): number | undefined {
  const condition = client.prevCondition ?? client.condition;
  return condition ? Number(condition.select ?? 0) : undefined;
}

function unreferencing(UsersConnector: Connector): object {
  return class extends UsersConnector {
    override async connect(onError: unknown) {
      return (await super.connect(onError)).unref();
    }
  };
}

function ofIoRedisCluster(client: Cluster, { title }: StoreSettings): Topology {
  const { redisOptions, natMap, keyPrefix } = client.options;
  const dialAt: DialAt = async (lifetime, host) => {
    const Redis = await loadDriver<IoRedisDriver>("Redis", "ioredis");
    return startIoRedis(
      lifetime,
      new Redis({ ...redisOptions, ...IOREDIS_OPTIONS, ...translate(natMap, host), db: 0 }),
    );
  };
  let dial: Topology["dial"] | undefined;
  return {
    keyPrefix,
    database: 0,
    async dial(lifetime, prefix) {
      dial ??= findKeyOwner({ seeds: await startupNodesOf(client), dialAt, mustBeCluster: true }, title);
      return dial(lifetime, prefix);
    },
  };
}

/** A cluster's client shows them once it starts to connect. Their names are left for each connection to look up. */
async function startupNodesOf(client: Cluster): Promise<Seed[]> {
  const copy = client.duplicate([], {
    lazyConnect: true,
    clusterRetryStrategy: () => null,
    dnsLookup: (host: string, done: (error: null, address: string) => void) => done(null, host),
    redisOptions: { ...client.options.redisOptions, ...IOREDIS_OPTIONS, db: 0 },
  });
  copy.on("error", () => {});
  await Promise.race([once(copy, "+node"), copy.connect().catch(() => {})]);
  const nodes = copy.nodes();
  copy.disconnect();
  if (nodes.length === 0) throw namesNoServer();
  return nodes.map((node) => ({
    host: node.options.host,
    dial: (lifetime) => startIoRedis(lifetime, node.duplicate(IOREDIS_OPTIONS)),
  }));
}

function ofNodeRedis(client: RedisClientType, { title, timeoutMs }: StoreSettings): Topology {
  const { keyPrefix, database = 0, socket } = client.options ?? {};
  const dialAt = (lifetime: ConnectionLifetime, host?: Host) =>
    startNodeRedis(lifetime, client.duplicate(nodeRedisOverrides(client.options, host)));
  const dial = findKeyOwner({ seeds: [{ host: Object(socket).host, dial: dialAt }], dialAt }, title);
  return { dial, database, selected: askDatabase(client, timeoutMs), keyPrefix, hasUnprefixedBase: true };
}

/** The `redis` package keeps its database private, so only the server can say. */
function askDatabase(client: RedisClientType, timeoutMs: number): () => Promise<number | undefined> {
  let asking: Promise<unknown> | undefined;
  const timedOut = () => new GraupelError("STORE_UNAVAILABLE", "The client did not answer.");
  const deadline = { timeoutMs: Math.min(timeoutMs * SHARE_OF_DEADLINE, MAX_ANSWER_WAIT_MS), timedOut };
  return async () => {
    if (!client.isOpen) return undefined;
    // In the legacy mode of version 4 of the driver, only the calls of `v4` give promises.
    const promised: RedisClientType = Object(client.options).legacyMode ? Object(client).v4 : client;
    asking ??= promised.sendCommand(["CLIENT", "INFO"]).finally(() => {
      asking = undefined;
    });
    const answer = asking;
    const reply = await withDeadline(systemRuntime, deadline, () => answer).catch(() => "");
    const database = /(?:^| )db=(\d+)/.exec(`${reply}`)?.[1];
    if (database !== undefined) return Number(database);
    if (client.isOpen && !client.isReady) throw new Error("The client that was given to redisStore is not connected");
    return undefined;
  };
}

function ofNodeRedisGroup(client: RedisClientType, { title, timeoutMs }: StoreSettings): Topology {
  const group = optionsOf(client);
  const dialer =
    (options: { readonly socket?: object } | undefined) => async (lifetime: ConnectionLifetime, host?: Host) => {
      const driver = await loadDriver<NodeRedisDriver>("Redis", "redis");
      const overrides = nodeRedisOverrides(options, host && translate(group.nodeAddressMap, host));
      return startNodeRedis(lifetime, createNodeRedis(driver, { RESP: group.RESP, ...options, ...overrides }));
    };
  const { name: masterName = "", sentinelRootNodes: hosts, nodeClientOptions, rootNodes, defaults, keyPrefix } = group;
  if (hosts?.length) {
    const sentinels = { masterName, hosts, dialAt: dialer(group.sentinelClientOptions) };
    const dial = followSentinels(sentinels, dialer(nodeClientOptions), timeoutMs);
    return { dial, database: nodeClientOptions?.database ?? 0, keyPrefix };
  }
  if (!rootNodes?.length) throw namesNoServer();
  const seeds = rootNodes.map((node) => ({
    host: Object(node.socket).host,
    dial: dialer({ ...defaults, ...node, socket: { ...defaults?.socket, ...node.socket } }),
  }));
  const dial = findKeyOwner({ seeds, dialAt: dialer(defaults), mustBeCluster: true }, title);
  return { dial, database: defaults?.database ?? 0, keyPrefix };
}

/**
 * Private: the Sentinel and Cluster clients of `redis` show no login, and cannot stand in for the store's connections
 * (see drivers.ts). But `duplicate` hands their options to their own constructor, so a duplicate that is never
 * connected is given a constructor that returns them.
 */
function optionsOf(client: RedisClientType): GroupOptions {
  const copy = client.duplicate({ clientSideCache: undefined });
  function Options(options: object) {
    return options;
  }
  Object.setPrototypeOf(copy, Object.create(Object.getPrototypeOf(copy), { constructor: { value: Options } }));
  return copy.duplicate({}) as GroupOptions;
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
