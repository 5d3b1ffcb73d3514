import { afterEach, describe, expect, test, vi } from "vitest";
import { init } from "../../src/admin/init.ts";
import { systemRuntime } from "../../src/core/runtime.ts";
import { openInTerm } from "../../src/namespace/view.ts";
import { BlockAllocator } from "../../src/sequence/allocator.ts";
import { LostWriteDetector } from "../../src/sequence/lost-writes.ts";
import { readSequence } from "../../src/sequence/records.ts";
import { refusal } from "../support/errors.ts";
import { fleet } from "../support/fleet.ts";
import { fence, open, resume, runOn } from "../support/sequences.ts";

afterEach(() => {
  vi.useRealTimers();
});

const FORGOT = refusal("STORE_FORGOT");
const HALTED = refusal("STORE_FORGOT", /graupel resume/);
const NEEDS_FENCE = refusal("STORE_FORGOT", /graupel fence .*--sequence orders/);
const own = (sequence) => sequence;
const scoped = (sequence) => sequence.scope("a");

async function setUp(settings = {}, server = {}) {
  const it = fleet({}, server);
  vi.useRealTimers();
  const { store } = it.link();
  await runOn(store, init({ namespace: "default", neverUsed: true, ...settings }, systemRuntime));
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
  ["a sequence", own],
  ["a scope", scoped],
])("after a failover that lost writes, %s", (_, counterOf) => {
  const skipping = (skip) => ({ afterFailover: { skip } });

  test.each([undefined, "halt"])(
    "halts for every client until it is resumed, and then skips once (afterFailover: %s)",
    async (afterFailover) => {
      const { store, orders } = await afterLoss(counterOf, 10, { afterFailover });
      const newcomer = await open(store);
      await expect(counterOf(newcomer).next()).rejects.toEqual(HALTED);
      await expect(counterOf(orders).next()).rejects.toEqual(HALTED);
      expect(orders.events).toMatchObject([{ type: "takeover" }, { type: "store-forgot", highest: "11" }]);
      await resume(store, 1000);
      expect(await counterOf(newcomer).next()).toBe(1002n);
      expect(await counterOf(orders).next()).toBe(1003n);
    },
  );

  test("goes on at once if it is resumed before any client has noticed", async () => {
    const { store, orders } = await afterLoss(counterOf, 10);
    await resume(store, 1000);
    expect(await counterOf(orders).next()).toBe(1002n);
    expect(orders.events).toMatchObject([{ type: "takeover" }]);
  });

  test("halts again after the next one, and skips only the new skip", async () => {
    const { store, orders, failOver } = await afterLoss(counterOf, 0);
    await resume(store, 1000);
    await counterOf(orders).next();
    failOver();
    await expect(counterOf(orders).next()).rejects.toEqual(HALTED);
    await resume(store, 50);
    expect(await counterOf(orders).next()).toBe(1053n);
  });

  test("gets back a skip that the next failover lost, from a client that knew of it", async () => {
    const { store, orders, failOver, backUp } = await afterLoss(counterOf, 0);
    const restore = backUp();
    await resume(store, 1000);
    expect(await counterOf(orders).next()).toBe(1002n);
    restore();
    failOver();
    await expect(counterOf(orders).next()).rejects.toEqual(HALTED);
    await resume(store, 50);
    expect(await counterOf(await open(store)).next()).toBe(1052n);
  });

  test("with a skip of its own, skips once, whoever comes first, and raises no alarm", async () => {
    const { store, orders } = await afterLoss(counterOf, 10, skipping(1000));
    expect(await counterOf(await open(store)).next()).toBe(1002n);
    expect(await counterOf(orders).next()).toBe(1003n);
    expect(orders.events).toMatchObject([{ type: "takeover", sequence: "orders" }]);
  });

  test("with a skip of its own, is made to skip by the client that knows of the loss, too", async () => {
    const { orders } = await afterLoss(counterOf, 10, skipping(1000));
    expect(await counterOf(orders).next()).toBe(1002n);
  });

  test("with a skip of its own, skips for each failover, though it was not drawn from in between", async () => {
    const { store, orders, failOver } = await afterLoss(counterOf, 0, skipping(1000));
    await open(store);
    failOver();
    expect(await counterOf(orders).next()).toBe(2002n);
    failOver();
    expect(await counterOf(orders).next()).toBe(3003n);
  });

  test("with a skip of its own, takes the operator's skip as well", async () => {
    const { store, orders } = await afterLoss(counterOf, 10, skipping(1000));
    await counterOf(orders).next();
    await resume(store, 50);
    expect(await counterOf(orders).next()).toBe(1053n);
  });

  test.each([true, false])(
    "is halted by a client that holds a value past the skip (another came first: %s)",
    async (other) => {
      const { store, orders } = await afterLoss(counterOf, 15, skipping(14));
      if (other) expect(await counterOf(await open(store)).next()).toBe(16n);
      await expect(counterOf(orders).next()).rejects.toEqual(NEEDS_FENCE);
      await expect(open(store)).rejects.toEqual(NEEDS_FENCE);
      await fence(store, 100n);
      expect(await counterOf(orders).next()).toBe(101n);
    },
  );

  test("is halted by such a client though another has since gone past all that it knew", async () => {
    const { store, orders } = await afterLoss(counterOf, 15, skipping(14));
    const other = counterOf(await open(store));
    for (let count = 0; count < 10; count++) await other.next();
    await expect(counterOf(orders).next()).rejects.toEqual(NEEDS_FENCE);
  });

  test("is halted, and not merely exhausted, by a client that had taken its last value", async () => {
    const { orders } = await afterLoss(counterOf, 10, { max: 11, ...skipping(1) });
    await expect(counterOf(orders).next()).rejects.toEqual(NEEDS_FENCE);
  });

  test("goes straight on through a later restart that loses nothing", async () => {
    const { store, orders, failOver } = await afterLoss(counterOf, 10);
    await resume(store, 1000);
    await counterOf(orders).next();
    failOver({ continues: true });
    await counterOf(orders).next();
    expect(await counterOf(orders).next()).toBe(1004n);
  });

  test("goes on if the skip just covers what a client holds", async () => {
    const { orders } = await afterLoss(counterOf, 15, skipping(15));
    expect(await counterOf(orders).next()).toBe(17n);
  });

  test.each([undefined, { skip: 1000 }])(
    "that is fenced goes on with no skip, then or at the resume (afterFailover: %o)",
    async (afterFailover) => {
      const { store, orders } = await afterLoss(counterOf, 10, { afterFailover });
      await fence(store, 50n);
      expect(await counterOf(orders).next()).toBe(51n);
      await resume(store, 1000);
      expect(await counterOf(orders).next()).toBe(52n);
    },
  );

  test("that was fenced halts again after the next one", async () => {
    const { store, orders, failOver } = await afterLoss(counterOf, 10);
    await fence(store, 50n);
    await resume(store, 1000);
    failOver();
    await expect(counterOf(orders).next()).rejects.toEqual(HALTED);
    await resume(store, 7);
    expect(await counterOf(orders).next()).toBe(58n);
  });

  test("skips from where it stood before a close handed values back", async () => {
    const { store, failOver } = await setUp();
    const orders = await open(store, { blockSize: 100 });
    await counterOf(orders).next();
    await orders.close();
    failOver();
    await resume(store, 10);
    expect(await counterOf(await open(store)).next()).toBe(111n);
  });
});

test("a skip counts values, and so goes by whole steps", async () => {
  const { store, failOver } = await setUp();
  await (await open(store, { strict: true, step: 3 })).next();
  failOver();
  await resume(store, 100);
  expect(await (await open(store)).next()).toBe(304n);
});

describe.each([
  ["a scope", async (store, options) => (await open(store, options)).scope("a")],
  ["a sequence", (store, options) => open(store, { ...options, name: "new" })],
])("%s whose first write was lost, with no client left to remember it,", (_, openCounter) => {
  async function afterLostFirstWrite(options) {
    const { store, backUp, failOver } = await setUp();
    await open(store, options);
    const restore = backUp();
    await (await openCounter(store, options)).nextMany(3);
    restore();
    failOver();
    return { store, counter: await openCounter(store, options) };
  }

  test.each([undefined, "halt"])("halts, and starts past the skip (afterFailover: %s)", async (afterFailover) => {
    const { store, counter } = await afterLostFirstWrite({ strict: true, afterFailover });
    await expect(counter.next()).rejects.toEqual(HALTED);
    await resume(store, 3);
    expect(await counter.next()).toBe(4n);
  });

  test("starts past a skip of its own", async () => {
    const { counter } = await afterLostFirstWrite({ strict: true, afterFailover: { skip: 3 } });
    expect(await counter.next()).toBe(4n);
  });
});

test("a scope whose first write was lost is halted by its client if the skip falls short", async () => {
  const { store, backUp, failOver } = await setUp();
  const orders = await open(store, { strict: true });
  const restore = backUp();
  await orders.scope("a").nextMany(3);
  restore();
  failOver();
  await resume(store, 2);
  await expect(orders.scope("a").next()).rejects.toEqual(NEEDS_FENCE);
});

test("one sequence's own skip lifts the halt for no other", async () => {
  const { store, orders } = await afterLoss(own, 0, { afterFailover: { skip: 5 } });
  await orders.next();
  await expect((await open(store, { name: "other" })).next()).rejects.toEqual(HALTED);
});

test("values in hand are dropped when the client learns of the halt", async () => {
  const { store, failOver } = await setUp();
  const orders = await open(store);
  await orders.next();
  failOver();
  await expect(orders.scope("a").next()).rejects.toEqual(HALTED);
  expect(orders.tryNext()).toBeUndefined();
});

test("a scope is not halted because a failover took the sequence's own counter back", async () => {
  const { store, backUp, failOver } = await setUp();
  const orders = await open(store, { strict: true, afterFailover: { skip: 1000 } });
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
  await resume(store, 0);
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
  const orders = await open(over.store, { strict: true, afterFailover: { skip: 1000 } });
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
    const orders = await open(store, { strict: true, timeoutMs: 0, afterFailover: { skip: 1000 } });
    failOver();
    expect(await orders.next()).toBe(1001n);
  });

  test("costs a close nothing", async () => {
    const { store, failOver } = await setUp();
    const orders = await open(store, { afterFailover: { skip: 1000 } });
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
    await expect((await open(store)).next()).rejects.toEqual(HALTED);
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

describe("the warning that a failover would halt a sequence", () => {
  const warningsOf = ({ events }) => events.filter(({ type }) => type === "halts-on-failover");

  test.each([
    [{ replicated: true }, {}, /^A failover .*"graupel resume.*--replicas 1.*afterFailover/],
    [{ volatile: true }, {}, /^A restart .*"graupel resume.*sync each write.*afterFailover/],
    [{ volatile: true }, { replicas: 1 }, /^A restart/],
  ])("comes once, at the opening, on a server that is %o with the settings %o", async (server, settings, message) => {
    const orders = await open((await setUp(settings, server)).store);
    await orders.next();
    await orders.scope("a").next();
    expect(orders.events).toEqual([
      { type: "halts-on-failover", level: "warn", sequence: "orders", message: expect.stringMatching(message) },
    ]);
  });

  test.each([
    [{}, {}],
    [{ replicated: true }, { replicas: 1 }],
    [{ replicated: true }, { failover: "lossless" }],
    [{ volatile: true }, { failover: "lossless" }],
  ])("does not come on a server that is %o with the settings %o", async (server, settings) => {
    expect(warningsOf(await open((await setUp(settings, server)).store))).toEqual([]);
  });

  test.each(["halt", { skip: 5 }])("ends for all clients once one has chosen %o", async (afterFailover) => {
    const { store } = await setUp({}, { replicated: true });
    expect(warningsOf(await open(store, { afterFailover }))).toEqual([]);
    expect(warningsOf(await open(store))).toEqual([]);
  });

  test("reaches stderr if there is no listener", async () => {
    const { store } = await setUp({}, { replicated: true });
    using stderr = vi.spyOn(console, "error").mockImplementation(() => {});
    await open(store, { onEvent: undefined });
    expect(stderr.mock.calls).toEqual([[expect.stringMatching(/sequence "orders" then halts/)]]);
  });
});

describe("on a server that does not sync", () => {
  test("a sequence with no choice counts until a restart, and then halts", async () => {
    const { store, failOver } = await setUp({}, { volatile: true });
    const orders = await open(store, { strict: true });
    expect(await orders.next()).toBe(1n);
    failOver();
    await expect(orders.next()).rejects.toEqual(HALTED);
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
