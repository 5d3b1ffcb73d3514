import type { MongoClient } from "mongodb";
import { GraupelError } from "../../core/errors.ts";
import { CHECK_LOGIN, type ErrorRule } from "../network/errors.ts";
import { type NetworkStoreOptions, resolveSettings } from "../network/settings.ts";
import { type NetworkStore, networkStore } from "../network/store.ts";
import { CONNECT_RULES, connector, MAX_CALLS, MONGODB } from "./client.ts";
import { connectionTo } from "./connection.ts";

/** A `MongoClient` of the `mongodb` package, connected or not. */
export interface MongodbClient {
  db(name?: string): unknown;
  startSession(): unknown;
}

/** What `mongodbStore` takes. */
export interface MongodbStoreOptions extends NetworkStoreOptions {
  /**
   * The collection, as `name` or `database.name`. The default is `graupel`, in the database that the URL or the client
   * names. The first write creates it.
   */
  readonly collection?: string | undefined;
}

// A server's error starts with its number.
const ERROR_RULES: readonly ErrorRule[] = [
  ...CONNECT_RULES,
  [/^18 |requires authentication|bad auth|^ Password /, "STORE_DENIED", CHECK_LOGIN],
  [/^13 |^8000 .*not allowed/, "STORE_DENIED", "Grant this user the role readWrite on the store's database."],
  [
    /Topology is closed|must be connected/,
    "STORE_UNAVAILABLE",
    "Call the client's connect(), and close it only after the store.",
  ],
  [/^14031 |^12501 |space quota/, "STORE_FULL", "Free some disk space on the server."],
  [
    /^(?:121|166|11000) |is not a record/,
    "STORE_DAMAGED",
    "This collection is not graupel's, or was altered. Restore it, or name another with collection=.",
  ],
  [
    /^(?:50|64|100|187) |^(?:189|10107|11602|13435|13436) |no primary/,
    "STORE_UNAVAILABLE",
    "Check that the replica set has a primary, and that a majority of its members are up and hold data: see rs.status().",
  ],
];

/**
 * A store in one collection of a MongoDB database, from a URL or your own client, which it never closes. Whatever
 * either of them sets, each write waits for the journals of a majority, and no read can be rolled back.
 *
 * @throws `INVALID_URL` or `INVALID_ARGUMENT`. Faults of the driver and the server come from the calls.
 */
export function mongodbStore(source: string | MongodbClient, options: MongodbStoreOptions = {}): NetworkStore {
  const settings = resolveSettings(MONGODB, source, options);
  const connect = settings.url ? connector(source as string, settings.url, settings, options) : lender(source);
  return networkStore(settings, {
    errorRules: ERROR_RULES,
    hasQuorum: true,
    ownsNoSocket: !settings.url,
    callsPerConnection: MAX_CALLS,
    dial: async (lifetime) => connectionTo(await connect(lifetime), settings),
  });
}

function lender(source: unknown): () => MongoClient {
  const client = source as MongoClient | null;
  if (typeof client?.db === "function" && typeof client.startSession === "function") return () => client;
  throw new GraupelError(
    "INVALID_ARGUMENT",
    "mongodbStore takes a URL or a MongoClient, not a Db, a collection or a promise. With Mongoose, pass connection.getClient(). For any other driver, use defineStore.",
  );
}
