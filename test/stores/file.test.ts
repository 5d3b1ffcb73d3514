import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { openGenerator } from "../../src/index.ts";
import { openSequence } from "../../src/sequence/index.ts";
import { fileStore } from "../../src/stores/file/index.ts";
import { storeConformance } from "../../src/testing/index.ts";
import { manualClock } from "../../src/testing/manual-clock.ts";
import { refusal } from "../support/errors.ts";
import { faultsOf } from "../support/stores.ts";
import { tempDirectory } from "../support/temp.ts";

afterEach(() => {
  vi.restoreAllMocks();
});

let shared;
for (const { name, run } of storeConformance(() => fileStore(shared))) {
  test(name, () => {
    shared = tempDirectory();
    return run();
  });
}

const CALLS = ["readdir", "readFile", "lstat", "open", "writeFile", "fsync", "link", "unlink", "rename", "mkdir", "rm"];

/** Calls `before` ahead of each file system call that `work` makes. `before` itself runs undisturbed. */
function intercepted(before, work) {
  let depth = 0;
  const spies = CALLS.map((name) => {
    const real = fs[`${name}Sync`];
    return vi.spyOn(fs, `${name}Sync`).mockImplementation((...args) => {
      try {
        if (depth++ === 0) before(name);
        return real(...args);
      } finally {
        depth--;
      }
    });
  });
  try {
    return work();
  } finally {
    for (const spy of spies) spy.mockRestore();
  }
}

/** Runs `trial(n)` for each n at which it reports that its nth file system call was reached. */
function atEveryCall(trial) {
  let reached = 0;
  while (trial(reached)) reached++;
  expect(reached).toBeGreaterThan(4);
}

function storeHolding(value) {
  const directory = tempDirectory();
  const { sync } = fileStore(directory);
  if (value !== undefined) sync.swap("k", undefined, value);
  return { store: sync, directory };
}

describe.each([undefined, "old"])("a swap from %o", (start) => {
  test.each([1, 2, 3])("that sleeps at any call through %i swaps of a rival never shares a win", (rounds) => {
    atEveryCall((n) => {
      const { store } = storeHolding(start);
      let [calls, rivalWon] = [0, false];
      const rival = () => {
        rivalWon = store.swap("k", start, "r0");
        for (let round = 1; round < rounds; round++) store.swap("k", store.get("k"), `r${round}`);
      };
      const won = intercepted(
        () => calls++ === n && rival(),
        () => store.swap("k", start, "mine"),
      );
      if (calls <= n) return false;
      expect([won, store.get("k")]).toEqual([!rivalWon, won && rounds === 1 ? "mine" : `r${rounds - 1}`]);
      return true;
    });
  });

  test("that is killed at any call leaves the old value or the new, and blocks nobody", () => {
    atEveryCall((n) => {
      const { store } = storeHolding(start);
      let calls = 0;
      const dieAtN = () => {
        if (calls++ >= n) throw new Error("killed");
      };
      try {
        intercepted(dieAtN, () => store.swap("k", start, "new"));
      } catch {}
      const found = store.get("k");
      expect([start, "new"]).toContain(found);
      expect([store.swap("k", found, "next"), store.list("")]).toEqual([true, [{ key: "k", value: "next" }]]);
      return calls > n;
    });
  });
});

test("a writer whose draft comes too late for the pruner to see does not win a pruned revision", () => {
  const { store } = storeHolding("1");
  const pruning = [];
  let rivalsRan = false;
  // Two rivals swap after the sleeper has read, and stall between listing the directory and pruning it.
  const won = intercepted(
    (call) => {
      if (call === "open" && !rivalsRan) {
        rivalsRan = true;
        const unlink = vi.spyOn(fs, "unlinkSync");
        const undisturbed = unlink.getMockImplementation();
        unlink.mockImplementation((path) => void pruning.push(path));
        expect([store.swap("k", "1", "2"), store.swap("k", "2", "3")]).toEqual([true, true]);
        unlink.mockImplementation(undisturbed);
      }
      if (call === "link") for (const path of pruning) fs.rmSync(path, { force: true });
    },
    () => store.swap("k", "1", "late"),
  );
  expect([rivalsRan, won, store.get("k")]).toEqual([true, false, "3"]);
});

test("a read that sleeps at any call while others write gives a value that was current meanwhile", () => {
  for (let n = 0; n < 4; n++) {
    const { store } = storeHolding("a");
    let calls = 0;
    const write = () => calls++ === n && store.swap("k", "a", "b") && store.swap("k", "b", "c");
    expect(intercepted(write, () => store.get("k"))).toBe("c");
  }
});

test("a swap is flushed, file and then directory, before it answers, and leaves one file", () => {
  const { store, directory } = storeHolding("a");
  store.swap("k", "a", "b");
  const calls = [];
  intercepted(
    (call) => calls.push(call),
    () => store.swap("k", "b", "c"),
  );
  expect(calls.filter((call) => /fsync|^link/.test(call))).toEqual(["fsync", "link", "fsync"]);
  expect(fs.readdirSync(join(directory, "k.key"))).toEqual(["3"]);
});

describe("on a disk whose directory syncs fail", () => {
  /** Returns the directories that were synced, and whether syncs work, which starts as false. */
  function brokenDisk() {
    const disk = { works: false, synced: [] };
    const [open, sync, paths] = [fs.openSync, fs.fsyncSync, new Map()];
    vi.spyOn(fs, "openSync").mockImplementation((path, ...rest) => {
      const file = open(path, ...rest);
      paths.set(file, path);
      return file;
    });
    vi.spyOn(fs, "fsyncSync").mockImplementation((file) => {
      // A new key's draft is synced before anybody can see it.
      if (!fs.fstatSync(file).isDirectory() || paths.get(file).endsWith(".draft")) return sync(file);
      if (!disk.works) throw Object.assign(new Error("EIO: i/o error, fsync"), { code: "EIO" });
      disk.synced.push(paths.get(file));
    });
    return disk;
  }

  test.each([true, false])("a sequence (strict: %s) returns no value until they work again", async (strict) => {
    const orders = await openSequence({ store: tempDirectory(), create: true, name: "orders", strict, timeoutMs: 0 });
    const disk = brokenDisk();
    for (let tries = 0; tries < 5; tries++)
      await expect(orders.next()).rejects.toEqual(refusal("STORE_UNAVAILABLE", /EIO/));
    disk.works = true;
    expect(await orders.next()).toBeGreaterThan(0n);
    await orders.close();
  });

  test("a generator mints nothing past its grant until they work again", async () => {
    const clock = manualClock();
    const ids = await openGenerator({ store: tempDirectory(), create: true, clock });
    const disk = brokenDisk();
    clock.advance(10_000);
    for (let tries = 0; tries < 5; tries++) expect(() => ids.next()).toThrow(refusal("GRANT_EXPIRED", /EIO/));
    disk.works = true;
    expect(await ids.nextAsync()).toBeGreaterThan(0n);
    await ids.close();
  });

  test("a key whose creation failed to sync has every directory above it synced by the next swap that succeeds", () => {
    const { store, directory } = storeHolding();
    const disk = brokenDisk();
    expect(() => store.swap("a/b", undefined, "1")).toThrow(/EIO/);
    expect(() => store.swap("a/b", "1", "2")).toThrow(/EIO/);
    disk.works = true;
    expect(store.swap("a/b", "2", "3")).toBe(true);
    expect(disk.synced.slice(0, 3)).toEqual([join(directory, "a.d/b.key"), join(directory, "a.d"), directory]);
  });
});

test("names differ on a file system that ignores case", () => {
  const { store, directory } = storeHolding();
  for (const key of ["orders", "Orders"]) store.swap(key, undefined, "x");
  expect(new Set(fs.readdirSync(directory).map((name) => name.toLowerCase())).size).toBe(2);
});

describe("a directory", () => {
  const contents = (directory) => fs.readdirSync(directory, { recursive: true }).sort();

  test.each([
    ["lost a key's files", (key) => fs.rmSync(join(key, "2"))],
    ["has an empty record", (key) => fs.truncateSync(join(key, "2"))],
    ["has a directory for a revision", (key) => fs.mkdirSync(join(key, "3"))],
    ["has a dangling link for a revision", (key) => fs.symlinkSync("nowhere", join(key, "3"))],
    ["lost its meta", (key) => fs.rmSync(join(key, "../../meta.key"), { recursive: true })],
  ])("that %s is refused, and is not reset", async (_, damage) => {
    const store = tempDirectory();
    await (await openGenerator({ store, create: true, node: 1 })).close();
    damage(join(store, "default.d/node.d/1.key"));
    const before = contents(store);
    await expect(openGenerator({ store, create: true, node: 1 })).rejects.toThrow(refusal("STORE_DAMAGED"));
    expect(contents(store)).toEqual(before);
  });

  test("that lost one node's files still leases the others", async () => {
    const store = tempDirectory();
    await (await openGenerator({ store, create: true, node: 1 })).close();
    fs.rmSync(join(store, "default.d/node.d/1.key/2"));
    const ids = await openGenerator({ store });
    expect(ids.status().node).not.toBe(1);
    await ids.close();
  });

  test.each([
    [0xef53, "ok"],
    [0x01021994, "danger"],
    [0x858458f6, "danger"],
    [0x794c7630, "warn"],
    [0x6969, "danger"],
  ])("on file system type %i is diagnosed as %s, even before it exists", async (type, level) => {
    const parent = tempDirectory();
    const statfs = vi.spyOn(fs, "statfsSync").mockReturnValue({ type });
    expect(await faultsOf(fileStore(join(parent, "not/yet")))).toMatchObject([{ level }]);
    expect([statfs.mock.calls, contents(parent)]).toEqual([[[parent]], []]);
  });

  test("that is a file is refused", async () => {
    const store = join(tempDirectory(), "file");
    fs.writeFileSync(store, "mine");
    await expect(openGenerator({ store })).rejects.toThrow(refusal("STORE_DAMAGED", /a file where a directory/));
  });

  test("on a full disk is refused, and keeps its value", () => {
    const { store, directory } = storeHolding("a");
    const full = (call) => {
      if (call === "writeFile") throw Object.assign(new Error("no space left on device"), { code: "ENOSPC" });
    };
    expect(() => intercepted(full, () => store.swap("k", "a", "b"))).toThrow(refusal("STORE_FULL", /no room/));
    expect([store.get("k"), contents(directory)]).toEqual(["a", ["k.key", "k.key/1"]]);
  });

  test("on a full disk under a busy generator raises one event a second, and counts every failure", async () => {
    const clock = manualClock(Date.now());
    const events = [];
    const ids = await openGenerator({
      store: tempDirectory(),
      create: true,
      clock,
      onEvent: ({ type }) => events.push(type),
    });
    let nowMs = performance.now();
    vi.spyOn(performance, "now").mockImplementation(() => nowMs);
    vi.spyOn(fs, "writeFileSync").mockImplementation(() => {
      throw Object.assign(new Error("no space left on device"), { code: "ENOSPC" });
    });
    clock.advance(600_000);
    for (let call = 0; call < 250; call++, nowMs += 10) expect(() => ids.next()).toThrow(/no room/);
    expect(events.filter((type) => type === "renewal-failed")).toHaveLength(3);
    expect(ids.status().renewalFailures).toBe(250);
    vi.restoreAllMocks();
    await ids.close();
  });

  test("that is read-only is refused", () => {
    const store = tempDirectory();
    fs.chmodSync(store, 0o555);
    // Root may write anywhere, so the child gives that up once it has loaded the package.
    const script = `
      const { openGenerator } = require("graupel"), { fileStore } = require("graupel/stores/file");
      if (process.getuid() === 0) process.setuid(65534);
      openGenerator({ store: fileStore(process.argv[1]), create: true }).catch((error) => console.log(error.code));`;
    expect(spawnSync(process.execPath, ["-e", script, store], { encoding: "utf8" }).stdout).toBe("STORE_DENIED\n");
  });
});
