import { expect, test } from "vitest";
import { systemRuntime } from "../../src/core/runtime.ts";
import { parseRecord } from "../../src/records/record.ts";
import { update } from "../../src/records/update.ts";
import { fakeStore } from "../support/fake-store.ts";
import { runOn } from "../support/sequences.ts";

const parse = (key, bytes) => parseRecord(key, bytes, () => true);
const change = (store, known, how) => runOn(store, update({ key: "count", known, parse }, how, systemRuntime));
const addOne = (current) => ({ count: (current?.record.count ?? 0) + 1 });
const keep = (current) => current.record;

test("an update that another writer beat builds on that writer's record", async () => {
  const store = fakeStore();
  const stale = await change(store, undefined, addOne);
  await change(store, stale, addOne);
  expect((await change(store, stale, addOne)).record.count).toBe(3);
});

test("an update whose record has gone starts from none", async () => {
  const gone = await change(fakeStore(), undefined, addOne);
  const store = fakeStore();
  expect((await change(store, { ...gone, bytes: "{}" }, addOne)).record.count).toBe(1);
});

test("an update that changes nothing still names its conditions, and checks them again when it is refused", async () => {
  const store = fakeStore();
  const known = await change(store, undefined, addOne);
  const asked = [];
  let replicas = 1;
  const writer = {
    conditions: () => ({ replicas }),
    *recheck() {
      yield [];
      replicas = 2;
    },
  };
  const swap = async (_key, _expected, _next, options) => asked.push(options.replicas) === 2;
  await runOn({ ...store, swap, checkReplicas() {} }, update({ key: "count", known, parse }, keep, writer));
  expect(asked).toEqual([1, 2]);
});

test("an update that changes nothing leaves the bytes that other writers expect", async () => {
  const store = fakeStore();
  const stored = await change(store, undefined, addOne);
  await change(store, stored, keep);
  expect(store.values.get("count")).toBe(stored.bytes);
});

test("an update that changes nothing goes on from the newer record, and never from none", async () => {
  const store = fakeStore();
  const stale = await change(store, undefined, addOne);
  const newer = await change(store, stale, addOne);
  expect(await change(store, stale, keep)).toEqual(newer);
});
