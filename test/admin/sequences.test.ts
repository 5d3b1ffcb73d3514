import { expect, test } from "vitest";
import { openSequence } from "../../src/sequence/index.ts";
import { site } from "../support/site.ts";

async function draw(store, options, count = 1) {
  const sequence = await openSequence({ store, name: "orders", create: true, onEvent() {}, ...options });
  try {
    return (await sequence.nextMany(count)).at(-1);
  } finally {
    await sequence.close();
  }
}

test("nodes lists each sequence with its next value", async () => {
  const { cli, store, report } = await site();
  await draw(store, { max: 1000 }, 10);
  await draw(store, { name: "tickets", strict: true, max: 3 }, 3);
  expect((await cli("nodes")).lines.slice(-3)).toEqual([
    "SEQUENCE  MODE    NEXT  LEFT",
    "orders    block   11    990",
    "tickets   strict  -     0",
  ]);
  expect((await report()).sequences).toMatchObject([
    { name: "orders", next: "11" },
    { name: "tickets", left: "0" },
  ]);
});

test.each([
  [50, 0, /^ok +sequences +1 in all/m],
  [95, 0, /^warn +sequences +"orders" has 5 values left/m],
  [100, 1, /^danger +sequences +"orders" has 0 values left/m],
])("doctor judges a sequence with %i of 100 values taken", async (taken, status, line) => {
  const { cli, store } = await site();
  await draw(store, { strict: true, max: 100 }, taken);
  expect(await cli("doctor")).toMatchObject({ status, stdout: expect.stringMatching(line) });
});

test("a sequence that was resumed too low is a danger until a fence covers what was lost", async () => {
  const { cli, store, backUp } = await site();
  const orders = await openSequence({ store, name: "orders", strict: true, create: true, onEvent() {} });
  const restore = backUp();
  await orders.nextMany(500);
  restore();
  await expect(orders.next()).rejects.toMatchObject({ code: "STORE_FORGOT" });
  await cli("resume --skip 499");
  await expect(orders.next()).rejects.toMatchObject({ code: "STORE_FORGOT" });

  expect(await cli("doctor")).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/halted.*500\.\n.*--sequence orders --above N/),
  });
  expect((await cli("nodes")).stdout).toContain("strict, halted");
  expect(await cli("fence --sequence orders --above 499")).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/at least 500/),
  });
  expect(await cli("fence --sequence orders --above 9007199254740993")).toMatchObject({
    status: 0,
    lines: ["9007199254740994"],
  });
  expect(await orders.next()).toBe(9007199254740994n);
  expect((await cli("doctor")).stdout).toMatch(/^ok +sequences/m);
  await orders.close();
});

test("a sequence's fence raises the scopes that the store has, and those that it forgot", async () => {
  const { cli, store } = await site();
  await using messages = await openSequence({ store, name: "messages", strict: true, create: true });
  await messages.scope("kept").next();
  expect((await cli("fence --sequence messages --above 70")).status).toBe(0);
  await using reopened = await openSequence({ store, name: "messages" });
  expect([await reopened.scope("kept").next(), await reopened.scope("forgotten").next()]).toEqual([71n, 71n]);
});

test("a sequence that the store lost is made again only when asked, with its settings", async () => {
  const { cli, store, report } = await site();
  expect((await cli("fence --sequence orders --above 100")).stderr).toContain("NOT_INITIALIZED");
  await cli("init");
  expect(await cli("fence --sequence orders --above 100")).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/--create.*NOT_FOUND/),
  });
  expect((await report()).sequences).toEqual([]);
  expect((await cli("fence --sequence orders --above 100 --create --strict --step 10 --offset 3")).lines).toEqual([
    "103",
  ]);
  expect(await draw(store, { strict: true, step: 10, offset: 3 })).toBe(103n);
  expect((await report()).floor).toBeNull();
});

test.each([
  ["--sequence orders", /needs both/],
  ["--above 5", /needs both/],
  ["--strict", /needs both/],
  ["--sequence orders --above 1e3", /whole number/],
  ["--sequence orders --above 9223372036854775808 --create", /from 0 to 9223372036854775807/],
  ["--sequence ../x --above 5", /--sequence must be/],
])("fence %s is misuse, and fences nothing", async (flags, message) => {
  const { cli, store } = await site();
  await cli("init");
  const before = await store.list("");
  expect(await cli(`fence ${flags}`)).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
  expect(await store.list("")).toEqual(before);
});
