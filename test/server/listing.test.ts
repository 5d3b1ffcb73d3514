import fc from "fast-check";
import { expect, test } from "vitest";
import { MAKERS } from "../../src/formats/registry.ts";
import { Listing } from "../../src/server/listing.ts";

const start = fc.oneof(fc.bigInt(0n, 2000n), fc.bigInt(0n, 2n ** 62n), fc.constant(10n ** 18n - 5n));
const run = fc.tuple(start, fc.integer({ min: 1, max: 2500 }), fc.constantFrom(1n, 1n, 2n));
const framing = { start: "[", before: (length) => `<${length}>`, after: ";;", end: "]" };
const plainly = (ids) => `[${ids.map((id) => `<${`${id}`.length}>${id}`).join(";;")}]`;

function piecesOf(listing) {
  const pieces = [];
  while (!listing.done) pieces.push(listing.next());
  return pieces;
}

test("a batch is written as one conversion for each ID would write it, and its length is known beforehand", () => {
  fc.assert(
    fc.property(fc.array(run, { minLength: 1, maxLength: 4 }), fc.boolean(), (runs, asText) => {
      const ids = runs.flatMap(([first, length, step]) => Array.from({ length }, (_, n) => first + BigInt(n) * step));
      const listing = new Listing(asText ? ids.map(String) : [...ids], framing);
      expect(listing.length).toBe(plainly(ids).length);
      expect(piecesOf(listing).join("")).toBe(plainly(ids));
      expect(listing.heldBytes).toBe(0);
    }),
  );
});

test("consecutive integers take next to no memory until they are written", () => {
  const ids = Array.from({ length: 10_000 }, (_, n) => 512389598412804096n + BigInt(n));
  expect(new Listing(ids, framing).heldBytes).toBe(0);
});

test("IDs that need no generator are made only for the piece that is asked for", () => {
  let made = 100_000;
  const listing = new Listing({ length: 10_000, 0: `${made++}`, make: () => `${made++}` }, framing);
  const first = listing.next();
  expect(made).toBeLessThan(104_000);
  expect(first + piecesOf(listing).join("")).toBe(plainly(Array.from({ length: 10_000 }, (_, n) => 100_000 + n)));
});

test.each(MAKERS)("all IDs of $name have one length, on which a reply's Content-Length rests", ({ make }) => {
  expect(new Set(Array.from({ length: 10_000 }, () => make("order").length)).size).toBe(1);
});
