import type zookeeper from "node-zookeeper-client";
import { systemRuntime } from "../../core/runtime.ts";
import type { StoreEntry } from "../contract.ts";
import { restoreFinding } from "../findings.ts";
import { loadDriver } from "../network/drivers.ts";
import { type ErrorRule, hasCode, unless } from "../network/errors.ts";
import { CLUSTER_URL, checkClusterSize, dialAnyMember } from "../network/members.ts";
import { type NetworkStoreOptions, resolveSettings, type StoreKind } from "../network/settings.ts";
import { type Connection, type NetworkStore, networkStore } from "../network/store.ts";
import type { StoreUrl } from "../network/url.ts";
import { MAX_ROOTS } from "../roots.ts";
import { soleTerm } from "../sole-term.ts";
import { type Ensemble, ensembleOf, openSession } from "./session.ts";

/** A client of the `node-zookeeper-client` package, connected or not. */
export interface ZookeeperClient {
  getSessionTimeout(): number;
}

const ZOOKEEPER: StoreKind = {
  ...CLUSTER_URL,
  product: "ZooKeeper",
  factory: "zookeeperStore",
  schemes: ["zookeeper"],
  example: "zookeeper://user:password@host1:2181,host2:2181/chroot",
  defaultPort: 2181,
};

const ERROR_RULES: readonly ErrorRule[] = [
  [/NO_AUTH|AUTH_FAILED|INVALID_ACL/, "STORE_DENIED", "Check the user and the password against the ACL of the znodes."],
  [/code: -124/, "STORE_DENIED", "The server demands a login. Give a user and a password; SASL is not supported."],
  [/code: -125/, "STORE_FULL", "Raise the quota on the store's path."],
  [/used up its versions/, "STORE_FULL", "Upgrade ZooKeeper, or move to another name."],
];

const NO_NODE = -101;
const NO_AUTH = -102;
const BAD_VERSION = -103;
const NODE_EXISTS = -110;
const ANY_VERSION = -1;
const READS_AT_ONCE = 4096;
/** A version names a value only while nobody deletes the znode and makes it again, so one is not trusted for long. */
const SEEN_LASTS_MS = 1000;

const RESTORES = restoreFinding(
  "znodes that were deleted and made again, or copied to another ensemble",
  "a data directory that is put back, beyond the election that an ensemble then holds",
);

interface Znode {
  /** Absent in one that is only a parent. Empty data is a value. */
  readonly value: string | undefined;
  readonly version: number;
  readonly hasChildren: boolean;
}

/**
 * A store under the znode `/graupel`, inside the chroot if there is one, from a URL or your own client. It opens its
 * own session with your client's servers, chroot and credentials, and so outlives that client's expiry.
 * With credentials, only their owner may read or write the znodes that it creates.
 *
 * @throws `INVALID_URL` or `INVALID_ARGUMENT`. Faults of the driver and the server come from the calls.
 */
export function zookeeperStore(source: string | ZookeeperClient, options: NetworkStoreOptions = {}): NetworkStore {
  const settings = resolveSettings(ZOOKEEPER, source, options);
  const ensemble = settings.url ? ensembleAt(settings.url) : ensembleOf(source);
  return networkStore(settings, {
    errorRules: ERROR_RULES,
    hasQuorum: true,
    callsPerConnection: 256,
    async dial(lifetime) {
      const driver = await loadDriver<typeof zookeeper>(ZOOKEEPER.product, "node-zookeeper-client");
      const pem = settings.tls?.();
      const client = await dialAnyMember(lifetime, ensemble.hosts, (host, own) =>
        openSession(driver, own, host, ensemble, pem),
      );
      const acls = driver.ACL as unknown as Record<"CREATOR_ALL_ACL" | "OPEN_ACL_UNSAFE", zookeeper.ACL[]>;
      const root = `${ensemble.chroot}/graupel`;
      const isPrivate = (path: string) => ensemble.credentials.length > 0 && path.length >= root.length;
      return connectionTo(client, root, (path) => (isPrivate(path) ? acls.CREATOR_ALL_ACL : acls.OPEN_ACL_UNSAFE));
    },
  });
}

function ensembleAt({ hosts, path, user, password }: StoreUrl): Ensemble {
  const credentials =
    user || password ? [{ scheme: "digest", auth: Buffer.from(`${user ?? ""}:${password ?? ""}`) }] : [];
  return { hosts, chroot: path && `/${path}`, credentials };
}

/** The driver gives a 64-bit number as its bytes, whatever its types say. */
function longOf(bytes: unknown): bigint {
  return (bytes as Buffer).readBigInt64BE();
}

function promised<Results extends unknown[]>(call: (done: (error: unknown, ...results: Results) => void) => void) {
  return new Promise<Results>((resolve, reject) =>
    call((error, ...results) => (error ? reject(error) : resolve(results))),
  );
}

function connectionTo(client: zookeeper.Client, root: string, aclOf: (path: string) => zookeeper.ACL[]): Connection {
  /** What recent calls have read, which saves a swap the read before its write. All of it expires at once. */
  let seen = { untilMs: 0, znodes: new Map<string, Znode>() };

  function recentZnodes(): Map<string, Znode> {
    const nowMs = systemRuntime.monotonicMs();
    if (nowMs >= seen.untilMs) seen = { untilMs: nowMs + SEEN_LASTS_MS, znodes: new Map() };
    return seen.znodes;
  }

  const write = (path: string, value: string, version: number) =>
    promised<[zookeeper.Stat]>((done) => client.setData(path, Buffer.from(value), version, done));

  async function read(path: string): Promise<Znode | undefined> {
    const found = await unless(
      hasCode(NO_NODE),
      promised<[Buffer | undefined, zookeeper.Stat]>((done) => client.getData(path, done)),
    );
    return found && { value: found[0]?.toString(), version: found[1].version, hasChildren: found[1].numChildren > 0 };
  }

  /**
   * A follower can be behind, and the driver has no `sync`. A write that is bound to fail goes through the leader all
   * the same, and the session's next read waits for it. No key starts with a dot.
   */
  async function latest<T>(readNext: () => Promise<T>): Promise<T> {
    return (await Promise.all([unless(hasCode(NO_NODE), write(`${root}/.barrier`, "", 0)), readNext()]))[1];
  }

  function create(path: string, value?: string): Promise<unknown> {
    const data = (value === undefined ? undefined : Buffer.from(value)) as Buffer;
    const parent = path.slice(0, path.lastIndexOf("/"));
    return inPlace(parent, () => promised<[string]>((done) => client.create(path, data, aclOf(path), done)));
  }

  /** Runs `work`, which needs the znode at `path`, and makes that znode if it is missing. */
  async function inPlace<T>(path: string, work: () => Promise<T>): Promise<T> {
    return (await unless(hasCode(NO_NODE), work())) ?? unless(hasCode(NODE_EXISTS), create(path)).then(work);
  }

  async function childrenOf(path: string): Promise<string[]> {
    const children = promised<[string[], unknown]>((done) => client.getChildren(path, done));
    return (await unless(hasCode(NO_NODE), children))?.[0] ?? [];
  }

  /** Only a write shows the leader's clock, and its epoch. */
  async function touchRoot(): Promise<zookeeper.Stat> {
    return (await inPlace(root, () => write(root, "", ANY_VERSION)))[0];
  }

  /** Reads the children of `folder` that start with `start`, and all below them, into `znodes`. */
  async function walk(folder: string, start: string, znodes: Map<string, Znode>): Promise<void> {
    const names = await childrenOf(`${root}/${folder}`.slice(0, -1));
    const keys = names.filter((name) => name.startsWith(start)).map((name) => folder + name);
    const visit = async (key: string) => {
      const znode = await read(`${root}/${key}`);
      if (znode) znodes.set(key, znode);
      if (znode?.hasChildren) await walk(`${key}/`, "", znodes);
    };
    while (keys.length > 0) await Promise.all(keys.splice(0, READS_AT_ONCE).map(visit));
  }

  return {
    async get(key) {
      const znodes = recentZnodes();
      const znode = await latest(() => read(`${root}/${key}`));
      if (znode) znodes.set(key, znode);
      return znode?.value;
    },
    async list(prefix) {
      const [znodes, cut] = [new Map<string, Znode>(), prefix.lastIndexOf("/") + 1];
      const untilMs = systemRuntime.monotonicMs() + SEEN_LASTS_MS;
      await latest(() => walk(prefix.slice(0, cut), prefix.slice(cut), znodes));
      seen = { untilMs, znodes };
      return [...znodes].flatMap(([key, { value }]): StoreEntry[] => (value === undefined ? [] : [{ key, value }]));
    },
    async swap(key, expected, next) {
      const path = `${root}/${key}`;
      let znode = recentZnodes().get(key);
      if (expected === undefined) znode = undefined;
      else if (znode?.value !== expected) znode = await latest(() => read(path));
      // Each further turn means that a rival wrote the very value that we expect. The connection's deadline ends it.
      while (znode?.value === expected) {
        // The counter wraps after 2^32 writes, and a write at this version would be unconditional.
        if (znode?.version === ANY_VERSION) throw new Error(`The znode ${path} has used up its versions`);
        const writing = znode ? write(path, next, znode.version) : create(path, next);
        if (await unless(hasCode(BAD_VERSION, NODE_EXISTS, NO_NODE), writing)) return true;
        znode = await read(path);
      }
      return false;
    },
    now: async () => Number(longOf((await touchRoot()).mtime)),
    async term(previous) {
      const stat = await unless(hasCode(NO_AUTH), touchRoot());
      if (stat === undefined) return undefined;
      return {
        ...soleTerm("zookeeper", previous),
        nowMs: Number(longOf(stat.mtime)),
        identity: `${longOf(stat.ctime)}/${longOf(stat.czxid)}`,
        // The high half of a transaction's id counts elections.
        start: `${longOf(stat.mzxid) >> 32n}`,
      };
    },
    roots: async () => (await latest(() => childrenOf(root))).slice(0, MAX_ROOTS),
    async advise() {
      const [config] = await Promise.all([
        unless(hasCode(NO_AUTH), read("/zookeeper/config")),
        latest(() => read(root)),
      ]);
      const voters = config && (config.value?.match(/:participant/g)?.length ?? 1);
      return [checkClusterSize(voters, "forceSync=no"), RESTORES];
    },
  };
}
