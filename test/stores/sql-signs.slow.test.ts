// What each way of going back changes in the term of a real SQL server, for a role with no rights over the server.
import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { refusal } from "../support/errors.ts";
import { missingMysql, startReplicatedMysql } from "../support/replication/mysql.ts";
import { startReplicatedPostgres } from "../support/replication/postgres.ts";
import { findProgram } from "../support/servers/processes.ts";
import { missingProgram } from "../support/servers.ts";
import { mysql2, postgresJs, storeOn } from "../support/sql-queries.ts";
import { open } from "../support/stores.ts";
import { eventually } from "../support/time.ts";
import { describePair } from "./pairs.ts";
import { guardOf, restoreNoteOf, signsOf } from "./signs.ts";
import { connectTo, storeBehindProxy } from "./sql-failover.ts";

const run = (program, args, input) => execFileSync(findProgram(program), args, { input, stdio: "pipe" });

function testCommonSigns(pair) {
  test("a write that makes the table passes a guard of all that showed before", async () => {
    const store = await open(pair().url, { table: "first" });
    const { id: term, identity, start } = await store.term(undefined);
    expect(await store.swap("a", undefined, "x", { guard: { term, identity, start } })).toBe(true);
  });

  test("a primary says that it has a replica", async () => {
    expect((await (await open(pair().primary().adminUrl)).term(undefined)).replicated).toBe(true);
  });

  test("roots leave out what is no key, and stop at a hundred", async () => {
    const store = await open(pair().url, { table: "roots" });
    expect(await store.roots()).toEqual([]);
    await store.swap("a/b", undefined, "x");
    const { run: sql } = await connectTo(pair().url);
    const table = pair().url.startsWith("mysql") ? "roots" : "graupel.roots";
    await sql(`INSERT INTO ${table} VALUES ('~replicas', '')`);
    expect(await store.roots()).toEqual(["a"]);
    await sql(`INSERT INTO ${table} VALUES ${Array.from({ length: 120 }, (_, n) => `('n${n}/meta', '')`)}`);
    expect(await store.roots()).toHaveLength(100);
  });

  test.each(["identity", "start"])("a guard's %s with a quote in it reaches no statement", async (part) => {
    const swap = (await open(pair().url)).swap("a", undefined, "x", { guard: { term: "t", [part]: "it's" } });
    await expect(swap).rejects.toEqual(refusal("INVALID_ARGUMENT"));
  });

  test("a restart changes only the start", async () => {
    // MySQL's start has whole seconds.
    const restart = () => sleep(1000).then(() => pair().primary().restart());
    expect(await signsOf(await open(pair().url), restart, () => open(pair().url))).toEqual(["start"]);
  });
}

describePair(missingProgram("postgres"), "PostgreSQL", startReplicatedPostgres, (pair) => {
  const admin = (sql) => pair().primary().query(sql);

  function restoreDump() {
    const { adminUrl } = pair().primary();
    run("pg_restore", ["--clean", "-d", adminUrl], run("pg_dump", ["-Fc", "-t", "graupel.graupel", adminUrl]));
  }

  async function untilTestEnds(change, undo) {
    await admin(change);
    onTestFinished(() => admin(undo));
  }

  test("there is no identity before there is a table, and a guard that knows none is then refused once", async () => {
    const store = await open(pair().url);
    const first = await store.term(undefined);
    expect(first).toMatchObject({ identity: undefined, start: expect.any(String), replicated: true });
    expect(await store.swap("a", undefined, "x", { guard: guardOf(first) })).toBe(false);
    expect(await store.swap("a", undefined, "x", { guard: guardOf(await store.term(undefined)) })).toBe(true);
    expect(await restoreNoteOf(store)).toMatch(/sees .*a restored dump/);
  });

  test("a restored dump changes the identity, also for prepared statements", async () => {
    expect(await signsOf(await open(pair().url), restoreDump)).toEqual(["identity"]);
    const prepared = storeOn(postgresJs(pair().url, { max: 1 }));
    expect(await signsOf(prepared, () => {})).toEqual([]);
    expect(await signsOf(prepared, restoreDump)).toEqual(["identity"]);
  });

  test("a table that is dropped and made again has another identity", async () => {
    const store = await open(pair().url);
    const remake = () => admin("DROP TABLE graupel.graupel").then(() => store.swap("a", undefined, "x"));
    expect(await signsOf(store, remake)).toEqual(["identity"]);
  });

  test("a copy of the database has another identity", async () => {
    await admin("CREATE DATABASE original OWNER app");
    const urlOf = (name) => pair().url.replace(/\w+$/, name);
    const store = await open(urlOf("original"));
    const copy = () => store.close().then(() => admin("CREATE DATABASE copy TEMPLATE original"));
    expect(await signsOf(store, copy, () => open(urlOf("copy")))).toEqual(["identity"]);
  });

  test.each([
    "VACUUM FULL graupel.graupel",
    "ALTER TABLE graupel.graupel ADD noise float DEFAULT random()",
    "TRUNCATE graupel.graupel",
  ])("%s changes nothing", async (sql) => expect(await signsOf(await open(pair().url), () => admin(sql))).toEqual([]));

  test("Aurora has no start, and ignores a guard's", async () => {
    const store = await open(pair().url);
    const guard = guardOf(await store.term(undefined));
    await untilTestEnds("CREATE FUNCTION aurora_version() RETURNS text RETURN '15'", "DROP FUNCTION aurora_version");
    expect(await store.term(undefined)).toMatchObject({ identity: guard.identity, start: undefined });
    expect(await store.swap("aurora", undefined, "x", { guard: { ...guard, start: "1" } })).toBe(true);
  });

  test.each(["FUNCTION pg_postmaster_start_time", "pg_database", "pg_stat_replication"])(
    "a role that is denied %s keeps its term, and its guard",
    async (what) => {
      const store = await open(pair().url);
      const guard = guardOf(await store.term(undefined));
      const right = what.startsWith("FUNCTION") ? "EXECUTE" : "SELECT";
      await untilTestEnds(`REVOKE ${right} ON ${what} FROM PUBLIC`, `GRANT ${right} ON ${what} TO PUBLIC`);
      expect((await store.term(undefined)).id).toBe(guard.term);
      expect(await store.swap(what.slice(-8), undefined, "x", { guard: { ...guard, term: "postgres/1" } })).toBe(false);
      expect(await store.swap(what.slice(-8), undefined, "x", { guard })).toBe(true);
    },
  );

  testCommonSigns(pair);

  test("a promoted standby has the same identity, and no replica", async () => {
    const failOver = () => eventually(() => pair().caughtUp()).then(() => pair().failOver());
    expect(await signsOf(await open(pair().url), failOver, () => open(pair().url))).toEqual(["id", "start"]);
    expect((await (await open(pair().url)).term(undefined)).replicated).toBe(false);
  });
});

for (const product of ["mariadb", "mysql"]) {
  describePair(
    missingMysql(product),
    product,
    () => startReplicatedMysql(product),
    (pair) => {
      const admin = (sql) => pair().primary().query(`USE app; ${sql}`);
      /** A table's time has whole seconds. */
      const aSecondLater = (sql) => () => sleep(1050).then(() => admin(sql));

      test("a table that is made anew, as by a dump, changes the start", async () => {
        const load = `RENAME TABLE graupel TO old; CREATE TABLE graupel LIKE old;
          INSERT INTO graupel SELECT * FROM old; DROP TABLE old`;
        expect(await signsOf(await open(pair().url), aSecondLater(load))).toEqual(["start"]);
        expect(await signsOf(storeOn(mysql2(pair().url, "execute")), aSecondLater(load))).toEqual(["start"]);
        expect(await restoreNoteOf(await open(pair().url))).toMatch(/loaded dump only as a restart/);
      });

      test("OPTIMIZE and ALTER change the start too", async () => {
        const maintain = aSecondLater("OPTIMIZE TABLE graupel; ALTER TABLE graupel COMMENT 'ids'");
        expect(await signsOf(await open(pair().url), maintain)).toEqual(["start"]);
      });

      test("sessions agree on the start, whatever their clock and zone", async () => {
        const session = await connectTo(pair().url);
        const shifted = storeBehindProxy(pair().url, () => session);
        const shift = () => session.run("SET timestamp = 1000000000.999, time_zone = '+05:45'");
        expect(await signsOf(await open(pair().url), shift, () => shifted)).toEqual([]);
      });

      test("a server that shows itself as Vitess or Aurora has no start, and ignores a guard's", async () => {
        const disguises = [["%Vitess%", "%"], ...(product === "mysql" ? [["aurora_version", "version"]] : [])];
        for (const [sign, present] of disguises) {
          const driver = mysql2(pair().url);
          const store = storeOn(driver, { query: (text, values) => driver.query(text.replace(sign, present), values) });
          const { id, start } = await store.term(undefined);
          expect(start).toBeUndefined();
          expect(await store.swap(`${sign.length}`, undefined, "x", { guard: { term: id, start: "" } })).toBe(true);
        }
      });

      testCommonSigns(pair);
    },
  );
}
