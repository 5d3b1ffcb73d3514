// IDs that reach the boundary in another library's form, or past another library's patch.
import { Long, Timestamp } from "mongodb";
import { expect, onTestFinished, test } from "vitest";
import { layouts } from "../../src/index.ts";
import { jsonReplacer } from "../../src/integrations/boundary.ts";
import { refusal } from "../support/errors.ts";

const ID = 512389598412804097n;

test("a toJSON on BigInt that rounds is passed over, at any depth", () => {
  BigInt.prototype.toJSON = function () {
    return Number(this);
  };
  onTestFinished(() => void Reflect.deleteProperty(BigInt.prototype, "toJSON"));
  expect(JSON.stringify(ID, jsonReplacer)).toBe(`"${ID}"`);
  expect(JSON.stringify({ a: [ID], at: new Date(0), n: 1 }, jsonReplacer)).toBe(
    `{"a":["${ID}"],"at":"1970-01-01T00:00:00.000Z","n":1}`,
  );
});

test("a Long is read and written exactly", () => {
  const long = Long.fromBigInt(ID);
  expect(layouts.default.parse(long)).toBe(ID);
  expect(layouts.default.decode(long)).toEqual(layouts.default.decode(ID));
  expect(JSON.stringify([long], jsonReplacer)).toBe(`["${ID}"]`);
  expect(() => layouts.default.parse(long.negate())).toThrow(refusal("INVALID_ID", /no sign/));
});

test("what only resembles a Long is left as it is", () => {
  const others = [{ low: 1, high: 2, unsigned: false }, new Timestamp({ t: 1, i: 2 })];
  expect(JSON.stringify(others, jsonReplacer)).toBe(JSON.stringify(others));
});
