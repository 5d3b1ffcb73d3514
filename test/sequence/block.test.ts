import { expect, test, vi } from "vitest";
import { memoryStore } from "../../src/stores/memory.ts";
import { refusal } from "../support/errors.ts";
import { down, fakeStore, holdNextSwap, onNextSwap } from "../support/fake-store.ts";
import { KEY, oneByOne, open, span } from "../support/sequences.ts";

test.each([
  ["an embedded", memoryStore],
  ["a remote", fakeStore],
])("one client on %s store counts with no gap, whichever call it uses", async (_, newStore) => {
  const orders = await open(newStore());
  const values = await oneByOne(orders, 150);
  values.push(...(await orders.nextMany(5000)), ...(await orders.nextMany(0)));
  while (values.length < 20_000) values.push(orders.tryNext() ?? (await orders.next()));
  expect(values).toEqual(span(1n, 20_000));
});

test("clients with block sizes 10 and 1,000 share a name and never a value", async () => {
  const store = fakeStore();
  const clients = [await open(store, { blockSize: 10 }), await open(store, { blockSize: 1000 })];
  const drawn = await Promise.all(clients.map((client) => oneByOne(client, 2500)));
  expect(new Set(drawn.flat()).size).toBe(5000);
  for (const values of drawn) expect(values).toEqual(values.toSorted((a, b) => Number(a - b)));
});

test("opening takes no values, and tryNext with none at hand starts a fetch", async () => {
  const store = fakeStore();
  const orders = await open(store);
  expect(store.record(KEY).next).toBe("1");
  expect(orders.tryNext()).toBeUndefined();
  await vi.waitUntil(() => orders.status().inHand === 100);
  expect(orders.tryNext()).toBe(1n);
});

test("the next block is fetched when half of this one is left", async () => {
  const orders = await open(fakeStore(), { blockSize: 100 });
  await oneByOne(orders, 51);
  await vi.waitUntil(() => orders.status().inHand === 149);
  expect(orders.status()).toMatchObject({ waits: 1, fetches: 2 });
});

test("a loop that never lets the event loop turn still gets its blocks ahead of time", async () => {
  const orders = await open(fakeStore(), { blockSize: 100 });
  for (let n = 0; n < 300; n++) {
    await orders.next();
    for (const until = performance.now() + 1; performance.now() < until; );
  }
  expect(orders.status().waits).toBe(1);
});

test("values in hand outlast an outage, and a batch that must wait holds up no smaller call", async () => {
  const store = fakeStore();
  const orders = await open(store, { blockSize: 100 });
  await orders.next();
  store.faults.all = down;
  const batch = orders.nextMany(500);
  expect(await oneByOne(orders, 99)).toEqual(span(2n, 99));
  await vi.waitUntil(() => orders.events.length > 0);
  expect(orders.events[0]).toMatchObject({ type: "fetch-failed", error: { code: "STORE_UNAVAILABLE" } });
  store.faults.all = undefined;
  expect(await batch).toEqual(span(101n, 500));
});

test("a block whose acknowledgement was lost is used once a second write is acknowledged", async () => {
  const store = fakeStore();
  const orders = await open(store);
  onNextSwap(store, (send) => send() && down());
  expect(await orders.next()).toBe(1n);
  expect(store.record(KEY).next).toBe("101");
});

test("a block whose swap failed is never used, since another client may take it", async () => {
  const store = fakeStore();
  const [first, second] = [await open(store, { timeoutMs: 0 }), await open(store)];
  onNextSwap(store, down);
  await expect(first.next()).rejects.toEqual(refusal("STORE_UNAVAILABLE"));
  expect([await second.next(), await first.next()]).toEqual([1n, 101n]);
});

test("an aborted call loses nothing", async () => {
  const orders = await open(fakeStore());
  const controller = new AbortController();
  const [given, kept] = [orders.nextMany(7, { signal: controller.signal }), orders.next()];
  controller.abort();
  await expect(given).rejects.toEqual(refusal("ABORTED"));
  await expect(orders.next({ signal: controller.signal })).rejects.toEqual(refusal("ABORTED"));
  expect([await kept, await orders.next()]).toEqual([1n, 2n]);
});

test("close hands back the tail, a block fetched ahead included", async () => {
  const store = fakeStore();
  const first = await open(store);
  await oneByOne(first, 60);
  await vi.waitUntil(() => first.status().fetches === 2);
  await first.close();
  expect(await (await open(store)).next()).toBe(61n);
});

test("close hands back nothing that lies below another client's block", async () => {
  const store = fakeStore();
  const [first, second] = [await open(store, { blockSize: 10 }), await open(store, { blockSize: 10 })];
  await first.next();
  await second.next();
  await first.nextMany(6);
  await vi.waitUntil(() => first.status().fetches === 2);
  await first.close();
  expect(store.record(KEY).next).toBe("21");
  await second.close();
  expect(store.record(KEY).next).toBe("21");
});

test.each([true, false])("close during a swap (landed: %s) hands its block back for good", async (landed) => {
  const store = fakeStore();
  const orders = await open(store, { blockSize: 10 });
  await orders.next();
  const holding = holdNextSwap(store, { landed });
  await orders.nextMany(6);
  const straggler = await holding;
  await orders.close();
  straggler.release();
  expect(store.record(KEY).next).toBe("8");
  expect(() => orders.tryNext()).toThrow(refusal("CLOSED"));
});

test("close fails the calls that wait and all later ones, and reports a store that is down", async () => {
  const store = fakeStore();
  const orders = await open(store);
  const scope = orders.scope("a");
  await Promise.all([orders.next(), scope.next()]);
  store.faults.all = down;
  const waiting = expect(orders.nextMany(1000)).rejects.toEqual(refusal("CLOSED"));
  const closing = orders.close();
  for (const counter of [orders, scope]) {
    expect(() => counter.tryNext()).toThrow(refusal("CLOSED"));
    await expect(counter.next()).rejects.toEqual(refusal("CLOSED"));
  }
  await Promise.all([waiting, closing]);
  expect(orders.events).toMatchObject([{ type: "close-failed", level: "warn" }]);
  expect(orders.status()).toMatchObject({ closed: true, inHand: 0, waiting: 0 });
});
