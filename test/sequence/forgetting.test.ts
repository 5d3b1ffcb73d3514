import { describe, expect, test, vi } from "vitest";
import { init } from "../../src/admin/index.ts";
import { refusal } from "../support/errors.ts";
import { down, fakeStore, holdNextSwap, onNextSwap } from "../support/fake-store.ts";
import { fence, guardedStore, KEY, oneByOne, open, resume } from "../support/sequences.ts";

const HALTED = refusal("STORE_FORGOT", /graupel resume --namespace default --skip N/);
const NEEDS_FENCE = refusal("STORE_FORGOT", /graupel fence --namespace default --sequence orders --above N/);
const own = (sequence) => sequence;
const scoped = (sequence) => sequence.scope("a");

describe.each([
  ["a sequence", own, fakeStore],
  ["a scope", scoped, fakeStore],
  ["a sequence on a store that guards", own, guardedStore],
  ["a scope on a store that guards", scoped, guardedStore],
])("%s", (_, counterOf, newStore) => {
  /** A strict client that has drawn 1 to 5, on a store that remembers 1 and 2. */
  async function restored() {
    const store = newStore();
    const orders = await open(store, { strict: true });
    await oneByOne(counterOf(orders), 2);
    const restore = store.backUp();
    await oneByOne(counterOf(orders), 3);
    restore();
    return { store, orders };
  }

  test("whose rev falls raises one alarm, and halts every counter and client until they are resumed", async () => {
    const { store, orders } = await restored();
    const [unaware, other] = [await open(store), await open(store, { name: "other" })];
    for (const counter of [counterOf(orders), orders, orders.scope("b"), unaware, unaware.scope("a"), other]) {
      await expect(counter.next()).rejects.toEqual(HALTED);
    }
    await expect((await open(store)).next()).rejects.toEqual(HALTED);
    expect(orders.events).toMatchObject([{ type: "takeover" }, { type: "store-forgot", level: "alarm", highest: "5" }]);
    expect(orders.status().halted).toBe(true);

    await resume(store, 3);
    // On a store that cannot guard, the swap of a client that had yet to hear of the halt has landed, and left a gap.
    const first = await counterOf(orders).next();
    expect(first).toBeOneOf(newStore === guardedStore ? [6n] : [6n, 7n]);
    expect(await counterOf(unaware).next()).toBe(first + 1n);
    expect(orders.status().halted).toBe(false);
  });

  test("that is resumed too low halts its own sequence for every client, until a fence covers the loss", async () => {
    const { store, orders } = await restored();
    await expect(counterOf(orders).next()).rejects.toEqual(HALTED);
    await resume(store, 2);
    const [unaware, other] = [await open(store), await open(store, { name: "other" })];
    for (const counter of [counterOf(orders), orders, orders.scope("b"), unaware, unaware.scope("a")]) {
      await expect(counter.next()).rejects.toEqual(NEEDS_FENCE);
    }
    await expect(open(store)).rejects.toEqual(NEEDS_FENCE);
    expect(await other.next()).toBe(3n);

    await expect(fence(store, 4n)).rejects.toEqual(refusal("INVALID_ARGUMENT", /at least 5/));
    await fence(store, 5n);
    expect([await counterOf(orders).next(), await counterOf(unaware).next()]).toEqual([6n, 7n]);
  });

  test("that others have written past our rev is still seen to have gone back", async () => {
    const store = newStore();
    const orders = await open(store, { strict: true });
    const restore = store.backUp();
    await counterOf(orders).nextMany(100);
    restore();
    await oneByOne(counterOf(await open(store)), 10);
    await expect(counterOf(orders).next()).rejects.toEqual(HALTED);
  });

  test("whose loss is seen halts the other sequences too, however busy its record is", async () => {
    const store = newStore();
    const [orders, other] = [await open(store, { strict: true }), await open(store, { name: "other" })];
    const restore = store.backUp();
    await counterOf(orders).nextMany(100);
    restore();
    const rival = counterOf(await open(store.connect()));
    let rivalries = 3;
    store.faults.swap = async (send) => {
      if (rivalries-- > 0) await rival.next();
      return send();
    };
    await expect(counterOf(orders).next()).rejects.toEqual(refusal("STORE_FORGOT"));
    await expect(other.next()).rejects.toEqual(HALTED);
  });

  test("that one stale read shows to have gone back causes no takeover, since no swap confirms it", async () => {
    const store = newStore();
    const orders = await open(store, { strict: true });
    await counterOf(orders).next();
    const stale = new Map(store.values);
    await counterOf(orders).next();
    await counterOf(await open(store)).next();
    store.faults.get = (_, key) => {
      store.faults.get = undefined;
      return stale.get(key);
    };
    await Promise.allSettled([counterOf(orders).next()]);
    expect(store.record("default/meta").term.takeover).toBeNull();
    expect(await (await open(store, { name: "other" })).next()).toBe(1n);
  });

  test("that was fenced before any client looked still halts the namespace, whose other counters were not", async () => {
    const { store, orders } = await restored();
    await fence(store, 100n);
    await expect(counterOf(orders).next()).rejects.toEqual(HALTED);
    await resume(store, 0);
    expect(await counterOf(orders).next()).toBe(101n);
  });

  test("that is fenced during the halt goes on with no resume, unless the fence is too low", async () => {
    const { store, orders } = await restored();
    await expect(counterOf(orders).next()).rejects.toEqual(HALTED);
    await fence(store, 4n);
    await expect(counterOf(orders).next()).rejects.toEqual(NEEDS_FENCE);
    await fence(store, 5n);
    expect(await counterOf(orders).next()).toBe(6n);
  });

  test("does not go on from its own old record after a restore and a fence", async () => {
    const store = newStore();
    const [idle, busy] = [await open(store, { strict: true }), await open(store)];
    await counterOf(idle).next();
    const restore = store.backUp();
    await counterOf(busy).nextMany(9);
    restore();
    await fence(store, 10n);
    expect(await counterOf(idle).next()).toBe(11n);
  });

  test("whose close finds its record gone back raises the alarm, and halts it for all", async () => {
    const store = newStore();
    const orders = await open(store);
    const restore = store.backUp();
    await counterOf(orders).next();
    restore();
    await orders.close();
    expect(orders.events).toMatchObject([{ type: "takeover" }, { type: "store-forgot", level: "alarm" }]);
    expect(Number(orders.events[1].highest), "what it knew to be taken").toBeGreaterThanOrEqual(1);
    await expect((await open(store)).next()).rejects.toEqual(HALTED);
  });

  test("whose close finds a successor on the values that it handed back says nothing", async () => {
    const store = newStore();
    const [orders, successor] = [await open(store), await open(store, { blockSize: 1 })];
    await counterOf(orders).next();
    onNextSwap(store, async (send) => send() && (await counterOf(successor).next()) && send());
    await orders.close();
    expect(orders.events).toEqual([]);
  });

  test("drops the values in hand when it learns of a loss, or of a fence", async () => {
    const store = newStore();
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
    await expect(counter.next()).rejects.toEqual(HALTED);
  });
});

test("a record that vanishes halts the sequence, and is put back with its settings", async () => {
  const store = fakeStore();
  const orders = await open(store, { strict: true, step: 2 });
  await orders.nextMany(3);
  store.values.delete(KEY);
  await expect(orders.next()).rejects.toEqual(HALTED);
  expect(store.record(KEY)).toMatchObject({ next: "7", step: "2" });
  await resume(store, 0);
  expect(await orders.next()).toBe(7n);
});

describe("a flushed store", () => {
  /** A client that has drawn 1 and found the store empty. */
  async function flushed() {
    const store = fakeStore();
    const orders = await open(store, { strict: true, step: 2 });
    await orders.next();
    store.values.clear();
    await expect(orders.next()).rejects.toEqual(refusal("STORE_FORGOT", /run "graupel init --namespace default"/));
    return { store, orders };
  }

  test("is left empty, and no fence or resume sets it up", async () => {
    const { store } = await flushed();
    await expect(fence(store, 9n)).rejects.toEqual(refusal("NOT_INITIALIZED"));
    await expect(resume(store, 9)).rejects.toEqual(refusal("NOT_INITIALIZED"));
    expect(store.values.size).toBe(0);
  });

  test("that is set up again is halted by the client that knew it, and gets that client's sequence back", async () => {
    const { store, orders } = await flushed();
    await init({ store, neverUsed: true });
    await expect(orders.next()).rejects.toEqual(HALTED);
    await resume(store, 10);
    expect(await (await open(store)).next()).toBe(23n);
    expect(await orders.next()).toBe(25n);
  });

  test("refuses a client whose sequence was put back with other settings", async () => {
    const { store, orders } = await flushed();
    await init({ store, neverUsed: true });
    await fence(store, 9n);
    await expect(orders.next()).rejects.toEqual(HALTED);
    await resume(store, 0);
    await expect(orders.next()).rejects.toEqual(refusal("SETTINGS_MISMATCH"));
  });
});

test("an evicted scope's loss shows in the loss of the client's latest write", async () => {
  const store = fakeStore();
  const orders = await open(store, { strict: true, maxScopes: 1 });
  const restore = store.backUp();
  await orders.scope("a").next();
  await orders.scope("b").next();
  restore();
  await expect(orders.scope("a").next()).rejects.toEqual(HALTED);
});

test("a fence binds a scope that the store forgot, even for a swap that was planned before it", async () => {
  const store = fakeStore();
  const [slow, quick] = [await open(store, { strict: true }), await open(store)];
  const restore = store.backUp();
  const holding = holdNextSwap(store, { landed: false });
  const value = slow.scope("a").next();
  const swap = await holding;
  await quick.scope("a").nextMany(3);
  restore();
  await fence(store, 3n);
  expect(swap.release()).toBe(true);
  expect(await value).toBe(4n);
});

test("a fence lowers nothing, keeps to the step, and can be run again after a failure", async () => {
  const store = fakeStore();
  const orders = await open(store, { strict: true, step: 10, offset: 3 });
  await orders.scope("a").nextMany(50);
  onNextSwap(store, (send) => send() && down());
  await expect(fence(store, 100n)).rejects.toEqual(refusal("STORE_UNAVAILABLE"));
  expect(await fence(store, 7n)).toMatchObject({ sequence: { next: "103", floor: "100" }, created: false });
  const values = [await orders.next(), await orders.scope("a").next(), await orders.scope("b").next()];
  expect(values).toEqual([103n, 503n, 103n]);
});
