import { statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { GraupelError } from "../core/errors.ts";
import type { Store } from "./contract.ts";
import { fileStore } from "./file/index.ts";
import { memoryStore } from "./memory.ts";
import { schemeOf } from "./network/url.ts";

type Opener = (url: string) => Store | Promise<Store>;

const PATH = /^(?:\.{0,2}[/\\]|[A-Za-z]:[/\\])/;
const SQLITE_FILE = /\.(?:db|sqlite)3?(?:\?.*)?$/i;
const SQLITE_SCHEME = /^(?:sqlite3?(?:\+\w+)?|libsql)$/;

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
  if (PATH.test(url)) {
    if (SQLITE_FILE.test(url) && kindAt(url) === "file") throw notSqlite();
    return fileStore(url);
  }
  const scheme = schemeOf(url);
  const open = OPENERS.get(scheme);
  if (open) return open(url);
  if (SQLITE_SCHEME.test(scheme)) throw notSqlite();
  // The text is not shown: with its shape unknown, any part of it may be a password.
  throw refuse(
    url.startsWith(`${scheme}://`) ? `No store has the scheme "${scheme}:".` : "The store is not a URL or a path.",
  );
}

function openFile(url: string): Store {
  const path = pathOf(url);
  // This is how Prisma and libSQL name a database. A directory of such a name may be a store already.
  if (SQLITE_FILE.test(url) && !(path && kindAt(path) === "directory")) throw notSqlite();
  if (path) return fileStore(path);
  throw new GraupelError("INVALID_URL", "A file store's URL is file:///absolute/path or file:./relative/path.");
}

function pathOf(url: string): string | undefined {
  // `URL` would read file:./ids as /ids.
  if (/^file:\.{1,2}\//i.test(url)) return url.slice("file:".length);
  try {
    return /^file:\/[^?#]*$/i.test(url) ? fileURLToPath(url) : undefined;
  } catch {
    return undefined;
  }
}

function kindAt(path: string): "directory" | "file" | undefined {
  try {
    return statSync(path).isDirectory() ? "directory" : "file";
  } catch {
    return undefined;
  }
}

function notSqlite(): GraupelError {
  return new GraupelError(
    "INVALID_URL",
    `This names a SQLite database, and no URL opens one: the file store is a directory of its own. For SQLite, pass sqlStore({ dialect: "sqlite", query }), as in docs/sql-store.md. For a file store, name a directory such as ./ids, or end this name with a "/".`,
  );
}

function openMemory(url: string): Store {
  if (/^memory:(?:\/\/)?$/i.test(url)) return memoryStore();
  throw new GraupelError("INVALID_URL", `Nothing may follow "memory:". Each memory store is new, and has no name.`);
}

function refuse(fact: string): GraupelError {
  const schemes = [...OPENERS.keys()].map((scheme) => `${scheme}:`).join(", ");
  return new GraupelError("INVALID_URL", `${fact} Give a path that starts with /, ./ or ../, or a URL: ${schemes}`);
}
