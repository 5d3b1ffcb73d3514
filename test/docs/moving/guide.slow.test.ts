// Follows docs/moving-a-table.md block by block, on a real PostgreSQL, while an application writes.
// No lock is timed. A lock is brief if its wait has a limit and no table is read under it, and the database checks both.
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { promisify } from "node:util";
import { beforeAll, expect, test, vi } from "vitest";
import { openGenerator } from "../../../src/index.ts";
import { MOVING, read, samplesOf } from "../../support/pages.ts";
import { BIN } from "../../support/paths.ts";
import { queryPostgres } from "../../support/servers/postgres.ts";
import { describeServer } from "../../support/servers/suite.ts";
import { closing, PATIENT, withParameters } from "../../support/stores.ts";
import { tempDirectory } from "../../support/temp.ts";
import { connect, firstKey, release, startShop, tablesSql } from "./shop.ts";

const IN_THE_WAY = "Other transactions are in the way";
/** A guard against hangs. */
vi.setConfig({ testTimeout: 900_000 });

const [shorthand, ...blocks] = samplesOf(MOVING).map(({ code, before }) => ({
  code,
  step: Number(before.match(/(?<=^## )\d/gm)?.at(-1)),
  heading: before.match(/^#+ .*/gm).at(-1),
}));
const blocksFor = (key) => blocks.filter(({ heading }) => !/^###/.test(heading) || RegExp(key, "i").test(heading));

// Once a transaction holds a lock that blocks writes, this fails it unless that lock is brief. With `checks.survived`
// set, it also fails each statement that changes the schema and is not listed there.
const CHECKS = `
  CREATE SCHEMA checks;
  GRANT USAGE ON SCHEMA checks TO PUBLIC;
  CREATE FUNCTION checks.run() RETURNS event_trigger LANGUAGE plpgsql AS $$
  DECLARE
    pages bigint := sum(pg_stat_get_xact_blocks_fetched(oid)) FROM pg_class WHERE relnamespace = 'public'::regnamespace;
    at_first bigint := nullif(current_setting('checks.pages', true), '');
  BEGIN
    IF at_first IS NULL THEN PERFORM set_config('checks.pages', pages::text, true); END IF;
    IF TG_EVENT = 'ddl_command_start' THEN RETURN; END IF;
    IF EXISTS (SELECT FROM pg_locks JOIN pg_class ON oid = relation
      WHERE pid = pg_backend_pid() AND relname IN ('orders', 'order_items', 'payments')
      AND mode IN ('ShareLock', 'ShareRowExclusiveLock', 'ExclusiveLock', 'AccessExclusiveLock'))
    THEN
      ASSERT current_setting('lock_timeout') = '100ms', 'A lock that blocks writes had no limit on its wait.';
      ASSERT pages - at_first < 10, format('%s pages were read under a lock that blocks writes.', pages - at_first);
    END IF;
    IF current_setting('application_name') = 'psql' AND current_setting('checks.survived', true) !~ md5(current_query()) THEN
      RAISE 'Interrupted at %', md5(current_query());
    END IF;
  END $$;
  CREATE EVENT TRIGGER at_start ON ddl_command_start EXECUTE FUNCTION checks.run();
  CREATE EVENT TRIGGER at_end ON ddl_command_end EXECUTE FUNCTION checks.run()`;

/** Runs a block again for as long as it says to, or the checks interrupt it. Resolves to the number of interruptions. */
async function succeed(run) {
  const survived = [];
  for (let failure = await run(survived); failure; failure = await run(survived)) {
    const [statement] = /(?<=Interrupted at )\w+/.exec(failure) ?? [];
    if (statement) survived.push(statement);
    else expect(failure).toContain(IN_THE_WAY);
  }
  return survived.length;
}

/** Each child's key and its note name the same order, or none. Before step 7, these are the old release's keys. */
async function expectReferences(query) {
  for (const child of ["order_items", "payments"]) {
    const strays = `SELECT c.* FROM ${child} c LEFT JOIN orders USING (note) WHERE order_id IS DISTINCT FROM orders.id`;
    expect(await query(`${strays} LIMIT 3`)).toEqual([]);
  }
}

async function expectMoved({ query, shop, key, orders, atFirst }) {
  const column = async (sql) => (await query(sql)).map((row) => Object.values(row)[0]);
  const count = async (from) => Number(await column(`SELECT count(*) FROM ${from}`));

  for (const [table, added] of Object.entries(shop.added)) expect(await count(table)).toBe(atFirst[table] + added);
  await expectReferences(query);
  const given = await query(`SELECT note, id::text, old_id::text FROM orders WHERE note > ${orders} ORDER BY note`);
  expect(given).toMatchObject([...shop.keys.values()].sort((a, b) => a.note - b.note));
  const timeOfId = "timestamptz '2015-01-01Z' + (id >> 22) * interval '1 ms'";
  const isRight = `old_id = ${firstKey(key)} AND ${key === "serial" ? "id = old_id" : `${timeOfId} = created_at`}`;
  expect(await count(`orders WHERE note <= ${orders} AND (${isRight}) IS NOT TRUE`)).toBe(0);
  expect(await count("orders WHERE id > 2 ^ 31 AND (id >> 12) & 1023 < 32"), "IDs on the old fleet's nodes").toBe(0);

  // Row locks are brief too: no transaction wrote many rows, and the batches did not each scan their table.
  for (const table of Object.keys(atFirst)) {
    expect(await count(`(SELECT FROM ${table} GROUP BY xmin::text HAVING count(*) > 3000) large`)).toBe(0);
  }
  expect(await count("pg_stat_user_tables WHERE relname = 'orders' AND seq_scan > 300")).toBe(0);

  expect(
    await column(`SELECT conrelid::regclass || ' ' || pg_get_constraintdef(oid) FROM pg_constraint
      WHERE connamespace = 'public'::regnamespace AND contype <> 'n' ORDER BY conrelid, contype`),
  ).toEqual([
    "orders PRIMARY KEY (id)",
    "orders UNIQUE (note)",
    "order_items FOREIGN KEY (order_id) REFERENCES orders(id) ON DELETE CASCADE",
    "order_items PRIMARY KEY (id)",
    "payments FOREIGN KEY (order_id) REFERENCES orders(id) ON DELETE SET NULL",
    "payments PRIMARY KEY (id)",
  ]);
  expect(
    await column(`SELECT concat_ws(' ', attrelid::regclass, attname, atttypid::regtype, CASE WHEN attnotnull THEN 'NOT NULL' END)
      FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
      WHERE indisvalid AND attname IN ('old_id', 'order_id') ORDER BY attrelid`),
  ).toEqual([
    `orders old_id ${key === "serial" ? "integer" : "uuid"}`,
    "order_items order_id bigint NOT NULL",
    "payments order_id bigint",
  ]);
  expect(await count("pg_namespace WHERE nspname LIKE 'mov%'")).toBe(0);
}

describeServer(
  "postgres",
  "moving a live table",
  (server) => {
    // A slow machine stretches the brief waits, which must not then be taken for deadlocks. The mover would report a real one.
    beforeAll(() =>
      queryPostgres(
        server(),
        "CREATE ROLE mover LOGIN; CREATE ROLE shop LOGIN; ALTER ROLE shop SET deadlock_timeout = '1min'",
      ),
    );

    /** A database with the old release running on it. */
    async function site(key, orders) {
      const url = await server().freshUrl();
      const urlOf = (role) => url.replace("postgres@", `${role}@`);
      const admin = await connect(url);
      await admin(`ALTER DATABASE ${url.split("/").at(-1)} OWNER TO mover`);
      const query = await connect(urlOf("mover"));
      await query(tablesSql(key, orders));
      await admin(CHECKS);
      const [atFirst] = await query(`SELECT ${orders} AS orders,
        (SELECT count(*)::int FROM order_items) AS order_items, (SELECT count(*)::int FROM payments) AS payments`);
      const releases = [await release(urlOf("shop"), "old_id", key === "uuid" ? randomUUID : undefined)];
      const shop = startShop(releases, orders);
      const cwd = tempDirectory();

      /** Resolves to what the block complains of, if it fails. */
      function run({ code }, PGOPTIONS = "") {
        const script = `graupel() { "${process.execPath}" "${BIN}" "$@"; }\n${shorthand.code}${code}`;
        const env = { PATH: process.env.PATH, DATABASE_URL: urlOf("mover"), PGOPTIONS };
        return promisify(execFile)("bash", ["--norc", "-c", script], { cwd, env }).then(
          () => "",
          (error) => error.stderr || error.message,
        );
      }

      async function deploy() {
        const ids = closing(await openGenerator({ store: withParameters(urlOf("mover"), PATIENT) }));
        const [options] = /\?options=[^`]+/.exec(read(MOVING));
        releases.push(await release(urlOf("shop") + options, "id", () => ids.nextAsync()));
        await shop.round();
        releases.shift();
        await shop.round();
        await expectReferences(query);
      }

      /** Gives each block to `follow`, and checks what is there in the end. */
      async function move(follow) {
        for (const block of blocksFor(key)) {
          await follow(block);
          await shop.round();
          if (block.step === 6) await deploy();
        }
        await shop.close();
        await expectMoved({ query, shop, key, orders, atFirst });
      }
      return { query, shop, run, move };
    }

    test.each(["serial", "uuid"])("a million rows move from a %s key, with each step run twice", async (key) => {
      const { run, move } = await site(key, 1_000_000);
      await move(async (block) => {
        await succeed(() => run(block));
        await succeed(() => run(block));
      });
    });

    test.each(["serial", "uuid"])("a move from a %s key goes on after each change to the schema fails", async (key) => {
      const { run, move } = await site(key, 4000);
      let interruptions = 0;
      await move(async (block) => {
        interruptions += await succeed((survived) => run(block, `-cchecks.survived=none,${survived}`));
      });
      expect(interruptions).toBeGreaterThan(25);
    });

    test("a step gives way to a transaction that stays open, and succeeds after it", async () => {
      const { query, shop, run } = await site("serial", 4000);
      const [procedures, newKey] = blocksFor("serial").filter(({ step }) => step > 1);
      expect(await run(procedures)).toBe("");
      await query("BEGIN; SELECT FROM orders LIMIT 1");
      expect(await run(newKey)).toContain(IN_THE_WAY);
      await query("COMMIT");
      await succeed(() => run(newKey));
      await shop.round();
    });
  },
  { args: ["--shared_buffers=256MB", "--max_parallel_workers=0"] },
);
