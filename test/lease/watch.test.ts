// A holder asks after its record often enough to show itself within the start wait. Its renewals are 22 to 30 s apart.
import { afterEach, describe, expect, test, vi } from "vitest";
import { after, down, hang } from "../support/fake-store.ts";
import { ofType, T } from "../support/fleet.ts";
import { setUp } from "../support/namespace.ts";
import { pass } from "../support/time.ts";

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

async function holding() {
  const it = await setUp();
  // With no jitter, the first renewal is at 30 s.
  vi.spyOn(Math, "random").mockReturnValue(0);
  return { ...it, ...(await it.open({ node: 3, reserveMs: 300_000 })) };
}

/** Puts `fault` on every call, and returns the list of the times at which reads of a record are sent. */
function timeReads(faults, fault) {
  const times = [];
  faults.all = fault;
  faults.get = (send) => times.push(Date.now() - T) && fault(send);
  return times;
}

const gaps = (times) => times.slice(1).map((ms, index) => ms - times[index]);

test("a holder reads its record every 2 s between renewals, and not beside one", async () => {
  const { faults, calls } = await holding();
  calls.length = 0;
  const times = timeReads(faults, (send) => send());
  await pass(9000);
  expect(times).toEqual([2000, 4000, 6000, 8000]);
  await pass(22_000);
  expect(calls.filter((name) => name !== "get")).toEqual(["swap"]);
  expect(times.filter((ms) => ms > 30_000)).toEqual([]);
});

describe.each([
  ["refuses", down],
  ["hangs", hang],
])("while the store %s", (_, fault) => {
  test("it reads each second, says nothing, and slows down once it is answered", async () => {
    const { faults, types } = await holding();
    const failing = timeReads(faults, fault);
    await pass(7500);
    // Beside those that hang goes one that waits for the store's own deadline, and after it another.
    expect(failing).toHaveLength(fault === hang ? 8 : 6);
    expect(Math.max(...gaps(failing))).toBeLessThanOrEqual(1001);
    const healthy = timeReads(faults, (send) => send());
    await pass(5000);
    expect(gaps(healthy)).toEqual([2000, 2000]);
    expect(types()).toEqual(["claimed"]);
  });

  test.each([5500, 45_500])("for %i ms and comes back without its record, it takes over in a second", async (ms) => {
    const { faults, restore, meta } = await holding();
    faults.all = fault;
    await pass(ms);
    restore();
    faults.all = undefined;
    await pass(1001);
    expect(meta().term.takeover).toMatchObject({ cause: "restore" });
  });
});

describe("while a renewal hangs", () => {
  /** The store's deadline is far off, so the renewal is not given up. */
  async function renewing() {
    const it = await holding();
    it.store.timeoutMs = 600_000;
    it.faults.swap = () => {
      it.faults.swap = undefined;
      return hang();
    };
    await pass(30_000);
    return it;
  }

  test("a record that is gone is still found, and the takeover made, within 2 s", async () => {
    const { restore, meta, ids } = await renewing();
    await pass(5000);
    restore();
    await pass(2000);
    expect(meta().term.takeover).toMatchObject({ cause: "restore" });
    expect(ids.status()).toMatchObject({ ready: true, renewals: 0 });
  });

  test("a call that is lost on the way to that takeover costs a second", async () => {
    const { restore, meta, faults } = await renewing();
    restore();
    faults.term = () => {
      faults.term = undefined;
      return hang();
    };
    await pass(2100);
    expect(meta().term.takeover).toMatchObject({ cause: "restore" });
  });

  test("another's grant on its ticks stops it", async () => {
    const { restore, open, ids, events } = await renewing();
    restore();
    await open({ node: 3, reserveMs: 1000 });
    await pass(2000);
    expect(ids.tryNext()).toBeUndefined();
    expect(ofType(events, "store-forgot")).toMatchObject([{ grantDropped: true }]);
  });
});

test("a holder whose every call takes over a second still finds that it was forgotten", async () => {
  const { restore, meta, faults, ids } = await holding();
  restore();
  faults.all = after(1200);
  await pass(15_000);
  expect(meta().term.takeover).toMatchObject({ cause: "restore" });
  expect(ids.status().renewals).toBe(0);
});

test("its own renewal, which has landed and is not yet answered, is no loss", async () => {
  const { store, faults, types, meta, ids } = await holding();
  store.timeoutMs = 20_000;
  faults.swap = (send) => {
    const landed = send();
    return after(3000)(() => landed);
  };
  await pass(34_000);
  expect(ids.status().renewals).toBe(1);
  expect(meta().term.takeover).toBeNull();
  expect(types()).toEqual(["claimed"]);
});

test("close() ends a read that is under way, and leaves no timer", async () => {
  const { faults, ids } = await holding();
  faults.get = hang;
  await pass(2500);
  await ids.close();
  expect(vi.getTimerCount()).toBe(0);
});
