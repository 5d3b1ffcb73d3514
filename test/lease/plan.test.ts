// Which node a claim picks, and which ticks a short grant takes. The clock is at tick 1,000.
import { describe, expect, test } from "vitest";
import { NodeRecords } from "../../src/lease/node-record.ts";
import { planClaim, planShortGrant } from "../../src/lease/plan.ts";

const closed = (frontier) => ({ state: "closed", frontier });
const held = (frontier) => ({ state: "held", frontier });

/** `states` has the records of the first nodes. A null is one that cannot be read. */
function plan(size, states, { floor = -1 } = {}) {
  const records = new NodeRecords();
  states.forEach((record, node) => {
    if (record === null) records.unreadable.push({ node });
    else records.readable.set(node, { record });
  });
  records.unreadable.push({ key: "default/node/none", node: undefined });
  return planClaim({ nodes: { size, at: (index) => index }, records, floor, nowTick: 1000, longAgoTick: 500 });
}

describe("a claim", () => {
  test.each([
    ["a closed node, one that expired long ago and an unused one alike", [held(499), closed(999)], [0, 1, 2]],
    ["none that has just expired, while there is another", [held(999), held(500)], [2]],
    ["last one that has just expired", [held(1000), held(999), closed(1000)], [1]],
  ])("takes %s", (_, states, candidates) => {
    expect(plan(3, states).candidates).toEqual(candidates);
  });

  test("leaves out the nodes whose records cannot be read", () => {
    expect(plan(4, [null, null])).toEqual({ candidates: [2, 3], free: 2 });
  });

  test("picks among the first 1,024 free nodes, used before or not", () => {
    const { candidates } = plan(2 ** 40, [...Array(20).fill(held(1000)), ...Array(20).fill(closed(0))]);
    expect(candidates).toEqual(Array.from({ length: 1024 }, (_, index) => 20 + index));
  });

  test("waits for the first frontier to pass", () => {
    expect(plan(2, [held(1200), closed(1000)])).toEqual({ freeAtTick: 1001 });
  });

  test("waits for a floor at the present tick to pass, though a node is free", () => {
    expect(plan(2, [held(1200)], { floor: 1000 })).toEqual({ freeAtTick: 1001 });
  });
});

test("a short grant on an unused node can take the first tick of all", () => {
  const request = { floor: -1, nowTick: 0, idTick: 0, ownTick: -1, ticks: 4, startsWithin: 1, endsWithin: 10 };
  expect(planShortGrant(request)).toEqual({ from: 0, frontier: 3 });
});
