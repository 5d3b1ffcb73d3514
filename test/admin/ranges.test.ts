// Ranges that are reserved and released under a running fleet, on a store that fails, forgets, and fails over.
import { afterEach, describe, expect, test, vi } from "vitest";
import { doctor, init, nodes, reserveNode } from "../../src/admin/index.ts";
import { refusal } from "../support/errors.ts";
import { down } from "../support/fake-store.ts";
import { alarms, fleet, T, tickOf } from "../support/fleet.ts";
import { pass } from "../support/time.ts";

afterEach(() => {
  vi.useRealTimers();
});

const BAR_MS = 303_000;
const timeAt = (ms) => new Date(T + ms).toISOString();

/** A namespace of the nodes 0 to 3, with no spare one. "eu" is to have 2 and 3. */
async function setUp(server = {}, settings = {}) {
  const it = fleet({ create: false }, server ?? undefined);
  const { store } = it.link();
  await init({ store, neverUsed: true, leasable: { first: 0, last: 3 }, ...settings });
  await pass(1000);
  const reserve = (options = {}) => reserveNode({ store, name: "eu", node: 2, last: 3, ...options });
  return {
    ...it,
    store,
    reserve,
    /** Lets time pass until the command has ended. */
    async reserveInTime(options = {}) {
      return (await Promise.all([reserve(options), pass(BAR_MS)]))[0];
    },
    release: (options = {}) => reserveNode({ store, name: "eu", release: true, floor: timeAt(1000), ...options }),
    report: () => nodes({ store }),
    finding: async () => (await doctor({ store })).findings.find(({ subject }) => subject === "reserved nodes"),
    /** A generator that is not pinned, and yet holds this node. */
    async openOn(node, options = {}) {
      const others = [0, 1, 2, 3].filter((other) => other !== node);
      const blockers = await Promise.all(others.map((other) => it.open({ node: other })));
      const holder = await it.open(options);
      await Promise.all(blockers.map(({ ids }) => ids.close()));
      return holder;
    },
    /** A store that fails each swap of one key. */
    failingAt: (key) => ({ ...store, swap: (...args) => (args[0] === key ? down() : store.swap(...args)) }),
  };
}

const nodeOf = ({ ids }) => ids.layout.decode(ids.next()).node;
const reservedFor = (name) => refusal("INVALID_NODE", new RegExp(`reserved for "${name}"`));

describe("a range", () => {
  test("gives no lease and no short grant", async () => {
    const { reserve, open } = await setUp();
    await reserve();
    expect([nodeOf(await open()), nodeOf(await open())].sort()).toEqual([0, 1]);
    await expect(open({ timeoutMs: 0 })).rejects.toEqual(refusal("NODES_EXHAUSTED"));
    await expect(open({ node: 3 })).rejects.toEqual(reservedFor("eu"));
    const { ids } = await open({ onDemand: true, timeoutMs: 0 });
    await expect(ids.nextAsync()).rejects.toEqual(refusal("GRANT_EXPIRED"));
  });

  test.each([
    ["has terms", {}],
    ["cannot guard a swap", { unguarded: true }],
    ["has no terms", null],
  ])("is left by its holder with no call refused, on a store that %s", async (_, server) => {
    const { reserve, openOn } = await setUp(server);
    const holder = await openOn(3, { reserveMs: 10_000 });
    const reserving = reserve();
    const seen = new Set();
    for (let step = 0; step < 120; step++)
      await pass(100).then(() => seen.add(nodeOf(holder) < 2 ? "outside" : "inside"));
    expect([...seen]).toEqual(["inside", "outside"]);
    expect(alarms(holder.events)).toEqual([]);
    expect(await reserving).toMatchObject({ created: true, from: timeAt(11_001) });
  });

  test("is not handed over before the lease of a holder that is cut off has ended", async () => {
    const { reserve, openOn } = await setUp();
    (await openOn(3, { reserveMs: 10_000 })).faults.all = down;
    const done = vi.fn();
    void reserve().then(done);
    await pass(10_000);
    expect(done).not.toHaveBeenCalled();
    await pass(1);
    expect(done).toHaveBeenCalled();
  });

  test("is reserved anew if the store forgets it during that wait, past what its holder was given meanwhile", async () => {
    const { reserve, openOn, backUp, failOver, report } = await setUp();
    const holder = await openOn(3, { reserveMs: 10_000 });
    const restore = backUp();
    holder.faults.all = down;
    const reserving = reserve();
    await pass(100);
    restore();
    failOver();
    delete holder.faults.all;
    await pass(BAR_MS + 10_000);
    expect(Date.parse((await reserving).from)).toBeGreaterThan(T + 300_000);
    expect(nodeOf(holder)).not.toBe(3);
    expect((await report()).reservedNodes).toMatchObject([{ node: 2, last: 3, complete: true }]);
  });

  test("with a lease of over 10 minutes is set aside, and the command says when to run it again", async () => {
    const { reserve, openOn, open } = await setUp({}, { maxReserveMs: 900_000 });
    await openOn(3, { reserveMs: 900_000 });
    await expect(reserve()).rejects.toMatchObject({ code: "NODES_EXHAUSTED", retryAfterMs: 900_001 });
    await expect(open({ node: 2 })).rejects.toEqual(reservedFor("eu"));
  });

  test("needs no wait for the floor that init set, and passes it on", async () => {
    const { reserve } = await setUp({}, { floor: timeAt(3_600_000) });
    expect((await reserve()).init).toContain(`--floor ${timeAt(3_600_000)}`);
  });

  test("is refused while a pinned generator holds one of its nodes", async () => {
    const { reserve, open, report } = await setUp();
    await open({ node: 3 });
    await expect(reserve()).rejects.toEqual(refusal("NODES_EXHAUSTED", /Node 3 .* pinned/));
    expect((await report()).reservedNodes).toEqual([]);
  });

  test("is refused if the fleet would not fit beside it", async () => {
    const { reserve, open } = await setUp();
    for (let count = 0; count < 3; count++) await open();
    await expect(reserve()).rejects.toEqual(refusal("LIMIT_EXCEEDED", /3 leases, and 2-3 would leave room for 2/));
  });

  test.each([
    [{ name: "us", node: 1, last: 2 }, "SETTINGS_MISMATCH"],
    [{ name: "us", node: 3, last: undefined }, "SETTINGS_MISMATCH"],
    [{ node: 0, last: 0 }, "SETTINGS_MISMATCH"],
    // Whoever asks for one node, as `graupel sql --minting` does, must not get the first of another store's.
    [{ node: undefined, last: undefined }, "SETTINGS_MISMATCH"],
    [{ name: "us", node: 0, last: 1 }, "LIMIT_EXCEEDED"],
    [{ name: "us", node: 4, last: 5 }, "INVALID_NODE"],
    [{ name: "us", node: 1, last: 0 }, "INVALID_NODE"],
    [{ name: "us", node: 0, last: 1024 }, "INVALID_NODE"],
    [{ name: "us", node: undefined, last: 1 }, "INVALID_NODE"],
    [{ floor: timeAt(0) }, "INVALID_ARGUMENT"],
    [{ release: true, floor: timeAt(0) }, "INVALID_ARGUMENT"],
  ])("that is reserved makes %j fail with %s", async (options, code) => {
    const { reserve } = await setUp();
    await reserve();
    await expect(reserve(options)).rejects.toEqual(refusal(code));
  });

  test("that is half closed keeps generators off, and doctor gives the command that completes it", async () => {
    const { reserve, failingAt, open, finding } = await setUp();
    await expect(reserve({ store: failingAt("default/node/3") })).rejects.toEqual(refusal("STORE_UNAVAILABLE"));
    await expect(open({ node: 3 })).rejects.toEqual(reservedFor("eu"));
    expect(await finding()).toMatchObject({ level: "warn", remedy: expect.stringContaining("--for eu --node 2-3") });
    await reserve();
    expect(await finding()).toMatchObject({ level: "ok", message: `Set aside: 2-3 for "eu".` });
  });
});

describe("a range that the store forgot", () => {
  /** A generator on node 0 has seen it, and is cut off. */
  async function forgotten() {
    const it = await setUp();
    const restore = it.backUp();
    await it.reserve();
    const witness = await it.open({ node: 0 });
    witness.faults.all = down;
    restore();
    it.failOver();
    return { ...it, reconnect: () => delete witness.faults.all };
  }

  test("is put back whole by a running generator", async () => {
    const { reconnect, open } = await forgotten();
    reconnect();
    await pass(BAR_MS + 5000);
    await expect(open({ node: 3, timeoutMs: 0 })).rejects.toEqual(reservedFor("eu"));
  });

  test("is put back beside a name that was given its first node since, and its command then fails", async () => {
    const { reconnect, reserve, open } = await forgotten();
    await reserve({ name: "other", node: 2, last: undefined });
    reconnect();
    await pass(BAR_MS + 5000);
    await expect(open({ node: 3, timeoutMs: 0 })).rejects.toEqual(reservedFor("eu"));
    await expect(reserve()).rejects.toEqual(refusal("SETTINGS_MISMATCH", /"other"/));
  });

  test("cannot be completed over a name that was given its last node since", async () => {
    const { reconnect, reserve } = await forgotten();
    await reserve({ name: "other", node: 3, last: undefined });
    reconnect();
    await pass(5000);
    await expect(reserve()).rejects.toEqual(refusal("SETTINGS_MISMATCH", /"other"/));
  });

  test("and that is put back late makes a generator that has leased its node move", async () => {
    const { reconnect, store, openOn } = await forgotten();
    await init({ store });
    await pass(BAR_MS);
    const intruder = await openOn(3, { reserveMs: 10_000 });
    reconnect();
    await pass(10_000);
    expect(nodeOf(intruder)).toBeLessThan(2);
  });
});

describe("a release", () => {
  async function reserved() {
    const it = await setUp();
    await it.reserve();
    return it;
  }

  test("gives the nodes to generators, above its floor", async () => {
    const { release, open, record } = await reserved();
    expect(await release()).toMatchObject({ node: 2, last: 3, from: timeAt(1001), created: true });
    await expect(open({ node: 3, timeoutMs: 0 })).rejects.toEqual(refusal("NODES_EXHAUSTED"));
    await pass(1);
    await open({ node: 3 });
    expect(record(3).from).toBe(tickOf(T + 1001));
  });

  test("keeps what was granted before the reservation, whatever its floor", async () => {
    const { reserve, release, open, record } = await setUp();
    const { ids } = await open({ node: 3 });
    ids.next();
    await ids.close();
    await pass(10);
    await reserve();
    await release({ floor: timeAt(0) });
    expect(record(3).frontier).toBeGreaterThanOrEqual(tickOf(T + 1000));
  });

  test("is not undone by a generator that knew the reservation, then or at a takeover", async () => {
    const { release, open, failOver, report } = await reserved();
    await open({ node: 0 });
    const sleeper = await open({ node: 1 });
    sleeper.faults.all = down;
    await release();
    await pass(5000);
    failOver();
    delete sleeper.faults.all;
    await pass(BAR_MS + 5000);
    expect(await report()).toMatchObject({ reservedNodes: [], releases: [{ name: "eu" }], pool: { total: 4 } });
  });

  test("that is repeated leaves alone a generator and a name that have its nodes now", async () => {
    const { release, reserve, open, report } = await reserved();
    await release();
    await pass(1);
    const holder = await open({ node: 2 });
    await reserve({ name: "us", node: 3, last: undefined });
    expect((await release()).created).toBe(false);
    await pass(10_000);
    expect(holder.types()).not.toContain("lost");
    expect((await report()).reservedNodes).toMatchObject([{ name: "us", complete: true }]);
  });

  test("that is repeated does not open a node that another name reserves meanwhile, on a store with no guard", async () => {
    const { reserve, release, store, report } = await setUp(null);
    await reserve();
    await release();
    await pass(1);
    const rival = vi.fn().mockImplementationOnce(() => reserve({ name: "us" }));
    const get = async (key) => {
      if (key.includes("/node/")) await rival();
      return store.get(key);
    };
    await release({ store: { ...store, get } });
    expect((await report()).reservedNodes).toMatchObject([{ name: "us", complete: true }]);
  });

  test("that is repeated does not end the name's next reservation", async () => {
    const { release, reserveInTime } = await reserved();
    await release();
    expect(await reserveInTime()).toMatchObject({ created: true, from: timeAt(1001) });
    await expect(release()).rejects.toEqual(refusal("SETTINGS_MISMATCH", /reserved again since/));
  });

  test("that stops halfway leaves the range reserved, with no false danger, and is completed by the next", async () => {
    const { release, failingAt, open, finding } = await reserved();
    await expect(release({ store: failingAt("default/node/3") })).rejects.toEqual(refusal("STORE_UNAVAILABLE"));
    await pass(1);
    await expect(open({ node: 2 })).rejects.toEqual(reservedFor("eu"));
    expect((await finding()).level).toBe("warn");
    await release();
    expect(nodeOf(await open({ node: 3 }))).toBe(3);
  });

  test("that the store forgets leaves the range reserved, but only past the grants that followed", async () => {
    const { release, reserveInTime, open, backUp, failOver } = await reserved();
    const restore = backUp();
    await release();
    await pass(1);
    const holder = await open({ node: 3, reserveMs: 10_000 });
    restore();
    failOver();
    await pass(3000);
    expect(holder.types()).toContain("lost");
    expect(Date.parse((await reserveInTime()).from)).toBeGreaterThan(T + 11_001);
  });

  test.each([
    ["a floor that has not passed", { floor: timeAt(1001) }, "INVALID_ARGUMENT"],
    ["no floor", { floor: undefined }, "INVALID_ARGUMENT"],
    ["an unknown name", { name: "us" }, "NOT_FOUND"],
  ])("is refused with %s", async (_, options, code) => {
    const { release, report } = await reserved();
    await expect(release(options)).rejects.toEqual(refusal(code));
    expect((await report()).reservedNodes).toMatchObject([{ complete: true }]);
  });

  test("is remembered for the last 64", async () => {
    const { reserve, release, report } = await setUp();
    for (let count = 0; count < 65; count++) {
      await reserve({ name: `n${count}`, last: undefined });
      await release({ name: `n${count}` });
    }
    const { releases } = await report();
    expect(releases).toHaveLength(64);
    expect(releases[0].name).toBe("n1");
  });
});
