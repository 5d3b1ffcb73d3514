import { describe, expect, onTestFinished, test } from "vitest";
import { createStaticGenerator, getGenerator, openGenerator } from "../../src/index.ts";
import { getSequence, openSequence } from "../../src/sequence/index.ts";
import { memoryStore } from "../../src/stores/memory.ts";
import { createTestGenerator } from "../../src/testing/index.ts";

const layout = "safe53";
const strict = () => ({ store: memoryStore(), name: "orders", strict: true });

/** Calls a method as a callback is called, with no `this`. */
const call = (method, ...args) => method(...args);

async function closedLater(opening) {
  const opened = await opening;
  onTestFinished(opened.close);
  return opened;
}

describe.each(
  Object.entries({
    leased: () => openGenerator({ store: memoryStore(), layout }),
    shared: () => getGenerator({ store: memoryStore(), layout }),
    static: () => createStaticGenerator({ node: 1, layout }),
    test: () => createTestGenerator({ layout }),
  }),
)("a %s generator", (_, make) => {
  test.each([
    ["next", 1],
    ["tryNext", 1],
    ["nextString", 1],
    ["nextNumber", 1],
    ["nextAsync", 1],
    ["nextMany", 3, 3],
    ["nextManyAsync", 3, 3],
    ["fill", 3, new BigInt64Array(3)],
  ])("mints by a detached %s", async (name, minted, ...args) => {
    const ids = await closedLater(make());
    await call(ids[name], ...args);
    expect(call(ids.status).minted).toBe(minted);
  });

  test("is open after a detached ready(), which it refuses once it is closed", async () => {
    const ids = await make();
    await call(ids.ready);
    expect(ids.status().ready).toBe(true);
    await ids.close();
    await expect(call(ids.ready)).rejects.toMatchObject({ code: "CLOSED" });
  });

  test.each(["close", Symbol.asyncDispose])("closes by a detached %s", async (name) => {
    const ids = await make();
    await call(ids[name]);
    expect(ids.status().closed).toBe(true);
  });
});

describe.each(Object.entries({ opened: openSequence, shared: getSequence }))("an %s sequence", (_, make) => {
  describe.each([
    ["its own counter", (sequence) => sequence],
    ["a scope", (sequence) => call(sequence.scope, "a")],
  ])("on %s", (_, pick) => {
    test.each([
      ["next", 1n],
      ["nextMany", [1n, 2n], 2],
      ["nextRange", { first: 1n, last: 2n, step: 1n }, 2],
    ])("draws by a detached %s", async (name, expected, ...args) => {
      const counter = pick(await closedLater(make(strict())));
      expect(await call(counter[name], ...args)).toEqual(expected);
    });

    test("draws by a detached tryNext", async () => {
      const counter = pick(await closedLater(make({ store: memoryStore(), name: "orders" })));
      await counter.next();
      expect(call(counter.tryNext)).toBe(2n);
    });
  });

  test("has a detached ready(), which it refuses once it is closed", async () => {
    const sequence = await make(strict());
    await expect(call(sequence.ready)).resolves.toBeUndefined();
    await sequence.close();
    await expect(call(sequence.ready)).rejects.toMatchObject({ code: "CLOSED" });
  });

  test.each(["close", Symbol.asyncDispose])("closes by a detached %s", async (name) => {
    const sequence = await make(strict());
    await call(sequence[name]);
    expect(call(sequence.status).closed).toBe(true);
  });
});
