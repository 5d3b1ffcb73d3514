// The URLs of a Redis server, of its sentinels and of a cluster.
import { checkServerIdentity, type PeerCertificate } from "node:tls";
import { loadDriver } from "../network/drivers.ts";
import type { StoreKind, StoreSettings } from "../network/settings.ts";
import { type Host, invalidUrl, type StoreUrl } from "../network/url.ts";
import {
  createNodeRedis,
  type DialAt,
  IOREDIS_OPTIONS,
  type IoRedisDriver,
  type NodeRedisDriver,
  startIoRedis,
  startNodeRedis,
} from "./drivers.ts";
import type { Topology } from "./topology.ts";

const SERVER: StoreKind = {
  product: "Redis",
  factory: "redisStore",
  schemes: ["redis", "rediss"],
  example: "redis://user:password@host:6379/0",
  defaultPort: 6379,
  maxHosts: 1,
  path: /^\d{0,9}$/,
  location: {
    name: "prefix",
    default: "graupel",
    pattern: /^[\w.:{}-]{1,100}$/,
    rule: "1 to 100 of A-Z, a-z, 0-9 and _ . : { } -",
  },
};

const CLUSTER: StoreKind = {
  ...SERVER,
  product: "Redis Cluster",
  schemes: ["redis+cluster", "rediss+cluster"],
  example: "redis+cluster://user:password@host1:6379,host2:6379",
  maxHosts: 16,
};

/** Ours first, then those of Lettuce and of the Python libraries. */
const SENTINEL_PARAMETERS = {
  master: ["master", "sentinelMasterId", "master_name", "service_name"],
  database: ["db", "database"],
  username: ["sentinelUsername", "sentinel_username"],
  password: ["sentinelPassword", "sentinel_password"],
  tls: ["sentinelTls"],
} as const;

const SENTINEL: StoreKind = {
  ...SERVER,
  product: "Redis Sentinel",
  schemes: ["redis+sentinel", "rediss+sentinel", "redis-sentinel", "rediss-sentinel"],
  example: "redis+sentinel://user:password@host1:26379,host2:26379/master-name/0?sentinelPassword=secret",
  defaultPort: 26_379,
  maxHosts: 16,
  path: /^(?:[^/\s]+(?:\/\d{1,9})?)?$/,
  driverParameters: new RegExp(`^(?:${Object.values(SENTINEL_PARAMETERS).flat().join("|")})$`),
};

interface Access {
  readonly username: string | undefined;
  readonly password: string | undefined;
  readonly database: number;
  readonly tls: StoreSettings["tls"];
}

export function kindOf(source: unknown): StoreKind {
  const scheme = typeof source === "string" ? source.slice(0, source.indexOf(":")).toLowerCase() : "";
  return [SENTINEL, CLUSTER].find(({ schemes }) => schemes.includes(scheme)) ?? SERVER;
}

/** Lettuce puts the master's name after a "#", which no other URL may have. */
export function withoutFragment(url: string): string {
  const [, start, name] = /^(rediss?-sentinel:[^#]*)#([\w.-]+)$/i.exec(url) ?? [];
  return start ? `${start}${start.includes("?") ? "&" : "?"}master=${name}` : url;
}

export function topologyOfUrl(url: StoreUrl, tls: StoreSettings["tls"]): Topology {
  const login = { username: url.user, password: url.password, tls };
  if (SENTINEL.schemes.includes(url.scheme)) {
    const { masterName, database, sentinelAccess } = readSentinelUrl(url, tls);
    const sentinels = { masterName, hosts: url.hosts, dialAt: dialer(sentinelAccess, []) };
    return { kind: "sentinel", sentinels, dialAt: dialer({ ...login, database }, url.hosts) };
  }
  const access = { ...login, database: Number(url.path) };
  return {
    kind: CLUSTER.schemes.includes(url.scheme) ? "cluster" : "server",
    seeds: url.hosts.map((host) => ({ host: host.host, dial: (lifetime) => dialer(access, [])(lifetime, host) })),
    dialAt: dialer(access, url.hosts),
  };
}

function readSentinelUrl({ path, parameters }: StoreUrl, tls: StoreSettings["tls"]) {
  const refuse = (error: string): never => {
    throw invalidUrl(SENTINEL, error);
  };
  const pick = (part: keyof typeof SENTINEL_PARAMETERS, fromPath?: string) => {
    const given = [fromPath, ...SENTINEL_PARAMETERS[part].flatMap((name) => parameters.getAll(name))].filter(Boolean);
    return given.length > 1 ? refuse(`gives ${SENTINEL_PARAMETERS[part][0]} twice`) : given[0];
  };
  // With the name in a parameter, a number in the path is the database.
  const isDatabaseOnly = /^\d+$/.test(path) && pick("master") !== undefined;
  const [name, number] = isDatabaseOnly ? [undefined, path] : path.split("/");
  const masterName = pick("master", name) ?? refuse("names no master");
  const database = pick("database", number) ?? "0";
  if (!/^\d{1,9}$/.test(database)) refuse("has a database that is not a number");
  const secure = pick("tls") ?? `${tls !== undefined}`;
  if (secure !== "true" && secure !== "false") refuse("has a bad parameter: sentinelTls must be true or false");
  const sentinelAccess: Access = {
    username: pick("username"),
    password: pick("password"),
    database: 0,
    tls: secure === "true" ? (tls ?? (() => ({}))) : undefined,
  };
  return { masterName, database: Number(database), sentinelAccess };
}

/** Sentinels and clusters name servers by address, so a certificate for one of `aliases` is accepted too. */
function dialer({ username, password, database, tls }: Access, aliases: readonly Host[]): DialAt {
  return async (lifetime, { host, port }) => {
    const driver = await loadDriver<NodeRedisDriver | IoRedisDriver>("Redis", "redis", "ioredis");
    const login = { username, password };
    const checkNames = (_: string, certificate: PeerCertificate) =>
      aliases.every((alias) => checkServerIdentity(alias.host, certificate))
        ? checkServerIdentity(host, certificate)
        : undefined;
    // Node sends no server name unless told to, and hosted services route by it. An address is not allowed as one.
    const serverName = /^[\d.]+$|:/.test(host) ? {} : { servername: host };
    const secure = tls && { ...tls(), ...serverName, checkServerIdentity: checkNames };
    if (typeof driver === "function") {
      const options = { ...IOREDIS_OPTIONS, ...login, host, port, db: database, tls: secure, protocol: 2 };
      return startIoRedis(lifetime, new driver(options));
    }
    const socket = { host, port, reconnectStrategy: false, tls: Boolean(secure), ...secure };
    const options = { ...login, socket, database, RESP: 2 };
    return startNodeRedis(lifetime, createNodeRedis(driver, options));
  };
}
