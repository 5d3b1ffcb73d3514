// What a real server does under too much load, and when it is closed under load. bench/suites/overload.ts has the times.

import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { once } from "node:events";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { systemRuntime } from "../../src/core/runtime.ts";
import { openSequence } from "../../src/sequence/index.ts";
import { MAX_LOOK_UP_WAIT_MS, MAX_WAIT_MS } from "../../src/server/limits.ts";
import { memoryStore } from "../../src/stores/memory.ts";
import { wrapStore } from "../../src/stores/wrapper.ts";
import { ask, askOnce, askUntilGone, connectTo, get, requestIds } from "../support/callers.ts";
import { fakeStore, hang, holdCalls } from "../support/fake-store.ts";
import { dial, serve } from "../support/serve.ts";
import { tempDirectory } from "../support/temp.ts";
import { eventually, takeTheClock } from "../support/time.ts";

const PATIENCE = { timeout: 30_000 };

async function serveOn(protocol, transport = "TCP", options = {}) {
  const directory = tempDirectory();
  const sockets = transport === "TCP" ? {} : { socket: join(directory, "http"), respSocket: join(directory, "resp") };
  const server = await serve({ ...sockets, ...options });
  const address = { protocol, url: protocol === "http" ? server.url : server.respUrl };
  const metric = async (name) => {
    const { text } = await askOnce({ protocol: "http", url: server.url }, get("/metrics"));
    return Number(new RegExp(`^${name} (.*)`, "m").exec(text)?.[1] ?? 0);
  };
  return { ...server, address, metric };
}

function open(address) {
  const socket = connectTo(address).on("error", () => {});
  onTestFinished(() => void socket.destroy());
  return socket;
}

/** Calls wait for as long as the test takes. It returns their deadlines: by default, those for a scope's look-up. */
function waitForEver(deadlineMs = MAX_LOOK_UP_WAIT_MS + 1) {
  const { setTimer } = systemRuntime;
  const deadlines = [];
  const timers = vi.spyOn(systemRuntime, "setTimer").mockImplementation((ms, callback, ...rest) => {
    if (ms === deadlineMs) deadlines.push(callback);
    return setTimer(ms >= 3000 && ms <= MAX_WAIT_MS + 1 ? 100_000 : ms, callback, ...rest);
  });
  onTestFinished(() => timers.mockRestore());
  return deadlines;
}

describe.each(["http", "resp"])("on %s", (protocol) => {
  test("connections that are waiting get in before any request is answered", async () => {
    const counts = [];
    const onEvent = ({ type }) => type === "request" && counts.push(accepted);
    const { address } = await serveOn(protocol, "TCP", { logRequests: true, onEvent });
    let accepted = 0;
    const count = () => accepted++;
    subscribe("net.server.socket", count);
    onTestFinished(() => void unsubscribe("net.server.socket", count));
    takeTheClock();
    await Promise.all(Array.from({ length: 50 }, () => askOnce(address, requestIds(address))));
    expect(counts[0]).toBe(50);
  });

  test("a caller that never reads has no more IDs made than its socket holds, and gets the rest when it reads", async () => {
    const { address, metric } = await serveOn(protocol, "a Unix socket");
    const socket = open(address).pause();
    socket.end(requestIds(address, 10_000, "uuidv7").repeat(16));
    const made = () => metric(`graupel_ids_total{format="uuidv7"}`);
    await vi.waitFor(async () => expect(await made()).toBeGreaterThan(0), PATIENCE);
    for (let n = 0; n < 20; n++) expect(await made()).toBeLessThanOrEqual(30_000);
    const replies = Buffer.concat(await socket.toArray()).toString();
    expect(new Set(replies.match(/[\da-f-]{36}/g)).size).toBe(160_000);
  });

  test("callers that never read are cut once too much is buffered for them, and a bystander is served", async () => {
    const { address, metric } = await serveOn(protocol, "a Unix socket");
    const count = 700;
    // None is a batch, so each refusal is a connection that was cut. A connection is read some 64 KiB ahead.
    const requests = Buffer.from(requestIds(address, 64, "uuidv7").repeat(5000));
    const bystander = open(address);
    await ask(bystander, requestIds(address));
    for (let n = 0; n < count; n++) {
      const socket = open(address).pause();
      socket.write(requests);
      await once(socket, "connect");
    }
    const refusals = () => metric(`graupel_errors_total{protocol="${protocol}",code="OVERLOADED"}`);
    await vi.waitFor(async () => expect(await refusals()).toBeGreaterThan(2), PATIENCE);
    const connections = () => metric(`graupel_connections{protocol="${protocol}"}`);
    await vi.waitFor(async () => expect(await connections()).toBeLessThan(count), PATIENCE);
    expect((await ask(bystander, requestIds(address, 10_000, "uuidv7"))).ok).toBe(true);
  });
});

describe("while batches wait", () => {
  async function serveHeld() {
    waitForEver();
    const store = fakeStore();
    const server = await serveOn("resp", "TCP", { store, create: true, neverUsed: true, sequences: { t: "strict" } });
    const release = holdCalls(store);
    onTestFinished(() => release());
    const batch = () => askOnce({ protocol: "http", url: server.url }, get("/v1/sequences/t/ids?count=10000"));
    return { ...server, batch, release };
  }

  async function serveFull() {
    const server = await serveHeld();
    // Of 101 one is refused, which shows that the others have arrived.
    const batches = Array.from({ length: 101 }, server.batch);
    const { text: refusal } = await Promise.race(batches);
    return { ...server, refusal };
  }

  test("for 250,000 values, a caller that has once pipelined is refused another, and no other caller is", async () => {
    const { address, batch } = await serveHeld();
    const pipeliner = open(address);
    await ask(pipeliner, `${requestIds(address, 100)}\r\n`);
    for (let n = 0; n < 25; n++) void batch();
    const askAgain = async () => (await ask(pipeliner, requestIds(address, 100))).text;
    await vi.waitFor(async () => expect(await askAgain()).toMatch(/^-OVERLOADED /), PATIENCE);
    expect((await askOnce(address, requestIds(address, 10_000))).ok).toBe(true);
  });

  test("for a million values, another is refused at once on either protocol, and probes and small requests are not", async () => {
    const { refusal, address, call } = await serveFull();
    expect(refusal).toMatch(/^HTTP\/1.1 503 .*retry-after: 1\r.*"code":"OVERLOADED","retryable":true/s);
    const socket = open(address);
    expect((await ask(socket, requestIds(address, 10_000))).text).toMatch(/^-OVERLOADED /);
    expect((await ask(socket, requestIds(address, 64))).ok).toBe(true);
    expect((await call("/readyz")).status).toBe(200);
  });

  test("for a million values, the client asks again until there is room", async () => {
    const { url, metric, release } = await serveFull();
    await using client = createClient({ urls: url, attemptTimeoutMs: 30_000, timeoutMs: 60_000 });
    const ids = client.nextMany(10_000);
    const refusals = () => metric(`graupel_errors_total{protocol="http",code="OVERLOADED"}`);
    await vi.waitFor(async () => expect(await refusals()).toBeGreaterThan(2), PATIENCE);
    release();
    expect(new Set(await ids).size).toBe(10_000);
  });
});

describe("while callers ask for many scopes", () => {
  const MISSING = "/scope/missing/";
  const pipeline = (sequence, caller, count) =>
    Array.from({ length: count }, (_, n) => `INCR ${sequence}:${caller}-${n}\r\n`).join("");

  /** The store holds the scope "known" of the sequence t. It answers no read of a scope of "missing" until `release`. */
  async function serveSlowly(wrap = (store) => store) {
    const deadlines = waitForEver();
    const store = fakeStore();
    const options = { store: wrap(store), create: true, neverUsed: true };
    await using sequence = await openSequence({ ...options, name: "t", strict: true });
    await sequence.scope("known").next();
    const server = await serveOn("resp", "TCP", { ...options, sequences: { t: "strict", missing: "strict" } });
    const held = [];
    store.faults.get = (send, key) => (key.includes(MISSING) ? new Promise((go) => held.push(go)).then(send) : send());
    const release = () => {
      store.faults.get = undefined;
      for (const go of held) go();
    };
    onTestFinished(release);
    const commands = () => server.metric(`graupel_requests_total{protocol="resp"}`);
    return { ...server, store, held, release, deadlines, commands };
  }

  test("nine pipelines put only their share before another caller's scope, and are answered in full", async () => {
    const { respUrl, call, store, release, commands, deadlines } = await serveSlowly();
    const callers = await Promise.all(Array.from({ length: 9 }, () => dial(respUrl)));
    for (const [n, { socket }] of callers.entries()) socket.end(pipeline("missing", n, 300));
    await eventually(async () => expect(await commands()).toBeGreaterThanOrEqual(64 + 8 * 4));
    const honest = call("/v1/sequences/t/id?scope=known");
    await eventually(() => expect(deadlines.length).toBe(64 + 8 * 4 + 1));
    release();
    expect((await honest).json).toEqual({ id: "2" });
    for (const { closed } of callers) expect((await closed).match(/^-LIMIT_EXCEEDED /gm)).toHaveLength(300);
    const reads = store.keyedCalls.filter((each) => /^get .*\/scope\//.test(each));
    const first = reads.findIndex((each) => each.includes(MISSING));
    expect(reads.slice(first).findIndex((each) => !each.includes(MISSING))).toBe(64 + 8 * 4);
  });

  test("on a store with four connections, a sequence's write takes its turn among the look-ups", async () => {
    const capacity = { maxCalls: 4, callsAtOnce: () => 4 };
    const { respUrl, call, store, release, commands, metric } = await serveSlowly((fake) =>
      wrapStore(fake, { capacity }),
    );
    await call("/v1/sequences/t/id");
    const callers = await Promise.all(Array.from({ length: 9 }, () => dial(respUrl)));
    for (const [n, { socket }] of callers.entries()) socket.end(pipeline("missing", n, 300));
    await eventually(async () => expect(await commands()).toBeGreaterThanOrEqual(64 + 8 * 4));
    const honest = call("/v1/sequences/t/id");
    await eventually(async () => expect(await metric(`graupel_sequence_waiting_calls{.*sequence="t".*}`)).toBe(1));
    store.keyedCalls.length = 0;
    release();
    expect((await honest).json).toEqual({ id: "2" });
    const before = store.keyedCalls.slice(0, store.keyedCalls.indexOf("swap default/sequence/t"));
    expect(before.filter((each) => each.includes(MISSING)).length).toBeLessThanOrEqual(2 * 16);
  });

  test("over HTTP, 16 look-ups reach the store, the rest are refused in time, and known counters are served", async () => {
    const { address, call, held, deadlines } = await serveSlowly();
    await call("/v1/sequences/t/id?scope=known");
    const refused = [];
    for (let n = 0; n < 100; n++)
      void call(`/v1/sequences/missing/id?scope=${n}`).then(({ json }) => refused.push(json));
    await eventually(() => expect(deadlines).toHaveLength(101));
    expect((await call("/v1/sequences/t/id?scope=known")).json).toEqual({ id: "3" });
    const { socket, closed } = await dial(address.url);
    socket.end("INCR t\r\n".repeat(200));
    expect(await closed).toMatch(/:200\r\n$/);
    expect(held).toHaveLength(16);

    for (const pass of deadlines) pass();
    await eventually(() => expect(refused).toMatchObject(Array(84).fill({ status: 503, code: "OVERLOADED" })));
  });

  test("a call that runs out of time behind other scopes blames the load, and not a store that answers", async () => {
    const deadlines = waitForEver(MAX_WAIT_MS);
    const store = fakeStore();
    const options = { store, create: true, neverUsed: true, sequences: { t: "strict" }, maxNewScopes: 1000 };
    const { call, metric } = await serveOn("http", "TCP", options);
    const clock = takeTheClock();
    store.faults.swap = (send, key) => (key.includes("/scope/") ? hang() : send());
    deadlines.length = 0;
    const calls = Array.from({ length: 40 }, (_, n) => call(`/v1/sequences/t/id?scope=${n}`));
    await eventually(async () => expect(await metric("graupel_sequence_waiting_calls.*")).toBe(40));
    // The lease is on another runtime, and its calls must leave the sequences' queue as it is.
    const earlier = store.calls.length;
    await eventually(() => expect(store.calls.length).toBeGreaterThan(earlier));
    // The store answers a listing, since the last is too old by now.
    clock(2000);
    await call("/v1/nodes");
    for (const pass of deadlines) pass();
    expect((await Promise.all(calls)).map(({ json }) => json.code)).toContain("OVERLOADED");
  });

  test("a caller that only waits for the store is not cut for what others have buffered", async () => {
    const { address, release, commands, metric } = await serveSlowly();
    const answer = ask(open(address), "INCR missing:a\r\n");
    await eventually(async () => expect(await commands()).toBe(1));
    const flood = Buffer.from(`INCR missing:${"b".repeat(200)}\r\n`.repeat(300));
    const cuts = () => metric(`graupel_errors_total{protocol="resp",code="OVERLOADED"}`);
    // How much of a flood is read, from 16 kB up, depends on how it arrives.
    for (let n = 0; n < 1500 && (n % 50 > 0 || !(await cuts())); n++) {
      await once(open(address).end(flood).resume(), "connect");
    }
    await eventually(async () => expect(await cuts()).toBeGreaterThan(0));
    release();
    expect((await answer).text).toMatch(/^-LIMIT_EXCEEDED /);
  });
});

describe("closing", () => {
  const untilRefused = (address) =>
    vi.waitFor(() => expect(askOnce(address, requestIds(address))).rejects.toThrow("ECONNREFUSED"), PATIENCE);

  test.each(["TCP", "a Unix socket"])(
    "over %s, each busy HTTP caller is answered until it is refused",
    async (transport) => {
      const { address, close } = await serveOn("http", transport);
      let answers = 0;
      const callers = Array.from({ length: 50 }, () => askUntilGone(address, () => answers++));
      await vi.waitFor(() => expect(answers).toBeGreaterThan(500), PATIENCE);
      takeTheClock();
      await close();
      expect(await Promise.all(callers)).toEqual(Array(50).fill("REFUSED"));
    },
  );

  test("connections that are waiting to be accepted are answered", async () => {
    const { address, close } = await serveOn("http", "a Unix socket");
    const answers = Promise.all(Array.from({ length: 200 }, () => askOnce(address, requestIds(address))));
    takeTheClock();
    // The first round of the event loop is late, so the timers of the shutdown are due before any connection is in.
    const closed = close();
    systemRuntime.block(5);
    expect((await answers).filter(({ ok }) => ok)).toHaveLength(200);
    await closed;
  });

  test("requests that come just after it, on a connection that was idle, are answered", async () => {
    const { address, close } = await serveOn("http");
    const socket = open(address);
    await ask(socket, requestIds(address));
    takeTheClock();
    const closed = close();
    await untilRefused(address);
    expect(await ask(socket, requestIds(address))).toMatchObject({ ok: true, last: true });
    await closed;
  });

  test("all the requests that were pipelined before it are answered", async () => {
    const store = fakeStore();
    const { url, close, metric } = await serveOn("http", "TCP", {
      store,
      create: true,
      neverUsed: true,
      sequences: { t: "strict" },
    });
    const { socket, closed } = await dial(url);
    const release = holdCalls(store);
    socket.write(get("/v1/sequences/t/id").repeat(5));
    await metric("graupel_ready");
    void close();
    release();
    expect((await closed).match(/\{"id":"\d"\}/g)).toHaveLength(5);
  });

  test("busy Redis callers see the stream end, and no command ran without its reply", async () => {
    const store = memoryStore();
    const { address, close } = await serveOn("resp", "TCP", { store, sequences: { t: "strict" } });
    let replies = 0;
    const callers = Array.from({ length: 50 }, () => {
      const socket = open(address);
      const increment = () => socket.write("INCR t\r\n");
      socket.on("data", () => replies++).on("data", increment);
      increment();
      return once(socket, "end");
    });
    await vi.waitFor(() => expect(replies).toBeGreaterThan(500), PATIENCE);
    await Promise.all([close(), ...callers]);
    await using sequence = await openSequence({ store, name: "t", strict: true });
    expect(await sequence.next()).toBe(BigInt(replies + 1));
  });
});
