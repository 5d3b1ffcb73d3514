import { Cluster, Redis } from "ioredis";
import { createClient, createCluster } from "redis";
import { afterAll, beforeAll, expect, test } from "vitest";
import { redisStore } from "../../../src/stores/redis/index.ts";
import { refusal } from "../../support/errors.ts";
import { freePort } from "../../support/servers/ports.ts";
import { command, PROMPT_SYNC, replicaCaughtUp, waitUntil } from "../../support/servers/redis-admin.ts";
import { describeUnless } from "../../support/servers/suite.ts";
import { missingProgram, startServer } from "../../support/servers.ts";
import { closing, failureOf, open, PATIENT, runWithStore, withLogin } from "../../support/stores.ts";
import { eventually } from "../../support/time.ts";
import { recordTerm, startRedis } from "./support.ts";

async function startNode() {
  const busPort = await freePort();
  const cluster = ["--cluster-enabled", "yes", "--cluster-port", `${busPort}`, "--cluster-node-timeout", "600000"];
  const server = await startServer("redis", { args: [...PROMPT_SYNC, ...cluster] });
  const send = (...words) => command(server.port, ...words);
  return { ...server, busPort, send, id: await send("CLUSTER", "MYID") };
}

const everyNode = (nodes, what, holds) =>
  Promise.all(nodes.map((node) => waitUntil(what, async () => holds(await node.send("CLUSTER", "NODES"), node))));

// The tests share one cluster, and the last of them ends its first primary.
describeUnless(missingProgram("redis"), "in a Redis Cluster", () => {
  /** `owner` has every slot but one, which is `other`'s. */
  let [owner, other, replica, nodes] = [];
  beforeAll(async () => {
    nodes = await Promise.all([startNode(), startNode(), startNode()]);
    [owner, other, replica] = nodes;
    await owner.send("CLUSTER", "ADDSLOTSRANGE", 1, 16_383);
    await other.send("CLUSTER", "ADDSLOTS", 0);
    for (const [n, node] of nodes.entries()) await node.send("CLUSTER", "SET-CONFIG-EPOCH", n + 1);
    for (const [n, node] of nodes.entries()) {
      const { port, busPort } = nodes[(n + 1) % nodes.length];
      await node.send("CLUSTER", "MEET", "127.0.0.1", port, busPort);
    }
    await everyNode(nodes, "the nodes have met", (known) => nodes.every(({ id }) => known.includes(id)));
    await replica.send("CLUSTER", "REPLICATE", owner.id);
    await everyNode(nodes, "the cluster is up", async (known, node) => {
      return known.includes("slave") && /state:ok/.test(await node.send("CLUSTER", "INFO"));
    });
    await replicaCaughtUp(owner.port, replica.port);
  });
  afterAll(() => Promise.all((nodes ?? []).map((node) => node.stop())));

  const SOURCES = {
    "the URL of the node with the keys": () => owner.url,
    "the URL of another primary": () => other.url,
    "the URL of a replica": () => replica.url,
    "a URL of several nodes, the first down": async () =>
      `redis+cluster://127.0.0.1:${await freePort()},127.0.0.1:${other.port}`,
    "a cluster client of redis": () => createCluster({ rootNodes: [{ url: other.url }] }),
    "a cluster client of ioredis": () => new Cluster([{ host: "127.0.0.1", port: other.port }], { lazyConnect: true }),
    "a cluster client of ioredis, its first node down": async () =>
      new Cluster(
        [await freePort(), other.port].map((port) => ({ host: "127.0.0.1", port })),
        { lazyConnect: true },
      ),
    "a plain client of redis": () => createClient({ url: other.url }),
    "a plain client of ioredis": () => new Redis(other.url, { lazyConnect: true }),
  };

  test.each(Object.keys(SOURCES))("%s leads to the one store", async (name) => {
    const store = closing(redisStore(await SOURCES[name](), PATIENT));
    const key = name.replace(/\W/g, "-");
    const guard = { term: (await store.term(undefined)).id };
    expect(await store.swap(key, undefined, "x", { guard, replicas: 1 })).toBe(true);
    expect(await store.list(key)).toEqual([{ key, value: "x" }]);
    expect(await owner.send("HGET", "{graupel}:values", key)).toBe("x");
  });

  test("keys that share a slot already keep their names", async () => {
    await owner.send("HSET", "app:{ids}:values", "a", "by its prefix");
    await owner.send("HSET", "{app}:graupel:values", "a", "by its client");
    expect(await (await open(other.url, { prefix: "app:{ids}" })).get("a")).toBe("by its prefix");
    for (const client of [
      new Redis(owner.url, { keyPrefix: "{app}:", lazyConnect: true }),
      new Cluster([other.url], { redisOptions: { keyPrefix: "{app}:" }, lazyConnect: true }),
      createClient({ url: other.url, keyPrefix: "{app}:" }),
      createCluster({ rootNodes: [{ url: other.url }], keyPrefix: "{app}:" }),
    ]) {
      expect(await closing(redisStore(client, PATIENT)).get("a")).toBe("by its client");
    }
  });

  test("a keyPrefix with no hash tag gets the same one as a URL's prefix", async () => {
    await (await open(other.url, { prefix: "shop:graupel" })).swap("a", undefined, "x");
    const client = new Cluster([other.url], { keyPrefix: "shop:", lazyConnect: true });
    expect(await closing(redisStore(client, PATIENT)).get("a")).toBe("x");
  });

  test("a store from before the server became a cluster is not taken for an empty one", async () => {
    await owner.send("ZADD", "early:keys", 0, "a");
    const store = await open(other.url, { prefix: "early" });
    await expect(store.get("a")).rejects.toEqual(refusal("STORE_DAMAGED", /early:values to \{early\}:values/));
  });

  test("the documented rights suffice", async () => {
    const rights = "~{mine}:* +eval +hget +hmget +hset +zadd +zrangebylex +time +info +config|get +wait +cluster|slots";
    for (const node of nodes) await node.send("ACL", "SETUSER", "app", "on", ">hunter2", ...rights.split(" "));
    const store = await open(withLogin(other.url, "app", "hunter2"), { prefix: "mine" });
    const guard = { term: (await recordTerm(store)).id };
    expect(await store.swap("a", undefined, "x", { guard, replicas: 1 })).toBe(true);
  });

  test("servers that are no cluster are refused as one", async () => {
    const store = await open((await startRedis()).url.replace("redis:", "redis+cluster:"));
    expect(await failureOf(store.get("a"))).toEqual(refusal("INVALID_URL", /not a cluster/));
  });

  test("a process ends by itself after a redirection", async () => {
    const ended = await runWithStore(`${other.url}?timeoutMs=60000`, `console.log(await store.get("absent"))`);
    expect(ended).toEqual({ stdout: "undefined\n", stderr: "" });
  });

  test.each([
    ["redis", "createCluster({ rootNodes: [{ url }] })"],
    ["ioredis", "new Cluster([url], { lazyConnect: true })"],
  ])("a process ends by itself with an open store from a cluster client of %s", async (_, client) => {
    const body = `import { redisStore } from "graupel/stores/redis";
      import { Cluster } from "ioredis";
      import { createCluster } from "redis";
      const url = process.argv[1];
      console.log(await redisStore(${client}, { timeoutMs: 60_000 }).get("absent"));`;
    expect(await runWithStore(other.url, body)).toEqual({ stdout: "undefined\n", stderr: "" });
  });

  test("a store follows its slot to another node, during the move and after it", async () => {
    const [store, idle] = [await open(owner.url, { prefix: "moving" }), await open(owner.url, { prefix: "moving" })];
    await store.swap("a", undefined, "x");
    await idle.get("a");
    const slot = await owner.send("CLUSTER", "KEYSLOT", "moving");
    await other.send("CLUSTER", "SETSLOT", slot, "IMPORTING", owner.id);
    await owner.send("CLUSTER", "SETSLOT", slot, "MIGRATING", other.id);
    await owner.send("MIGRATE", "127.0.0.1", other.port, "", 0, 60_000, "KEYS", "{moving}:values", "{moving}:keys");
    expect(await store.get("a")).toBe("x");
    expect(await store.swap("a", "x", "y")).toBe(true);
    for (const node of [other, owner]) await node.send("CLUSTER", "SETSLOT", slot, "NODE", other.id);
    expect(await store.swap("a", "y", "z")).toBe(true);
    await expect(idle.swap("a", "z", "last")).rejects.toEqual(refusal("STORE_UNAVAILABLE", /moving/));
    expect(await idle.swap("a", "z", "last")).toBe(true);
  });

  test("a store follows a failover, even of the one node that its URL names", async () => {
    const store = await open(owner.url);
    const term = await recordTerm(store);
    await replicaCaughtUp(owner.port, replica.port);
    await owner.kill();
    await replica.send("CLUSTER", "FAILOVER", "TAKEOVER");
    expect((await eventually(() => store.term(term.id))).continues).toBe(false);
    expect(await store.swap("after", undefined, "x", { guard: { term: term.id } })).toBe(false);
    expect(await store.get("meta")).toBe(term.id);
  });
});
