import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { layouts } from "../../src/index.ts";
import { refusal } from "../support/errors.ts";
import { firstDisorder, nodeOf } from "../support/ids.ts";
import { serve, TOKEN } from "../support/serve.ts";
import { startSidecar } from "../support/sidecar.ts";
import { tempDirectory } from "../support/temp.ts";

function connect(urls, options) {
  const client = createClient({ urls, attemptTimeoutMs: 20_000, timeoutMs: 60_000, ...options });
  onTestFinished(() => client.close());
  return client;
}

/** Something at a URL that is not a sidecar. */
async function impostor(answer) {
  const server = createServer((_, response) => answer(response, ++seen.requests));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const seen = { url: `http://127.0.0.1:${server.address().port}`, requests: 0 };
  return seen;
}

const requestsIn = (events) => events.filter(({ type }) => type === "request").length;

test("concurrent calls share one request, and get rising IDs in their order", async () => {
  const { url, events } = await serve({ logRequests: true, tokens: [TOKEN] });
  const client = connect(url, { token: TOKEN });
  const ids = await Promise.all([
    ...Array.from({ length: 500 }, () => client.next()),
    client.nextMany(9),
    client.nextString(),
  ]);
  expect([ids.flat().length, firstDisorder(ids.flat().map(BigInt)), requestsIn(events)]).toEqual([510, -1, 1]);
});

test("calls for more than a reply holds take several requests", async () => {
  const client = connect((await serve()).url);
  const batches = await Promise.all([client.nextMany(9000), client.nextMany(9000), client.nextMany(0)]);
  expect([batches.map(({ length }) => length), firstDisorder(batches.flat())]).toEqual([[9000, 9000, 0], -1]);
});

describe("prefetch", () => {
  test("spares most requests", async () => {
    const { url, events } = await serve({ logRequests: true });
    const client = connect(url, { prefetch: { count: 100, maxAgeMs: 60_000 } });
    const ids = [];
    while (ids.length < 1000) ids.push(await client.next());
    expect(firstDisorder(ids)).toBe(-1);
    expect(requestsIn(events)).toBeLessThanOrEqual(21);
  });

  test("never hands out an ID that is older than its bound", async () => {
    const client = connect((await serve()).url, { prefetch: { count: 100, maxAgeMs: 50 } });
    await client.next();
    await sleep(200);
    const beganMs = Date.now();
    expect(layouts.default.decode(await client.next()).time.getTime()).toBeGreaterThanOrEqual(beganMs - 51);
  });
});

describe("failover", () => {
  test.each([
    ["hangs", () => {}],
    ["drops the connection", (response) => response.destroy()],
    ["refuses", (response) => response.writeHead(503).end()],
    ["answers with a page", (response) => response.end("<html>")],
    ["answers with numbers", (response) => response.end(`{"ids":[1,2]}`)],
    ["repeats an ID", (response) => response.end(`{"ids":["1","1"]}`)],
    ["answers without end", (response) => response.write("x".repeat(2 << 20))],
  ])("a server that %s is passed over", async (_, answer) => {
    const client = connect([(await impostor(answer)).url, (await serve({ node: 5 })).url], { attemptTimeoutMs: 500 });
    expect((await client.nextMany(2)).map(nodeOf)).toEqual([5, 5]);
  });

  test("with no server left it backs off, and fails at its deadline with what each said", async () => {
    const busy = await impostor((response) => response.writeHead(503).end(`{"detail":"Not now."}`));
    await expect(connect(busy.url, { timeoutMs: 2000 }).next()).rejects.toEqual(
      refusal("SERVER_UNAVAILABLE", /503: Not now/),
    );
    expect(busy.requests).toBeLessThan(12);
  });

  test("a token that every server refuses fails at once, and is not shown", async () => {
    const client = connect((await serve({ tokens: [TOKEN] })).url, { token: "not-the-token-at-all" });
    await expect(client.next()).rejects.toEqual(refusal("UNAUTHORIZED", /^(?!.*not-the-token)/));
  });

  test("killing one of two servers under load loses no call and repeats no ID", async () => {
    const args = ["--store", tempDirectory(), "--create", "--port", "0", "--reserve-ms", "60000"];
    const [first, second] = [await startSidecar(args), await startSidecar(args)];
    onTestFinished(() => Promise.all([first.stop(), second.stop()]));
    const ids = [];
    let enough = Number.POSITIVE_INFINITY;
    const callers = [undefined, { count: 64 }].flatMap((prefetch) => {
      const client = connect(`${first.url}, ${second.url}`, { prefetch });
      return Array.from({ length: 32 }, async () => {
        while (ids.length < enough) ids.push(await client.next());
      });
    });
    await vi.waitFor(() => expect(ids.length).toBeGreaterThan(5000), 60_000);
    await first.stop("SIGKILL");
    enough = ids.length + 5000;
    await Promise.all(callers);
    expect([new Set(ids).size, new Set(ids.map(nodeOf)).size]).toEqual([ids.length, 2]);
  });
});

test("an abort ends one call, and a close ends the rest", async () => {
  const client = connect((await impostor(() => {})).url);
  const other = client.next();
  await expect(client.next({ signal: AbortSignal.timeout(10) })).rejects.toEqual(refusal("ABORTED"));
  await Promise.all([expect(other).rejects.toEqual(refusal("CLOSED")), client.close()]);
  await expect(client.next()).rejects.toEqual(refusal("CLOSED"));
});

test("a process waits for its call, and then exits with the client still open", async () => {
  const program = `require("graupel/client").createClient({ urls: process.argv[1], prefetch: { count: 2 } }).nextString().then(console.log)`;
  const { stdout } = await promisify(execFile)(process.execPath, ["-e", program, (await serve()).url], {
    timeout: 60_000,
  });
  expect(stdout).toMatch(/^\d{18,19}\n$/);
});

test.each([
  [{ urls: undefined }, refusal("INVALID_ARGUMENT", /environment variable/)],
  [{ urls: "localhost:7669" }, refusal("INVALID_URL")],
  [{ urls: "http://me:hunter2@localhost" }, refusal("INVALID_URL", /^(?!.*hunter2)/)],
  [{ token: "hunter2" }, refusal("INVALID_ARGUMENT", /^(?!.*hunter2)/)],
  [{ prefetch: { count: 10_001 } }, refusal("INVALID_ARGUMENT", /1 to 10000/)],
  [{ timeout: 5 }, refusal("INVALID_ARGUMENT", /has no "timeout"/)],
])("%j is refused", (options, error) => {
  expect(() => createClient({ urls: "http://localhost", ...options })).toThrow(error);
});
