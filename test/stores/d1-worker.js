// A Cloudflare Worker on D1, as docs/serverless.md shows it, with routes for sql-store.slow.test.ts.
import { openGenerator } from "graupel";
import { sqlStore } from "graupel/stores/sql";
import { storeConformance } from "graupel/testing";

function d1Store(env) {
  async function query(text, values) {
    const statement = env.DB.prepare(text).bind(...values);
    return (await statement.all()).results;
  }
  return sqlStore({ dialect: "sqlite", query, timeoutMs: 30_000 });
}

let shared;

const ROUTES = {
  conformance: (env, name) =>
    storeConformance(() => d1Store(env))
      .find((one) => one.name === name)
      .run(),
  diagnose: (env) => d1Store(env).diagnose(),
  async mint() {
    const ids = await openGenerator({ store: shared, onDemand: true, create: true, neverUsed: true });
    return String(await ids.nextAsync());
  },
  // The request ends, and workerd drops what it had under way.
  abandon: () => void shared.list("a/"),
  list: () => shared.list("a/"),
};

export default {
  async fetch(request, env) {
    shared ??= d1Store(env);
    const [route, argument] = await request.json();
    try {
      return Response.json({ value: await ROUTES[route](env, argument) });
    } catch (error) {
      return Response.json({ error: error.stack });
    }
  },
};
