// Backfills on a store that may have lost one.
import { afterEach, expect, test, vi } from "vitest";
import { init, nodes, resume } from "../../src/admin/index.ts";
import { openBackfill } from "../../src/backfill/index.ts";
import { graupel } from "../support/cli.ts";
import { refusal } from "../support/errors.ts";
import { fleet } from "../support/fleet.ts";
import { open as openOrders } from "../support/sequences.ts";
import { commandIn, site } from "../support/site.ts";
import { pass } from "../support/time.ts";

afterEach(() => void vi.useRealTimers());

const HALTED = refusal("STORE_FORGOT", /graupel resume --namespace default --skip N/);
const JOB = { name: "orders", from: "2021-01-01", to: "2022-01-01" };

async function setUp(settings = {}) {
  const it = fleet({}, {});
  const { store } = it.link();
  await init({ store, neverUsed: true, ...settings });
  return { ...it, store, open: (options = {}) => openBackfill({ store, ...JOB, ...options }) };
}

test("after a failover that lost a backfill, none opens, under that name or another", async () => {
  const { open, backUp, failOver } = await setUp();
  const restore = backUp();
  await open();
  restore();
  failOver();
  await expect(open()).rejects.toEqual(HALTED);
  await expect(open({ name: "other" })).rejects.toEqual(HALTED);
});

test("a resume that says that nothing was lost lets a backfill be replayed, and new ones open", async () => {
  const { store, open, failOver } = await setUp();
  const id = (await open()).at(JOB.from);
  failOver();
  await expect(open({ replay: true })).rejects.toEqual(HALTED);
  expect(await resume({ store, skip: 0 })).toMatchObject({ backfill: null });
  expect((await open({ replay: true })).at(JOB.from)).toBe(id);
  expect((await open({ name: "other" })).status().node).toBe(1009);
});

test("any other skip turns backfill off, and a deploy script's init does not turn it on", async () => {
  const { store, open, failOver } = await setUp();
  const backfill = { first: 1008, last: 1023 };
  failOver();
  expect(await resume({ store, skip: 1 })).toMatchObject({ backfill });
  await init({ store, backfill });
  await expect(open()).rejects.toEqual(refusal("BACKFILL_UNAVAILABLE"));
});

test("the init that resume then names turns it on, on other nodes", async () => {
  const { cli, url } = await site();
  await cli("init");
  const { stderr } = await cli("resume --skip 1");
  expect(stderr).toContain("Backfill, which had nodes 1008-1023, is off.");
  const remedy = commandIn(stderr, "init").join(" ").replace("FIRST-LAST", "1020-1023");
  await cli(remedy);
  const args = ["backfill", "-", "--column", "at", "--name", "old", "--store", url];
  expect((await graupel(args, { stdin: "at\n2021-01-01\n" })).stderr).toContain("on node 1020");
});

test("a failover that loses nothing halts no backfill", async () => {
  const { open, failOver } = await setUp({ replicas: 1 });
  failOver();
  expect((await open()).status().node).toBe(1008);
});

test("a backfill that finds its entry lost, with no other sign, puts it back and halts the namespace", async () => {
  const { store, open, backUp } = await setUp();
  const restore = backUp();
  const running = await open();
  restore();
  await running.confirm();
  expect((await nodes({ store })).halted).toBe(true);
  await resume({ store, skip: 0 });
  await expect(open()).rejects.toEqual(refusal("BACKFILL_NAME_USED"));
});

test("a loss that only a sequence has seen halts backfills too", async () => {
  const { store, open, backUp } = await setUp();
  vi.useRealTimers();
  const orders = await openOrders(store, { strict: true });
  const restore = backUp();
  await orders.next();
  restore();
  await expect(orders.next()).rejects.toEqual(HALTED);
  await expect(open()).rejects.toEqual(HALTED);
});

test("after a plain restart a backfill waits for 3 s, and then opens", async () => {
  const { open, shared } = await setUp();
  shared.term = { ...shared.term, start: "first" };
  await open();
  shared.term = { ...shared.term, start: "second" };
  const opened = vi.fn();
  void open({ name: "other" }).then(opened);
  await pass(2999);
  expect(opened).not.toHaveBeenCalled();
  await pass(100);
  expect(opened.mock.calls[0][0].status().node).toBe(1009);
});
