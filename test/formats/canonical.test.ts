import { expect, test } from "vitest";
import { isCanonicalUuid, isUuid, parseUuid, uuidv4, uuidv7 } from "../../src/formats/uuid.ts";

const ID = "017f22e2-79b0-7cc3-98c4-dc0c0c07398f";

test("what is made, the nil UUID and the max UUID are canonical", () => {
  const ids = [uuidv4(), uuidv7(), ID.replace(/\w/g, "0"), ID.replace(/\w/g, "f")];
  expect(ids.filter(isCanonicalUuid)).toEqual(ids);
});

test.each([`urn:uuid:${ID}`, `{${ID}}`, ID.toUpperCase()])("%s is a UUID, and canonical only once parsed", (text) => {
  expect(isUuid(text)).toBe(true);
  expect(isCanonicalUuid(text)).toBe(false);
  expect(isCanonicalUuid(parseUuid(text))).toBe(true);
});

test.each([[`${ID}\n`], [ID.replaceAll("-", "")], [ID.replace("0", "g")], [""], [[ID]], [null], [undefined], [1]])(
  "%j is not canonical",
  (value) => {
    expect(isCanonicalUuid(value)).toBe(false);
  },
);
