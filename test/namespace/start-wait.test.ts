// A store that may have lost something unseen grants nothing new for 3 s.
import { afterEach, describe, expect, test, vi } from "vitest";
import { openGenerator } from "../../src/index.ts";
import { resolveLayout } from "../../src/layout/presets.ts";
import { refusal } from "../support/errors.ts";
import { down } from "../support/fake-store.ts";
import { fleet, T, tickOf } from "../support/fleet.ts";
import { STORES, setUp } from "../support/namespace.ts";
import { pass } from "../support/time.ts";

afterEach(() => {
  vi.useRealTimers();
});

const KINDS = [
  ["leased", {}],
  ["on-demand", { onDemand: true }],
];
const WAITING = /is new, or its server has started again.*another 3 s/;

describe.each(STORES)("a new namespace on a store that %s", (_, server) => {
  test.each(KINDS)("gives its first ID after 3 s, with no warning (%s)", async (_, options) => {
    const { wipe, start, meta } = await setUp({}, server);
    wipe();
    const { waitedMs, first, events } = await start({ create: true, neverUsed: false, ...options });
    expect(waitedMs).toBeGreaterThan(3000);
    expect(waitedMs).toBeLessThan(3200);
    expect(first.time.getTime()).toBeGreaterThan(T + 3000);
    expect(events).toMatchObject([{ level: "info" }]);
    expect(meta()).toMatchObject({ floor: -1, term: { takeover: null } });
  });

  test("says why it refuses, and for how long", async () => {
    const opening = fleet({ neverUsed: false }, server).open({ timeoutMs: 0 });
    await expect(opening).rejects.toMatchObject({ retryAfterMs: 3001, message: expect.stringMatching(WAITING) });
  });

  test("repeats no tick of a holder that ran before a wipe", async () => {
    const { open, wipe, initWith, start, record } = await setUp({}, server);
    await open({ node: 3, reserveMs: 300_000 });
    const { grant } = record(3);
    wipe();
    await initWith({});
    await expect(start({ node: 3, timeoutMs: 5000 })).rejects.toEqual(refusal("NODES_EXHAUSTED", /has been restored/));
    expect(record(3).grant).toBe(grant);
  });
});

test("a new namespace in memory does not wait", async () => {
  await using ids = await openGenerator({ store: "memory:", timeoutMs: 0 });
  expect(ids.status().ready).toBe(true);
});

test("a new namespace on a server that does not sync starts with that wait, and no takeover", async () => {
  const { start, meta } = await setUp({ neverUsed: false }, { volatile: true });
  expect((await start()).waitedMs).toBe(3001);
  expect(meta().term.takeover).toBeNull();
});

describe.each(STORES.slice(0, 2))("when a server that %s starts again", (_, server) => {
  async function running(settings) {
    const it = await setUp(settings, { ...server, start: "a" });
    return {
      ...it,
      restart() {
        it.shared.term.start += "a";
      },
    };
  }

  test.each(KINDS)("a generator (%s) waits 3 s from when that is noticed, and nothing halts", async (_, options) => {
    const { restart, start, open, meta } = await running();
    restart();
    await pass(5000);
    await open({ onDemand: true });
    await pass(1000);
    const { first } = await start(options);
    expect(first.time.getTime()).toBeGreaterThan(T + 8000);
    expect(first.time.getTime()).toBeLessThan(T + 8200);
    expect(meta()).toMatchObject({ floor: -1, term: { number: 1, takeover: null }, backfill: { first: 1008 } });
    expect(meta().counters).toBeUndefined();
  });

  test("the wait holds though the failover that came with it is lossless", async () => {
    const { restart, failOver, start } = await running({ failover: "lossless" });
    restart();
    failOver();
    expect((await start()).waitedMs).toBe(3001);
  });

  test("renewals go on, so a holder with a reserve of 1 s is never refused", async () => {
    const { restart, open, meta } = await running();
    const { ids, types } = await open({ reserveMs: 1000 });
    restart();
    for (let ms = 0; ms < 4000; ms += 100) {
      expect(ids.status().grantLeftMs).toBeGreaterThan(800);
      await pass(100);
    }
    expect(meta().startWait.untilMs).toBeGreaterThan(T + 3000);
    expect(types()).toEqual(["claimed"]);
  });

  test.each(KINDS)("a swap that was planned before it grants nothing (%s)", async (_, options) => {
    const { restart, open, link } = await running();
    const over = link();
    over.faults.swap = (send) => {
      over.faults.swap = undefined;
      restart();
      return send();
    };
    const minting = open({ timeoutMs: 0, ...options }, over).then(({ ids }) => ids.nextAsync());
    await expect(minting).rejects.toThrow(WAITING);
  });

  test("from a snapshot, a holder that it forgot takes over before its node is given away", async () => {
    const { restart, restore, open, start, record } = await running();
    const { ids } = await open({ node: 3, reserveMs: 300_000 });
    const { grant } = record(3);
    restore();
    restart();
    await expect(start({ node: 3, timeoutMs: 5000 })).rejects.toEqual(refusal("NODES_EXHAUSTED", /has been restored/));
    expect(record(3).grant).toBe(grant);
    expect(ids.status().ready).toBe(true);
  });

  test("from a snapshot, a holder keeps its node though its predecessor's record covers its ticks", async () => {
    const { restart, backUp, open, meta } = await running();
    const predecessor = await open({ node: 3 });
    const restore = backUp();
    await predecessor.ids.close();
    const { ids, events } = await open({ node: 3 });
    restore();
    restart();
    await pass(2000);
    expect(meta().term.takeover).toMatchObject({ cause: "restore" });
    expect(ids.status()).toMatchObject({ ready: true, claims: 1 });
    expect(events.filter(({ grantDropped }) => grantDropped)).toEqual([]);
  });

  test("a lease that has run out gets no tick within the wait, even on a host that is behind", async () => {
    const { restart, backUp, open, shared } = await running();
    shared.now = () => Date.now() + 5000;
    const lapsed = await open({ node: 3, reserveMs: 1000 });
    lapsed.faults.all = down;
    const restore = backUp();
    await pass(1001);
    const forgotten = await open({ node: 3, clock: shared.now });
    const used = forgotten.ids.next();
    await forgotten.ids.close();
    restore();
    restart();
    lapsed.faults.all = undefined;
    const id = lapsed.ids.nextAsync();
    await pass(12_000);
    expect(lapsed.ids.layout.decode(await id).fields.time).toBeGreaterThan(
      lapsed.ids.layout.decode(used).fields.time + 3000,
    );
  });

  test("a short grant that it forgot is barred, though its ticks outlast the wait", async () => {
    const shape = resolveLayout({ epoch: "2020-01-01", tickMs: 10_000, fields: { time: 30, sequence: 4 } });
    const { restart, restore, open, start, record } = await running({ shape });
    await (await open({ onDemand: true })).ids.nextAsync();
    const { ids } = await open({ onDemand: true, maxRollbackMs: 10_000 });
    await ids.nextAsync();
    const { frontier } = record(0);
    expect(frontier).toBe(tickOf(T) / 10_000 + 1);
    restore();
    restart();
    expect((await start({ onDemand: true })).first.fields.time).toBeGreaterThan(frontier);
  });

  test("with its clock an hour ahead, the wait ends 3 s after that is put right", async () => {
    const { restart, open, start, shared } = await running();
    restart();
    shared.now = () => Date.now() + 3_600_000;
    await expect(open()).rejects.toEqual(refusal("CLOCK_SKEW"));
    shared.now = () => Date.now();
    expect((await start()).waitedMs).toBe(3001);
  });
});

test("a start that is read for the first time, as after an upgrade, begins no wait", async () => {
  const { shared, start, meta } = await setUp();
  shared.term.start = "a";
  expect((await start()).waitedMs).toBe(0);
  expect(meta().term.start).toBe("a");
});

test("an opening straight after a default fence outlasts its bar of 61 s, unless it was given a deadline", async () => {
  const { fence, open } = await setUp();
  await fence();
  const outcomeOf = (options) =>
    open(options).then(
      ({ ids }) => typeof ids.next(),
      ({ code }) => code,
    );
  const outcomes = Promise.all([outcomeOf({ timeoutMs: undefined }), outcomeOf({ timeoutMs: 60_000 })]);
  await pass(62_000);
  expect(await outcomes).toEqual(["bigint", "NODES_EXHAUSTED"]);
});
