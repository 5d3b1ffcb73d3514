// One key of the file store: a directory whose highest-numbered file holds the value.
//
// There is no lock, so a process that is killed or stopped at any instruction harms and blocks nobody. A swap from
// revision N is won by whoever links a file to the name N+1, which the file system allows once. Old revisions are
// pruned, and that frees their names; two rules keep a writer who slept through the pruning from winning one again:
//
//   1. A writer makes its draft first, then confirms that N is current, then links.
//   2. A pruner removes the drafts aimed at taken names first, then old revisions, lowest first.
//
// By 1, a draft that may be linked to N+1 existed before N+1 did. So whoever prunes N+1 sees that draft, and by 2
// removes it first.
import fs from "node:fs";
import { dirname, join } from "node:path";
import { GraupelError } from "../../core/errors.ts";
import { systemRuntime } from "../../core/runtime.ts";

interface Revision {
  readonly number: number;
  readonly value: string;
}

/** Each retry follows somebody else's success, so only a damaged directory or a storm of writers uses these up. */
const MAX_TRIES = 200;
const REVISION = /^[1-9]\d{0,14}$/;
const DRAFT = /^(\d+)\.\w+\.draft$/;

/**
 * A key that has lost its value reads as an emptied file does. No record is empty, so its reader takes it for damaged,
 * and the other keys can still be listed.
 */
export function readRegister(directory: string): string | undefined {
  const revision = readRevision(directory);
  return revision === "lost" ? "" : revision?.value;
}

export function swapRegister(directory: string, expected: string | undefined, next: string): boolean {
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const current = readRevision(directory);
    if (current === "lost") throw lostValue(directory);
    if (current?.value !== expected) return false;
    if (current === undefined ? create(directory, next) : advance(directory, current.number, next)) return true;
  }
  throw tooBusy(directory);
}

function readRevision(directory: string): Revision | "lost" | undefined {
  let lastTried = 0;
  let stuck = true;
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const names = unless(["ENOENT"], () => fs.readdirSync(directory));
    if (names === undefined) return undefined;
    const number = revisionsIn(names).at(-1) ?? 0;
    const value = unless(["ENOENT", "EISDIR"], () => fs.readFileSync(join(directory, `${number}`), "utf8"));
    if (value !== undefined && isCurrent(directory, number)) return { number, value };
    if (tries > 0 && number !== lastTried) stuck = false;
    lastTried = number;
  }
  if (!stuck) throw tooBusy(directory);
  return "lost";
}

function lostValue(directory: string): GraupelError {
  return new GraupelError(
    "STORE_DAMAGED",
    `${directory} has lost its value. It was left as it is. Restore the store from a backup, then run "graupel fence".`,
  );
}

/** In this order: N+1 is pruned only after N, so if N is still there, N+1 was absent because it had never been. */
function isCurrent(directory: string, number: number): boolean {
  const exists = (revision: number) => fs.lstatSync(join(directory, `${revision}`), { throwIfNoEntry: false });
  return !exists(number + 1) && exists(number) !== undefined;
}

/** A directory appears with its first revision inside, so an empty one is damage and never a new key. */
function create(directory: string, value: string): boolean {
  const parent = dirname(directory);
  fs.mkdirSync(parent, { recursive: true });
  const draft = join(parent, `${systemRuntime.nonce()}.draft`);
  try {
    fs.mkdirSync(draft);
    writeDurably(join(draft, "1"), value);
    syncDirectory(draft);
    try {
      fs.renameSync(draft, directory);
    } catch (error) {
      if (fs.existsSync(directory)) return false;
      throw error;
    }
    syncPathTo(directory);
    return true;
  } finally {
    if (fs.existsSync(draft)) fs.rmSync(draft, { recursive: true, force: true });
  }
}

function advance(directory: string, number: number, value: string): boolean {
  const draft = join(directory, `${number + 1}.${systemRuntime.nonce()}.draft`);
  let won = false;
  try {
    writeDurably(draft, value);
    if (!isCurrent(directory, number)) return false;
    unless(["EEXIST", "ENOENT"], () => {
      fs.linkSync(draft, join(directory, `${number + 1}`));
      won = true;
    });
  } finally {
    if (!won) remove(draft);
  }
  if (!won) return false;
  syncDirectory(directory);
  // The sync that should have followed its creation may have failed. Only a writer that got past here prunes revision 1.
  if (fs.existsSync(join(directory, "1"))) syncPathTo(directory);
  prune(directory, number + 1);
  return true;
}

function prune(directory: string, current: number): void {
  try {
    const names = fs.readdirSync(directory);
    for (const name of names) if (Number(DRAFT.exec(name)?.[1]) <= current) remove(join(directory, name));
    for (const number of revisionsIn(names)) if (number < current) remove(join(directory, `${number}`));
  } catch {
    // The swap has succeeded. Stopping at any point keeps both rules, and the next writer prunes the rest.
  }
}

function revisionsIn(names: string[]): number[] {
  return names
    .filter((name) => REVISION.test(name))
    .map(Number)
    .sort((a, b) => a - b);
}

function writeDurably(path: string, value: string): void {
  const file = fs.openSync(path, "wx");
  try {
    fs.writeFileSync(file, value);
    fs.fsyncSync(file);
  } finally {
    fs.closeSync(file);
  }
}

/** Makes a directory's own name durable, and those above it on its disk: whoever made them may have failed to. */
function syncPathTo(directory: string): void {
  const { dev } = fs.statSync(directory);
  for (let path = directory; path !== dirname(path) && fs.statSync(dirname(path)).dev === dev; path = dirname(path)) {
    // One that this user may not read is no part of the store.
    unless(["EACCES", "EPERM"], () => syncDirectory(dirname(path)));
  }
}

function syncDirectory(path: string): void {
  // Windows has no way to flush a directory.
  if (process.platform === "win32") return;
  const directory = fs.openSync(path, "r");
  try {
    fs.fsyncSync(directory);
  } finally {
    fs.closeSync(directory);
  }
}

function remove(path: string): void {
  unless(["ENOENT"], () => fs.unlinkSync(path));
}

/** Runs `call`, and gives `undefined` if it fails in one of the ways expected. */
export function unless<T>(codes: readonly string[], call: () => T): T | undefined {
  try {
    return call();
  } catch (error) {
    if (codes.includes((error as NodeJS.ErrnoException).code ?? "")) return undefined;
    throw error;
  }
}

function tooBusy(directory: string): GraupelError {
  return new GraupelError(
    "STORE_UNAVAILABLE",
    `Other writers changed ${directory} ${MAX_TRIES} times during one call.`,
  );
}
