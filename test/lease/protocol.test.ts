import { afterEach, describe, expect, test, vi } from "vitest";
import { fenceNodes } from "../../src/admin/fence-nodes.ts";
import { systemRuntime } from "../../src/core/runtime.ts";
import { defineLayout, layouts, openGenerator } from "../../src/index.ts";
import { resolveLayout } from "../../src/layout/presets.ts";
import { runSync } from "../../src/records/run.ts";
import { refusal } from "../support/errors.ts";
import { after, down, hang } from "../support/fake-store.ts";
import { fleet, ofType, T, tickOf, withNodes } from "../support/fleet.ts";
import { pass } from "../support/time.ts";

const oneNode = { layout: withNodes(0), reserveMs: 1000 };
const forgot = (events) => ofType(events, "store-forgot");

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

describe("a namespace", () => {
  test("that is absent from a network store is refused, and nothing is written", async () => {
    const { open, shared } = fleet();
    await expect(open({ create: undefined })).rejects.toThrow(refusal("NOT_INITIALIZED", /graupel init/));
    expect(shared.data.list("")).toEqual([]);
  });

  test("gives its layout to a client that names none, and refuses another, showing both", async () => {
    const { open } = fleet();
    await open({ layout: "twitter" });
    expect((await open()).ids.layout.fields).toEqual(layouts.twitter.fields);
    const layout = defineLayout({ epoch: "2011-01-01", fields: layouts.twitter.fields });
    await expect(open({ layout })).rejects.toThrow(refusal("LAYOUT_MISMATCH", /2010-11-04.*2011-01-01/));
  });

  test("keeps its top nodes for backfill", async () => {
    const { open } = fleet();
    expect((await open({ node: 999 })).ids.status().node).toBe(999);
    await expect(open({ node: 1008 })).rejects.toThrow(refusal("INVALID_NODE", /0 to 1007/));
  });

  test("that lost only its meta is not made anew", async () => {
    const { open, overwrite } = fleet();
    overwrite("default/node/3", "{}");
    await expect(open()).rejects.toThrow(refusal("STORE_DAMAGED", /meta.*missing/));
  });

  test.each([
    ["default/meta", () => "{", "STORE_DAMAGED"],
    ["default/meta", (text) => text.replace('"sequence"', '"other"'), "STORE_DAMAGED"],
    ["default/meta", (text) => text.replace('"last":0', '"last":9'), "STORE_DAMAGED"],
    ["default/meta", (text) => text.replace('"v":1', '"v":2'), "STORE_TOO_NEW"],
    ["default/node/0", () => "null", "STORE_DAMAGED"],
    ["default/node/0", (text) => text.replace(/"frontier":-?\d+/, '"frontier":"5"'), "STORE_DAMAGED"],
    ["default/node/0", (text) => text.replace('"v":1', '"v":2'), "STORE_TOO_NEW"],
  ])("with a bad %s is refused, and the record is left as it is (%#)", async (key, spoil, code) => {
    const { open, overwrite, shared } = fleet(oneNode);
    await (await open()).ids.close();
    const spoilt = spoil(shared.data.get(key));
    overwrite(key, spoilt);
    await expect(open()).rejects.toThrow(refusal(code, new RegExp(key)));
    expect(shared.data.get(key)).toBe(spoilt);
  });
});

describe("a claim", () => {
  test.each([
    ["in a large pool", {}, {}, 4],
    ["in a small pool", { layout: withNodes(6) }, {}, 4],
    ["on a store that cannot guard", {}, undefined, 5],
  ])("%s takes at most 5 store calls, and minting takes none", async (_, options, server, most) => {
    const { open } = fleet(options, server);
    await open({ onDemand: true });
    const { ids, calls, events } = await open();
    expect(calls.splice(0).length).toBeLessThanOrEqual(most);
    ids.nextMany(5000);
    expect(calls).toEqual([]);
    expect(events[0]).toMatchObject({ type: "claimed", node: ids.status().node });
  });

  test("in a large pool lists no nodes", async () => {
    const { open } = fleet({}, {});
    await open({ onDemand: true });
    expect((await open()).calls).not.toContain("list");
  });

  test.each([
    ["default", 0, 0],
    ["default", 0.5, 500],
    ["default", 0.9999, 999],
    [withNodes(4), 0.5, 7],
    [withNodes(4), 0.9999, 13],
  ])("picks evenly among the free nodes, and favours none that was used before (%#)", async (layout, draw, node) => {
    const { open } = fleet({ layout });
    await (await open({ node: 3 })).ids.close();
    await pass(1);
    vi.spyOn(Math, "random").mockReturnValue(draw);
    expect((await open()).ids.status().node).toBe(node);
  });

  test.each([
    ["is held", 0],
    ["has just expired", 2000],
  ])("whose first pick %s lists the pool, and takes another", async (_, ms) => {
    const { open } = fleet({ reserveMs: 1000 }, {});
    (await open({ node: 0 })).faults.all = down;
    await pass(ms);
    vi.spyOn(Math, "random").mockReturnValue(0);
    const { ids, calls } = await open();
    expect(ids.status().node).toBe(1);
    expect(calls).toContain("list");
    expect(calls.length).toBeLessThanOrEqual(5);
  });

  test("by 20 at once on 4 nodes has 4 winners, and the rest wait their turn", async () => {
    const { open } = fleet({ layout: withNodes(2) });
    const opened = [];
    const onEvent = vi.fn();
    const all = Promise.all(Array.from({ length: 20 }, () => open({ onEvent }).then((client) => opened.push(client))));
    await pass(100);
    expect(opened.map(({ ids }) => ids.status().node).sort()).toEqual([0, 1, 2, 3]);
    expect(onEvent).toHaveBeenCalledWith(expect.objectContaining({ type: "nodes-low", free: 0, total: 4 }));
    const minted = new Set();
    while (minted.size < 20) {
      for (const { ids } of opened.splice(0)) {
        expect(minted.size + 1).toBe(minted.add(ids.next()).size);
        await ids.close();
      }
      await pass(1000);
    }
    await all;
  });

  test("by 1,000 at once gives 1,000 nodes in under 6,000 swaps", async () => {
    const { open, link } = fleet();
    await (await open()).ids.close();
    await pass(1);
    const over = link();
    const clients = await Promise.all(Array.from({ length: 1000 }, () => open({}, over)));
    expect(new Set(clients.map(({ ids }) => ids.status().node)).size).toBe(1000);
    expect(over.calls.filter((name) => name === "swap").length).toBeLessThan(6000);
  });

  test("with no node free says, after timeoutMs, when one will be", async () => {
    const { open, link } = fleet({ ...oneNode, reserveMs: 30_000 });
    (await open()).faults.all = down;
    const second = open({ timeoutMs: 2000 }, link()).catch((error) => error);
    await pass(2100);
    expect(await second).toMatchObject({
      code: "NODES_EXHAUSTED",
      retryable: true,
      message: expect.stringMatching(/frees up in 28 s/),
    });
    expect((await second).retryAfterMs).toBeCloseTo(28_001, -1);
  });

  test("that is partly pinned stays within its fields", async () => {
    const { open } = fleet({ layout: "twitter", timeoutMs: 0 });
    const clients = await Promise.all(Array.from({ length: 31 }, () => open({ node: { worker: 20 } })));
    const fields = clients.map(({ ids }) => ids.layout.decode(ids.next()).fields);
    expect(new Set(fields.map(({ worker }) => worker))).toEqual(new Set([20]));
    expect(new Set(fields.map(({ datacenter }) => datacenter)).size).toBe(31);
    // Datacenter 31's worker 20 is kept for backfill.
    await expect(open({ node: { worker: 20 } })).rejects.toThrow(refusal("NODES_EXHAUSTED", /All 31/));
  });

  test("takes a node that has just expired after the closed, the long expired and the unused", async () => {
    const { open } = fleet({ layout: withNodes(2), reserveMs: 1000 });
    (await open({ node: 3 })).faults.all = down;
    await pass(400_000);
    (await open({ node: 0 })).faults.all = down;
    await (await open({ node: 2 })).ids.close();
    await pass(2000);
    const taken = [];
    while (taken.length < 4) taken.push((await open()).ids.status().node);
    expect(taken.indexOf(0)).toBe(3);
  });

  test("after each of 20 crashes finds one of 4 nodes", async () => {
    const { open } = fleet({ layout: withNodes(2), reserveMs: 1000, timeoutMs: 0 });
    const minted = new Set();
    for (let round = 0; round < 20; round++) {
      const { ids, faults } = await open();
      minted.add(ids.next());
      faults.all = hang;
      await pass(1001);
    }
    expect(minted.size).toBe(20);
  });

  test("by a successor whose clock is behind waits, and starts above the crashed holder's frontier", async () => {
    const { open } = fleet(oneNode);
    const crashed = await open({ clock: () => Date.now() + 2000 });
    const last = crashed.ids.next();
    crashed.faults.all = hang;
    const first = open({ clock: () => Date.now() + 1000 }).then(({ ids }) => [Date.now() - T, ids.next()]);
    await pass(3000);
    const [waitedMs, id] = await first;
    expect([waitedMs > 2000, id > last]).toEqual([true, true]);
  });

  test("that is aborted ends at once, and hands back a swap that had landed", async () => {
    const { open, link, record } = fleet(oneNode);
    await (await open()).ids.close();
    await pass(1);
    const [over, controller] = [link(), new AbortController()];
    let landed;
    over.faults.swap = (send) => {
      landed = send() && record(0);
      over.faults.swap = undefined;
      controller.abort();
      return hang();
    };
    await expect(open({ signal: controller.signal }, over)).rejects.toThrow(refusal("ABORTED"));
    await pass(0);
    expect(landed.state).toBe("held");
    expect(record(0)).toMatchObject({ state: "closed", grant: landed.grant });
    expect(vi.getTimerCount()).toBe(0);
  });

  test("on a store that is down or hangs fails within the deadline", async () => {
    const { open, link } = fleet({ timeoutMs: 2000 });
    for (const fault of [down, hang]) {
      const over = link();
      over.faults.all = fault;
      const opening = open({}, over).catch((error) => error.code);
      await pass(2000);
      expect(await opening).toBe("STORE_UNAVAILABLE");
    }
  });
});

describe("the reserve", () => {
  test.each([
    [{}, 300_000],
    [{ node: 5 }, 30_000],
  ])("of %o starts at 30 s and ends at %i ms", async (options, endMs) => {
    const { ids } = await fleet().open(options);
    expect(ids.status().grantLeftMs).toBe(30_001);
    await pass(600_000);
    expect(ids.status().grantLeftMs).toBeGreaterThanOrEqual(0.9 * endMs);
    expect(ids.status().grantLeftMs).toBeLessThanOrEqual(endMs + 1);
  });

  test("may not pass the namespace's limit", async () => {
    const { open } = fleet();
    await open();
    await expect(open({ reserveMs: 300_001 })).rejects.toThrow(refusal("INVALID_ARGUMENT", /at most 300000/));
  });

  test.each([down, hang])("carries a generator through an outage, and it is back within 5 s (%o)", async (fault) => {
    const { ids, faults, types } = await fleet().open({ reserveMs: 30_000 });
    await pass(10_000);
    faults.all = fault;
    await pass(27_000);
    ids.next();
    await pass(3001);
    expect(() => ids.next()).toThrow(refusal("GRANT_EXPIRED", /last attempt failed: The store/));
    await pass(60_000);
    faults.all = undefined;
    await pass(4999);
    expect(ids.next()).toBeGreaterThan(0n);
    expect(new Set(types())).toEqual(new Set(["claimed", "renewal-failed"]));
  });

  test("that ran out while all timers were frozen is renewed before any ID", async () => {
    const { open, record } = fleet(oneNode);
    const { ids } = await open();
    vi.setSystemTime(T + 3_600_000);
    expect(() => ids.next()).toThrow(refusal("GRANT_EXPIRED"));
    const id = ids.nextAsync();
    await pass(5);
    expect(ids.layout.decode(await id).fields.time).toBeLessThanOrEqual(record(0).frontier);
  });

  test("is never lowered by a renewal after the clock stepped back", async () => {
    const { open, record } = fleet(oneNode);
    const { ids } = await open();
    vi.setSystemTime(T - 900);
    await pass(200);
    expect([ids.status().renewals > 0, record(0).frontier]).toEqual([true, tickOf(T) + 1000]);
  });
});

describe("a write whose outcome is unknown", () => {
  const faultsOnce = {
    "landed, and its reply was lost": (send) => {
      send();
      return down();
    },
    "landed, and a resend was refused": (send) => send() && send(),
    "lands after its deadline": (send) => new Promise(() => setTimeout(send, 3550)),
    "never lands": hang,
  };

  test.each(Object.keys(faultsOnce))("and %s is settled with no alarm and no second node", async (name) => {
    const { open, link, shared } = fleet({ reserveMs: 30_000 });
    await open({ onDemand: true, reserveMs: undefined });
    const over = link();
    const arm = () => {
      over.faults.swap = (send) => {
        over.faults.swap = undefined;
        return faultsOnce[name](send);
      };
    };
    arm();
    const opening = open({}, over);
    await pass(31_000);
    const { ids, types } = await opening;
    arm();
    await pass(15_000);
    expect(ids.status().grantLeftMs).toBeGreaterThan(26_000);
    expect(types().filter((type) => type !== "renewal-failed")).toEqual(["claimed"]);
    expect(shared.data.list("default/node/")).toHaveLength(1);
  });

  test("grants nothing, even if it landed", async () => {
    const { open, record } = fleet(oneNode);
    const { ids, faults } = await open();
    faults.swap = faultsOnce["landed, and its reply was lost"];
    await pass(1001);
    expect(record(0).frontier).toBeGreaterThan(tickOf(Date.now()));
    expect(() => ids.next()).toThrow(refusal("GRANT_EXPIRED"));
  });
});

describe("a holder that is cut off", () => {
  test("mints nothing past its frontier, and never touches its successor's record", async () => {
    const { open, record } = fleet(oneNode);
    const a = await open({ spread: false });
    a.faults.all = down;
    await pass(1000);
    const last = a.ids.nextMany(4096).at(-1);
    expect(() => a.ids.next()).toThrow(refusal("GRANT_EXPIRED"));
    await pass(1);
    const b = await open();
    expect(b.ids.next()).toBeGreaterThan(last);

    const { grant } = record(0);
    a.faults.all = undefined;
    await pass(3000);
    expect(() => a.ids.next()).toThrow(refusal("GRANT_EXPIRED", /is held/));
    await a.ids.close();
    expect(record(0)).toMatchObject({ grant, state: "held" });
    expect([a.types().includes("lost"), a.types().includes("store-forgot"), b.types()]).toEqual([
      true,
      false,
      ["claimed"],
    ]);
  });

  test("moves to a lower node on a later tick, so that its IDs still rise", async () => {
    const { open } = fleet({ layout: withNodes(1), reserveMs: 1000 });
    const blocker = await open({ node: 0 });
    const a = await open({ clock: () => T });
    await blocker.ids.close();
    const last = a.ids.next();
    await open({ node: 1, clock: () => T + 5000 });
    await pass(100);
    expect(a.ids.layout.decode(a.ids.next())).toMatchObject({ node: 0, time: new Date(T + 1) });
    expect([a.ids.layout.decode(last).node, a.ids.status().claims]).toEqual([1, 2]);
  });
});

test("a store that refuses a swap, yet shows the value expected, fails the renewal and costs no node", async () => {
  const { faults, types } = await fleet(oneNode).open();
  faults.swap = () => false;
  await pass(100);
  faults.swap = undefined;
  await pass(1000);
  expect(types()).toEqual(["claimed", "renewal-failed"]);
});

test("the claim that leaves a fifth of the nodes free, or fewer, says how many", async () => {
  const { open } = fleet({ layout: withNodes(4) });
  const warnings = [];
  for (let count = 0; count < 13; count++) warnings.push(...(await open()).events.slice(1));
  expect(warnings).toMatchObject([2, 1].map((free) => ({ type: "nodes-low", level: "warn", free, total: 14 })));
});

describe("closing", () => {
  test.each(["get", "list"])("while a lost node's replacement waits for a %s starts no claim", async (call) => {
    const { open, overwrite, record } = fleet(oneNode);
    const { ids, faults } = await open();
    const taken = { ...record(0), state: "closed", from: 1, frontier: 0, rev: 9, nonce: "other" };
    overwrite("default/node/0", JSON.stringify(taken));
    faults[call] = (send) => {
      void ids.close();
      return send();
    };
    await pass(100);
    expect(record(0)).toEqual(taken);
  });

  test("lowers the frontier to the highest tick used, or to below the grant", async () => {
    const { open, record } = fleet({ ...oneNode, reserveMs: 30_000 });
    const first = await open();
    first.ids.next();
    await pass(50);
    first.calls.length = 0;
    await Promise.all([first.ids.close(), first.ids[Symbol.asyncDispose]()]);
    expect(record(0)).toMatchObject({ state: "closed", frontier: tickOf(T) });
    expect(first.calls.filter((name) => name === "swap")).toHaveLength(1);
    await (await open()).ids.close();
    expect(record(0)).toMatchObject({ state: "closed", from: tickOf(T) + 1, frontier: tickOf(T) });
    expect(() => first.ids.next()).toThrow(refusal("CLOSED"));
    expect([first.calls.includes("close"), vi.getTimerCount()]).toEqual([false, 0]);
  });

  test("after a change of generation keeps the highest tick, not the last", async () => {
    const layout = defineLayout({ epoch: "2020-01-01", fields: { time: 41, generation: 1, sequence: 12 } });
    const { open, record } = fleet({ layout });
    const { ids } = await open();
    ids.next();
    vi.setSystemTime(T - 5000);
    ids.next();
    await ids.close();
    expect(record(0).frontier).toBe(tickOf(T));
  });

  test("waits for a renewal in flight", async () => {
    const { open, record } = fleet(oneNode);
    const { ids, faults } = await open();
    const written = [];
    faults.swap = (send) => after(200)(() => send() && written.push(record(0).state) > 0);
    await pass(150);
    const closing = ids.close();
    await pass(1000);
    await closing;
    expect(written).toEqual(["held", "closed"]);
  });

  test.each([
    ["the store wiped", 0, /has lost namespace/],
    ["its record gone", 1, /is missing/],
    ["its record older", 2, /is older/],
  ])("that finds %s raises the alarm", async (_, backup, message) => {
    const { open, backUp } = fleet(oneNode);
    const restores = [backUp()];
    await open({ onDemand: true, reserveMs: undefined });
    restores.push(backUp());
    const { ids, events } = await open();
    restores.push(backUp());
    await pass(300);
    restores[backup]();
    await ids.close();
    expect(forgot(events)).toMatchObject([{ level: "alarm", message: expect.stringMatching(message) }]);
  });

  test("that finds a successor on the ticks that it handed back says nothing", async () => {
    const { open } = fleet(oneNode);
    const { ids, faults, types } = await open();
    await pass(5);
    faults.swap = async (send) => send() && (await open()) && send();
    await ids.close();
    expect(types()).toEqual(["claimed"]);
  });

  test("with the store down resolves, and says so", async () => {
    const { ids, faults, events } = await fleet().open();
    faults.all = down;
    await ids.close();
    expect(JSON.parse(JSON.stringify(events.at(-1)))).toMatchObject({
      type: "close-failed",
      error: { code: "STORE_UNAVAILABLE" },
    });
  });
});

describe("a store that forgot", () => {
  test("everything raises the alarm and is not set up again, while the grant runs out", async () => {
    const { open, backUp, shared } = fleet(oneNode);
    const flush = backUp();
    const { ids, events } = await open();
    flush();
    await pass(200);
    expect(forgot(events)).toMatchObject([{ level: "alarm", grantDropped: false }]);
    ids.next();
    await pass(1000);
    expect(() => ids.next()).toThrow(refusal("GRANT_EXPIRED", /has lost namespace/));
    expect(shared.data.list("")).toEqual([]);
  });

  test("our renewals raises the alarm", async () => {
    const { open, backUp } = fleet(oneNode);
    const { events } = await open();
    const restore = backUp();
    await pass(300);
    restore();
    await pass(100);
    expect(forgot(events)).toMatchObject([
      { level: "alarm", grantDropped: false, message: expect.stringMatching(/older/) },
    ]);
  });

  test("and gave our ticks to another makes us drop the grant at once", async () => {
    const { open, backUp } = fleet(oneNode);
    const flush = backUp();
    const { ids, events } = await open({ clock: () => T });
    ids.next();
    flush();
    await open();
    await pass(100);
    expect(forgot(events)).toMatchObject([{ grantDropped: true }]);
    expect(() => ids.next()).toThrow(refusal("GRANT_EXPIRED"));
  });

  test("and gave just our last tick to another raises one alarm, and makes us drop the grant", async () => {
    const { open, overwrite, record } = fleet(oneNode);
    const { events } = await open();
    const ours = record(0);
    overwrite("default/node/0", JSON.stringify({ ...ours, from: ours.frontier, grant: "other", nonce: "other" }));
    await pass(100);
    expect(forgot(events)).toMatchObject([{ grantDropped: true }]);
  });

  test("our claim, and shows another's of the same revision, raises the alarm", async () => {
    const { open, overwrite, record } = fleet(oneNode);
    const { events } = await open();
    const ours = record(0);
    const later = ours.frontier + 1;
    overwrite("default/node/0", JSON.stringify({ ...ours, from: later, frontier: later, nonce: "other" }));
    await pass(100);
    expect(forgot(events)).toMatchObject([{ level: "alarm", grantDropped: false }]);
  });

  function fenceNow(shared) {
    const request = { namespace: "default", timeline: resolveLayout(oneNode.layout), latestClockMs: Date.now() };
    return runSync(fenceNodes(request, systemRuntime), shared.data).floor;
  }

  test("is fenced so that a restored holder cannot renew across forgotten grants", async () => {
    const { open, backUp, shared, record } = fleet(oneNode);
    const a = await open();
    a.faults.all = down;
    const restore = backUp();
    await pass(1001);
    (await open()).faults.all = down;
    restore();
    const floor = fenceNow(shared);
    a.faults.all = undefined;
    await pass(2000);
    expect(() => a.ids.next()).toThrow(refusal("GRANT_EXPIRED", /fenced/));
    await pass(300_000);
    a.ids.next();
    expect([floor, record(0).from]).toEqual([tickOf(T + 1001) + 300_000, floor + 1]);
  });

  test("is fenced so that a claim sent before, on a node with no record, grants nothing", async () => {
    const { open, link, shared } = fleet(oneNode);
    const over = link();
    let swaps = 0;
    over.faults.swap = (send) => {
      if (++swaps === 2) fenceNow(shared);
      return send();
    };
    const opening = open({ timeoutMs: 1000 }, over).catch((error) => error);
    await pass(1100);
    expect(await opening).toEqual(refusal("NODES_EXHAUSTED", /fenced/));
  });
});

describe("a wrong clock", () => {
  // The store rounds its reading down, so a host that is ahead has a millisecond more.
  test.each([10_002, -10_001])("that is %i ms off cannot claim, and the error shows both clocks", async (skewMs) => {
    const { open, shared } = fleet();
    shared.now = () => Date.now() - skewMs;
    const both = new RegExp(`22:13:20.000Z.*${new Date(T - skewMs).toISOString()}`);
    await expect(open()).rejects.toThrow(refusal("CLOCK_SKEW", both));
    expect((await open({ maxSkewMs: 10_001 })).types()).toEqual(["claimed"]);
    expect((await open({ clock: () => T })).types()).toEqual(["claimed"]);
  });

  test("that jumps a year ahead burns no node, and the generator goes on when it is put right", async () => {
    const { open, shared, record } = fleet({ ...oneNode, reserveMs: 30_000 });
    const { ids } = await open();
    const start = performance.now();
    shared.now = () => T + performance.now() - start;
    vi.setSystemTime(T + 365 * 86_400_000);
    await pass(5000);
    expect(() => ids.next()).toThrow(refusal("GRANT_EXPIRED", /365 days apart/));
    expect(record(0).frontier).toBe(tickOf(T) + 30_000);
    vi.setSystemTime(T + 5000);
    expect(ids.layout.decode(ids.next()).time.getTime()).toBe(T + 5000);
  });

  test("is compared with the store's again before each claim", async () => {
    const { open, shared, overwrite, record } = fleet(oneNode);
    const { events } = await open();
    shared.now = () => T + 60_000;
    overwrite("default/node/0", JSON.stringify({ ...record(0), from: 1, frontier: 0, rev: 9, nonce: "other" }));
    await pass(100);
    expect(events.at(-1)).toMatchObject({ type: "renewal-failed", error: { code: "CLOCK_SKEW" } });
  });

  test("that is off cannot open a generator on demand", async () => {
    const { open, shared } = fleet();
    shared.now = () => T + 60_000;
    await expect(open({ onDemand: true })).rejects.toEqual(refusal("CLOCK_SKEW"));
  });

  test("on the store, that is ahead, stops no running generator", async () => {
    const { open, shared } = fleet(oneNode);
    const { ids, types } = await open();
    shared.now = () => Date.now() + 86_400_000;
    await pass(62_000);
    expect(ids.layout.decode(ids.next()).time.getTime()).toBe(Date.now());
    expect(types()).toEqual(["claimed", "clock-skew"]);
  });
});

test.each([
  [{ store: undefined }, "INVALID_ARGUMENT", /environment variable/],
  [{ store: { query() {} } }, "INVALID_ARGUMENT", /adapter/],
  [{ store: "localhost:5432" }, "INVALID_URL", /./],
  [{ namespace: "a/b" }, "INVALID_ARGUMENT", /namespace/],
  [{ namespace: "a..b" }, "INVALID_ARGUMENT", /namespace/],
  [{ reserveMS: 5 }, "INVALID_ARGUMENT", /reserveMS/],
  [{ reserveMs: 0 }, "INVALID_ARGUMENT", /1 to 86400000/],
  [{ timeoutMs: "5" }, "INVALID_ARGUMENT", /timeoutMs/],
  [{ create: 1 }, "INVALID_ARGUMENT", /create/],
  [{ signal: {} }, "INVALID_ARGUMENT", /AbortSignal/],
  [{ node: Number.NaN }, "INVALID_NODE", /NaN/],
  [{ layout: "twitter", node: { datacenter: undefined } }, "INVALID_NODE", /undefined/],
  [{ layout: "baidu" }, "TIME_OUT_OF_RANGE", /2024-11-20/],
])("openGenerator refuses %o", async (options, code, message) => {
  await expect(openGenerator({ store: "memory:", ...options })).rejects.toThrow(refusal(code, message));
});

test("a URL passed in place of the options is refused without being shown", async () => {
  const error = await openGenerator("postgres://app:hunter2@db/app").catch((thrown) => thrown);
  expect([error.code, error.message.includes("hunter2")]).toEqual(["INVALID_ARGUMENT", false]);
});
