import { Redis } from "ioredis";
import { createSentinel } from "redis";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { systemRuntime } from "../../../src/core/runtime.ts";
import { openStore } from "../../../src/stores/open.ts";
import { redisStore } from "../../../src/stores/redis/index.ts";
import { refusal } from "../../support/errors.ts";
import { freePort } from "../../support/servers/ports.ts";
import { command, forbidDemotion, infoField } from "../../support/servers/redis-admin.ts";
import { MASTER_NAME, missingSentinelProgram, startSentinels } from "../../support/servers/redis-sentinel.ts";
import { describeUnless } from "../../support/servers/suite.ts";
import { startServer } from "../../support/servers.ts";
import { closing, failureOf, open, PASSWORD, PATIENT, proxyTo, runWithStore } from "../../support/stores.ts";
import { eventually } from "../../support/time.ts";
import { attach, recordTerm, startRedis } from "./support.ts";

const nodesOf = (members) => members.map(({ port }) => ({ host: "127.0.0.1", port }));
const hostsOf = (members) => members.map(({ port }) => `127.0.0.1:${port}`).join(",");
const urlOf = (members) => `redis+sentinel://${hostsOf(members)}/${MASTER_NAME}`;

async function watch(primary, count, settings) {
  const sentinels = await startSentinels(primary.port, count, settings);
  onTestFinished(sentinels.stop);
  return sentinels;
}

/** Each server says who it is, in a key that the other does not get. The old primary stays one for good. */
async function startPair() {
  const [old, next] = await Promise.all([startRedis(), startRedis("--replica-read-only", "no")]);
  await attach(next, old);
  await command(old.port, "HSET", "graupel:values", "who", "old");
  await eventually(async () => expect(await command(next.port, "HGET", "graupel:values", "who")).toBe("old"));
  await command(next.port, "HSET", "graupel:values", "who", "next");
  await forbidDemotion(old.port);
  return { old, next };
}

const reaches = (store, who) => eventually(async () => expect(await store.get("who")).toBe(who));

describeUnless(missingSentinelProgram(), "under Sentinel", () => {
  test("a URL and the client of either driver leave an old primary that still takes writes", async () => {
    const { old, next } = await startPair();
    const { members, failOver } = await watch(old, 3);
    const stores = [
      urlOf(members),
      new Redis({ sentinels: nodesOf(members), name: MASTER_NAME, lazyConnect: true }),
      createSentinel({ sentinelRootNodes: nodesOf(members), name: MASTER_NAME }),
    ].map((source) => closing(redisStore(source, PATIENT)));
    const term = await recordTerm(stores[0]);
    for (const store of stores) expect(await store.get("who")).toBe("old");
    await failOver(next.port);
    for (const store of stores) {
      await reaches(store, "next");
      expect(await store.swap("a", undefined, "x", { guard: { term: term.id } })).toBe(false);
      expect((await store.term(term.id)).continues).toBe(false);
    }
    expect(await infoField(old.port, "role")).toBe("master");

    await Promise.all(stores.map((store) => store.close()));
    for (const { port } of members) {
      await eventually(async () => expect(await command(port, "CLIENT", "LIST")).not.toMatch(/sub=2/));
    }
  });

  test("the announcement alone moves a store, and so does asking alone", async () => {
    const { old, next } = await startPair();
    const deaf = `user deaf on nopass +@all -subscribe`;
    const { members, failOver } = await watch(old, 1, () => [deaf]);
    // With the timers of this store stopped, it never asks again by itself.
    const timers = vi.spyOn(systemRuntime, "setTimer").mockReturnValue(() => {});
    onTestFinished(() => timers.mockRestore());
    const listening = await open(urlOf(members));
    await reaches(listening, "old");
    timers.mockRestore();
    const asking = await open(urlOf(members), { sentinelUsername: "deaf", sentinelPassword: "any" });
    await reaches(asking, "old");
    await failOver(next.port);
    await reaches(listening, "next");
    await reaches(asking, "next");
  });

  test("a sentinel that is behind is not believed, even when it is the only one left", async () => {
    const { old, next } = await startPair();
    const current = await watch(old, 1);
    // It cannot listen to the other sentinel or change a server, so it never hears of the failover and cannot undo it.
    const deaf = ["subscribe", "slaveof", "replicaof"].map(
      (name) => `sentinel rename-command ${MASTER_NAME} ${name} echo`,
    );
    const [behind] = (await watch(old, 1, () => deaf)).members;
    await current.failOver(next.port);
    expect(await (await open(urlOf([behind]))).get("who")).toBe("old");
    const store = await open(urlOf([behind, ...current.members]));
    await reaches(store, "next");
    await current.stop();
    await command(next.port, "CLIENT", "KILL", "TYPE", "normal");
    expect(await store.get("who")).toBe("next");
  });

  test("a store whose sentinel went silent connects to it again, and learns what it missed", async () => {
    const { old, next } = await startPair();
    const { members, failOver } = await watch(old, 1);
    const proxy = await proxyTo(urlOf(members));
    const store = await open(proxy.url, { timeoutMs: 500 });
    await reaches(store, "old");
    proxy.blackhole();
    await failOver(next.port);
    await reaches(store, "old");
    proxy.restore();
    await reaches(store, "next");
  });
});

describeUnless(missingSentinelProgram(), "with a password for the server and another for its sentinels", () => {
  const SENTINEL_PASSWORD = "hunter2-too";
  const login = `:${encodeURIComponent(PASSWORD)}@`;
  let [server, sentinels, hosts, tlsPort] = [];
  beforeAll(async () => {
    server = await startServer("redis", { password: PASSWORD, tls: "DNS:localhost" });
    const { certFile, keyFile } = server.certificate;
    tlsPort = await freePort();
    const tls = [`tls-port ${tlsPort}`, `tls-cert-file ${certFile}`, `tls-key-file ${keyFile}`, "tls-auth-clients no"];
    sentinels = await startSentinels(server.port, 2, (n) => [
      `requirepass ${SENTINEL_PASSWORD}`,
      ...(n === 0 ? [...tls, `sentinel monitor secure 127.0.0.1 ${new URL(server.url).port} 1`] : []),
    ]);
    hosts = hostsOf([{ port: await freePort() }, ...sentinels.members]);
    const store = redisStore(`redis://${login}127.0.0.1:${server.port}/2`, PATIENT);
    await store.swap("database", undefined, "2").finally(() => store.close());
  });
  afterAll(() => Promise.all([server?.stop(), sentinels?.stop()]));

  test.each([
    "redis+sentinel://LOGIN/orders/2?sentinelPassword=SECRET",
    "redis+sentinel://LOGIN?master=orders&db=2&sentinel_username=default&sentinel_password=SECRET",
    "redis-sentinel://LOGIN/2?sentinelMasterId=orders&sentinelPassword=SECRET",
    "redis-sentinel://LOGIN/2?sentinelPassword=SECRET#orders",
  ])("%s leads to its database, though the first sentinel is down", async (form) => {
    const url = form.replace("LOGIN", login + hosts).replace("SECRET", SENTINEL_PASSWORD);
    const store = closing(await openStore(url.replace("?", `?timeoutMs=${PATIENT.timeoutMs}&`)));
    expect(await store.get("database")).toBe("2");
  });

  test("the client of either driver brings its logins, its database and its map of addresses", async () => {
    const [nodes, name] = [nodesOf(sentinels.members), MASTER_NAME];
    const proxy = await proxyTo(`redis://127.0.0.1:${server.port}`);
    const map = { [`127.0.0.1:${server.port}`]: { host: "127.0.0.1", port: proxy.port } };
    const logins = { password: PASSWORD, sentinelPassword: SENTINEL_PASSWORD };
    for (const client of [
      new Redis({ sentinels: nodes, name, ...logins, db: 2, natMap: map, lazyConnect: true }),
      createSentinel({
        sentinelRootNodes: nodes,
        name,
        nodeAddressMap: map,
        nodeClientOptions: { password: PASSWORD, database: 2 },
        sentinelClientOptions: { password: SENTINEL_PASSWORD },
      }),
    ]) {
      expect(await closing(redisStore(client, PATIENT)).get("database")).toBe("2");
    }
    expect(proxy.connections()).toBe(2);
  });

  test("over TLS, a primary that is named by address needs a certificate for it or for a host of the URL", async () => {
    const parameters = { sentinelPassword: SENTINEL_PASSWORD, tlsCa: server.certificate.certFile };
    const store = await open(`rediss+sentinel://${login}localhost:${tlsPort}/secure/2`, parameters);
    expect(await store.get("database")).toBe("2");
    const byAddress = await open(`rediss+sentinel://${login}${hostsOf([sentinels.members[0]])}/secure`, {
      ...parameters,
      sentinelTls: false,
    });
    expect(await failureOf(byAddress.get("a"))).toEqual(refusal("STORE_DENIED", /altnames/));
  });

  test("a wrong login or name is told apart, and no password is shown", async () => {
    const failure = async (url, sentinelPassword) => failureOf((await open(url, { sentinelPassword })).get("a"));
    const url = `redis+sentinel://${login}${hosts}/${MASTER_NAME}`;
    expect(await failure(url, "hunter22")).toEqual(refusal("STORE_DENIED", /sentinelPassword/));
    expect(await failure(url, "")).toEqual(refusal("STORE_DENIED", /sentinelPassword/));
    const wrong = url.replace("hunter2", "hunter22");
    expect(await failure(wrong, SENTINEL_PASSWORD)).toEqual(refusal("STORE_DENIED", /Check the user/));
    expect(await failure(`${url}2`, SENTINEL_PASSWORD)).toEqual(refusal("STORE_UNAVAILABLE", /named "orders2"/));
  });

  test("a process ends by itself, with one sentinel down and one frozen", async () => {
    const { process } = sentinels.members[1];
    process.signal("SIGSTOP");
    onTestFinished(() => process.signal("SIGCONT"));
    const url = `redis+sentinel://${login}${hosts}/orders/2?sentinelPassword=${SENTINEL_PASSWORD}&timeoutMs=60000`;
    expect(await runWithStore(url, `console.log(await store.get("database"))`)).toEqual({ stdout: "2\n", stderr: "" });
  });
});
