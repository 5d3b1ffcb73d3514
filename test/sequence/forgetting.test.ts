import { describe, expect, test, vi } from "vitest";
import { refusal } from "../support/errors.ts";
import { fail, fence, KEY, oneByOne, open, remoteStore } from "./support.ts";

const FORGOT = refusal("STORE_FORGOT", /graupel fence --namespace default --sequence orders --above N/);

describe.each([
  ["a sequence", (sequence) => sequence],
  ["a scope", (sequence) => sequence.scope("a")],
])("%s", (_, counterOf) => {
  /** A strict client that has drawn 1 to 5, on a store that remembers 1 and 2. */
  async function restored() {
    const store = remoteStore();
    const orders = await open(store, { strict: true });
    await oneByOne(counterOf(orders), 2);
    const restore = store.backUp();
    await oneByOne(counterOf(orders), 3);
    restore();
    return { store, orders };
  }

  test("whose rev falls raises one alarm, and halts every counter and client until it is fenced", async () => {
    const { store, orders } = await restored();
    const unaware = await open(store);
    for (const counter of [counterOf(orders), orders, orders.scope("b"), unaware, unaware.scope("a")]) {
      await expect(counter.next()).rejects.toEqual(FORGOT);
    }
    await expect(open(store)).rejects.toEqual(FORGOT);
    expect(orders.events).toMatchObject([{ type: "store-forgot", level: "alarm", highest: "5" }]);
    expect(orders.status().halted).toBe(true);

    await expect(fence(store, 4n)).rejects.toEqual(refusal("INVALID_ARGUMENT", /at least 5/));
    await fence(store, 5n);
    expect([await counterOf(orders).next(), await counterOf(unaware).next()]).toEqual([6n, 7n]);
    expect(orders.status().halted).toBe(false);
  });

  test("that others have written past our rev is still seen to have gone back", async () => {
    const store = remoteStore();
    const orders = await open(store, { strict: true });
    const restore = store.backUp();
    await counterOf(orders).nextMany(100);
    restore();
    await oneByOne(counterOf(await open(store)), 10);
    await expect(counterOf(orders).next()).rejects.toEqual(FORGOT);
  });

  test("that was fenced before any client looked raises no alarm", async () => {
    const { store, orders } = await restored();
    await fence(store, 100n);
    expect(await counterOf(orders).next()).toBe(101n);
    expect(orders.events).toEqual([]);
  });

  test("that was fenced too low halts", async () => {
    const { store, orders } = await restored();
    await fence(store, 4n);
    await expect(counterOf(orders).next()).rejects.toEqual(FORGOT);
  });

  test("does not go on from its own old record after a restore and a fence", async () => {
    const store = remoteStore();
    const [idle, busy] = [await open(store, { strict: true }), await open(store)];
    await counterOf(idle).next();
    const restore = store.backUp();
    await counterOf(busy).nextMany(9);
    restore();
    await fence(store, 10n);
    expect(await counterOf(idle).next()).toBe(11n);
  });

  test("whose close finds its record gone back raises the alarm, and halts it for all", async () => {
    const store = remoteStore();
    const orders = await open(store);
    const restore = store.backUp();
    await counterOf(orders).next();
    restore();
    await orders.close();
    expect(orders.events).toMatchObject([{ type: "store-forgot", level: "alarm" }]);
    await expect(open(store)).rejects.toEqual(FORGOT);
  });

  test("whose close finds a successor on the values that it handed back says nothing", async () => {
    const store = remoteStore();
    const [orders, successor] = [await open(store), await open(store, { blockSize: 1 })];
    await counterOf(orders).next();
    store.onNextSwap(async (apply) => apply() && (await counterOf(successor).next()) && apply());
    await orders.close();
    expect(orders.events).toEqual([]);
  });

  test("drops the values in hand when it learns of a loss, or of a fence", async () => {
    const store = remoteStore();
    const orders = await open(store, { blockSize: 10 });
    const counter = counterOf(orders);
    await counter.next();
    await fence(store, 50n);
    const restore = store.backUp();
    expect(await counter.nextMany(10)).toEqual([51n, 52n, 53n, 54n, 55n, 56n, 57n, 58n, 59n, 60n]);
    await vi.waitUntil(() => orders.status().fetches === 3);
    restore();
    await counter.nextMany(6);
    await vi.waitUntil(() => orders.status().halted);
    expect(counter.tryNext()).toBeUndefined();
    await expect(counter.next()).rejects.toEqual(FORGOT);
  });
});

test("a record that vanishes halts the sequence, and is put back halted with its settings", async () => {
  const store = remoteStore();
  const orders = await open(store, { strict: true, step: 2 });
  await orders.nextMany(3);
  store.values.delete(KEY);
  await expect(orders.next()).rejects.toEqual(FORGOT);
  expect(store.record()).toMatchObject({ halted: "5", step: "2" });
  await fence(store, 5n);
  expect(await orders.next()).toBe(7n);
});

test("a flushed store is left empty, so that it can be set up and fenced", async () => {
  const store = remoteStore();
  const orders = await open(store, { strict: true });
  await orders.next();
  store.values.clear();
  await expect(orders.next()).rejects.toEqual(FORGOT);
  await expect(fence(store, 9n)).rejects.toEqual(refusal("NOT_INITIALIZED"));
  await open(store, { name: "other" });
  expect(await fence(store, 9n, { settings: { strict: true } })).toMatchObject({ created: true });
  expect(await orders.next()).toBe(10n);
});

test("a sequence that was put back with other settings is refused", async () => {
  const store = remoteStore();
  const orders = await open(store, { strict: true, step: 2 });
  await orders.next();
  store.values.delete(KEY);
  await fence(store, 9n);
  await expect(orders.next()).rejects.toEqual(refusal("SETTINGS_MISMATCH"));
});

test("an evicted scope's loss shows in the loss of the client's latest write", async () => {
  const store = remoteStore();
  const orders = await open(store, { strict: true, maxScopes: 1 });
  const restore = store.backUp();
  await orders.scope("a").next();
  await orders.scope("b").next();
  restore();
  await expect(orders.scope("a").next()).rejects.toEqual(FORGOT);
});

test("a fence binds a scope that the store forgot, even for a swap that was planned before it", async () => {
  const store = remoteStore();
  const [slow, quick] = [await open(store, { strict: true }), await open(store)];
  const restore = store.backUp();
  const holding = store.holdNextSwap({ landed: false });
  const value = slow.scope("a").next();
  const swap = await holding;
  await quick.scope("a").nextMany(3);
  restore();
  await fence(store, 3n);
  expect(swap.release()).toBe(true);
  expect(await value).toBe(4n);
});

test("a fence lowers nothing, keeps to the step, and can be run again after a failure", async () => {
  const store = remoteStore();
  const orders = await open(store, { strict: true, step: 10, offset: 3 });
  await orders.scope("a").nextMany(50);
  store.onNextSwap((apply) => apply() && fail());
  await expect(fence(store, 100n)).rejects.toEqual(refusal("STORE_UNAVAILABLE"));
  expect(await fence(store, 7n)).toMatchObject({ sequence: { next: "103", floor: "100" }, scopes: 1, created: false });
  const values = [await orders.next(), await orders.scope("a").next(), await orders.scope("b").next()];
  expect(values).toEqual([103n, 503n, 103n]);
});
