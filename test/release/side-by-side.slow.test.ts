import { describe, expect, test, vi } from "vitest";
import { refusal } from "../support/errors.ts";
import { timeOf } from "../support/ids.ts";
import { clockFrom, describeBothOrders, describeStores, expectDistinct, release, today } from "./support.ts";

// One file, so that each server starts once.
describeStores((freshStore) => {
  /** A store that `version` has set up. */
  async function setUp(version, flags = "") {
    const store = await freshStore();
    await version.cli(store, `init${version === today ? " --never-used" : ""} ${flags}`.trim());
    return store;
  }

  test("six generators of both versions that compete for two nodes repeat no ID", async () => {
    const store = await setUp(release, "--leasable 0-1");
    const minted = [];
    async function compete(version) {
      for (let round = 0; round < 3; round++) {
        const ids = await version.openGenerator({ store, reserveMs: 200 });
        minted.push(...(await ids.nextManyAsync(500)));
        await ids.close();
      }
    }
    await Promise.all([release, today, release, today, release, today].map(compete));
    expectDistinct(minted, 6 * 3 * 500);
  });

  test.each([
    ["block", { blockSize: 7 }],
    ["strict", { strict: true }],
  ])("both versions draw from one %s sequence and its scope at once, and repeat no value", async (_, mode) => {
    const store = await setUp(release);
    const [plain, scoped] = [[], []];
    async function draw(version) {
      const sequence = await version.openSequence({ store, name: "orders", ...mode });
      for (let round = 0; round < 10; round++) {
        plain.push(...(await sequence.nextMany(5)));
        scoped.push(...(await sequence.scope("shop/é").nextMany(5)));
      }
      await sequence.close();
    }
    await Promise.all([release, today, release, today].map(draw));
    expectDistinct(plain, 200);
    expectDistinct(scoped, 200);
  });

  describe("short grants, on a namespace that the release made", () => {
    /** The last of eight. The release leases it to a generator that is pinned to it. */
    const SPARE = 7;
    const setUpPool = () => setUp(release, `--leasable 0-${SPARE}`);
    const nodeOf = ({ layout }, id) => layout.decode(id).node;

    /** The release leases every node but the spare one. */
    function fillPool(store) {
      const nodes = Array.from({ length: SPARE }, (_, node) => node);
      return Promise.all(nodes.map((node) => release.openGenerator({ store, node, reserveMs: 300_000 })));
    }

    test("both kinds repeat no ID while the release competes for the spare node", async () => {
      const store = await setUpPool();
      const holders = await fillPool(store);
      const minted = [];
      const startMs = Date.now();
      async function compete([version, options]) {
        // Every clock starts at the same time, so that all want the same ticks.
        const ids = await version.openGenerator({ store, ...options, clock: clockFrom(startMs) });
        minted.push(await ids.nextManyAsync(50_000));
        expect(ids.status().node).toBe(SPARE);
        await ids.close();
      }
      const rivals = [
        [release, { node: SPARE, reserveMs: 200 }],
        [release, { onDemand: true }],
        [today, { onDemand: true }],
        [today, {}],
      ];
      await Promise.all([...rivals, ...rivals].map(compete));
      expectDistinct([...minted.flat(), ...holders.flatMap((ids) => ids.nextMany(100))], 8 * 50_000 + SPARE * 100);
    });

    test("an on-demand generator keeps off a spare node that the release holds", async () => {
      const store = await setUpPool();
      await release.openGenerator({ store, node: SPARE, reserveMs: 300_000 });
      const ids = await today.openGenerator({ store, onDemand: true });
      expect(nodeOf(ids, await ids.nextAsync())).toBeLessThan(SPARE);
    });

    test("there is no fallback on a spare node that the release holds", async () => {
      const store = await setUpPool();
      await fillPool(store);
      await release.openGenerator({ store, node: SPARE, reserveMs: 300_000 });
      const tryOnce = () => today.openGenerator({ store, timeoutMs: 0 });
      // A single try can also fail because the machine is slow.
      await vi.waitFor(() => expect(tryOnce()).rejects.toEqual(refusal("NODES_EXHAUSTED")), { timeout: 30_000 });
    });

    test("the release's nodes shows the node of a short grant as closed", async () => {
      const store = await setUpPool();
      await (await today.openGenerator({ store, onDemand: true })).nextAsync();
      const { nodes } = JSON.parse(await release.cli(store, "nodes --json"));
      expect(nodes).toMatchObject([{ node: SPARE, state: "closed" }]);
    });

    describe.each([
      ["on demand", { onDemand: true }],
      ["on the fallback", {}],
    ])("%s", (_, options) => {
      test("the release, with its clock behind, leases the spare node only above the grant", async () => {
        const store = await setUpPool();
        await fillPool(store);
        const nowMs = Date.now();
        const short = await today.openGenerator({ store, ...options, clock: () => nowMs });
        const last = (await short.nextManyAsync(10_000)).at(-1);
        await short.close();
        // It claims once any short grant has ended, and then its clock steps back.
        let releaseMs = nowMs + 1001;
        const after = await release.openGenerator({ store, node: SPARE, clock: () => releaseMs });
        releaseMs = timeOf(short, last);
        expect(await after.nextAsync()).toBeGreaterThan(last);
      });

      test("a generator that was open before the release's fence takes no grant below it", async () => {
        const store = await setUpPool();
        await fillPool(store);
        let clock = Date.now;
        const ids = await today.openGenerator({ store, ...options, clock: () => clock() });
        await ids.nextAsync();
        await release.cli(store, "fence");
        const floorMs = Date.parse(JSON.parse(await release.cli(store, "nodes --json")).spareFloor);
        clock = clockFrom(floorMs - 50);
        expect(timeOf(ids, await ids.nextAsync())).toBeGreaterThanOrEqual(floorMs);
      });
    });
  });

  describe("a node that today's code reserved", () => {
    async function setUpReserved() {
      const store = await setUp(release, "--leasable 0-1");
      await today.cli(store, "reserve --for billing --node 1");
      return store;
    }

    /** The release's generators get node 0 and nothing more, at a time when no floor bars them. */
    async function expectKeptOff(store) {
      const open = (options) => release.openGenerator({ store, clock: () => Date.UTC(2080, 0), ...options });
      expect((await open()).status().node).toBe(0);
      await expect(open({ timeoutMs: 0 })).rejects.toEqual(refusal("NODES_EXHAUSTED"));
      await expect(open({ node: 1 })).rejects.toEqual(refusal("INVALID_NODE", /billing/));
    }

    test("is left alone by the release's generators, and its nodes command shows whose it is", async () => {
      const store = await setUpReserved();
      expect(await release.cli(store, "nodes")).toMatch(/billing/);
      await expectKeptOff(store);
    });

    test("keeps its name and its first moment through the release's fence and init", async () => {
      const store = await setUpReserved();
      await release.cli(store, "fence");
      await release.cli(store, "init --max-reserve-ms 400000");
      expect(JSON.parse(await today.cli(store, "nodes --json")).reservedNodes).toMatchObject([
        { node: 1, name: "billing", from: "2020-01-01T00:00:00.000Z", complete: true },
      ]);
      await expectKeptOff(store);
    });

    test("stays closed to the release after today's fence", async () => {
      const store = await setUpReserved();
      await today.cli(store, "fence");
      await expectKeptOff(store);
    });
  });

  describe("a range that today's code reserved", () => {
    async function setUpRange() {
      const store = await setUp(release, "--leasable 0-2");
      await today.cli(store, "reserve --for europe --node 1-2");
      return store;
    }
    const report = async (store) => JSON.parse(await today.cli(store, "nodes --json"));

    test("stays whole, and closed to the release, through the release's fence and init", async () => {
      const store = await setUpRange();
      await release.cli(store, "fence");
      await release.cli(store, "init --max-reserve-ms 400000");
      expect((await report(store)).reservedNodes).toMatchObject([{ node: 1, last: 2, complete: true }]);
      const open = () => release.openGenerator({ store, clock: () => Date.UTC(2080, 0), timeoutMs: 0 });
      // A single try can also fail because the machine is slow.
      expect((await vi.waitFor(open, { timeout: 30_000 })).status().node).toBe(0);
      await expect(open()).rejects.toEqual(refusal("NODES_EXHAUSTED"));
      await expect(release.cli(store, "reserve --for other --node 2")).rejects.toThrow("INVALID_NODE");
    });

    test("is left by a generator of the release that held one of its nodes", async () => {
      const store = await setUp(release, "--leasable 0-2");
      const blockers = await Promise.all([0, 1].map((node) => release.openGenerator({ store, node })));
      const holder = await release.openGenerator({ store, reserveMs: 1000 });
      await Promise.all(blockers.map((ids) => ids.close()));
      await today.cli(store, "reserve --for europe --node 1-2");
      expect(holder.layout.decode(await holder.nextAsync()).node).toBe(0);
    });

    test("stays released for today's code, though the release puts it back", async () => {
      const store = await setUpRange();
      let aheadMs = 0;
      const old = await release.openGenerator({ store, onDemand: true, clock: () => Date.now() + aheadMs });
      await old.nextAsync();
      await today.cli(store, "reserve --release europe --floor 2024-01-01");
      await today.cli(store, "fence");
      aheadMs = 400_000;
      await old.nextAsync().catch(() => {});
      expect(await release.cli(store, "nodes")).toMatch(/RESERVED FOR.*\n1 +europe/);
      expect(await report(store)).toMatchObject({ reservedNodes: [], pool: { total: 3 } });
    });
  });

  describeBothOrders((first, second) => {
    test("a successor whose clock is behind starts above all that a closed generator minted", async () => {
      const store = await setUp(first, "--leasable 0-0");
      const nowMs = Date.now();
      const before = await first.openGenerator({ store, clock: () => nowMs });
      const last = before.nextMany(100).at(-1);
      await before.close();
      const after = await second.openGenerator({ store, clock: clockFrom(nowMs - 100) });
      expect(await after.nextAsync()).toBeGreaterThan(last);
    });

    test("a node is taken from a live holder only past its grant, and the holder cannot follow", async () => {
      const store = await setUp(first, "--leasable 0-0");
      let holderMs = Date.now();
      const holder = await first.openGenerator({ store, reserveMs: 200, clock: () => holderMs });
      const taker = await second.openGenerator({ store, clock: clockFrom(holderMs) });
      const takenMs = timeOf(taker, await taker.nextAsync());
      expect(takenMs).toBeGreaterThanOrEqual(holderMs + 200);

      holderMs = takenMs;
      expect(() => holder.next()).toThrow(refusal("GRANT_EXPIRED"));
    });

    test("a strict sequence and its scope count on from each other's values, with the first's settings", async () => {
      const store = await setUp(first);
      const a = await first.openSequence({ store, name: "invoices", strict: true, start: 100, step: 10 });
      const b = await second.openSequence({ store, name: "invoices" });
      for (const [x, y] of [
        [a, b],
        [a.scope("shop/é"), b.scope("shop/é")],
      ]) {
        const drawn = [await x.next(), await y.next(), await x.next(), await y.next()];
        expect(drawn).toEqual([100n, 110n, 120n, 130n]);
      }
    });

    test("a block sequence and its scope go on where the other version handed back its block", async () => {
      const store = await setUp(first);
      const a = await first.openSequence({ store, name: "orders", blockSize: 1000 });
      await a.nextMany(3);
      await a.scope("eu").nextMany(5);
      await a.close();
      const b = await second.openSequence({ store, name: "orders" });
      expect(await b.next()).toBe(4n);
      expect(await b.scope("eu").next()).toBe(6n);
    });

    test("a backfill avoids the other version's, and replays it to the same IDs", async () => {
      const store = await setUp(first);
      const job = { store, name: "orders", from: "2021-01-01", to: "2021-02-01" };
      const times = Array.from({ length: 100 }, (_, n) => Date.parse("2021-01-15") + ((n * 7) % 10));
      async function run(version, options) {
        const backfill = await version.openBackfill({ ...job, ...options });
        return times.map((time) => backfill.at(time));
      }
      const original = await run(first);
      await expect(run(second)).rejects.toEqual(refusal("BACKFILL_NAME_USED"));
      const other = await run(second, { name: "refunds" });
      expectDistinct([...original, ...other], 200);
      expect(await run(second, { replay: true })).toEqual(original);
      expect(await run(first, { name: "refunds", replay: true })).toEqual(other);
    });

    test("init accepts the other's settings and refuses different ones, and nodes shows what it holds", async () => {
      const flags = "--layout twitter --leasable 4-7 --max-reserve-ms 600000";
      const store = await setUp(first, flags);
      await second.cli(store, `init ${flags}`);
      await expect(second.cli(store, "init --layout discord")).rejects.toThrow("LAYOUT_MISMATCH");

      await first.openGenerator({ store, node: 5, reserveMs: 600_000 });
      await (await first.openGenerator({ store, node: 6 })).close();
      await (await first.openSequence({ store, name: "invoices", strict: true })).nextMany(3);
      const report = JSON.parse(await second.cli(store, "nodes --json"));
      expect(report.leasable).toEqual({ first: 4, last: 7 });
      expect(report.nodes).toMatchObject([
        { node: 5, state: "held", owner: { pid: process.pid } },
        { node: 6, state: "closed" },
      ]);
      expect(report.sequences).toMatchObject([{ name: "invoices", mode: "strict", next: "4" }]);
    });

    test("a version obeys the fence that the other put on its nodes", async () => {
      const store = await setUp(first, "--leasable 0-1");
      await (await first.openGenerator({ store, node: 0 })).close();
      const floorMs = Date.parse(await second.cli(store, "fence"));
      // Node 0 has a record, and node 1 has none.
      for (const node of [0, 1]) {
        const ids = await first.openGenerator({ store, node, clock: clockFrom(floorMs - 50) });
        expect(timeOf(ids, await ids.nextAsync())).toBeGreaterThanOrEqual(floorMs);
      }
    });

    test("a version obeys the fence that the other put on its sequence, in old and new scopes", async () => {
      const store = await setUp(first);
      const before = await first.openSequence({ store, name: "orders" });
      await before.scope("old").next();
      await before.close();
      await second.cli(store, "fence --sequence orders --above 5000");
      const sequence = await first.openSequence({ store, name: "orders" });
      expect(await sequence.next()).toBe(5001n);
      expect(await sequence.scope("old").next()).toBe(5001n);
      expect(await sequence.scope("new").next()).toBe(5001n);
    });
  });
});
