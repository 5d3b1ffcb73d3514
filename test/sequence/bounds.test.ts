// Which values a client may take or give back, and which records it may trust.

import { expect, test } from "vitest";
import { BlockAllocator } from "../../src/sequence/allocator.ts";
import { BlockBuffer } from "../../src/sequence/block-buffer.ts";
import { counterKey } from "../../src/sequence/keys.ts";
import { LostWriteDetector } from "../../src/sequence/lost-writes.ts";
import { readSequence } from "../../src/sequence/records.ts";
import { refusal } from "../support/errors.ts";
import { fakeStore } from "../support/fake-store.ts";
import { fence, KEY, open, runOn, viewOf } from "../support/sequences.ts";

const ID = { namespace: "default", name: "orders" };
const SCOPE_KEY = counterKey(ID, "a");
const SIZING = { min: 10, max: 10, reserveMs: 1000 };

test("a sequence may consist of one value", async () => {
  const orders = await open(fakeStore(), { start: 7, max: 7 });
  expect(await orders.next()).toBe(7n);
});

test("no value lies past max, even by less than a step", async () => {
  const orders = await open(fakeStore(), { strict: true, step: 10, max: 25 });
  await orders.nextMany(3);
  await expect(orders.next()).rejects.toEqual(refusal("COUNTER_EXHAUSTED"));
});

test("a batch that would step past max is refused", async () => {
  const orders = await open(fakeStore(), { strict: true, step: 10, max: 25 });
  await expect(orders.nextMany(4)).rejects.toEqual(refusal("COUNTER_EXHAUSTED"));
});

test("a block is not handed back once a later one has been taken", async () => {
  const store = fakeStore();
  await open(store);
  const view = await viewOf(store);
  const detector = new LostWriteDetector(ID, await runOn(store, readSequence(ID)), view, () => {});
  const allocator = new BlockAllocator(ID, undefined, detector, view);
  const takeTen = () => allocator.take(10, () => 10);
  const earlier = await runOn(store, takeTen());
  await runOn(store, takeTen());
  await runOn(store, allocator.handBack(earlier));
  expect(store.record(KEY).next).toBe("21");
});

test("the hot path serves a buffer's values in order", () => {
  const buffer = new BlockBuffer(2n, SIZING);
  buffer.add({ first: 1n, count: 10 }, 0, 0);
  buffer.take(1);
  expect([buffer.takeOne(), buffer.takeOne()]).toEqual([3n, 5n]);
});

test("an empty buffer has nothing to hand back", () => {
  expect(new BlockBuffer(1n, SIZING).tail()).toBeUndefined();
});

test("a fence binds a scope whose own record is as its client left it", async () => {
  const store = fakeStore();
  const scope = (await open(store, { strict: true })).scope("a");
  await scope.next();
  await fence(store, 50n);
  expect(await scope.next()).toBe(51n);
});

test("a fence is one write, and reads no scope", async () => {
  const store = fakeStore();
  await (await open(store, { strict: true })).scope("a").next();
  store.keyedCalls.length = 0;
  await fence(store, 50n);
  expect(store.keyedCalls.filter((call) => /^(swap|list)|scope/.test(call))).toEqual([`swap ${KEY}`]);
});

test.each([
  ["a negative next", SCOPE_KEY, { next: "-5" }],
  ["a next that ends in a letter", SCOPE_KEY, { next: "2x" }],
  ["an empty next", SCOPE_KEY, { next: "" }],
  ["no scope", SCOPE_KEY, { scope: undefined }],
  ["an offset as large as its step", KEY, { offset: "1" }],
  ["a max past 2^63 - 1", KEY, { max: `${2n ** 63n}` }],
])("a record with %s gives no value", async (_, key, damage) => {
  const store = fakeStore();
  await (await open(store, { strict: true })).scope("a").next();
  store.values.set(key, JSON.stringify({ ...store.record(key), ...damage }));
  const value = open(store).then((orders) => orders.scope("a").next());
  await expect(value).rejects.toEqual(refusal("STORE_DAMAGED"));
});
