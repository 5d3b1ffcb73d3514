import { build } from "esbuild";
import { describe, expect, test, vi } from "vitest";
import { GraupelError, openGenerator } from "../../src/index.ts";
import { openSequence } from "../../src/sequence/index.ts";
import { defineStore } from "../../src/stores/define.ts";
import { refusal } from "../support/errors.ts";
import { closing, PATIENT, testConformance } from "../support/stores.ts";

const never = () => new Promise(() => {});

function storeOn(values, changes) {
  return defineStore({
    ...PATIENT,
    get: async (key) => values.get(key) ?? null,
    list: async (prefix) => [...values].flatMap(([key, value]) => (key.startsWith(prefix) ? [{ key, value }] : [])),
    swap: async (key, expected, next) => values.get(key) === expected && Boolean(values.set(key, next)),
    ...changes,
  });
}

const storeWith = (changes) => storeOn(new Map(), changes);

const CALLS = {
  get: (store, options) => store.get("a/b", options),
  list: (store, options) => store.list("a/", options),
  swap: (store, options) => store.swap("a/b", undefined, "x", options),
  now: (store, options) => store.now(options),
};

describe("conformance", () => {
  const values = new Map();
  testConformance(() => storeOn(values));
});

test.each([
  ["get", { value: "x" }],
  ["get", Buffer.from("x")],
  ["get", false],
  ["list", undefined],
  ["list", { rows: [] }],
  ["list", ["a/b"]],
  ["list", [null]],
  ["list", Array(1)],
  ["list", [{ key: "a/b", value: {} }]],
  ["list", [{ key: "ids:a/b", value: "x" }]],
  ["swap", undefined],
  ["swap", 1],
  ["swap", "OK"],
  ["swap", { rowCount: 0 }],
  ["now", new Date(0)],
  ["now", "1700000000000"],
  ["now", Number.NaN],
])("a %s that answers %o is refused by name", async (name, answer) => {
  const call = CALLS[name](storeWith({ [name]: async () => answer }));
  await expect(call).rejects.toEqual(refusal("INVALID_ARGUMENT", new RegExp(`the store's ${name} must be`)));
});

describe.each(Object.entries(CALLS))("a %s", (name, call) => {
  test("that hangs ends at the deadline, and its signal fires", async () => {
    const hang = vi.fn(never);
    await expect(call(storeWith({ [name]: hang, timeoutMs: 10 }))).rejects.toEqual(
      refusal("STORE_UNAVAILABLE", new RegExp(`${name} did not answer within 10 ms`)),
    );
    expect(hang.mock.calls[0].at(-1).signal.aborted).toBe(true);
  });

  test("that hangs ends with its caller's signal", async () => {
    const signal = AbortSignal.timeout(1);
    await expect(call(storeWith({ [name]: never }), { signal })).rejects.toEqual(refusal("ABORTED"));
  });

  test("that hangs ends when the store closes", async () => {
    const store = storeWith({ [name]: never });
    const refused = expect(call(store)).rejects.toEqual(refusal("CLOSED"));
    await store.close();
    await refused;
  });

  test("that throws can be retried, and keeps its cause", async () => {
    const cause = new Error("socket hang up");
    const fail = () => {
      throw cause;
    };
    const error = await call(storeWith({ [name]: fail })).catch((thrown) => thrown);
    expect(error).toEqual(refusal("STORE_UNAVAILABLE", new RegExp(`${name} failed: socket hang up`)));
    expect(error.cause).toBe(cause);
  });
});

test("a GraupelError of the user's own is passed on", async () => {
  const denied = new GraupelError("STORE_DENIED", "The token has expired.");
  await expect(storeWith({ get: () => Promise.reject(denied) }).get("a")).rejects.toBe(denied);
});

test.each([
  ["answers with a result object", async () => ({ rowCount: 1 }), /swap must be true or false/],
  ["hangs", never, /did not answer|gave no answer/],
])("a swap that lands and %s grants no node and no value", async (_, answer, message) => {
  const values = new Map();
  await (await openGenerator({ store: storeOn(values), create: true, neverUsed: true })).close();
  await (await openSequence({ store: storeOn(values), name: "orders", strict: true })).close();
  const swap = (key, _, next) => values.set(key, next) && answer();
  const options = { store: storeOn(values, { swap, timeoutMs: 10 }), timeoutMs: 200 };
  await expect(openGenerator(options)).rejects.toThrow(message);
  const draw = openSequence({ ...options, name: "orders" }).then((orders) => closing(orders).next());
  await expect(draw).rejects.toThrow(message);
});

test("with now, a generator whose clock is far from the server's is refused", async () => {
  const store = storeWith({ now: () => Date.now() - 3_600_000 });
  await expect(openGenerator({ store, create: true, neverUsed: true, timeoutMs: 0 })).rejects.toEqual(
    refusal("CLOCK_SKEW"),
  );
});

test("the user's close is called once", async () => {
  const close = vi.fn();
  const store = storeWith({ close });
  await Promise.all([store.close(), store.close()]);
  expect(close).toHaveBeenCalledOnce();
});

test("a close that hangs ends at the deadline", async () => {
  const store = storeWith({ close: never, timeoutMs: 10 });
  await expect(store.close()).rejects.toEqual(refusal("STORE_UNAVAILABLE", /close did not answer/));
});

test.each([
  [{ swap: undefined }, /swap must be a function/],
  [{ now: 0 }, /now must be a function/],
  [{ timeoutMs: 0 }, /timeoutMs must be/],
  [{ term: never }, /has no "term"/],
])("a definition with %o is refused", (changes, message) => {
  expect(() => storeWith(changes)).toThrow(refusal("INVALID_ARGUMENT", message));
});

test("the entry bundles for a runtime that has no node: module", async () => {
  const options = { bundle: true, platform: "browser", write: false, logLevel: "silent" };
  await expect(build({ ...options, entryPoints: ["dist/stores/define.js"] })).resolves.toMatchObject({ warnings: [] });
});
