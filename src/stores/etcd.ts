// etcd's v3 API through its JSON gateway, which needs no driver and never resends a write.
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { invalid } from "../core/check.ts";
import type { StoreEntry } from "./contract.ts";
import { type FillingFinding, restoreFinding } from "./findings.ts";
import { CHECK_LOGIN, type ErrorRule, says, unless } from "./network/errors.ts";
import { timeOf } from "./network/http.ts";
import type { ConnectionLifetime } from "./network/lifetime.ts";
import { CLUSTER_URL, checkClusterSize, dialAnyMember } from "./network/members.ts";
import { type NetworkStoreOptions, resolveSettings, type StoreKind, type StoreSettings } from "./network/settings.ts";
import { AFTER_KEYS, type Connection, type NetworkStore, networkStore } from "./network/store.ts";
import { type Host, invalidUrl, type StoreUrl } from "./network/url.ts";
import { scanRoots } from "./roots.ts";

/** What `etcdStore` takes. */
export interface EtcdStoreOptions extends NetworkStoreOptions {
  /** Your own `http.Agent` or `https.Agent`, whose sockets the store then uses and never closes. */
  readonly agent?: { destroy(): void } | undefined;
}

const ETCD: StoreKind = {
  ...CLUSTER_URL,
  product: "etcd",
  factory: "etcdStore",
  schemes: ["etcd"],
  example: "etcd://user:password@host1:2379,host2:2379/prefix",
  defaultPort: 2379,
  moreOptions: ["agent"],
};

const ERROR_RULES: readonly ErrorRule[] = [
  [/authentication failed|user name is empty|auth token/, "STORE_DENIED", CHECK_LOGIN],
  [/permission denied/, "STORE_DENIED", "Grant this user's role readwrite on the store's prefix."],
  [
    /CommonName/,
    "STORE_DENIED",
    "With authentication on, use a password and a client certificate with no common name.",
  ],
  [
    /space exceeded/,
    "STORE_FULL",
    "Compact, defragment, run `etcdctl alarm disarm`, and set --auto-compaction-retention.",
  ],
  [/corrupt cluster/, "STORE_DAMAGED", "See `etcdctl alarm list`, and replace the damaged member."],
  [/not etcd's gateway/, "INVALID_URL", "Name the client port of etcd 3.4 or later, with enable-grpc-gateway on."],
];

/**
 * An election loses no write, so only a restore ends a term. Each revision takes an entry of the raft log, so the log's
 * lead over the revision never shrinks, except that a restore keeps the revision and begins the log again. A term's id
 * holds a lead that the cluster has had.
 */
const TERM = /^etcd\/(-?\d+)$/;
/** Every cluster that was never restored has this lead from its first election on. */
const FIRST_LEAD = 2;
/** A restored log begins with a few entries for each member, so only a snapshot of a later revision shows. */
const MIN_REVISION = 32;
const PAGE_SIZE = 4096;
const DEFAULT_QUOTA_BYTES = 2 ** 31;
/** What one renewal adds to the database. */
const RENEWAL_BYTES = 350;
/** With fewer, the database's size is mostly that of its empty pages. */
const REVISIONS_TO_AVERAGE = 10_000;

/** The gateway leaves out whatever is false, zero or empty, and writes 64-bit numbers as text. */
interface Reply {
  readonly header: { readonly revision?: string; readonly cluster_id?: string; readonly raft_term?: string };
  readonly raftIndex?: string;
  readonly dbSize?: string;
  /** From etcd 3.6 on. */
  readonly dbSizeQuota?: string;
  readonly raftAppliedIndex?: string;
  readonly kvs?: readonly { readonly key: string; readonly value?: string }[];
  readonly more?: boolean;
  readonly succeeded?: boolean;
  readonly token?: string;
  readonly members?: readonly { readonly isLearner?: boolean }[];
  readonly alarms?: readonly { readonly alarm: string }[];
  /** The HTTP header. */
  readonly date: string;
}

type Post = (method: string, body: object, token?: string) => Promise<Reply>;

/** It outlasts a connection, because each login costs the server a bcrypt hash. */
interface LatestLogin {
  reply?: Reply | undefined;
}

const encode = (plain: string) => Buffer.from(plain).toString("base64");
const decode = (base64 = "") => Buffer.from(base64, "base64").toString();

/**
 * A store under `/graupel/` in etcd 3.4 or later, or under `/PATH/graupel/` if the URL has a path. It needs no driver,
 * and moves to another member when its own fails.
 *
 * @throws `INVALID_URL` or `INVALID_ARGUMENT`. Faults of the server come from the calls.
 */
export function etcdStore(url: string, options: EtcdStoreOptions = {}): NetworkStore {
  const settings = resolveSettings(ETCD, url, options);
  const address = settings.url;
  if (!address) throw invalidUrl(ETCD, "must be text");
  const agent = options.agent as http.Agent | undefined;
  if (agent !== undefined && typeof agent?.destroy !== "function") throw invalid("agent", agent, "an http.Agent");
  const root = `${address.path && `/${address.path}`}/graupel/`;
  const latest: LatestLogin = {};

  return networkStore(settings, {
    errorRules: ERROR_RULES,
    hasQuorum: true,
    callsPerConnection: 32,
    dial: (lifetime) =>
      dialAnyMember(lifetime, address.hosts, async (host, own) => {
        const call = await logIn(gateway(own, host, settings, agent), address, latest);
        // Only a member that is in touch with a quorum can answer a read.
        if (address.hosts.length > 1) await call("kv/range", { key: encode(root) });
        return connectionTo(call, root);
      }),
  });
}

function gateway(
  lifetime: ConnectionLifetime,
  host: Host,
  { tls }: StoreSettings,
  callersAgent: http.Agent | undefined,
): Post {
  const pem = tls?.();
  const transport = pem || callersAgent instanceof https.Agent ? https : http;
  const agent = callersAgent ?? new transport.Agent({ keepAlive: true, maxFreeSockets: 4 });
  if (!callersAgent) lifetime.onEnd(() => agent.destroy());

  return async (method, body, token) => {
    // With `hasleader`, a member that has no leader says so at once.
    const headers = { "grpc-metadata-hasleader": "true", ...(token && { authorization: token }) };
    const request = transport.request({ ...host, ...pem, agent, headers, method: "POST", path: `/v3/${method}` });
    const cancel = lifetime.onEnd(() => request.destroy());
    try {
      const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
        request.on("response", resolve).on("error", reject).end(JSON.stringify(body));
      });
      return parseReply(method, response, await text(response));
    } finally {
      cancel();
    }
  };
}

function parseReply(method: string, { statusCode = 0, headers }: http.IncomingMessage, body: string): Reply {
  let reply: (Reply & { message?: string }) | undefined;
  try {
    reply = JSON.parse(body);
  } catch {
    // Not etcd's own answer; told below.
  }
  // Without the check for a header, any other service's `{}` would read as an empty store.
  if (statusCode === 200 && reply && (reply.header || !method.startsWith("kv/")))
    return { ...reply, date: headers.date ?? "" };
  if (statusCode !== 404 && reply?.message) throw new Error(reply.message);
  if (/^CommonName/.test(body)) throw new Error(body);
  throw new Error(
    `HTTP status ${statusCode}${statusCode < 500 && statusCode !== 429 ? ", which is not etcd's gateway" : ""}`,
  );
}

/** Logs in, and again whenever the token has lapsed. A call that was refused for its token has done nothing. */
async function logIn(post: Post, { user, password }: StoreUrl, latest: LatestLogin): Promise<Post> {
  if (user === undefined) return post;
  async function authenticate(): Promise<Reply | undefined> {
    latest.reply = await unless(says(/not enabled/), post("auth/authenticate", { name: user, password }));
    return latest.reply;
  }
  let login = latest.reply ?? authenticate();
  await login;
  return async (method, body) => {
    const used = login;
    try {
      return await post(method, body, (await used)?.token);
    } catch (error) {
      if (!/auth token|auth store is old|user name is empty|authentication failed/.test(`${error}`)) throw error;
      if (login === used) login = authenticate();
      return post(method, body, (await login)?.token);
    }
  };
}

function connectionTo(call: Post, root: string): Connection {
  const range = (key: string, more?: object) => call("kv/range", { key: encode(root + key), ...more });
  const ifAllowed = (method: string, body: object) => unless(says(/denied/), call(method, body));
  const status = () => ifAllowed("maintenance/status", {});
  const holds = (key: string, value: string | undefined) => ({
    key: encode(root + key),
    result: "EQUAL",
    ...(value === undefined ? { target: "CREATE", create_revision: 0 } : { target: "VALUE", value: encode(value) }),
  });

  async function firstKey(from: string): Promise<string | undefined> {
    const { kvs = [] } = await range(from, { range_end: encode(root + AFTER_KEYS), limit: 1, keys_only: true });
    return kvs[0] && decode(kvs[0].key).slice(root.length);
  }

  return {
    async get(key) {
      const [found] = (await range(key)).kvs ?? [];
      return found && decode(found.value);
    },
    async list(prefix) {
      const entries: StoreEntry[] = [];
      for (let from = prefix; ; from = `${entries.at(-1)?.key}\0`) {
        const { kvs = [], more } = await range(from, {
          range_end: encode(root + prefix + AFTER_KEYS),
          limit: PAGE_SIZE,
        });
        for (const { key, value } of kvs) entries.push({ key: decode(key).slice(root.length), value: decode(value) });
        if (!more) return entries;
      }
    },
    async swap(key, expected, next, { guard }) {
      if (guard && !TERM.test(guard.term)) return false;
      const compare = [holds(key, expected), ...(guard?.entry ? [holds(guard.entry.key, guard.entry.value)] : [])];
      const success = [{ request_put: { key: encode(root + key), value: encode(next) } }];
      const [{ succeeded, header }, log] = await Promise.all([call("kv/txn", { compare, success }), guard && status()]);
      for (let revision = Number(header.revision); guard && succeeded && revision < MIN_REVISION; revision++) {
        await call("kv/txn", { compare: [holds(key, next)], success });
      }
      // A transaction cannot compare these, so the write may have landed. It is then not acknowledged.
      const agrees = agree(guard?.identity, header.cluster_id) && agree(guard?.start, header.raft_term);
      return succeeded === true && agrees && (!guard || continues(guard.term, log));
    },
    now: async () => timeOf((await range("")).date),
    async term(previous = "") {
      const [reply, log] = await Promise.all([range(""), status()]);
      const { cluster_id: identity, raft_term: start } = reply.header;
      const facts = { nowMs: timeOf(reply.date), identity, start };
      if (continues(previous, log)) return { ...facts, id: previous, continues: true };
      // The revision is read after the log, so that this lead is never more than the true one.
      const lead = log ? Number(log.raftAppliedIndex) - Number((await range("")).header.revision) : FIRST_LEAD;
      return { ...facts, id: `etcd/${Math.min(lead, FIRST_LEAD)}`, continues: false };
    },
    roots: () => scanRoots(firstKey),
    async advise() {
      // A user with few rights may be denied any but the last.
      const [cluster, raised, size, oldest] = await Promise.all([
        ifAllowed("cluster/member/list", {}),
        ifAllowed("maintenance/alarm", { action: "GET" }),
        status(),
        unless(says(/compacted/), range("", { revision: 1 })),
      ]);
      const findings = [
        checkClusterSize(cluster?.members?.filter((one) => !one.isLearner).length, "--unsafe-no-fsync"),
      ];
      for (const { alarm } of raised?.alarms ?? []) {
        const remedy = "Remove its cause, then run `etcdctl alarm disarm`.";
        findings.push({ level: "danger", subject: "alarm", message: `The ${alarm} alarm blocks writes.`, remedy });
      }
      if (oldest) findings.push(neverCompacted(Number(oldest.header.revision), size));
      return [...findings, RESTORES];
    },
  };
}

/** A user who may not see the log sees no restore in it. The lead that `status` shows is never less than the true one. */
function continues(termId: string, status: Reply | undefined): boolean {
  const lead = TERM.exec(termId)?.[1];
  if (lead === undefined) return false;
  return status === undefined || Number(status.raftIndex) - Number(status.header.revision) >= Number(lead);
}

function agree(guarded: string | undefined, shown: string | undefined): boolean {
  return guarded === undefined || shown === undefined || guarded === shown;
}

const RESTORES = restoreFinding(
  "a restored snapshot; a data directory that comes back shows at most as an election",
  "keys that are deleted and written again in a running cluster",
);

function neverCompacted(revisions: number, status: Reply | undefined): FillingFinding {
  const [bytes, quota] = [Number(status?.dbSize ?? 0), Number(status?.dbSizeQuota) || DEFAULT_QUOTA_BYTES];
  const bytesPerWrite = Math.max(RENEWAL_BYTES, revisions > REVISIONS_TO_AVERAGE ? bytes / revisions : 0);
  return {
    level: "ok",
    subject: "history",
    message: `History has not been compacted yet, so each renewal adds to it, up to a quota of ${Math.round(quota / 2 ** 20)} MiB.`,
    remedy: "Start etcd with --auto-compaction-retention=1h, unless it has that.",
    writesLeft: Math.max(0, Math.floor((quota - bytes) / bytesPerWrite)),
  };
}
