// The edges of what a backfill may use: its nodes, its interval and its ticks.

import { expect, test } from "vitest";
import { openBackfill } from "../../src/backfill/index.ts";
import { spillRoomMs } from "../../src/backfill/minter.ts";
import { openBackfillOn } from "../../src/backfill/open.ts";
import { systemRuntime } from "../../src/core/runtime.ts";
import { defineLayout } from "../../src/index.ts";
import { resolveLayout } from "../../src/layout/presets.ts";
import { refusal } from "../support/errors.ts";
import { fakeStore } from "../support/fake-store.ts";

const EPOCH = Date.parse("2020-01-01");
/** Four IDs in each tick of 10 ms. Nodes 1008 to 1023 are kept for backfill. */
const layout = defineLayout({ epoch: "2020-01-01", tickMs: 10, fields: { time: 41, node: 10, sequence: 2 } });
const OPTIONS = { name: "orders", layout, from: EPOCH, to: EPOCH + 95, create: true, neverUsed: true };

const open = (options = {}) => openBackfill({ store: fakeStore(), ...OPTIONS, ...options });

test("a replay is refused on a node below those that are now kept for backfill", async () => {
  const store = fakeStore();
  await open({ store });
  const meta = { ...store.record("default/meta"), backfill: { first: 1009, last: 1023 } };
  store.values.set("default/meta", JSON.stringify(meta));
  await expect(open({ store, replay: true })).rejects.toEqual(refusal("BACKFILL_UNAVAILABLE", /node 1008/));
});

test.each([
  ["first run", "digest", null],
  ["replay", null, "digest"],
])("a replay is allowed when only the %s has a digest of its times", async (_, first, second) => {
  const options = { ...OPTIONS, store: fakeStore() };
  await openBackfillOn({ runtime: systemRuntime }, options, first);
  const replay = await openBackfillOn({ runtime: systemRuntime }, { ...options, replay: true }, second);
  expect(replay.status().node).toBe(1008);
});

test("the end of the interval is refused, even in the middle of a tick", async () => {
  const backfill = await open();
  expect(() => backfill.at(EPOCH + 95)).toThrow(refusal("TIME_OUT_OF_RANGE"));
});

test("the epoch's tick starts at sequence 0 on any node but 0", async () => {
  expect((await open()).at(EPOCH)).toBe(1008n << 2n);
});

test("a spill is measured in milliseconds", async () => {
  const backfill = await open();
  for (let rows = 0; rows < 9; rows++) backfill.at(EPOCH);
  expect(backfill.status().longestSpillMs).toBe(20);
});

test.each([
  [3, 10],
  [4, 20],
  [8, 30],
])("%i rows need %i ms of room to spill", (count, roomMs) => {
  expect(spillRoomMs(resolveLayout(layout), count)).toBe(roomMs);
});
