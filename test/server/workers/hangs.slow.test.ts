// `graupel serve --workers` when a worker stops answering, and when it only seems to.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { ask, get } from "../../support/callers.ts";
import { call, dial } from "../../support/serve.ts";
import { tempDirectory } from "../../support/temp.ts";
import { eventually } from "../../support/time.ts";
import { isRunning, startWorkers } from "../../support/workers.ts";

const PORTS = ["--port", "0", "--resp-port", "0"];
const KILLED = { level: "alarm", message: expect.stringContaining("did not answer for 10 s, and was killed") };

function preload(program) {
  const file = join(tempDirectory(), "preload.cjs");
  writeFileSync(file, program);
  return { env: { NODE_OPTIONS: `--require ${file}` }, file };
}

test("a worker that is stopped, and one that loops, are replaced with an alarm, and their connections end", async () => {
  const { env } = preload(`process.on("SIGUSR2", () => { for (;;); });`);
  const server = await startWorkers(PORTS, { env, checksItself: true });
  const [http, resp] = [await dial(server.url), await dial(server.respUrl)];
  await ask(http.socket, get("/v1/id"));
  await ask(resp.socket, "NEXT 1\r\n");
  const pids = [1, 2].map(server.pidOf);
  process.kill(pids[0], "SIGSTOP");
  process.kill(pids[1], "SIGUSR2");

  await Promise.all([http.closed, resp.closed, server.started(4)]);
  expect(server.events("worker-exited")).toMatchObject([KILLED, KILLED]);
  await eventually(() => expect(pids.filter(isRunning)).toEqual([]));
  await eventually(async () => expect((await call(server.url, "/readyz")).status).toBe(200));
});

test("/readyz fails from the third check that a worker misses, until it answers or is gone", async () => {
  const server = await startWorkers();
  const readyAfter = async (checks) => {
    for (let n = 0; n < checks; n++) {
      await server.check();
      // This takes the worker that runs through a round, in which it answers the check.
      expect((await call(server.url, "/v1/id")).status).toBe(200);
    }
    return (await call(server.url, "/readyz")).status;
  };
  await server.through(1, async () => {
    expect(await readyAfter(3)).toBe(200);
    expect(await readyAfter(1)).toBe(503);
  });
  await eventually(async () => expect((await server.scrape()).graupel_workers_up).toBe(2));
  process.kill(server.pidOf(2), "SIGSTOP");
  expect(await readyAfter(1)).toBe(200);
  expect(await readyAfter(9)).toBe(503);
  expect(server.events("worker-exited")).toEqual([]);

  await server.check();
  await server.started(3);
  expect(server.events("worker-exited")).toMatchObject([{ ...KILLED, worker: 2 }]);
  await server.check();
  await eventually(async () => expect((await call(server.url, "/readyz")).status).toBe(200));
});

test("a replacement that hangs while it loads has 60 checks", async () => {
  const { env, file } = preload("");
  const server = await startWorkers(undefined, { env });
  writeFileSync(file, `console.error("Loading."); process.kill(process.pid, "SIGSTOP");`);
  process.kill(server.pidOf(1), "SIGKILL");
  await eventually(() => expect(server.log).toContain("Loading."));
  writeFileSync(file, "");
  for (let n = 0; n <= 60; n++) {
    expect((await call(server.url, "/readyz")).status).toBe(200);
    await server.check();
  }
  await server.started(3);
  expect(server.events("worker-exited").at(-1).message).toContain("did not answer for 60 s");
});

test("no worker is killed for a pause of the whole machine, nor for a flood", async () => {
  const [paused, flooded] = await Promise.all([1, 2].map(() => startWorkers(PORTS, { checksItself: true })));
  const flood = "NEXT 10000 uuidv4\r\n".repeat(100_000);
  const callers = await Promise.all(Array.from({ length: 20 }, () => dial(flooded.respUrl)));
  for (const { socket } of callers) socket.removeAllListeners("data").write(flood);
  const pids = [paused.child.pid, paused.pidOf(1), paused.pidOf(2)];
  for (const pid of pids) process.kill(pid, "SIGSTOP");
  await sleep(12_000);
  // The primary wakes first, and finds its timer long overdue.
  for (const pid of pids) {
    process.kill(pid, "SIGCONT");
    await sleep(100);
  }
  for (const { socket } of callers) socket.destroy();

  for (const server of [paused, flooded]) {
    expect(await server.stop()).toBe(0);
    expect(server.events("worker-exited")).toEqual([]);
  }
});
