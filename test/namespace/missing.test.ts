// Nothing is created by accident, and the refusal leads to the right store or the right command.

import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { defineLayout, getGenerator, openGenerator } from "../../src/index.ts";
import { memoryStore } from "../../src/stores/memory.ts";
import { graupel } from "../support/cli.ts";
import { refusal } from "../support/errors.ts";
import { fakeStore } from "../support/fake-store.ts";
import { tempDirectory } from "../support/temp.ts";

const WAYS = Object.entries({
  openGenerator: async (options) => {
    const ids = await openGenerator(options);
    onTestFinished(ids.close);
    return ids.next();
  },
  "getGenerator and next()": async (options) => get(options).next(),
  "getGenerator and nextAsync()": (options) => get(options).nextAsync(),
});

function get(options) {
  const ids = getGenerator(options);
  onTestFinished(ids.close);
  return ids;
}

describe.each(WAYS)("through %s", (_, mint) => {
  test("six replicas that each have a directory of their own give no ID, and leave nothing behind", async () => {
    for (let replica = 0; replica < 6; replica++) {
      const store = join(tempDirectory(), "ids");
      await expect(mint({ store })).rejects.toEqual(refusal("NOT_INITIALIZED", /let every client share that store/));
      expect(existsSync(store)).toBe(false);
    }
  });

  test("a directory that exists and is empty, as a fresh volume is, is refused too", async () => {
    const directory = tempDirectory();
    await expect(mint({ store: `file://${directory}` })).rejects.toEqual(refusal("NOT_INITIALIZED"));
    expect(readdirSync(directory)).toEqual([]);
  });

  test("create sets a directory up, with no wait", async () => {
    expect(await mint({ store: join(tempDirectory(), "ids"), create: true, timeoutMs: 0 })).toBeTypeOf("bigint");
  });
});

test.each([
  ["the defaults", {}],
  ["a namespace and a preset", { namespace: "orders", layout: "twitter" }],
  [
    "a layout of its own",
    { layout: defineLayout({ epoch: "2021-03-04", tickMs: 10, fields: { time: 39, sequence: 8, rack: 3, box: 4 } }) },
  ],
])("the command in the refusal sets up what a client with %s asked for", async (_, options) => {
  const store = join(tempDirectory(), "ids");
  const { message } = await openGenerator({ store, ...options }).catch((error) => error);
  expect(message).not.toContain("create");
  const [, command] = message.match(/run "graupel ([\w\s=,.:-]+)"/);
  expect((await graupel([...command.split(" "), "--store", store])).status).toBe(0);
  await using ids = await openGenerator({ store, timeoutMs: 0, ...options });
  expect(ids.next()).toBeTypeOf("bigint");
});

describe.each([
  ["a directory", () => tempDirectory()],
  ["a memory store", memoryStore],
  ["a store that cannot name its roots", () => fakeStore()],
])("the refusal of %s", (_, makeStore) => {
  async function refusalAmong(names) {
    const store = makeStore();
    for (const namespace of names) await (await openGenerator({ store, namespace, ...NEW })).close();
    return (await openGenerator({ store, namespace: "odrers", create: false }).catch((error) => error)).message;
  }
  const NEW = { create: true, neverUsed: true, onDemand: true };

  test.each([
    [[], /no namespace "odrers", nor any other\./],
    [["users", "orders"], /no namespace "odrers"; it has "orders", "users"\./],
  ])("lists its namespaces: %o", async (names, list) => {
    expect(await refusalAmong(names)).toMatch(list);
  });

  test("lists no more than 16", async () => {
    const names = Array.from({ length: 17 }, (_, index) => `n${index + 10}`);
    expect(await refusalAmong(names)).toMatch(/it has "n10", .*"n25" and more\./);
  });
});

test("the refusal does not take a stray key for a namespace", async () => {
  const store = memoryStore();
  await store.swap("other/key", undefined, "value");
  await expect(openGenerator({ store, create: false })).rejects.toEqual(refusal("NOT_INITIALIZED", /nor any other/));
});
