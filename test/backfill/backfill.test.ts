import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { fenceNodes } from "../../src/admin/fence-nodes.ts";
import { resume } from "../../src/admin/index.ts";
import { openBackfill } from "../../src/backfill/index.ts";
import { spillRoomMs } from "../../src/backfill/minter.ts";
import { openBackfillOn } from "../../src/backfill/open.ts";
import { MAX_BACKFILLS } from "../../src/backfill/record.ts";
import { TickCounts } from "../../src/backfill/tick-counts.ts";
import { systemRuntime } from "../../src/core/runtime.ts";
import { defineLayout, layouts, openGenerator } from "../../src/index.ts";
import { resolveLayout } from "../../src/layout/presets.ts";
import { runSync } from "../../src/records/run.ts";
import { MAX_VALUE_LENGTH } from "../../src/stores/contract.ts";
import { memoryStore } from "../../src/stores/memory.ts";
import { refusal } from "../support/errors.ts";

const T = 1_700_000_000_000;
/** One node for backfill, and 4 IDs a tick. */
const SMALL = defineLayout({ epoch: "2020-01-01", fields: { time: 41, node: 4, sequence: 2 } });

const open = (options = {}) =>
  openBackfill({
    store: memoryStore(),
    name: "orders",
    from: T,
    to: T + 1000,
    create: true,
    neverUsed: true,
    ...options,
  });

function editMeta(store, change) {
  const bytes = store.sync.get("default/meta");
  store.sync.swap("default/meta", bytes, JSON.stringify({ ...JSON.parse(bytes), ...change }));
}

function fenceOff(store) {
  const request = { namespace: "default", timeline: resolveLayout("default"), latestClockMs: Date.now() };
  runSync(fenceNodes(request, systemRuntime), store.sync);
}

/** The store as if over a network, with `swap` in the way of each write to the backfill record. */
const meddled = (store, swap) => ({
  ...store,
  sync: undefined,
  swap: (key, ...rest) => (key.endsWith("backfill") ? swap(() => store.swap(key, ...rest)) : store.swap(key, ...rest)),
});

describe("minting", () => {
  test("an ID has its row's time, and a kept node", async () => {
    const backfill = await open();
    expect(backfill.at(new Date(T))).toBe(512389598416928768n);
    expect(layouts.default.decode(backfill.at(T))).toMatchObject({ time: new Date(T), node: 1008, sequence: 1 });
  });

  test("100,000 rows, 10,000 at one instant, are distinct from each other and from live IDs, and replay", async () => {
    const store = memoryStore();
    const times = Array.from({ length: 100_000 }, (_, row) => T + (row % 10 === 0 ? 0 : (row * 7919) % 86_400_000));
    const options = { store, to: T + 86_400_000 };
    const first = await open(options);
    const ids = times.map((time) => first.at(time));
    const live = await openGenerator({ store, clock: () => T });
    expect(new Set([...ids, ...live.nextMany(10_000)]).size).toBe(110_000);
    await live.close();
    expect(first.status()).toEqual({ node: 1008, closed: false, minted: 1e5, spilled: 5904, longestSpillMs: 2 });

    await expect(open(options)).rejects.toEqual(refusal("BACKFILL_NAME_USED", /"orders".*replay/));
    const again = await open({ ...options, replay: true });
    expect(times.every((time, row) => again.at(time) === ids[row])).toBe(true);
  });

  test("each ID is the first free one from its time on, and the room for spills is enough", async () => {
    const times = fc.array(fc.integer({ min: T, max: T + 12 }), { minLength: 1, maxLength: 150, size: "max" });
    const property = fc.asyncProperty(times, async (rows) => {
      const to = Math.max(...rows) + spillRoomMs(resolveLayout(SMALL), rows.length);
      const backfill = await open({ layout: SMALL, to });
      const used = new Set();
      for (const time of rows) {
        let place = time * 4;
        while (used.has(place)) place++;
        used.add(place);
        expect(backfill.at(time)).toBe(SMALL.compose({ time: Math.floor(place / 4), node: 15, sequence: place % 4 }));
      }
    });
    await fc.assert(property, { seed: 7 });
  });

  test("the first spill is an event, and a spill past the interval throws and uses up nothing", async () => {
    const events = [];
    const backfill = await open({ layout: SMALL, from: T - 1, to: T + 2, onEvent: (event) => events.push(event) });
    for (let row = 0; row < 8; row++) backfill.at(T);
    expect(events).toMatchObject([{ type: "spilled", level: "warn", time: "2023-11-14T22:13:20.000Z" }]);
    expect(() => backfill.at(T)).toThrow(refusal("TIME_OUT_OF_RANGE", /is full.*wider interval/));
    backfill.at(T - 1);
    expect(backfill.status()).toMatchObject({ minted: 9, spilled: 4, longestSpillMs: 1 });
  });

  test("fields land in place in a layout with long ticks and the sequence above the node", async () => {
    const backfill = await open({ layout: "sonyflake" });
    backfill.at(T + 11);
    const decoded = layouts.sonyflake.decode(backfill.at(T + 19));
    expect(decoded).toMatchObject({ time: new Date(T + 10), node: 65520, sequence: 1 });
  });

  test("no ID is zero", async () => {
    const store = memoryStore();
    await open({ store, name: "first" });
    editMeta(store, { leasable: { first: 1, last: 1000 }, spare: null, backfill: { first: 0, last: 0 } });
    expect((await open({ store, from: "2020-01-01" })).at("2020-01-01")).toBe(1n);
  });

  test("a time outside the interval, a bad time and a closed backfill are refused", async () => {
    const backfill = await open();
    expect(() => backfill.at(T - 1)).toThrow(refusal("TIME_OUT_OF_RANGE"));
    expect(() => backfill.at(T + 1000)).toThrow(refusal("TIME_OUT_OF_RANGE", /just before 2023-11-14T22:13:21/));
    expect(() => backfill.at("2019-01-01")).toThrow(refusal("TIME_OUT_OF_RANGE", /epoch, 2020-01-01/));
    expect(() => backfill.at("2023-11-14 22:13:20")).toThrow(refusal("INVALID_ARGUMENT"));
    await backfill[Symbol.asyncDispose]();
    expect(() => backfill.at(T)).toThrow(refusal("CLOSED"));
  });

  test("the counts agree with a Map, across pages and as they grow", () => {
    const [counts, twin] = [new TickCounts(), new Map()];
    for (let n = 0; n < 50_000; n++) {
      const tick = [n * 1000, 2 ** 30 - 100 + (n % 200), 2 ** 52 - n][n % 3];
      counts.set(tick, counts.get(tick) + n);
      twin.set(tick, (twin.get(tick) ?? 0) + n);
    }
    expect([...twin].filter(([tick, count]) => counts.get(tick) !== count)).toEqual([]);
    expect(counts.get(1)).toBe(0);
  });

  test("a count rises to its limit and no further, also while its page grows", () => {
    const counts = new TickCounts();
    for (const expected of [0, 1, 2, 2]) {
      const found = Array.from({ length: 1000 }, (_, n) => counts.increment(2 ** 40 + n, 2));
      expect(new Set(found)).toEqual(new Set([expected]));
    }
  });
});

describe("taking an interval", () => {
  const nodeOf = async (options) => (await open(options)).status().node;

  test("backfills share a node only if no tick is in both", async () => {
    const store = memoryStore();
    expect(await nodeOf({ store, name: "a" })).toBe(1008);
    expect(await nodeOf({ store, name: "touches-end", from: T + 999, to: T + 1001 })).toBe(1009);
    expect(await nodeOf({ store, name: "touches-start", from: T - 1, to: T + 1 })).toBe(1009);
    expect(await nodeOf({ store, name: "after", from: T + 1000, to: T + 2000 })).toBe(1008);
    expect(await nodeOf({ store, name: "before", from: T - 1000, to: T })).toBe(1008);
  });

  test("of 20 at once, 16 get a node each and the rest are refused", async () => {
    const store = meddled(memoryStore(), (swap) => swap());
    const results = await Promise.allSettled(Array.from({ length: 20 }, (_, n) => nodeOf({ store, name: `n${n}` })));
    expect(new Set(results.flatMap(({ value }) => value ?? [])).size).toBe(16);
    expect(results.flatMap(({ reason }) => reason ?? [])).toEqual(Array(4).fill(refusal("BACKFILL_UNAVAILABLE")));
  });

  test("of several with one name, one opens", async () => {
    const store = meddled(memoryStore(), (swap) => swap());
    const results = await Promise.allSettled([open({ store }), open({ store }), open({ store })]);
    expect(results.flatMap(({ reason }) => reason ?? [])).toEqual(Array(2).fill(refusal("BACKFILL_NAME_USED")));
  });

  test("a write whose answer is lost is known as ours, even after another's", async () => {
    const inner = memoryStore();
    let swaps = 0;
    const store = meddled(inner, async (swap) => {
      if (++swaps > 1) return swap();
      await swap();
      await open({ store: inner, name: "other" });
      throw new Error("connection reset");
    });
    expect(await nodeOf({ store })).toBe(1008);
  });

  test("a write that never landed grants nothing", async () => {
    const store = meddled(memoryStore(), () => Promise.reject(new Error("connection reset")));
    await expect(open({ store, timeoutMs: 0 })).rejects.toEqual(refusal("STORE_UNAVAILABLE"));
  });

  test("after a fence nothing opens until other nodes are named, and the old ones never replay", async () => {
    const store = memoryStore();
    await open({ store });
    fenceOff(store);
    await expect(open({ store, name: "new" })).rejects.toEqual(refusal("BACKFILL_UNAVAILABLE", /fenced/));
    editMeta(store, { leasable: { first: 0, last: 999 }, spare: null, backfill: { first: 1000, last: 1007 } });
    await expect(open({ store, name: "new" })).rejects.toEqual(refusal("STORE_FORGOT", /graupel resume/));
    await resume({ store, skip: 0 });
    expect(await nodeOf({ store, name: "new" })).toBe(1000);
    await expect(open({ store, replay: true })).rejects.toEqual(refusal("BACKFILL_UNAVAILABLE", /node 1008/));
  });

  test("a fence that comes while the write is under way voids it", async () => {
    const inner = memoryStore();
    const store = meddled(inner, (swap) => {
      fenceOff(inner);
      return swap();
    });
    await expect(open({ store })).rejects.toEqual(refusal("BACKFILL_UNAVAILABLE"));
  });

  test("a replay needs a used name, its interval and, where both are known, its times", async () => {
    const store = memoryStore();
    const options = { store, name: "orders", from: T, to: T + 1000 };
    const platform = { runtime: systemRuntime };
    await expect(open({ store, replay: true })).rejects.toEqual(refusal("NOT_FOUND"));
    await openBackfillOn(platform, options, "one");
    await expect(open({ store, replay: true, to: T + 1001 })).rejects.toEqual(refusal("SETTINGS_MISMATCH", /21\.001Z/));
    await expect(open({ store, replay: true, from: T + 1 })).rejects.toEqual(refusal("SETTINGS_MISMATCH"));
    const replay = (digest) => openBackfillOn(platform, { ...options, replay: true }, digest);
    await expect(replay("two")).rejects.toEqual(refusal("SETTINGS_MISMATCH", /other times/));
    await replay("one");
  });

  test("a date before the epoch creates no namespace, so another layout can still be chosen", async () => {
    const store = memoryStore();
    const refused = refusal("TIME_OUT_OF_RANGE", /epoch, 2020-01-01.*earlier epoch/);
    await expect(open({ store, from: "2015-01-01" })).rejects.toEqual(refused);
    await open({ store, from: "2015-01-01", layout: "twitter" });
  });

  test("the record has the documented form, and its fullest fits a store", async () => {
    const store = memoryStore();
    await open({ store });
    const bytes = store.sync.get("default/backfill");
    const nonce = expect.stringMatching(/^[0-9a-f]{32}$/);
    const entry = { name: "orders", node: 1008, from: 122163200000, frontier: 122163200999, digest: null };
    expect(JSON.parse(bytes)).toEqual({ v: 1, rev: 1, nonce, backfills: [{ ...entry, grant: nonce }] });

    const [big, hex] = [2 ** 52, "f".repeat(32)];
    const longest = { name: "n".repeat(100), node: 2 ** 48, from: big, frontier: big, grant: hex, digest: hex };
    const full = JSON.stringify({ ...JSON.parse(bytes), backfills: Array(MAX_BACKFILLS).fill(longest) });
    expect(full.length).toBeLessThan(MAX_VALUE_LENGTH);
    store.sync.swap("default/backfill", bytes, full);
    await expect(open({ store })).rejects.toEqual(refusal("LIMIT_EXCEEDED", /700/));
  });

  test("a damaged record is refused and left alone", async () => {
    const store = memoryStore();
    await open({ store });
    const bytes = store.sync.get("default/backfill");
    store.sync.swap("default/backfill", bytes, bytes.replace("1008", "null"));
    await expect(open({ store, name: "other" })).rejects.toEqual(refusal("STORE_DAMAGED"));
    expect(store.sync.get("default/backfill")).toBe(bytes.replace("1008", "null"));
  });

  test.each([
    [{ nmae: "x" }, "INVALID_ARGUMENT"],
    [{ name: undefined }, "INVALID_ARGUMENT"],
    [{ name: "a/b" }, "INVALID_ARGUMENT"],
    [{ replay: "yes" }, "INVALID_ARGUMENT"],
    [{ to: T }, "INVALID_ARGUMENT"],
    [{ store: undefined }, "INVALID_ARGUMENT"],
    [{ to: "2100-01-01" }, "TIME_OUT_OF_RANGE"],
    [{ create: false }, "NOT_INITIALIZED"],
    [{ layout: "mastodon" }, "BACKFILL_UNAVAILABLE"],
    [{ signal: AbortSignal.abort() }, "ABORTED"],
  ])("%o is refused with %s", async (options, code) => {
    await expect(open(options)).rejects.toEqual(refusal(code));
  });
});
