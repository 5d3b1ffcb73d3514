import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { listSequences } from "../../src/admin/sequences.ts";
import { counterKey, turnKeys } from "../../src/sequence/keys.ts";
import { checkKey } from "../../src/stores/contract.ts";
import { memoryStore } from "../../src/stores/memory.ts";
import { refusal } from "../support/errors.ts";
import { fakeStore, holdNextSwap } from "../support/fake-store.ts";
import { AWKWARD_SCOPES, open, runOn, span, viewOf } from "../support/sequences.ts";
import { fakeTimers } from "../support/time.ts";

test.each([true, false])("each scope counts by itself, however like another it looks (strict: %s)", async (strict) => {
  const orders = await open(memoryStore(), { strict, start: 5, step: 5 });
  for (const expected of [5n, 10n]) {
    for (const scope of AWKWARD_SCOPES) expect(await orders.scope(scope).next(), scope).toBe(expected);
    expect(await orders.next()).toBe(expected);
  }
});

test("a scope can be read back from its key, which is valid under the longest names", () => {
  const place = { namespace: "n".repeat(100), name: "s".repeat(100) };
  const scopes = fc.string({ unit: "binary", minLength: 1, maxLength: 50, size: "max" });
  const holds = (scope) => {
    for (const key of turnKeys(place, scope)) checkKey(key);
    const spelt = checkKey(counterKey(place, scope)).split("/").slice(3).join("");
    expect(Buffer.from(spelt, "base64url").toString()).toBe(scope);
  };
  fc.assert(fc.property(scopes, holds), { seed: 1, examples: AWKWARD_SCOPES.map((scope) => [scope]) });
});

test.each(["", "\ud800", "a\udc00", "x".repeat(201), "é".repeat(101), 42, undefined, null])(
  "the scope %j is refused",
  async (scope) => {
    const orders = await open(memoryStore());
    expect(() => orders.scope(scope as string)).toThrow(refusal("INVALID_ARGUMENT", /1 to 200 bytes/));
  },
);

test("the least recently used scope leaves memory, and goes on from the store", async () => {
  const orders = await open(memoryStore(), { maxScopes: 2 });
  const drawn = [] as bigint[];
  for (const scope of "abacab") {
    drawn.push(await orders.scope(scope).next());
    await new Promise(setImmediate);
  }
  expect(drawn).toEqual([1n, 1n, 2n, 1n, 3n, 11n]);
});

test("a strict scope has no gap for being evicted, and one with calls waiting is not evicted", async () => {
  const orders = await open(fakeStore(), { strict: true, maxScopes: 3 });
  for (const expected of span(1n, 3)) {
    const values = await Promise.all(span(0n, 50).map((n) => orders.scope(`${n}`).next()));
    expect(new Set(values)).toEqual(new Set([expected]));
  }
  await orders.scope("last").next();
  expect(orders.status()).toMatchObject({ scopes: 3, conflicts: 0 });
});

test("past 10,000 scopes that wait for the store, another is refused", async () => {
  const orders = await open(memoryStore());
  for (let n = 0; n < 10_000; n++) orders.scope(`${n}`).tryNext();
  expect(() => orders.scope("another").tryNext()).toThrow(refusal("OVERLOADED", /maxScopes/));
});

test("close hands back the tail of every scope in memory", async () => {
  const store = fakeStore();
  for (const expected of [1n, 2n]) {
    const orders = await open(store);
    const values = await Promise.all(span(0n, 30).map((n) => orders.scope(`${n}`).next()));
    expect(new Set(values)).toEqual(new Set([expected]));
    await orders.close();
  }
});

test("close on a store that answers on the spot lets timers run, and gives up the oldest scopes after 5 s", async () => {
  fakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const store = memoryStore();
  const orders = await open(store);
  for (const n of span(0n, 200)) await orders.scope(`${n}`).next();
  // Each write blocks the thread for 100 ms, which timers learn of only when the event loop turns.
  let [blockedMs, longestMs] = [0, 0];
  const { swap } = store.sync;
  const now = vi.spyOn(performance, "now").mockImplementation(() => blockedMs);
  onTestFinished(() => now.mockRestore());
  store.sync.swap = (...call) => {
    blockedMs += 100;
    return swap(...call);
  };
  const closing = orders.close();
  for (let toldMs = 0; orders.events.length === 0 && toldMs < 20_000; ) {
    await new Promise(setImmediate);
    longestMs = Math.max(longestMs, blockedMs - toldMs);
    vi.advanceTimersByTime(blockedMs - toldMs);
    toldMs = blockedMs;
  }
  await closing;
  store.sync.swap = swap;
  expect(longestMs).toBeLessThanOrEqual(200);
  expect(blockedMs).toBeLessThanOrEqual(5200);
  expect(orders.events).toMatchObject([{ type: "close-failed" }]);
  const successor = await open(store);
  expect(await successor.scope("199").next()).toBe(2n);
  expect(await successor.scope("0").next()).toBe(11n);
});

test("a close that hands back one scope while another is first fetched raises no alarm", async () => {
  const store = fakeStore();
  const orders = await open(store);
  await orders.scope("a").next();
  const holding = holdNextSwap(store, { landed: true });
  orders.scope("b").tryNext();
  await holding;
  await orders.close();
  expect(orders.events).toEqual([]);
  const successor = await open(store);
  expect([await successor.scope("a").next(), await successor.scope("b").next()]).toEqual([2n, 1n]);
});

test("listing sequences reads none of their scopes", async () => {
  const store = fakeStore();
  await (await open(store, { name: "tickets", strict: true, max: 10 })).nextMany(4);
  await (await open(store)).scope("a").next();
  const { meta } = await viewOf(store);
  const listed = [] as unknown[];
  store.faults.all = (send) => {
    listed.push(...send());
    return send();
  };
  expect(await runOn(store, listSequences("default", meta))).toMatchObject([
    { name: "orders", mode: "block", next: "1", usedShare: 0 },
    { name: "tickets", mode: "strict", next: "5", max: "10", left: "6", usedShare: 0.4, halted: null },
  ]);
  expect(listed).toHaveLength(2);
  store.faults.all = undefined;
});
