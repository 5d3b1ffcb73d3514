import { expect } from "vitest";
import { layouts } from "../../src/index.ts";

/** The index of the first ID that is not above the one before it, or -1. Quick on millions, unlike `expect` on each. */
export function firstDisorder(ids) {
  return ids.findIndex((id, index) => index > 0 && id <= ids[index - 1]);
}

export function expectRising(ids) {
  const at = firstDisorder(ids);
  expect(at < 0 ? [] : ids.slice(at - 1, at + 1), "the first neighbours out of order").toEqual([]);
}

/** The time of a generator's ID, in Unix milliseconds. */
export const timeOf = ({ layout }, id) => layout.decode(id).time.getTime();

/** The node of an ID in the default layout. */
export const nodeOf = (id) => layouts.default.decode(BigInt(id)).node;
