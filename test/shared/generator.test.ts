import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { inspect } from "node:util";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { defineLayout, getGenerator, layouts, openGenerator } from "../../src/index.ts";
import * as portable from "../../src/portable.ts";
import { memoryStore } from "../../src/stores/memory.ts";
import { refusal } from "../support/errors.ts";
import { down, fakeStore, hang } from "../support/fake-store.ts";
import { tempDirectory } from "../support/temp.ts";
import { fakeTimers } from "../support/time.ts";
import { heldNodes } from "./support.ts";

function get(options) {
  const ids = getGenerator(options);
  onTestFinished(ids.close);
  return ids;
}

const NEW = { create: true, neverUsed: true };
const NOT_OPEN = refusal("GRANT_EXPIRED", /not open yet.*ready\(\)/);
const SECRET_URL = "postgres://app:hunter2@127.0.0.1:1/db";

describe("until it is used", () => {
  test("it calls no store and starts no timer, even when asked for its status", async () => {
    fakeTimers();
    const store = fakeStore({ instant: true });
    get({ store }).status();
    expect(vi.getTimerCount()).toBe(0);
    await vi.advanceTimersByTimeAsync(1000);
    expect(store.calls).toEqual([]);
  });

  test("it makes no directory", () => {
    const store = join(tempDirectory(), "ids");
    get({ store });
    expect(existsSync(store)).toBe(false);
  });

  test.each([undefined, ""])("a store that is %j is no error, and then the error says so", async (store) => {
    const ids = get({ store });
    const unset = refusal("INVALID_ARGUMENT", /environment variable/);
    expect(ids.next).toThrow(unset);
    await expect(ids.ready()).rejects.toEqual(unset);
  });

  test("two stores that are both undefined may have different options", () => {
    expect(get({ store: undefined, spread: true })).not.toBe(get({ store: undefined }));
  });

  test("its status says why it is not ready", () => {
    expect(get({ store: fakeStore({ instant: true }) }).status()).toMatchObject({
      ready: false,
      reason: "GRANT_EXPIRED",
      node: -1,
      closed: false,
    });
  });

  test("it has the layout that it was given", () => {
    expect(get({ store: undefined, layout: "twitter" }).layout.epoch).toBe(layouts.twitter.epoch);
  });

  test("it does not guess the store's layout", async () => {
    const store = fakeStore({ instant: true });
    await (await openGenerator({ store, ...NEW, layout: "twitter" })).close();
    const ids = get({ store });
    expect(() => ids.layout).toThrow(refusal("GRANT_EXPIRED", /pass the option layout/));
    await ids.ready();
    expect(ids.layout.epoch).toBe(layouts.twitter.epoch);
  });

  test.each([{ stor: "./ids" }, { signal: AbortSignal.abort() }, { storeKey: "" }, { onEvent: 1 }])(
    "%j is refused at once",
    (options) => {
      expect(() => getGenerator({ store: undefined, ...options })).toThrow(refusal("INVALID_ARGUMENT"));
    },
  );
});

describe("asking again", () => {
  test("gives the same one for the same store and namespace", () => {
    expect(get({ store: SECRET_URL })).toBe(get({ store: SECRET_URL, namespace: "default", spread: undefined }));
  });

  test("gives another for another namespace, URL or Store object", () => {
    const asked = [
      { store: SECRET_URL },
      { store: SECRET_URL, namespace: "other" },
      { store: `${SECRET_URL}2` },
      { store: memoryStore() },
      { store: memoryStore() },
      { store: memoryStore(), storeKey: SECRET_URL },
    ];
    expect(new Set(asked.map(get)).size).toBe(asked.length);
  });

  test("gives the same one to another copy of the package, and to the portable entry", () => {
    const store = memoryStore();
    const built = createRequire(import.meta.url)("../../dist/index.cjs");
    expect(built.getGenerator({ store })).toBe(get({ store }));
    expect(portable.getGenerator({ store })).toBe(get({ store }));
  });

  test("with one storeKey, opens on the latest Store object and then keeps its node", async () => {
    const [retired, latest] = [memoryStore(), memoryStore()];
    get({ store: retired, storeKey: "db" });
    await retired.close();
    for (let reload = 0; reload < 3; reload++) get({ store: { ...latest }, storeKey: "db" }).next();
    expect(await heldNodes(latest)).toBe(1);
  });

  test("takes options that a reload has made anew", () => {
    const ask = (node, layout) => get({ store: SECRET_URL, node, layout, onEvent() {} });
    const { epoch, fields } = layouts.twitter;
    expect(ask({ datacenter: 1, worker: 2 }, "twitter")).toBe(
      ask({ worker: 2, datacenter: 1 }, defineLayout({ epoch, fields })),
    );
  });

  test("sends events to the latest listener, which asking with none leaves in place", () => {
    const [store, old, latest] = [memoryStore(), vi.fn(), vi.fn()];
    for (const onEvent of [old, latest, undefined]) get({ store, onEvent });
    get({ store }).next();
    expect(old).not.toHaveBeenCalled();
    expect(latest).toHaveBeenCalledWith(expect.objectContaining({ type: "claimed" }));
  });

  const withFields = (fields) => ({ layout: defineLayout({ epoch: "2020-01-01", fields }) });
  test.each([
    [{ maxLagMs: 1 }, { maxLagMs: 2 }, /: maxLagMs was 1, and is now 2\./],
    [{ spread: true }, { node: 3 }, /spread was true, and is now not given; node was not given, and is now 3/],
    [{ node: { worker: 1 } }, { node: { worker: 2 } }, /node was { worker: 1 }, and is now { worker: 2 }/],
    [{ clock: () => 1 }, { clock: () => 2 }, /clock was a function, and is now another/],
    [{}, { waitForStore: false }, /waitForStore was true, and is now false/],
    [
      withFields({ time: 41, node: 10, sequence: 12 }),
      withFields({ time: 41, sequence: 12, node: 10 }),
      /layout was "time 41, node 10, sequence 12.*now "time 41, sequence 12, node 10/,
    ],
  ])("with other options is refused, with the difference: %j, %j", (first, second, difference) => {
    get({ store: SECRET_URL, ...first });
    const again = () => getGenerator({ store: SECRET_URL, ...second });
    expect(again).toThrow(refusal("SETTINGS_MISMATCH", difference));
    expect(again).not.toThrow(/hunter2/);
  });

  test("a password shows neither in the generator nor in the globals", () => {
    const ids = get({ store: SECRET_URL });
    const globals = Object.getOwnPropertySymbols(globalThis).filter((name) => name.description.includes("graupel"));
    expect(inspect([ids, globals.map((name) => globalThis[name])], { depth: 9 })).not.toContain("hunter2");
  });
});

describe("on a file or memory store", () => {
  test.each([
    ["a path", () => tempDirectory()],
    ["a file URL", () => `file://${tempDirectory()}`],
    ["a memory URL", () => "memory:"],
    ["a Store", memoryStore],
  ])("next() opens %s on the spot", (_, store) => {
    const ids = get({ store: store(), create: true, node: 5 });
    expect(layouts.default.decode(ids.next()).node).toBe(5);
  });

  test.each([
    ["next", (ids) => ids.next()],
    ["tryNext", (ids) => ids.tryNext()],
    ["nextString", (ids) => ids.nextString()],
    ["nextNumber", (ids) => ids.nextNumber()],
    ["nextMany", (ids) => ids.nextMany(1)[0]],
    ["fill", (ids) => ids.fill(new BigInt64Array(1))[0]],
    ["nextAsync", (ids) => ids.nextAsync()],
  ])("the first ID of %s has the layout of the store, which was not known before the call", async (_, mint) => {
    const store = memoryStore();
    await (await openGenerator({ store, layout: "safe53" })).close();
    const startMs = Date.now();
    const { node, time } = layouts.safe53.decode(BigInt(await mint(get({ store, node: 5 }))));
    expect(node).toBe(5);
    expect(Math.abs(time.getTime() - startMs)).toBeLessThan(600_000);
  });

  test("next() right after ready(), which is not awaited, mints on the one node", async () => {
    const store = memoryStore();
    const ids = get({ store });
    await Promise.all([ids.ready(), ids.next()]);
    expect(await heldNodes(store)).toBe(1);
  });

  test("on demand it holds no node", async () => {
    const store = memoryStore();
    get({ store, onDemand: true }).next();
    expect(await heldNodes(store)).toBe(0);
  });

  test("next() heeds create", () => {
    expect(get({ store: memoryStore(), create: false }).next).toThrow(refusal("NOT_INITIALIZED"));
  });

  test("next() says that its node is held, and succeeds once it is free", async () => {
    const options = { store: memoryStore(), node: 5, reserveMs: 60_000 };
    const holder = await openGenerator(options);
    const ids = get(options);
    expect(ids.next).toThrow(expect.objectContaining({ retryable: true, cause: refusal("NODES_EXHAUSTED") }));
    expect(ids.tryNext()).toBeUndefined();
    await holder.close();
    expect(ids.next()).toBeTypeOf("bigint");
  });

  test("a listener that mints during the opening takes no second node", async () => {
    const store = memoryStore();
    let minted;
    const ids = get({ store, onEvent: () => (minted ??= ids.nextAsync()) });
    expect(ids.next()).toBeLessThan(await minted);
    expect(await heldNodes(store)).toBe(1);
  });

  test("a listener that closes it during the opening frees the node", async () => {
    const store = memoryStore();
    const ids = get({ store, onEvent: () => ids.close() });
    expect(ids.next).toThrow(refusal("CLOSED"));
    expect(await heldNodes(store)).toBe(0);
  });
});

describe("on a network store", () => {
  test("next() throws a retryable error that names ready(), and a retry succeeds with nothing else done", async () => {
    const ids = get({ store: fakeStore({ instant: true }), ...NEW });
    expect(ids.next).toThrow(NOT_OPEN);
    expect(ids.tryNext()).toBeUndefined();
    await vi.waitFor(ids.next, 60_000);
  });

  test("calls that come together share one opening, and get their IDs in order", async () => {
    const store = fakeStore({ instant: true });
    const ids = get({ store, ...NEW });
    const minted = await Promise.all(Array.from({ length: 100 }, () => ids.nextAsync()));
    expect(minted).toEqual(minted.toSorted(layouts.default.compare));
    expect(await heldNodes(store)).toBe(1);
  });

  test("ready() waits out a store that is down, and meanwhile the status says why", async () => {
    fakeTimers();
    const store = fakeStore({ instant: true });
    store.faults.all = down;
    const ids = get({ store, ...NEW });
    const ready = ids.ready();
    await vi.advanceTimersByTimeAsync(59_000);
    expect(ids.status().message).toMatch(/last attempt failed.*refused/);
    store.faults.all = undefined;
    await Promise.all([ready, vi.advanceTimersByTimeAsync(1000)]);
    expect(ids.status().ready).toBe(true);
  });

  test.each([{ timeoutMs: 20 }, { waitForStore: false }])("with %j it gives up, and forgets that", async (options) => {
    const store = fakeStore({ instant: true });
    store.faults.all = down;
    const ids = get({ store, ...NEW, ...options });
    await expect(ids.ready()).rejects.toEqual(refusal("STORE_UNAVAILABLE"));
    fakeTimers();
    store.faults.all = undefined;
    expect(await ids.nextAsync()).toBeTypeOf("bigint");
  });

  test("a store that has refused hears from synchronous calls once a second", async () => {
    fakeTimers();
    const store = fakeStore({ instant: true });
    const ids = get({ store });
    const heardAtMs = [];
    for (let ms = 0; ms < 2500; ms += 10) {
      ids.tryNext();
      await vi.advanceTimersByTimeAsync(10);
      if (store.calls.splice(0).length > 0) heardAtMs.push(ms);
    }
    expect(heardAtMs).toEqual([0, 1000, 2000]);
    expect(ids.next).toThrow(expect.objectContaining({ cause: refusal("NOT_INITIALIZED") }));
  });

  test("a signal ends its own call, and not the opening that others wait for", async () => {
    const ids = get({ store: fakeStore({ instant: true }), ...NEW });
    const abort = new AbortController();
    const [impatient, patient] = [ids.nextAsync({ signal: abort.signal }), ids.nextAsync()];
    abort.abort();
    await expect(impatient).rejects.toEqual(refusal("ABORTED"));
    expect(await patient).toBeTypeOf("bigint");
  });

  test("on demand, an opening whose I/O was dropped bars no other", async () => {
    fakeTimers();
    const store = fakeStore({ instant: true });
    store.faults.all = hang;
    const ids = get({ store: { ...store, timeoutMs: 60_000 }, ...NEW, onDemand: true });
    ids.tryNext();
    await vi.advanceTimersByTimeAsync(10);
    // As when a request ends on an edge runtime.
    vi.clearAllTimers();
    store.faults.all = undefined;
    const minted = vi.fn();
    void ids.nextAsync().then(minted);
    await vi.advanceTimersByTimeAsync(4000);
    expect(minted).toHaveBeenCalled();
  });
});

describe("close()", () => {
  test("frees the node, and stops all who share it for good", async () => {
    const store = memoryStore();
    const ids = get({ store });
    ids.next();
    await get({ store }).close();
    expect(await heldNodes(store)).toBe(0);
    expect(ids.next).toThrow(refusal("CLOSED"));
    await expect(ids.ready()).rejects.toEqual(refusal("CLOSED"));
  });

  test("lets a new one be made, with other options, which closing the old one again leaves alone", async () => {
    const store = memoryStore();
    const old = get({ store });
    await old.close();
    const ids = get({ store, spread: true });
    await old.close();
    expect(get({ store, spread: true })).toBe(ids);
  });

  test("of one that was never used calls no store, then or later", async () => {
    const store = fakeStore({ instant: true });
    const ids = get({ store });
    await ids.close();
    expect(ids.tryNext).toThrow(refusal("CLOSED"));
    expect(store.calls).toEqual([]);
  });

  test("during the opening fails the calls that wait, and leaves no timer", async () => {
    fakeTimers();
    const store = fakeStore({ instant: true });
    store.faults.all = down;
    const ids = get({ store });
    const waiting = ids.nextAsync().catch((error) => error);
    await vi.advanceTimersByTimeAsync(500);
    await ids.close();
    expect(await waiting).toEqual(refusal("CLOSED"));
    expect(vi.getTimerCount()).toBe(0);
  });

  test("at any moment of the opening leaves no node held", async () => {
    fakeTimers();
    for (let turns = 0, opened = false; !opened; turns++) {
      const store = fakeStore({ instant: true });
      const ids = get({ store, ...NEW });
      ids.tryNext();
      for (let turn = 0; turn < turns; turn++) await null;
      opened = ids.status().ready;
      await ids.close();
      await vi.advanceTimersByTimeAsync(0);
      expect(await heldNodes(store)).toBe(0);
    }
  });
});
