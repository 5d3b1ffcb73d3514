import { cpSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { fenceNamespace } from "../../src/admin/fence.ts";
import { systemRuntime } from "../../src/core/runtime.ts";
import { run } from "../../src/records/run.ts";
import { site } from "../support/site.ts";
import { tempDirectory } from "../support/temp.ts";

const HOUR_MS = 3_600_000;

test.each([
  ["restored from a backup", (url, backup) => cpSync(backup, url, { recursive: true })],
  ["flushed and set up again", (_url, _backup, cli) => cli("init --leasable 5")],
])("in a store that was %s, a fence bars the ticks of a forgotten grant", async (_, recover) => {
  const { url, cli, open } = await site();
  const backup = tempDirectory();
  await cli("init --leasable 5");
  cpSync(url, backup, { recursive: true });
  // The last tick of a full reserve, taken by a clock that is nearly a whole margin ahead.
  let nowMs = Date.now() + 59_000;
  const forgotten = await open({ clock: () => nowMs });
  nowMs += 300_000;
  const highest = forgotten.next();
  rmSync(url, { recursive: true });
  await recover(url, backup, cli);

  const { status, lines, stderr } = await cli("fence");
  expect([status, stderr]).toEqual([0, expect.stringContaining(`No node can be leased until ${lines[0]}, in 6 min.`)]);
  for (const atMs of [nowMs, Date.parse(lines[0]) - 1]) {
    await expect(open({ clock: () => atMs })).rejects.toMatchObject({ code: "NODES_EXHAUSTED" });
  }
  expect((await open({ clock: () => Date.parse(lines[0]) })).next()).toBeGreaterThan(highest);
});

async function fenceWithStoreClock(store, offsetMs) {
  const runtime = { ...systemRuntime, wallMs: () => Date.parse("2025-01-01T12:00:00Z") };
  const steps = fenceNamespace({ namespace: "default", shape: undefined, marginMs: 7000 }, runtime);
  return run(steps, { ...store, now: async () => runtime.wallMs() + offsetMs }, runtime, { timeoutMs: 30_000 });
}

test.each([
  [-120_000, "2025-01-01T12:05:07.001Z"],
  [120_000, "2025-01-01T12:07:07.001Z"],
])("with the store's clock off by %i ms, the fence goes by the later clock", async (offsetMs, floor) => {
  const { cli, store } = await site();
  await cli("init");
  expect(await fenceWithStoreClock(store, offsetMs)).toMatchObject({ floor });
});

test.each([2 * HOUR_MS, -2 * HOUR_MS])("a clock that is off by %i ms sets no fence", async (offsetMs) => {
  const { cli, store, report } = await site();
  await cli("init");
  await expect(fenceWithStoreClock(store, offsetMs)).rejects.toMatchObject({ code: "CLOCK_SKEW" });
  expect((await report()).floor).toBeNull();
});

test("a second fence never lowers the floor", async () => {
  const { cli } = await site();
  await cli("init");
  const { stdout } = await cli(`fence --margin-ms ${HOUR_MS}`);
  expect((await cli("fence --margin-ms 0")).stdout).toBe(stdout);
});

test("after a fence a deploy script's init succeeds, and only a person turns backfill on again", async () => {
  const { cli, report } = await site();
  const script = "init --backfill 1008-1023 --floor 2024-01-01";
  await cli(script);
  expect((await cli("fence")).stderr).toMatch(/had nodes 1008-1023, is off/);
  expect(await cli(script)).toMatchObject({ status: 0, stderr: expect.stringMatching(/No node was added/) });
  expect((await report()).backfill).toBeNull();
  expect((await cli("init --backfill 1007-1023 --never-used")).status).toBe(2);
  expect((await cli("init --backfill 1012-1023 --never-used")).status).toBe(0);
  expect((await report()).backfill).toEqual({ first: 1012, last: 1023 });
});

test("a fence does not set up a namespace", async () => {
  const { cli, store } = await site();
  expect(await cli("fence")).toMatchObject({ status: 1, stderr: expect.stringMatching(/NOT_INITIALIZED/) });
  expect(await store.list("")).toEqual([]);
});
