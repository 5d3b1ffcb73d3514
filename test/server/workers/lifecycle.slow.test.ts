// `graupel serve --workers` as real processes: how it starts, how it ends, and what follows a worker's death.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { ROLE_VARIABLE } from "../../../src/server/workers/protocol.ts";
import { planRestart } from "../../../src/server/workers/restarts.ts";
import { graupel } from "../../support/cli.ts";
import { nodeOf } from "../../support/ids.ts";
import { BIN } from "../../support/paths.ts";
import { call, serve } from "../../support/serve.ts";
import { describeUnless, testServer } from "../../support/servers/suite.ts";
import { missingProgram } from "../../support/servers.ts";
import { tempDirectory } from "../../support/temp.ts";
import { eventually } from "../../support/time.ts";
import { isRunning, launchWorkers, runServe, startWorkers } from "../../support/workers.ts";

/** A condition for a preloaded script. A program that a worker runs inherits the variable, and has no channel. */
const IS_WORKER = `process.send && process.env.${ROLE_VARIABLE} === "worker"`;

test("there is one log, and SIGTERM hands back every node and exits with 0", async () => {
  const server = await startWorkers();
  expect(await server.stop()).toBe(0);
  const types = server.events().map(({ type }) => type);
  expect(types[0]).toBe("listening");
  expect(types.slice(1, -2).sort()).toEqual(["claimed", "claimed", "worker-started", "worker-started"]);
  expect(types.slice(-2)).toEqual(["draining", "closed"]);
  expect(await server.states()).toEqual(["closed", "closed"]);
});

test("a signal to every process, as from a terminal or systemd, is one clean shutdown", async () => {
  const server = await startWorkers();
  const signalWorkers = (signal) => [1, 2].map((worker) => process.kill(server.pidOf(worker), signal));
  signalWorkers("SIGSTOP");
  signalWorkers("SIGTERM");
  const stopped = server.stop();
  await eventually(() => expect(server.events("draining")).toHaveLength(1));
  signalWorkers("SIGCONT");
  expect(await stopped).toBe(0);
  expect(server.events("worker-exited")).toEqual([]);
  expect(await server.states()).toEqual(["closed", "closed"]);
});

test("every worker drains, and after kill -9 of the primary they hand back their nodes and end at once", async () => {
  const server = await startWorkers(["--port", "0", "--drain-ms", "600000"]);
  server.child.kill("SIGTERM");
  for (const worker of [1, 2]) {
    await server.through(worker, async () => {
      await eventually(async () => expect((await call(server.url, "/readyz")).status).toBe(503));
      expect((await call(server.url, "/v1/id")).status).toBe(200);
    });
  }
  await server.stop("SIGKILL");
  expect(await server.states()).toEqual(["closed", "closed"]);
});

test("kill -9 of the primary leaves no worker, no node held, and the port free", async () => {
  const server = await startWorkers();
  await server.stop("SIGKILL");
  expect(await server.states()).toEqual(["closed", "closed"]);
  await serve({ port: Number(new URL(server.url).port) });
});

test("when every worker dies, a caller waits at the same port for a replacement, which has another node", async () => {
  const server = await startWorkers();
  const [pids, nodes] = [[1, 2].map(server.pidOf), [1, 2].map(server.nodeOf)];
  for (const pid of pids) process.kill(pid, "SIGKILL");
  await eventually(() => expect(pids.filter(isRunning)).toEqual([]));
  expect((await call(server.url, "/healthz")).status).toBe(200);
  await server.started(4);
  expect(nodes).not.toContain(nodeOf((await call(server.url, "/v1/id")).json.id));
  const exited = { level: "warn", message: expect.stringContaining("was ended by SIGKILL") };
  expect(server.events("worker-exited")).toMatchObject([exited, exited]);
});

/** Makes each worker that starts from now on crash as it loads. */
function crashSwitch() {
  const file = join(tempDirectory(), "preload.cjs");
  writeFileSync(file, "");
  return {
    env: { NODE_OPTIONS: `--require ${file}` },
    set: (on) => writeFileSync(file, on ? "if (process.send) { console.error('It broke.'); process.exit(7) }" : ""),
  };
}

test("a crash loop raises an alarm, never stops the worker that serves, and ends when its cause does", async () => {
  const { env, set } = crashSwitch();
  const server = await startWorkers(undefined, { env });
  set(true);
  process.kill(server.pidOf(1), "SIGKILL");
  await eventually(() => expect(server.events("worker-exited").at(-1)?.level).toBe("alarm"));
  expect(nodeOf((await call(server.url, "/v1/id")).json.id)).toBe(server.nodeOf(2));
  set(false);
  await server.started(3);
});

test("a crash loop with no worker left ends the server with 1", async () => {
  const { env, set } = crashSwitch();
  const server = await startWorkers(undefined, { env });
  set(true);
  for (const worker of [1, 2]) process.kill(server.pidOf(worker), "SIGKILL");
  expect(await once(server.child, "close")).toEqual([1, null]);
  expect(server.log).toContain("It broke.");
  expect(server.log.at(-1)).toMatch(
    /^graupel: The server is not serving.* 5 times in a row.* exited with 7.*\[INTERNAL\]$/,
  );
});

test("the pause before a replacement doubles up to 30 s, and starts over after a minute of service", () => {
  const plans = [planRestart(undefined, 0)];
  while (plans.length < 11) plans.push(planRestart(plans.at(-1), 59_999));
  expect(plans.map(({ pauseMs }) => pauseMs / 100)).toEqual([1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]);
  expect(planRestart(plans.at(-1), 60_000)).toEqual({ exits: 1, pauseMs: 100, isCrashLoop: false });
});

test.each([
  [["--store", "memory:"], /cannot share a memory store/],
  [["--store", "MEMORY://"], /cannot share a memory store/],
  [["--store", "./unused", "--node", "7"], /cannot pin one/],
  [["--store", "./unused", "--workers", "0"], /--workers must be/],
  [["--store", "./unused", "--workers", "65"], /--workers must be/],
  [["--store", "./unused", "--idle-ms", "1"], /idleMs must be/],
])("--workers 2 %j is misuse", async (args, message) => {
  const result = await graupel(["serve", "--workers", "2", "--port", "0", ...args]);
  expect(result).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
});

test("--node may name some fields, but not so many that the workers lack nodes", async () => {
  const store = tempDirectory();
  await graupel(["init", "--store", store, "--layout", "twitter"]);
  const refused = await runServe("--store", store, "--port", "0", "--workers", "2", "--node", "datacenter=3,worker=7");
  expect(refused).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/Each of 2 workers needs a node.* leave 1\./),
  });

  const server = await startWorkers(["--port", "0", "--node", "datacenter=3"], { store });
  expect([1, 2].map((worker) => server.nodeOf(worker) >> 5)).toEqual([3, 3]);
});

test("a failure to start is told once, in the words and with the status of a single process", async () => {
  const store = tempDirectory();
  await graupel(["init", "--store", store]);
  const taken = new URL((await serve()).url).port;
  for (const [status, ...args] of [
    [1, "--store", store, "--port", taken],
    [1, "--store", store, "--port", "0", "--layout", "twitter"],
    [2, "--store", "nonsense", "--port", "0"],
  ]) {
    // A slow machine may listen, and log, before it fails.
    const told = ({ code, stderr }) => ({ code, lines: stderr.match(/^[^{\n].*/gm) });
    const alone = told(await runServe(...args));
    expect(alone).toEqual({ code: status, lines: [expect.stringMatching(/^graupel: /)] });
    expect(told(await runServe(...args, "--workers", "3"))).toEqual(alone);
  }
});

test("when one worker cannot start, one that has started hands back its node without draining", async () => {
  const directory = tempDirectory();
  const [preload, first, store] = ["preload.cjs", "first", "ids"].map((name) => join(directory, name));
  await graupel(["init", "--store", store]);
  // The second worker waits until the first has a node, and then asks for the wrong layout.
  const program = `
    if (${IS_WORKER}) try { require("fs").mkdirSync("${first}") } catch {
      const nodes = () => require("child_process").execFileSync(process.execPath, ["${BIN}", "nodes", "--store", "${store}", "--json"]);
      while (!nodes().includes("held"));
      process.argv.push("--layout", "twitter");
    }`;
  writeFileSync(preload, program);
  vi.stubEnv("NODE_OPTIONS", `--require ${preload}`);
  const flags = ["--port", "0", "--workers", "2", "--reserve-ms", "60000", "--drain-ms", "600000"];
  const result = await runServe("--store", store, ...flags);
  expect(result).toMatchObject({ code: 1, stderr: expect.stringMatching(/\[LAYOUT_MISMATCH\]\n$/) });
  expect(JSON.parse((await graupel(["nodes", "--store", store, "--json"])).stdout).nodes).toMatchObject([
    { state: "closed" },
  ]);
});

test("kill -9 of the primary leaves no process, even a worker that was still loading", async () => {
  const directory = tempDirectory();
  const [preload, pids] = [join(directory, "preload.cjs"), join(directory, "pids")];
  const program = `
    require("fs").appendFileSync("${pids}", process.pid + " ");
    if (!process.send) process.env.PRIMARY = process.pid;
    if (${IS_WORKER}) try { process.kill(Number(process.env.PRIMARY), 9) } catch {}`;
  writeFileSync(preload, program);
  const flags = ["--store", join(directory, "ids"), "--create", "--port", "0", "--workers", "2"];
  const primary = spawn(process.execPath, ["--require", preload, BIN, "serve", ...flags]);
  onTestFinished(() => void primary.kill());
  expect(await once(primary, "close")).toEqual([null, "SIGKILL"]);
  await eventually(() => expect(readFileSync(pids, "utf8").match(/\d+/g).filter(isRunning)).toEqual([]));
});

test("SIGTERM stops a worker that was still loading", async () => {
  const preload = join(tempDirectory(), "preload.mjs");
  writeFileSync(preload, "");
  const server = await startWorkers(undefined, { env: { NODE_OPTIONS: `--import ${preload}` } });
  // The replacement goes on loading only once the primary has sent it its order.
  writeFileSync(preload, `process.kill(process.ppid); await new Promise((told) => process.once("message", told));`);
  process.kill(server.pidOf(1), "SIGTERM");
  expect(await once(server.child, "close")).toEqual([0, null]);
  expect(server.events("worker-exited")).toMatchObject([{ message: expect.stringContaining("exited with 0") }]);
  expect(await server.states()).not.toContain("held");
});

test("--workers inside another cluster is misuse", async () => {
  const args = ["serve", "--store", tempDirectory(), "--port", "0", "--workers", "2"];
  const program = join(tempDirectory(), "cluster.cjs");
  const script = `
    const cluster = require("cluster");
    cluster.setupPrimary(${JSON.stringify({ exec: BIN, args, silent: true })});
    const worker = cluster.fork();
    worker.process.stderr.once("data", (text) => { console.log(String(text)); worker.kill("SIGKILL") });`;
  writeFileSync(program, script);
  expect(await text(spawn(process.execPath, [program]).stdout)).toMatch(/another cluster.*\[INVALID_ARGUMENT\]/);
});

describeUnless(missingProgram("redis"), "while the store is away", () => {
  test("the first workers are live but not ready, and a replacement takes no caller from one that serves", async () => {
    const redis = await testServer("redis");
    await graupel(["init", "--store", redis.url, "--never-used"]);
    await redis.kill();
    const server = await launchWorkers(undefined, { store: redis.url });
    expect((await call(server.url, "/healthz")).status).toBe(200);
    expect((await call(server.url, "/readyz")).status).toBe(503);
    await redis.restart();
    await server.started(2);

    await redis.kill();
    const waitsBefore = server.events("starting").length;
    process.kill(server.pidOf(1), "SIGKILL");
    await eventually(() => expect(server.events("starting").length).toBeGreaterThan(waitsBefore));
    for (let count = 0; count < 100; count++) {
      expect((await call(server.url, "/v1/id")).status).toBe(200);
    }
    await eventually(async () =>
      expect(await server.scrape()).toMatchObject({ graupel_ready: 1, graupel_workers_up: 1 }),
    );
    await redis.restart();
    await server.started(3);
  });
});
