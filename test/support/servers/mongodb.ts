import { readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import type { Document } from "mongodb";
import type { MemberConfig, Recipe } from "./recipe.ts";

/** Where .ci/run puts it. Debian has none. */
const MONGOD = fileURLToPath(new URL("../../../.runtimes/mongodb/bin/mongod", import.meta.url));
const DATABASE = "app";
const MAX_ELECTION_MS = 60_000;
/** An election takes about a second, where the defaults take ten. */
const QUICK_ELECTIONS = { heartbeatIntervalMillis: 200, electionTimeoutMillis: 1000 };

type Login = Pick<MemberConfig, "port" | "password">;

/**
 * Runs one command on this very member, as the superuser if there is a password. The member has `reachMs` to answer at
 * all, which by default allows for a machine that is starting dozens of processes.
 */
export async function commandMongodb(
  { port, password }: Login,
  command: Document,
  db = "admin",
  reachMs = 30_000,
): Promise<Document> {
  // Loaded here, since it takes a while and most users of the harness never need it.
  const { MongoClient } = await import("mongodb");
  const client = new MongoClient(`mongodb://127.0.0.1:${port}`, {
    directConnection: true,
    serverSelectionTimeoutMS: reachMs,
    minHeartbeatFrequencyMS: 50,
    ...(password && { auth: { username: "root", password } }),
  });
  return client
    .db(db)
    .command(command)
    .finally(() => client.close());
}

/** For a member that may be down, and is asked again and again. */
const hello = ({ port }: Login) => commandMongodb({ port }, { hello: 1 }, "admin", 2000);
const leads = async (config: Login) => (await hello(config)).isWritablePrimary === true;

/** A user belongs to one database, which is the one in its URL. */
const createRoot = (login: Login, pwd: string, db: string) =>
  commandMongodb(login, { createUser: "root", pwd, roles: [{ role: "root", db: "admin" }] }, db);

async function initiate({ port, cluster }: MemberConfig): Promise<void> {
  const members = cluster.map(({ index, port }) => ({ _id: index, host: `127.0.0.1:${port}` }));
  await commandMongodb({ port }, { replSetInitiate: { _id: "graupel", members, settings: QUICK_ELECTIONS } });
  for (const endMs = performance.now() + MAX_ELECTION_MS; performance.now() < endMs; await sleep(100)) {
    const states = await Promise.all(cluster.map(({ port }) => commandMongodb({ port }, { hello: 1 })));
    const primaries = states.filter((state) => state.isWritablePrimary);
    if (primaries.length === 1 && states.every((state) => state.isWritablePrimary || state.secondary)) return;
  }
  throw new Error("The replica set elected no primary.");
}

export const mongodb: Recipe = {
  programs: [MONGOD],
  scheme: "mongodb",
  login: { user: "root" },
  path: `/${DATABASE}`,
  async install({ directory, certificate, password, members }) {
    if (password && members) throw new Error("This recipe gives a password only to a standalone MongoDB.");
    if (!certificate) return;
    writeFileSync(`${directory}/keys.pem`, `${readFileSync(certificate.keyFile)}${readFileSync(certificate.certFile)}`);
  },
  command: ({ directory, port, password, certificate, members }, args) => [
    ...[MONGOD, `--dbpath=${directory}`, `--port=${port}`, "--bind_ip=127.0.0.1", "--nounixsocket", "--quiet"],
    ...["--wiredTigerCacheSizeGB=0.25", "--setParameter=diagnosticDataCollectionEnabled=false"],
    ...(members ? ["--replSet=graupel", "--oplogSize=64"] : []),
    ...(password ? ["--auth"] : []),
    ...(certificate
      ? [
          ...["--tlsMode=allowTLS", `--tlsCertificateKeyFile=${directory}/keys.pem`],
          ...[`--tlsCAFile=${certificate.certFile}`, "--tlsAllowConnectionsWithoutCertificates"],
        ]
      : []),
    ...args,
  ],
  ping: hello,
  async setUp(config) {
    if (config.members) await initiate(config);
    if (!config.password) return;
    // The first user can be made without a login, but only in this database.
    await createRoot({ port: config.port }, config.password, "admin");
    await createRoot(config, config.password, DATABASE);
  },
  async freshPath(config, n) {
    if (config.password) await createRoot(config, config.password, `store${n}`);
    return `/store${n}`;
  },
  leads,
};
