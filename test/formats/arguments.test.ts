// What callers pass from habit of other packages, and what `map` and ORMs pass by themselves.
import { describe, expect, test } from "vitest";
import { createKsuid, ksuid } from "../../src/formats/ksuid.ts";
import { createNanoid } from "../../src/formats/nanoid.ts";
import { createUlid, ulid } from "../../src/formats/ulid.ts";
import * as u from "../../src/formats/uuid.ts";
import { refusal } from "../support/errors.ts";

const { uuidv1, uuidv4, uuidv6, uuidv7 } = u;
const made = [u.createUuidv1(), u.createUuidv4(), u.createUuidv7({ clock: Date.now }), createUlid(), createKsuid()];

describe.each([uuidv1, uuidv4, uuidv6, uuidv7, ulid, ksuid, ...made])("generator %#", (next) => {
  test.each([new Uint8Array(16), Buffer.alloc(16), []])("refuses a buffer that it would leave empty: %#", (buffer) => {
    expect(() => next(undefined, buffer)).toThrow(refusal("INVALID_ARGUMENT", /or buffer/));
    expect(() => next({}, buffer, 0)).toThrow(refusal("INVALID_ARGUMENT", /or buffer/));
  });

  test("refuses options that it would ignore", () => {
    expect(() => next({ random: new Uint8Array(16) })).toThrow(refusal("INVALID_ARGUMENT", /options/));
  });

  test("works as a callback", () => {
    const ids = [...Array.from({ length: 2 }, next), ...[7, null, { random: 1 }].map(next), next(new Map(), new Map())];
    expect(new Set(ids).size).toBe(6);
  });
});

test.each([{}, { alphabet: "01234567" }, { alphabet: "αβγδ" }])("createNanoid(%j) refuses another size", (options) => {
  const next = createNanoid(options);
  expect(() => next(10)).toThrow(refusal("INVALID_ARGUMENT", /createNanoid, where it is 21, not 10/));
  const ids = [next(21), ...[5, 6].map(next), ...Array.from({ length: 1 }, next)];
  expect(ids.map((id) => id.length)).toEqual([21, 21, 21, 21]);
});
