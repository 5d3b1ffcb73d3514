// Fastify with its own validator and serializer. It prints the replies to the requests in its argument.
import Fastify from "fastify";
import { idJsonSchema } from "graupel/boundary";

const app = Fastify({ ajv: { customOptions: { strictTypes: false } } });
const order = { type: "object", properties: { id: idJsonSchema() }, required: ["id"] };

app.post("/orders", { schema: { body: order, response: { 200: order } } }, (request) => {
  const id = BigInt(request.body.id);
  return { id };
});

const ID_SCHEMAS = {
  nullable: { ...idJsonSchema(), nullable: true },
  anyOf: { anyOf: [idJsonSchema(), { type: "null" }] },
  union: { type: ["string", "null"] },
  integer: { type: "integer" },
  number: { type: "number" },
};
for (const [name, id] of Object.entries(ID_SCHEMAS)) {
  const response = { 200: { type: "object", properties: { id } } };
  app.post(`/${name}`, { schema: { response } }, ({ body }) => ({ id: body.id && BigInt(body.id) }));
}

const replies = [];
for (const [url, body] of JSON.parse(process.argv[2])) {
  const reply = await app.inject({ method: "POST", url, body, headers: { "content-type": "application/json" } });
  replies.push({ status: reply.statusCode, body: reply.body });
}
console.log(JSON.stringify(replies));
