import { GraupelError } from "../core/errors.ts";
import type { Store } from "./contract.ts";
import { leftOut } from "./left-out.ts";
import { schemeOf } from "./network/url.ts";
import { notSqlite, openEmbeddedStore } from "./open-embedded.ts";

type Opener = (url: string) => Store | Promise<Store>;

const SQLITE_SCHEME = /^(?:sqlite3?(?:\+\w+)?|libsql)$/;

/** See left-out.ts. */
declare const GRAUPEL_ONLY_STORE: string | undefined;

// Network adapters load on demand, so that a program on the file store pays nothing for them.
const postgres: Opener = async (url) =>
  typeof GRAUPEL_ONLY_STORE === "undefined" || GRAUPEL_ONLY_STORE === "postgres"
    ? (await import("./sql/postgres.ts")).postgresStore(url)
    : Promise.reject(leftOut("PostgreSQL"));
const mysql: Opener = async (url) =>
  typeof GRAUPEL_ONLY_STORE === "undefined" || GRAUPEL_ONLY_STORE === "mysql"
    ? (await import("./sql/mysql.ts")).mysqlStore(url)
    : Promise.reject(leftOut("MySQL"));
const redis: Opener = async (url) =>
  typeof GRAUPEL_ONLY_STORE === "undefined" || GRAUPEL_ONLY_STORE === "redis"
    ? (await import("./redis/index.ts")).redisStore(url)
    : Promise.reject(leftOut("Redis"));
const mongodb: Opener = async (url) =>
  typeof GRAUPEL_ONLY_STORE === "undefined" || GRAUPEL_ONLY_STORE === "mongodb"
    ? (await import("./mongodb/index.ts")).mongodbStore(url)
    : Promise.reject(leftOut("MongoDB"));
const etcd: Opener = async (url) =>
  typeof GRAUPEL_ONLY_STORE === "undefined" || GRAUPEL_ONLY_STORE === "etcd"
    ? (await import("./etcd.ts")).etcdStore(url)
    : Promise.reject(leftOut("etcd"));
const zookeeper: Opener = async (url) =>
  typeof GRAUPEL_ONLY_STORE === "undefined" || GRAUPEL_ONLY_STORE === "zookeeper"
    ? (await import("./zookeeper/index.ts")).zookeeperStore(url)
    : Promise.reject(leftOut("ZooKeeper"));
const kubernetes: Opener = async (url) =>
  typeof GRAUPEL_ONLY_STORE === "undefined" || GRAUPEL_ONLY_STORE === "kubernetes"
    ? withKubernetesDriver((await import("./kubernetes.ts")).kubernetesStore(url))
    : Promise.reject(leftOut("Kubernetes"));
const dynamodb: Opener = async (url) =>
  typeof GRAUPEL_ONLY_STORE === "undefined" || GRAUPEL_ONLY_STORE === "dynamodb"
    ? (await import("./dynamodb.ts")).dynamodbStore(url)
    : Promise.reject(leftOut("DynamoDB"));

/** In a pod with a small CPU limit, this driver takes longer to load than a call may last. A call reports its failure. */
async function withKubernetesDriver(store: Store): Promise<Store> {
  const { loadDriver } = await import("./network/drivers.ts");
  await loadDriver("Kubernetes", "@kubernetes/client-node").catch(() => {});
  return store;
}

const OPENERS: readonly (readonly [Opener, ...schemes: string[]])[] = [
  [postgres, "postgres", "postgresql"],
  [mysql, "mysql", "mariadb"],
  [redis, "redis", "rediss", "redis+sentinel", "rediss+sentinel", "redis-sentinel", "rediss-sentinel"],
  [redis, "redis+cluster", "rediss+cluster"],
  [mongodb, "mongodb", "mongodb+srv"],
  [etcd, "etcd"],
  [zookeeper, "zookeeper"],
  [kubernetes, "k8s"],
  [dynamodb, "dynamodb"],
];

/**
 * The store that a URL or a path names. A network store connects on its first call. The caller closes it.
 *
 * A path starts with `/`, `./`, `../` or a drive letter. Other text needs a known scheme, so that a mistyped URL
 * never becomes a private store.
 *
 * @throws `INVALID_URL`, with no password in its message.
 */
export async function openStore(url: string): Promise<Store> {
  if (url === undefined || url === "") {
    throw refuse(`The store's URL is ${url === "" ? "empty" : "undefined"}. Is its environment variable set?`);
  }
  if (typeof url !== "string") throw refuse(`The store's URL must be text; got ${url === null ? "null" : typeof url}.`);
  const embedded = openEmbeddedStore(url);
  if (embedded) return embedded;
  const scheme = schemeOf(url);
  const [open] = OPENERS.find((row) => row.includes(scheme)) ?? [];
  if (open) return open(url);
  if (SQLITE_SCHEME.test(scheme)) throw notSqlite();
  // The text is not shown: with its shape unknown, any part of it may be a password.
  throw refuse(
    url.startsWith(`${scheme}://`) ? `No store has the scheme "${scheme}:".` : "The store is not a URL or a path.",
  );
}

function refuse(fact: string): GraupelError {
  const schemes = [...OPENERS.flatMap(([, ...names]) => names), "file", "memory"].join(":, ");
  return new GraupelError("INVALID_URL", `${fact} Give a path that starts with /, ./ or ../, or a URL: ${schemes}:`);
}
