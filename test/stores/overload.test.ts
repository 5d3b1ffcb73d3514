// More work than a store can take at once. On fake timers, so the times are exact.
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { GraupelError } from "../../src/core/errors.ts";
import { openGenerator } from "../../src/index.ts";
import { openSequence } from "../../src/sequence/index.ts";
import { networkStore } from "../../src/stores/network/store.ts";
import { after, down, fakeServer, hang } from "../support/fake-store.ts";
import { fakeTimers, pass } from "../support/time.ts";

beforeEach(() => fakeTimers());

/** A store with up to four connections of its own, or one of the user's own making, on the same fake server. */
function setUp({ pooled = true, latencyMs = 10 } = {}) {
  const link = fakeServer({ term: {}, tellsTime: true, instant: true }).connect();
  const server = { dials: 0, refusal: undefined };
  async function dial() {
    server.dials++;
    if (server.refusal) throw server.refusal;
    return link;
  }
  const settings = { title: "The server", timeoutMs: 3000, allowDataLoss: false };
  const store = pooled
    ? networkStore(settings, { dial, errorRules: [], maxConnections: 4, callsPerConnection: 1 })
    : link;
  link.faults.all = after(latencyMs);
  async function open(opener, options) {
    const opening = opener({ store, create: true, neverUsed: true, onEvent() {}, ...options });
    await pass(30 * latencyMs);
    const opened = await opening;
    onTestFinished(() => void opened.close());
    return opened;
  }
  const sequence = (options = {}) => open(openSequence, { name: "orders", strict: true, ...options });
  return { store, link, server, open, sequence };
}

/** Counts the outcomes of calls as they come: "served", or an error's code. */
function outcomesOf(count, call) {
  const seen = { tally: {}, error: undefined };
  const note = (outcome) => {
    seen.tally[outcome] = (seen.tally[outcome] ?? 0) + 1;
  };
  for (let index = 0; index < count; index++) {
    call(index).then(
      () => note("served"),
      (error) => {
        seen.error = error;
        note(error.code);
      },
    );
  }
  return seen;
}

describe("calls of a store with four connections", () => {
  test("have their deadline from when they are sent", async () => {
    const { store, server } = setUp({ latencyMs: 100 });
    const { tally } = outcomesOf(1000, (index) => store.get(`key${index}`));
    await pass(26_000);
    expect([tally, server.dials]).toEqual([{ served: 1000 }, 4]);
  });

  test("do not each wait out a store that hangs", async () => {
    const { store, link } = setUp();
    link.faults.all = hang;
    const seen = outcomesOf(1000, (index) => store.get(`key${index}`));
    await pass(6000);
    expect(seen.tally).toEqual({ STORE_UNAVAILABLE: 1000 });
    expect(seen.error.message).toContain("The server did not answer within 3 s");
  });

  test("do not each try a wrong password", async () => {
    const { store, server } = setUp();
    server.refusal = new GraupelError("STORE_DENIED", "Wrong password.");
    const { tally } = outcomesOf(1000, (index) => store.get(`key${index}`));
    await pass(100);
    expect(tally).toEqual({ STORE_DENIED: 1000 });
    expect(server.dials).toBeLessThanOrEqual(4);
  });

  test("that wait are ended by close(), and never sent", async () => {
    const { store, link } = setUp();
    const { tally } = outcomesOf(100, (index) => store.get(`key${index}`));
    await pass(0);
    await store.close();
    await pass(100);
    expect(tally).toEqual({ CLOSED: 100 });
    expect(link.calls.length).toBeLessThanOrEqual(4);
  });

  test("share a sequence's reads, but never one that was sent before they came", async () => {
    const { store, link } = setUp();
    link.faults.get = (send) => {
      const value = send();
      return after(10)(() => value);
    };
    const read = () => store.get("key", { lowPriority: true });
    const first = read();
    await pass(5);
    link.values.set("key", "new");
    const later = [read(), read(), read()];
    await pass(20);
    expect([await first, await Promise.all(later), link.calls]).toEqual([
      undefined,
      ["new", "new", "new"],
      ["get", "get"],
    ]);
  });

  test("renew a lease on time while every write of a sequence hangs", async () => {
    const { link, open, sequence } = setUp();
    const events = [];
    const ids = await open(openGenerator, { reserveMs: 2000, onEvent: ({ type }) => events.push(type) });
    const orders = await sequence();
    link.faults.swap = (send, key) => (key.includes("/scope/") ? hang() : after(10)(send));
    outcomesOf(200, (index) => orders.scope(`${index}`).next());
    for (let step = 0; step < 100; step++) {
      await pass(200);
      ids.next();
    }
    expect(events).toEqual(["claimed"]);
  });
});

describe.each([
  ["four connections", true],
  ["the user's own making", false],
])("a sequence on a store of %s", (_, pooled) => {
  test("serves a crowd of scopes whose turn comes long after a call's deadline", async () => {
    const { sequence } = setUp({ pooled, latencyMs: 150 });
    const orders = await sequence();
    const { tally } = outcomesOf(300, (index) => orders.scope(`${index}`).next());
    await pass(50_000);
    expect([tally, orders.status().fetchFailures]).toEqual([{ served: 300 }, 0]);
  });

  test.each([1000, 0])("blames the process for calls whose turn never came (timeoutMs %i)", async (timeoutMs) => {
    const { sequence } = setUp({ pooled, latencyMs: 40 });
    const orders = await sequence({ timeoutMs });
    const seen = outcomesOf(600, (index) => orders.scope(`${index}`).next());
    await pass(4000);
    expect(Object.keys(seen.tally).sort()).toEqual(["OVERLOADED", "served"]);
    expect(seen.tally.OVERLOADED + seen.tally.served).toBe(600);
    expect(seen.error.message).toContain("This process is overloaded: the store answers");
  });

  test("blames the store for calls that waited while it was down", async () => {
    const { link, sequence } = setUp({ pooled });
    const orders = await sequence({ timeoutMs: 10_000 });
    link.faults.all = down;
    const seen = outcomesOf(500, (index) => orders.scope(`${index}`).next());
    await pass(10_100);
    expect(seen.tally).toEqual({ STORE_UNAVAILABLE: 500 });
    expect(seen.error.message).toContain("connection refused");
  });

  test.each([
    ["refuses", "second", down, 1000],
    ["hangs", "deadline", hang, 3100],
  ])("probes a store that %s at least once a %s, and then serves all", async (_, __, fault, everyMs) => {
    const { link, sequence } = setUp({ pooled });
    const orders = await sequence();
    link.faults.all = fault;
    const { tally } = outcomesOf(500, (index) => orders.scope(`${index}`).next());
    await pass(10_000);
    link.calls.length = 0;
    await pass(20_000);
    expect(link.calls.length).toBeGreaterThanOrEqual(Math.floor(20_000 / everyMs));
    // A pooled store tries a read on a second connection.
    expect(link.calls.length).toBeLessThanOrEqual(80);
    link.faults.all = after(10);
    await pass(12_000);
    expect(tally).toEqual({ served: 500 });
  });

  test("drops the fetches of callers who have left", async () => {
    const { link, sequence } = setUp({ pooled });
    const orders = await sequence();
    const controllers = Array.from({ length: 500 }, () => new AbortController());
    const { tally } = outcomesOf(500, (index) => orders.scope(`${index}`).next({ signal: controllers[index].signal }));
    await pass(0);
    link.calls.length = 0;
    for (const controller of controllers) controller.abort();
    await pass(10_000);
    expect(tally).toEqual({ ABORTED: 500 });
    expect(link.calls.length).toBeLessThanOrEqual(32);
    expect(vi.getTimerCount()).toBeLessThanOrEqual(4);
  });

  test("serves its own counter before a crowd of scopes", async () => {
    const { sequence } = setUp({ pooled });
    const orders = await sequence();
    const crowd = outcomesOf(600, (index) => orders.scope(`${index}`).next());
    await pass(0);
    const own = outcomesOf(1, () => orders.next());
    while (own.tally.served === undefined) await pass(10);
    expect(crowd.tally.served).toBeLessThan(100);
  });
});

test("a sequence asks once for all its scopes while a restarted server grants nothing", async () => {
  const server = fakeServer({ term: { start: "a" }, tellsTime: true, instant: true });
  const link = server.connect();
  const orders = await openSequence({ store: link, create: true, neverUsed: true, name: "orders", strict: true });
  server.term.start = "b";
  outcomesOf(1, () => orders.next());
  await pass(100);
  link.calls.length = 0;
  const { tally } = outcomesOf(500, (index) => orders.scope(`${index}`).next());
  await pass(2500);
  expect(tally).toEqual({});
  expect(link.calls.length).toBeLessThan(30);
  await pass(1500);
  expect(tally).toEqual({ served: 500 });
});

test("fetches that an edge runtime has dropped do not hold up later ones for good", async () => {
  const { link, sequence } = setUp({ pooled: false });
  const orders = await sequence();
  link.faults.all = hang;
  outcomesOf(32, (index) => orders.scope(`${index}`).next());
  await pass(0);
  vi.clearAllTimers();
  link.faults.all = after(10);
  await pass(7000);
  const { tally } = outcomesOf(1, () => orders.scope("later").next());
  await pass(100);
  expect(tally).toEqual({ served: 1 });
});
