import fc from "fast-check";
import { expect, test } from "vitest";
import { layouts } from "../../src/index.ts";
import { inspect } from "../../src/inspect/index.ts";
import { buildRelease, missingRelease } from "../support/release.ts";

const BARE = [
  /^[1-9]\d{0,19}[nL]?$/,
  /^0x[\da-f]{1,16}$/,
  /^[\dA-F][\dA-HJKMNP-TV-Z]{12}$/,
  /^(?:urn:uuid:)?[\da-f]{8}-[\da-f]{4}-[\da-f]{4}-[\da-f]{4}-[\da-f]{12}$/,
  /^[\dA-F]{12}[1-8][\dA-F]{3}[89AB][\dA-F]{15}$/,
  /^(?:user_)?[0-7][\da-hjkmnp-tv-z]{25}$/,
  /^[\dA-Z][\dA-Za-z]{26}$/,
  /^[\da-fA-F]{24}$/,
  /^[\da-v]{19}[0g]$/,
];

test.skipIf(missingRelease())("every result of the last release is the same, but for its notes", async () => {
  const released = (await buildRelease()).load("graupel/inspect");
  const texts = fc.oneof(
    ...BARE.map((pattern) => fc.stringMatching(pattern)),
    fc.bigInt(0n, 2n ** 64n - 1n).map(String),
  );
  const wrappings = fc.constantFrom("%", '"%",', " [%];", 'ObjectId("%")', '="%"', "{%}");
  const names = fc.constantFrom(undefined, ...Object.keys(layouts));
  let compared = 0;
  const property = fc.property(texts, wrappings, names, (bare, wrapping, layout) => {
    const text = wrapping.replace("%", bare);
    let expected;
    try {
      expected = released.inspect(text, { layout });
    } catch {
      return;
    }
    compared++;
    expect(JSON.stringify({ ...inspect(text, { layout }), notes: undefined })).toBe(
      JSON.stringify({ ...expected, notes: undefined }),
    );
  });
  fc.assert(property, { seed: 7, numRuns: 20_000 });
  expect(compared).toBeGreaterThan(10_000);
});
