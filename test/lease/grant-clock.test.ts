// Grants go by the earlier of the host's clock and the store's. Here the host shows T, and the store's clock is moved.

import { afterEach, describe, expect, test, vi } from "vitest";
import { resolveLayout } from "../../src/layout/presets.ts";
import { refusal } from "../support/errors.ts";
import { after, down } from "../support/fake-store.ts";
import { alarms, T, tickOf, withNodes } from "../support/fleet.ts";
import { timeOf } from "../support/ids.ts";
import { setUp } from "../support/namespace.ts";
import { pass } from "../support/time.ts";

afterEach(() => {
  vi.useRealTimers();
});

const NOW = tickOf(T);

/** A namespace of one node, on a store that the host is `aheadMs` ahead of. */
async function hostAhead(aheadMs) {
  const it = await setUp({ shape: resolveLayout(withNodes(0)) });
  const setAhead = (ms) => {
    it.shared.now = () => Date.now() - ms;
  };
  setAhead(aheadMs);
  return { ...it, setAhead };
}

describe.each([
  ["ahead", 5000, -5000],
  ["behind", -5000, 0],
])("on a host that is %s", (_, aheadMs, earlierMs) => {
  test("a claim and a renewal reach one reserve past the earlier clock, and IDs have the host's time", async () => {
    const { open, record } = await hostAhead(aheadMs);
    const { ids } = await open({ reserveMs: 30_000 });
    expect(record(0).frontier).toBe(NOW + earlierMs + 30_000);
    await pass(3000);
    expect(record(0).frontier).toBeGreaterThan(NOW + earlierMs + 32_000);
    expect(record(0).frontier).toBeLessThanOrEqual(NOW + earlierMs + 33_000);
    expect(timeOf(ids, ids.next())).toBe(Date.now());
  });

  test("a short grant ends within a second of the earlier clock", async () => {
    const { open, record } = await hostAhead(aheadMs);
    const { ids } = await open({ onDemand: true, maxLagMs: 0 });
    expect(timeOf(ids, await ids.nextAsync())).toBe(T + earlierMs);
    expect(record(0).frontier).toBeLessThanOrEqual(NOW + earlierMs + 1000);
  });

  test.each([{}, { onDemand: true }])("another's lease has ended when both clocks say so (%o)", async (options) => {
    const { open, start, setAhead } = await hostAhead(0);
    (await open({ reserveMs: 4000 })).faults.all = down;
    setAhead(aheadMs);
    expect((await start(options)).waitedMs).toBeGreaterThan(4000 - earlierMs);
  });
});

test.each([
  [500, 0],
  [501, 501],
])("on a host that is %i ms ahead, the IDs of a short grant are %i ms behind its clock", async (aheadMs, behindMs) => {
  const { ids } = await (await hostAhead(aheadMs)).open({ onDemand: true });
  expect(timeOf(ids, await ids.nextAsync())).toBe(T - behindMs);
});

test("a host whose short grants keep its own time still waits for the store to see another's lease end", async () => {
  const { open, start, setAhead } = await hostAhead(0);
  (await open({ reserveMs: 4000 })).faults.all = down;
  setAhead(400);
  await pass(4200);
  expect((await start({ onDemand: true })).waitedMs).toBeGreaterThan(200);
});

test("a host that is ahead by more than its reserve mints without a refusal, at the store's time", async () => {
  const { ids, types } = await (await hostAhead(9000)).open({ reserveMs: 2000 });
  for (let turn = 0; turn < 50; turn++) {
    expect(timeOf(ids, ids.next())).toBe(Date.now() - 9000);
    await pass(100);
  }
  expect(ids.status().grantLeftMs).toBeGreaterThan(1700);
  expect(types()).toEqual(["claimed"]);
});

test("a takeover bars a forgotten grant of a host that was far beyond the margin", async () => {
  const { open, record, meta, loseAll, setAhead } = await hostAhead(9000);
  (await open({ reserveMs: 300_000 })).faults.all = down;
  const { frontier } = record(0);
  loseAll();
  // The client that takes over has the store's time.
  vi.setSystemTime(T - 9000);
  setAhead(0);
  await open({ onDemand: true });
  expect(meta().floor).toBeGreaterThanOrEqual(frontier);
});

test("the store's clock is read about once a minute", async () => {
  const { calls } = await (await hostAhead(0)).open({ reserveMs: 30_000 });
  await pass(59_000);
  expect(calls).not.toContain("now");
  await pass(70_000);
  expect(calls.filter((name) => name === "now")).toHaveLength(2);
});

test("a host that was suspended reads the store's clock again, so that its next grant is a whole one", async () => {
  const { ids } = await (await hostAhead(0)).open({ reserveMs: 30_000 });
  vi.setSystemTime(T + 5000);
  await pass(3000);
  expect(ids.status().grantLeftMs).toBeGreaterThan(29_000);
});

describe("a host that drifts past maxSkewMs", () => {
  test.each([12_000, -12_000])("by %i ms raises one alarm, goes on, and can open no other", async (aheadMs) => {
    const { open, setAhead, record } = await hostAhead(0);
    const { ids, events } = await open({ reserveMs: 60_000 });
    setAhead(aheadMs);
    await pass(130_000);
    expect(events.slice(1)).toMatchObject([{ type: "clock-skew", level: "alarm" }]);
    expect(timeOf(ids, ids.next())).toBe(Date.now());
    expect(record(0).frontier).toBeLessThanOrEqual(tickOf(Date.now() - Math.max(aheadMs, 0)) + 60_000);
    await expect(open({ onDemand: true })).rejects.toEqual(refusal("CLOCK_SKEW"));
  });

  test("and past what a grant can cover stops with an alarm, until the clock is right", async () => {
    const { open, setAhead } = await hostAhead(0);
    const { ids, events } = await open({ reserveMs: 10_000 });
    setAhead(60_000);
    await pass(72_000);
    expect(() => ids.next()).toThrow(refusal("GRANT_EXPIRED", /60 s apart/));
    expect(alarms(events)).toMatchObject([{ type: "clock-skew" }]);
    setAhead(0);
    await pass(1000);
    expect(timeOf(ids, ids.next())).toBe(Date.now());
  });
});

describe("a reading that is slow to come back", () => {
  const slowly = (ms) => (send) => {
    const reading = send();
    return after(ms)(() => reading);
  };

  test("is taken again, and does not put IDs behind the clock", async () => {
    const { open, link } = await hostAhead(0);
    const over = link();
    over.store.timeoutMs = 20_000;
    over.faults.term = slowly(3000);
    const minting = open({ onDemand: true }, over).then(async ({ ids }) => timeOf(ids, await ids.nextAsync()));
    await pass(3000);
    expect(await minting).toBe(T + 3000);
  });

  test("is no skew, however slow, and makes a grant shorter and never longer", async () => {
    const { open, link, record } = await hostAhead(0);
    const over = link();
    over.store.timeoutMs = 20_000;
    over.faults.term = slowly(12_000);
    const opening = open({ reserveMs: 300_000 }, over);
    await pass(12_000);
    expect((await opening).types()).toEqual(["claimed"]);
    expect(record(0).frontier).toBe(NOW + 300_000);
  });

  test("each time is given up on, so that a grant still comes", async () => {
    const { open, link } = await hostAhead(0);
    const over = link();
    over.faults.term = slowly(700);
    over.faults.now = slowly(700);
    const minting = open({ onDemand: true }, over).then(({ ids }) => ids.nextAsync());
    const minted = vi.fn();
    void minting.then(minted);
    await pass(2200);
    expect(minted).toHaveBeenCalled();
  });
});
