import fc from "fast-check";
import { expect, test } from "vitest";
import { cutBits } from "../../src/formats/fields.ts";

test("cutBits gives what shifting a bigint does", () => {
  const words = fc.array(fc.integer({ min: -(2 ** 31), max: 2 ** 32 - 1 }), { minLength: 5, maxLength: 5 });
  const width = fc.integer({ min: 1, max: 64 });
  const property = fc.property(words, fc.nat(32), width, width, (words, offset, a, b) => {
    const value = words.reduce((sum, word) => (sum << 32n) | BigInt(word >>> 0), 0n);
    const plain = (end, bits) => {
      const field = BigInt.asUintN(bits, value >> BigInt(160 - end));
      return bits > 52 ? `0x${field.toString(16).padStart(Math.ceil(bits / 4), "0")}` : Number(field);
    };
    expect(cutBits(words, { a, b }, offset).fields).toEqual({ a: plain(offset + a, a), b: plain(offset + a + b, b) });
  });
  fc.assert(property, { seed: 7, numRuns: 2000 });
});
