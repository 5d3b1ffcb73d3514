// The minter alone, at the edges of each rule. The epoch is 0, so on ticks of 1 ms a reading is its own tick.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { shapeOf } from "../../src/layout/shape.ts";
import { newCursor } from "../../src/snowflake/cursor.ts";
import { Minter } from "../../src/snowflake/minter.ts";

const MAX_ROLLBACK_MS = 5;
const LEASE = { node: 1, from: 0, frontier: 1000 };

function setUp(grant = LEASE, { tickMs = 1, ...fields } = {}) {
  const shape = shapeOf({ epoch: 0, tickMs, fields: { time: 20, ...fields, node: 2, sequence: 1 } });
  const cursor = newCursor(shape);
  const settings = { shape, maxRollbackMs: MAX_ROLLBACK_MS, maxRollbackWaitMs: Infinity, spread: false };
  const minter = new Minter(settings, cursor);
  minter.accept(grant);
  /** Where the ID went, or the refusal. A tick holds two. */
  const mint = (nowMs) =>
    minter.advance(nowMs) ?? { tick: minter.tick, generation: cursor.generation, sequence: cursor.sequence++ };
  return { minter, mint, shape, cursor };
}

describe("a grant", () => {
  test.each([
    [0, { reason: "full" }],
    [1, { tick: 0 }],
  ])("gives tick 0 on any node but 0, where it would hold the ID 0 (node %i)", (node, expected) => {
    expect(setUp({ ...LEASE, node }).mint(0)).toMatchObject(expected);
  });

  test("that is renewed keeps the rest of the tick", () => {
    const { minter, mint } = setUp();
    mint(100);
    minter.accept({ ...LEASE, frontier: 2000 });
    expect(mint(100)).toMatchObject({ tick: 100, sequence: 1 });
  });

  test.each([101, 102])("that starts anew on the same node, at tick %i, gives nothing before that", (from) => {
    const { minter, mint } = setUp();
    mint(100);
    minter.accept({ ...LEASE, from });
    expect(mint(100)).toMatchObject({ reason: "full" });
  });

  test("that the clock has passed has run out of time, in any generation", () => {
    const { minter, mint } = setUp(LEASE, { generation: 1 });
    expect(mint(1001)).toMatchObject({ reason: "no-grant", ranOut: "time" });
    mint(900);
    minter.drop();
    expect(mint(800)).toMatchObject({ reason: "no-grant", ranOut: "time" });
  });

  test("that is dropped gives no further tick", () => {
    const { minter, mint } = setUp();
    mint(100);
    minter.drop();
    expect(mint(100)).toMatchObject({ reason: "no-grant" });
  });

  test("gives the layout's last tick, and none after it", () => {
    const { mint, shape } = setUp({ ...LEASE, frontier: 2 ** 21 });
    const nowMs = shape.lastTick - 1;
    mint(nowMs);
    mint(nowMs);
    expect(mint(nowMs)).toMatchObject({ reason: "full" });
    mint(shape.lastTick);
    mint(shape.lastTick);
    expect(mint(shape.lastTick)).toMatchObject({ reason: "out-of-range" });
  });
});

describe("a clock that steps back", () => {
  test("is measured from its highest reading, so small steps add up", () => {
    const { mint } = setUp();
    mint(100);
    expect(mint(100 - MAX_ROLLBACK_MS)).toMatchObject({ tick: 100 });
    expect(mint(99 - MAX_ROLLBACK_MS)).toMatchObject({ reason: "rollback", behindMs: MAX_ROLLBACK_MS + 1 });
  });

  test("is measured from the end of a tick that lags", () => {
    const { mint } = setUp({ ...LEASE, lag: { maxMs: 500, afterTick: 100 } });
    expect(mint(300)).toMatchObject({ tick: 100 });
    expect(mint(100 - MAX_ROLLBACK_MS)).toMatchObject({ tick: 100 });
  });

  test("to before the epoch has gone back, and is not out of range", () => {
    const { mint } = setUp();
    mint(100);
    expect(mint(-1)).toMatchObject({ reason: "rollback" });
  });

  test("to the very tick at which a generation stopped does not enter that tick again", () => {
    const { mint } = setUp(LEASE, { generation: 1 });
    mint(100);
    expect(mint(50)).toMatchObject({ tick: 50, generation: 1 });
    mint(200);
    expect(mint(100)).toMatchObject({ reason: "rollback" });
  });

  test("within one long tick goes on in the next generation", () => {
    const { mint } = setUp(LEASE, { tickMs: 100, generation: 1 });
    mint(190);
    mint(190);
    expect(mint(110)).toEqual({ tick: 1, generation: 1, sequence: 0 });
  });

  test("may go on from the first tick after starting over", () => {
    const { minter, mint } = setUp();
    mint(900);
    minter.startOver();
    minter.accept({ ...LEASE, node: 2 });
    expect(mint(0)).toMatchObject({ tick: 0 });
  });
});

describe("a short grant that starts ahead of the clock", () => {
  const ahead = (from) => ({ node: 1, from, frontier: from + 9, short: { askedAtMs: 100, lowAfterTick: from + 1 } });

  test("is entered at once if it is within maxRollbackMs", () => {
    expect(setUp(ahead(100 + MAX_ROLLBACK_MS)).mint(100)).toMatchObject({ tick: 100 + MAX_ROLLBACK_MS });
  });

  test("is waited for if it is further", () => {
    expect(setUp(ahead(110)).mint(100)).toMatchObject({ reason: "too-far-ahead", waitMs: 10 - MAX_ROLLBACK_MS });
  });

  test("waits on a full tick as any grant does", () => {
    const { mint } = setUp(ahead(101));
    mint(100);
    mint(100);
    expect(mint(100)).toMatchObject({ reason: "full" });
  });

  test("runs low once its middle is past", () => {
    const { minter, mint } = setUp({ ...ahead(100), lag: { maxMs: 0, afterTick: 100 } });
    mint(101);
    expect(minter.runsLow(101)).toBe(false);
    mint(102);
    expect(minter.runsLow(102)).toBe(true);
  });
});

test("a lease runs low once its IDs would lag", () => {
  const { minter } = setUp({ ...LEASE, lag: { maxMs: 500, afterTick: 100 } });
  expect(minter.runsLow(100)).toBe(false);
  expect(minter.runsLow(101)).toBe(true);
});

test("following the clock does what an advance does, and never where the grant runs low", () => {
  const near = fc.integer({ min: -2, max: 12 });
  const grants = fc.record(
    {
      node: fc.nat(1),
      from: near,
      frontier: near,
      aheadMs: fc.nat(2),
      lag: fc.record({ maxMs: fc.nat(4), afterTick: near }),
      short: fc.record({ askedAtMs: near, lowAfterTick: near }),
    },
    { requiredKeys: ["node", "from", "frontier"] },
  );
  const steps = fc.array(fc.oneof({ arbitrary: fc.integer({ min: -2, max: 20 }), weight: 5 }, grants), {
    size: "medium",
  });
  let followed = 0;
  const agree = fc.property(fc.constantFrom(1, 2), steps, (tickMs, steps) => {
    const [ours, plain] = [0, 1].map(() => setUp(LEASE, { tickMs, time: 3, generation: 1 }));
    for (const step of steps) {
      if (typeof step === "object") for (const { minter } of [ours, plain]) minter.accept(step);
      else {
        if (ours.minter.followClock(step)) {
          followed++;
          expect(plain.minter.runsLow(step)).toBe(false);
          ours.cursor.sequence++;
        } else ours.mint(step);
        plain.mint(step);
      }
      expect(ours.cursor).toEqual(plain.cursor);
    }
  });
  fc.assert(agree, { seed: 1, numRuns: 1500 });
  expect(followed).toBeGreaterThan(500);
});

test("a clock is not followed while it is behind a reading that was used", () => {
  const { minter } = setUp({ ...LEASE, short: { askedAtMs: 200, lowAfterTick: 500 } });
  minter.accept(LEASE);
  expect(minter.followClock(100)).toBe(false);
});
