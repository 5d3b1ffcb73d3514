// The `query` that a user of each driver would write. Each comes with the way to close what it opened.
import { createClient } from "@libsql/client";
import { CamelCasePlugin, CompiledQuery, Kysely, MysqlDialect, PostgresDialect } from "kysely";
import Database from "libsql";
import mysql from "mysql2/promise";
import pg from "pg";
import postgres from "postgres";
import { afterAll, beforeAll, describe, test } from "vitest";
import { sqlStore } from "../../src/stores/sql/index.ts";
import { storeConformance } from "../../src/testing/index.ts";
import { closing, PATIENT } from "./stores.ts";

export function postgresJs(url, options) {
  const sql = postgres(url, { max: 4, onnotice() {}, ...options });
  return {
    dialect: "postgres",
    query: (text, values) => sql.unsafe(text, values, { prepare: true }),
    close: () => sql.end(),
  };
}

export function mysql2(url, call = "query", options = {}) {
  const pool = mysql.createPool({ uri: url, connectionLimit: 4, ...options });
  return {
    dialect: "mysql",
    // MySQL cannot prepare BEGIN.
    query: async (text, values) => (await pool[text === "BEGIN" ? "query" : call](text, values))[0],
    close: () => pool.end(),
  };
}

/** Its answer to a write in MySQL is an empty array, and says nothing of the rows that it matched. */
export function kysely(url) {
  const dialect = url.split(":")[0];
  const db = new Kysely({
    plugins: [new CamelCasePlugin()],
    dialect:
      dialect === "mysql"
        ? new MysqlDialect({ pool: mysql.createPool(url).pool })
        : new PostgresDialect({ pool: new pg.Pool({ connectionString: url }).on("error", () => {}) }),
  });
  const query = async (text, values) => (await db.executeQuery(CompiledQuery.raw(text, values))).rows;
  return { dialect, query, close: () => db.destroy() };
}

export function libsql(url) {
  const client = createClient({ url });
  const query = async (sql, args) => (await client.execute({ sql, args })).rows;
  return { dialect: "sqlite", query, close: () => client.close() };
}

/** One connection, through the interface of better-sqlite3. */
export function oneSqliteConnection(path) {
  const db = new Database(path);
  db.exec("PRAGMA journal_mode = WAL");
  return { dialect: "sqlite", query: async (text, values) => db.prepare(text).all(values), close: () => db.close() };
}

/** A MySQL driver that answers a write with no rows, and so hides the server's status. */
export function withoutStatus(driver) {
  return { ...driver, query: (...call) => driver.query(...call).then((rows) => (Array.isArray(rows) ? rows : [])) };
}

/** A store on a driver that is closed when the test ends. `options` may replace its `query`. */
export function storeOn(driver, options) {
  const { dialect, query } = closing(driver);
  return sqlStore({ dialect, query, ...PATIENT, ...options });
}

export function describeConformance(name, connect, options) {
  describe(`conformance, through ${name}`, () => {
    let driver;
    beforeAll(async () => {
      driver = await connect();
    });
    afterAll(() => driver?.close());
    const open = () => sqlStore({ dialect: driver.dialect, query: driver.query, ...PATIENT, ...options });
    for (const { name, run } of storeConformance(open)) test(name, run);
  });
}
