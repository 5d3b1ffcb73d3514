// Throwaway servers on loopback, from the programs that are installed. Tests, benchmarks and the chaos run share it.
import { setTimeout as sleep } from "node:timers/promises";
import { makeCertificate } from "./servers/certificate.ts";
import { dynamodb } from "./servers/dynamodb.ts";
import { etcd } from "./servers/etcd.ts";
import { kubernetes } from "./servers/kubernetes.ts";
import { mongodb } from "./servers/mongodb.ts";
import { mysql } from "./servers/mysql.ts";
import { type Endpoint, freePort } from "./servers/ports.ts";
import { postgres } from "./servers/postgres.ts";
import { findProgram, openSandbox, type Process, type Sandbox } from "./servers/processes.ts";
import type { Certificate, MemberConfig, Recipe } from "./servers/recipe.ts";
import { redis } from "./servers/redis.ts";
import { zookeeper } from "./servers/zookeeper.ts";

export type ServerKind = "postgres" | "mysql" | "redis" | "etcd" | "zookeeper" | "mongodb" | "kubernetes" | "dynamodb";
/** Those whose URL has a host, a login and our parameters for TLS. */
export const SERVER_KINDS: readonly ServerKind[] = ["postgres", "mysql", "redis", "etcd", "zookeeper", "mongodb"];
/** With the platforms, whose own clients see to those. */
export const ALL_KINDS: readonly ServerKind[] = [...SERVER_KINDS, "kubernetes", "dynamodb"];

const MAX_ELECTION_MS = 60_000;
const RECIPES: Record<ServerKind, Recipe> = { postgres, mysql, redis, etcd, zookeeper, mongodb, kubernetes, dynamodb };

export interface ServerOptions {
  /** The server demands it, and `url` carries it. */
  readonly password?: string;
  /** `url` uses TLS, with a certificate of its own for localhost and 127.0.0.1, or for these alternative names. */
  readonly tls?: boolean | string;
  /** The size of an etcd or ZooKeeper cluster, or of a MongoDB replica set. Without it, MongoDB runs standalone. */
  readonly members?: number;
  /** More arguments for the server's program. They override the defaults, which are durable. */
  readonly args?: readonly string[];
  /** The folder of PostgreSQL's programs, for another version than the installed one. */
  readonly programFolder?: string;
}

export interface Faults {
  /** `kill -9`. The data stays. */
  kill(): Promise<void>;
  /** Kills what still runs, starts it on the same port and data, and waits until each of its ports serves. */
  restart(args?: readonly string[]): Promise<void>;
  /** `SIGSTOP`: connections stay open and nothing answers. */
  freeze(): void;
  thaw(): void;
}

export interface Member extends Faults {
  readonly port: number;
}

/** Its faults apply to all members at once. */
export interface Server extends Member {
  readonly kind: ServerKind;
  readonly url: string;
  readonly members: readonly Member[];
  readonly certificate: Certificate | undefined;
  /** The URL of an empty store on this server, apart from all others. */
  freshUrl(): Promise<string>;
  leader(): Promise<Member>;
  /** Waits until a member leads. `absent`, which may be frozen, is not asked. */
  elected(absent?: Member): Promise<Member>;
  /** Ends the processes and removes their files. That also happens when this process ends, however it ends. */
  stop(): Promise<void>;
}

/** The name of a program that this kind of server needs and the machine lacks. */
export function missingProgram(kind: ServerKind): string | undefined {
  return RECIPES[kind].programs.find((program) => !findProgram(program));
}

export async function startServer(kind: ServerKind, options: ServerOptions = {}): Promise<Server> {
  const recipe = RECIPES[kind];
  const sandbox = openSandbox(recipe.user, recipe.stopSignal);
  try {
    const { tls = recipe.alwaysTls } = options;
    const certificate = tls ? await makeCertificate(sandbox, tls === true ? undefined : tls) : undefined;
    const cluster: MemberConfig[] = [];
    for (let index = 0; index < (options.members ?? 1); index++) {
      const [port, tlsPort, peerPort, electionPort] = await Promise.all([
        freePort(),
        freePort(),
        freePort(),
        freePort(),
      ]);
      const directory = sandbox.makeDirectory(`member${index}`);
      cluster.push({ ...options, index, directory, port, tlsPort, peerPort, electionPort, certificate, cluster });
    }
    const first = cluster[0] as MemberConfig;
    for (const config of cluster) await recipe.install?.(config, sandbox);
    const members = cluster.map((config) => memberOf(config, recipe, sandbox));
    const all = async (act: (member: Member) => unknown) => void (await Promise.all(members.map(act)));
    await all((member) => member.restart(options.args));
    await recipe.setUp?.(first);

    async function findLeader(absent?: Member): Promise<Member | undefined> {
      const leads = (config: MemberConfig) => recipe.leads?.(config).catch(() => false) ?? true;
      const answers = await Promise.all(cluster.map((config, n) => members[n] !== absent && leads(config)));
      return members[answers.indexOf(true)];
    }

    let stores = 0;
    return {
      kind,
      url: urlOf(recipe, first, recipe.path),
      port: first.port,
      members,
      certificate,
      freshUrl: async () => urlOf(recipe, first, await recipe.freshPath(first, ++stores)),
      leader: async () => (await findLeader()) ?? Promise.reject(new Error(`No member of ${kind} leads.`)),
      async elected(absent) {
        for (const endMs = performance.now() + MAX_ELECTION_MS; performance.now() < endMs; await sleep(100)) {
          const leader = await findLeader(absent);
          if (leader) return leader;
        }
        throw new Error(`No member of ${kind} was elected.`);
      },
      kill: () => all((member) => member.kill()),
      restart: (args = options.args) => all((member) => member.restart(args)),
      freeze: () => void all((member) => member.freeze()),
      thaw: () => void all((member) => member.thaw()),
      stop: sandbox.clear,
    };
  } catch (error) {
    await sandbox.clear();
    throw error;
  }
}

function memberOf(config: MemberConfig, recipe: Recipe, sandbox: Sandbox): Member {
  let running: Process | undefined;
  return {
    port: config.port,
    kill: async () => running?.kill(),
    async restart(args = []) {
      await running?.kill();
      running = sandbox.start(recipe.command(config, args));
      for (const endpoint of endpointsOf(recipe, config)) await running.until(() => recipe.ping(config, endpoint));
    },
    freeze: () => running?.signal("SIGSTOP"),
    thaw: () => running?.signal("SIGCONT"),
  };
}

/** Every port that a member's clients use, the URL's first. A server may open them in any order. */
function endpointsOf({ hasTlsPort }: Recipe, { port, tlsPort, certificate }: MemberConfig): [Endpoint, ...Endpoint[]] {
  return certificate && hasTlsPort ? [{ port: tlsPort, certFile: certificate.certFile }, { port }] : [{ port }];
}

function urlOf(recipe: Recipe, first: MemberConfig, path: string): string {
  const [{ scheme, login }, { password, certificate, cluster }] = [recipe, first];
  if (recipe.parameters) return `${scheme}://${path}?${recipe.parameters(first)}`;
  const user =
    password === undefined ? (login.always ? `${login.user}@` : "") : `${login.user}:${encodeURIComponent(password)}@`;
  const hosts = cluster.map((config) => `127.0.0.1:${endpointsOf(recipe, config)[0].port}`);
  return `${scheme}://${user}${hosts.join(",")}${path}${certificate ? `?tlsCa=${certificate.certFile}` : ""}`;
}
