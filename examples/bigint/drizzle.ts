import { eq, relations } from "drizzle-orm";
import { drizzle } from "drizzle-orm/node-postgres";
import { pgTable } from "drizzle-orm/pg-core";
import { pgSnowflake, withExactIds } from "graupel/drizzle";
import type pg from "pg";

// Drizzle's own `bigint` column takes a rounded number without a word. This one throws `INVALID_ID`.
const orders = pgTable("orders", { id: pgSnowflake().primaryKey() });
const lines = pgTable("lines", { id: pgSnowflake().primaryKey(), orderId: pgSnowflake("order_id").notNull() });
const schema = {
  orders,
  lines,
  ofOrders: relations(orders, ({ many }) => ({ lines: many(lines) })),
  ofLines: relations(lines, ({ one }) => ({
    order: one(orders, { fields: [lines.orderId], references: [orders.id] }),
  })),
};

/** Rows under `with` travel as JSON, so `withExactIds` selects their IDs as text. */
export async function linesOf(pool: pg.Pool, orderId: bigint): Promise<{ id: bigint; lines: bigint[] } | undefined> {
  const db = withExactIds(drizzle(pool, { schema }));
  const order = await db.query.orders.findFirst({ where: eq(orders.id, orderId), with: { lines: true } });
  return order && { id: order.id, lines: order.lines.map(({ id }) => id) };
}

/** What happens to whoever forgets: an error, and never another row's ID. */
export function forgetfully(pool: pg.Pool): Promise<unknown> {
  return drizzle(pool, { schema }).query.orders.findFirst({ with: { lines: true } });
}
