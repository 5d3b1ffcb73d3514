// Clones of a process: from one of Node's start-up snapshots, and from a fork, which stands in for a VM snapshot.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";
import { describe, expect, test } from "vitest";
import { graupel } from "../support/cli.ts";
import { describeUnless } from "../support/servers/suite.ts";
import { tempDirectory } from "../support/temp.ts";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const repeats = (ids) => ids.length - new Set(ids).size;
const run = (cwd, program, args, env) =>
  execFileSync(program, args, { cwd, encoding: "utf8", env: { ...process.env, ...env }, timeout: 100_000 });

/** A directory with a store `ids`, and the program as `main.cjs`. It imports from `src`. */
async function project(contents) {
  const directory = tempDirectory();
  const stdin = { contents, resolveDir: here("../../src") };
  const define = { GRAUPEL_ONLY_STORE: '"none"' };
  buildSync({ stdin, define, bundle: true, platform: "node", outfile: join(directory, "main.cjs"), logLevel: "error" });
  expect((await graupel(["init", "--store", join(directory, "ids")])).status).toBe(0);
  return directory;
}

/** `drawAll` gives one ID of each kind. Their time is fixed, so that only random bits can tell clones apart. */
const FORMATS = `
  import { ksuidAt } from "./formats/ksuid.ts";
  import { createNanoid, nanoid } from "./formats/nanoid.ts";
  import { createTypeid } from "./formats/typeid.ts";
  import { createUlid } from "./formats/ulid.ts";
  import { createUuidv1, createUuidv6, createUuidv7, dropRandomBuffer, uuidv4 } from "./formats/uuid.ts";
  const clock = () => 1_700_000_000_000;
  const makers = [
    ...[createUuidv1, createUuidv6, createUuidv7, createUlid].map((create) => create({ clock })),
    ...[nanoid, createNanoid({ alphabet: "0123456789" }), uuidv4, createTypeid("user", { clock }), () => ksuidAt(clock())],
  ];
  const drawAll = () => makers.map((make) => make());`;
const KINDS = 9;

describe("two processes from one start-up snapshot", () => {
  /** The lines that they print between them. */
  async function linesOf(program, runtime = process.execPath) {
    const directory = await project(`import { startupSnapshot } from "node:v8"; ${program}`);
    const node = (...args) => run(directory, runtime, ["--snapshot-blob", "blob", ...args]);
    return [node("--build-snapshot", "main.cjs"), node(), node()].join("").trim().split("\n");
  }

  test("repeat no ID of any format, whichever of their hooks draws it", async () => {
    const ids = await linesOf(`${FORMATS}
      const print = () => console.log(drawAll().join("\\n"));
      startupSnapshot.addDeserializeCallback(print);
      drawAll();
      startupSnapshot.addSerializeCallback(drawAll);
      startupSnapshot.setDeserializeMainFunction(print);`);
    expect(ids).toHaveLength(4 * KINDS);
    expect(repeats(ids)).toBe(0);
  });

  // While Node 20 builds a snapshot it has no `toReversed`, and so can open no generator.
  const node22 = process.version.startsWith("v20.") ? here("../../.runtimes/node22/bin/node") : process.execPath;
  describeUnless(existsSync(node22) ? undefined : "Node 22", "with a store", () => {
    test("use neither the grant nor the block that were open in it", async () => {
      // The clock stands still, as it seems to for clones that start together.
      const lines = await linesOf(
        `
      import { getGenerator } from "./index.ts";
      import { getSequence } from "./sequence/index.ts";
      const nowMs = Date.now();
      Date.now = () => nowMs;
      const leased = getGenerator({ store: "./ids" });
      const onDemand = getGenerator({ store: "./ids", namespace: "short", onDemand: true, create: true });
      const orders = getSequence({ store: "./ids", name: "orders" });
      async function print() {
        for (let n = 0; n < 5; n++) console.log([leased.next(), "short " + (await onDemand.nextAsync()), await orders.next()].join("\\n"));
      }
      print();
      startupSnapshot.setDeserializeMainFunction(print);`,
        node22,
      );
      expect(lines).toHaveLength(3 * 15);
      expect(repeats(lines)).toBe(0);
    });
  });
});

const missingForFork = () => {
  if (process.platform !== "linux") return "Linux";
  return spawnSync("cc", ["--version"]).status === 0 ? undefined : "cc";
};

describeUnless(missingForFork(), "clones of a running process", () => {
  const CLONES = 4;

  /** Runs `before` once, and then the body `after` in each clone. Resolves to the lists that those return. */
  async function inClones(before, after) {
    const directory = await project(`${before}
      const addon = { exports: {} };
      process.dlopen(addon, "./clone.so");
      const { clone } = addon.exports;
      (async () => { ${after} })().then((ids) => {
        require("node:fs").writeFileSync(clone + ".json", JSON.stringify(ids.map(String)));
        // An orderly exit would wait for threads that a fork does not copy.
        process.kill(addon.exports.pid, "SIGKILL");
      });`);
    run(directory, "cc", ["-shared", "-fPIC", `-DCLONES=${CLONES}`, "-o", "clone.so", here("clone.c")]);
    run(directory, process.execPath, ["--single-threaded", "main.cjs"], { LD_PRELOAD: join(directory, "clone.so") });
    return Array.from({ length: CLONES }, (_, n) => JSON.parse(readFileSync(join(directory, `${n}.json`), "utf8")));
  }

  test("share the platform's generator, as those of a VM do", async () => {
    const draw = "crypto.getRandomValues(new Uint32Array(4))";
    expect(repeats((await inClones(`${draw};`, `return [${draw}];`)).flat())).toBe(CLONES - 1);
  });

  test("repeat no ID of any format after dropRandomBuffer(), however often the buffer is filled again", async () => {
    const after = "dropRandomBuffer(); return Array.from({ length: 3000 }, drawAll).flat();";
    const ids = (await inClones(`${FORMATS} drawAll();`, after)).flat();
    expect(ids).toHaveLength(CLONES * 3000 * KINDS);
    expect(repeats(ids)).toBe(0);
  });

  test("that drop nothing part ways within 2 MiB of random bytes", async () => {
    const after = "for (let n = 0; n < 512; n++) nanoid(4096); nanoid(4096); return [nanoid()];";
    expect(repeats((await inClones(`${FORMATS} nanoid();`, after)).flat())).toBe(0);
  });

  test("that open their generators afterwards never take each other's claims for their own", async () => {
    // All have read the store before any writes, and their clocks and their choices of node agree.
    const before = `${FORMATS} drawAll();
      import { readdirSync, writeFileSync } from "node:fs";
      import { openGenerator } from "./index.ts";
      import { fileStore } from "./stores/file/index.ts";
      const nowMs = Date.now();
      Date.now = () => nowMs;
      Math.random = () => 0;`;
    const after = `
      const files = fileStore("ids");
      const meet = (step) => {
        writeFileSync(step + clone, "");
        while (readdirSync(".").filter((name) => name.startsWith(step)).length < ${CLONES});
      };
      let swaps = 0;
      const swap = (...call) => {
        if (swaps++ > 0) return files.swap(...call);
        meet("read");
        const won = files.swap(...call);
        meet("sent");
        return won;
      };
      const ids = await openGenerator({ store: { ...files, swap } });
      return Array.from({ length: 100 }, () => ids.next());`;
    const ids = (await inClones(before, after)).flat();
    expect(ids).toHaveLength(CLONES * 100);
    expect(repeats(ids)).toBe(0);
  });
});

describe("where the kernel is out of reach", () => {
  const PROGRAM = `${FORMATS}
    import { systemRuntime } from "./core/runtime.ts";
    console.log([...drawAll(), ...drawAll(), systemRuntime.nonce(), systemRuntime.nonce()].join("\\n"));`;

  test("Node's permission model leaves IDs and nonces distinct", async () => {
    const flag = process.allowedNodeEnvironmentFlags.has("--permission") ? "--permission" : "--experimental-permission";
    const directory = await project(PROGRAM);
    const printed = run(directory, process.execPath, [
      flag,
      "--no-warnings",
      `--allow-fs-read=${directory}`,
      "main.cjs",
    ]);
    expect(new Set(printed.trim().split("\n")).size).toBe(2 * KINDS + 2);
  });
});
