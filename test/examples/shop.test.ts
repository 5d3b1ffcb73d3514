import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import pg from "pg";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { layouts } from "../../src/index.ts";
import { graupel } from "../support/cli.ts";
import { firstDisorder } from "../support/ids.ts";
import { BIN, root } from "../support/paths.ts";
import { call } from "../support/serve.ts";
import { describeServer } from "../support/servers/suite.ts";

// As examples/shop/README.md has them.
const SET_UP = `
psql "$DATABASE_URL" -f examples/shop/schema.sql
graupel init --store "$DATABASE_URL"
export ORDER_KEY=$(openssl rand -hex 32)`;
const START = "node --import tsx examples/shop/main.ts";

const times = (count, make) => Promise.all(Array.from({ length: count }, (_, n) => make(n)));

describeServer("postgres", "the shop, under four processes", (server) => {
  let [shop, url, pool] = [];
  const get = (path) => call(url, path);
  const post = (path, body, headers) => call(url, path, { body, headers });

  beforeAll(async () => {
    const options = { cwd: root, env: { ...process.env, DATABASE_URL: server().url, PORT: "0" } };
    const script = `set -e; graupel() { node "${BIN}" "$@"; }; ${SET_UP} >&2; echo $ORDER_KEY`;
    const { stdout } = await promisify(execFile)("bash", ["-c", script], options);
    options.env.ORDER_KEY = stdout.trim().split("\n").at(-1);
    shop = spawn(process.execPath, START.split(" ").slice(1), { ...options, stdio: ["ignore", "pipe", "inherit"] });
    const lines = [];
    createInterface(shop.stdout).on("line", (line) => lines.push(line));
    await vi.waitFor(() => expect(lines).toHaveLength(4), 100_000);
    url = lines[0].split(" ").at(-1);
    pool = new pg.Pool({ connectionString: server().url });
  });
  afterAll(async () => {
    shop?.kill();
    await pool?.end();
  });

  test("an order that is sent many times at once is one order, and its token shows no ID", async () => {
    const replies = await times(40, (n) => post("/orders", "a sled", { "Idempotency-Key": `key${n % 10}` }));
    const tokens = [...new Set(replies.map(({ json }) => json.id))];
    const { rows } = await pool.query("SELECT id FROM orders");
    expect([tokens.length, rows.length]).toEqual([10, 10]);
    expect(tokens[0]).toMatch(/^order_[\da-z]{32}$/);
    expect((await get(`/orders/${tokens[0]}`)).json).toEqual({ id: tokens[0], item: "a sled" });
    expect((await get(`/orders/${rows[0].id}`)).status).toBe(404);
    expect((await post("/orders", "skis", { "Idempotency-Key": "key0" })).status).toBe(422);
    expect((await post("/orders", "skis")).status).toBe(400);
  });

  test("a poller misses no message under 16 writers, though IDs commit out of order", async () => {
    const seen = [];
    let writing = true;
    const writers = times(16, async (writer) => {
      for (let n = 0; n < 125; n++) expect((await post("/chat/general", `${writer}/${n}`)).status).toBe(200);
    }).finally(() => {
      writing = false;
    });
    for (let [cursor, more] = [0, true]; more; ) {
      const wasWriting = writing;
      const { json } = await get(`/chat/general?after=${cursor}`);
      seen.push(...json.messages);
      [cursor, more] = [json.cursor, wasWriting || json.messages.length > 0];
    }
    await writers;
    expect(seen.map(({ position }) => position)).toEqual(Array.from({ length: 2000 }, (_, n) => n + 1));
    expect(new Set(seen.map(({ body }) => body)).size).toBe(2000);
    expect(new Set(seen.map(({ id }) => layouts.default.decode(id).node)).size).toBe(4);
    expect(firstDisorder(seen.map(({ id }) => BigInt(id)))).not.toBe(-1);
    expect((await post("/chat/other", "hello")).json.position).toBe(1);
  });

  test("an upload comes back by its random name, and by no other", async () => {
    const { id } = (await post("/uploads", "<script>")).json;
    expect(await get(`/uploads/${id}`)).toMatchObject({
      text: "<script>",
      headers: { "content-type": "application/octet-stream" },
    });
    expect([(await get(`/uploads/${"a".repeat(21)}`)).status, (await get("/uploads/1")).status]).toEqual([404, 404]);
  });

  test("batches of events are counted by the time in their IDs", async () => {
    const record = (name) => times(4, () => post("/events", JSON.stringify(Array(5000).fill(name))));
    const now = () =>
      sleep(20)
        .then(() => new Date().toISOString())
        .finally(() => sleep(20));
    await record("before");
    const from = await now();
    await record("within");
    const to = await now();
    await record("after");
    expect((await get(`/events?from=${from}&to=${to}`)).json).toEqual([{ name: "within", count: 20_000 }]);
    expect((await get("/events?from=yesterday&to=today")).status).toBe(400);
  });

  test("SIGTERM hands back all four nodes", async () => {
    shop.kill("SIGTERM");
    expect(await once(shop, "exit")).toEqual([0, null]);
    const { nodes } = JSON.parse((await graupel(["nodes", "--store", server().url, "--json"])).stdout);
    expect(nodes.map(({ state }) => state)).toEqual(Array(4).fill("closed"));
  });
});
