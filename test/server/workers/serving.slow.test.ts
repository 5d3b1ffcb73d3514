// `graupel serve --workers` as real processes: what callers and Prometheus see.
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { Agent } from "node:http";
import { join } from "node:path";
import { Counter, Registry } from "prom-client";
import { createClient as createRedisClient } from "redis";
import { expect, onTestFinished, test } from "vitest";
import { createClient } from "../../../src/client/index.ts";
import { createTokens } from "../../../src/mask/index.ts";
import { Totals } from "../../../src/server/workers/totals.ts";
import { nodeOf } from "../../support/ids.ts";
import { countingKey, hex, ID, ORDER } from "../../support/mask-keys.ts";
import { call, dial, exchange, serve, TOKEN } from "../../support/serve.ts";
import { makeCertificate } from "../../support/servers/certificate.ts";
import { findProgram, openSandbox } from "../../support/servers/processes.ts";
import { describeUnless } from "../../support/servers/suite.ts";
import { tempDirectory } from "../../support/temp.ts";
import { eventually } from "../../support/time.ts";
import { samplesOf, startWorkers } from "../../support/workers.ts";

const PORTS = ["--port", "0", "--resp-port", "0"];

/** Each worker answers both protocols, with IDs of its own node. */
async function expectBothProtocols(server, httpOptions, redisOptions) {
  expect(server.nodeOf(1)).not.toBe(server.nodeOf(2));
  for (const worker of [1, 2]) {
    await server.through(worker, async () => {
      const client = createClient({ urls: server.url, attemptTimeoutMs: 30_000, timeoutMs: 60_000, ...httpOptions });
      expect(nodeOf(await client.next())).toBe(server.nodeOf(worker));
      await client.close();
      const redis = await createRedisClient(redisOptions).connect();
      expect(nodeOf(await redis.sendCommand(["NEXT"]))).toBe(server.nodeOf(worker));
      await redis.close();
    });
  }
}

/** Requests on a connection that stays with one worker. */
async function connectionTo(server, worker) {
  const agent = new Agent({ keepAlive: true, maxSockets: 1 });
  onTestFinished(() => agent.destroy());
  await server.through(worker, () => call(server.url, "/healthz", { agent }));
  return (path) => call(server.url, path, { agent });
}

test("they share ports that were asked for as 0", async () => {
  const server = await startWorkers(PORTS);
  await expectBothProtocols(server, {}, { url: server.respUrl });
});

test("they share Unix sockets, whose files outlast a worker and go with the server", async () => {
  const directory = tempDirectory();
  const [socket, path] = [join(directory, "http"), join(directory, "resp")];
  const args = ["--socket", socket, "--resp-socket", path];
  await (await startWorkers(args)).stop("SIGKILL");

  const server = await startWorkers(args);
  process.kill(server.pidOf(1), "SIGTERM");
  await server.started(3);
  await expectBothProtocols(server, {}, { socket: { path } });
  await server.stop();
  expect([socket, path].filter(existsSync)).toEqual([]);
});

describeUnless(findProgram("openssl") ? undefined : "openssl", "TLS", () => {
  test("and the token reach every worker, even a replacement after their files have gone", async () => {
    const sandbox = openSandbox();
    onTestFinished(sandbox.clear);
    const { certFile, keyFile } = await makeCertificate(sandbox);
    const [ca, tokenFile] = [readFileSync(certFile), join(sandbox.directory, "token")];
    writeFileSync(tokenFile, TOKEN);
    const server = await startWorkers([
      ...PORTS,
      "--tls-cert",
      certFile,
      "--tls-key",
      keyFile,
      "--token-file",
      tokenFile,
    ]);
    for (const file of [certFile, keyFile, tokenFile]) rmSync(file);
    process.kill(server.pidOf(2), "SIGKILL");
    await server.started(3);

    const redisOptions = { url: server.respUrl, password: TOKEN, socket: { tls: true, ca } };
    await expectBothProtocols(server, { ca, token: TOKEN }, redisOptions);
    const stranger = createClient({ urls: server.url, ca, attemptTimeoutMs: 30_000, timeoutMs: 60_000 });
    await expect(server.through(2, () => stranger.next())).rejects.toMatchObject({ code: "UNAUTHORIZED" });
  });
});

test("the keys reach every worker, even a replacement after their file has gone, and never the log", async () => {
  const [keyFile, key, old] = [join(tempDirectory(), "key"), "f0".repeat(32), hex(countingKey())];
  writeFileSync(keyFile, `${key}\n${old}\n`);
  const server = await startWorkers([...PORTS, "--key-file", keyFile, "--log-requests"]);
  rmSync(keyFile);
  process.kill(server.pidOf(2), "SIGKILL");
  await server.started(3);
  for (const worker of [1, 2]) {
    await server.through(worker, async () => {
      const { json } = await call(server.url, `/v1/encode?prefix=order&ids=${ID}`);
      expect(json.tokens).toEqual([createTokens({ prefix: "order", key }).encode(ID)]);
      expect(await exchange(server.respUrl, `DECODE order ${ORDER}\r\n`)).toBe(`*1\r\n$18\r\n${ID}\r\n`);
    });
  }
  await server.stop();
  expect(server.events("request")).toHaveLength(4);
  expect(server.log.join()).not.toMatch(new RegExp([key, old, ID, ORDER].join("|")));
});

test("/metrics has the totals whichever worker answers, and keeps those of a worker that died", async () => {
  const server = await startWorkers();
  const [first, second] = [await connectionTo(server, 1), await connectionTo(server, 2)];
  await first("/v1/ids?count=30&format=ulid");
  await second("/v1/ids?count=12&format=ulid");
  const expected = {
    'graupel_ids_total{format="ulid"}': 42,
    'graupel_node{worker="1"}': server.nodeOf(1),
    'graupel_node{worker="2"}': server.nodeOf(2),
    'graupel_connections{protocol="http"}': 2,
    graupel_ready: 1,
    graupel_claims_total: 2,
    graupel_workers_up: 2,
    graupel_worker_restarts_total: 0,
  };
  for (const ask of [first, second]) {
    await eventually(async () => expect(samplesOf((await ask("/metrics")).text)).toMatchObject(expected));
  }

  const before = await server.scrape();
  process.kill(server.pidOf(1), "SIGKILL");
  await server.started(3);
  await second("/v1/ids?count=8&format=ulid");
  await eventually(async () => expect((await server.scrape())['graupel_ids_total{format="ulid"}']).toBe(50));
  const after = await server.scrape();
  const counters = Object.keys(before).filter((series) => /_(total|bucket|sum|count)\b/.test(series));
  expect(counters.filter((series) => !(after[series] >= before[series]))).toEqual([]);
  expect(after).toMatchObject({ graupel_worker_restarts_total: 1, 'graupel_events_total{level="warn"}': 1 });
  await eventually(async () => expect((await server.scrape())['graupel_node{worker="1"}']).toBe(server.nodeOf(1)));
});

test("/metrics has every series of a single process, and a gauge is added up only where that means something", async () => {
  const alone = samplesOf(
    (await (await serve({ reserveMs: 60_000, sequences: { s: "block" } })).call("/metrics")).text,
  );
  const server = await startWorkers(["--port", "0", "--sequences", "s=block"]);
  await eventually(async () => {
    const totals = await server.scrape();
    expect(Object.keys(alone).filter((series) => !(series in totals))).toEqual(["graupel_node"]);
    for (const series of Object.keys(alone).filter((name) => /build_info|ready|pool_nodes|layout_end/.test(name))) {
      expect(totals[series], series).toBe(alone[series]);
    }
    expect(totals.graupel_grant_left_seconds).toBeLessThanOrEqual(61);
    expect(totals.graupel_pool_free_nodes).toBeLessThan(totals.graupel_pool_nodes);
  });
});

test("a frozen worker holds up no scrape, and shows as down", async () => {
  const server = await startWorkers();
  const totals = await server.through(1, server.scrape);
  expect(totals.graupel_workers).toBe(2);
  expect(totals.graupel_workers_up).toBeLessThan(2);
  expect(totals).not.toHaveProperty('graupel_node{worker="2"}');
});

test("a strict sequence is in order across workers, and a block sequence gives each a block", async () => {
  const server = await startWorkers(["--port", "0", "--sequences", "strict=strict,block=block"]);
  const [first, second] = [await connectionTo(server, 1), await connectionTo(server, 2)];
  const draw = async (name) => {
    const values = [];
    for (const ask of [first, second, first, second])
      values.push(Number((await ask(`/v1/sequences/${name}/id`)).json.id));
    return values;
  };
  expect(await draw("strict")).toEqual([1, 2, 3, 4]);
  expect(new Set(await draw("block")).size).toBe(4);
});

test("--max-new-scopes is for the whole server, and a replacement brings no more", async () => {
  const server = await startWorkers(["--port", "0", "--sequences", "s=strict", "--max-new-scopes", "2"]);
  const start = (worker, scope) => server.through(worker, () => call(server.url, `/v1/sequences/s/id?scope=${scope}`));
  expect((await start(1, "a")).status).toBe(200);
  expect((await start(2, "a")).status).toBe(200);
  expect((await start(2, "b")).status).toBe(200);
  expect((await start(1, "c")).json.code).toBe("LIMIT_EXCEEDED");

  process.kill(server.pidOf(2), "SIGKILL");
  await server.started(3);
  expect((await start(2, "c")).json.code).toBe("LIMIT_EXCEEDED");
});

test("--max-connections is for each worker", async () => {
  const server = await startWorkers([...PORTS, "--max-connections", "1"]);
  const ping = async () => {
    const peer = await dial(server.respUrl);
    peer.socket.write("PING\r\n");
    await eventually(() => expect(peer.text !== "" || peer.socket.closed).toBe(true));
    return peer.text;
  };
  expect(await server.through(1, ping)).toBe("+PONG\r\n");
  expect(await server.through(2, ping)).toBe("+PONG\r\n");
  expect(await ping()).not.toBe("+PONG\r\n");
});

test("--log-requests names the worker", async () => {
  const server = await startWorkers(["--port", "0", "--log-requests"]);
  await server.through(2, () => call(server.url, "/v1/id"));
  await eventually(() => expect(server.events("request")).toMatchObject([{ worker: 2, message: "GET /v1/id 200" }]));
});

test("a log that nobody reads stops neither the workers nor the primary", async () => {
  const server = await startWorkers(["--port", "0", "--log-requests"]);
  // Starting or ending a process that shared its file could switch that to blocking writes.
  process.kill(server.pidOf(2), "SIGTERM");
  await server.started(3);
  const ask = await connectionTo(server, 1);
  server.child.stderr.pause();
  try {
    for (let count = 0; count < 300; count++) await ask(`/${"x".repeat(8000)}`);
    expect((await ask("/metrics")).status).toBe(200);
  } finally {
    server.child.stderr.resume();
  }
});

test("a sum of fractions does not fall by a rounding when a worker's share moves to those that have ended", async () => {
  const totals = new Totals(3);
  for (const [index, seconds] of [0.1, 0.2, 0.3].entries()) {
    const registry = new Registry();
    new Counter({ name: "cpu_seconds_total", help: "CPU.", registers: [registry] }).inc(seconds);
    totals.add(index + 1, () => registry.getMetricsAsJSON());
  }
  const scrape = async () => samplesOf(await totals.scrape()).cpu_seconds_total;
  const before = await scrape();
  totals.retire(1);
  expect(before).toBeCloseTo(0.6);
  expect(await scrape()).toBe(before);
});
