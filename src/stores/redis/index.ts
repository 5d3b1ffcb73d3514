import { GraupelError } from "../../core/errors.ts";
import type { Finding, StoreEntry } from "../contract.ts";
import { CHECK_LOGIN, type ErrorRule } from "../network/errors.ts";
import { type NetworkStoreOptions, resolveSettings, type StoreKind } from "../network/settings.ts";
import { AFTER_KEYS, type Connection, type NetworkStore, networkStore, REPLICA } from "../network/store.ts";
import { dialRedis, isSingleClient, type Send } from "./clients.ts";

/** A client of the `redis` or the `ioredis` package, connected or not. */
export interface RedisClient {
  duplicate(): unknown;
}

/** What `redisStore` takes. */
export interface RedisStoreOptions extends NetworkStoreOptions {
  /** Names the store's two Redis keys, `PREFIX:values` and `PREFIX:keys`. The default is `graupel`. */
  readonly prefix?: string | undefined;
}

const REDIS: StoreKind = {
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

const ERROR_RULES: readonly ErrorRule[] = [
  [/WRONGPASS|NOAUTH|invalid password|without any password|DENIED/, "STORE_DENIED", CHECK_LOGIN],
  [
    /NOPERM|can't (?:run|access)|unknown command/,
    "STORE_DENIED",
    "Allow this user EVAL, HGET, HMGET, HSET, ZADD, ZRANGEBYLEX, TIME, INFO and CONFIG GET on the store's keys.",
  ],
  [/\bOOM |No space left/, "STORE_FULL", "Raise maxmemory, or free some memory or disk space."],
  [/WRONGTYPE/, "STORE_DAMAGED", "Something else uses the store's keys. Restore them, or name others with prefix=."],
  [/DB index/, "INVALID_URL", "Check the database number in the path."],
  [/MOVED|CROSSSLOT|cluster mode/, "INVALID_URL", "Redis Cluster is not supported: use a single primary."],
];

const PAGE_SIZE = 4096;

// All values are in one hash, so that eviction or a stray DEL takes `meta` with them and the store is refused.
// A sorted set indexes the keys, so that a list touches its own prefix alone.
const SWAP = `
  if redis.call('HGET', KEYS[1], ARGV[1]) ~= (ARGV[3] or false) then return 0 end
  redis.call('ZADD', KEYS[2], 0, ARGV[1])
  redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
  return 1`;
const LIST = `
  local keys = redis.call('ZRANGEBYLEX', KEYS[2], ARGV[1], ARGV[2], 'LIMIT', 0, ${PAGE_SIZE})
  return { keys, #keys > 0 and redis.call('HMGET', KEYS[1], unpack(keys)) or {} }`;

/**
 * A store in two keys of Redis or Valkey, from a URL or your own `redis` or `ioredis` client. It makes a duplicate of
 * your client, so that it never joins your transactions. It refuses to write unless the server syncs each write to
 * disk and evicts no lasting key.
 *
 * @throws `INVALID_URL` or `INVALID_ARGUMENT`. Faults of the driver and the server come from the calls.
 */
export function redisStore(source: string | RedisClient, options: RedisStoreOptions = {}): NetworkStore {
  const settings = resolveSettings(REDIS, source, options);
  if (!settings.url && !isSingleClient(source)) {
    throw new GraupelError(
      "INVALID_ARGUMENT",
      "redisStore takes a URL, or a client from createClient (redis) or new Redis (ioredis). A cluster or a pool will not do.",
    );
  }
  return networkStore(settings, {
    errorRules: ERROR_RULES,
    maxConnections: 1,
    callsPerConnection: 256,
    dial: async (lifetime) => connectionTo(await dialRedis(lifetime, source, settings), settings.location),
  });
}

function connectionTo(send: Send, prefix: string): Connection {
  const [values, keys] = [`${prefix}:values`, `${prefix}:keys`];
  const run = (script: string, ...args: string[]) => send("eval", script, "2", values, keys, ...args);

  return {
    get: async (key) => (await send("hget", values, key))?.toString(),
    async list(start) {
      const entries: StoreEntry[] = [];
      for (let from = `[${start}`; ; ) {
        const [names, found] = (await run(LIST, from, `(${start}${AFTER_KEYS}`)) as [unknown[], unknown[]];
        for (const [n, name] of names.entries()) {
          if (found[n] !== null) entries.push({ key: `${name}`, value: `${found[n]}` });
        }
        if (names.length < PAGE_SIZE) return entries;
        from = `(${names.at(-1)}`;
      }
    },
    swap: async (key, expected, next) =>
      Number(await run(SWAP, key, next, ...(expected === undefined ? [] : [expected]))) === 1,
    async now() {
      const [seconds, microseconds] = (await send("time")) as unknown[];
      return Number(seconds) * 1000 + Math.floor(Number(microseconds) / 1000);
    },
    async survey() {
      // Hosted services often deny or rename either command.
      const ifAllowed = (error: Error) => (/^(?:NOPERM|ERR)/.test(error.message) ? "" : Promise.reject(error));
      const [info, config] = await Promise.all([
        send("info").catch(ifAllowed),
        send("config", "get", "*appendfsync*").catch(ifAllowed),
      ]);
      // Until it has read its file back, a server says that it keeps none.
      if (/^loading:1/m.test(`${info}`)) throw new Error("It is still loading its data");
      const lines = `${info}`.split("\r\n").map((line) => line.split(":"));
      return checkDurability(Object.fromEntries([...lines, ...pairsOf(config)]));
    },
  };
}

/** CONFIG GET answers with a flat list, a map or an object, by driver and protocol. */
function pairsOf(reply: unknown): string[][] {
  const items = Array.isArray(reply) ? reply : [...(reply instanceof Map ? reply : Object.entries(reply ?? {}))].flat();
  return items.flatMap((item, n) => (n % 2 ? [] : [[`${item}`, `${items[n + 1]}`]]));
}

function checkDurability(facts: Partial<Record<string, string>>): Finding[] {
  const { role, aof_enabled, appendfsync, maxmemory, maxmemory_policy, connected_slaves } = facts;
  const findings = role === "slave" ? [REPLICA] : [];
  const add = (level: Finding["level"], subject: string, message: string, remedy: string) =>
    findings.push({ level, subject, message, remedy });
  const danger = (message: string, remedy: string) => add("danger", "durability", message, remedy);

  if (aof_enabled === "0") {
    danger("appendonly is no, so a restart loses writes.", "Set appendonly yes and appendfsync always.");
  } else if (aof_enabled === undefined || appendfsync === undefined) {
    danger("The server does not show whether it syncs each write.", "Allow this user INFO and CONFIG GET.");
  } else if (appendfsync !== "always") {
    danger(`appendfsync is ${appendfsync}, so a crash loses writes.`, "Set appendfsync always.");
  } else if (facts["no-appendfsync-on-rewrite"] === "yes") {
    danger("no-appendfsync-on-rewrite is yes, so a crash during a rewrite loses writes.", "Set it to no.");
  }
  if (maxmemory_policy?.startsWith("allkeys") && maxmemory !== "0") {
    danger(
      `maxmemory-policy is ${maxmemory_policy}, which can evict the store.`,
      "Set it to noeviction or volatile-lru.",
    );
  }
  if (findings.length === 0) {
    findings.push({ level: "ok", subject: "durability", message: "Every write is synced, and none can be evicted." });
  }
  if (Number(connected_slaves) > 0) {
    const message = "Replication is asynchronous, so a failover can lose grants.";
    add("warn", "failover", message, "Run `graupel fence` after each failover.");
  }
  return findings;
}
