// `graupel serve` as a real process, and the ways in which a server starts and ends.

import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createClient as createRedisClient } from "redis";
import { expect, onTestFinished, test, vi } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { openServer } from "../../src/server/index.ts";
import { memoryStore } from "../../src/stores/memory.ts";
import { graupel } from "../support/cli.ts";
import { refusal } from "../support/errors.ts";
import { fakeStore, holdCalls } from "../support/fake-store.ts";
import { BEARER, call, dial, serve, TOKEN } from "../support/serve.ts";
import { makeCertificate } from "../support/servers/certificate.ts";
import { findProgram, openSandbox } from "../support/servers/processes.ts";
import { describeUnless } from "../support/servers/suite.ts";
import { startSidecar } from "../support/sidecar.ts";
import { tempDirectory } from "../support/temp.ts";

async function start(store, args, env) {
  const sidecar = await startSidecar(["--store", store, "--create", ...args], env);
  onTestFinished(() => sidecar.stop("SIGKILL"));
  return sidecar;
}

test("it logs JSON lines, none for a request, and on SIGTERM hands its node back and exits with 0", async () => {
  const store = tempDirectory();
  const { url, log, stop } = await start(store, ["--port", "0", "--reserve-ms", "60000"], { GRAUPEL_TOKEN: TOKEN });
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:/);
  expect((await call(url, "/v1/id")).status).toBe(401);
  const nodes = async () => JSON.parse((await graupel(["nodes", "--store", store, "--json"])).stdout);
  const served = (await call(url, "/v1/nodes", { headers: BEARER })).json;
  expect({ ...served, now: 0 }).toEqual({ ...(await nodes()), now: 0 });

  expect(await stop()).toBe(0);
  expect(log.map((line) => JSON.parse(line).type)).toEqual(["listening", "claimed", "draining", "closed"]);
  expect((await nodes()).nodes).toMatchObject([{ state: "closed" }]);
});

test.each([
  [["--port", "0"], /needs --store/],
  [["--store", "memory:", "--host", "0.0.0.0"], /--allow-anonymous/],
  [["--store", "memory:", "--tls-key", "key.pem"], /go together/],
  [["--store", "memory:", "--sequences", "a=block,a=strict"], /twice/],
])("serve %j is misuse", async (args, message) => {
  expect(await graupel(["serve", ...args])).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
});

/** What the kubelet sets in every pod of a namespace, for a Service with this name. */
function serviceLinks(name, port) {
  const [host, url] = ["192.0.2.1", `tcp://192.0.2.1:${port}`];
  const link = { "": url, _PROTO: "tcp", _PORT: `${port}`, _ADDR: host };
  return {
    ...{ [`${name}_SERVICE_HOST`]: host, [`${name}_SERVICE_PORT`]: `${port}`, [`${name}_PORT`]: url },
    ...Object.fromEntries(Object.entries(link).map(([end, value]) => [`${name}_PORT_${port}_TCP${end}`, value])),
  };
}

test.each(["1", "2"])(
  "the variables of Kubernetes Services are not taken for settings, with --workers %s",
  async (count) => {
    const socket = join(tempDirectory(), "http");
    const env = Object.assign(...["GRAUPEL", "GRAUPEL_RESP", "GRAUPEL_STORE"].map((name) => serviceLinks(name, 7669)));
    const { url, respUrl, stop } = await start(tempDirectory(), ["--socket", socket, "--workers", count], env);
    expect({ url, respUrl }).toEqual({ url: `unix:${socket}`, respUrl: undefined });
    await stop();
  },
);

test("a port's variable is still read, and a Service's address is still refused as a flag", async () => {
  const { respUrl } = await start(tempDirectory(), [], { GRAUPEL_PORT: "0", GRAUPEL_RESP_PORT: "0" });
  expect(respUrl).toMatch(/^redis:/);
  expect((await graupel(["serve", "--store", "memory:", "--port", "tcp://127.0.0.1:7669"])).status).toBe(2);
});

test("closing fails /readyz first, answers the calls under way, and only then closes the lease", async () => {
  const store = fakeStore();
  const server = await serve({ store, create: true, neverUsed: true, sequences: { t: "strict" }, drainMs: 1000 });
  const idle = await dial(server.respUrl);
  const release = holdCalls(store);
  const slow = server.call("/v1/sequences/t/id");
  const closing = server.close();
  const [ready, id] = await Promise.all([server.call("/readyz"), server.call("/v1/id")]);
  expect([ready.status, id.status, id.headers.connection]).toEqual([503, 200, "close"]);

  await idle.closed;
  release();
  expect((await slow).json).toEqual({ id: "1" });
  await closing;
  expect((await store.list("default/node/"))[0].value).toContain(`"closed"`);
});

test("a port that is taken is named, and costs no node", async () => {
  const store = memoryStore();
  const respPort = Number(new URL((await serve()).url).port);
  await expect(openServer({ store, port: 0, respPort })).rejects.toEqual(refusal("LISTEN_FAILED", `port ${respPort}`));
  expect((await store.list("default/node/"))[0].value).toContain(`"closed"`);
});

test("it serves on Unix sockets, takes over those of a killed server, and removes no other file", async () => {
  const directory = tempDirectory();
  const [socket, path, file] = ["http", "resp", "file"].map((name) => join(directory, name));
  const args = ["--socket", socket, "--resp-socket", path];
  await (await start(join(directory, "store"), args)).stop("SIGKILL");
  const { url } = await start(join(directory, "store"), args);
  const redis = await createRedisClient({ socket: { path } }).connect();
  expect(await createClient({ urls: url }).next()).toBeLessThan(BigInt(await redis.sendCommand(["NEXT"])));
  await redis.close();

  writeFileSync(file, "mine");
  for (const taken of [socket, file]) await expect(serve({ socket: taken })).rejects.toEqual(refusal("LISTEN_FAILED"));
  expect(readFileSync(file, "utf8")).toBe("mine");
});

describeUnless(findProgram("openssl") ? undefined : "openssl", "TLS", () => {
  test("covers both ports", async () => {
    const sandbox = openSandbox();
    onTestFinished(sandbox.clear);
    const { certFile, keyFile } = await makeCertificate(sandbox);
    const tokenFile = join(sandbox.directory, "token");
    writeFileSync(tokenFile, `\ufeff${TOKEN}\r\n`);
    const flags = [
      "--port",
      "0",
      "--resp-port",
      "0",
      "--tls-cert",
      certFile,
      "--tls-key",
      keyFile,
      "--token-file",
      tokenFile,
    ];
    const { url, respUrl } = await start(tempDirectory(), flags);
    const ca = readFileSync(certFile);
    const redis = await createRedisClient({ url: respUrl, password: TOKEN, socket: { tls: true, ca } }).connect();
    const patient = { urls: url, token: TOKEN, attemptTimeoutMs: 10_000 };
    expect(await createClient({ ...patient, ca }).next()).toBeLessThan(BigInt(await redis.sendCommand(["NEXT"])));
    await redis.close();
    const untrusting = createClient({ ...patient, timeoutMs: 1000 });
    await vi.waitFor(
      () => expect(untrusting.next()).rejects.toEqual(refusal("SERVER_UNAVAILABLE", /certificate/)),
      30_000,
    );
  });
});

test.each(["graupel", "graupel/client", "graupel/stores"])("loading %s loads no other package", (entry) => {
  const program = `require("${entry}"); console.log(Object.keys(require.cache).join("\\n"))`;
  const loaded = execFileSync(process.execPath, ["-e", program], { encoding: "utf8" });
  expect(loaded).toContain("dist");
  expect(loaded).not.toContain("node_modules");
});
