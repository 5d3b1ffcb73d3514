// Reading works on halves and digits of an ID, so plain arithmetic on a bigint is its oracle.
import fc from "fast-check";
import { expect, test } from "vitest";
import { defineLayout } from "../../src/layout/layout.ts";
import { layouts } from "../../src/layout/presets.ts";
import { refusal } from "../support/errors.ts";

test.each([
  { time: 52, sequence: 12 },
  { time: 32, sequence: 32 },
  { time: 15, node: 48, sequence: 1 },
  { time: 20, rack: 11, generation: 2, sequence: 9, host: 22 },
  { time: 21, sequence: 3 },
])("every field of %o is read exactly", (fields) => {
  const layout = defineLayout({ epoch: "1970-01-01", fields });
  const holds = (id) => {
    const digits = [...id.toString(2).padStart(layout.bits, "0")];
    const parts = Object.entries(fields).map(([name, bits]) => [name, digits.splice(0, bits).join("")]);
    const node = parts.filter(([name]) => !["time", "sequence", "generation"].includes(name)).map(([, bits]) => bits);
    const expected = parts.map(([name, bits]) => [name, Number.parseInt(bits, 2)]);
    expect(Object.entries(layout.decode(id).fields)).toEqual(expected);
    expect(layout.decode(id).node).toBe(Number.parseInt(`0${node.join("")}`, 2));
    expect(layout.timeOf(id)).toBe(expected[0][1]);
  };
  fc.assert(fc.property(fc.bigInt(0n, 2n ** BigInt(layout.bits) - 1n), holds), { seed: 1 });
});

test("IDs in text compare as their values do, whatever their lengths", () => {
  const id = fc.tuple(fc.bigInt(0n, 2n ** 63n - 1n), fc.bigInt(0n, 63n)).map(([value, shift]) => value >> shift);
  const holds = (a, b) => {
    expect(layouts.default.compare(`${a}`, `${b}`)).toBe(Math.sign(Number(a - b)));
    expect(layouts.default.compare(`${a}`, `${a}`)).toBe(0);
  };
  fc.assert(fc.property(id, id, holds), { seed: 1 });
});

test.each(["9223372036854775808", "10000000000000000000", "01", "", "1/", "1:", "１"])(
  "compare refuses %o on either side",
  (text) => {
    expect(() => layouts.default.compare(text, "7")).toThrow(refusal("INVALID_ID"));
    expect(() => layouts.default.compare("7", text)).toThrow(refusal("INVALID_ID"));
  },
);
