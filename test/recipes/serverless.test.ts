// recipes/serverless, in processes that are treated as a platform treats its instances. None is ever closed.
import { fork } from "node:child_process";
import { once } from "node:events";
import { cpSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { layouts } from "../../src/index.ts";
import { describeServer } from "../support/servers/suite.ts";
import { tempDirectory } from "../support/temp.ts";
import { INSTALL_TIMEOUT_MS } from "../support/workplace.ts";
import { recipe } from "./support.ts";

/** Three for each spare node, so that they must share. */
const INSTANCES = 24;
/** Longer than a short grant can reach ahead and then lag behind. */
const FREEZE_MS = 3500;

const { project, install, followReadme, run } = recipe("serverless");
const bundle = join(project, "dist/index.mjs");
const times = (count, make) => Promise.all(Array.from({ length: count }, make));

beforeAll(async () => {
  await install();
  await run("npm", "run", "build");
}, INSTALL_TIMEOUT_MS);

test("the function is one file, of under 300 kB", () => {
  expect(readdirSync(join(project, "dist"))).toEqual(["index.mjs"]);
  expect(statSync(bundle).size).toBeLessThan(300_000);
});

describeServer("postgres", "deployed with no node_modules", (server) => {
  async function deploy() {
    const url = await server().freshUrl();
    const graupel = (...args) => run("npx", "--no", "graupel", ...args, "--store", `${url}?timeoutMs=60000`);
    await followReadme({ DATABASE_URL: url });
    const database = new pg.Client(url);
    await database.connect();
    onTestFinished(() => database.end());

    const cwd = tempDirectory();
    cpSync(bundle, join(cwd, "index.mjs"));
    return {
      database,
      start: () => startInstance({ cwd, env: { DATABASE_URL: url } }),
      nodes: async () => JSON.parse(await graupel("nodes", "--json")).nodes,
      storedIds: async () => (await database.query("SELECT id FROM orders")).rows.map(({ id }) => id),
    };
  }

  test("cold instances that start at once, and then keep minting, repeat no ID and hold no node", async () => {
    const { start, nodes, storedIds } = await deploy();
    const statesOfNodes = async () => new Set((await nodes()).map(({ state }) => state));
    const instances = await times(INSTANCES, start);
    const ids = (await Promise.all(instances.map((instance) => instance.orders(50)))).flat();

    expect(new Set(ids).size).toBe(INSTANCES * 50);
    expect((await storedIds()).sort()).toEqual(ids.sort());
    expect(await statesOfNodes()).toEqual(new Set(["closed"]));
    await Promise.all(instances.map((instance) => instance.kill()));
    expect(await statesOfNodes()).toEqual(new Set(["closed"]));
  });

  test("an instance that is thawed, with its connections gone, mints fresh IDs that no other has had", async () => {
    const { database, start } = await deploy();
    const [frozen, ...others] = await times(5, start);
    const before = await frozen.orders(5);

    frozen.signal("SIGSTOP");
    const { rowCount: cut } = await database.query(`SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
      WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()`);
    expect(cut).toBeGreaterThan(0);
    const [meanwhile] = await Promise.all([Promise.all(others.map((other) => other.orders(50))), sleep(FREEZE_MS)]);

    const thawedAtMs = Date.now();
    // The event is waiting as it wakes, so the handler may run before the driver hears of its connections.
    const waking = frozen.orders(5);
    frozen.signal("SIGCONT");
    const after = await waking;

    expect(new Set([before, meanwhile, after].flat(2)).size).toBe(5 + 4 * 50 + 5);
    expect(layouts.default.decode(after[0]).time.getTime()).toBeGreaterThanOrEqual(thawedAtMs);
  });

  test.each([undefined, "", "a".repeat(201), "\0"])("a bad item gets a 400 (%#)", async (item) => {
    const instance = await startInstance({ cwd: join(project, "dist"), env: { DATABASE_URL: server().url } });
    expect(await instance.invoke(item)).toMatchObject({ statusCode: 400 });
  });
});

async function startInstance(options) {
  const child = fork(new URL("serverless-instance.js", import.meta.url), { ...options, execArgv: [] });
  const exited = once(child, "exit");
  const kill = () => {
    child.kill("SIGKILL");
    return exited;
  };
  onTestFinished(kill);
  const died = exited.then((status) => Promise.reject(new Error(`The instance ended: ${status}`)));
  const answer = async () => (await Promise.race([once(child, "message"), died]))[0];
  await answer();

  function invoke(item) {
    child.send({ queryStringParameters: { item } });
    return answer();
  }

  /** The IDs of orders made one after another. */
  async function orders(count) {
    const ids = [];
    while (ids.length < count) {
      const reply = await invoke("tea");
      expect(reply.statusCode, reply.body).toBe(201);
      ids.push(JSON.parse(reply.body).id);
    }
    return ids;
  }

  return { invoke, orders, kill, signal: (name) => child.kill(name) };
}
