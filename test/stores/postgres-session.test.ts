// A busy connection of the store's own prepares its statements. A session that others use too is left as it was found.
import pg from "pg";
import { expect, test } from "vitest";
import { postgresStore } from "../../src/stores/sql/postgres.ts";
import { missingForPooler, startPooler } from "../support/servers/pgbouncer.ts";
import { describeServer, describeUnless } from "../support/servers/suite.ts";
import { closing, open, PATIENT } from "../support/stores.ts";

const SESSION = `current_setting('synchronous_commit') AS commit, current_setting('transaction_isolation') AS isolation,
  current_setting('enable_seqscan') AS scans, (SELECT count(*) > 0 FROM pg_prepared_statements) AS prepared`;
const AS_FOUND = { commit: "off", isolation: "serializable", scans: "on", prepared: false };

async function keepBusy(store) {
  for (let n = 0; n < 40; n++) expect(await store.swap("a", await store.get("a"), `${n}`)).toBe(true);
}

describeServer("postgres", "a busy store", (server) => {
  function poolOn(connectionString) {
    const pool = new pg.Pool({ connectionString, max: 1 });
    return closing(pool, () => pool.end());
  }

  /** A database with unsafe defaults, whose table `seen` has the session of the store's last write. */
  async function setUp() {
    const url = await server().freshUrl();
    const admin = poolOn(url);
    await (await open(url)).swap("a", undefined, "x");
    await admin.query(`CREATE TABLE seen AS SELECT ${SESSION};
      CREATE FUNCTION look() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN DELETE FROM seen; INSERT INTO seen SELECT ${SESSION}; RETURN NULL; END $$;
      CREATE TRIGGER look AFTER UPDATE ON graupel.graupel EXECUTE FUNCTION look();
      ALTER DATABASE ${url.split("/").at(-1)} SET synchronous_commit = off;
      ALTER DATABASE ${url.split("/").at(-1)} SET default_transaction_isolation = serializable`);
    return { url, admin };
  }

  test("on a connection of its own prepares its statements, and still commits synchronously", async () => {
    const { url, admin } = await setUp();
    await keepBusy(await open(url));
    const { rows } = await admin.query("SELECT * FROM seen");
    expect(rows).toEqual([{ commit: "on", isolation: "read committed", scans: "off", prepared: true }]);
  });

  test("sees that its table has been replaced by a copy, though the swap is prepared", async () => {
    const { url, admin } = await setUp();
    const store = await open(url);
    const { id, identity, start } = await store.term(undefined);
    const swap = () => store.swap("a", "x", "x", { guard: { term: id, identity, start } });
    for (let n = 0; n < 40; n++) expect(await swap()).toBe(true);
    await admin.query(`ALTER TABLE graupel.graupel RENAME TO old;
      CREATE TABLE graupel.graupel (LIKE graupel.old INCLUDING ALL); INSERT INTO graupel.graupel TABLE graupel.old`);
    expect(await swap()).toBe(false);
  });

  test("leaves nothing in a session of the application's pool", async () => {
    const pool = poolOn((await setUp()).url);
    await keepBusy(closing(postgresStore(pool, PATIENT)));
    expect((await pool.query(`SELECT ${SESSION}`)).rows).toEqual([AS_FOUND]);
  });

  describeUnless(missingForPooler(), "behind PgBouncer", () => {
    test("leaves nothing in the session that it shares", async () => {
      const pooled = await startPooler((await setUp()).url, "postgres", 1);
      await keepBusy(await open(pooled));
      expect((await poolOn(pooled).query(`SELECT ${SESSION}`)).rows).toEqual([AS_FOUND]);
    });
  });
});
