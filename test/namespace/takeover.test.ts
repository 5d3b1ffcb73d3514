// Failovers that lose writes, on a store whose term the test moves. test/failover has the same on real servers.
import { afterEach, describe, expect, test, vi } from "vitest";
import { openBackfill } from "../../src/backfill/index.ts";
import { refusal } from "../support/errors.ts";
import { down } from "../support/fake-store.ts";
import { alarms, T, tickOf } from "../support/fleet.ts";
import { setUp } from "../support/namespace.ts";
import { pass } from "../support/time.ts";

afterEach(() => {
  vi.useRealTimers();
});

describe("after a failover that lost its claim", () => {
  test("a running generator keeps its node with no refusal, and reports the takeover once", async () => {
    const { open, loseAll, record } = await setUp();
    const { ids, events } = await open();
    const { node } = ids.status();
    loseAll();
    for (let second = 0; second < 400; second++) {
      expect(ids.layout.decode(ids.next()).node).toBe(node);
      await pass(1000);
    }
    expect(record(node).state).toBe("held");
    expect(events).toMatchObject([{ type: "claimed" }, { type: "takeover", level: "warn", term: 2, lossless: false }]);
  });

  test("a new generator starts on a spare node after 3 s, and gets a node of its own after the reserve", async () => {
    const { open, loseAll, start, meta } = await setUp();
    (await open()).faults.all = down;
    loseAll();
    const { ids, waitedMs } = await start();
    expect(meta()).toMatchObject({ floor: tickOf(T) + 302_000, spareFloor: tickOf(T) + 3000 });
    expect(waitedMs).toBe(3001);
    expect(ids.status()).toMatchObject({ onShortGrants: true, ready: true });
    await pass(310_000);
    expect(ids.status()).toMatchObject({ onShortGrants: false, claims: 1 });
  });

  test("a pinned generator that restarts waits out the whole bar, and is told why", async () => {
    const { open, loseAll } = await setUp();
    loseAll();
    const error = refusal("NODES_EXHAUSTED", /has failed over or restarted.*must wait another 5 min/);
    await expect(open({ node: 3, timeoutMs: 0 })).rejects.toEqual(error);
  });

  test.each([
    [2000, true],
    [1999, false],
  ])("a holder with %i ms left at the takeover keeps its node: %s", async (leftMs, keeps) => {
    const { open, loseAll } = await setUp();
    const { faults, types } = await open({ reserveMs: 30_000 });
    faults.all = down;
    await pass(30_000 - leftMs);
    loseAll();
    await open({ timeoutMs: 0 }).catch(() => {});
    faults.all = undefined;
    await pass(1000);
    expect(types().includes("lost")).toBe(!keeps);
  });

  test("a holder that slept through the bar does not write over its successor", async () => {
    const { open, loseAll, start, record } = await setUp();
    const sleeper = await open({ node: 3 });
    sleeper.faults.all = down;
    loseAll();
    await start({ node: 3 });
    const { grant } = record(3);
    sleeper.faults.all = undefined;
    await pass(2000);
    expect(record(3).grant).toBe(grant);
    expect(sleeper.types()).not.toContain("store-forgot");
  });

  test.each([
    ["a later grant on its ticks drops them", 1, true],
    ["an older one raises no alarm", 0, false],
  ])("a holder that cannot keep its node, and finds %s", async (_, later, dropped) => {
    const { open, loseAll, record, overwrite } = await setUp();
    const { events } = await open({ node: 3, reserveMs: 1000 });
    const ours = record(3);
    loseAll();
    overwrite("default/node/3", JSON.stringify({ ...ours, from: ours.from + later, grant: "other", nonce: "other" }));
    await pass(200);
    expect(events.map(({ type }) => type)).toContain("lost");
    expect(events.some(({ grantDropped }) => grantDropped)).toBe(dropped);
  });

  test("a holder keeps its node though a late write of the old term gets in its way", async () => {
    const { open, loseAll, record, overwrite } = await setUp();
    const { faults, types } = await open({ node: 3 });
    const late = JSON.stringify(record(3));
    loseAll();
    faults.swap = (send) => {
      if (types().includes("takeover")) {
        faults.swap = undefined;
        overwrite("default/node/3", late);
      }
      return send();
    };
    await pass(10_000);
    expect(types()).not.toContain("lost");
    expect(record(3).frontier).toBeGreaterThan(JSON.parse(late).frontier);
  });

  test("close() writes nothing if the holder has yet to carry over", async () => {
    const { open, loseAll } = await setUp();
    const { ids, faults, types, calls } = await open();
    loseAll();
    faults.get = (send) => (types().includes("takeover") ? down() : send());
    await pass(3000);
    calls.length = 0;
    await ids.close();
    expect(calls).toEqual([]);
  });

  test("close() raises no alarm, and writes nothing", async () => {
    const { open, loseAll, shared } = await setUp();
    const { ids, types } = await open();
    loseAll();
    await ids.close();
    expect(types()).toEqual(["claimed", "takeover"]);
    expect(shared.data.list("default/node/")).toEqual([]);
  });
});

test.each([
  ["an on-demand generator", { onDemand: true }],
  ["a generator that an earlier takeover left on short grants", {}],
])("after a switchover of 0.3 s, %s throws for under 4 s, and no call that waits fails", async (_, options) => {
  const { start, failOver } = await setUp();
  failOver();
  const { ids, faults } = await start(options);
  const waits = [];
  let refusedMs = 0;
  faults.all = down;
  failOver();
  for (let ms = 0; ms < 10_000; ms += 50) {
    if (ms === 300) faults.all = undefined;
    try {
      ids.next();
    } catch {
      refusedMs += 50;
    }
    const askedMs = Date.now();
    waits.push(ids.nextAsync().then(() => Date.now() - askedMs));
    await pass(50);
  }
  expect(refusedMs).toBeGreaterThan(0);
  expect(refusedMs).toBeLessThan(4000);
  expect(Math.max(...(await Promise.all(waits)))).toBeLessThan(4000);
});

test("a holder whose record is intact loses its node if a forgotten successor could have had it", async () => {
  const { open, backUp, failOver } = await setUp();
  const first = await open({ node: 3, reserveMs: 1000 });
  first.faults.all = down;
  const restore = backUp();
  await pass(1001);
  const forgotten = await open({ node: 3 });
  forgotten.faults.all = down;
  restore();
  failOver();
  first.faults.all = undefined;
  await pass(2000);
  expect(() => first.ids.next()).toThrow(refusal("GRANT_EXPIRED"));
});

test("a server that comes back under its old identity refuses a client that missed the term between", async () => {
  const { open, failOver, meta } = await setUp();
  const { faults, types } = await open({ reserveMs: 300_000 });
  faults.all = down;
  failOver();
  await open({ timeoutMs: 0 }).catch(() => {});
  failOver({ id: "1" });
  faults.all = undefined;
  await pass(30_000);
  expect(meta().term).toMatchObject({ id: "1", number: 3 });
  expect(types()).toContain("takeover");
});

test("a server that comes back just as a client asks why its record is gone raises no alarm", async () => {
  const { open, loseAll, failOver } = await setUp();
  const { faults, types } = await open({ reserveMs: 300_000 });
  loseAll();
  faults.term = async (send) => {
    faults.term = undefined;
    await open({ timeoutMs: 0 }).catch(() => {});
    failOver({ id: "1" });
    return send();
  };
  await pass(3000);
  expect(types()).toEqual(["claimed", "takeover"]);
});

test("a generator that waits out a bar notices a further failover at once, so that the two bars overlap", async () => {
  const { open, failOver, meta } = await setUp();
  failOver();
  const waiting = open({ node: 1, timeoutMs: 10_000 }).catch((error) => error);
  await pass(5000);
  failOver();
  await pass(5100);
  expect(await waiting).toEqual(refusal("NODES_EXHAUSTED"));
  expect(meta().term).toMatchObject({ id: "3" });
});

test("a renewal on a healthy store is one call", async () => {
  const { ids, calls } = await (await setUp()).open({ reserveMs: 15_000 });
  calls.length = 0;
  await pass(60_000);
  expect(calls).toEqual(Array(ids.status().renewals).fill("swap"));
});

test.each([
  ["a term that continues the last", {}, {}, { continues: true }, []],
  ["--replicas 1", { replicas: 1 }, {}, {}, ["info"]],
  [
    "--replicas 1 on a promoted server that does not sync",
    { replicas: 1 },
    {},
    { volatile: true, promoted: true },
    ["info"],
  ],
  ["--failover lossless", { failover: "lossless" }, { volatile: true }, {}, ["info"]],
])("with %s, a new term bars nothing", async (_, settings, server, facts, levels) => {
  const { open, failOver, meta } = await setUp(settings, server);
  const { events } = await open({ reserveMs: 1000 });
  failOver(facts);
  await pass(1000);
  expect(meta()).toMatchObject({ floor: -1, term: { id: "2", takeover: null } });
  expect(events.slice(1).map(({ level }) => level)).toEqual(levels);
});

test("replicas do not excuse the restart of a server that does not sync", async () => {
  const { open, loseAll } = await setUp({ replicas: 1 });
  loseAll({ volatile: true });
  await expect(open({ timeoutMs: 0 })).rejects.toEqual(refusal("NODES_EXHAUSTED", /has failed over or restarted/));
});

test("--replicas reaches a running generator at its next write, and can be lowered without them", async () => {
  const { open, initWith, shared } = await setUp();
  await open();
  await initWith({ replicas: 2 });
  await pass(3000);
  expect(shared.replicasAsked.at(-1)).toBe(2);
  await initWith({ replicas: 0 });
  expect(shared.replicasAsked.at(-1)).toBeUndefined();
});

test("a failover from before --failover lossless was set is not excused by it", async () => {
  const { loseAll, initWith, meta } = await setUp();
  loseAll();
  await initWith({ failover: "lossless" });
  expect(meta().floor).toBe(tickOf(T) + 302_000);
});

describe("a namespace whose record has no optional field", () => {
  async function released() {
    const it = await setUp();
    const { term, spare, spareFloor, takeoverMarginMs, ...meta } = it.meta();
    it.overwrite("default/meta", JSON.stringify(meta));
    return it;
  }

  test("gets its first term from the first client, which bars nothing", async () => {
    const { open, meta } = await released();
    expect((await open()).types()).toEqual(["claimed"]);
    expect(meta()).toMatchObject({ floor: -1, term: { id: "1", number: 1 } });
  });

  test("is taken over by a running client when a failover loses that very record", async () => {
    const { open, backUp, failOver, meta } = await released();
    const restore = backUp();
    const { types } = await open();
    restore();
    failOver();
    await pass(3000);
    expect(meta().floor).toBeGreaterThan(tickOf(T) + 315_000);
    expect(types()).toEqual(["claimed", "takeover"]);
  });
});

describe("a fence", () => {
  test("bars the spare nodes for the margin and a second", async () => {
    const { fence, start } = await setUp();
    expect(await fence()).toMatchObject({ waitMs: 360_001, spare: { waitMs: 61_001 } });
    expect((await start()).waitedMs).toBe(61_001);
  });

  test("bars in full one that it finds leased", async () => {
    const { fence, open, record, meta, initWith } = await setUp({ spare: 0 });
    await open({ node: 1007 });
    await initWith({ spare: 8 });
    await fence();
    expect(meta().spareFloor).toBeLessThan(meta().floor);
    expect(record(1007).frontier).toBe(meta().floor);
  });

  test("whose writer copied their floor unread bars them in full", async () => {
    const { fence, open, meta, overwrite } = await setUp();
    await fence();
    overwrite("default/meta", JSON.stringify({ ...meta(), spareFloorFor: meta().nonce, nonce: "theirs" }));
    await pass(62_000);
    await expect(open({ timeoutMs: 0 })).rejects.toEqual(refusal("NODES_EXHAUSTED", /fenced for another 5 min/));
  });

  test("keeps its short bar through a later init, unless that changes which nodes are spare", async () => {
    const { fence, initWith, meta } = await setUp();
    await fence();
    expect((await initWith({ takeoverMarginMs: 5 })).settings.spareFloor).toBe(new Date(T + 61_001).toISOString());
    await initWith({ spare: 9 });
    expect(meta().spareFloor).toBe(meta().floor);
  });
});

describe("a backfill whose entry a failover lost", () => {
  const JOB = { from: "2021-01-01", to: "2021-01-02" };
  const OTHER_JOB = { from: "2021-02-01", to: "2021-02-02" };

  test("puts it back when it confirms, so that a later one takes another node", async () => {
    const { store, loseAll, resume } = await setUp();
    vi.useRealTimers();
    const backfill = await openBackfill({ store, name: "a", ...JOB });
    loseAll();
    await backfill.confirm();
    await resume(0n);
    expect((await openBackfill({ store, name: "b", ...JOB })).status().node).toBe(1009);
  });

  test("puts it back beside runs on other ticks or another node, and only once", async () => {
    const { store, backUp, failOver, shared, resume } = await setUp();
    vi.useRealTimers();
    await openBackfill({ store, name: "another-node", ...JOB });
    const restore = backUp();
    const backfill = await openBackfill({ store, name: "a", ...JOB });
    restore();
    failOver();
    await resume(0n);
    for (const name of ["other-ticks", "and-on-our-node"]) await openBackfill({ store, name, ...OTHER_JOB });
    await backfill.confirm();
    await backfill.confirm();
    expect(JSON.parse(shared.data.get("default/backfill")).backfills).toHaveLength(4);
  });

  test("fails to confirm once a run on other ticks has its name", async () => {
    const { store, loseAll, resume } = await setUp();
    vi.useRealTimers();
    const backfill = await openBackfill({ store, name: "a", ...JOB });
    loseAll();
    await resume(0n);
    await openBackfill({ store, name: "a", ...OTHER_JOB });
    await expect(backfill.confirm()).rejects.toEqual(refusal("STORE_FORGOT", /gave its name/));
  });

  test.each(["a", "b"])("fails to confirm once a run named %s has its ticks, and close() says so", async (name) => {
    const { store, loseAll, resume } = await setUp();
    vi.useRealTimers();
    const onEvent = vi.fn();
    const backfill = await openBackfill({ store, name: "a", ...JOB, onEvent });
    loseAll();
    await resume(0n);
    await openBackfill({ store, name, ...JOB });
    await expect(backfill.confirm()).rejects.toEqual(refusal("STORE_FORGOT", /discard this run's/));
    backfill.at(JOB.from);
    await backfill.close();
    expect(alarms(onEvent.mock.calls.flat())).toMatchObject([{ type: "unconfirmed" }]);
  });
});

describe("doctor says what a failover would cost", () => {
  test.each([
    [{}, /^ok failover: It repeats no Snowflake ID.*wait 3 s and get no lease for 5 min/m],
    [{ spare: 0 }, /^warn failover: .*new ones wait 5 min/m],
    [{ replicas: 1 }, /^ok failover: It costs nothing if a replica/m],
    [{ failover: "lossless" }, /^ok failover: It costs nothing/m],
  ])("with %o", async (settings, line) => {
    expect(await (await setUp(settings)).doctor()).toMatch(line);
  });

  test("where the term cannot be read", async () => {
    const { doctor } = await setUp();
    expect(await doctor({ term: async () => undefined })).toMatch(
      /^warn failover: The server shows no sign of a failover/m,
    );
  });

  test("and shows a failover that nobody has noticed, then the bar, and a spare node that is leased", async () => {
    const { open, failOver, doctor, initWith } = await setUp({ spare: 0 });
    await open({ node: 1007 });
    await initWith({ spare: 8 });
    failOver();
    expect(await doctor()).toMatch(/^warn term: .*no client has noticed/m);
    await pass(3000);
    expect(await doctor()).toMatch(/^ok term: .*term 2 began. New generators get IDs from .*, and leases from/m);
    expect(await doctor()).toMatch(/^warn failover: Node 1007 has a lease, but is set aside/m);
  });
});
