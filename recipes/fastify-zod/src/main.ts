import swagger from "@fastify/swagger";
import Fastify from "fastify";
import { jsonSchemaTransform, serializerCompiler, validatorCompiler } from "fastify-type-provider-zod";
import { registerMetrics } from "graupel/metrics";
import pg from "pg";
import { collectDefaultMetrics, register } from "prom-client";
import { ids, orderNumbers } from "./ids.js";
import { orders } from "./orders.js";

const app = Fastify({ logger: true });
const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL });
pool.on("error", ({ message }) => app.log.warn(`An idle connection failed: ${message}`));

app.setValidatorCompiler(validatorCompiler);
app.setSerializerCompiler(serializerCompiler);
await app.register(swagger, { openapi: { info: { title: "Orders", version: "1" } }, transform: jsonSchemaTransform });
await app.register(orders, { pool });
app.get("/openapi.json", () => app.swagger());

collectDefaultMetrics();
registerMetrics(register, { ids, orderNumbers });
app.get("/metrics", async (_request, reply) => reply.type(register.contentType).send(await register.metrics()));

app.get("/readyz", (_request, reply) => {
  const { ready, reason } = ids.status();
  reply.code(ready ? 200 : 503).send({ ready, reason });
});

// Fastify runs this after it has answered the requests that are under way.
app.addHook("onClose", async () => {
  await Promise.all([ids.close(), orderNumbers.close(), pool.end()]);
});
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => app.close());

await Promise.all([ids.ready(), orderNumbers.ready()]);
await app.listen({ host: process.env.HOST ?? "127.0.0.1", port: Number(process.env.PORT ?? 3000) });
