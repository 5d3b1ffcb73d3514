// On fake timers, so the times are exact.
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { GraupelError } from "../../src/core/errors.ts";
import { systemRuntime } from "../../src/core/runtime.ts";
import { run } from "../../src/records/run.ts";
import { get } from "../../src/records/steps.ts";
import { defineStore } from "../../src/stores/define.ts";
import { refusal } from "../support/errors.ts";

beforeEach(() => {
  vi.useFakeTimers();
});
afterEach(() => {
  vi.useRealTimers();
});

const never = () => new Promise(() => {});
const HUNG = { get: never, list: never, swap: never };

/** Reads a key, and gives the error and how long it took to come. */
async function failedRead(store, options = {}) {
  const startMs = Date.now();
  const failure = run(get("a"), store, systemRuntime, options).catch((error) => ({ error, ms: Date.now() - startMs }));
  await vi.runAllTimersAsync();
  return failure;
}

describe.each([
  ["a plain object", (calls) => calls],
  ["a store from defineStore", defineStore],
  ["a copy of such a store with other calls", (calls) => ({ ...defineStore({ ...HUNG, timeoutMs: 2900 }), ...calls })],
])("a call that hangs on %s", (_, storeOf) => {
  test("is sent once, fails after 3 s, and has its signal fired", async () => {
    const hang = vi.fn(never);
    expect(await failedRead(storeOf({ ...HUNG, get: hang }))).toEqual({
      error: refusal("STORE_UNAVAILABLE", /get did not answer within 3 s/),
      ms: 3000,
    });
    expect(hang.mock.calls).toMatchObject([["a", { signal: { aborted: true } }]]);
  });

  test("fails at its caller's deadline, if that is earlier", async () => {
    expect((await failedRead(storeOf(HUNG), { timeoutMs: 1000 })).ms).toBe(1000);
  });

  test("gets no more time from a caller who would wait longer", async () => {
    expect((await failedRead(storeOf(HUNG), { timeoutMs: 60_000 })).ms).toBe(3000);
  });
});

test("a store that keeps its own timeoutMs fails in its own words", async () => {
  const own = new GraupelError("STORE_UNAVAILABLE", "The gateway is silent.");
  const store = { ...HUNG, timeoutMs: 8000, get: () => new Promise((_, reject) => setTimeout(reject, 8000, own)) };
  expect((await failedRead(store)).error).toBe(own);
});

test("a store that does not keep its own timeoutMs is given up 100 ms after it", async () => {
  expect((await failedRead({ ...HUNG, timeoutMs: 8000 })).ms).toBe(8100);
});
