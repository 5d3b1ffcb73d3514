import { describe, expect, test, vi } from "vitest";
import { layouts } from "../../src/index.ts";
import { memoryStore } from "../../src/stores/memory.ts";
import { manualClock } from "../../src/testing/index.ts";
import { down, fakeStore } from "../support/fake-store.ts";
import { firstDisorder } from "../support/ids.ts";
import { exchange, serve } from "../support/serve.ts";

const problem = (status, code, detail = /./) => ({
  status,
  headers: { "content-type": "application/problem+json", "cache-control": "no-store" },
  json: { type: "about:blank", status, code, detail: expect.stringMatching(detail) },
});

describe("IDs", () => {
  test("come as strings, by GET or POST, rising, and are never cacheable", async () => {
    const { call } = await serve({ node: 7 });
    const replies = [
      await call("/v1/id"),
      await call("/v1/id", { method: "POST" }),
      await call("/v1/id?format=snowflake"),
      await call("/v1/ids?count=3"),
      await call("/v1/ids", { body: `{"count":2}` }),
    ];
    const ids = replies.flatMap(({ json }) => json.ids ?? json.id);
    expect(ids.map((id) => [typeof id, layouts.default.decode(id).node])).toEqual(Array(8).fill(["string", 7]));
    expect(firstDisorder(ids.map(BigInt))).toBe(-1);
    for (const { headers } of replies) {
      expect(headers).toMatchObject({ "content-type": "application/json", "cache-control": "no-store" });
    }
  });

  test.each([
    ["text/plain", /^\d+\n\d+\n$/],
    ["application/json;q=0.5, text/plain", /^\d+\n\d+\n$/],
    ["application/json, text/plain, */*", /^\{"ids"/],
    ["*/*", /^\{"ids"/],
  ])("Accept: %s picks the form", async (accept, form) => {
    const { call } = await serve();
    expect((await call("/v1/ids?count=2", { headers: { accept } })).text).toMatch(form);
  });

  test.each([
    ["base32", /^[0-9A-Z]{13}$/],
    ["uuidv7", /^[\da-f]{8}-[\da-f]{4}-7/],
    ["ulid", /^[0-7][0-9A-Z]{25}$/],
    ["typeid&prefix=order", /^order_[\da-z]{26}$/],
  ])("format=%s gives that kind", async (format, form) => {
    const { call } = await serve();
    expect((await call(`/v1/id?format=${format}`)).json.id).toMatch(form);
  });

  test("concurrent batches, each longer than a tick, share no ID", async () => {
    const { call } = await serve();
    const batches = await Promise.all(Array.from({ length: 8 }, () => call("/v1/ids?count=10000")));
    expect(new Set(batches.flatMap(({ json }) => json.ids)).size).toBe(80_000);
    expect(batches.map(({ json }) => firstDisorder(json.ids.map(BigInt)))).toEqual(Array(8).fill(-1));
  });

  test("a batch that takes seconds holds up neither other callers nor the renewal", async () => {
    // 256 IDs every 10 ms, so each batch takes 400 ms, and all of them far longer than the reserve.
    const store = fakeStore();
    const { call } = await serve({ store, create: true, neverUsed: true, layout: "sonyflake2", reserveMs: 1000 });
    const order = [];
    const batches = Array.from({ length: 5 }, () => call("/v1/ids?count=10000").finally(() => order.push("batch")));
    await vi.waitFor(async () => expect((await call("/metrics")).text).toMatch(/^graupel_stalls_total [1-9]/m));
    await call("/v1/id").then(({ status }) => order.push(status));
    expect((await Promise.all(batches)).map(({ json }) => json.ids.length)).toEqual(Array(5).fill(10_000));
    expect(order[0]).toBe(200);
  });
});

test("a batch that its layout cannot mint in 5 s is refused as an overload", async () => {
  const { call } = await serve({ layout: { epoch: "2020-01-01", tickMs: 1000, fields: { time: 32, sequence: 4 } } });
  expect(await call("/v1/ids?count=1000")).toMatchObject(problem(503, "OVERLOADED", /16 IDs a second/));
});

describe("bad requests get a problem", () => {
  test.each([
    ["/v1/ids", undefined, problem(400, "INVALID_ARGUMENT", /1 to 10000/)],
    ["/v1/ids?count=0", undefined, problem(400, "INVALID_ARGUMENT", /1 to 10000/)],
    ["/v1/ids?count=1.5", undefined, problem(400, "INVALID_ARGUMENT")],
    ["/v1/ids?count=10001", undefined, problem(400, "LIMIT_EXCEEDED", /1 to 10000/)],
    ["/v1/ids?cuont=1", undefined, problem(400, "INVALID_ARGUMENT", /no parameter "cuont"/)],
    ["/v1/ids?count=1", `{"count":2}`, problem(400, "INVALID_ARGUMENT", /twice/)],
    ["/v1/ids", "count=2", problem(400, "INVALID_ARGUMENT", /JSON object/)],
    ["/v1/ids", `{"__proto__":1}`, problem(400, "INVALID_ARGUMENT", /no parameter/)],
    ["/v1/ids", " ".repeat(16_385), problem(413, "LIMIT_EXCEEDED", /16384 bytes/)],
    ["/v1/id?format=constructor", undefined, problem(400, "INVALID_ARGUMENT", /one of snowflake/)],
    ["/v1/id?format=typeid&prefix=%22", undefined, problem(400, "INVALID_ARGUMENT")],
    ["/v1/id?prefix=a", undefined, problem(400, "INVALID_ARGUMENT", /typeid/)],
    ["/v1/id?format=%ff", undefined, problem(400, "INVALID_ARGUMENT", /UTF-8/)],
    ["/v1/inspect/hello", undefined, problem(400, "INVALID_ID")],
    ["/v1/inspect/1?layout=nope", undefined, problem(400, "INVALID_LAYOUT")],
    ["/v1/nodes", "{}", problem(405, "INVALID_ARGUMENT", /GET or HEAD/)],
    ["/v2/id", undefined, problem(404, "NOT_FOUND")],
  ])("%s, case %#", async (path, body, expected) => {
    const { call } = await serve();
    expect(await call(path, { body })).toMatchObject(expected);
  });
});

describe("what Node cannot take as a request gets a problem too", () => {
  const head = "GET /v1/id HTTP/1.1\r\nHost: localhost\r\n";

  test.each([
    [431, "LIMIT_EXCEEDED", `${head}Padding: ${"x".repeat(200_000)}\r\n\r\n`],
    [413, "LIMIT_EXCEEDED", `${head}Transfer-Encoding: chunked\r\n\r\n1;${"x".repeat(17_000)}\r\n`],
    [400, "INVALID_ARGUMENT", `${head}No colon\r\n\r\n`],
    [400, "INVALID_ARGUMENT", `${head}Transfer-Encoding: chunked\r\n\r\nno length\r\n`],
    [400, "INVALID_ARGUMENT", "GET /v1/id HTTP/1.1\r\n\r\n"],
    [417, "INVALID_ARGUMENT", `${head}Expect: more\r\n\r\n`],
  ])("%i, case %#", async (status, code, request) => {
    const [headers, body] = (await exchange((await serve()).url, request)).split("\r\n\r\n");
    expect(headers).toMatch(
      new RegExp(`^HTTP/1.1 ${status} .*problem\\+json\r\ncontent-length: ${body.length}\r`, "s"),
    );
    expect(JSON.parse(body)).toMatchObject({ status, code });
  });

  test("after the replies to the requests before it", async () => {
    const batch = "GET /v1/ids?count=10000 HTTP/1.1\r\nHost: localhost\r\n\r\n";
    const replies = await exchange((await serve()).url, `${batch}${batch}nonsense\r\n\r\n`);
    expect(replies.match(/HTTP\/1.1 \d+|"\]\}/g)).toEqual([
      "HTTP/1.1 200",
      '"]}',
      "HTTP/1.1 200",
      '"]}',
      "HTTP/1.1 400",
    ]);
  });
});

test.each(["http://localhost/v1/id", "/v1/x/../id", "/v1/%69d", "/v1/sequences/%6frders/id"])(
  "the target %s finds its route",
  async (target) => {
    const { url } = await serve({ sequences: { orders: "block" } });
    expect(await exchange(url, `GET ${target} HTTP/1.1\r\nHost: localhost\r\n\r\n`)).toMatch(/\{"id":"\d+"\}$/);
  },
);

describe("sequences", () => {
  const sequences = { orders: "block", tickets: "strict" };

  test("count from 1, each scope by itself", async () => {
    const { call } = await serve({ sequences, maxNewScopes: 2 });
    const draw = async (path, body) => (await call(`/v1/sequences/${path}`, { body })).json;
    expect(await draw("orders/id")).toEqual({ id: "1" });
    expect(await draw("orders/ids?count=2")).toEqual({ ids: ["2", "3"] });
    expect(await draw("tickets/id")).toEqual({ id: "1" });
    expect(await draw("tickets/id?scope=a%2F..%2Fb")).toEqual({ id: "1" });
    expect(await draw("tickets/ids", `{"count":2,"scope":"a/../b"}`)).toEqual({ ids: ["2", "3"] });
  });

  test("a caller can create no name, and no more scopes than the operator allows", async () => {
    const store = memoryStore();
    const { call } = await serve({ store, sequences, maxNewScopes: 3 });
    expect(await call("/v1/sequences/other/id")).toMatchObject(problem(404, "NOT_FOUND", /--sequences/));
    const scopes = Array.from({ length: 20 }, (_, n) => call(`/v1/sequences/tickets/id?scope=${n % 10}`));
    const refused = (await Promise.all(scopes)).filter(({ status }) => status !== 200);
    expect(refused).toMatchObject(Array(14).fill(problem(400, "LIMIT_EXCEEDED", /--max-new-scopes/)));
    expect(await store.list("default/scope/")).toHaveLength(3);
    expect(await store.list("default/sequence/")).toHaveLength(2);
  });

  test("a scope that the store holds needs no allowance", async () => {
    const store = memoryStore();
    await (await serve({ store, sequences, maxNewScopes: 1 })).call("/v1/sequences/tickets/id?scope=a");
    const { call } = await serve({ store, sequences });
    expect((await call("/v1/sequences/tickets/id?scope=a")).json).toEqual({ id: "2" });
  });
});

test("an ID is inspected under the server's layout, or one that is named", async () => {
  const { call } = await serve();
  expect((await call("/v1/inspect/512389598412804096")).json).toMatchObject({
    time: "2023-11-14T22:13:20.000Z",
    node: 1,
  });
  expect((await call("/v1/inspect/175928847299117063?layout=discord")).json.time).toBe("2016-04-30T11:18:25.796Z");
});

test("the server tells its layout, even while its store is down", async () => {
  const store = fakeStore();
  const { call } = await serve({ store, create: true, neverUsed: true, layout: "safe53" });
  store.faults.all = down;
  expect((await call("/v1/layout")).json).toEqual({
    epoch: "2020-01-01T00:00:00.000Z",
    tickMs: 1,
    fields: { time: 41, node: 5, sequence: 7 },
    bits: 53,
    nodeCount: 32,
    idsPerSecond: 128_000,
    end: "2089-09-06T15:47:35.552Z",
  });
  store.faults.all = undefined;
});

describe("health", () => {
  test("a host whose clock stepped back stays alive, leaves the rotation, and returns by itself", async () => {
    const clock = manualClock();
    const { call } = await serve({ clock });
    expect((await call("/readyz")).status).toBe(200);
    clock.advance(-4000);
    const refused = problem(503, "CLOCK_ROLLBACK");
    expect(await call("/v1/id")).toMatchObject({ ...refused, headers: { "retry-after": "3" } });
    expect(await call("/v1/ids?count=1000")).toMatchObject(refused);
    expect(await call("/readyz")).toMatchObject(refused);
    expect((await call("/healthz")).status).toBe(200);
    expect((await call("/metrics")).text).toMatch(/^graupel_ready 0$.*^graupel_clock_rollbacks_total 1$/ms);
    clock.advance(4000);
    expect((await call("/readyz")).status).toBe(200);
  });

  test("it serves through an outage until its grant ends, and tells a probe nothing of the store", async () => {
    const [store, clock] = [fakeStore(), manualClock()];
    const { call } = await serve({ store, create: true, neverUsed: true, clock });
    store.faults.all = down;
    clock.advance(29_000);
    expect((await call("/v1/id")).status).toBe(200);
    clock.advance(2000);
    await vi.waitFor(async () =>
      expect(await call("/v1/id")).toMatchObject(problem(503, "GRANT_EXPIRED", /connection refused/)),
    );
    expect(await call("/readyz")).toMatchObject(problem(503, "GRANT_EXPIRED", /^This server is not ready/));
    expect((await call("/metrics")).text).toMatch(/^graupel_renewal_failures_total{code="STORE_UNAVAILABLE"} [1-9]/m);
    store.faults.all = undefined;
    await vi.waitFor(async () => expect((await call("/readyz")).status).toBe(200), 30_000);
  });

  test("metrics count what was served, and label nothing with a caller's text", async () => {
    const { call } = await serve({ sequences: { orders: "block" } });
    for (const path of ["ids?count=5", "ids?count=3&format=ulid", "sequences/orders/id", "id?format=mine"]) {
      await call(`/v1/${path}`);
    }
    const { text } = await call("/metrics");
    expect(text.split("\n")).toEqual(
      expect.arrayContaining([
        `graupel_ids_total{format="snowflake"} 6`,
        `graupel_ids_total{format="ulid"} 3`,
        `graupel_sequence_values_total{sequence="orders"} 1`,
        `graupel_errors_total{protocol="http",code="INVALID_ARGUMENT"} 1`,
        `graupel_request_duration_seconds_count{protocol="http"} 4`,
        "graupel_pool_free_nodes 999",
        "graupel_pool_held_nodes 1",
        "graupel_pool_expired_nodes 0",
      ]),
    );
    expect(text).not.toContain("mine");
  });
});
