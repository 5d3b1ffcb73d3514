import { expect, test } from "vitest";
import { layouts } from "../../src/index.ts";
import { graupel } from "../support/cli.ts";
import { fromNow, site } from "./site.ts";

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
      "leasable     0-1007",
      "spare        1000-1007",
      "backfill     1008-1023",
      "floor        none",
      "max reserve  5 min",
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
  expect((await cli(`init --layout twitter --floor ${spell(time)}`)).stderr).toMatch(/Nothing can be claimed until/);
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

test("a namespace that has lost only its settings is not started afresh", async () => {
  const { cli, store } = await site();
  await store.swap("default/node/3", undefined, "{}");
  expect(await cli("init")).toMatchObject({ status: 1, stderr: expect.stringMatching(/STORE_DAMAGED/) });
  expect(await store.get("default/meta")).toBeUndefined();
});

test("init demands a store", async () => {
  expect(await graupel(["init"])).toMatchObject({ status: 2, stderr: expect.stringMatching(/needs --store/) });
});
