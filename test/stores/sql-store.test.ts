// sqlStore on each dialect's real database. More drivers, and failovers, are in sql-store.slow.test.ts.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { createClient } from "@libsql/client";
import { build } from "esbuild";
import mysql from "mysql2/promise";
import pg from "pg";
import postgres from "postgres";
import { afterAll, describe, expect, test } from "vitest";
import { openGenerator } from "../../src/index.ts";
import { openSequence } from "../../src/sequence/index.ts";
import { sqlStore } from "../../src/stores/sql/index.ts";
import { mysqlStore } from "../../src/stores/sql/mysql.ts";
import { postgresStore } from "../../src/stores/sql/postgres.ts";
import { graupel } from "../support/cli.ts";
import { refusal } from "../support/errors.ts";
import { describeServer } from "../support/servers/suite.ts";
import {
  describeConformance,
  kysely,
  libsql,
  mysql2,
  oneSqliteConnection,
  postgresJs,
  storeOn,
  withoutStatus,
} from "../support/sql-queries.ts";
import { closing, failureOf, faultsOf, PATIENT, withParameters } from "../support/stores.ts";
import { eventually } from "../support/time.ts";
import { IN_TRANSACTION, isWrite, testTransactions } from "./sql-store-transactions.ts";

const MISSHAPEN = refusal("INVALID_ARGUMENT", /query gave .* must resolve to the statement's rows/);

/** A driver for a new database in which `a` holds x. */
async function seeded(connect) {
  const driver = await connect();
  const store = storeOn(driver);
  await store.swap("a", undefined, "x");
  const { dialect, query } = driver;
  return { store, query, through: (other, options) => sqlStore({ dialect, query: other, ...PATIENT, ...options }) };
}

/** What holds in every dialect. `connect` gives a driver for an empty database. */
function testQueries(connect) {
  test("racing first writes make the table, and have one winner", async () => {
    const store = storeOn(await connect());
    expect(await store.list("")).toEqual([]);
    expect(await store.swap("a", "x", "y")).toBe(false);
    const wins = await Promise.all([0, 1, 2, 3].map((n) => store.swap("a", undefined, `${n}\0`)));
    expect(wins.filter(Boolean)).toHaveLength(1);
    expect(await store.get("a")).toBe(`${wins.indexOf(true)}\0`);
  });

  test("a swap does not win by finding its own bytes there", async () => {
    const { store } = await seeded(connect);
    await store.swap("a", "x", "y");
    expect(await store.swap("a", "x", "y")).toBe(false);
  });

  test("each read is one statement and each swap two, whose text holds no key and no value", async () => {
    const { query, through } = await seeded(connect);
    const texts = [];
    const store = through((text, values) => texts.push(text) && query(text, values));
    await store.swap("a", "x", "y");
    texts.length = 0;
    for (const key of ["select", "0x10", "1e3", "--"]) {
      await store.swap(key, undefined, `${key}'; DROP TABLE graupel; ? $1`);
      await store.swap(key, await store.get(key), key);
      expect(await store.list(key)).toEqual([{ key, value: key }]);
    }
    expect(texts).toHaveLength(24);
    expect(new Set(texts).size).toBe(5);
    expect(texts.join()).not.toContain(";");
  });

  test("a query that gives anything but rows is told so, and never wins a swap", async () => {
    const { query, through } = await seeded(connect);
    const shapes = {
      nothing: () => undefined,
      true: () => true,
      "a count": () => 1,
      "a result object": (rows) => ({ rows, rowCount: 1 }),
      "rows and fields": (rows) => [rows, []],
      "rows as arrays": () => [["1"]],
      "other rows": () => [{ found: 1 }],
    };
    for (const [name, reshape] of Object.entries(shapes)) {
      const always = through(async (text, values) => reshape(await query(text, values)));
      await expect(openGenerator({ store: always, create: true }), name).rejects.toEqual(MISSHAPEN);
      const inWrites = through(async (text, values) => (isWrite(text) ? reshape([]) : query(text, values)));
      await expect(inWrites.swap("a", "other", "y"), name).rejects.toEqual(MISSHAPEN);
    }
    await expect(through(() => []).swap("a", "x", "y")).rejects.toEqual(MISSHAPEN);
  });

  test("a query that swallows errors wins no swap that it lost", async () => {
    const { query, through } = await seeded(connect);
    for (const answer of [[], { affectedRows: 0 }]) {
      const store = through((text, values) => query(text, values).catch(() => answer));
      expect(await store.swap("a", "other", "y").catch(() => false)).toBe(false);
      expect(await store.swap("a", undefined, "y").catch(() => false)).toBe(false);
    }
  });

  test("a query that hangs is named by the deadline, and holds up no later call", async () => {
    const { query, through } = await seeded(connect);
    let hangs = true;
    const store = through((text, values) => (hangs ? new Promise(() => {}) : query(text, values)), { timeoutMs: 100 });
    const silence = refusal("STORE_UNAVAILABLE", /query did not answer within 100 ms/);
    const calls = [store.get("a"), store.list(""), store.swap("a", "x", "y")];
    expect(await Promise.all(calls.map(failureOf))).toEqual([silence, silence, silence]);
    hangs = false;
    expect(await eventually(() => store.list(""))).toEqual([{ key: "a", value: "x" }]);
  });

  test("a cache by text and values never answers, and one by text alone is found out", async () => {
    const { query, through } = await seeded(connect);
    const cachedBy = (keyOf, cache = new Map()) =>
      through(async (...call) => {
        if (!cache.has(keyOf(call))) cache.set(keyOf(call), await query(...call));
        return cache.get(keyOf(call));
      });
    const store = cachedBy(JSON.stringify);
    await store.get("a");
    await store.swap("a", "x", "y");
    expect(await store.get("a")).toBe("y");
    expect(await store.swap("a", "x", "y")).toBe(false);
    const careless = cachedBy(([text]) => text);
    await careless.get("a");
    await expect(careless.get("a")).rejects.toEqual(refusal("INVALID_ARGUMENT", /cache/));
  });

  test("another's table gets its own error", async () => {
    const { query, through } = await seeded(connect);
    await query("CREATE TABLE other (id int)", []);
    await expect(through(query, { table: "other" }).get("a")).rejects.toEqual(refusal("STORE_DAMAGED"));
  });
}

function testBesideUrls(server, connect) {
  test("generators and sequences share one table with clients of a URL, and the CLI operates on it", async () => {
    const url = withParameters(await server().freshUrl(), PATIENT);
    const own = storeOn(connect(url.split("?")[0]));
    const { status, stderr } = await graupel(["init", "--never-used", "--store", url]);
    expect(status, stderr).toBe(0);
    const draw = async (store) => {
      const ids = closing(await openGenerator({ store }));
      const orders = closing(await openSequence({ store, name: "orders", strict: true }));
      const values = [];
      for (let n = 0; n < 20; n++) values.push(await orders.next());
      return { node: ids.layout.decode(ids.next()).node, values };
    };
    const clients = await Promise.all([own, url, own, url].map(draw));
    const nodes = clients.map(({ node }) => node).sort((a, b) => a - b);
    expect(new Set(nodes).size).toBe(4);
    expect(new Set(clients.flatMap(({ values }) => values)).size).toBe(80);
    const report = JSON.parse((await graupel(["nodes", "--store", url, "--json"])).stdout);
    expect(report.nodes.map(({ node }) => node)).toEqual(nodes);
    expect((await own.term(undefined)).id).toBe(report.term.id);
  });

  test("an error that an ORM wraps, or only quotes, is understood", async () => {
    const { query, through } = await seeded(async () => connect(await server().freshUrl()));
    const wrappers = {
      drizzle: (cause) => new Error("Failed query", { cause }),
      sequelize: (original) => Object.assign(new Error("Validation error"), { original }),
      prisma: ({ errno, code }) =>
        Object.assign(new Error(`Raw query failed. Code: \`${errno ?? code}\`.`), { code: "P2010" }),
      bun: ({ errno, code }) => Object.assign(new Error("Failed"), { code: "ERR_SERVER", errno: errno ?? code }),
    };
    for (const [table, wrap] of Object.entries(wrappers)) {
      const store = through((...call) => query(...call).catch((error) => Promise.reject(wrap(error))), { table });
      expect(await store.swap("a", undefined, "x"), table).toBe(true);
      expect(await store.swap("a", undefined, "y"), table).toBe(false);
      expect(await store.swap("a", "y", "z"), table).toBe(false);
    }
  });
}

describeServer("postgres", "PostgreSQL", (server) => {
  const connect = async (options) => postgresJs(await server().freshUrl(), options);
  describeConformance("postgres.js", connect);
  testQueries(connect);
  testBesideUrls(server, postgresJs);
  testTransactions(
    () => server().freshUrl(),
    (url) => postgresJs(url, { max: 1 }),
  );

  async function onOneConnection() {
    const { store, query } = await seeded(() => connect({ max: 1 }));
    return { store, run: (text) => query(text, []) };
  }

  test("a transaction's handle is refused before anything is granted", async () => {
    const url = await server().freshUrl();
    await graupel(["init", "--never-used", "--store", withParameters(url, PATIENT)]);
    const sql = postgres(url);
    closing(sql, () => sql.end());
    const claim = (tx) => {
      const store = sqlStore({ dialect: "postgres", query: (text, values) => tx.unsafe(text, values), ...PATIENT });
      return store.swap("a", undefined, "x");
    };
    await expect(sql.begin(claim)).rejects.toEqual(IN_TRANSACTION);
  });

  test("a swap that falls into a transaction in which the application has written does not count", async () => {
    const { store, run } = await onOneConnection();
    await run("BEGIN");
    await run("CREATE TABLE orders ()");
    await expect(store.swap("a", "x", "y")).rejects.toEqual(IN_TRANSACTION);
    await run("ROLLBACK");
    expect(await store.swap("a", "x", "y")).toBe(true);
  });

  test("a write whose savepoint is rolled back does not count, though its transaction commits", async () => {
    const { query, through } = await seeded(() => connect({ max: 1 }));
    const store = through(async (text, values) => {
      if (!isWrite(text)) return query(text, values);
      for (const statement of ["BEGIN", "SAVEPOINT inner_work"]) await query(statement, []);
      const rows = await query(text, values);
      for (const statement of ["ROLLBACK TO inner_work", "COMMIT"]) await query(statement, []);
      return rows;
    });
    await expect(store.swap("a", "x", "y")).rejects.toEqual(IN_TRANSACTION);
  });

  test("a write commits synchronously whatever the session says, and leaves the session as it was", async () => {
    const { store, run } = await onOneConnection();
    await run(`CREATE FUNCTION at_commit() RETURNS trigger LANGUAGE plpgsql AS
      $$ BEGIN ASSERT current_setting('synchronous_commit') = 'on'; RETURN NULL; END $$`);
    await run(
      "CREATE CONSTRAINT TRIGGER t AFTER UPDATE ON graupel.graupel INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION at_commit()",
    );
    await run("SET synchronous_commit = off");
    const before = await run("SHOW ALL");
    expect(await store.swap("a", "x", "y")).toBe(true);
    expect(await run("SHOW ALL")).toEqual(before);
  });

  test("a write whose commit fails after its row was sent does not count", async () => {
    const { store, run } = await onOneConnection();
    await run("ALTER TABLE graupel.graupel ADD UNIQUE (value) INITIALLY DEFERRED");
    expect(await store.swap("b", undefined, "x")).toBe(false);
  });

  test("a write that gave up on a row lock leaves no backend waiting for it", async () => {
    const url = await server().freshUrl();
    const { query, through } = await seeded(() => postgresJs(url));
    const holder = new pg.Client(url);
    await closing(holder, () => holder.end()).connect();
    await holder.query("BEGIN; SELECT FROM graupel.graupel FOR UPDATE");
    const writes = [];
    const store = through(
      (text, values) => {
        const answer = Promise.resolve(query(text, values));
        if (isWrite(text)) writes.push(answer.catch(({ code }) => code));
        return answer;
      },
      { timeoutMs: 200 },
    );
    await eventually(() => store.swap("a", "x", "y").catch(() => expect(writes).not.toEqual([])));
    expect(await writes[0]).toBe("55P03");
  });

  test("under SERIALIZABLE, the losers of a race are told that they lost", async () => {
    const { store } = await seeded(() => connect({ connection: { default_transaction_isolation: "serializable" } }));
    for (let round = 0, held = "x"; round < 10; round++, held = await store.get("a")) {
      const wins = await Promise.all([0, 1, 2, 3].map((n) => store.swap("a", held, `${round}.${n}`)));
      expect(wins.filter(Boolean)).toHaveLength(1);
    }
  });
});

describeServer("mysql", "MariaDB", (server) => {
  const connect = async (...options) => mysql2(await server().freshUrl(), ...options);
  describeConformance("mysql2", () => connect("query", { flags: ["-FOUND_ROWS"], supportBigNumbers: true }));
  describe("through Kysely", () => testQueries(async () => kysely(await server().freshUrl())));
  testBesideUrls(server, mysql2);
  testTransactions(
    () => server().freshUrl(),
    (url) => withoutStatus(mysql2(url, "execute", { connectionLimit: 1 })),
  );

  test.each(["BEGIN", "SET autocommit = 0"])("after %s, neither a read nor a write counts", async (statement) => {
    const { store, query } = await seeded(() => connect("query", { connectionLimit: 1 }));
    await query(statement);
    await expect(store.swap("a", "x", "y")).rejects.toEqual(IN_TRANSACTION);
    await expect(store.get("a")).rejects.toEqual(IN_TRANSACTION);
  });

  test("a session with no strict mode and a limit on rows loses and lists as any other", async () => {
    const { store, query } = await seeded(() => connect("query", { connectionLimit: 1 }));
    await query("SET sql_mode = '', sql_select_limit = 1");
    expect(await store.swap("a", "other", "y")).toBe(false);
    expect(await store.swap("b", "other", "y")).toBe(false);
    await store.swap("c", undefined, "z");
    expect(await store.list("")).toHaveLength(2);
  });

  test("a table without its key is refused, since every rival would win", async () => {
    const { query, through } = await seeded(connect);
    await query("ALTER TABLE graupel DROP PRIMARY KEY");
    await expect(through(query).swap("a", undefined, "y")).rejects.toEqual(refusal("STORE_NOT_DURABLE", /unique key/));
  });

  test("a write that gave up on a row lock leaves no thread waiting for it", async () => {
    const url = await server().freshUrl();
    const { query, through } = await seeded(() => mysql2(url));
    const holder = await mysql.createConnection(url);
    closing(holder, () => holder.destroy());
    await holder.query("BEGIN");
    await holder.query("SELECT 1 FROM graupel FOR UPDATE");
    await query("SET GLOBAL innodb_lock_wait_timeout = 100000");
    const patient = closing(mysql2(url));
    const writes = [];
    const store = through(
      (text, values) => {
        const answer = patient.query(text, values);
        if (isWrite(text)) writes.push(answer.catch(({ code }) => code));
        return answer;
      },
      { timeoutMs: 200 },
    );
    await eventually(() => store.swap("a", "x", "y").catch(() => expect(writes).not.toEqual([])));
    expect(await writes[0]).toBe("ER_LOCK_WAIT_TIMEOUT");
  });

  test("a Vitess that cannot answer the survey gets a warning, and a passing fault of its gets none", async () => {
    const { query, through } = await seeded(connect);
    // As PlanetScale's driver: no codes, and an empty array for a write.
    const vitess = (fault) =>
      through(async (text, values) => {
        if (/_schema|@@global/.test(text)) throw new Error(`${fault} (errno 1105) (sqlstate HY000)`);
        const rows = await query(text, values).catch(({ errno }) =>
          Promise.reject(new Error(`vttablet (errno ${errno})`)),
        );
        return Array.isArray(rows) ? rows : [];
      });
    const store = vitess("VT05003: unknown database 'performance_schema' in vschema");
    expect(await faultsOf(store)).toEqual([expect.objectContaining({ level: "warn", subject: "durability" })]);
    expect(closing(await openGenerator({ store, create: true, neverUsed: true })).next()).toBeTypeOf("bigint");
    expect(await store.swap("a", "other", "y")).toBe(false);
    await expect(vitess("primary is not serving").term(undefined)).rejects.toEqual(refusal("STORE_UNAVAILABLE"));
  });
});

describe("SQLite", () => {
  const directory = mkdtempSync(`${tmpdir()}/graupel-sqlite-`);
  afterAll(() => rmSync(directory, { recursive: true }));
  let files = 0;
  const freshUrl = () => `file:${directory}/${++files}.db`;
  async function connect(url = freshUrl()) {
    const driver = libsql(url);
    await driver.query("PRAGMA journal_mode = WAL", []);
    return driver;
  }

  describeConformance("libSQL", connect);
  testQueries(connect);

  testTransactions(() => freshUrl().slice("file:".length), oneSqliteConnection);

  test("a write in a transaction of libSQL's does not count", async () => {
    const url = freshUrl();
    const { through } = await seeded(() => connect(url));
    const transaction = closing(await closing(createClient({ url })).transaction("deferred"));
    const store = through(async (sql, args) => (await transaction.execute({ sql, args })).rows);
    await expect(store.swap("a", "x", "y")).rejects.toEqual(IN_TRANSACTION);
  });

  test("a service that forbids the proof of a commit is refused, unless allowed", async () => {
    const { query, through } = await seeded(connect);
    const forbidding = (text, values) =>
      text.startsWith("VACUUM") ? Promise.reject(new Error("not authorized")) : query(text, values);
    await expect(through(forbidding).swap("a", "x", "y")).rejects.toEqual(
      refusal("STORE_NOT_DURABLE", /allowDataLoss/),
    );
    expect(await through(forbidding, { allowDataLoss: true }).swap("b", undefined, "y")).toBe(true);
  });

  test("two connections to one file share nodes and a sequence", async () => {
    const url = freshUrl();
    const [nodes, values] = [new Set(), new Set()];
    for (const store of [storeOn(await connect(url)), storeOn(await connect(url))]) {
      const ids = closing(await openGenerator({ store, create: true, neverUsed: true }));
      nodes.add(ids.layout.decode(ids.next()).node);
      values.add(await closing(await openSequence({ store, name: "orders" })).next());
    }
    expect(nodes.size).toBe(2);
    expect(values.size).toBe(2);
  });

  test.each([
    ["journal_mode = WAL", "ok", /syncs every commit/],
    ["journal_mode = DELETE", "warn", /undo the last commit/],
    ["journal_mode = OFF", "danger", /journal_mode is off/],
    ["synchronous = NORMAL", "danger", /synchronous is 1/],
  ])("PRAGMA %s is found to be %s", async (pragma, level, message) => {
    const driver = libsql(freshUrl());
    await driver.query(`PRAGMA ${pragma}`, []);
    expect(await faultsOf(storeOn(driver))).toMatchObject([{ level, message: expect.stringMatching(message) }]);
  });

  test("the remedy for a database that does not sync also serves libSQL's server, which refuses the pragma", async () => {
    const driver = libsql(freshUrl());
    await driver.query("PRAGMA synchronous = NORMAL", []);
    expect((await faultsOf(storeOn(driver)))[0].remedy).toMatch(/synchronous = FULL.*durability_mode to "strong"/);
  });

  test("a database in memory is refused, unless allowed", async () => {
    await expect(storeOn(libsql(":memory:")).swap("a", undefined, "x")).rejects.toEqual(refusal("STORE_NOT_DURABLE"));
    expect(await storeOn(libsql(":memory:"), { allowDataLoss: true }).swap("a", undefined, "x")).toBe(true);
  });

  test("a write whose commit a reader blocks does not count, though its row was returned", async () => {
    const url = freshUrl();
    const { store } = await seeded(() => libsql(url));
    const reader = closing(await closing(createClient({ url })).transaction("read"));
    await reader.execute("SELECT * FROM graupel");
    await expect(store.swap("a", "x", "y")).rejects.toEqual(refusal("STORE_UNAVAILABLE", /locked.*busy timeout/));
  });
});

describe("bad input", () => {
  const query = () => [];

  test.each([
    [undefined, /takes an object/],
    [{ query }, /dialect must be/],
    [{ dialect: "toString", query }, /dialect must be/],
    [{ dialect: "sqlite", query: "postgres://app:hunter2@host" }, /^query must be a function[^:]*$/],
    [{ dialect: "sqlite", query, table: `a"; DROP TABLE b` }, /table must be/],
    [{ dialect: "sqlite", query, timeoutMs: 0 }, /timeoutMs must be/],
    [{ dialect: "sqlite", query, allowDataLoss: "no" }, /allowDataLoss must be/],
    [{ dialect: "sqlite", query, tls: true }, /has no "tls"/],
  ])("%j is refused", (options, message) => {
    expect(() => sqlStore(options)).toThrow(refusal("INVALID_ARGUMENT", message));
  });

  test("a password in what query throws is hidden", async () => {
    const throwing = () => {
      throw new Error("Cannot reach postgres://app:hunter2@host/app");
    };
    const error = await failureOf(sqlStore({ dialect: "postgres", query: throwing }).get("a"));
    expect(error).toEqual(refusal("STORE_UNAVAILABLE", /app:\*\*\*@host.*query function/));
  });

  test("another driver's object is told of sqlStore", async () => {
    const wayOut = refusal("INVALID_ARGUMENT", /sqlStore\(\{ dialect/);
    // The last two have the marks of the pools of the packages mysql and mariadb.
    const pools = [{ acquireConnection() {} }, { idleConnections() {} }].map((pool) => ({
      ...pool,
      getConnection() {},
    }));
    for (const driver of [postgres("postgres://127.0.0.1:1"), closing(createClient({ url: ":memory:" })), ...pools]) {
      expect(() => postgresStore(driver)).toThrow(wayOut);
      expect(() => mysqlStore(driver)).toThrow(wayOut);
      await expect(openGenerator({ store: driver })).rejects.toEqual(wayOut);
      await expect(openSequence({ store: driver, name: "orders" })).rejects.toEqual(wayOut);
    }
  });
});

test("the built entry bundles for a runtime that has nothing of Node's", async () => {
  const stdin = { contents: `export * from "graupel/stores/sql";`, resolveDir: process.cwd() };
  const { outputFiles } = await build({ stdin, bundle: true, platform: "neutral", minify: true, write: false });
  expect(outputFiles[0].text).toContain("sqlStore");
  expect(outputFiles[0].text).not.toMatch(/node:|\bBuffer\b|\bprocess\./);
});
