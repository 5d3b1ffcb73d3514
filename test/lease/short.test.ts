import { afterEach, describe, expect, test, vi } from "vitest";
import { fenceNodes } from "../../src/admin/fence-nodes.ts";
import { systemRuntime } from "../../src/core/runtime.ts";
import { openGenerator } from "../../src/index.ts";
import { resolveLayout } from "../../src/layout/presets.ts";
import { planShortGrant } from "../../src/lease/plan.ts";
import { runSync } from "../../src/records/run.ts";
import { refusal } from "../support/errors.ts";
import { down, hang } from "../support/fake-store.ts";
import { fleet, T, tickOf, withNodes } from "../support/fleet.ts";
import { pass } from "../support/time.ts";

afterEach(() => {
  vi.useRealTimers();
});

const SPARE = [1000, 1001, 1002, 1003, 1004, 1005, 1006, 1007];
const ageOf = (ids, id) => Date.now() - ids.layout.decode(id).time.getTime();

/** A fleet whose namespace exists. */
async function setUp(defaults, server) {
  const it = fleet(defaults, server);
  await it.open({ onDemand: true });
  return it;
}

test.each([
  ["an unused node", {}, { from: 100, frontier: 103 }],
  ["a closed node", { record: { state: "closed", frontier: 50 } }, { from: 100, frontier: 103 }],
  ["a node whose lease has ended", { record: { state: "held", frontier: 99 } }, { from: 100, frontier: 103 }],
  ["a leased node", { record: { state: "held", frontier: 100 } }, undefined],
  ["a node that others took ahead", { record: { state: "closed", frontier: 104 } }, { from: 105, frontier: 108 }],
  ["a node taken to the last start", { record: { state: "closed", frontier: 107 } }, { from: 108, frontier: 110 }],
  ["a node taken further", { record: { state: "closed", frontier: 108 } }, undefined],
  ["a node taken to the reach", { record: { state: "closed", frontier: 110 }, startsWithin: 99 }, undefined],
  ["a floor just passed", { floor: 99 }, { from: 100, frontier: 103 }],
  ["a floor not yet passed", { floor: 100 }, undefined],
  ["a taker that has used this tick", { ownTick: 100 }, { from: 101, frontier: 104 }],
  ["a host that is ahead", { idTick: 108 }, { from: 108, frontier: 110 }],
  ["a host that is ahead of the reach", { idTick: 111 }, undefined],
  ["a lease that only the host sees ended", { idTick: 105, record: { state: "held", frontier: 100 } }, undefined],
  ["a floor that only the host has passed", { idTick: 105, floor: 100 }, undefined],
])("the plan for a short grant, with %s", (_, facts, ticks) => {
  const usual = { floor: -1, nowTick: 100, idTick: 100, ownTick: -1, ticks: 4, startsWithin: 8, endsWithin: 10 };
  expect(planShortGrant({ ...usual, ...facts })).toEqual(ticks);
});

describe("an on-demand generator", () => {
  test.each([
    ["guards", {}, 2],
    ["cannot guard", undefined, 3],
  ])("on a store that %s makes few calls, and none is a list", async (_, server, perGrant) => {
    const { ids, calls } = await (await setUp({}, server)).open({ onDemand: true });
    await ids.nextAsync();
    expect(calls).not.toContain("list");
    expect(calls.splice(0).length).toBeLessThanOrEqual(2 + perGrant);
    await pass(1999);
    await ids.nextAsync();
    expect(calls).toEqual([]);
    await pass(10);
    await ids.nextAsync();
    expect(calls).toContain("swap");
    expect(calls).not.toContain("list");
    expect(calls.length).toBeLessThanOrEqual(perGrant);
  });

  test("counts its grants, and the fetches that failed", async () => {
    const { ids, faults } = await (await setUp()).open({ onDemand: true, timeoutMs: 0 });
    await ids.nextAsync();
    await pass(3000);
    faults.all = down;
    await ids.nextAsync().catch(() => {});
    expect(ids.status()).toMatchObject({ claims: 0, shortGrants: 1, renewalFailures: 1 });
  });

  test("leaves a spare node closed, and keeps no timer", async () => {
    const { open, record } = await setUp();
    const { ids, types } = await open({ onDemand: true });
    const { node } = ids.layout.decode(await ids.nextAsync());
    expect(SPARE).toContain(node);
    expect(record(node)).toMatchObject({ v: 1, state: "closed", from: tickOf(T), short: "on-demand" });
    expect(vi.getTimerCount()).toBe(0);
    expect(types()).toEqual(["short-grants"]);
  });

  test.each([undefined, 0, 50, 60_000])("gives no ID older than a maxLagMs of %s after a freeze", async (maxLagMs) => {
    const { ids } = await (await setUp()).open({ onDemand: true, maxLagMs });
    for (const frozenMs of [0, 40, 1990, 15, 2001, 59_000, 3_600_000]) {
      vi.setSystemTime(Date.now() + frozenMs);
      expect(ageOf(ids, await ids.nextAsync())).toBeLessThanOrEqual(maxLagMs ?? 2000);
    }
  });

  test("sizes its grants by the rate, and none ends over 1 s ahead of the clock", async () => {
    const { open, record } = await setUp();
    const { ids } = await open({ onDemand: true });
    const size = () => record(ids.status().node).frontier - record(ids.status().node).from + 1;
    const batch = ids.nextManyAsync(4096 * 200);
    await pass(300);
    await batch;
    expect(size()).toBeGreaterThan(200);
    expect(record(ids.status().node).frontier).toBeLessThanOrEqual(tickOf(Date.now()) + 1000);
    for (let calls = 0; calls < 3; calls++) await pass(5000).then(() => ids.nextAsync());
    expect(size()).toBe(4);
  });

  test("never reaches past the namespace's longest reserve, on which a fence counts", async () => {
    const { open, record, shared, overwrite } = await setUp({ layout: withNodes(0) });
    overwrite("default/meta", shared.data.get("default/meta").replace("300000", "100"));
    await (await open({ onDemand: true, maxLagMs: 0 })).ids.nextAsync();
    expect(record(0).frontier).toBe(tickOf(T) + 100);
  });

  test("takes a free node when the spare ones are leased, and goes straight there the next time", async () => {
    const { open, overwrite, record } = await setUp({}, {});
    await open({ node: 0 });
    for (const node of SPARE) overwrite(`default/node/${node}`, JSON.stringify(record(0)));
    const { ids, calls } = await open({ onDemand: true });
    expect(ids.layout.decode(await ids.nextAsync()).node).toBeLessThan(1000);
    await pass(3000);
    calls.length = 0;
    await ids.nextAsync();
    expect(calls).toEqual(["get", "swap"]);
  });

  test("shares a lone node with 200 others at one instant, and repeats nothing", async () => {
    const { open } = await setUp({ layout: withNodes(0) });
    const minted = [];
    for (let n = 0; n < 200; n++) minted.push(await (await open({ onDemand: true })).ids.nextAsync());
    expect(new Set(minted).size).toBe(200);
  });

  test("passes over a spare node whose record cannot be read", async () => {
    const { open, overwrite, shared } = await setUp({ layout: withNodes(3) });
    overwrite("default/node/7", "{");
    const { ids, types } = await open({ onDemand: true });
    expect(ids.layout.decode(await ids.nextAsync()).node).not.toBe(7);
    expect(types()).toEqual(["record-unreadable", "short-grants"]);
    expect(shared.data.get("default/node/7")).toBe("{");
  });

  test("uses no grant that was planned before a fence", async () => {
    const { open, shared } = await setUp();
    const { ids, faults } = await open({ onDemand: true, timeoutMs: 0 });
    faults.swap = (send) => {
      const request = { namespace: "default", timeline: resolveLayout("default"), latestClockMs: T };
      runSync(fenceNodes(request, systemRuntime), shared.data);
      return send();
    };
    await expect(ids.nextAsync()).rejects.toEqual(refusal("GRANT_EXPIRED"));
  });

  test("is told at once of a failure that no wait can mend", async () => {
    const it = await setUp();
    const { ids, faults } = await it.open({ onDemand: true });
    faults.all = () =>
      Promise.reject(
        Object.assign(new Error("No."), { name: "GraupelError", code: "STORE_DENIED", retryable: false, toJSON() {} }),
      );
    await expect(ids.nextAsync()).rejects.toEqual(refusal("STORE_DENIED"));
  });

  test("names maxLagMs when grants are too old by the time that they arrive", async () => {
    const { ids, faults } = await (await setUp()).open({ onDemand: true, timeoutMs: 10_000 });
    faults.all = (send) => new Promise((resolve) => setTimeout(() => resolve(send()), 1100));
    const call = expect(ids.nextAsync()).rejects.toEqual(
      refusal("GRANT_EXPIRED", /took 2.2 s to arrive.*raise maxLagMs/),
    );
    await pass(10_001);
    await call;
  });

  test("gets a grant that outlasts a long tick which ends while it is fetched", async () => {
    const layout = { epoch: "2020-01-01", tickMs: 1000, fields: { time: 32, node: 3, sequence: 12 } };
    const { ids, faults } = await fleet({ layout }).open({ onDemand: true, maxLagMs: 600, timeoutMs: 0 });
    await pass(990);
    faults.swap = (send) => vi.setSystemTime(T + 1004) && send();
    expect(ids.layout.decode(await ids.nextAsync()).time.getTime()).toBe(T + 1000);
  });

  test("does not wait for a fetch that will never end", async () => {
    const it = await setUp();
    const over = it.link();
    over.store.timeoutMs = 600_000;
    const { ids } = await it.open({ onDemand: true }, over);
    over.faults.all = hang;
    expect(ids.tryNext()).toBeUndefined();
    await pass(1);
    over.faults.all = undefined;
    const id = ids.nextAsync();
    await pass(3600);
    expect(await id).toBeGreaterThan(0n);
  });

  test("mints on the spot on an embedded store", async () => {
    const ids = await openGenerator({ store: "memory:", onDemand: true });
    expect(ids.status()).toMatchObject({ ready: true, onShortGrants: true, node: -1 });
    expect(new Set(ids.nextMany(50_000)).size).toBe(50_000);
  });
});

describe("a leased generator that finds no node free", () => {
  /** Seven ordinary nodes, all held, and one spare. */
  async function full() {
    const it = fleet({ layout: withNodes(3) });
    const holders = [];
    while (holders.length < 7) holders.push(await it.open());
    return { ...it, holders };
  }

  test("mints without a refusal on the spare node, warns once, and moves to a node that comes free", async () => {
    const { open, holders } = await full();
    const { ids, events } = await open();
    let last = 0n;
    const mintFor = async (ms) => {
      for (let left = ms; left > 0; left -= 50) {
        const id = ids.next();
        expect(id).toBeGreaterThan(last);
        expect(ageOf(ids, id)).toBeLessThanOrEqual(2000);
        last = id;
        await pass(50);
      }
    };
    await mintFor(30_000);
    expect(ids.status()).toMatchObject({ node: 7, onShortGrants: true, claims: 0 });
    await holders[3].ids.close();
    await mintFor(11_000);
    expect(ids.status()).toMatchObject({ node: holders[3].ids.status().node, onShortGrants: false, lagMs: 0 });
    expect(events.filter(({ type }) => type === "short-grants")).toMatchObject([{ level: "warn", node: 7 }]);
  });

  test("fetches ahead when its ticks fill, so that a rising rate is not refused", async () => {
    const { ids } = await (await full()).open();
    const target = new BigInt64Array(4096);
    for (let ms = 0; ms < 1500; ms++) {
      ids.fill(target);
      await pass(1);
    }
    expect(ids.status().shortGrants).toBeLessThan(15);
  });

  test("does not lag if maxLagMs is 0", async () => {
    const { ids } = await (await full()).open({ maxLagMs: 0 });
    for (let turn = 0; turn < 100; turn++) {
      expect(ageOf(ids, ids.next())).toBeLessThanOrEqual(0);
      await pass(47);
    }
  });

  test("takes no spare node that its pin leaves out", async () => {
    const { open } = await full();
    await expect(open({ node: 2, timeoutMs: 0 })).rejects.toEqual(refusal("NODES_EXHAUSTED", /Node 2 .* is held/));
  });

  test("stops when the store does, and says that its lag ran out", async () => {
    const { ids, faults } = await (await full()).open();
    faults.all = down;
    await pass(2100);
    expect(() => ids.next()).toThrow(refusal("GRANT_EXPIRED", /lag has run out.*maxLagMs allows 2 s/));
  });
});

describe("a spare node", () => {
  test.each([
    ["by its number", { node: 1003 }],
    ["by its fields", { layout: "twitter", node: { datacenter: 31, worker: 11 } }],
  ])("cannot be pinned %s, and the error names the nodes that can", async (_, options) => {
    const { open, shared } = fleet();
    await expect(open(options)).rejects.toEqual(refusal("INVALID_NODE", /Node 1003 is a spare one.* 0 to 999/));
    expect(shared.data.list("default/node/")).toEqual([]);
    expect((await open({ node: 999 })).ids.status().node).toBe(999);
  });

  test("is not leased by a generator whose fields allow it, when the others are held", async () => {
    const { open, record } = fleet({ layout: "twitter", node: { datacenter: 31 } });
    for (let held = 0; held < 8; held++) expect((await open()).ids.status().node).toBeLessThan(1000);
    const { node, onShortGrants } = (await open()).ids.status();
    expect(onShortGrants).toBe(true);
    expect(record(node).state).toBe("closed");
  });

  test("still gives short grants to a generator on demand that asks for it", async () => {
    const { ids } = await fleet().open({ onDemand: true, node: 1003 });
    expect(ids.layout.decode(await ids.nextAsync()).node).toBe(1003);
  });
});

test("a namespace that records no spare nodes gets them from the first generator", async () => {
  const { open, shared, overwrite } = await setUp();
  const { spare, ...released } = JSON.parse(shared.data.get("default/meta"));
  overwrite("default/meta", JSON.stringify(released));
  await open();
  expect(JSON.parse(shared.data.get("default/meta")).spare).toEqual({ first: 1000, last: 1007 });
});

test.each([
  [{ onDemand: true, reserveMs: 1000 }, /onDemand.*reserveMs/],
  [{ node: 3, maxRollbackWaitMs: 0 }, /maxRollbackWaitMs needs another node/],
  [{ onDemand: "yes" }, /onDemand/],
  [{ maxLagMs: -1 }, /maxLagMs must be/],
  [{ waitForStore: 1 }, /waitForStore/],
])("openGenerator refuses %o by name", async (options, message) => {
  await expect(openGenerator({ store: "memory:", ...options })).rejects.toEqual(refusal("INVALID_ARGUMENT", message));
});
