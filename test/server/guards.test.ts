import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { openServer } from "../../src/server/index.ts";
import { ask, get } from "../support/callers.ts";
import { refusal } from "../support/errors.ts";
import { fakeStore, holdCalls } from "../support/fake-store.ts";
import { BEARER, dial, exchange, serve, TOKEN } from "../support/serve.ts";
import { eventually, takeTheClock } from "../support/time.ts";

const GUARDED = { tokens: [TOKEN] };
const WITH_TOKEN = `GET /v1/id HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${TOKEN}\r\n\r\n`;
const POST = "POST /v1/sequences/t/id HTTP/1.1\r\nHost: localhost\r\n";
const metric = async (call, name) => Number(new RegExp(`^${name} (.*)`, "m").exec((await call("/metrics")).text)[1]);

describe("a token", () => {
  test.each([
    "/v1/id",
    "/v1/ids?count=1",
    "/v1/layout",
    "/v1/nodes",
    "/metrics",
    "/v1/inspect/1",
    "/v1/encode?prefix=a&ids=1",
    "/v1/decode?prefix=a&tokens=a",
    "/healthz/../v1/id",
    "/nothing",
  ])("guards %s", async (path) => {
    const { url } = await serve({ tokens: [TOKEN] });
    for (const header of [
      "",
      `Authorization: Bearer ${TOKEN}x\r\n`,
      `Authorization: Bearer ${TOKEN.slice(0, -1)}\r\n`,
    ]) {
      const reply = await exchange(url, `GET ${path} HTTP/1.1\r\nHost: a\r\n${header}\r\n`);
      expect(reply).toMatch(/^HTTP\/1.1 401 .*www-authenticate: Bearer.*"code":"UNAUTHORIZED"/s);
    }
  });

  test("is not asked of probes or the page, and any of several will do", async () => {
    const { call } = await serve({ tokens: ["the-next-token-to-be-used", TOKEN] });
    const replies = await Promise.all([
      call("/healthz"),
      call("/readyz"),
      call("/"),
      call("/v1/id", { headers: BEARER }),
    ]);
    expect(replies.map(({ status }) => status)).toEqual([200, 200, 200, 200]);
  });

  test("guards the Redis protocol, and never reaches the log", async () => {
    const { respUrl, call, events } = await serve({ tokens: [TOKEN], logRequests: true });
    const replies = await exchange(
      respUrl,
      `NEXT\r\nAUTH wrong\r\nHELLO 3\r\nINFO\r\n${TOKEN}\r\nAUTH ${TOKEN}\r\nPING\r\n`,
    );
    expect(replies.match(/^[-+]\w+/gm)).toEqual([
      "-NOAUTH",
      "-WRONGPASS",
      "-NOAUTH",
      "-NOAUTH",
      "-ERR",
      "+OK",
      "+PONG",
    ]);
    await call(`/v1/id?token=${TOKEN}`);
    expect(events.filter(({ type }) => type === "request")).toHaveLength(8);
    expect(JSON.stringify(events).toLowerCase()).not.toContain(TOKEN);
  });
});

test.each([{ host: "rebound.example" }, { origin: "https://other.example" }, { "sec-fetch-site": "cross-site" }])(
  "with no token, a web page's request is refused: %j",
  async (headers) => {
    expect(await (await serve()).call("/v1/id", { headers })).toMatchObject({ status: 403 });
    // Allowing anonymous callers admits any host name, and still no other site's page.
    const { status } = await (await serve({ allowAnonymous: true })).call("/v1/id", { headers });
    expect(status).toBe(headers.host ? 200 : 403);
  },
);

test.each([
  [{ host: "0.0.0.0" }, /need a token/],
  [{ store: undefined }, /store must be/],
  [{ tokens: ["short"] }, /^A token must be 16 to 256/],
  [{ tokens: [] }, /list of 1 to 8/],
  [{ tokens: [TOKEN], allowAnonymous: true }, /not both/],
  [{ socket: "/tmp/a" }, /not both/],
  [{ port: 65_536 }, /0 to 65535/],
  [{ sequences: { a: "fast" } }, /block or strict/],
  [{ tls: { cert: "a", key: "b" } }, /matching pair/],
  [{ prot: 1 }, /has no "prot"/],
])("%j is refused before anything listens", async (options, message) => {
  await expect(openServer({ store: "memory:", port: 0, ...options })).rejects.toEqual(
    refusal("INVALID_ARGUMENT", message),
  );
});

describe("limits", () => {
  test("a connection past the limit is closed at once, and reported", async () => {
    const { respUrl, events } = await serve({ maxConnections: 2 });
    const [first] = [await dial(respUrl), await dial(respUrl)];
    expect(await (await dial(respUrl)).closed).toBe("");
    expect(events).toContainEqual(expect.objectContaining({ type: "connections-refused", protocol: "resp" }));
    first.socket.end("PING\r\n");
    expect(await first.closed).toBe("+PONG\r\n");
  });

  test.each([
    ["respUrl", "nothing", ""],
    ["respUrl", "half a command, a byte at a time", "*1\r\n$9000\r\n"],
    ["url", "nothing", ""],
    ["url", "half a request, a byte at a time", "GET /v1/id HTTP/1.1\r\nX: "],
  ])("on %s, a caller that sends %s is cut off", async (address, _, start) => {
    const { socket, closed } = await dial((await serve({ idleMs: 1000 }))[address]);
    socket.write(start);
    const drip = setInterval(() => start && socket.write("x"), 100);
    expect(await closed.finally(() => clearInterval(drip))).toMatch(
      address === "url" ? /^HTTP\/1.1 408 .*problem\+json.*"status":408/s : /^$/,
    );
  });

  test.each([
    ["url", "one request with no token", get("/v1/id"), ""],
    ["url", "such requests without end", get("/v1/id"), get("/v1/id").repeat(20)],
    ["url", "such a request, and then empty lines", get("/v1/id"), "\r\n"],
    ["url", "such a request with a body that never ends", `${POST}Transfer-Encoding: chunked\r\n\r\n`, "1\r\nx\r\n"],
    ["url", "such a request, and then probes", get("/v1/id"), get("/healthz")],
    ["url", "another site's requests", ...Array(2).fill("GET /v1/id HTTP/1.1\r\nHost: a.example\r\n\r\n"), {}],
    ["respUrl", "one wrong token", "AUTH wrong\r\n", ""],
    ["respUrl", "commands with no token without end", "NEXT\r\n", "AUTH wrong\r\nHELLO 3\r\nNEXT\r\n"],
  ])(
    "on %s, a caller that sends %s has 10 s, and then makes room",
    async (address, _, first, more, access = GUARDED) => {
      const advance = takeTheClock();
      const server = await serve({ ...access, maxConnections: 2 });
      const honest = await dial(server[address]);
      const [logIn, request] = address === "url" ? ["", WITH_TOKEN] : [`AUTH ${TOKEN}\r\n`, "NEXT 1\r\n"];
      honest.socket.write(logIn + request);
      const stranger = await dial(server[address]);
      stranger.socket.write(first);
      await eventually(() => expect(honest.text).toMatch(/\d{18}/));
      await eventually(() => expect(stranger.text).toMatch(/UNAUTHORIZED|^-NOAUTH|^-WRONGPASS/));

      advance(9000);
      await new Promise((sent) => stranger.socket.write(more, sent));
      expect((await ask(honest.socket, request)).ok).toBe(true);
      advance(1001);
      const drip = setInterval(() => stranger.socket.write(more), 5);
      await stranger.closed.finally(() => clearInterval(drip));
      expect((await ask(honest.socket, request)).ok).toBe(true);
      const probe = address === "url" ? get("/healthz") : "QUIT\r\n";
      await eventually(async () => expect(await exchange(server[address], probe)).toMatch(/^HTTP\/1.1 200|^\+OK/));
    },
  );

  test("a caller that was refused can still log in, and a probe that never will is told to connect again", async () => {
    takeTheClock();
    const { url } = await serve(GUARDED);
    const { socket } = await dial(url);
    expect(await ask(socket, get("/v1/id"))).toMatchObject({ ok: false, last: false });
    expect(await ask(socket, WITH_TOKEN)).toMatchObject({ ok: true, last: false });
    expect(await ask(socket, get("/healthz"))).toMatchObject({ ok: true, last: false });
    expect(await ask((await dial(url)).socket, get("/healthz"))).toMatchObject({ ok: true, last: true });
  });

  test("headers past the limit, and a body that never says its length, are refused", async () => {
    const { call } = await serve();
    expect((await call("/v1/id", { headers: { padding: "x".repeat(17_000) } })).status).toBe(431);
    const chunked = { headers: { "transfer-encoding": "chunked" }, body: " ".repeat(17_000) };
    expect((await call("/v1/ids", chunked)).status).toBe(413);
  });

  test.each([
    ["no body", get("/v1/sequences/t/id")],
    ["a body", `${POST}Content-Length: 2\r\n\r\n{}`],
    ["a chunked body", `${POST}Transfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\n\r\n`],
    ["thousands of headers", `${POST}${"a:\r\n".repeat(2500)}Content-Length: 2\r\n\r\n{}`],
  ])("HTTP requests behind a slow one with %s mint nothing until it is answered, and then all are", async (_, slow) => {
    const store = fakeStore();
    const { url, call } = await serve({ store, create: true, neverUsed: true, sequences: { t: "strict" } });
    await call("/metrics");
    const release = holdCalls(store);
    const replies = exchange(url, slow + get("/v1/id?format=ulid").repeat(100));
    await sleep(200);
    const { text } = await call("/metrics");
    release();
    expect(text).not.toContain(`graupel_ids_total{format="ulid"}`);
    expect((await replies).match(/HTTP\/1.1 \d+/g)).toEqual(Array(101).fill("HTTP/1.1 200"));
  });

  test("an empty line behind a request does not begin another, so the connection closes as an idle one", async () => {
    const { socket, closed } = await dial((await serve({ idleMs: 1000 })).url);
    socket.write(`${get("/v1/id")}\r\n`);
    expect((await closed).match(/HTTP\/1.1 \d+/g)).toEqual(["HTTP/1.1 200"]);
  });

  test.each([
    ["respUrl", "NEXT 1000\r\n"],
    ["url", "GET /v1/ids?count=1000 HTTP/1.1\r\nHost: localhost\r\n\r\n"],
  ])(
    "on %s, a caller that never reads gets a bounded share, starves nobody, and is cut off",
    async (address, request) => {
      const server = await serve({ idleMs: 5000 });
      const { socket } = await dial(server[address]);
      // In full the replies would be 2 GB.
      socket.pause().write(request.repeat(100_000));
      expect((await server.call("/v1/id")).status).toBe(200);
      const open = `graupel_connections{protocol="${address === "url" ? "http" : "resp"}"}`;
      // The scrape is itself an HTTP connection.
      await vi.waitFor(async () => expect(await metric(server.call, open)).toBe(address === "url" ? 1 : 0), 60_000);
      expect(await metric(server.call, `graupel_ids_total{format="snowflake"}`)).toBeLessThan(2_000_000);
    },
  );
});
