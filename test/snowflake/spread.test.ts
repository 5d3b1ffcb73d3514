// Where a tick's sequence starts by default. Each draw is a half, so a tick that is spread starts a quarter of the way in.
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { createStaticGenerator, defineLayout, openGenerator } from "../../src/index.ts";
import { createTestGenerator, manualClock } from "../../src/testing/index.ts";

beforeEach(() => {
  vi.spyOn(Math, "random").mockReturnValue(0.5);
});
afterEach(() => {
  vi.restoreAllMocks();
});

const sequenceOf = (ids) => ids.layout.decode(ids.next()).sequence;

/** A tick holds 64 IDs. */
function setUp({ tickMs = 1, ...options } = {}) {
  const layout = defineLayout({ epoch: "2020-01-01", tickMs, fields: { time: 38, node: 4, sequence: 6 } });
  const clock = manualClock();
  return { ids: createStaticGenerator({ layout, node: 1, clock, ...options }), nextTick: () => clock.advance(tickMs) };
}

test.each([
  [{ tickMs: 1 }, 16],
  [{ tickMs: 10 }, 16],
  [{ tickMs: 11 }, 0],
  [{ tickMs: 11, spread: true }, 16],
  [{ tickMs: 1, spread: false }, 0],
])("with %o, a tick starts at %i", (options, sequence) => {
  expect(sequenceOf(setUp(options).ids)).toBe(sequence);
});

test.each([false, true])("a generator on a store spreads by default (on demand: %s)", async (onDemand) => {
  await using ids = await openGenerator({ store: "memory:", onDemand });
  expect(sequenceOf(ids)).toBe(1024);
});

test("a test generator does not spread", () => {
  expect(sequenceOf(createTestGenerator())).toBe(0);
});

test.each([
  [31, undefined, 16],
  [32, undefined, 0],
  [32, true, 16],
])("after %i IDs in a tick, with spread %s, the next starts at %i", (count, spread, sequence) => {
  const { ids, nextTick } = setUp({ spread });
  ids.nextMany(count);
  nextTick();
  expect(sequenceOf(ids)).toBe(sequence);
});

test("under full load every tick but the first is full, and a quiet one brings the spread back", () => {
  vi.mocked(Math.random).mockReturnValue(0.999);
  const { ids, nextTick } = setUp();
  const counts = [];
  while (counts.length < 5) {
    let count = 0;
    while (ids.tryNext() !== undefined) count++;
    counts.push(count);
    nextTick();
  }
  expect(counts).toEqual([33, 64, 64, 64, 64]);
  ids.next();
  nextTick();
  expect(sequenceOf(ids)).toBe(31);
});
