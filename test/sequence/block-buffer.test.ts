import { expect, test } from "vitest";
import { BlockBuffer } from "../../src/sequence/block-buffer.ts";

const PLENTY = 2n ** 62n;

/** Draws `count` at each interval from a buffer that is refilled on the spot, and returns the sizes of its blocks. */
function blockSizes(sizing, ...phases: [count: number, everyMs: number, times: number][]) {
  const buffer = new BlockBuffer(1n, sizing);
  const sizes = [] as number[];
  let [first, nowMs] = [1n, 0];
  for (const [count, everyMs, times] of phases) {
    for (let n = 0; n < times; n++, nowMs += everyMs) {
      while (buffer.low) {
        const size = buffer.plan(0, PLENTY, nowMs);
        buffer.add({ first, count: size }, 0, nowMs);
        first += BigInt(size);
        sizes.push(size);
      }
      expect(buffer.take(count)).toBeDefined();
    }
  }
  return sizes;
}

const SIZING = { min: 100, max: 1_000_000, reserveMs: 30_000 };

test("blocks grow eightfold at most, until they last two reserves", () => {
  expect(blockSizes(SIZING, [10, 10, 12_000])).toEqual([100, 800, 6400, 51_200, 60_000, 60_000]);
});

test("a quiet client keeps to the smallest block, and a busy one to the largest", () => {
  expect(new Set(blockSizes(SIZING, [1, 1000, 500]))).toEqual(new Set([100]));
  expect(Math.max(...blockSizes({ ...SIZING, max: 5000 }, [10, 1, 5000]))).toBe(5000);
});

test("blocks shrink when the rate falls", () => {
  expect(blockSizes(SIZING, [10, 10, 300], [10, 60_000, 1500]).at(-1)).toBe(100);
});

test("near the end a block is a sixteenth of what is left, or what the waiting calls need", () => {
  const buffer = new BlockBuffer(1n, SIZING);
  expect([buffer.plan(1, 160n, 0), buffer.plan(50, 160n, 0), buffer.plan(50, 7n, 0)]).toEqual([10, 50, 7]);
});
