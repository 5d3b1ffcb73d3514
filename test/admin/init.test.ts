import { rmSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { init, nodes } from "../../src/admin/index.ts";
import { layouts } from "../../src/index.ts";
import { refusal } from "../support/errors.ts";
import { fleet } from "../support/fleet.ts";
import { fromNow, site } from "../support/site.ts";
import { pass } from "../support/time.ts";

const range = (first, last) => ({ first, last });
const FLAGS = "--layout twitter --leasable 512-1007 --backfill 1008-1023 --max-reserve-ms 60000";

test("init prints the settings of the namespace that it made", async () => {
  const { cli } = await site();
  expect(await cli("init")).toMatchObject({
    status: 0,
    stderr: `graupel: Namespace "default" is set up.\n`,
    lines: [
      "namespace    default",
      "layout       epoch=2020-01-01T00:00:00.000Z,tickMs=1,time=41,node=10,sequence=12",
      "ends         2089-09-06T15:47:35.552Z",
      "leasable     0-1007     the nodes that generators use",
      "spare        1000-1007  those of them that generators with no lease share",
      "backfill     1008-1023  the nodes that give IDs to old rows",
      "floor        none       a time before which no new lease begins",
      "max reserve  5 min      the furthest that a lease reaches ahead",
      expect.stringMatching(/^term {9}1 since \S+Z \(file\); a loss of data ends it$/),
      "failover     may lose writes; the servers' clocks may differ by 2 s",
    ],
  });
});

test.each([
  ["--backfill none", range(0, 1023), null],
  ["--backfill 1000-1023", range(0, 999), range(1000, 1023)],
  ["--backfill 0", range(1, 1023), range(0, 0)],
  ["--leasable 512-1007", range(512, 1007), null],
  ["--floor 2024-01-01", range(0, 1007), null],
  ["--floor 2024-01-01 --backfill 1020-1023", range(0, 1019), range(1020, 1023)],
  ["--layout mastodon", range(0, 0), null],
])("init %s divides the nodes so that none has two roles", async (flags, leasable, backfill) => {
  const { cli, report } = await site();
  expect((await cli(`init ${flags}`)).status).toBe(0);
  expect(await report()).toMatchObject({ leasable, backfill });
});

test.each([`init ${FLAGS} --floor 2024-01-01`, "init", "init --layout twitter"])(
  "repeating init as %s writes nothing",
  async (again) => {
    const { cli, store } = await site();
    const first = await cli(`init ${FLAGS} --floor 2024-01-01`);
    const before = await store.list("");
    expect(await cli(again)).toMatchObject({
      status: 0,
      stdout: first.stdout,
      stderr: expect.stringMatching(/already/),
    });
    expect(await store.list("")).toEqual(before);
  },
);

test.each([
  ["--layout discord", /2010-11-04.*2015-01-01.*LAYOUT_MISMATCH/],
  ["--leasable 0-1007", /512-1007.*0-1007.*SETTINGS_MISMATCH/],
  ["--backfill 0-15", /1008-1023.*0-15.*SETTINGS_MISMATCH/],
  ["--backfill none", /1008-1023.*none.*SETTINGS_MISMATCH/],
  ["--floor 2024-01-01", /none.*2024-01-01.*SETTINGS_MISMATCH/],
  ["--max-reserve-ms 59999", /60000.*59999.*SETTINGS_MISMATCH/],
  ["--max-reserve-ms 90000 --leasable 0", /SETTINGS_MISMATCH/],
])("init %s on other settings is refused, showing both", async (flags, message) => {
  const { cli, store } = await site();
  await cli(`init ${FLAGS}`);
  const before = await store.list("");
  expect(await cli(`init ${flags}`)).toMatchObject({ status: 1, stdout: "", stderr: expect.stringMatching(message) });
  expect(await store.list("")).toEqual(before);
});

test("raising the largest reserve lets generators take it", async () => {
  const { cli, open } = await site();
  await cli("init");
  await expect(open({ reserveMs: 600_000 })).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
  expect((await cli("init --max-reserve-ms 600000")).stderr).toMatch(/new settings/);
  expect((await open({ reserveMs: 600_000 })).next()).toBeGreaterThan(0n);
});

test("backfill nodes can be named later, and widened, but never leasable ones", async () => {
  const { cli, report } = await site();
  await cli("init --leasable 0-99");
  expect(await cli("init --backfill 99-110 --never-used")).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/apart from/),
  });
  expect((await cli("init --backfill 100-110")).status).toBe(0);
  expect(await report()).toMatchObject({ leasable: range(0, 99), backfill: range(100, 110) });
  expect((await cli("init --backfill 101-120")).status).toBe(1);
  expect((await cli("init --backfill 100-120")).status).toBe(0);
  expect((await report()).backfill).toEqual(range(100, 120));
});

test.each([
  ["an ID", (time) => `${layouts.twitter.compose({ time, node: 1023, sequence: 4095 })}`],
  ["a time", (time) => time],
])("with %s as the floor, nothing is minted at or below it", async (_, spell) => {
  const { cli, open } = await site();
  const time = fromNow(3_600_000);
  expect((await cli(`init --layout twitter --floor ${spell(time)}`)).stderr).toMatch(/No node can be leased until/);
  await expect(open({ clock: () => Date.parse(time) })).rejects.toMatchObject({ code: "NODES_EXHAUSTED" });
  const ids = await open({ clock: () => Date.parse(time) + 1 });
  expect(ids.next()).toBeGreaterThan(layouts.twitter.compose({ time, node: 1023, sequence: 4095 }));
});

test.each([
  ["--leasable 9-3", /from low to high/],
  ["--leasable none", /from low to high/],
  ["--leasable 0-1024", /within the layout's nodes, 0-1023/],
  ["--backfill 1024", /within the layout's nodes/],
  ["--backfill 0-1023", /leaves a node to lease/],
  ["--leasable 0-9 --backfill 9-12", /apart from/],
  ["--floor 2024-01-01T00:00", /with a zone/],
  [`--floor ${Date.now()}`, /looks like a Unix time/],
  [`--floor ${Math.floor(Date.now() / 1000)}`, /looks like a Unix time/],
  [`--floor ${layouts.twitter.compose({ time: Date.now() })}`, /epoch that it was minted under/],
  ["--floor 9223372036854775808", /is not an ID/],
  ["--max-reserve-ms 0", /from 1 to 86400000/],
  ["--namespace ../x", /--namespace must be/],
  ["--layout baidu", /TIME_OUT_OF_RANGE/],
])("bad input %# is refused before anything is written", async (flags, message) => {
  const { cli, store } = await site();
  const { status, stderr } = await cli(`init ${flags}`);
  expect(stderr).toMatch(message);
  expect(status).not.toBe(0);
  expect(await store.list("")).toEqual([]);
});

describe("over a namespace that has lost only its settings", () => {
  async function remains(...lines) {
    const it = await site();
    for (const line of ["init --layout twitter", ...lines]) await it.cli(line);
    rmSync(join(it.url, "default.d", "meta.key"), { recursive: true });
    return it;
  }

  test("--create refuses, and the init that it names sets up the layout that was asked for", async () => {
    const { cli, store, report, follow } = await remains("next");
    const refused = await cli("next --create --layout twitter");
    expect(refused).toMatchObject({ status: 1, stderr: expect.stringMatching(/STORE_DAMAGED/) });
    expect(await store.get("default/meta")).toBeUndefined();
    await follow(refused.stderr, "init");
    expect((await report()).layout.epoch).toBe(layouts.twitter.epoch);
  });

  test.each(["", " --never-used"])("init%s bars the nodes and halts the counters", async (flag) => {
    const { cli, open } = await remains("next --sequence orders");
    expect((await cli(`init --layout twitter${flag}`)).stderr).toMatch(/No node can be leased until/);
    await expect(open({ node: 3, clock: () => Date.now() + 290_000 })).rejects.toEqual(refusal("NODES_EXHAUSTED"));
    expect((await cli("next --sequence orders")).stderr).toMatch(/graupel resume/);
    await cli("resume --skip 0");
    expect((await cli("next --sequence orders")).lines).toEqual(["2"]);
  });

  test.each([
    ["a skip", "next --sequence orders --strict", 1_005_002],
    ["a fence after a skip", "fence --sequence orders --above 7 --create", 5008],
  ])("a counter that remembers %s still takes the next skip", async (_, line, first) => {
    const { cli } = await remains("resume --skip 1000000", line);
    await cli("init --layout twitter");
    await cli("resume --skip 5000");
    expect(Number((await cli("next --sequence orders")).stdout)).toBeGreaterThanOrEqual(first);
  });
});

describe("on a server", () => {
  afterEach(() => void vi.useRealTimers());

  /** Whether the work has ended, at each of these times from now. */
  async function endedAt(work, ...timesMs) {
    let ended = false;
    void work.then(() => (ended = true));
    const seen = [];
    for (const [index, ms] of timesMs.entries())
      seen.push(await pass(ms - (timesMs[index - 1] ?? 0)).then(() => ended));
    return seen;
  }

  test("init of a new namespace takes 3 s, after which nothing waits", async () => {
    const { link, open } = fleet({ create: false, timeoutMs: 0 }, {});
    const { store } = link();
    expect(await endedAt(init({ store }), 2999, 3010)).toEqual([false, true]);
    expect((await open()).ids.status().onShortGrants).toBe(false);
    expect(await nodes({ store })).toMatchObject({ floor: null, halted: false, backfill: range(1008, 1023) });
  });

  test("an init that comes second waits for what is left of those 3 s, and a later one not at all", async () => {
    const { store } = fleet({}, {}).link();
    void init({ store });
    await pass(2000);
    expect(await endedAt(init({ store }), 999, 1010)).toEqual([false, true]);
    expect(await endedAt(init({ store }), 0)).toEqual([true]);
  });

  test("with neverUsed neither init nor a generator waits", async () => {
    const { link, open } = fleet({ create: false, timeoutMs: 0 }, {});
    expect(await endedAt(init({ store: link().store, neverUsed: true }), 0)).toEqual([true]);
    expect((await open()).ids.status().onShortGrants).toBe(false);
  });

  test("the wait can be aborted", async () => {
    const abort = new AbortController();
    const aborted = expect(init({ store: fleet({}, {}).link().store, signal: abort.signal })).rejects;
    await Promise.all([aborted.toEqual(refusal("ABORTED")), pass(100).then(() => abort.abort())]);
  });
});
