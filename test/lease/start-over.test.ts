// One wrong clock reading: an ID is minted an hour ahead, and then the clock is put right.
import { afterEach, expect, test, vi } from "vitest";
import { openGenerator } from "../../src/index.ts";
import { memoryStore } from "../../src/stores/memory.ts";
import { manualClock } from "../../src/testing/index.ts";
import { refusal } from "../support/errors.ts";
import { down } from "../support/fake-store.ts";
import { fleet, T } from "../support/fleet.ts";
import { serve } from "../support/serve.ts";
import { pass } from "../support/time.ts";

afterEach(() => {
  vi.useRealTimers();
});

const HOUR_MS = 3_600_000;

async function afterWrongReading(options, aheadMs = HOUR_MS) {
  const [store, clock, events] = [memoryStore(), manualClock(), []];
  const ids = await openGenerator({ store, clock, onEvent: (event) => events.push(event), ...options });
  clock.advance(aheadMs);
  const ahead = ids.layout.decode(ids.next());
  clock.advance(-aheadMs);
  return { store, clock, events, ids, ahead };
}

test("by default the generator refuses, is not ready, and names the option", async () => {
  const { ids } = await afterWrongReading();
  expect(ids.status()).toMatchObject({ ready: false, reason: "CLOCK_ROLLBACK" });
  expect(() => ids.next()).toThrow(refusal("CLOCK_ROLLBACK", /maxRollbackWaitMs/));
});

test.each([false, true])("with maxRollbackWaitMs it goes on from another node (on demand: %s)", async (onDemand) => {
  const { ids, clock, events, ahead, store } = await afterWrongReading({ maxRollbackWaitMs: 60_000, onDemand });
  expect(ids.status().ready).toBe(true);
  const next = ids.layout.decode(ids.next());
  expect(next.time.getTime()).toBe(clock());
  expect(next.node).not.toBe(ahead.node);
  expect(events.filter(({ type }) => type === "ids-fell")).toMatchObject([{ level: "alarm", byMs: HOUR_MS }]);
  const left = JSON.parse(store.sync.get(`default/node/${ahead.node}`));
  expect(left.state).toBe("closed");
  expect(left.frontier).toBeGreaterThanOrEqual(ahead.fields.time);
});

test("a wait within maxRollbackWaitMs is waited out", async () => {
  const { ids } = await afterWrongReading({ maxRollbackWaitMs: 60_000 }, 61_000);
  expect(() => ids.next()).toThrow(refusal("CLOCK_ROLLBACK"));
});

test("if it is the present reading that the store calls wrong, the generator keeps its node and its order", async () => {
  const { open, shared } = fleet();
  const { ids, types } = await open({ maxRollbackWaitMs: 0 });
  const last = ids.next();
  shared.now = () => T;
  vi.setSystemTime(T - HOUR_MS);
  expect(ids.tryNext()).toBeUndefined();
  await pass(1);
  expect(() => ids.next()).toThrow(refusal("CLOCK_ROLLBACK", /60 min apart/));
  vi.setSystemTime(T + 1);
  expect(ids.next()).toBeGreaterThan(last);
  expect(types()).not.toContain("ids-fell");
});

test("if the clock is back ahead by the time that it would start over, its IDs do not fall", async () => {
  let offsetMs = 20_000;
  const { ids, types } = await fleet().open({
    maxRollbackWaitMs: 0,
    maxSkewMs: 60_000,
    clock: () => Date.now() + offsetMs,
  });
  ids.next();
  offsetMs = 0;
  ids.tryNext();
  offsetMs = 20_000;
  await pass(1);
  expect(types()).toEqual(["claimed", "clock-stepped-back"]);
});

test("a release whose fate is unknown lets no old tick be used again", async () => {
  let offsetMs = 0;
  const { ids, faults } = await fleet().open({ maxRollbackWaitMs: 0, clock: () => Date.now() + offsetMs });
  const early = ids.next();
  offsetMs = 20_000;
  ids.next();
  offsetMs = 0;
  faults.swap = down;
  const id = ids.nextAsync();
  await pass(3000);
  faults.swap = undefined;
  await pass(2000);
  expect(ids.layout.decode(await id).node).not.toBe(ids.layout.decode(early).node);
});

test("a pinned generator, and its restart, are told the real cause and a remedy that works", async () => {
  const { ids, store, clock } = await afterWrongReading({ node: 7 });
  expect(() => ids.next()).toThrow(refusal("CLOCK_ROLLBACK", /ran ahead before.*another node/));
  const restart = (node) => openGenerator({ store, clock, node, timeoutMs: 0 });
  const cause = refusal("NODES_EXHAUSTED", /clock that ran ahead.*for another 60 min.*pin another node/);
  await expect(restart(7), "after a crash").rejects.toEqual(cause);
  await ids.close();
  await expect(restart(7), "after a close").rejects.toEqual(cause);
  expect((await restart(8)).next()).toBeGreaterThan(0n);
});

test.each([
  [HOUR_MS, 200],
  [30_000, 503],
])("after a reading %i ms ahead, the sidecar answers %i by default", async (aheadMs, status) => {
  const clock = manualClock();
  const { call } = await serve({ clock });
  clock.advance(aheadMs);
  await call("/v1/id");
  clock.advance(-aheadMs);
  expect((await call("/v1/id")).status).toBe(status);
});
