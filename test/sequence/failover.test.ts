import { afterEach, describe, expect, test, vi } from "vitest";
import { init } from "../../src/admin/init.ts";
import { systemRuntime } from "../../src/core/runtime.ts";
import { fleet } from "../lease/fleet.ts";
import { refusal } from "../support/errors.ts";
import { fence, open, runOn } from "./support.ts";

afterEach(() => {
  vi.useRealTimers();
});

const FORGOT = refusal("STORE_FORGOT");
const own = (sequence) => sequence;
const scoped = (sequence) => sequence.scope("a");

async function setUp(settings = {}, server = {}) {
  const it = fleet({}, server);
  vi.useRealTimers();
  const { store } = it.link();
  await runOn(store, init({ namespace: "default", ...settings }, systemRuntime));
  return { ...it, store };
}

/** A strict client draws one value, then `lost` more, which the failover loses. */
async function afterLoss(counterOf, lost, options = {}) {
  const it = await setUp();
  const orders = await open(it.store, { strict: true, ...options });
  await counterOf(orders).next();
  const restore = it.backUp();
  for (let left = lost; left > 0; left -= 5) await counterOf(orders).nextRange(5);
  restore();
  it.failOver();
  return { ...it, orders };
}

describe.each([
  ["a sequence", own, 100_000n],
  ["a scope", scoped, 1000n],
])("after a failover that lost writes, %s", (_, counterOf, skip) => {
  test("skips once, whoever comes first, and raises no alarm", async () => {
    const { store, orders } = await afterLoss(counterOf, 10);
    expect(await counterOf(await open(store)).next()).toBe(2n + skip);
    expect(await counterOf(orders).next()).toBe(3n + skip);
    expect(orders.events).toMatchObject([{ type: "takeover", sequence: "orders" }]);
  });

  test("is made to skip by the client that knows of the loss, too", async () => {
    const { orders } = await afterLoss(counterOf, 10);
    expect(await counterOf(orders).next()).toBe(2n + skip);
  });

  test.each([true, false])(
    "is halted by a client that holds a value past the skip (another came first: %s)",
    async (other) => {
      const { store, orders } = await afterLoss(counterOf, 15, { afterFailover: { skip: 14 } });
      if (other) expect(await counterOf(await open(store)).next()).toBe(16n);
      await expect(counterOf(orders).next()).rejects.toEqual(FORGOT);
      await expect(open(store)).rejects.toEqual(FORGOT);
      await fence(store, 100n);
      expect(await counterOf(orders).next()).toBe(101n);
    },
  );

  test("goes on if the skip just covers what a client holds", async () => {
    const { orders } = await afterLoss(counterOf, 15, { afterFailover: { skip: 15 } });
    expect(await counterOf(orders).next()).toBe(17n);
  });

  test("with halt, stops for every client until it is fenced, and then skips nothing", async () => {
    const { store, orders } = await afterLoss(counterOf, 10, { afterFailover: "halt" });
    const newcomer = await open(store);
    await expect(counterOf(newcomer).next()).rejects.toEqual(FORGOT);
    await expect(counterOf(orders).next()).rejects.toEqual(FORGOT);
    await fence(store, 50n);
    expect(await counterOf(orders).next()).toBe(51n);
    expect(await counterOf(newcomer).next()).toBe(52n);
  });

  test("skips nothing if it was fenced first", async () => {
    const { store, orders } = await afterLoss(counterOf, 10);
    await fence(store, 50n);
    expect(await counterOf(orders).next()).toBe(51n);
  });

  test("skips again after the next one", async () => {
    const { orders, failOver } = await afterLoss(counterOf, 0);
    await counterOf(orders).next();
    failOver();
    expect(await counterOf(orders).next()).toBe(3n + 2n * skip);
  });
});

test.each([
  ["100 of its largest blocks", {}, 5000, 5001n + 500_000n],
  ["a sixteenth of what is left at most", { max: 1601 }, 1, 2n + 100n],
  ["whole steps", { step: 3 }, 1, 4n + 300_000n],
])("the skip is %s", async (_, options, count, first) => {
  const { store, failOver } = await setUp();
  await (await open(store, { strict: true, ...options })).nextRange(count);
  failOver();
  expect(await (await open(store)).next()).toBe(first);
});

test("a scope whose first write was lost still skips, if its client remembers it", async () => {
  const { store, backUp, failOver } = await setUp();
  const orders = await open(store, { strict: true });
  const restore = backUp();
  await orders.scope("a").nextMany(3);
  restore();
  failOver();
  expect(await orders.scope("a").next()).toBe(1001n);
  expect(await orders.scope("new").next()).toBe(1n);
});

test("a close that finds its block past the skip halts the sequence", async () => {
  const { store, backUp, failOver } = await setUp();
  const orders = await open(store, { afterFailover: { skip: 10 } });
  const restore = backUp();
  await orders.next();
  restore();
  failOver();
  await orders.close();
  await expect(open(store)).rejects.toEqual(FORGOT);
});

test("a fence that a failover lost halts the client that knew of it", async () => {
  const { store, backUp, failOver } = await setUp();
  await open(store, { strict: true });
  const restore = backUp();
  await fence(store, 5_000_000n);
  const orders = await open(store);
  restore();
  failOver();
  await expect(orders.scope("a").next()).rejects.toEqual(FORGOT);
});

describe.each([
  ["a sequence", own],
  ["a scope", scoped],
])("with --replicas, %s", (_, counterOf) => {
  test("skips nothing, and is not halted by a write that it read and no replica got", async () => {
    const { store, backUp, failOver } = await setUp({ replicas: 1 });
    const [writer, reader] = [await open(store, { strict: true, max: 9 }), await open(store)];
    await counterOf(reader).next();
    const restore = backUp();
    await counterOf(writer).next();
    await counterOf(reader)
      .nextMany(100)
      .catch(() => {});
    restore();
    failOver();
    expect(await counterOf(reader).next()).toBe(2n);
    await expect(counterOf(writer).next(), "the one who was told that it was safe").rejects.toEqual(FORGOT);
  });
});

describe("on a server that does not sync", () => {
  test("a sequence needs a choice, which then holds for all its clients", async () => {
    const { store } = await setUp({}, { volatile: true });
    await expect(open(store)).rejects.toEqual(refusal("STORE_NOT_DURABLE", /afterFailover/));
    await open(store, { afterFailover: "halt" });
    expect(await (await open(store)).next()).toBe(1n);
  });

  test("a later choice takes the place of the first", async () => {
    const { store, failOver } = await setUp({}, { volatile: true });
    await open(store, { strict: true, afterFailover: "halt" });
    await open(store, { afterFailover: { skip: 7n } });
    failOver();
    expect(await (await open(store)).next()).toBe(8n);
  });
});

test.each(["skip", 5, { skip: -1 }, { jump: 5 }, null])("afterFailover: %o is refused", async (afterFailover) => {
  await expect(open("memory:", { afterFailover })).rejects.toEqual(refusal("INVALID_ARGUMENT", /afterFailover/));
});
