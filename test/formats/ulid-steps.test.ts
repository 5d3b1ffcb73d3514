import { expect, test } from "vitest";
import { createUlid, ulidTime, ulidToBytes } from "../../src/formats/ulid.ts";

const clock = () => 1_700_000_000_000;
const numberOf = (id) => BigInt(`0x${Buffer.from(ulidToBytes(id)).toString("hex")}`);
const stepsOf = (ids) => ids.slice(1).map((id, n) => numberOf(id) - numberOf(ids[n]));
const drawing = (words) => (bytes) => void new DataView(bytes.buffer).setUint32(0, words.shift());

test("within a millisecond, ULIDs rise by steps that cannot be guessed", () => {
  const steps = stepsOf(Array.from({ length: 1000 }, createUlid({ clock })));
  expect(steps.filter((step) => step < 1n || step > 2n ** 32n)).toEqual([]);
  expect(new Set(steps).size).toBeGreaterThan(990);
});

test("a step carries through all 80 bits", () => {
  const next = createUlid({ clock, random: drawing([0x1234, 0xffff_ffff, 0xffff_fff0, 0xffff_ffff, 0]) });
  expect(stepsOf([next(), next(), next()])).toEqual([2n ** 32n, 1n]);
});

test("where a step could overflow, the next millisecond is taken", () => {
  const next = createUlid({ clock, random: drawing([0xffff, 0xffff_ffff, 5, 0, 0, 0]) });
  expect([next(), next()].map((id) => ulidTime(id).getTime())).toEqual([clock(), clock() + 1]);
});
