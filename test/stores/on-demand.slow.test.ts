// What on-demand generators do with a real server's connections.
import { spawn } from "node:child_process";
import { once } from "node:events";
import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { getGenerator } from "../../src/index.ts";
import { postgresStore } from "../../src/stores/index.ts";
import { openWatched, succeed } from "../support/operator.ts";
import { queryMysql } from "../support/servers/mysql.ts";
import { missingForPooler, startPooler } from "../support/servers/pgbouncer.ts";
import { queryPostgres } from "../support/servers/postgres.ts";
import { describeServer, describeUnless } from "../support/servers/suite.ts";
import { ALL_KINDS } from "../support/servers.ts";
import { closing, PASSWORD, PATIENT, patient, proxyTo, withLogin } from "../support/stores.ts";
import { EVENTUALLY } from "../support/time.ts";

/** Any other store would close its connection after 60 s. */
const WITHIN_A_MINUTE = { ...EVENTUALLY, timeout: 50_000 };
const SESSIONS = {
  postgres: (server) => queryPostgres(server, "SELECT pid FROM pg_stat_activity WHERE datname LIKE 'store%'"),
  mysql: (server) => queryMysql(server, "SELECT id FROM information_schema.processlist WHERE db LIKE 'store%'"),
};

async function openOnDemand(store, options = {}) {
  const patience = { create: true, neverUsed: true, maxLagMs: 60_000 };
  return (await openWatched({ store, onDemand: true, ...patience, ...options })).ids;
}

for (const kind of ALL_KINDS) {
  describeServer(kind, kind, (server) => {
    test("an idle generator holds no connection, and connects again for its next grant", async () => {
      const proxy = await proxyTo(await server().freshUrl());
      const ids = await openOnDemand(patient(proxy.url));
      await expect.poll(proxy.connections, WITHIN_A_MINUTE).toBe(0);
      expect(await ids.nextAsync()).toBeGreaterThan(0n);
      await expect.poll(proxy.connections, WITHIN_A_MINUTE).toBe(0);
    });

    if (kind in SESSIONS) {
      test("the server ends the session of an instance that is frozen, which mints again when it thaws", async () => {
        const url = await server().freshUrl();
        await succeed("init", patient(url), "--never-used");
        const code = `import { writeSync } from "node:fs";
          import { getGenerator } from "graupel";
          const ids = getGenerator({ store: process.argv[1], onDemand: true, waitForStore: true });
          writeSync(1, String(await ids.nextAsync()));
          process.kill(process.pid, "SIGSTOP");
          await ids.nextManyAsync(100_000);`;
        const child = spawn(process.execPath, ["--input-type=module", "-e", code, url]);
        onTestFinished(() => void child.kill("SIGKILL"));
        await once(child.stdout, "data");
        await expect.poll(() => SESSIONS[kind](server()), EVENTUALLY).toEqual([]);
        const thawed = () => (child.kill("SIGCONT") ? "running" : child.exitCode);
        await expect.poll(thawed, EVENTUALLY).toBe(0);
      });
    }
    if (kind === "postgres") postgresTests(server);
  });
}

describeServer(
  "etcd",
  "etcd with a password",
  (server) => {
    test("a new connection uses the token of the last", async () => {
      const proxy = await proxyTo(server().url);
      const ids = await openOnDemand(patient(proxy.url));
      await expect.poll(proxy.connections, WITHIN_A_MINUTE).toBe(0);
      const loggedIn = proxy.dropReply((request) => request.includes("auth/authenticate")).then(() => "a login");
      expect(await Promise.race([loggedIn, ids.nextAsync()])).toBeTypeOf("bigint");
    });
  },
  { password: PASSWORD },
);

function postgresTests(server) {
  /** A URL of a role that may have this many connections. */
  async function limitedTo(connections) {
    const [url, role] = [patient(await server().freshUrl()), `limited${connections}`];
    await succeed("init", url, "--never-used");
    await queryPostgres(
      server(),
      `CREATE ROLE ${role} LOGIN CONNECTION LIMIT ${connections} IN ROLE pg_read_all_data, pg_write_all_data`,
    );
    return withLogin(url, role, "unused");
  }

  test("20 instances share 4 connections, and leave them to the application", async () => {
    const url = await limitedTo(4);
    const instance = async () => (await openOnDemand(closing(postgresStore(url)), { timeoutMs: 50_000 })).nextAsync();
    expect(new Set(await Promise.all(Array.from({ length: 20 }, instance))).size).toBe(20);
    await expect.poll(() => SESSIONS.postgres(server()), WITHIN_A_MINUTE).toEqual([]);
  });

  test("too many connections is named, and is waited out even by a first opening", async () => {
    const store = await limitedTo(0);
    const ids = closing(getGenerator({ store, onDemand: true }));
    const id = ids.nextAsync();
    await expect.poll(() => ids.status().message, EVENTUALLY).toMatch(/too many connections.*max_connections/);
    await queryPostgres(server(), "ALTER ROLE limited0 CONNECTION LIMIT 1");
    expect(await id).toBeGreaterThan(0n);
  });

  describeUnless(missingForPooler(), "sessions that are the application's too get no idle timeout", () => {
    const timeoutIn = async (pool) => (await pool.query("SHOW idle_session_timeout")).rows[0].idle_session_timeout;
    function poolOf(connectionString) {
      const pool = new pg.Pool({ connectionString, max: 1 });
      return closing(pool, () => pool.end());
    }

    test("behind PgBouncer", async () => {
      const url = await startPooler(await server().freshUrl(), "postgres", 1);
      await (await openOnDemand(url)).nextAsync();
      expect(await timeoutIn(poolOf(url))).toBe("0");
    });

    test("in its own pool", async () => {
      const pool = poolOf(await server().freshUrl());
      await (await openOnDemand(postgresStore(pool, PATIENT))).nextAsync();
      expect(await timeoutIn(pool)).toBe("0");
    });
  });
}
