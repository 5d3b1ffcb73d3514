import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import type { Pool } from "pg";
import { z } from "zod";
import { Id, ids, orderNumbers } from "./ids.js";

const Order = z.object({ id: Id, number: Id, customerId: Id });
const Problem = z.object({ message: z.string() });

export const orders: FastifyPluginAsyncZod<{ pool: Pool }> = async (app, { pool }) => {
  app.post(
    "/orders",
    { schema: { body: Order.pick({ customerId: true }), response: { 201: Order } } },
    async ({ body: { customerId } }, reply) => {
      const [id, number] = await Promise.all([ids.nextAsync(), orderNumbers.next()]);
      await pool.query("INSERT INTO orders (id, number, customer_id) VALUES ($1, $2, $3)", [id, number, customerId]);
      return reply.code(201).send({ id, number, customerId });
    },
  );

  app.get(
    "/orders/:id",
    { schema: { params: Order.pick({ id: true }), response: { 200: Order, 404: Problem } } },
    async ({ params: { id } }, reply) => {
      const { rows } = await pool.query(`SELECT id, number, customer_id AS "customerId" FROM orders WHERE id = $1`, [
        id,
      ]);
      if (rows.length === 0) return reply.code(404).send({ message: `There is no order ${id}.` });
      // pg gives a BIGINT as a string, which is what the schema reads.
      return Order.parse(rows[0]);
    },
  );
};
