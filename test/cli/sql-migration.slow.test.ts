// `graupel init --print-sql`, through Drizzle's and Kysely's own migrators.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createClient } from "@libsql/client";
import { drizzle as onLibsql } from "drizzle-orm/libsql";
import { migrate as migrateLibsql } from "drizzle-orm/libsql/migrator";
import { drizzle as onMysql } from "drizzle-orm/mysql2";
import { migrate as migrateMysql } from "drizzle-orm/mysql2/migrator";
import { drizzle as onPostgres } from "drizzle-orm/node-postgres";
import { migrate as migratePostgres } from "drizzle-orm/node-postgres/migrator";
import { Kysely, Migrator, MysqlDialect, PostgresDialect, SqliteDialect, sql } from "kysely";
import Database from "libsql";
import mysql from "mysql2/promise";
import pg from "pg";
import { describe, expect, test } from "vitest";
import { doctor, init } from "../../src/admin/index.ts";
import { openGenerator } from "../../src/index.ts";
import { openStore } from "../../src/stores/index.ts";
import { graupel } from "../support/cli.ts";
import { read } from "../support/pages.ts";
import { buildRelease, missingRelease } from "../support/release.ts";
import { describeServer } from "../support/servers/suite.ts";
import { session } from "../support/sql-minting.ts";
import { kysely, oneSqliteConnection, storeOn } from "../support/sql-queries.ts";
import { closing, open, PATIENT, withParameters } from "../support/stores.ts";
import { tempDirectory } from "../support/temp.ts";
import { EVENTUALLY } from "../support/time.ts";

const ending = (pool) => closing(pool, () => pool.end());

const DIALECTS = {
  postgres: {
    table: "graupel.graupel",
    connect: kysely,
    drizzle: (url, config) => migratePostgres(onPostgres(ending(new pg.Pool({ connectionString: url }))), config),
    kysely: (url) => new PostgresDialect({ pool: new pg.Pool({ connectionString: url }) }),
  },
  mysql: {
    table: "graupel",
    connect: kysely,
    drizzle: (url, config) => migrateMysql(onMysql(ending(mysql.createPool(url))), config),
    kysely: (url) => new MysqlDialect({ pool: mysql.createPool(url).pool }),
  },
  sqlite: {
    table: "graupel",
    connect: oneSqliteConnection,
    drizzle: (path, config) => migrateLibsql(onLibsql(closing(createClient({ url: `file:${path}` }))), config),
    kysely: (path) => new SqliteDialect({ database: new Database(path) }),
  },
};

async function printed(dialect, flags = "") {
  const { status, stdout, stderr } = await graupel(`init --print-sql --dialect ${dialect} ${flags}`.trim().split(" "));
  expect(status, stderr).toBe(0);
  return stdout;
}

const metaIn = async (store, namespace = "default") => JSON.parse(await store.get(`${namespace}/meta`));

function testDialect(kind, freshUrl) {
  const dialect = DIALECTS[kind];

  const MIGRATORS = {
    async Drizzle(url, text) {
      const migrationsFolder = tempDirectory();
      mkdirSync(join(migrationsFolder, "meta"));
      const entries = [{ idx: 0, when: 1, tag: "0000_graupel", breakpoints: true }];
      writeFileSync(join(migrationsFolder, "meta/_journal.json"), JSON.stringify({ entries }));
      writeFileSync(join(migrationsFolder, "0000_graupel.sql"), text);
      await dialect.drizzle(url, { migrationsFolder });
    },
    async Kysely(url, text) {
      async function up(db) {
        for (const statement of text.split("--> statement-breakpoint")) await sql.raw(statement).execute(db);
      }
      const db = new Kysely({ dialect: dialect.kysely(url) });
      const migrator = new Migrator({ db, provider: { getMigrations: async () => ({ graupel: { up } }) } });
      const outcome = await migrator.migrateToLatest().finally(() => db.destroy());
      expect(outcome).toEqual({ results: [{ migrationName: "graupel", direction: "Up", status: "Success" }] });
    },
  };

  async function database() {
    const url = await freshUrl();
    const driver = dialect.connect(url);
    async function run(text) {
      for (const statement of text.split("--> statement-breakpoint")) await driver.query(statement, []);
    }
    return { url, run, store: storeOn(driver) };
  }

  test.each(Object.keys(MIGRATORS))("%s's migrator sets up what init does, and a generator mints", async (name) => {
    const { url, store } = await database();
    const flags = "--layout twitter --leasable 0-99 --spare 2 --backfill none --floor 2025-06-01T12:00:00Z";
    const more = "--max-reserve-ms 60000 --failover lossless --takeover-margin-ms 500 --never-used";
    await MIGRATORS[name](url, await printed(kind, `--namespace orders ${flags} ${more}`));
    const directory = tempDirectory();
    await graupel(`init --store ${directory} ${flags} ${more}`.split(" "));
    const { term: _, rev: __, ...settings } = await metaIn(closing(await openStore(directory)));
    expect(await metaIn(store, "orders")).toEqual({ ...settings, rev: 1, nonce: expect.stringMatching(/^[-\d.e]+$/) });
    expect(closing(await openGenerator({ store, namespace: "orders" })).next()).toBeTypeOf("bigint");
  });

  test("run again, with any settings, it changes nothing, and it adds another namespace", async () => {
    const { run, store } = await database();
    await run(await printed(kind, "--never-used"));
    await closing(await openGenerator({ store })).close();
    const before = await store.list("");
    await run(await printed(kind, "--layout twitter"));
    expect(await store.list("")).toEqual(before);
    await run(await printed(kind, "--namespace default2"));
    expect(await store.list("")).toHaveLength(before.length + 1);
  });

  test("it leaves a namespace that has lost only its first record to init, which takes over", async () => {
    const { run, store } = await database();
    await store.swap("default/sequence/orders", undefined, "{}");
    await run(await printed(kind));
    expect(await store.get("default/meta")).toBeUndefined();
  });

  test("run again after a drop, it lets a running generator bar what the store has forgotten", async () => {
    const { run, store } = await database();
    await run(await printed(kind, "--never-used"));
    const ids = closing(await openGenerator({ store, onEvent() {} }));
    const { frontier } = JSON.parse((await store.list("default/node/"))[0].value);
    await run(`DROP TABLE ${dialect.table}`);
    await run(await printed(kind));
    await expect.poll(async () => (await metaIn(store)).term?.takeover?.cause, EVENTUALLY).toBe("restore");
    expect((await metaIn(store)).floor).toBeGreaterThanOrEqual(frontier);
    expect(await ids.nextAsync()).toBeTypeOf("bigint");
  });

  test("what it printed before still sets up a namespace, whose first client binds the term and waits", async () => {
    const { run, store } = await database();
    await run(read(`test/fixtures/v1-added-in-0.3/migration-${kind}.sql`));
    expect(await doctor({ store })).toMatchObject({ ok: true });
    const beforeMs = Date.now();
    const ids = closing(await openGenerator({ store, onDemand: true }));
    expect(ids.layout.timeOf(await ids.nextAsync())).toBeGreaterThan(beforeMs + 3000);
    expect((await metaIn(store)).term).toMatchObject({ number: 1, takeover: null });
  });

  // On MySQL, CREATE TABLE commits.
  if (kind !== "mysql") {
    test("a rollback leaves nothing", async () => {
      const { run } = await database();
      await run(["BEGIN", await printed(kind), "ROLLBACK"].join("--> statement-breakpoint"));
      await expect(run(`SELECT 1 FROM ${dialect.table}`)).rejects.toThrow(/does not exist|no such table/);
    });
  }
}

describe("sqlite", () => testDialect("sqlite", async () => join(tempDirectory(), "app.db")));
describeServer("mysql", "mysql", (server) => testDialect("mysql", () => server().freshUrl()));

describeServer("postgres", "postgres", (server) => {
  testDialect("postgres", () => server().freshUrl());

  async function database(setUp = "SELECT") {
    const url = await server().freshUrl();
    const { column } = await session(url);
    await column(setUp);
    return { url, column, tables: () => column("SELECT oid::regclass::text FROM pg_class WHERE relname = 'graupel'") };
  }

  test("each clone of an unused template has its own origin, no takeover, and a wait from its first use", async () => {
    const template = await server().freshUrl();
    const client = new pg.Client(template);
    await client.connect();
    await client.query(await printed("postgres")).finally(() => client.end());
    const admin = await session(server().url);
    async function firstUse(name) {
      const store = await open(template.replace(/\w+$/, name));
      const beforeMs = Date.now();
      const ids = closing(await openGenerator({ store }));
      expect(ids.layout.decode(ids.next()).time.getTime()).toBeGreaterThan(beforeMs + 3000);
      const { term, counters } = await metaIn(store);
      expect(term).toMatchObject({ number: 1, takeover: null, identity: (await store.term(undefined)).identity });
      expect(counters).toBeUndefined();
      return term.origin;
    }
    const names = ["clone1", "clone2"];
    for (const name of names) await admin.column(`CREATE DATABASE ${name} TEMPLATE ${template.split("/").at(-1)}`);
    expect(new Set(await Promise.all(names.map(firstUse))).size).toBe(2);
  });

  test("sessions that race all succeed", async () => {
    const [{ url }, text] = [await database(), await printed("postgres")];
    const sessions = await Promise.all([1, 2, 3, 4].map(() => session(url)));
    await Promise.all(sessions.map(({ column }) => column(text)));
    expect(await (await open(url)).list("")).toHaveLength(1);
  });

  test("a store in public gets the namespace, and no store is made beside it", async () => {
    const { url, column, tables } = await database();
    const store = await open(url, { table: "public.graupel" });
    await init({ store, namespace: "old", neverUsed: true });
    await column(`SET search_path = elsewhere; ${await printed("postgres")}`);
    expect(await store.roots()).toEqual(["default", "old"]);
    expect(await tables()).toEqual(["public.graupel"]);
  });

  test("it refuses beside a store in another schema, until --store names that", async () => {
    const { url, column, tables } = await database("CREATE SCHEMA ids");
    const store = await open(url, { table: "ids.graupel" });
    await store.swap("a", undefined, "x");
    await expect(column(await printed("postgres"))).rejects.toThrow(/{ids} has a store named graupel/);
    await column(await printed("postgres", `--store ${url}?table=ids.graupel`));
    expect(await store.get("default/meta")).toBeDefined();
    expect(await tables()).toEqual(["ids.graupel"]);
  });

  test("it refuses where graupel and public both have a store", async () => {
    const { column } = await database("CREATE SCHEMA graupel CREATE TABLE graupel (); CREATE TABLE public.graupel ()");
    await expect(column(await printed("postgres"))).rejects.toThrow(/Each of the schemas .* has a store/);
  });

  test("a role that may not create a schema is told what to do, which works", async () => {
    const [{ url, column }, text] = [await database("CREATE ROLE app LOGIN"), await printed("postgres")];
    const app = await session(url.replace("postgres@", "app@"));
    const { hint } = await app.column(text).catch((error) => error);
    await column(/CREATE SCHEMA .*this_role/.exec(hint)[0].replace("this_role", "app"));
    await app.column(text);
    expect(await (await open(url)).get("default/meta")).toBeDefined();
  });

  // CI allows this skip, since it may run on a shallow clone.
  test.skipIf(missingRelease())("the release opens the namespace, and leaves the wait for today's code", async () => {
    const { url, column } = await database();
    const store = withParameters(url, { ...PATIENT, table: "public.graupel" });
    await column(await printed("postgres", `--store ${store}`));
    const { openGenerator } = (await buildRelease()).load("graupel");
    expect(closing(await openGenerator({ store })).next()).toBeTypeOf("bigint");
    expect(await metaIn(await open(url))).toMatchObject({ term: { number: 1 }, startWait: { provisional: true } });
  });
});

test("it prints the same each time, and opens no store", async () => {
  const text = await printed("sqlite");
  expect(await printed("sqlite", "--store nowhere://at/all")).toBe(text);
});

test.each([
  ["--print-sql", /go together/],
  ["--dialect mysql --store memory:", /go together/],
  ["--print-sql --dialect oracle", /postgres, mysql, sqlite/],
  ["--print-sql --dialect mysql --namespace a'b", /--namespace must be/],
  ["--print-sql --dialect mysql --leasable 0-5000", /--leasable must be/],
  ["--print-sql --dialect mysql --store mysql://127.0.0.1/app?table=a;b", /table= in --store must be/],
])("init %s is refused, and prints no SQL", async (flags, message) => {
  const result = await graupel(["init", ...flags.split(" ")]);
  expect(result).toMatchObject({ status: 2, stdout: "", stderr: expect.stringMatching(message) });
});
