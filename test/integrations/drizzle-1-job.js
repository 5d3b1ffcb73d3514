// Run in a project that has Drizzle 1. It prints what was inserted, and what a nested query gives back.
import { defineRelations, sql } from "drizzle-orm";
import { mysqlSnowflake, pgSnowflake, sqliteSnowflake, withExactIds } from "graupel/drizzle";
import { createTestGenerator } from "graupel/testing";

const [dialect, url] = process.argv.slice(2);
const [snowflake, driver, connection] = {
  pg: [pgSnowflake, "node-postgres", url],
  mysql: [mysqlSnowflake, "mysql2", { uri: url, supportBigNumbers: true }],
  sqlite: [sqliteSnowflake, "libsql", url],
}[dialect];
const table = (await import(`drizzle-orm/${dialect}-core`))[`${dialect}Table`];
const { drizzle } = await import(`drizzle-orm/${driver}`);

const ids = createTestGenerator();
ids.next();
const orders = table("orders", { id: snowflake(ids).primaryKey() });
const items = table("items", { id: snowflake(ids).primaryKey(), orderId: snowflake("order_id") });
const relations = defineRelations({ orders, items }, (r) => ({
  orders: { items: r.many.items({ from: r.orders.id, to: r.items.orderId }) },
}));
const db = withExactIds(drizzle({ connection, relations }));
const run = (text) => db[dialect === "sqlite" ? "run" : "execute"](sql.raw(text));
const type = orders.id.getSQLType();
await run(`CREATE TABLE orders (id ${type} PRIMARY KEY)`);
await run(`CREATE TABLE items (id ${type} PRIMARY KEY, order_id ${type})`);

const id = ids.next();
await db.insert(orders).values({ id });
await db.insert(items).values({ orderId: id });
console.log(await db.query.orders.findFirst({ where: { id }, with: { items: true } }));
process.exit();
