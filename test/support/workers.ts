import { execFile, spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, onTestFinished } from "vitest";
import { graupel } from "./cli.ts";
import { BIN } from "./paths.ts";
import { call } from "./serve.ts";
import { startListening } from "./sidecar.ts";
import { tempDirectory } from "./temp.ts";
import { eventually } from "./time.ts";

/** A zombie holds nothing, and in a container may never be reaped. */
export const isRunning = (pid) => /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", pid]).stdout.toString());

/** The samples of a scrape, by name and labels. */
export const samplesOf = (text) =>
  Object.fromEntries([...text.matchAll(/^(\w.*) (\S+)$/gm)].map(([, series, value]) => [series, Number(value)]));

/** The CLI as a process of its own, to its end. */
export const runServe = (...args) =>
  promisify(execFile)(process.execPath, [BIN, "serve", ...args]).catch((error) => error);

const MANUAL_CHECKS = ["--require", fileURLToPath(new URL("manual-checks.cjs", import.meta.url))];

/** `graupel serve --workers 2`, once it listens. Unless it `checksItself`, a test can freeze a worker for any time. */
export async function launchWorkers(
  args = ["--port", "0"],
  { store = tempDirectory(), env = {}, checksItself = false } = {},
) {
  const flags = ["--store", store, "--create", "--workers", "2", "--reserve-ms", "60000"];
  const sidecar = await startListening([...(checksItself ? [] : MANUAL_CHECKS), BIN, "serve", ...flags, ...args], env);
  const events = (type) =>
    sidecar.log
      .filter((line) => line.startsWith("{"))
      .map((line) => JSON.parse(line))
      .filter((event) => !type || event.type === type);
  const pidOf = (worker) => events("worker-started").findLast((event) => event.worker === worker).pid;
  /** Signals the primary, and waits until the workers have ended too. */
  const stop = async (signal) => {
    const status = await sidecar.stop(signal);
    await eventually(() => expect(events("worker-started").filter(({ pid }) => isRunning(pid))).toEqual([]));
    return status;
  };
  onTestFinished(() => sidecar.stop());

  return {
    ...sidecar,
    stop,
    events,
    pidOf,
    nodeOf: (worker) => events("claimed").findLast((event) => event.worker === worker).node,
    started: (count) => eventually(() => expect(events("worker-started")).toHaveLength(count)),
    scrape: async () => samplesOf((await call(sidecar.url, "/metrics")).text),
    states: async () =>
      JSON.parse((await graupel(["nodes", "--store", store, "--json"])).stdout).nodes.map(({ state }) => state),
    /** Has the primary check its workers once. */
    async check() {
      const before = events("checked").length;
      sidecar.child.kill("SIGUSR2");
      await eventually(() => expect(events("checked")).toHaveLength(before + 1));
    },
    /** Freezes the other worker meanwhile, so that this one takes every new connection. */
    async through(worker, work) {
      const other = pidOf(3 - worker);
      process.kill(other, "SIGSTOP");
      try {
        return await work();
      } finally {
        process.kill(other, "SIGCONT");
      }
    },
  };
}

/** The same, once both workers have their nodes. */
export async function startWorkers(args, options) {
  const server = await launchWorkers(args, options);
  await server.started(2);
  return server;
}
