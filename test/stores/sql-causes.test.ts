// Tables, roles and pools that are not as graupel would have made them.
import mysql from "mysql2/promise";
import pg from "pg";
import { expect, test } from "vitest";
import { doctor, init, nodes } from "../../src/admin/index.ts";
import { openGenerator } from "../../src/index.ts";
import { mysqlStore } from "../../src/stores/sql/mysql.ts";
import { refusal } from "../support/errors.ts";
import { describeServer } from "../support/servers/suite.ts";
import { mysql2, storeOn, withoutStatus } from "../support/sql-queries.ts";
import { closing, open, withLogin } from "../support/stores.ts";
import { EVENTUALLY } from "../support/time.ts";

const ending = (client) => closing(client, () => client.end());
const NEW = { create: true, neverUsed: true };

describeServer("postgres", "PostgreSQL", (server) => {
  async function database() {
    const url = await server().freshUrl();
    const admin = ending(new pg.Client(url));
    await admin.connect();
    return { url, run: (sql) => admin.query(sql) };
  }

  test("a table that was made by hand with an ICU collation shows its leases and its namespaces", async () => {
    const { url, run } = await database();
    await run(`CREATE TABLE graupel (name text COLLATE "en-x-icu" PRIMARY KEY, value bytea NOT NULL)`);
    const store = await open(url);
    closing(await openGenerator({ ...NEW, store }));
    await init({ store, namespace: "Other", neverUsed: true });
    expect((await nodes({ store })).pool.held).toBe(1);
    expect(await store.roots()).toEqual(["Other", "default"]);
  });

  test("row-level security is named, to a new client and to a running one, and its remedy works", async () => {
    const { url, run } = await database();
    await init({ store: await open(url), neverUsed: true });
    await run(`CREATE ROLE app LOGIN PASSWORD 'p'; GRANT USAGE ON SCHEMA graupel TO app;
      GRANT SELECT, INSERT, UPDATE ON graupel.graupel TO app`);
    const store = await open(withLogin(url, "app", "p"));
    const events = [];
    closing(await openGenerator({ store, reserveMs: 1000, onEvent: (event) => events.push(event) }));
    await run("ALTER TABLE graupel.graupel ENABLE ROW LEVEL SECURITY");

    const named = refusal("STORE_DENIED", /row-level security.*CREATE POLICY/);
    await expect(openGenerator({ store })).rejects.toEqual(named);
    await expect(init({ store })).rejects.toEqual(named);
    await expect.poll(() => events.at(-1).message, EVENTUALLY).toMatch(/row-level security/);
    await run("CREATE POLICY graupel ON graupel.graupel TO app USING (true)");
    expect(closing(await openGenerator({ store })).next()).toBeTypeOf("bigint");
  });
});

describeServer("mysql", "MariaDB", (server) => {
  test("a table whose keys have a collation of text is refused, and its remedy works", async () => {
    const url = await server().freshUrl();
    const admin = ending(mysql.createPool(url));
    await admin.query("CREATE TABLE graupel (name varchar(512) COLLATE utf8mb4_unicode_ci PRIMARY KEY, value blob)");
    const store = await open(url);
    await expect(init({ store })).rejects.toEqual(refusal("STORE_NOT_DURABLE", /collation utf8mb4_unicode_ci/));
    const { remedy } = (await doctor({ store })).findings.find(({ message }) => message.includes("collation"));
    await admin.query(/^Run (.*)\.$/.exec(remedy)[1]);
    closing(await openGenerator({ ...NEW, store }));
    expect((await nodes({ store })).pool.held).toBe(1);
  });

  test.each([true, false])("a small pool with autocommit off is told so: waitForConnections %s", async (waits) => {
    const pool = ending(
      mysql.createPool({ uri: await server().freshUrl(), connectionLimit: 1, waitForConnections: waits }),
    );
    await pool.query("SET autocommit = 0");
    const store = closing(mysqlStore(pool, { timeoutMs: 2000 }));
    await expect(store.swap("a", undefined, "x")).rejects.toEqual(refusal("STORE_UNAVAILABLE", /autocommit off/));
  });

  test("sqlStore works behind a proxy that, as Vitess does, gives NULL for an overflow where there is no table", async () => {
    const driver = withoutStatus(mysql2(await server().freshUrl()));
    const query = (text, values) =>
      /^SELECT (?!.*FROM)/s.test(text) ? [{ refused: null }] : driver.query(text, values);
    const ids = closing(await openGenerator({ ...NEW, store: storeOn(driver, { query }) }));
    expect(ids.next()).toBeTypeOf("bigint");
  });
});
