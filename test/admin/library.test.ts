// graupel/admin. The CLI is built on it, so the tests of the commands cover what its functions do.
import { createContext, runInContext } from "node:vm";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import * as entry from "../../src/admin/index.ts";
import { layouts } from "../../src/index.ts";
import { memoryStore } from "../../src/stores/memory.ts";
import { refusal } from "../support/errors.ts";
import { root } from "../support/paths.ts";

const admin = { ...entry };

/** A user's own store: three calls, and nothing else. */
function ownStore() {
  const { get, list, swap } = memoryStore();
  return { get, list, swap };
}

test("a store of three calls is set up, examined and fenced", async () => {
  const target = { store: ownStore(), namespace: "orders" };
  expect((await admin.init({ ...target, layout: "twitter", spare: 2, neverUsed: true })).outcome).toBe("created");
  expect((await admin.doctor(target)).ok).toBe(true);
  const { floor } = await admin.fence({ ...target, marginMs: 0 });
  expect(await admin.nodes(target)).toMatchObject({ floor, spare: { first: 1006, last: 1007 } });
  const fenced = await admin.fenceSequence({ ...target, name: "invoices", above: 41, create: true, strict: true });
  expect(fenced).toMatchObject({ created: true, sequence: { mode: "strict", next: "42" } });
  expect(await admin.resume({ ...target, skip: 0 })).toMatchObject({ wasHalted: true });
});

test("doctor answers for a store that fails, and does not throw", async () => {
  const store = { ...ownStore(), get: () => Promise.reject(new Error("refused")) };
  expect(await admin.doctor({ store })).toMatchObject({ ok: false, findings: [{ level: "danger", subject: "store" }] });
});

const FLOOR = new Date("2024-01-01T00:00:00Z");
const FLOOR_ID = layouts.default.compose({ time: FLOOR });

test.each([[FLOOR], [FLOOR.toISOString()], [FLOOR_ID], [`${FLOOR_ID}`]])("init takes %o as a floor", async (floor) => {
  expect((await admin.init({ store: ownStore(), floor, neverUsed: true })).settings.floor).toBe(
    "2024-01-01T00:00:00.001Z",
  );
});

const REQUIRED = { fenceSequence: { name: "a", above: 1 }, reserveNode: { name: "a" }, resume: { skip: 1 } };
const COMMON = [
  [{ store: undefined }, /environment variable/],
  [{ store: "postgres://me:secret@db/ids" }, /^(?!.*secret).*openStore/],
  [{ store: { query() {} } }, /needs its adapter/],
  [{ namespace: "../x" }, /^namespace must be/],
  [{ layout: "nope" }, /^layout must be/],
  [{ signal: {} }, /^signal must be/],
  [{ nameSpace: "a" }, /has no "nameSpace"/],
];

test.each([
  ...Object.keys(admin).flatMap((name) => COMMON.map((row) => [name, ...row])),
  ["init", { leasable: "0-9" }, /^leasable takes an object/],
  ["init", { leasable: null }, /^leasable takes an object/],
  ["init", { leasable: { first: 9, last: 3 } }, /^leasable.last must be/],
  ["init", { leasable: { first: -1, last: 3 } }, /^leasable.first must be/],
  ["init", { backfill: { first: 1020 } }, /^backfill.last must be/],
  ["init", { spare: -1 }, /^spare must be/],
  ["init", { spare: 1.5 }, /^spare must be/],
  ["init", { spare: { first: 1, last: 0 } }, /^spare.last must be/],
  ["init", { neverUsed: "false" }, /^neverUsed must be/],
  ["init", { floor: 1_700_000_000 }, /^floor must be a Date/],
  ["init", { floor: new Date(Number.NaN) }, /^floor must be a valid Date/],
  ["init", { maxReserveMs: 0 }, /^maxReserveMs must be/],
  ["init", { replicas: 17 }, /^replicas must be/],
  ["init", { failover: true }, /^failover must be/],
  ["init", { takeoverMarginMs: "5" }, /^takeoverMarginMs must be/],
  ["doctor", { maxSkewMs: Number.NaN }, /^maxSkewMs must be/],
  ["fence", { marginMs: -1 }, /^marginMs must be/],
  ["fence", { marginMs: 86_400_001 }, /^marginMs must be/],
  ["resume", { skip: undefined }, /^skip must be/],
  ["resume", { skip: -1 }, /^skip must be/],
  ["resume", { skip: "5" }, /^skip must be/],
  ["resume", { skip: 2n ** 63n }, /^skip must be/],
  ["fenceSequence", { name: "a/b" }, /^name must be/],
  ["fenceSequence", { above: undefined }, /^above must be/],
  ["fenceSequence", { above: 2 ** 53 }, /^above must be/],
  ["fenceSequence", { create: "yes" }, /^create must be/],
  ["fenceSequence", { step: 0 }, /^step must be/],
  ["reserveNode", { name: undefined }, /^name must be/],
])("%s refuses %o before it asks the store", async (name, options, message) => {
  const asked = () => Promise.reject(new Error("The store was asked."));
  const store = { get: asked, list: asked, swap: asked };
  await expect(admin[name]({ store, ...REQUIRED[name], ...options })).rejects.toMatchObject({
    code: expect.stringMatching(/^INVALID_/),
    message: expect.stringMatching(message),
  });
});

test.each(Object.keys(admin))("%s can be aborted while the store hangs", async (name) => {
  const abort = new AbortController();
  const store = { ...ownStore(), get: () => new Promise(() => abort.abort()) };
  await expect(admin[name]({ store, ...REQUIRED[name], signal: abort.signal })).rejects.toEqual(refusal("ABORTED"));
});

test("the built entry bundles with no module of Node's, and runs on the web's globals alone", async () => {
  const { outputFiles } = buildSync({
    stdin: { contents: `export * from "graupel/admin"`, resolveDir: root },
    ...{ bundle: true, write: false, platform: "neutral", format: "iife", globalName: "admin", logLevel: "silent" },
  });
  const web = { crypto, performance, setTimeout, clearTimeout, AbortController, TextEncoder };
  const { init, reserveNode, doctor } = runInContext(`${outputFiles[0].text}; admin`, createContext(web));
  const store = ownStore();
  await init({ store, neverUsed: true });
  await reserveNode({ store, name: "a" });
  expect((await doctor({ store })).ok).toBe(true);
});
