import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, expect, test, vi } from "vitest";
import { fileStore } from "../../src/stores/file/index.ts";
import { tempDirectory } from "../support/temp.ts";
import { restoreNoteOf, signsOf } from "./signs.ts";

afterEach(() => {
  vi.restoreAllMocks();
});

/** Longer than a step of the kernel's coarse clock. */
const A_MOMENT_MS = 25;

function reportTimes(timesOf) {
  const { statSync } = fs;
  vi.spyOn(fs, "statSync").mockImplementation((path, options) => {
    const stats = statSync(path, options);
    return stats && options?.bigint ? Object.assign(stats, timesOf(stats, path)) : stats;
  });
}

test("a directory has no identity until the first write makes it, and reading the term makes nothing", async () => {
  const root = join(tempDirectory(), "ids");
  const store = fileStore(root);
  expect(await store.term(undefined)).toMatchObject({ identity: undefined, unguarded: true, copyable: true });
  expect(await store.roots()).toEqual([]);
  expect(fs.existsSync(root)).toBe(false);
  store.sync.swap("a/b", undefined, "x");
  expect(store.sync.term(undefined).identity).toBe(`${fs.statSync(root, { bigint: true }).birthtimeMs}`);
  expect(store.sync.roots()).toEqual(["a"]);
});

test.each([
  ["cp -a ids other", ["identity"]],
  ["tar cf backup ids && rm -r ids && tar xf backup && mv ids other", ["identity"]],
  ["mv ids other", []],
  ["ln -s ids other && chmod 700 ids && mkdir ids/new.d", []],
])("%s changes %j", async (command, signs) => {
  const cwd = tempDirectory();
  const run = () => sleep(A_MOMENT_MS).then(() => execFileSync("sh", ["-c", command], { cwd }));
  expect(await signsOf(fileStore(join(cwd, "ids")), run, () => fileStore(join(cwd, "other")))).toEqual(signs);
});

test.each([
  ["0", () => ({ birthtimeNs: 0n, birthtimeMs: 0n })],
  ["the last change", ({ ctimeNs, ctimeMs }) => ({ birthtimeNs: ctimeNs, birthtimeMs: ctimeMs })],
  ["the last write", ({ mtimeNs, mtimeMs }) => ({ birthtimeNs: mtimeNs, birthtimeMs: mtimeMs })],
])("where a birth time is given as %s there is no identity, and the findings say so", async (_, timesOf) => {
  const store = fileStore(tempDirectory());
  expect(await restoreNoteOf(store)).not.toMatch(/no birth time/);
  reportTimes(timesOf);
  expect((await store.term(undefined)).identity).toBeUndefined();
  expect(await restoreNoteOf(store)).toMatch(/no birth time/);
});

test("a directory that was filled in the instant of its birth is believed only on the word of its own disk", () => {
  const root = tempDirectory();
  const identity = () => fileStore(root).sync.term(undefined).identity;
  let ownDisk = 0n;
  reportTimes(({ birthtimeNs, dev }, path) => (path === root ? { ctimeNs: birthtimeNs, dev: dev + ownDisk } : {}));
  expect(identity()).toBeDefined();
  ownDisk = 1n;
  expect(identity()).toBeUndefined();
});

test("a directory that an overlay has just copied up, with every time alike, has an identity by its children", () => {
  const root = tempDirectory();
  const store = fileStore(root);
  store.sync.swap("a/b", undefined, "x");
  // A copy-up keeps the time of the last write.
  reportTimes(({ birthtimeNs }, path) =>
    path === join(root, "a.d")
      ? { ctimeNs: birthtimeNs, mtimeNs: 1n }
      : { ctimeNs: path === root ? birthtimeNs : 1n, mtimeNs: birthtimeNs },
  );
  expect(store.sync.term(undefined).identity).toBeDefined();
});

test("of many roots, a hundred are named", async () => {
  const root = tempDirectory();
  for (let n = 0; n < 101; n++) fs.mkdirSync(join(root, `n${n}.d`));
  expect(await fileStore(root).roots()).toHaveLength(100);
});
