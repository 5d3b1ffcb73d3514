// The tuned ways to write an ID, against plain bigint arithmetic.
import fc from "fast-check";
import { expect, test } from "vitest";
import { newCursor, rebase, toBigint } from "../../src/snowflake/cursor.ts";
import { DecimalWriter } from "../../src/snowflake/decimal.ts";

const WORD = 2n ** 32n;
const SEQUENCE_END = 4096;

/** Of any length, and often just below where a digit is added, or the low word changes sign or wraps. */
const anyId = fc
  .tuple(
    fc.oneof(
      fc.integer({ min: 1, max: 63 }).chain((bits) => fc.bigInt(0n, 2n ** BigInt(bits) - 1n)),
      fc.integer({ min: 1, max: 18 }).map((digits) => 10n ** BigInt(digits)),
      fc.bigInt(0n, 3n).map((halves) => (halves * WORD) / 2n),
      fc.bigInt(0n, WORD - 1n).map((halves) => (halves * WORD) / 2n),
    ),
    fc.bigInt(0n, 20n),
  )
  .map(([id, below]) => (id > below ? id - below : id));

/** A cursor whose sequence is `shift` bits up, and where in it the ID is. */
function cursorAt(id, shift) {
  const step = 2n ** BigInt(shift);
  const sequence = (id / step) % BigInt(SEQUENCE_END);
  const base = id - sequence * step;
  const cursor = newCursor({ sequence: { size: SEQUENCE_END, unit: Number(step) }, generation: { size: 1 } });
  rebase(cursor, [Number(base - (base % WORD)), Number(base % WORD)]);
  return [cursor, Number(sequence)];
}

/** Runs of IDs, each from a place of its own or close to where the last one ended, or a multiple of 2^32 from there. */
const anyRuns = fc.array(
  fc.record({
    from: fc.option(anyId, { freq: 2 }),
    jump: fc.oneof(fc.bigInt(-1100n, 1100n), fc.constantFrom(WORD, -WORD, WORD - 30n, 30n - WORD)),
    shift: fc.oneof(fc.constant(0), fc.nat(51)),
    count: fc.integer({ min: 1, max: 30 }),
  }),
  { minLength: 1, maxLength: 12 },
);

test.each([
  ["bigint", () => (cursor, sequence) => String(toBigint(cursor, sequence))],
  ["string", () => DecimalWriter.prototype.write.bind(new DecimalWriter())],
])("an ID as a %s never depends on the IDs before it", (_, create) => {
  fc.assert(
    fc.property(anyRuns, (runs) => {
      const write = create();
      const [written, plain] = [[], []];
      let id = 0n;
      for (const { from, jump, shift, count } of runs) {
        id = from ?? id + jump;
        for (let n = 0; n < count; n++, id += 2n ** BigInt(shift)) {
          id = BigInt.asUintN(63, id);
          written.push(write(...cursorAt(id, shift)));
          plain.push(String(id));
        }
      }
      expect(written).toEqual(plain);
    }),
    { seed: 18, numRuns: 1000 },
  );
});
