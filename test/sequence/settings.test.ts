import { expect, test, vi } from "vitest";
import { openSequence } from "../../src/sequence/index.ts";
import { memoryStore } from "../../src/stores/memory.ts";
import { refusal } from "../support/errors.ts";
import { fakeStore } from "../support/fake-store.ts";
import { KEY, oneByOne, open, span } from "../support/sequences.ts";

const TOP = 2n ** 63n - 1n;

test.each([
  [{ start: 0 }, [0n, 1n, 2n]],
  [{ step: 3, offset: 0 }, [3n, 6n, 9n]],
  [{ step: 3, offset: 1 }, [1n, 4n, 7n]],
  [{ step: 3, offset: 2 }, [2n, 5n, 8n]],
  [{ start: 1000, step: 7 }, [1000n, 1007n, 1014n]],
  [{ start: 1005, step: 10, offset: 3 }, [1013n, 1023n, 1033n]],
  [{ start: 2n ** 53n }, [9007199254740992n, 9007199254740993n, 9007199254740994n]],
])("%o counts as it says", async (settings, values) => {
  for (const strict of [true, false]) {
    expect(await oneByOne(await open(memoryStore(), { ...settings, strict }), 3)).toEqual(values);
  }
});

test("a client that names no settings takes the record's", async () => {
  const store = memoryStore();
  await open(store, { strict: true, start: 10, step: 5, max: 20 });
  const orders = await open(store);
  expect(orders.status().strict).toBe(true);
  expect(await orders.nextMany(3)).toEqual([10n, 15n, 20n]);
  await expect(open(store, { offset: 0 })).resolves.toBeDefined();
});

test.each([
  [{ strict: false }, /has strict: true, but this client asks for strict: false/],
  [{ blockSize: 10 }, /strict: false/],
  [{ start: 1 }, /has start: 10, but this client asks for start: 1\./],
  [{ step: 4, offset: 1 }, /step: 5, offset: 0.*step: 4, offset: 1/],
  [{ max: 21 }, /max: 20.*max: 21/],
])("a client that asks for %o disagrees, and is refused", async (settings, message) => {
  const store = memoryStore();
  await open(store, { strict: true, start: 10, step: 5, max: 20 });
  await expect(open(store, settings)).rejects.toEqual(refusal("SETTINGS_MISMATCH", message));
});

test("of two clients that race to create a sequence with different settings, one is refused", async () => {
  const store = fakeStore();
  const opened = await Promise.allSettled([open(store, { step: 2 }), open(store, { step: 3 })]);
  expect(opened).toMatchObject([{ status: "fulfilled" }, { reason: { code: "SETTINGS_MISMATCH" } }]);
});

test.each([
  [{ name: "a/b" }, /name must be 1 to 100/],
  [{ name: undefined }, /name must be/],
  [{ namespace: "" }, /namespace must be/],
  [{ start: -1 }, /from 0 to 9223372036854775807/],
  [{ start: TOP + 1n }, /from 0 to 9223372036854775807/],
  [{ start: 2 ** 53 }, /a bigint/],
  [{ start: "1" }, /start must be/],
  [{ step: 0 }, /from 1 to 1000000000/],
  [{ step: 1.5 }, /step must be/],
  [{ step: 2, offset: 2 }, /from 0 to 1,/],
  [{ offset: 1 }, /above the offset/],
  [{ start: 5, max: 4 }, /from 5 to/],
  [{ step: 10, offset: 9, max: 8 }, /first value, 9/],
  [{ strict: "yes" }, /true or false/],
  [{ strict: true, blockSize: 5 }, /holds no blocks/],
  [{ blockSize: 0 }, /from 1 to 1000000000/],
  [{ blockSize: null }, /blockSize takes/],
  [{ blockSize: { min: 10, max: 9 } }, /from 10 to/],
  [{ blockSize: { mx: 9 } }, /no "mx"/],
  [{ reserveMs: 0 }, /reserveMs/],
  [{ maxScopes: 0 }, /maxScopes/],
  [{ onEvent: 1 }, /a function/],
  [{ store: undefined }, /environment variable/],
  [{ strikt: true }, /no "strikt"/],
])("%o is refused", async (options, message) => {
  await expect(open(memoryStore(), options)).rejects.toEqual(refusal("INVALID_ARGUMENT", message));
});

test("a bad count or call option is refused with what is valid, and takes nothing", async () => {
  const orders = await open(memoryStore(), { strict: true });
  for (const count of [-1, 1.5, Number.NaN, 10_000_001, "2", undefined]) {
    await expect(orders.nextMany(count as number)).rejects.toEqual(refusal("INVALID_ARGUMENT", /0 to 10000000,/));
  }
  await expect(orders.nextRange(0)).rejects.toEqual(refusal("INVALID_ARGUMENT", /1 to 1000000000,/));
  await expect(orders.next({ scope: "a" } as object)).rejects.toEqual(refusal("INVALID_ARGUMENT", /no "scope"/));
  expect(await orders.next()).toBe(1n);
});

test("a network store with no namespace is refused, and left empty", async () => {
  const store = fakeStore();
  await expect(openSequence({ store, name: "orders" })).rejects.toEqual(refusal("NOT_INITIALIZED"));
  expect(store.values.size).toBe(0);
});

test.each([
  [{ v: 2 }, "STORE_TOO_NEW"],
  [{ next: 7 }, "STORE_DAMAGED"],
  [{ next: "8" }, "STORE_DAMAGED"],
  [{ step: "0" }, "STORE_DAMAGED"],
  [{ start: "01" }, "STORE_DAMAGED"],
  [{ afterFailover: "skip" }, "STORE_DAMAGED"],
  [{ mode: "other" }, "STORE_DAMAGED"],
  [{ floor: undefined }, "STORE_DAMAGED"],
])("a record with %o is refused, and never overwritten", async (change, code) => {
  const store = fakeStore();
  const orders = await open(store, { step: 2 });
  const bytes = JSON.stringify({ ...store.record(KEY), ...change });
  store.values.set(KEY, bytes);
  await expect(orders.next()).rejects.toEqual(refusal(code));
  await expect(open(store)).rejects.toEqual(refusal(code));
  expect(store.values.get(KEY)).toBe(bytes);
});

test.each([true, false])(
  "every value to 2^63 - 1 is handed out, with warning, and no more (strict: %s)",
  async (strict) => {
    const orders = await open(fakeStore(), { strict, start: TOP - 999n });
    const values = await oneByOne(orders, 800);
    expect(orders.events).toMatchObject([{ type: "counter-low", level: "warn" }]);
    const [tooMany, rest] = [orders.nextMany(201), orders.nextMany(200)];
    await expect(tooMany).rejects.toEqual(refusal("COUNTER_EXHAUSTED", /asks for 201/));
    expect([...values, ...(await rest)]).toEqual(span(TOP - 999n, 1000));
    await expect(orders.next()).rejects.toEqual(refusal("COUNTER_EXHAUSTED"));
    expect(orders.tryNext()).toBeUndefined();
    expect(JSON.parse(JSON.stringify(orders.events))).toMatchObject([{ level: "warn" }, { level: "alarm" }]);
  },
);

test("a client that found the counter exhausted gets what another then hands back", async () => {
  const store = fakeStore();
  const [first, second] = [await open(store, { max: 100 }), await open(store)];
  await first.nextMany(99);
  await vi.waitUntil(() => first.status().inHand === 1);
  await expect(second.next()).rejects.toEqual(refusal("COUNTER_EXHAUSTED"));
  await first.close();
  expect(await second.next()).toBe(100n);
});
