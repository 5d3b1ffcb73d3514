// What a fence leaves in each node's record.
import { expect, test } from "vitest";
import { fenceNodes } from "../../src/admin/fence-nodes.ts";
import { systemRuntime } from "../../src/core/runtime.ts";
import { runSync } from "../../src/records/run.ts";
import { memoryStore } from "../../src/stores/memory.ts";
import { refusal } from "../support/errors.ts";

const FLOOR = 1100;
const keyOf = (node) => `default/node/${node}`;
const bytesOf = (fields) => JSON.stringify({ v: 1, rev: 1, nonce: "n", ...fields });
const held = (frontier) => bytesOf({ state: "held", from: 0, frontier, grant: "g", owner: null });

/** Nodes 4 to 7 can be leased. `nodes` maps a node to its stored bytes. */
function setUp(nodes) {
  const data = memoryStore().sync;
  const layout = { epoch: 0, tickMs: 1, fields: { time: 20, node: 4, sequence: 4 } };
  const meta = { layout, leasable: { first: 4, last: 7 }, backfill: null, floor: -1, maxReserveMs: 100 };
  data.swap("default/meta", undefined, bytesOf(meta));
  for (const [node, bytes] of Object.entries(nodes)) data.swap(keyOf(node), undefined, bytes);
  const request = { namespace: "default", timeline: { epochMs: 0, tickMs: 1, lastTick: 1e6 }, latestClockMs: 1000 };
  return {
    data,
    fence: (calls = {}) => runSync(fenceNodes(request, systemRuntime), { ...data, ...calls }),
    record: (node) => JSON.parse(data.get(keyOf(node))),
  };
}

test.each([
  [500, FLOOR],
  [5000, 5000],
])("a frontier of %i becomes %i, in a record that grants no tick", (before, frontier) => {
  const { fence, record } = setUp({ 4: held(before) });
  fence();
  expect(record(4)).toMatchObject({ state: "closed", from: frontier + 1, frontier });
});

test.each([3, 8])("node %i is closed too, though it can no longer be leased", (node) => {
  const { fence, record } = setUp({ [node]: held(500) });
  fence();
  expect(record(node)).toMatchObject({ state: "closed", frontier: FLOOR });
});

test("a record that vanishes under the fence is written anew", () => {
  const { fence, record, data } = setUp({});
  const answers = [held(500)];
  fence({ get: (key) => (key === keyOf(4) && answers.pop()) || data.get(key) });
  expect(record(4)).toMatchObject({ state: "closed", frontier: FLOOR });
});

test("damaged records are each counted once, and reported after the others are closed", () => {
  const { fence, record } = setUp({ 4: "{", 5: held(500), 7: "{", 8: "{" });
  expect(fence).toThrow(refusal("STORE_DAMAGED", /but 3 could not be/));
  expect(record(5).state).toBe("closed");
});
