import { join } from "node:path";
import { Cluster, Redis } from "ioredis";
import { createClient, createClientPool, createCluster, RESP_TYPES } from "redis";
import { describe, expect, onTestFinished, test } from "vitest";
import { redisStore } from "../../src/stores/redis/index.ts";
import { refusal } from "../support/errors.ts";
import { describeServer, testServer } from "../support/servers/suite.ts";
import {
  closing,
  failureOf,
  faultsOf,
  open,
  PASSWORD,
  PATIENT,
  proxyTo,
  runWithStore,
  testConformance,
  withLogin,
} from "../support/stores.ts";
import { tempDirectory } from "../support/temp.ts";
import { eventually } from "../support/time.ts";

const CLIENTS = {
  redis: (url) => createClient({ url }),
  "redis, answering in buffers and maps": (url) =>
    createClient({ url, commandOptions: { typeMapping: { [RESP_TYPES.BLOB_STRING]: Buffer, [RESP_TYPES.MAP]: Map } } }),
  ioredis: (url) => new Redis(url, { lazyConnect: true }),
};

describeServer("redis", "redis", (server) => {
  async function command(...args) {
    const client = await createClient({ url: server().url }).connect();
    return client.sendCommand(args).finally(() => client.destroy());
  }

  async function configure(settings) {
    onTestFinished(() => server().restart());
    for (const setting of Object.entries(settings)) await command("CONFIG", "SET", ...setting);
  }

  describe.each(Object.keys(CLIENTS))("from a client of %s", (name) => {
    testConformance(() => redisStore(CLIENTS[name](server().url), PATIENT));

    test("a swap whose reply is lost is not resent, and the store reconnects", async () => {
      const proxy = await proxyTo(await server().freshUrl());
      const store = closing(redisStore(CLIENTS[name](proxy.url), PATIENT));
      await store.swap("a", undefined, "x");
      void proxy.dropReply();
      await expect(store.swap("a", "x", "y")).rejects.toEqual(refusal("STORE_UNAVAILABLE"));
      expect(await store.get("a")).toBe("y");
      await store.close();
      await eventually(() => expect(proxy.connections()).toBe(0));
    });

    test("a database that does not exist is refused, and database 0 is not used in its place", async () => {
      const store = closing(redisStore(CLIENTS[name](`${server().url}/5000`), PATIENT));
      await expect(store.swap("a", undefined, "x")).rejects.toEqual(refusal("INVALID_URL", /database number/));
    });
  });

  test("a swap stays out of the client's open MULTI, and closing the store leaves the client open", async () => {
    const client = new Redis(await server().freshUrl());
    onTestFinished(() => client.disconnect());
    await client.multi({ pipeline: false });
    const store = redisStore(client, PATIENT);
    expect(await store.swap("a", undefined, "x")).toBe(true);
    await store.close();
    await client.discard();
    expect(await client.hget("graupel:values", "a")).toBe("x");
  });

  test("a pool is refused, and so is a cluster's client that names no server", async () => {
    expect(() => redisStore(createClientPool())).toThrow(refusal("INVALID_ARGUMENT", /pool/));
    for (const client of [new Cluster([], { lazyConnect: true }), createCluster({ rootNodes: [] })]) {
      const use = async () => closing(redisStore(client)).get("a");
      await expect(use()).rejects.toEqual(refusal("INVALID_ARGUMENT", /cluster/));
    }
  });

  test.each([
    ["redis", "createClient({ url })"],
    ["ioredis", "new Redis(url, { lazyConnect: true })"],
    ["ioredis with a connector of its own", "new Redis({ port: 0, Connector, lazyConnect: true })"],
  ])("a process ends by itself with an open store from a client of %s", async (_, client) => {
    const body = `import { connect } from "node:net";
      import { redisStore } from "graupel/stores/redis";
      import { AbstractConnector, Redis } from "ioredis";
      import { createClient } from "redis";
      const url = process.argv[1];
      class Connector extends AbstractConnector {
        async connect() { return (this.stream = connect(${server().port}, "127.0.0.1")); }
      }
      console.log(await redisStore(${client}, { timeoutMs: 60_000 }).get("absent"));`;
    expect(await runWithStore(server().url, body)).toEqual({ stdout: "undefined\n", stderr: "" });
  });

  test("a client of ioredis on a Unix socket leads to its server", async () => {
    const path = join(tempDirectory(), "redis.sock");
    const { url } = await testServer("redis", { args: ["--unixsocket", path] });
    await (await open(url)).swap("a", undefined, "x");
    expect(await closing(redisStore(new Redis({ path, lazyConnect: true }), PATIENT)).get("a")).toBe("x");
  });

  test.each([
    [{ appendonly: "no" }, /appendonly is no.*appendonly yes/, "warn"],
    [{ appendfsync: "everysec" }, /appendfsync is everysec.*appendfsync always/, "warn"],
    [{ "no-appendfsync-on-rewrite": "yes" }, /no-appendfsync-on-rewrite/, "warn"],
    [{ maxmemory: "1gb", "maxmemory-policy": "allkeys-lru" }, /allkeys-lru.*noeviction/, "danger"],
  ])("a server with %j refuses an unguarded swap, unless allowed", async (settings, message, level) => {
    await configure(settings);
    const url = await server().freshUrl();
    const store = await open(url);
    await expect(store.swap("a", undefined, "x")).rejects.toEqual(refusal("STORE_NOT_DURABLE", message));
    expect(await faultsOf(store)).toEqual([expect.objectContaining({ level })]);
    expect(await (await open(url, { allowDataLoss: true })).swap("a", undefined, "x")).toBe(true);
  });

  test("durability is checked again after a reconnect, and a remedy takes effect at once", async () => {
    const store = await open(await server().freshUrl());
    await store.swap("a", undefined, "x");
    await server().restart(["--appendfsync", "no"]);
    await store.get("a");
    await expect(store.swap("a", "x", "y")).rejects.toEqual(refusal("STORE_NOT_DURABLE"));
    await configure({ appendfsync: "always" });
    expect(await store.swap("a", "x", "y")).toBe(true);
  });

  test("the documented rights suffice, and without CONFIG GET durability is not assumed", async () => {
    const rights = "~graupel:* +eval +hget +hmget +hset +zadd +zrangebylex +time +info +select +config|get";
    await command("ACL", "SETUSER", "minter", "on", `>${PASSWORD}`, ...rights.split(" "));
    const url = withLogin(await server().freshUrl(), "minter", PASSWORD);
    const store = await open(url);
    expect([await store.swap("a", undefined, "x"), await store.get("a")]).toEqual([true, "x"]);
    expect([await store.list(""), await store.now()]).toEqual([[{ key: "a", value: "x" }], expect.any(Number)]);
    const guard = { term: (await store.term(undefined)).id, entry: { key: "a", value: "x" } };
    expect(await store.swap("b", undefined, "x", { guard })).toBe(true);
    expect(await failureOf((await open(url, { prefix: "other" })).get("a"))).toEqual(refusal("STORE_DENIED"));

    await command("ACL", "SETUSER", "minter", "-config|get");
    expect(await failureOf((await open(url)).swap("a", "x", "y"))).toEqual(refusal("STORE_NOT_DURABLE", /CONFIG GET/));
  });

  test("a replica is not even read, and its primary reports it", async () => {
    await configure({ "repl-diskless-sync-delay": "0" });
    const replica = await testServer("redis", { args: ["--replicaof", "127.0.0.1", `${server().port}`] });
    const [primary, store] = [await open(server().url), await open(replica.url, { allowDataLoss: true })];
    await eventually(() => expect(store.get("a")).rejects.toEqual(refusal("STORE_UNAVAILABLE", /replica/)));
    await eventually(async () =>
      expect(await primary.diagnose()).toContainEqual({
        level: "warn",
        subject: "replication",
        message: "This primary has 1 asynchronous replica.",
        remedy: expect.stringContaining("graupel init --replicas N"),
      }),
    );
  });

  test("a full server, and another's data under our key, each get their own error", async () => {
    await command("SET", "taken:values", "text");
    await expect((await open(server().url, { prefix: "taken" })).get("a")).rejects.toEqual(refusal("STORE_DAMAGED"));
    await configure({ maxmemory: "1" });
    await expect((await open(server().url)).swap("a", undefined, "x")).rejects.toEqual(refusal("STORE_FULL"));
  });

  test("lists of one prefix share requests, yet none is older than its call", async () => {
    const proxy = await proxyTo(await server().freshUrl());
    const store = await open(proxy.url);
    await store.get("a");
    await command("CONFIG", "RESETSTAT");
    proxy.delay(200);
    const early = store.list("");
    await eventually(async () => expect(await command("INFO", "commandstats")).toContain("zrangebylex"));
    await (await open(proxy.url.replace(`:${proxy.port}`, `:${server().port}`))).swap("a", undefined, "x");
    const late = await Promise.all(Array.from({ length: 100 }, () => store.list("")));
    expect([await early, ...late]).toEqual([[], ...Array(100).fill([{ key: "a", value: "x" }])]);
    expect(await command("INFO", "commandstats")).toContain("zrangebylex:calls=2,");
  });

  test("a server that is still loading its file is unavailable, and not taken for one that keeps none", async () => {
    const own = await testServer("redis");
    const store = await open(own.url);
    const filler = closing(new Redis(own.url), () => filler.disconnect()).on("error", () => {});
    await filler.mset(Object.fromEntries(Array.from({ length: 200 }, (_, n) => [n, `${Math.random()}`.repeat(100)])));
    await filler.bgrewriteaof();
    await eventually(async () => expect(await filler.info("persistence")).toMatch(/aof_rewrite_in_progress:0/));
    filler.disconnect();

    const restarted = own.restart(["--key-load-delay", "10000", "--loading-process-events-interval-bytes", "1024"]);
    await eventually(() =>
      expect(store.swap("a", undefined, "x")).rejects.toEqual(refusal("STORE_UNAVAILABLE", /loading/)),
    );
    await restarted;
    expect(await store.swap("b", undefined, "x")).toBe(true);
  });
});
