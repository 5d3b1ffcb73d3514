// The taking of one short grant, with the clock and the choice of node held still. Nodes 1000 to 1007 are spare.
import { expect, test } from "vitest";
import { systemRuntime } from "../../src/core/runtime.ts";
import { resolveLayout } from "../../src/layout/presets.ts";
import { GrantClock } from "../../src/lease/grant-clock.ts";
import { ShortGrants } from "../../src/lease/short.ts";
import { NamespaceView } from "../../src/namespace/view.ts";
import { runSync } from "../../src/records/run.ts";
import { memoryStore } from "../../src/stores/memory.ts";
import { refusal } from "../support/errors.ts";
import { T, tickOf } from "../support/fleet.ts";

const NOW = tickOf(T);
const SPARE = [1000, 1001, 1002, 1003, 1004, 1005, 1006, 1007];

function setUp() {
  const data = memoryStore().sync;
  const runtime = { ...systemRuntime, random: () => 0 };
  const request = { namespace: "default", shape: resolveLayout("default"), create: true, neverUsed: true };
  const holder = { tick: -1, accept: (grant) => Object.assign(holder, { grant }) };
  const context = {
    runtime,
    holder,
    namespace: runSync(NamespaceView.open(request, { runtime }), data),
    nodes: { size: 1024, at: (index) => index },
    clock: new GrantClock(() => T, runtime, undefined),
    owner: null,
    maxAheadMs: 100,
    emit() {},
    reportUnreadable() {},
  };
  const grants = new ShortGrants(context, "fallback");
  const change = (key, fields) =>
    data.swap(
      key,
      data.get(key),
      JSON.stringify({ v: 1, rev: 1, nonce: "n", ...JSON.parse(data.get(key) ?? "{}"), ...fields }),
    );
  return {
    data,
    holder,
    change,
    take: (calls = {}) => runSync(grants.take(), { ...data, ...calls }),
    lease: (node) =>
      change(`default/node/${node}`, { rev: 9, state: "held", from: 0, frontier: NOW + 9999, grant: "g", owner: null }),
  };
}

test("a grant that follows on from the last one is joined to it", () => {
  const { take, holder } = setUp();
  take();
  take();
  expect(holder.grant).toMatchObject({ node: 1000, from: NOW, frontier: NOW + 7 });
});

test("a grant on another node is not joined to the last one, whose ticks on this node may be another's", () => {
  const { take, holder, lease } = setUp();
  take();
  holder.tick = holder.grant.frontier;
  lease(1000);
  take();
  expect(holder.grant).toMatchObject({ node: 1001, from: NOW + 4 });
});

test("a grant is not used if a fence has meanwhile reached its first tick", () => {
  const { take, holder, change, data } = setUp();
  const swap = (...call) => change("default/meta", { floor: NOW, spareFloor: NOW }) && data.swap(...call);
  expect(() => take({ swap })).toThrow(refusal("NODES_EXHAUSTED"));
  expect(holder.grant).toBeUndefined();
});

test("a generator that waits for a lease tries each spare node, and no other", () => {
  const { take, lease, data } = setUp();
  SPARE.forEach(lease);
  const asked = [];
  expect(() => take({ get: (key) => asked.push(key) && data.get(key) })).toThrow(refusal("NODES_EXHAUSTED"));
  expect(asked).toEqual(SPARE.map((node) => `default/node/${node}`));
});
