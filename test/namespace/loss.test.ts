// A loss that can be seen is a takeover, whoever sees it. Unless a test says so, the server gives no sign of it.
import { afterEach, describe, expect, test, vi } from "vitest";
import { resolveLayout } from "../../src/layout/presets.ts";
import { refusal } from "../support/errors.ts";
import { down, hang } from "../support/fake-store.ts";
import { alarms, ofType, T, tickOf, withNodes } from "../support/fleet.ts";
import { STORES, setUp } from "../support/namespace.ts";
import { pass } from "../support/time.ts";

afterEach(() => {
  vi.useRealTimers();
});

const NOW = tickOf(T);
const BARRED = refusal("NODES_EXHAUSTED", /has been restored, copied or emptied/);
const TAKEN_OVER = { term: { number: 2, takeover: { cause: "restore" } }, counters: { halted: true, takeovers: 1 } };
const UNTOUCHED = { floor: -1, term: { number: 1, takeover: null } };

describe.each(STORES)("on a store that %s", (_, server) => {
  /** Each prepares a loss while node 3 is held, and returns how to bring it about. */
  const LOSSES = {
    "is gone": ({ restore }) => restore,
    "is older": ({ backUp }) => backUp(),
    "lies under another that ends lower":
      ({ restore, open }) =>
      async () => {
        restore();
        for (let run = 0; run < 3; run++) await (await open({ node: 3 })).ids.close();
      },
    "went with a namespace that init has made anew":
      ({ wipe, initWith }) =>
      () => {
        wipe();
        return initWith({});
      },
  };

  test.each(Object.keys(LOSSES))("a holder whose record %s takes over, and keeps its node", async (name) => {
    const it = await setUp({}, server);
    const { ids, events } = await it.open({ node: 3 });
    const { grant } = it.record(3);
    const lose = LOSSES[name](it);
    await pass(3000);
    await lose();
    await pass(2000);
    expect(it.meta()).toMatchObject(TAKEN_OVER);
    expect(it.record(3)).toMatchObject({ state: "held", grant });
    expect(ids.layout.decode(ids.next()).node).toBe(3);
    expect(ofType(events, "takeover")).toMatchObject([{ level: "alarm", lossless: false }]);
    await expect(it.open({ node: 4, timeoutMs: 0 })).rejects.toEqual(BARRED);
  });

  test("one holder's takeover bars the ticks of another who is cut off", async () => {
    const { open, restore, start, record } = await setUp({ maxReserveMs: 10_000 }, server);
    await open({ node: 3 });
    (await open({ node: 4 })).faults.all = down;
    const { frontier } = record(4);
    restore();
    await pass(2000);
    await start({ node: 4 });
    expect(record(4).from).toBeGreaterThan(frontier);
  });

  test("a generator on demand whose last short grant is gone takes over, and waits 3 s", async () => {
    const { open, restore, meta } = await setUp({}, server);
    const { ids, events } = await open({ onDemand: true });
    await ids.nextAsync();
    restore();
    await pass(2100);
    const id = ids.nextAsync();
    await pass(3100);
    expect(meta()).toMatchObject(TAKEN_OVER);
    expect(ids.layout.decode(await id).time.getTime()).toBeGreaterThan(T + 2100 + 3000);
    expect(alarms(events)).toMatchObject([{ type: "takeover" }]);
  });

  test("a namespace of another origin is proof for a client that has written nothing", async () => {
    const { open, wipe, initWith, meta } = await setUp({}, server);
    const { ids } = await open({ onDemand: true, timeoutMs: 0 });
    wipe();
    await initWith({ neverUsed: true });
    await expect(ids.nextAsync()).rejects.toEqual(refusal("GRANT_EXPIRED", /has been restored/));
    expect(meta()).toMatchObject(TAKEN_OVER);
  });

  test("a holder never sets up a namespace that is missing, though it was opened with create", async () => {
    const { open, wipe, shared } = await setUp({}, server);
    const { events } = await open({ create: true });
    wipe();
    await pass(10_000);
    expect(shared.data.list("")).toEqual([]);
    expect(alarms(events)).toMatchObject([{ type: "store-forgot", message: expect.stringMatching(/graupel init/) }]);
  });

  describe.each([
    ["nothing", () => undefined],
    ["an older record", (older) => older],
  ])("a stale read that shows %s is no proof", (_, stale) => {
    const readStale = (faults, node, older) => {
      faults.get = (send, key) => (key === `default/node/${node}` ? stale(older) : send());
    };

    test.each([false, true])("for a holder (whose renewal hangs: %s)", async (hangs) => {
      const { open, meta, shared } = await setUp({}, server);
      const { ids, faults, events } = await open({ node: 3 });
      const older = shared.data.get("default/node/3");
      await pass(3000);
      readStale(faults, 3, older);
      const bytes = shared.data.get("default/node/3");
      // Only the swap that would confirm the loss gets an answer.
      if (hangs) faults.swap = (send, _, expected) => (expected === bytes ? hang() : send());
      await pass(8000);
      expect(meta()).toMatchObject(UNTOUCHED);
      expect(alarms(events)).toEqual([]);
      expect(ids.status()).toMatchObject({ ready: true, claims: 1 });
    });

    test("for a generator on demand", async () => {
      const { open, meta, shared } = await setUp({}, server);
      const { ids, faults } = await open({ onDemand: true, timeoutMs: 0 });
      const { node } = ids.layout.decode(await ids.nextAsync());
      const older = shared.data.get(`default/node/${node}`);
      await pass(2100).then(() => ids.nextAsync());
      readStale(faults, node, older);
      await pass(2100);
      await expect(ids.nextAsync()).rejects.toEqual(refusal("GRANT_EXPIRED"));
      expect(meta()).toMatchObject(UNTOUCHED);
    });
  });

  test("a stale read of meta undoes no takeover, and causes none", async () => {
    const { open, restore, meta, shared, initWith } = await setUp({}, server);
    const older = shared.data.get("default/meta");
    const { faults, types } = await open({ node: 3 });
    restore();
    await pass(2000);
    await initWith({ takeoverMarginMs: 1500 });
    let staleReads = 2;
    faults.get = (send, key) => (key === "default/meta" && staleReads-- > 0 ? older : send());
    await pass(4000);
    expect(staleReads).toBeLessThan(0);
    expect(meta()).toMatchObject({ ...TAKEN_OVER, takeoverMarginMs: 1500 });
    expect(types()).not.toContain("lost");
  });

  describe("a proof", () => {
    test("is spent by the first takeover, so that a fleet makes one", async () => {
      const { open, restore, meta } = await setUp({}, server);
      const holders = [];
      for (let node = 0; node < 5; node++) holders.push(await open({ node }));
      holders[0].faults.all = down;
      restore();
      await pass(4000);
      holders[0].faults.all = undefined;
      await pass(4000);
      expect(meta()).toMatchObject(TAKEN_OVER);
      for (const { types } of holders) expect(types()).not.toContain("lost");
    });

    test("is kept until the takeover is written, and nothing is renewed before that", async () => {
      const { open, restore, meta } = await setUp({}, server);
      const { ids, faults } = await open({ node: 3 });
      restore();
      faults.swap = (send, key) => (key === "default/meta" ? down() : send());
      await pass(6000);
      expect(ids.status().renewals).toBe(0);
      faults.swap = undefined;
      await pass(1000);
      expect(meta()).toMatchObject(TAKEN_OVER);
    });

    test.each([
      ["that takeover too", true],
      ["only what came after that takeover", false],
    ])("is found anew when a second restore loses %s", async (_, losesTakeover) => {
      const { open, restore, backUp, meta } = await setUp({}, server);
      await open({ node: 3 });
      restore();
      await pass(2000);
      const [first, again] = [meta(), losesTakeover ? restore : backUp()];
      await pass(3000);
      again();
      await pass(2000);
      expect(meta().term.number).toBe(3);
      expect(meta().floor).toBeGreaterThanOrEqual(first.floor + 3000);
    });
  });

  describe("when the store has lost a raise of maxReserveMs", () => {
    async function raised() {
      const it = await setUp({ maxReserveMs: 30_000 }, server);
      const unaware = await it.open({ node: 1 });
      unaware.faults.all = down;
      await it.initWith({ maxReserveMs: 200_000 });
      const aware = await it.open({ node: 2 });
      (await it.open({ node: 3, reserveMs: 200_000 })).faults.all = down;
      const { frontier } = it.record(3);
      it.restore();
      return { ...it, unaware, aware, frontier };
    }

    test("a client that knew of it bars the longer reach", async () => {
      const { meta, frontier } = await raised();
      await pass(2000);
      expect(meta().maxReserveMs).toBe(200_000);
      expect(meta().floor).toBeGreaterThanOrEqual(frontier);
    });

    test("it lengthens the bar of a takeover that another recorded, and makes no second one", async () => {
      const { meta, frontier, unaware, aware } = await raised();
      [unaware.faults.all, aware.faults.all] = [undefined, down];
      await pass(2000);
      expect(meta().term.number).toBe(2);
      expect(meta().floor).toBeLessThan(frontier);
      aware.faults.all = undefined;
      await pass(2000);
      expect(meta()).toMatchObject({ ...TAKEN_OVER, maxReserveMs: 200_000 });
      expect(meta().floor).toBeGreaterThanOrEqual(frontier);
    });
  });

  describe("where a restore that nobody saw gave one node to two", () => {
    async function twoHolders(withRecord) {
      const it = await setUp({ shape: resolveLayout(withNodes(1)) }, server);
      const first = await it.open({ node: 0 });
      first.ids.next();
      first.faults.all = down;
      it.restore();
      // A run in between makes the second grant start later than the first.
      if (withRecord) await it.open({ node: 0 }).then(({ ids }) => ids.next() && ids.close());
      await pass(1);
      return { ...it, first, second: await it.open({ node: 0 }) };
    }
    const minting = (clients) => clients.filter(({ ids }) => ids.tryNext() !== undefined);

    test.each([false, true])("the forgotten one stops and takes over (a run between: %s)", async (withRecord) => {
      const { first, second, meta } = await twoHolders(withRecord);
      first.faults.all = undefined;
      await pass(4000);
      expect(minting([first, second])).toEqual([second]);
      expect(ofType(first.events, "store-forgot")).toMatchObject([{ grantDropped: true }]);
      expect(meta()).toMatchObject(TAKEN_OVER);
    });

    test.each([0, 1])("only one keeps it through a takeover by a third (first to hear: %i)", async (index) => {
      const { first, second, overwrite, open, shared } = await twoHolders(false);
      const both = [first, second];
      second.faults.all = down;
      await open({ node: 1 });
      const third = JSON.parse(shared.data.get("default/node/1"));
      overwrite("default/node/1", JSON.stringify({ ...third, nonce: "an older write" }));
      await pass(2000);
      both[index].faults.all = undefined;
      await pass(2000);
      both[1 - index].faults.all = undefined;
      await pass(2000);
      expect(minting(both)).toEqual([both[index]]);
      expect(ofType(both[1 - index].events, "store-forgot")).toMatchObject([{ grantDropped: true }]);
    });
  });
});

test("a takeover uses the larger margin that its client knew", async () => {
  const { open, restore, initWith, meta } = await setUp();
  await initWith({ takeoverMarginMs: 9000 });
  await open();
  restore();
  await pass(2000);
  expect(meta().term.takeover.latestTick).toBe(NOW + 2000 + 9000);
});

test("a term whose number has gone back is a takeover, though failovers are lossless", async () => {
  const { open, failOver, restore, meta } = await setUp({ failover: "lossless" });
  failOver();
  const { ids } = await open({ onDemand: true, timeoutMs: 0 });
  expect(meta().term).toMatchObject({ number: 2, takeover: null });
  restore();
  failOver({ id: "1" });
  await expect(ids.nextAsync()).rejects.toEqual(refusal("GRANT_EXPIRED", /has been restored/));
  expect(meta().term).toMatchObject({ number: 3, takeover: { cause: "restore" } });
});

describe("a takeover is dated", () => {
  test.each([
    ["the client's clock, where the server's is slow", -9000, 0],
    ["the server's clock, where that is ahead", 9000, 9000],
  ])("by %s", async (_, serverAheadMs, laterMs) => {
    const { open, loseAll, shared, meta } = await setUp();
    loseAll();
    shared.now = () => Date.now() + serverAheadMs;
    await open({ onDemand: true });
    expect(meta().term.takeover.latestTick).toBe(NOW + laterMs + 2000);
    expect(meta().floor).toBe(NOW + laterMs + 302_000);
  });

  test.each([11_000, -11_000])("by no clocks that are %i ms apart, unless maxSkewMs allows it", async (skewMs) => {
    const { open, loseAll, shared, meta } = await setUp();
    loseAll();
    shared.now = () => Date.now() + skewMs;
    await expect(open({ onDemand: true })).rejects.toEqual(refusal("CLOCK_SKEW", /11 s apart.*cannot be dated/));
    expect(meta()).toMatchObject(UNTOUCHED);
    await open({ onDemand: true, maxSkewMs: 11_000 });
    expect(meta().term.number).toBe(2);
  });

  test("once the clock is right, by a holder that raised the alarm meanwhile", async () => {
    const { open, restore, shared, meta } = await setUp();
    const { events, types } = await open();
    restore();
    shared.now = () => Date.now() - 11_000;
    await pass(5000);
    expect(meta()).toMatchObject(UNTOUCHED);
    expect(alarms(events)).toMatchObject([{ type: "clock-skew", message: expect.stringMatching(/lost writes/) }]);
    shared.now = () => Date.now();
    await pass(1000);
    expect(meta()).toMatchObject(TAKEN_OVER);
    expect(types()).not.toContain("lost");
  });
});

describe.each(STORES.slice(0, 2))("on a store that %s, an identity", (_, server) => {
  describe.each([{}, { replicas: 1 }, { failover: "lossless" }])("that has changed, with %o,", (settings) => {
    test.each(["1", "2"])("is a takeover for a new client (the term's id is %s)", async (id) => {
      const { open, failOver, meta } = await setUp(settings, { ...server, identity: "a" });
      failOver({ id, identity: "b" });
      await expect(open({ timeoutMs: 0 })).rejects.toEqual(BARRED);
      expect(meta()).toMatchObject(TAKEN_OVER);
    });

    test("is one takeover for holders whose records are intact", async () => {
      const { open, shared, meta } = await setUp(settings, { ...server, identity: "a" });
      const holders = [await open(), await open()];
      shared.term.identity = "b";
      await pass(10_000);
      expect(meta()).toMatchObject(TAKEN_OVER);
      for (const { types } of holders) expect(types()).toEqual(["claimed", "takeover"]);
    });
  });

  test.each([
    ["can be read for the first time", undefined, "a"],
    ["can no longer be read", "a", undefined],
  ])("that %s is no loss, and is on record", async (_, before, after) => {
    const { open, shared, meta } = await setUp({}, { ...server, identity: before });
    const { types } = await open();
    shared.term.identity = after;
    await open();
    await pass(3000);
    expect(meta()).toMatchObject({ floor: -1, term: { identity: "a", takeover: null } });
    expect(types()).toEqual(["claimed"]);
  });

  test.each([
    ["a lease", {}],
    ["a short grant", { onDemand: true }],
  ])("that changes while the swap of %s is on its way leaves it unused", async (_, options) => {
    const { open, link, shared } = await setUp({}, { ...server, identity: "a" });
    const over = link();
    over.faults.swap = (send) => {
      shared.term.identity = "b";
      return send();
    };
    const minting = open({ timeoutMs: 0, ...options }, over).then(({ ids }) => ids.nextAsync());
    await expect(minting).rejects.toThrow(/has been restored/);
  });
});

test.each([{ replicas: 1 }, { failover: "lossless" }])("%o does not excuse a record that is gone", async (settings) => {
  const { open, loseAll, meta } = await setUp(settings);
  await open();
  loseAll();
  await pass(2000);
  expect(meta().term.takeover).toMatchObject({ cause: "restore" });
});
