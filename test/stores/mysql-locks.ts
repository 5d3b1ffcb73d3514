// What MySQL and MariaDB both promise about a row that another session has locked.
import mysql from "mysql2/promise";
import { expect, test, vi } from "vitest";
import { mysqlStore } from "../../src/stores/sql/mysql.ts";
import { refusal } from "../support/errors.ts";
import { closing, open, PATIENT } from "../support/stores.ts";
import { eventually } from "../support/time.ts";

/** Well under the server's own 50 s. */
const PATIENCE = { timeout: 25_000, interval: 50 };

export function testLockWaits(adminUrl) {
  async function seeded() {
    const url = await adminUrl();
    const pool = mysql.createPool({ uri: url, connectionLimit: 1 });
    closing(pool, () => pool.end());
    await (await open(url, { table: "locked" })).swap("a", undefined, "x");
    return { url, pool };
  }

  test("ten tries behind a row lock, by a URL or a pool, leave no thread waiting for it", async () => {
    const { url, pool } = await seeded();
    const holder = await mysql.createConnection(url);
    closing(holder, () => holder.destroy());
    await holder.query("BEGIN");
    await holder.query("SELECT 1 FROM locked FOR UPDATE");
    const waiting = async () =>
      (await holder.query("SELECT id FROM information_schema.processlist WHERE info LIKE 'INSERT%locked%'"))[0];

    for (const source of [url, pool]) {
      const store = closing(mysqlStore(source, { table: "locked", timeoutMs: 100 }));
      const before = (await waiting()).map(({ id }) => id);
      // Four, and then as many as it takes for one to be seen waiting: on a slow machine the first never get that far.
      const tryOnce = () => expect(store.swap("a", "x", "y")).rejects.toEqual(refusal("STORE_UNAVAILABLE"));
      for (let tries = 0; tries < 4; tries++) await tryOnce();
      await eventually(async () => {
        await tryOnce();
        expect((await waiting()).filter(({ id }) => !before.includes(id))).not.toEqual([]);
      });
    }
    await vi.waitFor(async () => expect(await waiting()).toEqual([]), PATIENCE);
  });

  test("a connection goes back to the pool with its own limit on lock waits", async () => {
    const { pool } = await seeded();
    await pool.query("SET innodb_lock_wait_timeout = 77");
    await closing(mysqlStore(pool, { table: "locked", ...PATIENT })).swap("a", "x", "x");
    expect((await pool.query("SELECT @@innodb_lock_wait_timeout AS seconds"))[0]).toEqual([{ seconds: 77 }]);
  });
}
