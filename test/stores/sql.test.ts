import { writeFileSync } from "node:fs";
import mysqlCallbacks from "mysql2";
import mysql from "mysql2/promise";
import pg from "pg";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { mysqlStore } from "../../src/stores/sql/mysql.ts";
import { postgresStore } from "../../src/stores/sql/postgres.ts";
import { graupel } from "../support/cli.ts";
import { refusal } from "../support/errors.ts";
import { freePort } from "../support/servers/ports.ts";
import { findProgram, openSandbox } from "../support/servers/processes.ts";
import { describeServer, describeUnless } from "../support/servers/suite.ts";
import {
  closing,
  failureOf,
  faultsOf,
  open,
  PASSWORD,
  PATIENT,
  testConformance,
  withLogin,
  withParameters,
} from "../support/stores.ts";
import { eventually } from "../support/time.ts";
import { testLockWaits } from "./mysql-locks.ts";

const DIALECTS = {
  postgres: {
    store: postgresStore,
    // With no error listener, and with settings that would mislead a careless adapter.
    pool: (url) =>
      new pg.Pool({
        connectionString: url,
        max: 3,
        types: { getTypeParser: () => (text) => ({ text }) },
        options: "-c default_transaction_isolation=serializable -c search_path=elsewhere",
      }),
    checkOut: (pool) => pool.connect(),
    table: "graupel.graupel",
    schema: "CREATE SCHEMA other",
    createUser: [`CREATE ROLE minter LOGIN PASSWORD '${PASSWORD}'`],
    grant: "GRANT USAGE ON SCHEMA graupel TO minter; GRANT SELECT, INSERT, UPDATE ON graupel.graupel TO minter",
    readOnly: (url, on) => `ALTER DATABASE ${url.split("/").at(-1)} SET default_transaction_read_only = ${on}`,
    publicGrants: ["GRANT UPDATE ON graupel.graupel TO PUBLIC", "REVOKE ALL ON graupel.graupel FROM PUBLIC"],
    unsafeTable: ["ALTER TABLE graupel.graupel SET UNLOGGED", /unlogged.*SET LOGGED/],
    unsafeServers: [[["--fsync=off"], /fsync is off.*fsync = on/]],
  },
  mysql: {
    store: mysqlStore,
    pool: (url) =>
      mysql.createPool({
        uri: url,
        connectionLimit: 3,
        nestTables: true,
        namedPlaceholders: true,
        typeCast: () => "cast",
        flags: ["-FOUND_ROWS"],
      }),
    checkOut: (pool) => pool.getConnection(),
    table: "graupel",
    schema: "CREATE DATABASE other",
    createUser: [`CREATE USER minter@'127.0.0.1' IDENTIFIED BY '${PASSWORD}'`],
    grant: "GRANT SELECT, INSERT, UPDATE ON graupel TO minter@'127.0.0.1'",
    readOnly: (_, on) => `SET GLOBAL tx_read_only = ${on}`,
    publicGrants: ["GRANT UPDATE ON graupel TO PUBLIC", "REVOKE ALL ON graupel FROM PUBLIC"],
    unsafeTable: ["ALTER TABLE graupel ENGINE = Aria", /engine is Aria.*InnoDB/],
    unsafeServers: [
      [["--innodb-flush-log-at-trx-commit=0"], /innodb_flush_log_at_trx_commit is 0.*Set it to 1/],
      [["--innodb-flush-log-at-trx-commit=2"], /innodb_flush_log_at_trx_commit is 2/],
      [["--log-bin=binlog", "--sync-binlog=0"], /sync_binlog is 0/],
    ],
  },
};

const endingPool = (pool) => closing(pool, () => pool.end());

for (const [kind, dialect] of Object.entries(DIALECTS)) {
  describeServer(kind, kind, (server) => {
    /** A new database with the key `a` in it, and a way to run SQL there. */
    async function seeded() {
      const url = await server().freshUrl();
      const store = await open(url);
      await store.swap("a", undefined, "x");
      async function run(sql) {
        const pool = dialect.pool(url);
        await pool.query(sql).finally(() => pool.end());
      }
      return { url, store, run };
    }

    describe("conformance, on the application's pool", () => {
      let pool;
      beforeAll(() => {
        pool = dialect.pool(server().url);
      });
      afterAll(() => pool.end());
      testConformance(() => dialect.store(pool, PATIENT));
    });

    test("a connection that went back to the pool inside a transaction is neither used nor harmed", async () => {
      const { url, store } = await seeded();
      const pool = endingPool(dialect.pool(url));
      const leaked = await dialect.checkOut(pool);
      await leaked.query("BEGIN");
      await leaked.query(`INSERT INTO ${dialect.table} VALUES ('theirs', 'y')`);
      leaked.release();

      expect(await closing(dialect.store(pool, PATIENT)).swap("a", "x", "ours")).toBe(true);
      expect(await store.list("")).toEqual([{ key: "a", value: "ours" }]);
      await leaked.query("COMMIT");
      expect(await store.get("theirs")).toBe("y");
    });

    test("a single connection is refused, since it may be in a transaction", async () => {
      const client = await dialect.checkOut(endingPool(dialect.pool(server().url)));
      client.release();
      expect(() => dialect.store(client)).toThrow(refusal("INVALID_ARGUMENT", /single connection/));
    });

    test("the application's pool comes through a frozen and a killed server, and outlives the store", async () => {
      const pool = endingPool(dialect.pool((await seeded()).url));
      const store = dialect.store(pool, { timeoutMs: 500 });
      await eventually(() => store.get("a"));
      server().freeze();
      onTestFinished(() => server().thaw());
      await expect(store.get("a")).rejects.toEqual(refusal("STORE_UNAVAILABLE"));
      server().thaw();
      await eventually(() => store.get("a"));
      await server().restart();
      expect(await eventually(() => store.get("a"))).toBe("x");
      await store.close();
      const all = await Promise.all([1, 2, 3].map(() => dialect.checkOut(pool)));
      for (const client of all) await client.query("SELECT 1").finally(() => client.release());
    });

    test("a role that cannot create tables is told so, and works once the table is there", async () => {
      const { url, run } = await seeded();
      for (const sql of [...dialect.createUser, dialect.grant]) await run(sql);
      const login = withLogin(url, "minter", PASSWORD);
      const store = await open(login);
      expect([await store.swap("b", undefined, "y"), await store.swap("a", "x", "z")]).toEqual([true, true]);
      expect(await store.list("")).toHaveLength(2);
      expect(await faultsOf(store)).toEqual([expect.objectContaining({ level: "ok" })]);
      const elsewhere = await open(login, { table: "absent" });
      expect(await failureOf(elsewhere.swap("a", undefined, "x"))).toEqual(refusal("STORE_DENIED", /graupel init/));
    });

    test("tables, in any schema, are separate stores", async () => {
      const { url, run } = await seeded();
      await run(dialect.schema);
      for (const table of ["select", "other.graupel"]) {
        expect(await (await open(url, { table })).swap("a", undefined, table)).toBe(true);
      }
    });

    test("another's table, and a database that does not exist, each get their own error", async () => {
      const { url, run } = await seeded();
      await run(`CREATE TABLE ${dialect.table}_not (id int)`);
      await expect((await open(url, { table: "graupel_not" })).get("a")).rejects.toEqual(refusal("STORE_DAMAGED"));
      await expect((await open(`${url}_absent`)).get("a")).rejects.toEqual(refusal("INVALID_URL", /_absent/));
    });

    test("where transactions are read-only by default, doctor and next both name the setting", async () => {
      const { url } = await seeded();
      const store = ["--store", withParameters(url, PATIENT)];
      await graupel(["init", ...store, "--never-used"]);
      const admin = endingPool(dialect.pool(server().url));
      await admin.query(dialect.readOnly(url, "on"));
      onTestFinished(() => admin.query(dialect.readOnly(url, "off")));
      const doctor = await graupel(["doctor", ...store]);
      expect(doctor.stdout).toMatch(/danger.*transaction_read_only is on/i);
      expect(doctor.status).not.toBe(0);
      expect((await graupel(["next", ...store, "--timeout-ms", "0"])).stderr).toMatch(
        /Turn \w*transaction_read_only off/,
      );
    });

    test("a table that everyone may write is a danger until that is revoked, and is still used", async () => {
      const { url, run } = await seeded();
      const [grant, revoke] = dialect.publicGrants;
      await run(grant);
      const store = await open(url);
      expect(await store.diagnose()).toContainEqual({
        level: "danger",
        subject: "privileges",
        message: expect.stringMatching(/changed by public/i),
        remedy: expect.stringMatching(/revoke/i),
      });
      expect(await store.swap("a", "x", "y")).toBe(true);
      await run(revoke);
      expect(await faultsOf(store)).toEqual([expect.objectContaining({ level: "ok" })]);
    });

    test("when long transactions hold all of the pool, the error names the pool, and the store recovers", async () => {
      const pool = endingPool(dialect.pool((await seeded()).url));
      const held = await Promise.all([1, 2, 3].map(() => dialect.checkOut(pool)));
      const store = closing(dialect.store(pool, { timeoutMs: 200 }));
      const error = await failureOf(store.swap("a", "x", "y"));
      for (const client of held) client.release();
      expect(error).toEqual(refusal("STORE_UNAVAILABLE", /^The application's pool had no free connection.*a URL/));
      expect(await eventually(() => store.get("a"))).toBe("x");
    });

    test("a table that a crash can damage is refused", async () => {
      const { url, run } = await seeded();
      const [sql, message] = dialect.unsafeTable;
      await run(sql);
      await expect((await open(url)).swap("a", "x", "y")).rejects.toEqual(refusal("STORE_NOT_DURABLE", message));
    });

    test.each(dialect.unsafeServers)(
      "a server that comes back with %j is refused, unless allowed",
      async (args, message) => {
        const { url, store } = await seeded();
        const borrowing = closing(dialect.store(endingPool(dialect.pool(url)), PATIENT));
        await borrowing.get("a");
        await server().restart(args);
        // Recovery from a kill needs the binary log, if there was one.
        onTestFinished(() =>
          server()
            .restart(args)
            .then(() => server().restart()),
        );
        for (const one of [store, borrowing]) {
          expect(await one.get("a")).toBe("x");
          await expect(one.swap("a", "x", "y")).rejects.toEqual(refusal("STORE_NOT_DURABLE", message));
        }
        await expect(store.swap("a", "x", "y")).rejects.toThrow(/allowDataLoss=true/);
        expect(await faultsOf(store)).toEqual([expect.objectContaining({ level: "danger" })]);
        expect(await (await open(url, { allowDataLoss: true })).swap("a", "x", "y")).toBe(true);
      },
    );

    if (kind === "postgres") postgresTests(server, seeded);
    else mysqlTests(server, seeded);
  });
}

function postgresTests(server, seeded) {
  test("with synchronous_commit off, kill -9 loses no acknowledged write", async () => {
    await server().restart(["--synchronous_commit=off", "--wal_writer_delay=10s"]);
    const { store } = await seeded();
    for (let n = 0; n < 200; n++) await store.swap(`n/${n}`, undefined, "x");
    await server().restart();
    expect(await store.list("n/")).toHaveLength(200);
  });

  test("a driver too old to tell a transaction's status is asked through the server", async () => {
    const { url, store } = await seeded();
    const pool = endingPool(new pg.Pool({ connectionString: url }));
    pool.on("connect", (client) => Object.assign(client, { getTransactionStatus: undefined }));
    const leaked = [await pool.connect(), await pool.connect()];
    await leaked[0].query("BEGIN");
    await expect(leaked[1].query("BEGIN; SELECT 1 / 0")).rejects.toThrow("division");
    for (const client of leaked) client.release();
    expect(await closing(postgresStore(pool, PATIENT)).swap("a", "x", "y")).toBe(true);
    expect(await store.get("a")).toBe("y");
  });

  test("the pool's listeners are as they were once the last store on it is closed", async () => {
    const pool = endingPool(new pg.Pool({ connectionString: (await seeded()).url }).on("error", console.error));
    const stores = [postgresStore(pool, PATIENT), postgresStore(pool, PATIENT)];
    for (const store of stores) await store.get("a");
    await stores[0].close();
    expect(pool.listeners("error")).toHaveLength(2);
    await stores[1].close();
    expect(pool.listeners("error")).toEqual([console.error]);
  });

  test("a pool that gives up waiting for a connection is named too", async () => {
    const pool = endingPool(new pg.Pool({ connectionString: server().url, max: 1 }));
    const held = await pool.connect();
    onTestFinished(() => held.release());
    pool.options.connectionTimeoutMillis = 20;
    await expect(closing(postgresStore(pool, PATIENT)).get("a")).rejects.toThrow(/pool had no free connection/);
  });

  test("calls that gave up on a lock leave no backend waiting for it", async () => {
    const { url } = await seeded();
    const pool = endingPool(new pg.Pool({ connectionString: url }));
    const holder = await pool.connect();
    onTestFinished(() => holder.release(true));
    await holder.query("BEGIN; LOCK TABLE graupel.graupel");
    const store = await open(url, { timeoutMs: 500 });
    await expect(store.swap("a", "x", "y")).rejects.toEqual(refusal("STORE_UNAVAILABLE"));
    await eventually(async () => expect((await pool.query("SELECT FROM pg_locks WHERE NOT granted")).rowCount).toBe(0));
  });

  describeUnless(
    findProgram("pgbouncer") ? undefined : "pgbouncer",
    "conformance, through a transaction-mode pooler",
    () => {
      let sandbox;
      let url;
      beforeAll(async () => {
        const [port, database] = [await freePort(), new URL(await server().freshUrl()).pathname.slice(1)];
        sandbox = openSandbox("postgres");
        writeFileSync(`${sandbox.directory}/users`, `"postgres" ""\n`);
        const settings = [
          ...["[databases]", `pooled = host=127.0.0.1 port=${server().port} dbname=${database}`, "[pgbouncer]"],
          ...["listen_addr = 127.0.0.1", `listen_port = ${port}`, "unix_socket_dir =", "auth_type = trust"],
          ...["auth_file = users", "pool_mode = transaction", "default_pool_size = 2", "server_round_robin = 1"],
        ];
        writeFileSync(`${sandbox.directory}/pgbouncer.ini`, settings.join("\n"));
        url = `postgres://postgres@127.0.0.1:${port}/pooled?pgbouncer=true`;
        const probe = postgresStore(url);
        await sandbox.start(["pgbouncer", "pgbouncer.ini"]).until(probe.now);
        await probe.close();
      });
      afterAll(() => sandbox.clear());
      testConformance(() => postgresStore(url, PATIENT));
    },
  );
}

function mysqlTests(server, seeded) {
  testLockWaits(() => server().freshUrl());

  test("a pool of the callback API works too", async () => {
    const pool = mysqlCallbacks.createPool((await seeded()).url);
    endingPool(pool.promise());
    expect(await closing(mysqlStore(pool, PATIENT)).swap("a", "x", "y")).toBe(true);
  });

  test("with autocommit off, a URL still commits, and a pool is refused", async () => {
    await server().restart(["--autocommit=0"]);
    const { url, store } = await seeded();
    const borrowing = closing(mysqlStore(endingPool(mysql.createPool(url)), PATIENT));
    await expect(borrowing.swap("a", "x", "y")).rejects.toEqual(refusal("STORE_UNAVAILABLE", /autocommit off/));
    await server().restart();
    expect(await store.get("a")).toBe("x");
  });

  test("a read-only server is not even read, since it may be behind", async () => {
    const { store } = await seeded();
    await server().restart(["--read-only"]);
    await expect(store.get("a")).rejects.toEqual(refusal("STORE_UNAVAILABLE", /replica/));
    await server().restart();
    expect(await store.get("a")).toBe("x");
  });
}
