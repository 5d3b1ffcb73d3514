import { expect, test } from "vitest";
import { list } from "../../src/server/listing.ts";

test.each([1, 999, 1000, 1001, 2000, 10_000])("the pieces of a batch of %i make up its whole text", (length) => {
  const ids = Array.from({ length }, (_, n) => 10n ** 18n - 5n + BigInt(n));
  expect([list([...ids], "[", ";;", "]")].flat().join("")).toBe(`[${ids.join(";;")}]`);
});
