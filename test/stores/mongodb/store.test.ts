// What is particular to MongoDB, on one server. The shared tests of network stores run on it too.

import dns from "node:dns";
import { readFileSync } from "node:fs";
import { MongoClient } from "mongodb";
import { expect, onTestFinished, test, vi } from "vitest";
import { mongodbStore } from "../../../src/stores/mongodb/index.ts";
import { survey } from "../../../src/stores/mongodb/survey.ts";
import { refusal } from "../../support/errors.ts";
import { commandMongodb } from "../../support/servers/mongodb.ts";
import { describeServer } from "../../support/servers/suite.ts";
import {
  closing,
  failureOf,
  faultsOf,
  open,
  PASSWORD,
  PATIENT,
  runWithStore,
  withLogin,
} from "../../support/stores.ts";
import { eventually } from "../../support/time.ts";
import { CARELESS, clientOf, fakeRouter, finding, pauseJournal } from "./support.ts";

const storeOn = (client, options) => closing(mongodbStore(client, { ...PATIENT, ...options }));

describeServer(
  "mongodb",
  "a MongoDB with a password and TLS",
  (server) => {
    const root = (command, db) => commandMongodb({ port: server().port, password: PASSWORD }, command, db);

    /** An empty database, without TLS. */
    async function fresh() {
      const [url] = (await server().freshUrl()).split("?");
      const name = url.split("/").at(-1);
      return { url, name, run: (command) => root(command, name) };
    }

    async function failNext(command, data) {
      await root({ configureFailPoint: "failCommand", mode: { times: 1 }, data: { failCommands: [command], ...data } });
    }

    test("a URL and the application's client share records, and the client outlives the store", async () => {
      const { url } = await fresh();
      const client = clientOf(url, { raw: true, promoteValues: false, ignoreUndefined: true });
      const store = storeOn(client);
      await (await open(url)).swap("a", undefined, "x");
      expect(await store.swap("a", "x", "y")).toBe(true);
      expect(await store.list("")).toEqual([{ key: "a", value: "y" }]);
      await store.close();
      await expect(client.db().command({ ping: 1 })).resolves.toEqual({ ok: 1 });
    });

    test("a URL that is tuned for the application's own work is accepted", async () => {
      const store = await open((await fresh()).url, { ...CARELESS, readPreferenceTags: "dc:east", minPoolSize: 50 });
      expect(await store.swap("a", undefined, "x")).toBe(true);
    });

    test("a client that the application has closed stays closed", async () => {
      const client = clientOf((await fresh()).url);
      const store = storeOn(client);
      await store.get("a");
      await client.close();
      await expect(store.get("a")).rejects.toEqual(refusal("STORE_UNAVAILABLE", /close it only after the store/));
    });

    test.each([
      ["insert", undefined],
      ["update", "x"],
    ])("an %s is not acknowledged before it is in the journal, whatever the client sets", async (_, expected) => {
      const { url } = await fresh();
      await (await open(url)).swap(expected ? "a" : "b", undefined, "x");
      const store = storeOn(clientOf(url, CARELESS), { timeoutMs: 1000 });
      await eventually(() => store.get("a"));
      await pauseJournal({ port: server().port, password: PASSWORD });
      await expect(store.swap("a", expected, "y")).rejects.toEqual(refusal("STORE_UNAVAILABLE"));
    });

    test.each([
      ["insert", undefined],
      ["update", "x"],
    ])("an %s whose write concern fails rejects, though it was made", async (command, expected) => {
      const store = await open((await fresh()).url);
      if (expected) await store.swap("a", undefined, expected);
      await failNext(command, { writeConcernError: { code: 64, errmsg: "waiting for replication timed out" } });
      await expect(store.swap("a", expected, "y")).rejects.toEqual(refusal("STORE_UNAVAILABLE", /majority/));
      expect(await store.get("a")).toBe("y");
    });

    test("a full disk says so", async () => {
      const store = await open((await fresh()).url);
      await failNext("insert", { errorCode: 14_031 });
      await expect(store.swap("a", undefined, "x")).rejects.toEqual(refusal("STORE_FULL", /disk space/));
    });

    test("text that looks like an operator or a field stays text", async () => {
      const store = await open((await fresh()).url);
      await store.swap("a", undefined, "x");
      expect(await store.swap("a", '{"$ne":null}', "y")).toBe(false);
      await expect(store.swap("a", { $ne: null }, "y")).rejects.toEqual(refusal("INVALID_ARGUMENT"));
      await store.swap("a", "x", "$_id");
      expect(await store.get("a")).toBe("$_id");
    });

    test("a list is whole though it is larger than one reply", async () => {
      const { url } = await fresh();
      const value = "x".repeat(200_000);
      const documents = Array.from({ length: 90 }, (_, n) => ({ _id: `a/${n}`, value }));
      await clientOf(url).db().collection("graupel").insertMany(documents);
      expect((await (await open(url)).list("a/")).length).toBe(90);
    });

    test("the option collection names a collection, or a database too", async () => {
      const [here, there] = [await fresh(), await fresh()];
      await (await open(here.url, { collection: `${there.name}.ids` })).swap("a", undefined, "x");
      expect(await (await open(there.url, { collection: "ids" })).get("a")).toBe("x");
      expect(await (await open(here.url, { collection: "ids" })).get("a")).toBeUndefined();
    });

    test.each([
      [{ capped: true, size: 4096 }, /is capped/],
      [{ timeseries: { timeField: "at" } }, /is a timeseries/],
      [{ viewOn: "other" }, /is a view/],
    ])("a collection made with %j takes no write", async (options, message) => {
      const { url, run } = await fresh();
      await run({ create: "graupel", ...options });
      await expect((await open(url)).swap("a", undefined, "x")).rejects.toEqual(refusal("STORE_NOT_DURABLE", message));
    });

    test("the database that is not replicated takes no write", async () => {
      const store = await open(server().url, { collection: "local.graupel" });
      await expect(store.swap("a", undefined, "x")).rejects.toEqual(refusal("STORE_NOT_DURABLE", /not replicated/));
    });

    test("a collection that ignores case is warned of, and its keys and values still compare exactly", async () => {
      const { url, run } = await fresh();
      await run({ create: "graupel", collation: { locale: "en", strength: 1 } });
      const store = await open(url);
      await store.swap("a/b", undefined, "abc");
      expect(await store.swap("a/b", "ABC", "x")).toBe(false);
      expect(await store.get("A/B")).toBeUndefined();
      expect(await store.list("a/")).toEqual([{ key: "a/b", value: "abc" }]);
      expect(await store.diagnose()).toContainEqual(finding("warn", /collation/));
    });

    test("a record holds no date, which is all that a TTL index can expire", async () => {
      const { url, run } = await fresh();
      const store = await open(url);
      await store.swap("a", undefined, "x");
      await store.swap("a", "x", "x");
      expect((await run({ find: "graupel" })).cursor.firstBatch).toEqual([{ _id: "a", value: "x", swaps: 1 }]);
    });

    test.each([
      ["a document of another shape", { insert: "graupel", documents: [{ _id: "b", value: 1 }] }],
      ["a validator", { collMod: "graupel", validator: { owner: { $exists: true } } }],
      ["a unique index", { createIndexes: "graupel", indexes: [{ key: { sku: 1 }, name: "sku", unique: true }] }],
    ])("a collection with %s is not graupel's", async (_, alteration) => {
      const { url, run } = await fresh();
      const store = await open(url);
      await store.swap("a", undefined, "x");
      await run(alteration);
      const create = store.get("b").then(() => store.swap("b", undefined, "y"));
      await expect(create).rejects.toEqual(refusal("STORE_DAMAGED", /collection=/));
    });

    test("a user needs only find, insert and update, and is warned of what it may not see", async () => {
      const { url, name, run } = await fresh();
      const privileges = [{ resource: { db: name, collection: "graupel" }, actions: ["find", "insert", "update"] }];
      await run({ createRole: "graupel", privileges, roles: [] });
      await run({ createUser: "minter", pwd: PASSWORD, roles: ["graupel"] });
      const store = await open(withLogin(url, "minter", PASSWORD));
      expect(await store.swap("a", undefined, "x")).toBe(true);
      expect(await store.swap("a", "x", "y")).toBe(true);
      expect(await faultsOf(store)).toEqual([
        finding("warn", /standalone/),
        finding("warn", /does not show the collection's options/),
        finding("warn", /does not show its storage engine/),
      ]);
      const elsewhere = await open(withLogin(url, "minter", PASSWORD), { collection: "other" });
      expect(await failureOf(elsewhere.get("a"))).toEqual(refusal("STORE_DENIED", /readWrite/));
    });

    test("a client that has not logged in is denied, and not merely warned", async () => {
      const store = await open(`mongodb://127.0.0.1:${server().port}/app`);
      await expect(store.diagnose()).rejects.toEqual(refusal("STORE_DENIED", /password/));
    });

    test("a client that keeps to the strict API works", async () => {
      const store = storeOn(clientOf((await fresh()).url, { serverApi: { version: "1", strict: true } }));
      expect(await store.swap("a", undefined, "x")).toBe(true);
      expect(await store.diagnose()).toContainEqual(finding("warn", /does not show its storage engine/));
    });

    test("the driver's tlsCAFile turns TLS on, and one that is missing is named", async () => {
      const { url } = await fresh();
      const tlsConnections = async () => (await root({ serverStatus: 1 })).transportSecurity["1.3"];
      const before = await tlsConnections();
      await (await open(url, { tlsCAFile: server().certificate.certFile })).get("a");
      expect(await tlsConnections()).toBeGreaterThan(before);
      const missing = await open(url, { tlsCAFile: "./no-such.pem" });
      expect(await failureOf(missing.get("a"))).toEqual(refusal("INVALID_URL", /tlsCAFile/));
    });

    test("mongodb+srv finds the server, and uses TLS unless it is told not to", async () => {
      // No name is looked up for real. The driver wants the host in the same domain as the SRV name.
      const records = { SRV: [{ name: "127.0.0.1", port: server().port }], TXT: [["authSource=admin"]] };
      const resolve = vi.spyOn(dns.promises, "resolve").mockImplementation(async (_, type) => records[type]);
      onTestFinished(() => resolve.mockRestore());
      const url = withLogin("mongodb+srv://cluster.0.0.1/?retryWrites=true&w=1&appName=Cluster0", "root", PASSWORD);
      const ca = readFileSync(server().certificate.certFile);
      expect(await storeOn(url, { tls: { ca } }).swap("srv", undefined, "x")).toBe(true);
      expect(await failureOf(storeOn(url).get("srv"))).toEqual(refusal("STORE_DENIED", /tlsCa/));
      expect(await storeOn(`${url}&tls=false`).get("srv")).toBe("x");
    });

    test("a replicaSet that the server is no member of fails at once", async () => {
      const store = await open(server().url, { replicaSet: "other" });
      expect(await failureOf(store.get("a"))).toEqual(refusal("STORE_UNAVAILABLE", /no primary/));
    });
  },
  { password: PASSWORD, tls: true, args: ["--setParameter=enableTestCommands=1"] },
);

test("a process that never closes its store ends by itself, though the driver polls DNS for routers", async () => {
  const records = { SRV: [{ name: "127.0.0.1", port: await fakeRouter() }], TXT: [["authSource=admin"]] };
  const body = `import dns from "node:dns";
    const records = ${JSON.stringify(records)};
    dns.promises.resolve = async (_, type) => records[type];
    dns.promises.resolveSrv = async () => records.SRV;
    dns.promises.resolveTxt = async () => records.TXT;
    console.log(await store.get("absent"));`;
  const ended = await runWithStore("mongodb+srv://cluster.0.0.1/?tls=false&timeoutMs=60000", body);
  expect(ended).toEqual({ stdout: "undefined\n", stderr: "" });
});

test("a storage engine that keeps nothing on disk is a danger", async () => {
  // Only the Enterprise server has this engine, so the replies are written out.
  const deployment = {
    command: async () => ({ cursor: { firstBatch: [] } }),
    admin: async () => ({ storageEngine: { name: "inMemory", persistent: false } }),
  };
  expect(await survey(deployment, { isWritablePrimary: true })).toEqual([finding("danger", /inMemory keeps nothing/)]);
});

test.each([
  ["a Db", (client) => client.db()],
  ["a collection", (client) => client.db().collection("graupel")],
  ["a promise", (client) => Promise.resolve(client)],
  ["null", () => null],
])("%s is told what will do", (_, sourceOf) => {
  const source = sourceOf(new MongoClient("mongodb://127.0.0.1:1"));
  expect(() => mongodbStore(source)).toThrow(refusal("INVALID_ARGUMENT", /MongoClient.*getClient.*defineStore/));
});

test.each(["system.a.b", "a$b", "a b", ""])("the collection %j is refused", (collection) => {
  expect(() => mongodbStore("mongodb://127.0.0.1:1", { collection })).toThrow(refusal("INVALID_ARGUMENT"));
});

test.each(["replicaSte=a", "directConnection=perhaps", "tls=true&ssl=false"])(
  "a URL with %s is refused, with the password hidden",
  async (query) => {
    const store = storeOn(withLogin(`mongodb://127.0.0.1:1/app?${query}`, "app", PASSWORD));
    expect(await failureOf(store.get("a"))).toEqual(refusal("INVALID_URL", /driver refuses/));
  },
);
