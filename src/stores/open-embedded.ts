// The stores that a URL or a path opens on the spot, with no driver to load.
import { statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { GraupelError } from "../core/errors.ts";
import type { Store } from "./contract.ts";
import { fileStore } from "./file/index.ts";
import { memoryStore } from "./memory.ts";
import { schemeOf } from "./network/url.ts";

const PATH = /^(?:\.{0,2}[/\\]|[A-Za-z]:[/\\])/;
const SQLITE_FILE = /\.(?:db|sqlite)3?(?:\?.*)?$/i;

/** The file or memory store that this names, or `undefined` if it names neither. @throws `INVALID_URL` */
export function openEmbeddedStore(url: string): Store | undefined {
  if (schemeOf(url) === "file") return openFile(url);
  if (schemeOf(url) === "memory") return openMemory(url);
  if (!PATH.test(url)) return undefined;
  if (SQLITE_FILE.test(url) && kindAt(url) === "file") throw notSqlite();
  return fileStore(url);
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

export function notSqlite(): GraupelError {
  return new GraupelError(
    "INVALID_URL",
    `This names a SQLite database, and no URL opens one: the file store is a directory of its own. For SQLite, pass sqlStore({ dialect: "sqlite", query }), as in docs/stores.md. For a file store, name a directory such as ./ids, or end this name with a "/".`,
  );
}

function openMemory(url: string): Store {
  if (/^memory:(?:\/\/)?$/i.test(url)) return memoryStore();
  throw new GraupelError("INVALID_URL", `Nothing may follow "memory:". Each memory store is new, and has no name.`);
}
