import { readdirSync } from "node:fs";
import { hostname } from "node:os";
import { expect, test, vi } from "vitest";
import { graupel } from "../support/cli.ts";
import { tempDirectory } from "../support/temp.ts";
import { fromNow, site } from "./site.ts";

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
  expect(pool).toEqual({ total: 5, held: 1, free: 4, freeAt: null });
  expect(nodes).toMatchObject([
    { node: 33, fields: { datacenter: 1, worker: 1 }, state: "held", owner: { host: hostname(), pid: process.pid } },
    { node: 34, state: "expired", until: "2023-11-14T22:18:20.001Z" },
    { node: 35, state: "closed", from: "2010-11-04T01:42:54.657Z", until: "2023-11-14T22:13:20.001Z" },
  ]);
  expect(nodes[0].until > now).toBe(true);
});

test("the table has the settings, the pool and a line a node", async () => {
  const { lines } = await (await fleet()).cli("nodes");
  expect(lines.slice(8)).toEqual([
    "pool         1 held and 4 free of 5",
    "",
    expect.stringMatching(/^NODE +STATE +UNTIL +OWNER$/),
    expect.stringMatching(/^33 \(datacenter=1,worker=1\) {2}held {5}\S+Z \(in [\d.]+ min\) +\S+ pid \d+$/),
    expect.stringMatching(/^34 .* expired {2}2023-11-14T22:18:20.001Z \([\d.]+ days ago\)/),
    expect.stringMatching(/^35 .* closed /),
  ]);
});

test("a full pool says when its first node frees up", async () => {
  const { cli, open, report } = await site();
  await cli("init --leasable 0-1");
  await open({ node: 1, reserveMs: 200_000 });
  await open({ node: 0 });
  const { pool, nodes } = await report();
  expect(pool).toEqual({ total: 2, held: 2, free: 0, freeAt: nodes[1].until });
});

test("below the floor no node counts as free, and a layout of billions of nodes is not listed", async () => {
  const { cli, report } = await site();
  await cli(`init --layout epoch=2024-01-01,tickMs=1000,time=29,node=32,sequence=2 --floor ${fromNow(3_600_000)}`);
  const { pool, floor, nodes } = await report();
  expect({ pool, nodes }).toEqual({
    pool: { total: 2 ** 32 - 16 - 2 ** 25, held: 0, free: 0, freeAt: floor },
    nodes: [],
  });
});

test.each(["nodes", "nodes --json", "doctor", "doctor --json"])("%s shows a host name as text", async (line) => {
  const { cli, open, edit, report } = await site();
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
  await graupel(["next", "--layout", "safe53"]);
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
