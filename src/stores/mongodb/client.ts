// From a MongoDB URL to a client of the store's own.
import type mongodb from "mongodb";
import { messageOf } from "../../core/show.ts";
import { loadDriver } from "../network/drivers.ts";
import type { ErrorRule } from "../network/errors.ts";
import type { ConnectionLifetime } from "../network/lifetime.ts";
import type { NetworkStoreOptions, StoreKind, StoreSettings } from "../network/settings.ts";
import type { StoreUrl } from "../network/url.ts";
import { keepUnreferenced } from "./unref.ts";

export const MONGODB: StoreKind = {
  product: "MongoDB",
  factory: "mongodbStore",
  schemes: ["mongodb", "mongodb+srv"],
  example: "mongodb://user:password@host1:27017,host2:27017/database",
  defaultPort: 27017,
  maxHosts: 50,
  path: /^[^/\\. "$\0]{0,63}$/,
  location: {
    name: "collection",
    default: "graupel",
    pattern: /^(?:[\w-]{1,63}\.)?[\w-]{1,120}$/,
    rule: `name or database.name, each made of A-Z, a-z, 0-9, "_" and "-"`,
  },
  // The driver refuses those that it does not know.
  driverParameters: /^[A-Za-z]+$/,
};

export const CONNECT_RULES: readonly ErrorRule[] = [
  [/^REFUSED_URL/, "INVALID_URL", "The driver refuses this URL."],
  [/^ENOENT .*open/, "INVALID_URL", "Check tlsCAFile, tlsCRLFile and tlsCertificateKeyFile."],
];

/** Each call that is in flight takes a socket. */
export const MAX_CALLS = 4;

/** A store replaces its client at the first fault, so the driver need not look for faults between calls. */
const HEARTBEAT_MS = 3_600_000;

/** Gives the function that connects to the primary. */
export function connector(
  text: string,
  url: StoreUrl,
  settings: StoreSettings,
  options: NetworkStoreOptions,
): (lifetime: ConnectionLifetime) => Promise<mongodb.MongoClient> {
  const [base = "", query] = text.split("?");
  // Left out and not overridden: the driver refuses tags beside the read preference "primary".
  const kept = [...url.parameters].filter(([name]) => !/^(?:readPreference|maxStaleness)/i.test(name));
  const address = `${url.scheme}://${base.split("/")[2]}/${encodeURIComponent(url.path)}?${new URLSearchParams(kept)}`;
  const { timeoutMs } = settings;

  function tlsOptions(): mongodb.MongoClientOptions {
    if (settings.tls) return { tls: true, ...settings.tls() };
    // Under mongodb+srv the driver's default is true.
    if (options.tls === false || new URLSearchParams(query).get("tls") === "false") return { tls: false };
    // The driver would ignore a tlsCAFile that stands alone, and connect in plain text.
    return [...url.parameters.keys()].some((name) => /^tls\w*File$|^tls$/i.test(name)) ? { tls: true } : {};
  }

  return async (lifetime) => {
    const driver = await loadDriver<typeof mongodb>(MONGODB.product, "mongodb");
    const client = createClient(driver, address, {
      ...tlsOptions(),
      minPoolSize: 0,
      maxPoolSize: MAX_CALLS,
      heartbeatFrequencyMS: HEARTBEAT_MS,
      // These bound what the driver still does for a client that was given up.
      connectTimeoutMS: timeoutMs,
      serverSelectionTimeoutMS: timeoutMs,
      socketTimeoutMS: timeoutMs,
    });
    keepUnreferenced(client);
    client.on("topologyDescriptionChanged", ({ newDescription }) => {
      const error = whyUnusable(newDescription);
      // Not at once: the driver is in the middle of its own update.
      if (error) queueMicrotask(() => lifetime.end(error));
    });
    const close = () => void client.close().catch(() => {});
    lifetime.onEnd(close);
    // A client that is closed while it still looks up its hosts goes on to connect.
    return client.connect().finally(() => lifetime.open || close());
  };
}

function createClient(driver: typeof mongodb, address: string, options: mongodb.MongoClientOptions) {
  try {
    return new driver.MongoClient(address, options);
  } catch (error) {
    throw Object.assign(new Error(messageOf(error)), { code: "REFUSED_URL" });
  }
}

/** The cause, once each member has answered or failed and none will do. The driver would wait, and name none. */
function whyUnusable({ type, servers }: mongodb.TopologyDescription): unknown {
  const members = [...servers.values()];
  if (members.some((member) => member.type === "Unknown" && !member.error)) return undefined;
  const [failed] = members.every((member) => member.error) ? members : [];
  if (failed) return failed.error?.cause ?? failed.error;
  if (type !== "ReplicaSetNoPrimary" && type !== "Unknown") return undefined;
  return new Error("The replica set has no primary within reach");
}
