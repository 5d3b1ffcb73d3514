// Stand-ins for hosted services: a real PostgreSQL, set up to show what each is known to show. It runs with fsync off.
import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { openGenerator } from "../../src/index.ts";
import { refusal } from "../support/errors.ts";
import { openSandbox } from "../support/servers/processes.ts";
import { describeServer } from "../support/servers/suite.ts";
import { postgresJs, storeOn } from "../support/sql-queries.ts";
import { closing, faultsOf, open } from "../support/stores.ts";
import { eventually } from "../support/time.ts";

const NOT_DURABLE = refusal("STORE_NOT_DURABLE", /fsync is off/);

describeServer(
  "postgres",
  "a stand-in",
  (server) => {
    /** A new database. `set` changes a setting for its later connections. */
    async function database() {
      const url = await server().freshUrl();
      const admin = new pg.Client(url);
      await closing(admin, () => admin.end()).connect();
      const run = (sql) => admin.query(sql);
      return { url, run, set: (setting) => run(`ALTER DATABASE ${admin.database} SET ${setting}`) };
    }

    async function expectToMint(store) {
      expect(closing(await openGenerator({ store, create: true, neverUsed: true })).next()).toBeTypeOf("bigint");
    }

    test("Neon is accepted once commits wait for its storage, and a restore there changes the term", async () => {
      const { url, run, set } = await database();
      await set("neon.timeline_id = 'b93d7329'");
      await expect((await open(url)).swap("a", undefined, "x")).rejects.toEqual(NOT_DURABLE);

      const sandbox = openSandbox("postgres");
      closing(sandbox, sandbox.clear);
      const source = `${server().url}?application_name=walproposer`;
      sandbox.start(["pg_receivewal", "-d", source, "--synchronous", "-D", sandbox.makeDirectory("wal")]);
      const waitFor = async (standby) => {
        await run(`ALTER SYSTEM SET synchronous_standby_names = '${standby}'`);
        await run("SELECT pg_reload_conf()");
        await eventually(async () =>
          expect((await run("SHOW synchronous_standby_names")).rows[0].synchronous_standby_names).toBe(standby),
        );
      };
      onTestFinished(() => waitFor(""));
      await waitFor("walproposer");

      const store = await open(url);
      await expectToMint(store);
      const throughQuery = storeOn(postgresJs(url));
      await expectToMint(throughQuery);
      expect((await faultsOf(throughQuery)).at(-1).message).toMatch(/cancelled.*sqlStore cannot see/);
      expect(await faultsOf(store)).toMatchObject([{ level: "ok", message: expect.stringContaining("Neon") }]);
      const { id } = await store.term(undefined);
      await set("neon.timeline_id = '4b4541ad'");
      expect(await (await open(url)).term(id)).toMatchObject({ continues: false });
    });

    test("Aurora is accepted, with no term if it refuses to name its WAL", async () => {
      const { url, run } = await database();
      await expect((await open(url)).swap("a", undefined, "x")).rejects.toEqual(NOT_DURABLE);
      await run(`CREATE FUNCTION aurora_version() RETURNS text RETURN '15.4.0';
        ALTER FUNCTION pg_current_wal_lsn RENAME TO hidden;
        CREATE FUNCTION pg_current_wal_lsn() RETURNS pg_lsn LANGUAGE plpgsql
          AS $$ BEGIN RAISE 'wal_level must be set to logical' USING errcode = '55000'; END $$`);
      const store = await open(url);
      await expectToMint(store);
      expect(await faultsOf(store)).toMatchObject([{ level: "ok", message: expect.stringContaining("Aurora") }]);
      expect(await store.term(undefined)).toBeUndefined();
    });

    test("a server with no fsync setting and no WAL functions, as CockroachDB, mints with a warning", async () => {
      const { url, run } = await database();
      await run(`ALTER FUNCTION pg_control_system RENAME TO hidden;
        ALTER FUNCTION current_setting(text) RENAME TO real_setting;
        CREATE FUNCTION current_setting(name text) RETURNS text RETURN real_setting(replace(name, 'fsync', 'absent'))`);
      const store = await open(url);
      await expectToMint(store);
      expect(await faultsOf(store)).toMatchObject([
        { level: "warn", message: expect.stringContaining("does not show") },
      ]);
    });

    test("Supabase's API roles cannot write a new store. In public they are a danger, until the remedy is run or row-level security keeps them out", async () => {
      const { url, run } = await database();
      await run(`CREATE ROLE anon; CREATE ROLE authenticated;
        ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO anon, authenticated`);
      const store = await open(url, { allowDataLoss: true });
      await store.swap("a", undefined, "x");
      const danger = async () => (await store.diagnose()).find(({ subject }) => subject === "privileges");
      expect(await danger()).toBeUndefined();
      await run(`DROP TYPE public.graupel; CREATE TABLE public.graupel (LIKE graupel.graupel INCLUDING ALL);
        DROP SCHEMA graupel CASCADE`);
      expect((await danger()).message).toContain("anon, authenticated");
      await run("ALTER TABLE graupel ENABLE ROW LEVEL SECURITY");
      expect(await danger()).toBeUndefined();
      await run("CREATE POLICY open ON graupel USING (true)");
      await run(/^Run (.*)\.$/.exec((await danger()).remedy)[1]);
      expect(await danger()).toBeUndefined();
    });
  },
  { args: ["--fsync=off", "--full_page_writes=off"] },
);
