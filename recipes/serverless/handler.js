import { getGenerator } from "graupel";
import { sqlStore } from "graupel/stores/sql";
import postgres from "postgres";

const MAX_ITEM_LENGTH = 200;

// An instance serves one request at a time. The second connection is for an ID that is minted during a transaction.
const sql = postgres(process.env.DATABASE_URL, { max: 2 });
const store = sqlStore({ dialect: "postgres", query: (text, values) => sql.unsafe(text, values, { prepare: true }) });

// On demand, it holds no node and keeps no timer, so the platform may freeze or kill the instance at any moment.
const ids = getGenerator({ store, onDemand: true });

/** Creates an order, for an HTTP request as API Gateway or a function URL presents it. */
export async function handler(event) {
  const item = event.queryStringParameters?.item;
  if (!item || item.length > MAX_ITEM_LENGTH || item.includes("\0")) {
    return reply(400, { error: `item must be text of 1 to ${MAX_ITEM_LENGTH} characters.` });
  }
  const id = String(await ids.nextAsync());
  await sql`INSERT INTO orders (id, item) VALUES (${id}, ${item})`;
  return reply(201, { id, item });
}

function reply(statusCode, body) {
  return { statusCode, headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
}
