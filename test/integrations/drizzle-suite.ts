// What a Snowflake column promises on every dialect.

import { between, desc, eq, inArray, relations, sql } from "drizzle-orm";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { defineEntity } from "../../src/entity/index.ts";
import { getGenerator } from "../../src/index.ts";
import { createTestGenerator } from "../../src/testing/index.ts";
import { refusal } from "../support/errors.ts";
import { fakeStore } from "../support/fake-store.ts";

/** `connect` gives a database for a schema, and `run` a statement's result. MariaDB runs no nested query of Drizzle's. */
export function testColumn({ table, snowflake, text, connect, run, nested = true }) {
  // Its clock stands still, so neighbours differ only in the digits that a number loses.
  const ids = createTestGenerator();
  ids.next();
  const orders = table("orders", { id: snowflake(ids).primaryKey(), note: text("note") });
  const items = table("items", {
    id: snowflake("item_id", ids).primaryKey(),
    label: text("label"),
    orderId: snowflake("order_id").references(() => orders.id),
  });
  const schema = {
    orders,
    items,
    ofOrders: relations(orders, ({ many }) => ({ items: many(items) })),
    ofItems: relations(items, ({ one }) => ({
      order: one(orders, { fields: [items.orderId], references: [orders.id] }),
    })),
  };
  const [orderId, ...itemIds] = ids.nextMany(101);
  const rows = itemIds.map((id, n) => ({ id, label: `item ${n}`, orderId }));
  const ofOrder = eq(items.orderId, orderId);
  let db;

  beforeAll(async () => {
    db = await connect(schema);
    const type = orders.id.getSQLType();
    await run(db, sql.raw(`CREATE TABLE orders (id ${type} PRIMARY KEY, note text)`));
    await run(db, sql.raw(`CREATE TABLE items (item_id ${type} PRIMARY KEY, label text, order_id ${type})`));
    await db.insert(orders).values({ id: orderId });
    await db.insert(items).values(rows);
  });

  const idsWhere = async (of, where) => (await db.select().from(of).where(where).orderBy(of.id)).map(({ id }) => id);

  test("mints for each row that has no ID", async () => {
    const last = ids.next();
    await db.insert(orders).values([{ note: "minted" }, { note: "minted" }]);
    expect(await idsWhere(orders, eq(orders.note, "minted"))).toEqual([last + 1n, last + 2n]);
  });

  test("an entity mints a row's key, and not its foreign key", async () => {
    const [Item, Order] = ["item", "ord"].map((prefix) =>
      defineEntity({ prefix, generator: ids, key: () => undefined }),
    );
    const typed = table("items", {
      id: snowflake("item_id", Item),
      label: text("label"),
      orderId: snowflake("order_id", Order, { mint: false }),
    });
    const id = ids.next() + 1n;
    await db.insert(typed).values({ label: "typed" });
    expect(await db.select().from(typed).where(eq(typed.label, "typed"))).toEqual([
      { id, label: "typed", orderId: null },
    ]);
  });

  test("comes back exact", async () => {
    expect(await db.select().from(items).where(ofOrder).orderBy(items.id)).toEqual(rows);
  });

  test("finds an ID and not its neighbours", async () => {
    const [, a, b, c] = itemIds;
    expect(await idsWhere(items, eq(items.id, a))).toEqual([a]);
    expect(await idsWhere(items, inArray(items.id, [a, c]))).toEqual([a, c]);
    expect(await idsWhere(items, between(items.id, a, b))).toEqual([a, b]);
  });

  test("sorts IDs of every length by value", async () => {
    const sorted = [0n, 9n, 10n, 10n ** 18n - 1n, 10n ** 18n, 2n ** 63n - 1n];
    await db.insert(orders).values(sorted.map((id) => ({ id, note: "sorted" })));
    expect(await idsWhere(orders, eq(orders.note, "sorted"))).toEqual(sorted);
  });

  test.each([2 ** 60, -1n, 2n ** 63n, "1 OR 1"])("refuses %s as an ID", async (id) => {
    await expect(idsWhere(orders, eq(orders.id, id))).rejects.toEqual(refusal("INVALID_ID"));
  });

  test("a prepared insert takes its IDs, and null, by placeholders", async () => {
    const values = { id: sql.placeholder("id"), orderId: sql.placeholder("orderId"), label: "prepared" };
    const insert = db.insert(items).values(values).prepare("insert_item");
    const given = ids.nextMany(2);
    for (const id of given) await insert.execute({ id, orderId: null });
    expect(await idsWhere(items, eq(items.label, "prepared"))).toEqual(given);
  });

  test.each([{}, { onDemand: true }])("with a generator %j that has no ID yet, the remedy works", async (options) => {
    const waiting = getGenerator({ store: fakeStore(), create: true, neverUsed: true, ...options });
    onTestFinished(waiting.close);
    if (options.onDemand) await waiting.ready();
    const late = table("orders", { id: snowflake(waiting).primaryKey() });
    await expect(async () => await db.insert(late).values({})).rejects.toEqual(
      refusal("GRANT_EXPIRED", /values\({ id: await ids\.nextAsync\(\) }\)/),
    );
    const id = await waiting.nextAsync();
    await db.insert(late).values({ id });
    expect(await idsWhere(late, eq(late.id, id))).toEqual([id]);
  });

  if (!nested) return;

  const itemsOf = async (config, from = db) =>
    (await from.query.orders.findFirst({ where: eq(orders.id, orderId), with: { items: config } })).items;
  const byId = (list) => list.toSorted((a, b) => Number(a.id - b.id));

  test("comes back exact from a nested query, in the table's order of columns", async () => {
    expect(byId(await itemsOf(true)).map(Object.entries)).toEqual(rows.map(Object.entries));
  });

  test("comes back exact three levels down, under a filter, an order and a limit", async () => {
    const lastTwo = { where: ({ id }) => between(id, itemIds[1], itemIds[9]), orderBy: desc(items.id), limit: 2 };
    const item = await db.query.items.findFirst({
      where: eq(items.id, itemIds[0]),
      with: { order: { with: { items: lastTwo } } },
    });
    expect(item).toEqual({ ...rows[0], order: { id: orderId, note: null, items: [rows[9], rows[8]] } });
  });

  test("comes back exact from a nested query in a transaction", async () => {
    expect(byId(await db.transaction((tx) => itemsOf(true, tx)))).toEqual(rows);
  });

  const [{ id, label }] = rows;
  const shout = ({ label }) => sql`upper(${label})`.as("shout");
  test.each([
    ["some columns", { columns: { id: true, label: false } }, { id }],
    ["all but some", { columns: { orderId: false, label: undefined } }, { id, label }],
    ["no ID", { columns: { label: true } }, { label }],
    ["extras alone", { columns: {}, extras: (item) => ({ shout: shout(item) }) }, { shout: "ITEM 0" }],
    ["extras too", { columns: { id: true }, extras: { shout: shout(items) } }, { id, shout: "ITEM 0" }],
    ["an extra named as a column", { extras: { id: shout(items) } }, { id: "ITEM 0", label, orderId }],
  ])("a nested query that selects %s gets just that", async (_, config, expected) => {
    expect(await itemsOf({ ...config, where: eq(items.id, id) })).toEqual([expected]);
  });
}
