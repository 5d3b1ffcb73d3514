// The tuned paths, against their plain twins.
import fc from "fast-check";
import { expect, test } from "vitest";
import { AsciiBuffer } from "../../src/cli/ascii-buffer.ts";
import { jsonPrinter } from "../../src/cli/print-inspections.ts";
import { cutBits } from "../../src/formats/fields.ts";
import { isoTime } from "../../src/formats/iso-time.ts";
import { MAKERS } from "../../src/formats/registry.ts";
import { inspect } from "../../src/inspect/index.ts";

test("isoTime gives what toISOString does", () => {
  const times = fc.oneof(fc.integer({ min: -8.64e15, max: 8.64e15 }), fc.integer({ min: 0, max: 6e12 }));
  const property = fc.property(times, (ms) => isoTime(ms) === new Date(ms).toISOString());
  fc.assert(property, { seed: 7, numRuns: 5000, examples: [[0], [-1], [86_399_999], [86_400_000]] });
});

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

test("an AsciiBuffer holds what joining its pieces gives, however far it grows", () => {
  const out = new AsciiBuffer();
  const numbers = fc.oneof(
    fc.maxSafeNat(),
    fc.nat(15).chain((n) => fc.constantFrom(10 ** n, 10 ** n - 1)),
  );
  const property = fc.property(
    fc.string(),
    fc.nat(100_000),
    numbers,
    fc.string({ unit: "grapheme" }),
    (text, width, number, other) => {
      const bytes = out.text(text, width).integer(number).bytes(Buffer.from(other)).byte(33).take();
      out.text("the next batch").take();
      return bytes.toString() === `${text.padEnd(width)}${number}${other}!`;
    },
  );
  fc.assert(property, { seed: 7, numRuns: 300 });
});

test("the JSON printer gives what JSON.stringify does", () => {
  const others = ["0", "42", "512389598412804096", "507f1f77bcf86cd799439011", "9m4e2mr0ui3e8a215n4g"];
  const texts = [...MAKERS.map(({ make }) => make("user")), ...others, "https://x.com/jack/status/20"];
  const results = texts.flatMap((text) => [inspect(text), inspect(text, { layout: "discord" })]);
  expect(`${jsonPrinter()(results)}`).toBe(results.map((result) => `${JSON.stringify(result)}\n`).join(""));
});
