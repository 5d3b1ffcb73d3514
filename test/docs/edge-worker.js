// The Cloudflare Worker of docs/serverless.md.
import { env } from "cloudflare:workers";
import { getGenerator } from "graupel";
import { sqlStore } from "graupel/stores/sql";

async function query(text, values) {
  const statement = env.DB.prepare(text).bind(...values);
  return (await statement.all()).results;
}

const ids = getGenerator({ store: sqlStore({ dialect: "sqlite", query }), onDemand: true, create: true });

export default {
  async fetch() {
    return Response.json({ id: String(await ids.nextAsync()) });
  },
};
