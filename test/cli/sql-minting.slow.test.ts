// graupel_next_id() under load, through a pooler, a crash, a dump and a failover.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from "vitest";
import { layouts } from "../../src/index.ts";
import { expectRising } from "../support/ids.ts";
import { openWatched, report, succeed } from "../support/operator.ts";
import { startReplicatedPostgres } from "../support/replication/postgres.ts";
import { freePort } from "../support/servers/ports.ts";
import { findProgram, openSandbox } from "../support/servers/processes.ts";
import { missingForSteppedPostgres, startSteppedPostgres } from "../support/servers/stepped-postgres.ts";
import { describeUnless } from "../support/servers/suite.ts";
import { HOUR_MS, namespace, session } from "../support/sql-minting.ts";
import { patient } from "../support/stores.ts";
import { EVENTUALLY } from "../support/time.ts";

const missing = missingForSteppedPostgres() ?? (findProgram("pgbouncer") ? undefined : "pgbouncer");

describeUnless(missing, "graupel_next_id()", () => {
  let server;
  beforeAll(async () => {
    // So that nothing but a commit writes the log out.
    server = await startSteppedPostgres({ args: ["--wal_writer_delay=10s", "--autovacuum=off"] });
  });
  afterAll(() => server?.stop());
  beforeEach(() => server.setClock(0));

  async function installed(initFlags) {
    const [url, place] = [await server.freshUrl(), await namespace(initFlags)];
    const first = await session(url);
    await first.column(await place.sql());
    return { ...place, ...first, url };
  }

  /** In transaction mode, with fewer connections than clients. */
  async function pooled(url) {
    const [port, sandbox] = [await freePort(), openSandbox("postgres")];
    onTestFinished(() => sandbox.clear());
    writeFileSync(`${sandbox.directory}/users`, `"postgres" ""\n`);
    const settings = [
      ...["[databases]", `* = host=127.0.0.1 port=${server.port}`, "[pgbouncer]", "auth_file = users"],
      ...["listen_addr = 127.0.0.1", `listen_port = ${port}`, "unix_socket_dir =", "auth_type = trust"],
      ...["pool_mode = transaction", "default_pool_size = 4", "server_round_robin = 1"],
    ];
    writeFileSync(`${sandbox.directory}/pgbouncer.ini`, settings.join("\n"));
    const through = url.replace(`:${server.port}/`, `:${port}/`);
    await sandbox.start(["pgbouncer", "pgbouncer.ini"]).until(() => session(through));
    return through;
  }

  /** Ends a statement as `statement_timeout` would, which `startSteppedPostgres` does not allow. */
  async function cancelWhileMinting(column, operator) {
    const endless = "SELECT count(graupel_next_id()) FROM (SELECT generate_series(1, 1e12)) n";
    const [pid] = await column("SELECT pg_backend_pid()");
    const cancelled = expect(column(endless)).rejects.toThrow(/canceling statement/);
    const cancel = `SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE pid = ${pid} AND query = '${endless}'`;
    await sleep(20);
    await expect.poll(() => operator.column(cancel), EVENTUALLY).toEqual([true]);
    await cancelled;
  }

  test.each([
    ["directly", async (url) => url],
    ["through PgBouncer", pooled],
  ])("repeats nothing for 16 sessions %s, amid rollbacks, cancels, installs and clock steps", async (_, route) => {
    const { url, column, sql } = await installed("--layout safe53");
    const install = await sql("--for graupel_next_id");
    const through = await route(url);
    const sessions = await Promise.all(Array.from({ length: 16 }, () => session(through)));
    let steps = 0;
    const work = async ({ column, mint }, index) => {
      const [ids, operator] = [[], await session(url)];
      for (let round = 0; round < 20; round++) {
        // Forward on the whole, so that the offset keeps moving.
        server.setClock(++steps * 20 - (steps % 5 === 0 ? 1000 : 0));
        if (index === 0) await column(install);
        await column("BEGIN");
        ids.push(...(await mint(300)));
        if (round % 4 === 0) await cancelWhileMinting(column, operator);
        await column(round % 3 === 0 ? "ROLLBACK" : "COMMIT");
      }
      return ids;
    };
    const minted = await Promise.all(sessions.map(work));
    expect(new Set(minted.flat()).size).toBe(16 * 20 * 300);
    for (const ids of minted) expectRising(ids);
    expect(await column("SELECT pid FROM pg_locks WHERE locktype = 'advisory'")).toEqual([]);
  });

  test("repeats no ID of a transaction that wrote nothing else, after a crash with the clock set back", async () => {
    const { url, column, next } = await installed();
    await next();
    server.setClock(-HOUR_MS);
    await column("CHECKPOINT");
    // This logs the counter's next 32 values, and never commits.
    await (await session(url)).column("BEGIN; SELECT graupel_next_id()");
    const before = await next();
    await server.crash();
    expect(await (await session(url)).next()).toBeGreaterThan(before);
  });

  test("goes on above every stored ID after a crash amid inserts, with the clock set back", async () => {
    const { url, column } = await installed();
    await column("CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT graupel_next_id())");
    const stored = [];
    const insert = async ({ column }) => {
      for (;;) stored.push(...(await column("INSERT INTO orders SELECT FROM generate_series(1, 50) RETURNING id")));
    };
    const writers = Promise.allSettled([1, 2, 3, 4].map(async () => insert(await session(url))));
    await expect.poll(() => stored.length, EVENTUALLY).toBeGreaterThan(5000);
    await server.crash();
    await writers;
    server.setClock(-HOUR_MS);
    const after = await session(url);
    expect(await after.column("SELECT graupel_next_id() > max(id) FROM orders")).toEqual([true]);
  });

  test("in a restored dump gives the original's IDs, until the copy has a node of its own", async () => {
    const { url, next, sql } = await installed();
    await next();
    server.setClock(-HOUR_MS);
    const copyUrl = await server.freshUrl();
    const input = execFileSync(findProgram("pg_dump"), [url]);
    execFileSync(findProgram("psql"), [copyUrl, "-v", "ON_ERROR_STOP=1"], { input });
    const copy = await session(copyUrl);
    expect(await copy.next()).toBe(await next());
    await copy.column(await sql("--for staging"));
    expect(layouts.default.decode(await copy.next()).node).not.toBe(layouts.default.decode(await next()).node);
  });

  test("keeps its node through a promotion that lost the node's records, if a generator has seen them", async () => {
    const pair = await startReplicatedPostgres();
    onTestFinished(() => pair.stop());
    const store = patient(pair.url);
    await succeed("init", store);
    await pair.caughtUp();
    await pair.cutReplication();
    await succeed("sql", store, "--minting", "--node", "7");
    const { types } = await openWatched({ store });
    await pair.failOver();
    await expect.poll(types, EVENTUALLY).toContain("takeover");
    expect((await report(store)).reservedNodes).toMatchObject([{ node: 7, complete: false }]);
    await succeed("sql", store, "--minting", "--for", "graupel_next_id");
    expect((await report(store)).reservedNodes).toMatchObject([{ node: 7, complete: true }]);
  });
});
