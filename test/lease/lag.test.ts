import { afterEach, expect, test, vi } from "vitest";
import { defineLayout, openGenerator } from "../../src/index.ts";
import { manualClock } from "../../src/testing/index.ts";
import { refusal } from "../support/errors.ts";
import { down } from "../support/fake-store.ts";
import { fleet, T } from "../support/fleet.ts";
import { timeOf } from "../support/ids.ts";
import { pass } from "../support/time.ts";

afterEach(() => {
  vi.useRealTimers();
});

const HOUR_MS = 3_600_000;

test("on a healthy store, IDs follow the clock whatever lag is allowed", async () => {
  const { ids, types } = await fleet().open({ maxLagMs: HOUR_MS });
  for (let turn = 0; turn < 200; turn++) {
    await pass(777);
    expect(timeOf(ids, ids.next())).toBe(Date.now());
  }
  expect(types()).toEqual(["claimed"]);
});

test("in an outage IDs stop at half the reserve, move on as ticks fill, and jump back to the clock", async () => {
  const { ids, faults, types } = await fleet().open({ reserveMs: 30_000, maxLagMs: HOUR_MS });
  faults.all = down;
  await pass(600_000);
  expect(timeOf(ids, ids.next())).toBe(T + 15_000);
  expect(timeOf(ids, ids.nextMany(4096).at(-1))).toBe(T + 15_001);
  expect(ids.status()).toMatchObject({ ready: true, lagMs: 584_999, grantLeftMs: HOUR_MS - 569_999 });
  faults.all = undefined;
  await pass(1000);
  expect(timeOf(ids, ids.next())).toBe(Date.now());
  expect(types().filter((type) => type !== "renewal-failed")).toEqual(["claimed", "lagging", "caught-up"]);
});

test("the ticks that are kept back are counted in the layout's own ticks", async () => {
  const { ids, faults } = await fleet().open({ layout: "sonyflake", reserveMs: 30_000, maxLagMs: HOUR_MS });
  faults.all = down;
  await pass(600_000);
  expect(timeOf(ids, ids.next())).toBe(T + 15_000);
});

test("a small lag keeps back no more ticks than it can use, and the error says when it has run out", async () => {
  const { ids, faults } = await fleet().open({ reserveMs: 30_000, maxLagMs: 1000 });
  faults.all = down;
  await pass(29_000);
  expect(timeOf(ids, ids.next())).toBe(T + 29_000);
  await pass(2000);
  expect(timeOf(ids, ids.next())).toBe(T + 30_000);
  await pass(1);
  expect(() => ids.next()).toThrow(refusal("GRANT_EXPIRED", /lag has run out.*allows 1000 ms/));
});

test("the error says when every owned tick is full", async () => {
  const layout = defineLayout({ epoch: "2020-01-01", fields: { time: 41, node: 1, sequence: 1 } });
  const { ids, faults } = await fleet().open({ layout, reserveMs: 100, maxLagMs: HOUR_MS });
  faults.all = down;
  await pass(60_000);
  ids.nextMany(2 * 51);
  expect(() => ids.next()).toThrow(refusal("GRANT_EXPIRED", /every tick that it owns is full/));
});

test("a holder that lags shares no tick with the one that took its node", async () => {
  const { open } = fleet({ node: 1, reserveMs: 1000 });
  const lagging = await open({ maxLagMs: HOUR_MS });
  lagging.faults.all = down;
  await pass(5000);
  const successor = (await open()).ids.next();
  expect(lagging.ids.nextMany(100_000).at(-1)).toBeLessThan(successor);
});

test("a job that never yields is told so and of maxLagMs, which then carries it through", async () => {
  const { open } = fleet();
  const [plain, lagging] = [await open(), await open({ maxLagMs: HOUR_MS })];
  // Both clocks move on, and no timer fires.
  vi.setSystemTime(T + 31_000);
  vi.spyOn(performance, "now").mockReturnValue(performance.now() + 31_000);
  for (let calls = 0; calls < 2; calls++) {
    expect(() => plain.ids.next()).toThrow(refusal("GRANT_EXPIRED", /event loop was blocked.*maxLagMs/));
  }
  expect(timeOf(lagging.ids, lagging.ids.next())).toBe(T + 15_000);
});

test("an outage is not blamed on the event loop", async () => {
  const { ids, faults } = await fleet().open();
  faults.all = down;
  await pass(31_000);
  expect(ids.status().message).toMatch(/It is asking for one.*connection refused/);
});

test("on an embedded store, a generator that was idle renews rather than lag", async () => {
  const clock = manualClock();
  const ids = await openGenerator({ store: "memory:", clock, maxLagMs: HOUR_MS });
  clock.advance(60_000);
  expect(timeOf(ids, ids.next())).toBe(clock());
  await ids.close();
});

test("a wrong reading that only lagged IDs saw is no rollback once it is put right", async () => {
  const { ids, faults } = await fleet().open({ reserveMs: 1000, maxLagMs: 2 * HOUR_MS });
  faults.all = down;
  vi.setSystemTime(T + HOUR_MS);
  const first = ids.next();
  vi.setSystemTime(T);
  expect(ids.next()).toBeGreaterThan(first);
});
