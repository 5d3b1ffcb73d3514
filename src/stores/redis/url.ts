// The URLs of a Redis server, of its sentinels and of a cluster.
import { checkServerIdentity, type PeerCertificate } from "node:tls";
import { REDIS_CLUSTER_URL, REDIS_SENTINEL_URL, REDIS_URL } from "../network/dialects.ts";
import { loadDriver } from "../network/drivers.ts";
import type { StoreKind, StoreSettings } from "../network/settings.ts";
import { type TlsSettings, tlsOptions } from "../network/tls.ts";
import {
  type Host,
  invalidUrl,
  type Meaning,
  type StoreUrl,
  schemeOf,
  type UrlDialect,
  valuesOf,
} from "../network/url.ts";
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

const PREFIX: NonNullable<StoreKind["location"]> = {
  name: "prefix",
  default: "graupel",
  pattern: /^[\w.:{}-]{1,100}$/,
  rule: "1 to 100 of A-Z, a-z, 0-9 and _ . : { } -",
};

interface Access extends TlsSettings {
  readonly username: string | undefined;
  readonly password: string | undefined;
  readonly database: number;
  /** The version of IP to look a name up in. 0 is either. */
  readonly family: number;
}

export function kindOf(source: unknown): StoreKind {
  return { ...dialectOf(typeof source === "string" ? schemeOf(source) : ""), factory: "redisStore", location: PREFIX };
}

function dialectOf(scheme: string): UrlDialect {
  return [REDIS_SENTINEL_URL, REDIS_CLUSTER_URL].find(({ schemes }) => schemes.includes(scheme)) ?? REDIS_URL;
}

/** Lettuce puts the master's name after a "#", which no other URL may have. */
export function withoutFragment(url: string): string {
  const [, start, name] = /^(rediss?-sentinel:[^#]*)#([\w.-]+)$/i.exec(url) ?? [];
  return start ? `${start}${start.includes("?") ? "&" : "?"}master=${name}` : url;
}

export function topologyOfUrl(url: StoreUrl, settings: StoreSettings): Topology {
  const dialect = dialectOf(url.scheme);
  const family = url.parameters.get("family") ?? "0";
  if (!/^[046]$/.test(family)) throw invalidUrl(dialect, "has a bad parameter: family must be 0, 4 or 6");
  const { tls, tlsCheck } = settings;
  const login = { username: url.user, password: url.password, tls, tlsCheck, family: Number(family) };
  if (dialect === REDIS_SENTINEL_URL) {
    const { masterName, database, sentinelAccess } = readSentinelUrl(url, login);
    const sentinels = { masterName, hosts: url.hosts, dialAt: dialer(sentinelAccess, []) };
    return {
      database,
      dial: followSentinels(sentinels, dialer({ ...login, database }, url.hosts), settings.timeoutMs),
    };
  }
  const access = { ...login, database: databaseOf(dialect, url, url.path) };
  const seeds = url.hosts.map((host): Seed => ({ ...host, dial: (lifetime) => dialer(access, [])(lifetime, host) }));
  const route = { seeds, dialAt: dialer(access, url.hosts), mustBeCluster: dialect === REDIS_CLUSTER_URL };
  return { database: access.database, dial: findKeyOwner(route, settings.title) };
}

function databaseOf(dialect: UrlDialect, url: StoreUrl, inPath: string | undefined): number {
  const given = [...(inPath ? [inPath] : []), ...valuesOf(dialect, url, "database")];
  if (!given.every((text) => /^\d{1,9}$/.test(text))) throw invalidUrl(dialect, "has a database that is not a number");
  // Drivers differ in which of the two they heed.
  if (new Set(given.map(Number)).size > 1) throw invalidUrl(dialect, "names two databases");
  return Number(given[0] ?? 0);
}

function readSentinelUrl(url: StoreUrl, { tls, tlsCheck, family }: Omit<Access, "database">) {
  const refuse = (error: string): never => {
    throw invalidUrl(REDIS_SENTINEL_URL, error);
  };
  const pick = (meaning: Meaning, inPath?: string) => {
    const given = [inPath, ...valuesOf(REDIS_SENTINEL_URL, url, meaning)].filter(Boolean);
    return given.length > 1 ? refuse(`gives ${meaning} twice`) : given[0];
  };
  // With the name in a parameter, a number in the path is the database.
  const isDatabaseOnly = /^\d+$/.test(url.path) && pick("master") !== undefined;
  const [name, number] = isDatabaseOnly ? [undefined, url.path] : url.path.split("/");
  const masterName = pick("master", name) ?? refuse("names no master");
  const secure = pick("sentinelTls") ?? `${tls !== undefined}`;
  if (secure !== "true" && secure !== "false") refuse("has a bad parameter: sentinelTls must be true or false");
  const sentinelAccess: Access = {
    username: pick("sentinelUsername"),
    password: pick("sentinelPassword"),
    database: 0,
    tls: secure === "true" ? (tls ?? (() => ({}))) : undefined,
    tlsCheck: tls ? tlsCheck : "full",
    family,
  };
  return { masterName, database: databaseOf(REDIS_SENTINEL_URL, url, number), sentinelAccess };
}

/** Sentinels and clusters name servers by address, so a certificate for one of `aliases` is accepted too. */
function dialer({ username, password, database, tls, tlsCheck, family }: Access, aliases: readonly Host[]): DialAt {
  return async (lifetime, { host, port }) => {
    const driver = await loadDriver<NodeRedisDriver | IoRedisDriver>("Redis", "redis", "ioredis");
    const login = { username, password };
    const checkNames = (_: string, certificate: PeerCertificate) =>
      aliases.every((alias) => checkServerIdentity(alias.host, certificate))
        ? checkServerIdentity(host, certificate)
        : undefined;
    // Node sends no server name unless told to, and hosted services route by it. An address is not allowed as one.
    const serverName = /^[\d.]+$|:/.test(host) ? {} : { servername: host };
    const secure = tls && { checkServerIdentity: checkNames, ...tlsOptions({ tls, tlsCheck }), ...serverName };
    if (typeof driver === "function") {
      const options = { ...IOREDIS_OPTIONS, ...login, host, port, family, db: database, tls: secure, protocol: 2 };
      return startIoRedis(lifetime, new driver(options));
    }
    const socket = { host, port, family, reconnectStrategy: false, tls: Boolean(secure), ...secure };
    const options = { ...login, socket, database, RESP: 2 };
    return startNodeRedis(lifetime, createNodeRedis(driver, options));
  };
}
