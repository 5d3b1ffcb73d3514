// The less obvious ways in which a client learns of lost writes, and how it makes a halt known to the others.

import { describe, expect, test } from "vitest";
import { init } from "../../src/admin/index.ts";
import { counterKey } from "../../src/sequence/keys.ts";
import { refusal } from "../support/errors.ts";
import { down, fakeStore, onNextSwap } from "../support/fake-store.ts";
import { fence, guardedStore, KEY, open, resume } from "../support/sequences.ts";
import { eventually } from "../support/time.ts";

const ID = { namespace: "default", name: "orders" };
const FORGOT = refusal("STORE_FORGOT");

const countCalls = (store, call) => store.keyedCalls.filter((made) => made === `${call} ${KEY}`).length;

/** A strict client that has drawn `count` values, on a store that has forgotten them. */
async function restored(count = 5) {
  const store = fakeStore();
  const orders = await open(store, { strict: true, timeoutMs: 0 });
  const restore = store.backUp();
  await orders.nextMany(count);
  restore();
  return { store, orders, restore };
}

/** The same, once the client has found that out, and an operator has wrongly said that nothing was lost. */
async function resumedTooLow(count = 5) {
  const { store, orders } = await restored(count);
  await expect(orders.next()).rejects.toEqual(FORGOT);
  await resume(store, 0);
  return { store, orders, restore: store.backUp() };
}

/** The same, once the client has halted the sequence for that. */
async function halted(count = 5) {
  const world = await resumedTooLow(count);
  await expect(world.orders.next()).rejects.toEqual(FORGOT);
  return world;
}

describe("a client halts", () => {
  test("when its own rev holds another's write, though next is higher", async () => {
    const { store, orders } = await restored(1);
    await (await open(store)).nextMany(9);
    await expect(orders.next()).rejects.toEqual(FORGOT);
  });

  test("when a scope that it has evicted was lost with its latest write", async () => {
    const store = fakeStore();
    const orders = await open(store, { strict: true, maxScopes: 1 });
    const restore = store.backUp();
    await orders.scope("a").next();
    // A scope is not evicted until its fetch has ended.
    await new Promise(setImmediate);
    await orders.scope("b").next();
    expect(orders.status().scopes).toBe(1);
    restore();
    await expect(orders.scope("a").next()).rejects.toEqual(FORGOT);
  });

  test("when it draws only from a scope, and the sequence's own record goes back", async () => {
    const store = fakeStore();
    const orders = await open(store, { strict: true });
    const before = store.values.get(KEY);
    await (await open(store)).next();
    await orders.scope("a").next();
    store.values.set(KEY, before);
    await expect(orders.scope("a").next()).rejects.toEqual(FORGOT);
  });

  test("when the store loses the very fence that made up for its first loss", async () => {
    const { store, orders } = await restored();
    // Another client brings the rev level with ours, so that only the fence's own record can show the second loss.
    await (await open(store)).next();
    const restore = store.backUp();
    let reads = 0;
    // The first read shows the loss, and the second looks for a fence.
    store.faults.get = async (send, key) => {
      if (key !== KEY || ++reads < 2) return send();
      store.faults.get = undefined;
      await fence(store, 100n);
      const fenced = send();
      restore();
      return fenced;
    };
    await expect(orders.next()).rejects.toEqual(FORGOT);
  });

  test("when it reads another's mark, and drops the values in hand", async () => {
    const store = fakeStore();
    const orders = await open(store);
    await orders.next();
    store.values.set(KEY, JSON.stringify({ ...store.record(KEY), rev: 9, halted: "500" }));
    await expect(orders.scope("a").next()).rejects.toEqual(FORGOT);
    expect(orders.tryNext()).toBeUndefined();
  });
});

describe("of two overlapping reads of the sequence's record", () => {
  /**
   * Two scopes each read the record after their swap. The reads are answered in turn, with the record changed as given.
   * Then the store shows the second answer for good, and this resolves to a function that draws again.
   */
  async function drawAfter(...answers) {
    const store = fakeStore();
    const orders = await open(store, { strict: true });
    const drawBoth = () => ["a", "b"].map((scope) => orders.scope(scope).next());
    await Promise.all(drawBoth());
    const records = answers.map((changes) => JSON.stringify({ ...store.record(KEY), ...changes }));
    const held = [];
    store.faults.get = (send, key) => (key === KEY ? new Promise((answer) => held.push(answer)) : send());
    const draws = drawBoth();
    await eventually(() => expect(held).toHaveLength(2));
    store.faults.get = undefined;
    store.values.set(KEY, records[1]);
    held[0](records[0]);
    await Promise.race(draws);
    held[1](records[1]);
    await Promise.all(draws);
    return () => orders.scope("a").next();
  }

  test("a late answer with an older rev does not hide the loss of the newer", async () => {
    const draw = await drawAfter({ rev: 3, next: "9" }, { rev: 2, next: "5" });
    await expect(draw()).rejects.toEqual(FORGOT);
  });

  test("a second write with the same rev does not hide the loss of the first", async () => {
    const draw = await drawAfter({ rev: 2, next: "9" }, { rev: 2, next: "5" });
    await expect(draw()).rejects.toEqual(FORGOT);
  });
});

describe("a halted client", () => {
  test("writes to no counter", async () => {
    const { store, orders } = await halted();
    await expect(orders.scope("a").next()).rejects.toEqual(FORGOT);
    expect(store.values.has(counterKey(ID, "a"))).toBe(false);
  });

  test("does not go on after a fence that failed", async () => {
    const { store, orders } = await halted();
    onNextSwap(store, down);
    await expect(fence(store, 100n)).rejects.toEqual(refusal("STORE_UNAVAILABLE"));
    await expect(orders.next()).rejects.toEqual(FORGOT);
  });
});

describe("the mark of a halt", () => {
  test("turns a new client away when only the value 1 was lost", async () => {
    const { store } = await halted(1);
    await expect(open(store)).rejects.toEqual(FORGOT);
  });

  test("is made even if the namespace's record was lost too, once that is back", async () => {
    const { store, orders } = await restored();
    store.values.delete("default/meta");
    await expect(orders.next()).rejects.toEqual(FORGOT);
    await init({ store });
    await resume(store, 0);
    await expect(orders.next()).rejects.toEqual(FORGOT);
    expect(store.record(KEY).halted).toBe("5");
  });

  test("is put back if the store loses it", async () => {
    const { store, orders, restore } = await halted();
    restore();
    await expect(orders.next()).rejects.toEqual(FORGOT);
    expect(store.record(KEY).halted).toBe("5");
  });

  test("never lowers a higher one that came first", async () => {
    const { store, orders } = await resumedTooLow();
    onNextSwap(store, (send) => {
      store.values.set(KEY, JSON.stringify({ ...store.record(KEY), rev: 9, halted: "500" }));
      return send();
    });
    await expect(orders.next()).rejects.toEqual(FORGOT);
    expect(store.record(KEY).halted).toBe("500");
  });

  /** How many swaps the client sends after a mark that landed and was not acknowledged. */
  async function swapsAfterUnacknowledgedMark(store, orders) {
    onNextSwap(store, (send) => send() && down());
    await expect(orders.next()).rejects.toEqual(refusal("STORE_UNAVAILABLE"));
    const before = countCalls(store, "swap");
    await expect(orders.next()).rejects.toEqual(FORGOT);
    return countCalls(store, "swap") - before;
  }

  test("that was not acknowledged is written again", async () => {
    const { store, orders } = await resumedTooLow();
    expect(await swapsAfterUnacknowledgedMark(store, orders)).toBe(1);
  });

  test("that was not acknowledged is written again in a second halt too", async () => {
    const { store, orders } = await halted();
    await fence(store, 5n);
    const restore = store.backUp();
    await orders.next();
    restore();
    await expect(orders.next()).rejects.toEqual(FORGOT);
    await resume(store, 0);
    expect(await swapsAfterUnacknowledgedMark(store, orders)).toBe(1);
  });

  test("that was acknowledged is not written again", async () => {
    const { store, orders } = await halted();
    const before = countCalls(store, "swap");
    await expect(orders.next()).rejects.toEqual(FORGOT);
    expect(countCalls(store, "swap")).toBe(before);
  });
});

test("another client's draw is no sign of a loss, and costs only the read that shows it", async () => {
  const store = guardedStore();
  const orders = await open(store, { strict: true });
  await orders.next();
  await (await open(store)).next();
  const before = countCalls(store, "get");
  await orders.next();
  expect(countCalls(store, "get") - before).toBe(1);
});
