// What `sqlStore` promises about its user's transactions, in every dialect.
import { AsyncLocalStorage } from "node:async_hooks";
import { expect, test } from "vitest";
import { openSequence } from "../../src/sequence/index.ts";
import { sqlStore } from "../../src/stores/sql/index.ts";
import { refusal } from "../support/errors.ts";
import { closing, PATIENT } from "../support/stores.ts";

export const isWrite = (text) => /INSERT INTO|UPDATE \S+ SET/.test(text);
export const IN_TRANSACTION = refusal("STORE_UNAVAILABLE", /inside a transaction.*a pool or a connection of its own/);

/** `freshUrl` names an empty database, and `connect` gives a driver with one connection to it. */
export function testTransactions(freshUrl, connect) {
  /** Two connections to a database in which `a` holds x. */
  async function setUp() {
    const url = await freshUrl();
    const [{ dialect, query: own }, { query: other }] = [closing(connect(url)), closing(connect(url))];
    const through = (query) => sqlStore({ dialect, query, ...PATIENT });
    await through(own).swap("a", undefined, "x");
    return { own, other, through, table: dialect === "postgres" ? "graupel.graupel" : "graupel" };
  }

  /** Runs each write as the first statement of a transaction, which `end` may end before the store hears of it. */
  const writingInTransaction = (query, end) => async (text, values) => {
    if (!isWrite(text)) return query(text, values);
    await query("BEGIN", []);
    try {
      return await query(text, values);
    } finally {
      await end?.();
    }
  };

  test("a write that is the first statement of a transaction does not count, and the transaction goes on", async () => {
    const { own, through, table } = await setUp();
    const store = through(own);
    await store.get("a");
    await own("BEGIN", []);
    await expect(store.swap("a", "x", "y")).rejects.toEqual(IN_TRANSACTION);
    expect(await own(`SELECT name FROM ${table}`, [])).toHaveLength(1);
    await own("ROLLBACK", []);
    expect(await store.swap("a", "x", "y")).toBe(true);
  });

  test.each([
    ["a", "x"],
    ["b", undefined],
  ])("a write to %s that was rolled back before its answer came does not count", async (key, expected) => {
    const { own, through } = await setUp();
    const store = through(writingInTransaction(own, () => own("ROLLBACK", [])));
    await expect(store.swap(key, expected, "y")).rejects.toEqual(IN_TRANSACTION);
  });

  test("a rolled-back write does not win by a rival's write in its place", async () => {
    const { own, other, through } = await setUp();
    const store = through(
      writingInTransaction(own, async () => {
        await own("ROLLBACK", []);
        await through(other).swap("a", "x", "z");
      }),
    );
    expect(await store.swap("a", "x", "y").catch(() => false)).toBe(false);
    expect(await store.get("a")).toBe("z");
  });

  test("a write does not count when a pool gives it to a connection that was left in a transaction", async () => {
    const { own, other, through } = await setUp();
    // MySQL's proof waits for the write's lock.
    let rollback;
    const rollBackSoon = () => {
      rollback = new Promise((resolve) => setTimeout(resolve, 100)).then(() => own("ROLLBACK", []));
    };
    const store = through((text, values) =>
      (isWrite(text) ? writingInTransaction(own, rollBackSoon) : other)(text, values),
    );
    await expect(store.swap("a", "x", "y")).rejects.toEqual(IN_TRANSACTION);
    await rollback;
  });

  test("a sequence that is called in transactions which an async context carries is no part of them", async () => {
    const { own, other, through } = await setUp();
    const transactions = new AsyncLocalStorage();
    // As in Prisma, the statement starts only when it is awaited.
    const store = through((...call) => ({
      // biome-ignore lint/suspicious/noThenProperty: that is what is tested
      then: (...callbacks) => (transactions.getStore() ?? other)(...call).then(...callbacks),
    }));
    const options = { name: "orders", strict: true, afterFailover: "halt" };
    const orders = closing(await openSequence({ ...options, store, create: true, neverUsed: true }));
    const values = [await orders.next()];
    for (let n = 0; n < 2; n++) {
      await own("BEGIN", []);
      values.push(await transactions.run(own, () => orders.next()));
      await own("ROLLBACK", []);
    }
    values.push(await closing(await openSequence({ ...options, store: through(other) })).next());
    expect(values.map(Number)).toEqual([1, 2, 3, 4]);
  });
}
