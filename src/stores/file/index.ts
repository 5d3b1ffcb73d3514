import fs from "node:fs";
import { join, resolve } from "node:path";
import { invalid } from "../../core/check.ts";
import { type ErrorCode, GraupelError } from "../../core/errors.ts";
import { messageOf } from "../../core/show.ts";
import type { Store, StoreEntry } from "../contract.ts";
import { embeddedStore } from "../embedded.ts";
import { MAX_ROOTS } from "../roots.ts";
import { soleTerm } from "../sole-term.ts";
import { birthTimeMs } from "./birth.ts";
import { diagnoseDisk } from "./disk.ts";
import { readRegister, swapRegister, unless } from "./register.ts";

/**
 * A store in a directory, shared by any processes and threads of one host. It takes no lock, so none of them can
 * block another. The directory must be on a local disk that outlasts them all; it is made on the first write.
 */
export function fileStore(directory: string): Store {
  if (typeof directory !== "string" || directory === "" || directory.includes("\0")) {
    throw invalid("The file store's directory", directory, "a path");
  }
  const root = resolve(directory);

  function explained<T>(call: () => T): T {
    try {
      return call();
    } catch (error) {
      throw error instanceof GraupelError ? error : explain(root, error);
    }
  }

  const store = embeddedStore({
    get: (key) => explained(() => readRegister(pathOf(root, key))),
    swap: (key, expected, next) => explained(() => swapRegister(pathOf(root, key), expected, next)),
    list(prefix) {
      const branch = prefix.slice(0, prefix.lastIndexOf("/") + 1);
      return explained(() => [...walk(branchPathOf(root, branch), branch, prefix)]);
    },
    roots: () => explained(() => [...new Set(childrenOf(root).map(({ segment }) => segment))].slice(0, MAX_ROOTS)),
    term: (previous) => ({
      ...soleTerm("file", previous),
      nowMs: Date.now(),
      volatile: false,
      identity: explained(() => birthTimeMs(root))?.toString(),
      copyable: true,
    }),
  });
  return { ...store, diagnose: async () => explained(() => diagnoseDisk(root)) };
}

// The key "Shop/node/7" is the directory "+shop.d/node.d/7.key". A capital is spelt with a plus, since many file
// systems ignore case, and the endings let one key be the start of another.
const ENTRY = /^([\w.+-]+)\.(d|key)$/;

function spell(text: string): string {
  return text.replace(/[A-Z]/g, (capital) => `+${capital.toLowerCase()}`);
}

function branchPathOf(root: string, branch: string): string {
  return join(root, spell(branch).replaceAll("/", ".d/"));
}

function pathOf(root: string, key: string): string {
  return branchPathOf(root, `${key}.key`);
}

function childrenOf(path: string): { name: string; segment: string; kind: string }[] {
  return (unless(["ENOENT"], () => fs.readdirSync(path)) ?? []).flatMap((name) => {
    const [, spelt = "", kind] = ENTRY.exec(name) ?? [];
    const segment = spelt.replace(/\+([a-z])/g, (_, letter: string) => letter.toUpperCase());
    return kind === undefined ? [] : [{ name, segment, kind }];
  });
}

function* walk(path: string, branch: string, prefix: string): Generator<StoreEntry> {
  for (const { name, segment, kind } of childrenOf(path)) {
    const key = branch + segment;
    if (!key.startsWith(prefix)) continue;
    if (kind === "d") {
      yield* walk(join(path, name), `${key}/`, prefix);
    } else {
      const value = readRegister(join(path, name));
      if (value !== undefined) yield { key, value };
    }
  }
}

const ERROR_RULES: readonly [RegExp, ErrorCode, string][] = [
  [/^(EACCES|EROFS)$/, "STORE_DENIED", "cannot be read and written by this user. Fix its permissions or its mount"],
  [/^(EPERM|ENOTSUP)$/, "STORE_DENIED", "needs a writable directory on a file system with hard links"],
  [/^(ENOSPC|EDQUOT|EFBIG)$/, "STORE_FULL", "has no room on its disk. Free some, but delete nothing of the store"],
  [/^(ENOTDIR|EISDIR|ELOOP)$/, "STORE_DAMAGED", "has a file where a directory belongs, or the reverse. Check the path"],
];

function explain(root: string, cause: unknown): GraupelError {
  const { code: errno = "" } = cause as NodeJS.ErrnoException;
  const [, code = "STORE_UNAVAILABLE", problem = "failed"] = ERROR_RULES.find(([pattern]) => pattern.test(errno)) ?? [];
  return new GraupelError(code, `The file store at ${root} ${problem} (${messageOf(cause)}).`, { cause });
}
