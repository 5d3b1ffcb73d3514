import { setTimeout as delay } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { refusal } from "../support/errors.ts";
import { down, fakeStore, holdNextSwap, onNextSwap } from "../support/fake-store.ts";
import { KEY, oneByOne, open, span } from "../support/sequences.ts";

test("clients that take turns count as one, with no gap and nothing held", async () => {
  const store = fakeStore();
  const clients = [await open(store, { strict: true }), await open(store), await open(store)];
  for (const expected of span(1n, 30)) expect(await clients[Number(expected % 3n)].next()).toBe(expected);
  expect(clients[0].tryNext()).toBeUndefined();
  expect(store.record(KEY).next).toBe("31");
});

test("concurrent callers share each swap, and are served in the order that they came", async () => {
  const orders = await open(fakeStore(), { strict: true });
  expect(await Promise.all(span(0n, 256).map(() => orders.next()))).toEqual(span(1n, 256));
  await Promise.all(span(0n, 256).map(() => oneByOne(orders, 10)));
  expect(orders.status().fetches).toBeLessThanOrEqual(1 + 2 * 10);
});

test("a swap serves no call that began after it was sent, even with a value to spare", async () => {
  const store = fakeStore();
  const [first, second] = [await open(store, { strict: true }), await open(store)];
  const controller = new AbortController();
  const holding = holdNextSwap(store, { landed: true });
  const [given, kept] = [first.next({ signal: controller.signal }), first.next()];
  const swap = await holding;
  controller.abort();
  await expect(given).rejects.toEqual(refusal("ABORTED"));
  expect(await second.next()).toBe(3n);
  const late = first.next();
  swap.release();
  expect([await kept, await late]).toEqual([2n, 4n]);
});

test("a swap that is confirmed after its caller gave up serves nobody else", async () => {
  const store = fakeStore();
  const orders = await open(store, { strict: true, timeoutMs: 0 });
  onNextSwap(store, (send) => send() && down());
  await expect(orders.next()).rejects.toEqual(refusal("STORE_UNAVAILABLE"));
  expect(await orders.next()).toBe(2n);
});

test("one failed fetch fails only the calls that waited for it", async () => {
  const store = fakeStore();
  const orders = await open(store, { strict: true, timeoutMs: 0 });
  let later;
  onNextSwap(store, () => {
    later = orders.next();
    return down();
  });
  await expect(orders.next()).rejects.toEqual(refusal("STORE_UNAVAILABLE", /connection refused/));
  expect(await later).toBe(2n);
});

test("a call waits out an outage for timeoutMs, and no longer", async () => {
  const store = fakeStore();
  const orders = await open(store, { strict: true, timeoutMs: 200 });
  store.faults.all = down;
  const startMs = performance.now();
  await expect(orders.next()).rejects.toEqual(refusal("STORE_UNAVAILABLE"));
  expect(performance.now() - startMs).toBeGreaterThanOrEqual(200);
});

test("a range is adjacent values at the cost of one, and block mode has none", async () => {
  const orders = await open(fakeStore(), { strict: true, step: 3 });
  expect(await Promise.all([orders.next(), orders.nextRange(1e9), orders.nextMany(2)])).toEqual([
    1n,
    { first: 4n, last: 3_000_000_001n, step: 3n },
    [3_000_000_004n, 3_000_000_007n],
  ]);
  await expect((await open(fakeStore())).nextRange(2)).rejects.toEqual(refusal("SETTINGS_MISMATCH", /block mode/));
});

test("past 100,000 waiting calls the next is refused at once, and the rest are served", async () => {
  const orders = await open(fakeStore(), { strict: true });
  const calls = Array.from({ length: 100_000 }, () => orders.next());
  await expect(orders.scope("a").next()).rejects.toEqual(refusal("OVERLOADED"));
  expect((await Promise.all(calls)).at(-1)).toBe(100_000n);
  expect(await orders.next()).toBe(100_001n);
});

test("a client far from the store is served while three near ones swap without pause", async () => {
  const near = fakeStore();
  const far = near.connect();
  const rivals = [await open(near, { strict: true }), await open(near), await open(near)];
  const distant = await open(far, { timeoutMs: 15_000 });
  far.faults.all = (send) => delay(10).then(send);
  let busy = true;
  const load = rivals.map(async (rival) => {
    while (busy) await rival.next();
  });
  const values = await oneByOne(distant, 5).finally(() => {
    busy = false;
  });
  await Promise.all(load);
  expect(new Set(values).size).toBe(5);
  expect(distant.status().conflicts).toBeGreaterThan(0);
});

test("a call that loses every swap until timeoutMs is told so", async () => {
  const store = fakeStore();
  const orders = await open(store, { strict: true, timeoutMs: 0 });
  store.faults.swap = (send, key) => {
    const record = store.record(KEY);
    if (key === KEY) store.values.set(KEY, JSON.stringify({ ...record, rev: record.rev + 1 }));
    return send();
  };
  await expect(orders.next()).rejects.toEqual(refusal("OVERLOADED", /lost 16 swaps in a row/));
  await vi.waitUntil(() => orders.status().waiting === 0);
});
