import { expect, onTestFinished, test, vi } from "vitest";
import { getGenerator } from "../../src/index.ts";
import { getSequence, openSequence } from "../../src/sequence/index.ts";
import { memoryStore } from "../../src/stores/memory.ts";
import { refusal } from "../support/errors.ts";
import { down, fakeStore } from "../support/fake-store.ts";

function get(options) {
  const sequence = getSequence({ name: "orders", create: true, neverUsed: true, ...options });
  onTestFinished(sequence.close);
  return sequence;
}

test("it calls no store until a value is wanted", async () => {
  const store = fakeStore({ instant: true });
  const orders = get({ store });
  orders.scope("a");
  expect(orders.status()).toMatchObject({ name: "orders", closed: false, inHand: 0 });
  await orders.close();
  expect(store.calls).toEqual([]);
});

test("a store that is undefined is no error until then", async () => {
  await expect(get({ store: undefined }).next()).rejects.toEqual(refusal("INVALID_ARGUMENT", /environment variable/));
});

test("there is one for each name, apart from the namespace's generator", () => {
  const store = memoryStore();
  expect(get({ store, start: 5 })).toBe(get({ store, start: 5n }));
  expect(get({ store, name: "generator" })).not.toBe(getGenerator({ store, create: true }));
  expect(get({ store, name: "a" })).not.toBe(get({ store, name: "b" }));
});

test("asking again with other options is refused, with the difference", () => {
  const store = memoryStore();
  get({ store, afterFailover: { skip: 10n } });
  expect(() => get({ store, afterFailover: "halt" })).toThrow(
    refusal("SETTINGS_MISMATCH", /sequence "orders".*afterFailover was { skip: 10 }, and is now "halt"/),
  );
});

test("calls that come before it is open are served in order", async () => {
  const orders = get({ store: fakeStore({ instant: true }) });
  const drawn = [orders.next(), orders.nextMany(2), orders.scope("a").next(), orders.next()];
  expect(orders.status().waiting).toBe(4);
  expect(await Promise.all(drawn)).toEqual([1n, [2n, 3n], 1n, 4n]);
});

test("tryNext() has nothing at first, and starts the opening", async () => {
  const orders = get({ store: fakeStore({ instant: true }) });
  expect(orders.tryNext()).toBeUndefined();
  expect(await vi.waitUntil(orders.tryNext, 60_000)).toBe(1n);
});

test("a bad scope is refused before it is open", () => {
  expect(() => get({ store: undefined }).scope("")).toThrow(refusal("INVALID_ARGUMENT"));
});

test("a failure is not remembered", async () => {
  const store = fakeStore({ instant: true });
  store.faults.all = down;
  const orders = get({ store, waitForStore: false });
  await expect(orders.ready()).rejects.toEqual(refusal("STORE_UNAVAILABLE"));
  store.faults.all = undefined;
  expect(await orders.next()).toBe(1n);
});

test("close() hands back the unused values, and stops all who share it", async () => {
  const store = memoryStore();
  const orders = get({ store });
  await orders.next();
  await get({ store }).close();
  await expect(orders.next()).rejects.toEqual(refusal("CLOSED"));
  await using successor = await openSequence({ store, name: "orders" });
  expect(await successor.next()).toBe(2n);
});
