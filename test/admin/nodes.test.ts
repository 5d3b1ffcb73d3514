import { readdirSync } from "node:fs";
import { hostname } from "node:os";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { graupel } from "../support/cli.ts";
import { fromNow, site } from "../support/site.ts";
import { tempDirectory } from "../support/temp.ts";

const T = 1_700_000_000_000;

/** Nodes 33, held; 34, left behind by a crash at T; and 35, closed at T. */
async function fleet() {
  const place = await site();
  await place.cli("init --layout twitter --leasable 32-36");
  await place.open({ node: 33 });
  await place.open({ node: 34, clock: () => T, reserveMs: 300_000 });
  const closed = await place.open({ node: 35, clock: () => T });
  closed.next();
  await closed.close();
  return place;
}

test("the report says who holds what and until when, and how full the pool is", async () => {
  const { pool, nodes, now } = await (await fleet()).report();
  expect(pool).toEqual({ total: 5, held: 1, expired: 1, free: 4, freeAt: null });
  expect(nodes).toMatchObject([
    { node: 33, fields: { datacenter: 1, worker: 1 }, state: "held", owner: { host: hostname(), pid: process.pid } },
    { node: 34, state: "expired", until: "2023-11-14T22:18:20.001Z" },
    { node: 35, state: "closed", from: "2010-11-04T01:42:54.657Z", until: "2023-11-14T22:13:20.001Z" },
  ]);
  expect(nodes[0].until > now).toBe(true);
});

test("the table has the settings, the pool and a line a node", async () => {
  const { lines } = await (await fleet()).cli("nodes");
  expect(lines.slice(10)).toEqual([
    "pool         1 held and 4 free of 5; 1 expired",
    "",
    expect.stringMatching(/^NODE +STATE +UNTIL +OWNER$/),
    expect.stringMatching(
      /^33 \(datacenter=1,worker=1\) {2}held, last heard from [\d.]+ m?s ago {2}\S+Z \(in [\d.]+ min\) +\S+ pid \d+$/,
    ),
    expect.stringMatching(/^34 .* expired +2023-11-14T22:18:20.001Z \([\d.]+ days ago\)/),
    expect.stringMatching(/^35 .* closed /),
  ]);
});

test("doctor counts the leases that expired without being closed", async () => {
  const { stdout } = await (await fleet()).cli("doctor");
  expect(stdout.replace(/\s+/g, " ")).toContain("1 held and 4 free of 5. Of the free ones, 1 expired without");
});

describe("a node's times are those of its events, and not of its ticks", () => {
  const [MINUTE, FIRST_RELEASE] = [60_000, { claimedMs: undefined, closedMs: undefined, fenced: undefined }];

  /** Node 1 is claimed at T. `row` gives its STATE and its UNTIL. */
  async function claimed(flags = "") {
    vi.useFakeTimers({ now: T, toFake: ["Date"] });
    onTestFinished(() => void vi.useRealTimers());
    const place = await site();
    await place.cli(`init ${flags}`.trim());
    const ids = await place.open({ node: 1 });
    const row = async (node = 1) => {
      const line = (await place.cli("nodes")).lines.find((line) => line.startsWith(`${node} `));
      return line.split(/ {2,}/).slice(1, 3);
    };
    return { ...place, ids, row, wait: (ms) => vi.setSystemTime(Date.now() + ms) };
  }

  test.each([
    ["made no ID", "", false],
    ["made no ID, above a floor", "--floor 2023-01-01T00:00:00Z", false],
    ["made its last ID long before", "", true],
  ])("when its holder %s", async (_, flags, mints) => {
    const { ids, wait, row, report } = await claimed(flags);
    if (mints) ids.next();
    wait(2 * MINUTE);
    await ids.close();
    wait(3000);
    expect(await row()).toEqual(["closed", "2023-11-14T22:15:20.000Z (3 s ago)"]);
    expect((await report()).nodes).toMatchObject([{ claimedAt: "2023-11-14T22:13:20.000Z", freeAt: null }]);
  });

  test("when its IDs ran ahead of the clock", async () => {
    const { open, row } = await claimed();
    const ahead = await open({ node: 2, clock: () => T + 60 * MINUTE });
    ahead.next();
    await ahead.close();
    expect(await row(2)).toEqual(["closed, free in 60 min", "2023-11-14T22:13:20.000Z (0 ms ago)"]);
  });

  test("when a fence closed it, during the bar and after", async () => {
    const { cli, wait, row, report } = await claimed();
    await cli("fence");
    wait(MINUTE);
    expect(await row()).toEqual(["fenced, free in 5 min", "2023-11-14T22:13:20.000Z (60 s ago)"]);
    expect((await report()).barredBy).toBe("operator");
    expect((await cli("nodes")).stdout).toMatch(
      /^bar +A fence .* \(in 5 min\)\. New generators get IDs without one .* \(in 1001 ms\)\.$/m,
    );
    wait(9 * MINUTE);
    expect(await row()).toEqual(["freed", "2023-11-14T22:19:20.001Z (4 min ago)"]);
    expect((await report()).barredBy).toBeNull();
  });

  test.each([
    [false, "time unknown"],
    [true, "time unknown; last ID 3 min ago"],
  ])("or unknown, when its record does not say when it was closed (with an ID: %s)", async (mints, time) => {
    const { ids, edit, wait, row } = await claimed();
    if (mints) ids.next();
    await ids.close();
    await edit("default/node/1", FIRST_RELEASE);
    wait(3 * MINUTE);
    expect(await row()).toEqual(["closed", time]);
  });

  test("or unknown, when its record does not say when it was fenced", async () => {
    const { cli, edit, row } = await claimed();
    await cli("fence");
    await edit("default/node/1", FIRST_RELEASE);
    expect(await row()).toEqual(["fenced, free in 6 min", "time unknown"]);
  });

  test("or unknown, when the record holds something else for a time", async () => {
    const { ids, edit, row } = await claimed();
    await ids.close();
    await edit("default/node/1", { closedMs: "yesterday" });
    expect(await row()).toEqual(["closed", "time unknown"]);
  });
});

test("a full pool says when its first node frees up", async () => {
  const { cli, open, report } = await site();
  await cli("init --leasable 0-1");
  await open({ node: 1, reserveMs: 200_000 });
  await open({ node: 0 });
  const { pool, nodes } = await report();
  expect(pool).toEqual({ total: 2, held: 2, expired: 0, free: 0, freeAt: nodes[1].until });
});

test("below the floor no node counts as free, and a layout of billions of nodes is not listed", async () => {
  const { cli, report } = await site();
  await cli(`init --layout epoch=2024-01-01,tickMs=1000,time=29,node=32,sequence=2 --floor ${fromNow(3_600_000)}`);
  const { pool, floor, nodes } = await report();
  expect({ pool, nodes }).toEqual({
    pool: { total: 2 ** 32 - 16 - 2 ** 25, held: 0, expired: 0, free: 0, freeAt: floor },
    nodes: [],
  });
});

test.each(["nodes", "nodes --json", "doctor", "doctor --json"])("%s shows a host name as text", async (line) => {
  const { cli, open, edit, report } = await site();
  await cli("init");
  const host = "web\x1b[2J\x9b31m\r\n\x7f\u202e\u2028\u{e0001}é";
  await (await open({ node: 1 })).close();
  await edit("default/node/1", { owner: { host, pid: 7 }, frontier: 2 ** 40 });
  const { stdout } = await cli(line);
  expect(stdout).toContain("web\\u001b[2J\\u009b31m");
  expect(stdout).toMatch(/^[ -~\né]+$/);
  expect((await report()).nodes[0].owner.host).toBe(host);
});

test.each(["nodes", "doctor"])("%s creates nothing, in a named store or the default one", async (name) => {
  const directory = tempDirectory();
  vi.stubEnv("XDG_STATE_HOME", directory);
  for (const args of [[name], [name, "--store", `${directory}/ids`]]) {
    const { status, stdout, stderr } = await graupel(args);
    expect([status, stdout + stderr]).toEqual([1, expect.stringContaining("NOT_INITIALIZED")]);
  }
  expect(readdirSync(directory)).toEqual([]);
});

test("with no store named, nodes shows what next used", async () => {
  vi.stubEnv("XDG_STATE_HOME", tempDirectory());
  await graupel(["next", "--layout", "safe53", "--create"]);
  const { stdout } = await graupel(["nodes", "--layout", "safe53", "--json"]);
  expect(JSON.parse(stdout)).toMatchObject({ namespace: "safe53", nodes: [{ state: "closed" }] });
});

test.each(["nodes", "fence"])("%s refuses another layout, and a damaged record", async (name) => {
  const { cli, edit } = await fleet();
  expect(await cli(`${name} --layout discord`)).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/LAYOUT_MISMATCH/),
  });
  await edit("default/node/35", { frontier: "soon" });
  expect(await cli(name)).toMatchObject({ status: 1, stderr: expect.stringMatching(/node\/35.*STORE_DAMAGED/) });
});
