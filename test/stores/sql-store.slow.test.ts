// sqlStore through more drivers, in workerd, and through failovers.
import { PGlite } from "@electric-sql/pglite";
import { buildSync } from "esbuild";
import { Miniflare } from "miniflare";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { openGenerator } from "../../src/index.ts";
import { openSequence } from "../../src/sequence/index.ts";
import { storeConformance } from "../../src/testing/index.ts";
import { graupel } from "../support/cli.ts";
import { refusal } from "../support/errors.ts";
import { missingMysql, startReplicatedMysql } from "../support/replication/mysql.ts";
import { startReplicatedPostgres } from "../support/replication/postgres.ts";
import { missingProgram } from "../support/servers.ts";
import { describeConformance, kysely, mysql2, postgresJs, storeOn, withoutStatus } from "../support/sql-queries.ts";
import { closing, PATIENT, withParameters } from "../support/stores.ts";
import { eventually } from "../support/time.ts";
import { testLockWaits } from "./mysql-locks.ts";
import { describePair } from "./pairs.ts";
import { IN_TRANSACTION, testTransactions } from "./sql-store-transactions.ts";

function pglite() {
  const db = new PGlite();
  return {
    dialect: "postgres",
    query: async (text, values) => (await db.query(text, values)).rows,
    close: () => db.close(),
  };
}

// PGlite runs with fsync off.
describeConformance("PGlite", pglite, { allowDataLoss: true });

test("a write that is the first statement of a transaction in PGlite does not count", async () => {
  const driver = pglite();
  const store = storeOn(driver, { allowDataLoss: true });
  await store.swap("a", undefined, "x");
  await driver.query("BEGIN");
  await expect(store.swap("a", "x", "y")).rejects.toEqual(IN_TRANSACTION);
});

describe("D1 in workerd", () => {
  let miniflare;
  beforeAll(() => {
    const bundling = { bundle: true, format: "esm", platform: "neutral", conditions: ["workerd"], write: false };
    const [{ text }] = buildSync({ entryPoints: ["test/stores/d1-worker.js"], ...bundling }).outputFiles;
    const runtime = { cf: false, host: "127.0.0.1", compatibilityDate: "2025-01-01" };
    miniflare = new Miniflare({ ...runtime, modules: true, script: text, d1Databases: ["DB"] });
  });
  afterAll(() => miniflare?.dispose());

  async function ask(...request) {
    const response = await miniflare.dispatchFetch("http://127.0.0.1/", {
      method: "POST",
      body: JSON.stringify(request),
    });
    const { value, error } = await response.json();
    expect(error).toBeUndefined();
    return value;
  }

  test("a request that ends with a call under way strands no later one", async () => {
    await ask("abandon");
    expect(await ask("list")).toEqual([]);
  });

  for (const { name } of storeConformance()) test(name, () => ask("conformance", name));

  test("it hides its settings, which is a warning", async () => {
    expect(await ask("diagnose")).toMatchObject([
      { level: "warn", subject: "durability" },
      { level: "ok", subject: "restore" },
    ]);
  });

  test("requests that share a store each get an ID of their own", async () => {
    expect(new Set(await Promise.all(Array.from({ length: 12 }, () => ask("mint")))).size).toBe(12);
  });
});

function testFailover(pair, connect) {
  const init = (namespace, ...flags) =>
    graupel(["init", "--store", withParameters(pair().url, PATIENT), "--namespace", namespace, ...flags]);

  test("reads that a driver sends to a replica are refused", async () => {
    await pair().caughtUp();
    await expect(storeOn(connect(pair().replica().url)).get("a")).rejects.toThrow(/is a replica/);
  });

  test("a swap that waits for a replica counts only while there is one", async () => {
    const store = storeOn(connect(pair().url));
    expect(await store.swap("waits", undefined, "x", { replicas: 1 })).toBe(true);
    expect(await store.swap("waits", "x", "x", { replicas: 1 })).toBe(true);
    expect(await store.swap("waits", "other", "y", { replicas: 1 })).toBe(false);
    await expect(store.swap("waits", "x", "y", { replicas: 2 })).rejects.toEqual(refusal("STORE_UNAVAILABLE"));
  });

  test("after a failover that forgets a claim and a block, neither is given again", async () => {
    await init("failover", "--leasable", "0-0", "--spare", "0");
    const store = storeOn(connect(pair().url));
    const options = { store, namespace: "failover" };
    const orders = async () => closing(await openSequence({ ...options, name: "orders", strict: true }));
    const before = await orders();
    const { id: term } = await store.term(undefined);
    await pair().caughtUp();
    await pair().cutReplication();
    // It reaches only the old primary, and so cannot carry its node over.
    const stranded = storeOn(connect(pair().primary().url), { timeoutMs: 1000 });
    closing(await openGenerator({ ...options, store: stranded }));
    const forgotten = await before.next();
    await pair().failOver();

    expect(await eventually(() => store.list("failover/node/")), "the nodes that the new server knows").toEqual([]);
    expect(await store.swap("late", undefined, "x", { guard: { term } }), "a swap of the old term").toBe(false);
    const rival = () => openGenerator({ ...options, timeoutMs: 0 }).catch((error) => error);
    await eventually(async () => expect(await rival()).toEqual(refusal("NODES_EXHAUSTED", /fail|barred|fence/)));
    await expect(orders().then((halted) => halted.next())).rejects.toEqual(refusal("STORE_FORGOT", /graupel resume/));
    await graupel(["resume", "--store", withParameters(pair().url, PATIENT), "--namespace", "failover", "--skip", "9"]);
    expect(await (await orders()).next()).toBeGreaterThan(forgotten);
    const { term: recorded } = JSON.parse(await store.get("failover/meta"));
    expect(recorded).toMatchObject({ number: 2, id: (await store.term(undefined)).id });
  });
}

const CONFIRMING = { confirmsReplicas: true };

describePair(
  missingProgram("postgres"),
  "PostgreSQL",
  () => startReplicatedPostgres(CONFIRMING),
  (pair) => {
    describeConformance("Kysely", () => kysely(pair().url));

    test("a read that strays to a standby after the survey is refused, even of an absent key", async () => {
      const [primary, standby] = [postgresJs(pair().url), closing(postgresJs(pair().replica().url))];
      let route = primary;
      const store = storeOn(primary, { query: (...call) => route.query(...call) });
      await store.swap("strays", undefined, "x");
      await pair().caughtUp();
      route = standby;
      await expect(store.get("absent")).rejects.toThrow(/is a replica/);
    });

    testFailover(pair, postgresJs);
  },
);

describePair(
  missingMysql("mysql"),
  "MySQL",
  () => startReplicatedMysql("mysql", CONFIRMING),
  (pair) => {
    describeConformance("mysql2's prepared statements", () => mysql2(pair().url, "execute"));
    testLockWaits(() => pair().primary().adminUrl);

    test("a write inside a transaction does not count", async () => {
      const driver = mysql2(pair().url, "query", { connectionLimit: 1 });
      const store = storeOn(driver);
      await driver.query("BEGIN");
      await expect(store.swap("nested", undefined, "x")).rejects.toThrow(/inside a transaction/);
    });

    describe("through a driver that hides the server's status", () => {
      let databases = 0;
      async function freshUrl() {
        const url = new URL(pair().primary().adminUrl);
        const admin = mysql2(url.href);
        await admin.query(`CREATE DATABASE hidden${++databases}`).finally(admin.close);
        return new URL(`/hidden${databases}`, url).href;
      }
      describeConformance("Kysely", async () => kysely(await freshUrl()));
      describe.each(["query", "execute"])("by %s", (call) => {
        testTransactions(freshUrl, (url) => withoutStatus(mysql2(url, call, { connectionLimit: 1 })));
      });
    });

    testFailover(pair, kysely);
  },
);
