// What the metrics say while something is wrong.
import { Registry } from "prom-client";
import { expect, onTestFinished, test, vi } from "vitest";
import { GraupelError, getGenerator, openGenerator } from "../../src/index.ts";
import { registerMetrics } from "../../src/integrations/metrics/index.ts";
import { openSequence } from "../../src/sequence/index.ts";
import { down, fakeStore } from "../support/fake-store.ts";
import { closing } from "../support/stores.ts";
import { EVENTUALLY } from "../support/time.ts";

const NEW = { create: true, neverUsed: true, onEvent() {} };
const denied = () => Promise.reject(new GraupelError("STORE_DENIED", "Wrong password."));

function stepClock(ms) {
  const { now } = Date;
  const spy = vi.spyOn(Date, "now").mockImplementation(() => now() + ms);
  onTestFinished(() => spy.mockRestore());
}

/** The codes whose count is above 0. */
async function causesOf(source, metric) {
  const registry = new Registry();
  registerMetrics(registry, { source });
  const { values } = await registry.getSingleMetric(metric).get();
  return values.filter(({ value }) => value > 0).map(({ labels }) => labels.code);
}

test.each([
  ["STORE_UNAVAILABLE", (store) => Object.assign(store.faults, { all: down })],
  ["STORE_DENIED", (store) => Object.assign(store.faults, { all: denied })],
  ["NOT_INITIALIZED", (store) => store.values.clear()],
  ["CLOCK_SKEW", () => stepClock(600_000)],
])("a renewal that fails with %s is counted under that code", async (code, harm) => {
  const store = fakeStore({ tellsTime: true });
  const { now } = Date;
  store.faults.now = () => now();
  const ids = closing(await openGenerator({ ...NEW, store, reserveMs: 1000 }));
  expect(await causesOf(ids, "graupel_renewal_failures_total")).toEqual([]);
  harm(store);
  await expect.poll(() => causesOf(ids, "graupel_renewal_failures_total"), EVENTUALLY).toEqual([code]);
});

test("an opening that fails is counted", async () => {
  const store = fakeStore();
  store.faults.all = denied;
  const ids = closing(getGenerator({ ...NEW, store }));
  await ids.ready().catch(() => {});
  expect(await causesOf(ids, "graupel_renewal_failures_total")).toEqual(["STORE_DENIED"]);
});

test("a sequence's failures have their code too", async () => {
  const store = fakeStore();
  const sequence = closing(await openSequence({ ...NEW, store, name: "n", strict: true }));
  store.faults.all = denied;
  await sequence.next().catch(() => {});
  expect(await causesOf(sequence, "graupel_sequence_fetch_failures_total")).toEqual(["STORE_DENIED"]);
});

test("a clock that steps back makes the grant last no longer", async () => {
  const ids = closing(await openGenerator({ ...NEW, store: fakeStore(), reserveMs: 300_000 }));
  stepClock(-600_000);
  expect(ids.status().grantLeftMs).toBeLessThanOrEqual(300_002);
  expect(ids.status().grantLeftMs).toBeGreaterThan(200_000);
});
