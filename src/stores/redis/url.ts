// The URLs of a Redis server, of its sentinels and of a cluster.
import { checkServerIdentity, type PeerCertificate } from "node:tls";
import { loadDriver } from "../network/drivers.ts";
import type { StoreKind, StoreSettings } from "../network/settings.ts";
import { namesOf, ON_OR_OFF, resolveTls, type Tls, type TlsParameters, tlsOptions } from "../network/tls.ts";
import { type Host, invalidUrl, type StoreUrl, schemeOf } from "../network/url.ts";
import { findKeyOwner, type Seed } from "./cluster.ts";
import {
  createNodeRedis,
  type DialAt,
  IOREDIS_OPTIONS,
  type IoRedisDriver,
  type NodeRedisDriver,
  startIoRedis,
  startNodeRedis,
} from "./drivers.ts";
import { followSentinels } from "./sentinel.ts";
import type { Topology } from "./topology.ts";

/** Those of the Python libraries, in which `optional` is as strict as `required` for a client. */
const TLS: TlsParameters = {
  modes: {
    ssl: ON_OR_OFF,
    ssl_cert_reqs: {
      ...{ none: "none", optional: "on", required: "on" },
      ...{ cert_none: "none", cert_optional: "on", cert_required: "on" },
    },
    ssl_check_hostname: { true: "full", false: "authority" },
  },
  files: { ssl_ca_certs: "ca", ssl_certfile: "cert", ssl_keyfile: "key" },
};

const DATABASE_PARAMETERS = ["db", "database"];
const HEEDED_PARAMETERS = [...namesOf(TLS), ...DATABASE_PARAMETERS, "family"];

/** These are common in a URL that the application shares, and mean nothing to the store's own connections. */
const IGNORED_PARAMETERS = [
  ...["protocol", "decode_responses", "encoding", "client_name", "connectionName", "max_connections", "pool_size"],
  ...["timeout", "socket_timeout", "socket_connect_timeout", "connect_timeout", "connectTimeout", "commandTimeout"],
  ...["dial_timeout", "read_timeout", "write_timeout", "socket_keepalive", "keepAlive", "health_check_interval"],
  ...["retry_on_timeout", "max_retries", "maxRetriesPerRequest", "enableReadyCheck", "lazyConnect"],
];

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
  heededParameters: HEEDED_PARAMETERS,
  driverParameters: new RegExp(`^(?:${IGNORED_PARAMETERS.join("|")})$`),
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
  database: DATABASE_PARAMETERS,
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
  heededParameters: [...HEEDED_PARAMETERS, ...Object.values(SENTINEL_PARAMETERS).flat()],
};

interface Access {
  readonly username: string | undefined;
  readonly password: string | undefined;
  readonly database: number;
  readonly tls: Tls | undefined;
  /** The version of IP to look a name up in. 0 is either. */
  readonly family: number;
}

export function kindOf(source: unknown): StoreKind {
  const scheme = typeof source === "string" ? schemeOf(source) : "";
  return [SENTINEL, CLUSTER].find(({ schemes }) => schemes.includes(scheme)) ?? SERVER;
}

/** Lettuce puts the master's name after a "#", which no other URL may have. */
export function withoutFragment(url: string): string {
  const [, start, name] = /^(rediss?-sentinel:[^#]*)#([\w.-]+)$/i.exec(url) ?? [];
  return start ? `${start}${start.includes("?") ? "&" : "?"}master=${name}` : url;
}

export function topologyOfUrl(url: StoreUrl, settings: StoreSettings): Topology {
  const kind = kindOf(`${url.scheme}:`);
  const family = url.parameters.get("family") ?? "0";
  if (!/^[046]$/.test(family)) throw invalidUrl(kind, "has a bad parameter: family must be 0, 4 or 6");
  // Python needs both of these to check nothing, and the second then says no more than the first.
  const checksNothing = /none$/i.test(url.parameters.get("ssl_cert_reqs") ?? "");
  const given = [...url.parameters].filter((pair) => !(checksNothing && /^ssl_check_hostname,false$/i.test(`${pair}`)));
  const tls = resolveTls(kind, TLS, given, settings) || undefined;
  const login = { username: url.user, password: url.password, tls, family: Number(family) };
  if (kind === SENTINEL) {
    const { masterName, database, sentinelAccess } = readSentinelUrl(url, login);
    const sentinels = { masterName, hosts: url.hosts, dialAt: dialer(sentinelAccess, []) };
    return {
      database,
      dial: followSentinels(sentinels, dialer({ ...login, database }, url.hosts), settings.timeoutMs),
    };
  }
  const access = { ...login, database: databaseOf(kind, url) };
  const seeds = url.hosts.map((host): Seed => ({ ...host, dial: (lifetime) => dialer(access, [])(lifetime, host) }));
  const route = { seeds, dialAt: dialer(access, url.hosts), mustBeCluster: kind === CLUSTER };
  return { database: access.database, dial: findKeyOwner(route, settings.title) };
}

function databaseOf(kind: StoreKind, { path, parameters }: StoreUrl): number {
  const given = [path, ...DATABASE_PARAMETERS.flatMap((name) => parameters.getAll(name))].filter(Boolean);
  if (!given.every((text) => kind.path.test(text))) throw invalidUrl(kind, "has a database that is not a number");
  // Drivers differ in which of the two they heed.
  if (new Set(given.map(Number)).size > 1) throw invalidUrl(kind, "names two databases");
  return Number(given[0] ?? 0);
}

function readSentinelUrl({ path, parameters }: StoreUrl, { tls, family }: Pick<Access, "tls" | "family">) {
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
    tls: secure === "true" ? (tls ?? { check: "full", read: () => ({}) }) : undefined,
    family,
  };
  return { masterName, database: Number(database), sentinelAccess };
}

/** Sentinels and clusters name servers by address, so a certificate for one of `aliases` is accepted too. */
function dialer({ username, password, database, tls, family }: Access, aliases: readonly Host[]): DialAt {
  return async (lifetime, { host, port }) => {
    const driver = await loadDriver<NodeRedisDriver | IoRedisDriver>("Redis", "redis", "ioredis");
    const login = { username, password };
    const checkNames = (_: string, certificate: PeerCertificate) =>
      aliases.every((alias) => checkServerIdentity(alias.host, certificate))
        ? checkServerIdentity(host, certificate)
        : undefined;
    // Node sends no server name unless told to, and hosted services route by it. An address is not allowed as one.
    const serverName = /^[\d.]+$|:/.test(host) ? {} : { servername: host };
    const secure = tls && { checkServerIdentity: checkNames, ...tlsOptions(tls), ...serverName };
    if (typeof driver === "function") {
      const options = { ...IOREDIS_OPTIONS, ...login, host, port, family, db: database, tls: secure, protocol: 2 };
      return startIoRedis(lifetime, new driver(options));
    }
    const socket = { host, port, family, reconnectStrategy: false, tls: Boolean(secure), ...secure };
    const options = { ...login, socket, database, RESP: 2 };
    return startNodeRedis(lifetime, createNodeRedis(driver, options));
  };
}
