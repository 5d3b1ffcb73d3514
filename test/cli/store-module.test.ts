import { execFile } from "node:child_process";
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { layouts } from "../../src/index.ts";
import { graupel } from "../support/cli.ts";
import { BIN, root } from "../support/paths.ts";
import { startSidecar } from "../support/sidecar.ts";
import { site } from "../support/site.ts";
import { tempDirectory } from "../support/temp.ts";

const ID = "512389598412804096";
const STORES = JSON.stringify(join(root, "dist/stores.cjs"));

function moduleOf(source, name = "store.cjs") {
  const file = join(tempDirectory(), name);
  writeFileSync(file, source);
  return file;
}

/** A namespace with the layout twitter, and how to get a module with its store. Each serves one run, which closes it. */
async function setUp(target = "module.exports") {
  const it = await site();
  await it.cli("init --layout twitter");
  return { ...it, newModule: () => moduleOf(`${target} = require(${STORES}).fileStore(${JSON.stringify(it.url)});`) };
}

test.each([
  "init",
  "doctor",
  "reserve --for billing --node 7",
  "range --from 2024-01-01 --to 2024-02-01",
  "sql --dialect postgres",
  `inspect ${ID}`,
])("%s prints what it does with the store's URL", async (line) => {
  const { cli, newModule } = await setUp();
  const stable = (text) => text.replace(/^.*clock.*$| --store-module [^"`]+/gm, "");
  const { status, stdout } = await graupel([...line.split(" "), "--store-module", newModule()]);
  expect(status).toBe(0);
  expect(stable(stdout)).toBe(stable((await cli(line)).stdout));
});

test("next, backfill and fence write to the module's store, and nodes reads it", async () => {
  const { newModule, report } = await setUp();
  const cli = (line, options) => graupel([...line.split(" "), "--store-module", newModule()], options);
  expect(layouts.twitter.decode((await cli("next --node 5")).lines[0]).node).toBe(5);
  const rows = await cli("backfill - --column at --name old", { stdin: "at\n2024-01-01T00:00:00Z\n" });
  expect(layouts.twitter.timeOf(rows.lines[1].split(",")[0])).toBe(Date.UTC(2024, 0));
  const [floor] = (await cli("fence")).lines;
  expect((await report()).floor).toBe(floor);
  expect(JSON.parse((await cli("nodes --json")).stdout).floor).toBe(floor);
});

test("a flag overrides either variable, and two flags or two variables are refused", async () => {
  const [{ newModule }, { url, cli }] = [await setUp(), await site()];
  await cli("init --layout discord");
  const epochWith = async (...flags) => JSON.parse((await graupel(["nodes", "--json", ...flags])).stdout).layout.epoch;
  const refusal = (text) => ({ status: 2, stdout: "", stderr: expect.stringContaining(text) });

  const both = await graupel(["nodes", "--store", url, "--store-module", newModule()]);
  expect(both).toMatchObject(refusal("--store or --store-module, not both"));
  vi.stubEnv("GRAUPEL_STORE_MODULE", newModule());
  expect(await epochWith()).toBe(layouts.twitter.epoch);
  vi.stubEnv("GRAUPEL_STORE", url);
  expect(await graupel(["nodes"])).toMatchObject(refusal("GRAUPEL_STORE or GRAUPEL_STORE_MODULE, not both"));
  expect(await epochWith("--store", url)).toBe(layouts.discord.epoch);
  expect(await epochWith("--store-module", newModule())).toBe(layouts.twitter.epoch);
});

test("a migration, which cannot know where the module keeps its table, is refused", async () => {
  const result = await graupel([
    "init",
    "--print-sql",
    "--dialect",
    "sqlite",
    "--store-module",
    (await setUp()).newModule(),
  ]);
  expect(result).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining("--store-module") });
});

test.each([
  ["is missing", () => join(tempDirectory(), "none.js"), /none\.js" does not exist/],
  ["is a URL", () => "postgres://app:hunter2@db/ids", /does not exist/],
  ["throws", () => moduleOf(`throw new Error("no postgres://app:hunter2@db")`), /failed to load: no postgres:/],
  ["exports a URL", () => moduleOf(`module.exports = "redis://:hunter2@db"`), /default export.* of type string/],
  ["exports a pool", () => moduleOf("module.exports = { query() {} }"), /default export.* needs its adapter/],
  ["has no default", () => moduleOf("export const store = {};", "store.mjs"), /default export.* of type undefined/],
])("a module that %s is refused, with no password shown", async (_, make, message) => {
  const result = await graupel(["fence", "--store-module", make()]);
  expect(result).toMatchObject({ status: 1, stdout: "", stderr: expect.stringMatching(message) });
  expect(result.stderr).toContain("[INVALID_FILE]");
  expect(result.stderr).not.toContain("hunter2");
});

test("the store is closed when the command fails too", async () => {
  const file = moduleOf(
    `module.exports = { ...require(${STORES}).memoryStore(), async close() { process.env.CLOSED = "yes"; } };`,
  );
  vi.stubEnv("CLOSED", "no");
  expect((await graupel(["nodes", "--store-module", file])).status).toBe(1);
  expect(process.env.CLOSED).toBe("yes");
});

describe("inspect", () => {
  test.each(["--json", "--csv"])("takes its layout from --store, with %s", async (form) => {
    const named = await graupel(["inspect", ID, form, "--layout", "twitter"]);
    expect(await (await setUp()).cli(`inspect ${ID} ${form}`)).toEqual(named);
  });

  test("refuses a layout that is not the store's", async () => {
    expect((await (await setUp()).cli(`inspect ${ID} --layout discord`)).stderr).toContain("[LAYOUT_MISMATCH]");
  });

  test("opens no store that only a variable names", async () => {
    const plain = await graupel(["inspect", ID]);
    vi.stubEnv("GRAUPEL_STORE", tempDirectory());
    vi.stubEnv("GRAUPEL_STORE_MODULE", "none.js");
    expect(await graupel(["inspect", ID])).toEqual(plain);
  });
});

describe("as a process", () => {
  test("on SQLite, each remedy works as it is printed, and what the module leaves open delays no exit", async () => {
    const source = `
      import { createClient } from "@libsql/client";
      import { sqlStore } from ${JSON.stringify(join(root, "dist/stores/sql.js"))};
      const db = createClient({ url: "file:app.db" });
      await db.execute("PRAGMA journal_mode = WAL");
      setInterval(() => {}, 1000);
      export default sqlStore({ dialect: "sqlite", query: async (sql, args) => (await db.execute({ sql, args })).rows });`;
    const cwd = join(moduleOf(source, "our store's.mjs"), "..");
    symlinkSync(join(root, "node_modules"), join(cwd, "node_modules"));
    const shell = (line) =>
      promisify(execFile)("sh", ["-c", `graupel() { exec "${process.execPath}" "${BIN}" "$@"; }; ${line}`], { cwd });
    const cli = (line) => shell(`graupel ${line} --namespace shop --store-module "our store's.mjs"`);
    const advised = (text, name) => new RegExp(`"(graupel ${name} [^"]*)"`).exec(text)[1];

    const missing = await cli("doctor").catch((error) => error);
    await shell(`${advised(missing.stdout, "init")} --never-used`);
    const { stderr } = await cli("fence");
    await shell(advised(stderr, "resume").replace(/N$/, "10"));
    expect((await cli("next --sequence orders")).stdout).toBe("11\n");
  });

  test("each worker of a sidecar loads a module that was compiled to CommonJS", async () => {
    const { newModule, report } = await setUp("exports.__esModule = true; exports.default");
    const sidecar = await startSidecar(["--store-module", newModule(), "--port", "0", "--workers", "2"]);
    onTestFinished(() => sidecar.stop("SIGKILL"));
    await vi.waitFor(async () => expect((await report()).pool.held).toBe(2), 60_000);
    expect(await sidecar.stop()).toBe(0);
  });

  test("workers are refused a memory store", async () => {
    const file = moduleOf(`module.exports = require(${STORES}).memoryStore();`);
    const starting = startSidecar(["--store-module", file, "--port", "0", "--workers", "2"]);
    await expect(starting.then(({ stop }) => stop())).rejects.toThrow(/cannot share a memory store/);
  });
});
