import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import pg from "pg";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { idPattern } from "../../src/integrations/boundary.ts";
import { describeServer } from "../support/servers/suite.ts";
import { INSTALL_TIMEOUT_MS } from "../support/workplace.ts";
import { recipe } from "./support.ts";

/** No number holds it. */
const ID = "512389598412804097";

const { project, env, install, followReadme, run } = recipe("fastify-zod");
beforeAll(install, INSTALL_TIMEOUT_MS);

describeServer("postgres", "Fastify with Zod", (server) => {
  let store;
  let database;
  let child;
  let url;

  beforeAll(async () => {
    store = await server().freshUrl();
    database = new pg.Client(store);
    await database.connect();
    await followReadme({ DATABASE_URL: store });
    const options = { cwd: project, env: { ...env, DATABASE_URL: store, PORT: "0" } };
    child = spawn(process.execPath, ["dist/main.js"], { ...options, stdio: ["ignore", "pipe", "inherit"] });
    const [line] = await Promise.race([once(createInterface(child.stdout), "line"), once(child, "exit")]);
    [url] = /http:[^"]+/.exec(line);
  });

  afterAll(async () => {
    child?.kill("SIGKILL");
    await database?.end();
  });

  const get = (path) => fetch(url + path);
  const post = (customerId) =>
    fetch(`${url}/orders`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: `{"customerId":${customerId}}`,
    });
  const order = async () => (await post(`"${ID}"`)).json();
  const metric = async (name) => Number((await (await get("/metrics")).text()).split(`\n${name} `)[1].split("\n")[0]);
  const nodes = async () => JSON.parse(await run("npx", "graupel", "nodes", "--json", "--store", store)).nodes;

  test("it is ready once it listens", async () => {
    expect((await get("/readyz")).status).toBe(200);
  });

  test("an order's reply has the very digits that the database holds, as strings", async () => {
    const reply = await order();
    const { rows } = await database.query("SELECT number::text, customer_id::text FROM orders WHERE id = $1", [
      reply.id,
    ]);
    expect(reply).toEqual({ id: expect.stringMatching(/^\d{18,19}$/), number: rows[0].number, customerId: ID });
    expect(rows[0].customer_id).toBe(ID);
  });

  test("an order is found by its ID", async () => {
    const made = await order();
    expect(await (await get(`/orders/${made.id}`)).json()).toEqual(made);
  });

  test("the highest ID reaches the database, and is not found", async () => {
    expect((await get("/orders/9223372036854775807")).status).toBe(404);
  });

  test.each(["abc", "-1", "1e3", "007", "9223372036854775808"])("the path /orders/%s is a 400", async (id) => {
    expect(await (await get(`/orders/${id}`)).json()).toMatchObject({
      statusCode: 400,
      message: "params/id Not an ID",
    });
  });

  test.each([ID, `"abc"`, "null", `["${ID}"]`])("the customerId %s is a 400", async (customerId) => {
    const message = expect.stringContaining("body/customerId");
    expect(await (await post(customerId)).json()).toMatchObject({ statusCode: 400, message });
  });

  test("the OpenAPI document says that an ID is a string, in requests and in replies", async () => {
    const { requestBody, responses } = (await (await get("/openapi.json")).json()).paths["/orders"].post;
    const id = { type: "string", pattern: idPattern().source };
    expect(requestBody.content["application/json"].schema.properties.customerId).toEqual(id);
    expect(responses[201].content["application/json"].schema.properties.id).toEqual(id);
  });

  test.each([
    `graupel_ids_total{generator="ids",format="snowflake"}`,
    `graupel_sequence_values_total{sequence="orderNumbers"}`,
  ])("%s counts 50 orders that are placed at once", async (name) => {
    const before = await metric(name);
    await Promise.all(Array.from({ length: 50 }, order));
    expect(await metric(name)).toBe(before + 50);
  });

  test("SIGTERM ends it with status 0, and frees its node", async () => {
    expect(await nodes()).toMatchObject([{ state: "held" }]);
    child.kill("SIGTERM");
    expect(await once(child, "exit")).toEqual([0, null]);
    expect(await nodes()).toMatchObject([{ state: "closed" }]);
  });
});

describe("Fastify with JSON Schema", () => {
  const CASES = [
    ["a string goes in, and a bigint comes out as that string", "/orders", `"${ID}"`, { body: `{"id":"${ID}"}` }],
    ["a rounded number is a 400", "/orders", ID, { status: 400 }],
    ["a rounded number in an array is a 400", "/orders", `[${ID}]`, { status: 400 }],
    ["an ID past the layout is a 400", "/orders", `"9223372036854775808"`, { status: 400 }],
    ["nullable writes a bigint", "/nullable", `"${ID}"`, { body: `{"id":"${ID}"}` }],
    ["nullable writes null", "/nullable", "null", { body: `{"id":null}` }],
    ["anyOf fails on a bigint", "/anyOf", `"${ID}"`, { status: 500 }],
    ["a list of types fails on a bigint", "/union", `"${ID}"`, { status: 500 }],
    ["integer writes a bare number", "/integer", `"${ID}"`, { body: `{"id":${ID}}` }],
    ["number rounds", "/number", `"${ID}"`, { body: `{"id":512389598412804100}` }],
  ];
  let replies;

  beforeAll(async () => {
    cpSync(new URL("fastify-json-schema.js", import.meta.url), join(project, "json-schema.js"));
    const requests = CASES.map(([, path, id]) => [path, `{"id":${id}}`]);
    replies = JSON.parse(await run(process.execPath, "json-schema.js", JSON.stringify(requests)));
  });

  test.each(CASES.map(([name, , , expected], n) => [name, expected, n]))("%s", (_, expected, n) => {
    expect(replies[n]).toMatchObject(expected);
  });
});
