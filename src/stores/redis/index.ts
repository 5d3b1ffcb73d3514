import { CHECK_LOGIN, type ErrorRule } from "../network/errors.ts";
import { type NetworkStoreOptions, resolveSettings } from "../network/settings.ts";
import { type NetworkStore, networkStore } from "../network/store.ts";
import { certificateRule } from "../network/tls.ts";
import { topologyOfClient } from "./clients.ts";
import { connectionTo } from "./connection.ts";
import { locator } from "./location.ts";
import { kindOf, topologyOfUrl, withoutFragment } from "./url.ts";

/** A client of the `redis` or the `ioredis` package, connected or not: of one server, of Sentinel or of a cluster. */
export interface RedisClient {
  duplicate(): unknown;
}

/** What `redisStore` takes. */
export interface RedisStoreOptions extends NetworkStoreOptions {
  /**
   * Names the store's two Redis keys, `PREFIX:values` and `PREFIX:keys`. The default is `graupel`. In a cluster, one
   * without a hash tag becomes `{PREFIX}`. A client's `keyPrefix` goes before it.
   */
  readonly prefix?: string | undefined;
}

const ERROR_RULES: readonly ErrorRule[] = [
  [
    /Sentinel \S+ .*(?:WRONGPASS|NOAUTH|invalid password|without any password)/,
    "STORE_DENIED",
    "Sentinels have a login of their own. Check its user and password: in a URL, sentinelUsername and sentinelPassword.",
  ],
  [
    /Sentinel \S+ .*(?:NOPERM|unknown command)/,
    "STORE_DENIED",
    "Name the sentinels' own ports, and allow their user SENTINEL GET-MASTER-ADDR-BY-NAME, SENTINEL MASTER and SUBSCRIBE.",
  ],
  [/knows no master/, "STORE_UNAVAILABLE", "Check the name against the sentinel's `sentinel monitor` line."],
  [/WRONGPASS|NOAUTH|invalid password|without any password|DENIED/, "STORE_DENIED", CHECK_LOGIN],
  [/(?:NOPERM|unknown command).*['`]wait['`]/i, "STORE_DENIED", "To wait for replicas, allow this user WAIT."],
  [
    /NOPERM|can't (?:run|access)|unknown command/,
    "STORE_DENIED",
    "Allow this user EVAL, HGET, HMGET, HSET, ZADD, ZRANGEBYLEX, TIME, INFO and CONFIG GET on the store's keys, and in a cluster ASKING and CLUSTER SLOTS.",
  ],
  [/\bOOM |No space left/, "STORE_FULL", "Raise maxmemory, or free some memory or disk space."],
  [/WRONGTYPE/, "STORE_DAMAGED", "Something else uses the store's keys. Restore them, or name others with prefix=."],
  [/^ ?(?:READONLY|NOTERM)/, "STORE_UNAVAILABLE", "Connect to the primary, as a user that is allowed INFO."],
  [/NOREPLICAS/, "STORE_UNAVAILABLE", "Check that the replicas are attached and keep up."],
  [/DB index|cluster mode/, "INVALID_URL", "Check the database number in the path."],
  [/CROSSSLOT/, "INVALID_URL", "Give a prefix with a hash tag, such as {graupel}."],
  [/\b(?:MOVED|ASK|TRYAGAIN) |have made \S+ the primary/, "STORE_UNAVAILABLE", "The store is moving. Try again."],
  [/given to redisStore is not connected/, "STORE_UNAVAILABLE", "Only it can say which database it uses. Try again."],
  certificateRule({ authority: "ssl_ca_certs=FILE&ssl_check_hostname=false", none: "ssl_cert_reqs=none" }),
];

/**
 * A store in two keys of Redis or Valkey, from a URL or your own `redis` or `ioredis` client: on one server, under
 * Sentinel or in a cluster. It makes connections of its own, so that it never joins your transactions. It refuses to
 * write to a server that can evict it. On one that does not sync each write to disk, each restart starts a new term,
 * and only guarded swaps are made. A client's selected database and its `keyPrefix` apply to the store too.
 *
 * @throws `INVALID_URL` or `INVALID_ARGUMENT`. Faults of the driver and the server come from the calls.
 */
export function redisStore(source: string | RedisClient, options: RedisStoreOptions = {}): NetworkStore {
  const plainSource = typeof source === "string" ? withoutFragment(source) : source;
  const settings = resolveSettings(kindOf(source), plainSource, options);
  const topology = settings.url ? topologyOfUrl(settings.url, settings) : topologyOfClient(source, settings);
  const locate = locator(topology, settings);
  return networkStore(settings, {
    errorRules: ERROR_RULES,
    callsPerConnection: 256,
    dial: async (lifetime) => connectionTo(await locate(lifetime), settings),
  });
}
