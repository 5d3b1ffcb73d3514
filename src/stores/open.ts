import { fileURLToPath } from "node:url";
import { GraupelError } from "../core/errors.ts";
import type { Store } from "./contract.ts";
import { fileStore } from "./file/index.ts";
import { memoryStore } from "./memory.ts";

type Opener = (url: string) => Store | Promise<Store>;

const PATH = /^(?:\.{0,2}[/\\]|[A-Za-z]:[/\\])/;

// Network adapters load on demand, so that a program on the file store pays nothing for them.
const postgres: Opener = async (url) => (await import("./sql/postgres.ts")).postgresStore(url);
const mysql: Opener = async (url) => (await import("./sql/mysql.ts")).mysqlStore(url);
const redis: Opener = async (url) => (await import("./redis/index.ts")).redisStore(url);
const mongodb: Opener = async (url) => (await import("./mongodb/index.ts")).mongodbStore(url);

const OPENERS = new Map<string, Opener>([
  ["postgres", postgres],
  ["postgresql", postgres],
  ["mysql", mysql],
  ["mariadb", mysql],
  ["redis", redis],
  ["rediss", redis],
  ["redis+sentinel", redis],
  ["rediss+sentinel", redis],
  ["redis-sentinel", redis],
  ["rediss-sentinel", redis],
  ["redis+cluster", redis],
  ["rediss+cluster", redis],
  ["mongodb", mongodb],
  ["mongodb+srv", mongodb],
  ["etcd", async (url) => (await import("./etcd.ts")).etcdStore(url)],
  ["zookeeper", async (url) => (await import("./zookeeper/index.ts")).zookeeperStore(url)],
  ["file", openFile],
  ["memory", openMemory],
]);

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
  if (PATH.test(url)) return fileStore(url);
  const scheme = /^([a-z][a-z\d+.-]{0,30}):/i.exec(url)?.[1]?.toLowerCase() ?? "";
  const open = OPENERS.get(scheme);
  if (open) return open(url);
  // The text is not shown: with its shape unknown, any part of it may be a password.
  throw refuse(
    url.startsWith(`${scheme}://`) ? `No store has the scheme "${scheme}:".` : "The store is not a URL or a path.",
  );
}

function openFile(url: string): Store {
  // `URL` would read file:./ids as /ids.
  if (/^file:\.{1,2}\//i.test(url)) return fileStore(url.slice("file:".length));
  let path: string | undefined;
  try {
    if (/^file:\/[^?#]*$/i.test(url)) path = fileURLToPath(url);
  } catch {
    // Refused below.
  }
  if (path) return fileStore(path);
  throw new GraupelError("INVALID_URL", "A file store's URL is file:///absolute/path or file:./relative/path.");
}

function openMemory(url: string): Store {
  if (/^memory:(?:\/\/)?$/i.test(url)) return memoryStore();
  throw new GraupelError("INVALID_URL", `Nothing may follow "memory:". Each memory store is new, and has no name.`);
}

function refuse(fact: string): GraupelError {
  const schemes = [...OPENERS.keys()].map((scheme) => `${scheme}:`).join(", ");
  return new GraupelError("INVALID_URL", `${fact} Give a path that starts with /, ./ or ../, or a URL: ${schemes}`);
}
