// On fake timers, so the times are exact.
import { afterEach, describe, expect, test, vi } from "vitest";
import { openBackfill } from "../../src/backfill/index.ts";
import { openGenerator } from "../../src/index.ts";
import { openSequence } from "../../src/sequence/index.ts";
import { after, hang } from "../support/fake-store.ts";
import { fleet } from "../support/fleet.ts";
import { pass } from "../support/time.ts";

afterEach(() => {
  vi.useRealTimers();
});

/** Checks that a call with a `timeoutMs` of 100 fails with this code, neither early nor over 50 ms late. */
async function expectTimeout(call, code) {
  let failure;
  call.catch((error) => {
    failure = error;
  });
  await pass(99);
  expect(failure).toBeUndefined();
  await pass(51);
  expect(failure?.code).toBe(code);
}

describe.each([
  ["hangs", hang],
  ["takes 80 ms for each call", after(80)],
])("on a store that %s, timeoutMs holds for", (_, fault) => {
  test.each([
    ["openGenerator", openGenerator, {}],
    ["openSequence", openSequence, { name: "orders" }],
    ["openBackfill", openBackfill, { name: "old", from: "2021-01-01", to: "2021-01-02" }],
  ])("%s", async (_, open, options) => {
    const { store, faults } = fleet().link();
    faults.all = fault;
    await expectTimeout(
      open({ store, create: true, neverUsed: true, timeoutMs: 100, ...options }),
      "STORE_UNAVAILABLE",
    );
  });

  test.each([true, false])("a call to a scope (strict: %s)", async (strict) => {
    const { store, faults } = fleet().link();
    const orders = await openSequence({ store, create: true, neverUsed: true, name: "orders", strict, timeoutMs: 100 });
    faults.all = fault;
    await expectTimeout(orders.scope("a").next(), "STORE_UNAVAILABLE");
  });
});

test("timeoutMs holds for nextAsync() on a hung store", async () => {
  const { ids, faults } = await fleet().open({ reserveMs: 1000, timeoutMs: 100 });
  faults.all = hang;
  await pass(2000);
  await expectTimeout(ids.nextAsync(), "GRANT_EXPIRED");
});

test("timeoutMs holds for a strict sequence that loses every swap", async () => {
  const { link, shared, overwrite } = fleet();
  const { store, faults } = link();
  const orders = await openSequence({
    store,
    create: true,
    neverUsed: true,
    name: "orders",
    strict: true,
    timeoutMs: 100,
  });
  faults.swap = (send) => {
    const record = JSON.parse(shared.data.get("default/sequence/orders"));
    overwrite("default/sequence/orders", JSON.stringify({ ...record, rev: record.rev + 1 }));
    return after(30)(send);
  };
  await expectTimeout(orders.next(), "OVERLOADED");
});

test("close() gives a hung store 10 s, a renewal in flight included, and leaves no timer", async () => {
  const { ids, store, faults, types } = await fleet().open({ reserveMs: 300_000 });
  store.timeoutMs = 600_000;
  faults.all = hang;
  await pass(31_000);
  const closed = vi.fn();
  void ids.close().then(closed);
  await pass(10_000);
  expect(closed).toHaveBeenCalled();
  expect(types()).toEqual(["claimed", "close-failed"]);
  expect(vi.getTimerCount()).toBe(0);
});

// A swap on a store that cannot guard takes two round trips.
describe.each([
  [3700, "cannot guard", undefined],
  [3700, "guards", {}],
  [8000, "guards", {}],
])("a store that answers in %i ms, and %s,", (latencyMs, _, server) => {
  test("keeps a generator going, with no warning, if its timeoutMs allows for that", async () => {
    const { open, link } = fleet({}, server);
    await (await open()).ids.close();
    const over = link();
    over.store.timeoutMs = 10_000;
    over.faults.all = after(latencyMs);
    const opening = open({ node: 5 }, over);
    await pass(5 * latencyMs);
    const { ids, types } = await opening;
    for (let second = 0; second < 120; second++) {
      ids.next();
      await pass(1000);
    }
    expect(types()).toEqual(["claimed"]);
  });

  test("fills a sequence whose calls have long since timed out", async () => {
    const { store, faults } = fleet({}, server).link();
    store.timeoutMs = 10_000;
    const orders = await openSequence({ store, create: true, neverUsed: true, name: "orders", timeoutMs: 100 });
    faults.all = after(latencyMs);
    await expectTimeout(orders.next(), "STORE_UNAVAILABLE");
    // The client that created a sequence reads it back after its first swap.
    await pass((server ? 2 : 3) * latencyMs);
    expect(orders.tryNext()).toBe(1n);
  });
});
