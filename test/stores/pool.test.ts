// A caller with a short deadline must get past a dead connection, and must not keep a slow one from answering.
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { GraupelError } from "../../src/core/errors.ts";
import { systemRuntime } from "../../src/core/runtime.ts";
import { withDeadline } from "../../src/core/wait.ts";
import { ConnectionPool } from "../../src/stores/network/pool.ts";
import { wrapStore } from "../../src/stores/wrapper.ts";

beforeEach(() => {
  vi.useFakeTimers();
});
afterEach(() => {
  vi.useRealTimers();
});

const SHARED = { maxConnections: 1, callsPerConnection: 256 };
const ONE_CALL_EACH = { maxConnections: 4, callsPerConnection: 1 };
const STORE_TIMEOUT_MS = 30_000;
const pass = (ms) => vi.advanceTimersByTimeAsync(ms);
const timedOut = () => new GraupelError("STORE_UNAVAILABLE", "No answer.");

/** A pool whose first connection has answered once. A call's `outcome` becomes its connection's number, or an error's code. */
async function setUp(limits, latencyMs = 10) {
  const server = { latencyMs, connections: [] };
  async function dial(lifetime) {
    const connection = { number: server.connections.length, dead: false, lifetime };
    server.connections.push(connection);
    return connection;
  }
  const pool = new ConnectionPool({ dial, ...limits }, STORE_TIMEOUT_MS, timedOut);
  const answer = ({ number, dead }) => new Promise((resolve) => dead || setTimeout(resolve, server.latencyMs, number));
  const backend = { get: (_, { signal }) => pool.use(signal, answer) };
  const store = wrapStore(backend, { timeoutMs: STORE_TIMEOUT_MS, timedOut, capacity: pool });
  const within = (timeoutMs, signal, work) => withDeadline(systemRuntime, { timeoutMs, timedOut, signal }, work);

  /** As with a store inside one of the user's own making, the caller's deadline lies outside the store's. */
  function call(timeoutMs = STORE_TIMEOUT_MS, signal = undefined) {
    const sent = { outcome: "waiting" };
    void within(timeoutMs, signal, (signal) => store.get("key", { signal }))
      .catch(({ code }) => code)
      .then((outcome) => Object.assign(sent, { outcome }));
    return sent;
  }
  call();
  await pass(latencyMs);
  return { server, call, first: server.connections[0] };
}

describe.each([
  ["one connection for all calls", SHARED],
  ["a connection for each call", ONE_CALL_EACH],
])("with %s", (_, limits) => {
  test("a connection that falls silent is closed when a deadline of 1 s passes, and the next call is answered", async () => {
    const { call, first } = await setUp(limits);
    first.dead = true;
    const lost = call(1000);
    await pass(1000);
    expect(lost.outcome).toBe("STORE_UNAVAILABLE");
    expect(first.lifetime.open).toBe(false);
    const next = call(1000);
    await pass(10);
    expect(next.outcome).toBe(1);
  });

  test("a deadline that is too short to tell closes nothing", async () => {
    const { call, first } = await setUp(limits);
    first.dead = true;
    call(500);
    await pass(1000);
    expect(first.lifetime.open).toBe(true);
  });

  test("a caller who aborts closes nothing", async () => {
    const { call, first } = await setUp(limits);
    const controller = new AbortController();
    first.dead = true;
    const aborted = call(5000, controller.signal);
    await pass(2000);
    controller.abort();
    await pass(0);
    expect(aborted.outcome).toBe("ABORTED");
    expect(first.lifetime.open).toBe(true);
  });

  test("a dead connection whose caller has left is closed once it has had the store's timeoutMs to answer", async () => {
    const { call, first } = await setUp(limits);
    first.dead = true;
    call(500);
    await pass(STORE_TIMEOUT_MS - 1);
    expect(first.lifetime.open).toBe(true);
    await pass(1);
    expect(first.lifetime.open).toBe(false);
  });

  test("a connection that answers after its caller has left is kept", async () => {
    const { server, call, first } = await setUp(limits);
    server.latencyMs = 700;
    call(500);
    await pass(STORE_TIMEOUT_MS);
    expect(first.lifetime.open).toBe(true);
  });

  test.each([
    ["has always been slow", 2500, 0],
    ["has just become slow", 10, 1],
  ])("a store that %s answers patient calls, while others give up each second", async (_, latencyMs, replaced) => {
    const { server, call } = await setUp(limits, latencyMs);
    server.latencyMs = 2500;
    const patient = [];
    for (let second = 0; second < 30; second++) {
      call(1000);
      await pass(1000);
      if (second % 5 === 0) patient.push(call());
    }
    await pass(5000);
    for (const { outcome } of patient) expect(outcome).toBeTypeOf("number");
    expect(server.connections.filter(({ lifetime }) => !lifetime.open)).toHaveLength(replaced);
  });
});

test("a call behind one that has hung for a second gets a connection of its own", async () => {
  const { call, first } = await setUp(ONE_CALL_EACH);
  first.dead = true;
  const hung = call();
  await pass(1000);
  const next = call(1000);
  await pass(10);
  expect(next.outcome).toBe(1);
  expect(hung.outcome).toBe("waiting");
});

test("a call behind one that has only just begun waits for the same connection", async () => {
  const { server, call } = await setUp(ONE_CALL_EACH);
  server.latencyMs = 800;
  call();
  await pass(700);
  const next = call();
  await pass(900);
  expect(next.outcome).toBe(0);
  expect(server.connections).toHaveLength(1);
});

test("silence opens no more connections than the pool allows", async () => {
  const { server, call } = await setUp(ONE_CALL_EACH);
  server.latencyMs = 20_000;
  for (let second = 0; second < 10; second++) {
    call();
    await pass(1000);
  }
  expect(server.connections).toHaveLength(4);
});

test("a shared connection that answers others is kept when one call on it times out", async () => {
  const { server, call, first } = await setUp(SHARED);
  server.latencyMs = 5000;
  const slow = call(1000);
  await pass(500);
  server.latencyMs = 10;
  call();
  await pass(500);
  expect(slow.outcome).toBe("STORE_UNAVAILABLE");
  expect(first.lifetime.open).toBe(true);
});
