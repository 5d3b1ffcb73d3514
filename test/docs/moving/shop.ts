// The tables of docs/moving-a-table.md, and an application that writes to them in an old and a new release.
// An order's note is its number, and a child's note is that of its order. So the notes say what each key must point to.
import { randomInt } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { expect } from "vitest";
import { closing } from "../../support/stores.ts";
import { EVENTUALLY } from "../../support/time.ts";

const WRITERS = 4;
const PAUSE_MS = 20;

/** The SQL for the key that the order with this note has at the start. */
export const firstKey = (key) => (key === "serial" ? "note" : "md5(note::text)::uuid");

/** `key` is `serial` or `uuid`. A UUID has no default, since the old release makes it. */
export function tablesSql(key, orders) {
  const type = key === "serial" ? "int" : "uuid";
  const every = (step) => `${firstKey(key)}, note FROM generate_series(1, ${orders}, ${step}) note`;
  return `
    CREATE TABLE orders (id ${key}, created_at timestamptz NOT NULL DEFAULT now(), note int NOT NULL);
    CREATE TABLE order_items (id serial, order_id ${type} NOT NULL, note int);
    CREATE TABLE payments (id serial, order_id ${type}, note int);
    INSERT INTO orders (created_at, id, note) SELECT timestamptz '2016-01-01Z' + note * interval '2.001 s', ${every(1)};
    INSERT INTO order_items (order_id, note) SELECT ${every(5)};
    INSERT INTO payments (order_id, note) SELECT ${every(11)};
    INSERT INTO payments (order_id) VALUES (NULL);
    SELECT setval(pg_get_serial_sequence('orders', 'id'), ${orders});
    ALTER TABLE orders ADD PRIMARY KEY (id), ADD UNIQUE (note);
    ALTER TABLE order_items ADD PRIMARY KEY (id), ADD FOREIGN KEY (order_id) REFERENCES orders ON DELETE CASCADE;
    ALTER TABLE payments ADD PRIMARY KEY (id), ADD FOREIGN KEY (order_id) REFERENCES orders ON DELETE SET NULL;
    CREATE INDEX ON order_items (order_id);
    CREATE INDEX ON payments (order_id);
    GRANT SELECT, INSERT, UPDATE, DELETE ON orders, order_items, payments TO shop;
    GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO shop;
    ANALYZE orders, order_items, payments`;
}

/** A connection that ends with the test. It prepares each statement that has values, which is the harder case. */
export async function connect(url) {
  const client = new pg.Client(url).on("error", () => {});
  await closing(client, () => client.end()).connect();
  const names = new Map();
  return async (text, ...values) => {
    if (values.length > 0 && !names.has(text)) names.set(text, `s${names.size}`);
    return [await client.query({ name: names.get(text), text, values })].flat().at(-1).rows;
  };
}

/** `column` is where the keys that it sees are in the end. Without `nextKey`, the database picks them. */
export async function release(url, column, nextKey = undefined) {
  return { column, nextKey, connections: await Promise.all(Array.from({ length: WRITERS }, () => connect(url))) };
}

/** What a request can do. `a` and `b` are orders that exist. */
const REQUESTS = [
  async function parentFirst({ query, addOrder, addChild }) {
    await query("BEGIN");
    const order = await addOrder();
    await addChild("order_items", order);
    await addChild("payments", order);
    await query("COMMIT");
  },
  async function childFirst({ query, one, addChild, child, a }) {
    await query("BEGIN");
    await addChild(child, a);
    await one("UPDATE orders SET created_at = created_at WHERE id = $1 RETURNING id", a.id);
    await query("COMMIT");
  },
  ({ query, child, a, b }) =>
    query(`UPDATE ${child} SET order_id = $2, note = $3 WHERE order_id = $1`, a.id, b.id, b.note),
  ({ query, a }) => query("UPDATE payments SET order_id = NULL, note = NULL WHERE order_id = $1", a.id),
  ({ removeOrder, a }) => removeOrder(a),
];

/**
 * Writers take the `releases` in turn, and retry nothing. Each has orders of its own, so any conflict is with the move.
 * `added` counts rows, less those that were removed, and `keys` has each key that a release has given out.
 */
export function startShop(releases, orders) {
  const added = { orders: 0, order_items: 0, payments: 0 };
  const keys = new Map();
  const turns = Array(WRITERS).fill(0);
  let lastNote = orders;
  let stopping = false;

  async function request(writer, notes) {
    const { connections, column, nextKey } = releases[turns[writer] % releases.length];
    const query = connections[writer];
    async function one(text, ...values) {
      const rows = await query(text, ...values);
      expect(rows, text).toHaveLength(1);
      return rows[0].id;
    }
    /** As often one of the newest orders as any other. */
    async function pick() {
      const note = notes.at(-1 - randomInt(randomInt(2) ? 5 : notes.length));
      return { note, id: await one("SELECT id FROM orders WHERE note = $1", note) };
    }
    async function addOrder() {
      const note = ++lastNote;
      const id = await (nextKey
        ? one("INSERT INTO orders (id, note) VALUES ($1, $2) RETURNING id", await nextKey(), note)
        : one("INSERT INTO orders (note) VALUES ($1) RETURNING id", note));
      keys.set(note, { note, [column]: `${id}` });
      notes.push(note);
      added.orders++;
      return { note, id };
    }
    async function addChild(table, { id, note }) {
      await one(`INSERT INTO ${table} (order_id, note) VALUES ($1, $2) RETURNING id`, id, note);
      added[table]++;
    }
    async function removeOrder({ id, note }) {
      const items = await query("SELECT FROM order_items WHERE order_id = $1", id);
      await one("DELETE FROM orders WHERE id = $1 RETURNING id", id);
      keys.delete(note);
      notes.splice(notes.lastIndexOf(note), 1);
      added.orders--;
      added.order_items -= items.length;
    }
    const [a, b, child] = [await pick(), await pick(), randomInt(2) ? "order_items" : "payments"];
    await REQUESTS[turns[writer] % REQUESTS.length]({ query, one, addOrder, addChild, removeOrder, child, a, b });
  }

  const failures = [];
  const writers = turns.map(async (_, writer) => {
    const notes = Array.from({ length: orders / WRITERS }, (_, n) => n * WRITERS + writer + 1);
    for (; !stopping; turns[writer]++) {
      await request(writer, notes).catch((error) => {
        failures.push(error);
        return Promise.allSettled(releases.map(({ connections }) => connections[writer]("ROLLBACK")));
      });
      await sleep(PAUSE_MS);
    }
  });

  return closing({
    added,
    keys,
    /** Waits until each writer has made each request through each release, and checks that none has ever failed. */
    async round() {
      const goals = turns.map((turn) => turn + 1 + REQUESTS.length * releases.length);
      await expect.poll(() => turns.every((turn, writer) => turn >= goals[writer]), EVENTUALLY).toBe(true);
      expect(failures).toEqual([]);
    },
    async close() {
      stopping = true;
      await Promise.all(writers);
      expect(failures).toEqual([]);
    },
  });
}
