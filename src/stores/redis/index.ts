import { GraupelError } from "../../core/errors.ts";
import { CHECK_LOGIN, type ErrorRule } from "../network/errors.ts";
import { type NetworkStoreOptions, resolveSettings, type StoreKind } from "../network/settings.ts";
import { type NetworkStore, networkStore } from "../network/store.ts";
import { dialRedis, isSingleClient } from "./clients.ts";
import { connectionTo } from "./connection.ts";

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
  [/(?:NOPERM|unknown command).*\bwait\b/i, "STORE_DENIED", "To wait for replicas, allow this user WAIT."],
  [
    /NOPERM|can't (?:run|access)|unknown command/,
    "STORE_DENIED",
    "Allow this user EVAL, HGET, HMGET, HSET, ZADD, ZRANGEBYLEX, TIME, INFO and CONFIG GET on the store's keys.",
  ],
  [/\bOOM |No space left/, "STORE_FULL", "Raise maxmemory, or free some memory or disk space."],
  [/WRONGTYPE/, "STORE_DAMAGED", "Something else uses the store's keys. Restore them, or name others with prefix=."],
  [/^ ?(?:READONLY|NOTERM)/, "STORE_UNAVAILABLE", "Connect to the primary, as a user that is allowed INFO."],
  [/NOREPLICAS/, "STORE_UNAVAILABLE", "Check that the replicas are attached and keep up."],
  [/DB index/, "INVALID_URL", "Check the database number in the path."],
  [/MOVED|CROSSSLOT|cluster mode/, "INVALID_URL", "Redis Cluster is not supported: use a single primary."],
];

/**
 * A store in two keys of Redis or Valkey, from a URL or your own `redis` or `ioredis` client. It makes a duplicate of
 * your client, so that it never joins your transactions. It refuses to write to a server that can evict it. On one
 * that does not sync each write to disk, each restart starts a new term, and only guarded swaps are made.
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
    hasTerms: true,
    maxConnections: 1,
    callsPerConnection: 256,
    dial: async (lifetime) => connectionTo(await dialRedis(lifetime, source, settings), settings.location, settings),
  });
}
