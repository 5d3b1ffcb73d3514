import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { defineLayout, layouts } from "../../src/index.ts";
import { graupel } from "../support/cli.ts";
import { expectRising } from "../support/ids.ts";
import { read } from "../support/pages.ts";
import { missingForSteppedPostgres, startSteppedPostgres } from "../support/servers/stepped-postgres.ts";
import { describeUnless } from "../support/servers/suite.ts";
import { fromNow } from "../support/site.ts";
import { HOUR_MS, namespace, session } from "../support/sql-minting.ts";
import { EVENTUALLY } from "../support/time.ts";

const timeOf = (id, layout = layouts.default) => layout.decode(id).time.getTime();

function custom(fields, tickMs = 1, epoch = "2024-01-01") {
  const flag = Object.entries({ epoch, tickMs, ...fields }).map((pair) => pair.join("="));
  return [flag.join(","), defineLayout({ epoch, tickMs, fields })];
}

describeUnless(missingForSteppedPostgres(), "graupel_next_id()", () => {
  let [server, url, admin, roles] = [undefined, undefined, undefined, 0];
  beforeAll(async () => {
    server = await startSteppedPostgres({ args: ["--fsync=off"] });
  });
  afterAll(() => server?.stop());
  beforeEach(async () => {
    server.setClock(0);
    url = await server.freshUrl();
    admin = await session(url);
  });

  /** A role with no rights but a schema of its own. */
  async function newRole() {
    const role = `role${++roles}`;
    await admin.column(`CREATE ROLE ${role} LOGIN; CREATE SCHEMA AUTHORIZATION ${role}`);
    const connect = () => session(url.replace("postgres@", `${role}@`));
    return { role, connect, ...(await connect()) };
  }

  async function installed(initFlags = "", flags = "--node 1") {
    const [place, owner] = [await namespace(initFlags), await newRole()];
    await admin.column(`CREATE SCHEMA graupel AUTHORIZATION ${owner.role}`);
    await owner.column(await place.sql(flags));
    return { ...place, ...owner };
  }

  const advisoryLocks = (granted) =>
    admin.column(`SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND granted = ${granted}`);
  const untilOneWaits = () => expect.poll(() => advisoryLocks(false), EVENTUALLY).toHaveLength(1);
  const OFFSET_LOCK = "'pg_class'::regclass::int, 'graupel.graupel_id_offset'::regclass::int";

  test.each([
    ...Object.entries(layouts).filter(([name]) => !["mastodon", "baidu"].includes(name)),
    custom({ time: 41, high: 3, generation: 2, sequence: 5, low: 4 }),
    custom({ time: 30, node: 2, sequence: 32 }, 1000),
    custom({ time: 16, node: 47, sequence: 1 }, 86_400_000),
  ])("gives rising IDs of its node and of the present, in %s", async (flag, layout) => {
    const { mint, report } = await installed(`--layout ${flag}`, "");
    const [{ node }] = (await report()).reservedNodes;
    const beforeMs = Date.now();
    const ids = await mint(300);
    expectRising(ids);
    expect(ids.map((id) => layout.compose({ ...partsOf(layout, id), node }))).toEqual(ids);
    expect(timeOf(ids[0], layout)).toBeGreaterThan(beforeMs - layout.tickMs);
    expect(timeOf(ids[0], layout)).toBeLessThanOrEqual(Date.now());
  });

  function partsOf(layout, id) {
    const { time, sequence } = layout.decode(id);
    return { time, sequence };
  }

  test("fills a column's default, and comes with the functions that read its IDs", async () => {
    const { column } = await installed();
    await column("CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT graupel_next_id())");
    const fresh = "graupel_time(id) BETWEEN now() - interval '1 ms' AND clock_timestamp()";
    expect(await column(`INSERT INTO orders DEFAULT VALUES RETURNING ${fresh}`)).toEqual([true]);
  });

  test("follows the clock within a transaction", async () => {
    const { column, next } = await installed();
    await column("BEGIN");
    const first = await next();
    server.setClock(HOUR_MS);
    expect(timeOf(await next()) - timeOf(first)).toBeGreaterThanOrEqual(HOUR_MS);
  });

  test("goes on from its last ID when the clock steps back, and carries a full tick into the next", async () => {
    const { mint, next } = await installed("--layout safe53");
    const first = await next();
    server.setClock(-HOUR_MS);
    const ids = await mint(1000);
    expectRising([first, ...ids]);
    expect(timeOf(ids.at(-1), layouts.safe53) - timeOf(first, layouts.safe53)).toBe(7);
  });

  test("does not give the IDs of a rollback again", async () => {
    const { column, mint } = await installed();
    await column("BEGIN");
    const rolledBack = await mint(10);
    await column("ROLLBACK");
    server.setClock(-HOUR_MS);
    expectRising([...rolledBack, ...(await mint(10))]);
  });

  test("starts past what was granted on its node, though the clock has yet to get there", async () => {
    const floor = fromNow(HOUR_MS);
    const { next } = await installed(`--floor ${floor}`);
    expect(timeOf(await next())).toBe(Date.parse(floor) + 1);
  });

  describe("at the end of its layout", () => {
    const DAY_MS = 24 * HOUR_MS;
    // Two ticks of two IDs each, and the present is in the middle of the first.
    const [flag] = custom({ time: 1, node: 2, sequence: 1 }, DAY_MS, fromNow(-DAY_MS / 2));
    const ENDED = { code: "2200H", message: expect.stringMatching(/has no ID left: its layout ends at/) };

    test("gives the last ID, and then refuses", async () => {
      const { mint, next } = await installed(`--layout ${flag}`);
      expect((await mint(2)).at(-1)).toBe(0b1_01_1n);
      await expect(next()).rejects.toMatchObject(ENDED);
    });

    test("refuses a clock that is past it, and recovers with the clock", async () => {
      const { next } = await installed();
      server.setClock(100 * 365 * DAY_MS);
      await expect(next()).rejects.toMatchObject(ENDED);
      server.setClock(0);
      expect(timeOf(await next())).toBeLessThanOrEqual(Date.now());
    });
  });

  describe("in a session that is held up", () => {
    test("between the offset and the counter, does not add a new counter to the old offset", async () => {
      const { role, column, next, connect } = await installed();
      await column(`CREATE FUNCTION nextval(name regclass) RETURNS bigint LANGUAGE sql
        AS 'SELECT pg_advisory_xact_lock_shared(7); SELECT pg_catalog.nextval(name)'`);
      const slow = await connect();
      await slow.column("BEGIN; SELECT graupel_next_id()");
      await slow.column(`SET search_path = ${role}, pg_catalog`);
      await column("SELECT pg_advisory_lock(7)");
      server.setClock(-HOUR_MS);
      const late = slow.next();
      await untilOneWaits();
      server.setClock(HOUR_MS);
      const early = await next();
      await column("SELECT pg_advisory_unlock(7)");
      expect(await late).toBeGreaterThan(early);
    });

    test("before it raises the offset, does not lower what another has raised", async () => {
      const { column, next, connect } = await installed();
      await column(`SELECT pg_advisory_lock(${OFFSET_LOCK})`);
      const late = (await connect()).next();
      await untilOneWaits();
      server.setClock(HOUR_MS);
      const early = await next();
      server.setClock(0);
      await column(`SELECT pg_advisory_unlock(${OFFSET_LOCK})`);
      expect(await late).toBeGreaterThan(early);
    });
  });

  test("holds no lock in a transaction that stays open", async () => {
    const { column } = await installed();
    await column("BEGIN; SELECT graupel_next_id()");
    expect(await advisoryLocks(true)).toEqual([]);
  });

  test("remembers for one transaction, and no longer, that it has written to the log", async () => {
    const { column } = await installed();
    const FLAG = "SELECT current_setting('graupel.logged')";
    expect(await column(`BEGIN; SELECT graupel_next_id(); ${FLAG}`)).toEqual(["on"]);
    expect(await column(`COMMIT; ${FLAG}`)).toEqual([""]);
  });

  test("leaves no lock behind when it is cancelled at the moment that it has it", async () => {
    const { role, column, connect } = await installed();
    // This makes it wait under the lock.
    await column(`CREATE FUNCTION setval(name regclass, value bigint) RETURNS bigint LANGUAGE sql
      AS $$SELECT pg_sleep(600) WHERE name::text LIKE '%offset'; SELECT pg_catalog.setval(name, value)$$`);
    await column(`ALTER FUNCTION graupel_id_catch_up() SET search_path = ${role}, pg_catalog`);
    const cancelled = (await connect())
      .column("BEGIN; SAVEPOINT s; SELECT graupel_next_id()")
      .catch(({ code }) => code);
    await expect.poll(() => advisoryLocks(true), EVENTUALLY).toHaveLength(1);
    await admin.column(`SELECT pg_cancel_backend(${await advisoryLocks(true)})`);
    expect(await cancelled).toBe("57014");
    expect(await advisoryLocks(true)).toEqual([]);
  });

  describe("for another role", () => {
    test("needs only USAGE on two sequences and their schema, and finds them whatever its search path", async () => {
      const { role, column, next } = await installed();
      const app = await newRole();
      await column(`GRANT USAGE ON SCHEMA ${role}, graupel TO ${app.role}`);
      await column(`GRANT USAGE ON SEQUENCE graupel.graupel_id_counter, graupel.graupel_id_offset TO ${app.role}`);
      await app.column("CREATE SEQUENCE graupel_id_counter; CREATE TEMPORARY SEQUENCE graupel_id_offset");
      const first = await next();
      server.setClock(-HOUR_MS);
      expectRising([first, BigInt(await app.column(`SELECT ${role}.graupel_next_id()`)), await next()]);
    });

    test("is refused without it", async () => {
      const { role, column } = await installed();
      const app = await newRole();
      await column(`GRANT USAGE ON SCHEMA ${role} TO ${app.role}`);
      await column(`GRANT USAGE ON graupel.graupel_id_counter TO ${app.role}`);
      const { hint } = await app.column(`SELECT ${role}.graupel_next_id()`).catch((error) => error);
      await column(/^Run (GRANT USAGE ON SCHEMA graupel .*)\.$/.exec(hint)[1]);
      await expect(app.column(`SELECT ${role}.graupel_next_id()`)).rejects.toThrow(/graupel_id_offset/);
    });
  });

  test("works in a schema whose name needs quotes", async () => {
    await admin.column(`CREATE SCHEMA "It's 100% ""odd"""; SET search_path = "It's 100% ""odd"""`);
    await admin.column(await (await namespace()).sql());
    expectRising(await admin.mint(2));
  });

  describe("keeps its sequences", () => {
    const EARLIER_SQL = read("test/fixtures/v1-added-in-0.2/minting.sql");
    const schemas = () =>
      admin.column("SELECT DISTINCT schemaname::text FROM pg_sequences WHERE sequencename LIKE 'graupel_id_%'");

    test("in the schema graupel, and tells a role that may not create it what to do", async () => {
      const [owner, sql] = [await newRole(), await (await namespace()).sql()];
      const { hint } = await owner.column(sql).catch((error) => error);
      await admin.column(/CREATE SCHEMA .*this_role/.exec(hint)[0].replace("this_role", owner.role));
      await owner.column(sql);
      expect(await schemas()).toEqual(["graupel"]);
    });

    test.each([
      ["public", "public", 700],
      ["public", "other", 1],
      ["shop", "shop", 1],
      ["shop", "public", 700],
    ])("in %s, if they are there, when it is installed in %s on node %i", async (first, second, node) => {
      await admin.column(`CREATE SCHEMA shop; CREATE SCHEMA other; SET search_path = ${first}; ${EARLIER_SQL}`);
      await admin.column(`SET search_path = ${second}; ${await (await namespace()).sql(`--node ${node}`)}`);
      expectRising(await admin.mint(2));
      expect(await schemas()).toEqual([first]);
    });

    test("in one place: it refuses where public and graupel both have them", async () => {
      const sql = await (await namespace()).sql("--node 700");
      await admin.column(sql + EARLIER_SQL);
      await expect(admin.column(sql)).rejects.toThrow(/public and graupel both have/);
    });
  });

  describe("when its SQL is run again", () => {
    test("goes on where it was", async () => {
      const { column, mint, sql } = await installed();
      const before = await mint(10);
      server.setClock(-HOUR_MS);
      await column(await sql("--for graupel_next_id"));
      expectRising([...before, ...(await mint(10))]);
    });

    test("for another name, moves to that name's node", async () => {
      const { column, next, sql } = await installed();
      await column(await sql("--for staging --node 2"));
      expect(layouts.default.decode(await next()).node).toBe(2);
    });

    test("for another layout, refuses and stays as it was", async () => {
      const { column, next } = await installed();
      const other = await namespace("--layout twitter");
      await expect(column(await other.sql())).rejects.toThrow(/has another layout here/);
      expect(layouts.default.decode(await next()).node).toBe(1);
    });

    test("for a second shard, is refused without --for, and with it has a node of its own", async () => {
      const [first, second] = [await installed("", ""), await session(await server.freshUrl())];
      const refused = { status: 2, stdout: "", stderr: expect.stringMatching(/For another database, add --for/) };
      expect(await first.cli("sql --minting")).toMatchObject(refused);
      await second.column(await first.sql("--for shard-2"));
      expect(layouts.default.decode(await second.next()).node).not.toBe(
        layouts.default.decode(await first.next()).node,
      );
    });

    test("under another --name, stands beside the first on a node of its own", async () => {
      const { column, sql, report } = await installed();
      const name = "n".repeat(50);
      await column(await sql(`--name ${name}`));
      const { node } = layouts.default.decode(BigInt(await column(`SELECT ${name}_next_id()`)));
      expect((await report()).reservedNodes).toMatchObject([{ node: 1 }, { node, name: `${name}_next_id` }]);
    });
  });
});

test("sql --minting prints the same again for the name that its refusal gives, and warns that the node has a user", async () => {
  const { cli } = await namespace();
  const first = await cli("sql --minting");
  const [, remedy] = /has this node, add (--for \w+)\./.exec((await cli("sql --minting")).stderr) ?? [];
  const again = await cli(`sql --minting --dialect postgres ${remedy}`);
  expect(again.stdout).toBe(first.stdout);
  expect(again.stderr).toMatch(/was already reserved for "graupel_next_id".\n.*only in the database that has it/);
});

test.each([
  ["", "sql --minting --dialect mysql", /postgres with --minting/],
  ["", "sql --minting --name A", /--name must be/],
  ["", "sql --minting --for a'b", /--for must be/],
  ["", "sql --minting --layout twitter", /LAYOUT_MISMATCH/],
  ["", "sql --dialect postgres --for a", /go with --minting/],
  ["--layout mastodon", "sql --minting", /Use a layout with more nodes/],
])("after init %s, %s is refused, prints no SQL and reserves nothing", async (flags, line, message) => {
  const { cli, report } = await namespace(flags);
  expect(await cli(line)).toMatchObject({ stdout: "", stderr: expect.stringMatching(message) });
  expect((await report()).reservedNodes).toEqual([]);
});

test("sql --minting demands a store", async () => {
  expect((await graupel(["sql", "--minting"])).stderr).toMatch(/needs --store/);
});
