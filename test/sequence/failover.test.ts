import { afterEach, describe, expect, test, vi } from "vitest";
import { init } from "../../src/admin/init.ts";
import { systemRuntime } from "../../src/core/runtime.ts";
import { openInTerm } from "../../src/namespace/view.ts";
import { BlockAllocator } from "../../src/sequence/allocator.ts";
import { LostWriteDetector } from "../../src/sequence/lost-writes.ts";
import { readSequence } from "../../src/sequence/records.ts";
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

  test("is halted by such a client though another has since gone past all that it knew", async () => {
    const { store, orders } = await afterLoss(counterOf, 15, { afterFailover: { skip: 14 } });
    const other = counterOf(await open(store));
    for (let count = 0; count < 10; count++) await other.next();
    await expect(counterOf(orders).next()).rejects.toEqual(FORGOT);
  });

  test("is halted, and not merely exhausted, by a client that had taken its last value", async () => {
    const { orders } = await afterLoss(counterOf, 10, { max: 11 });
    await expect(counterOf(orders).next()).rejects.toEqual(FORGOT);
  });

  test("goes straight on through a later restart that loses nothing", async () => {
    const { orders, failOver } = await afterLoss(counterOf, 10);
    await counterOf(orders).next();
    failOver({ continues: true });
    await counterOf(orders).next();
    expect(await counterOf(orders).next()).toBe(4n + skip);
  });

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

test("a new scope that is the first to meet a failover starts at the start", async () => {
  const { store, failOver } = await setUp();
  const orders = await open(store, { strict: true });
  failOver();
  expect(await orders.scope("new").next()).toBe(1n);
});

test("a scope is not halted because a failover took the sequence's own counter back", async () => {
  const { store, backUp, failOver } = await setUp();
  const orders = await open(store, { strict: true });
  await orders.scope("a").next();
  const restore = backUp();
  await orders.next();
  await orders.scope("a").next();
  restore();
  failOver();
  expect(await orders.scope("a").next()).toBe(1002n);
});

test("a failover does not excuse a loss that comes after it", async () => {
  const { store, failOver, shared, overwrite } = await setUp();
  const orders = await open(store, { strict: true });
  const early = shared.data.get("default/sequence/orders");
  await orders.next();
  await orders.scope("a").next();
  failOver();
  await orders.scope("a").next();
  overwrite("default/sequence/orders", early);
  await expect(orders.scope("a").next()).rejects.toEqual(FORGOT);
});

test("a failover that lost the sequence's own record halts it", async () => {
  const { store, backUp, failOver } = await setUp();
  const restore = backUp();
  const orders = await open(store, { strict: true });
  restore();
  failOver();
  await expect(orders.next()).rejects.toEqual(FORGOT);
});

test("a value is not handed out if the client learns, before it does, of a failover since the swap", async () => {
  const { store, link, backUp, failOver } = await setUp();
  const over = link();
  const orders = await open(over.store, { strict: true });
  const restore = backUp();
  await orders.scope("a").next();
  over.faults.swap = (send) => {
    over.faults.swap = undefined;
    const answer = send();
    restore();
    failOver();
    return answer;
  };
  expect(await orders.scope("b").next()).not.toBe(await (await open(store)).scope("b").next());
});

describe("a takeover that refuses a swap on an intact record", () => {
  test("costs a call with one try nothing", async () => {
    const { store, failOver } = await setUp();
    const orders = await open(store, { strict: true, timeoutMs: 0 });
    failOver();
    expect(await orders.next()).toBe(100_001n);
  });

  test("costs a close nothing", async () => {
    const { store, failOver } = await setUp();
    const orders = await open(store);
    await orders.next();
    failOver();
    await orders.close();
    expect(orders.events).toMatchObject([{ type: "takeover" }]);
  });

  test("is told apart from a store that refuses for no reason", async () => {
    const { store, faults } = (await setUp()).link();
    const orders = await open(store, { strict: true, timeoutMs: 0 });
    faults.swap = () => false;
    await expect(orders.next()).rejects.toEqual(refusal("STORE_UNAVAILABLE", /shows the value expected/));
  });
});

describe("after a failover that should have lost nothing", () => {
  test("a client that has yet to draw goes straight on", async () => {
    const { store, failOver } = await setUp({ replicas: 1 });
    const orders = await open(store);
    failOver();
    expect(await orders.next()).toBe(1n);
  });

  test("a close that finds its block lost halts the sequence", async () => {
    const { store, backUp, failOver } = await setUp({ replicas: 1 });
    const orders = await open(store);
    const restore = backUp();
    await orders.next();
    restore();
    failOver();
    await orders.close();
    await expect(open(store)).rejects.toEqual(FORGOT);
  });

  test("a block is not handed back over another client's later one", async () => {
    const { store, failOver } = await setUp({ replicas: 1 });
    const other = await open(store, { strict: true });
    const id = { namespace: "default", name: "orders" };
    const view = await runOn(store, openInTerm(id.namespace, undefined, systemRuntime));
    const detector = new LostWriteDetector(id, await runOn(store, readSequence(id)), view, () => {});
    const allocator = new BlockAllocator(id, undefined, detector, view);
    const take = (count) =>
      runOn(
        store,
        allocator.take(1, () => count),
      );
    const block = await take(10);
    await other.next();
    failOver();
    await runOn(store, view.checkTerm());
    await take(0);
    await runOn(store, allocator.handBack(block));
    expect(await (await open(store)).next()).toBe(12n);
  });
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
  await expect(orders.scope("a").next()).rejects.toEqual(refusal("STORE_FORGOT", /at least 5000000,/));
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
