import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { ksuidAt } from "../../src/formats/ksuid.ts";
import { typeidAt } from "../../src/formats/typeid.ts";
import { ulidAt } from "../../src/formats/ulid.ts";
import { uuidv1At, uuidv6At, uuidv7At } from "../../src/formats/uuid.ts";
import { defineLayout, layouts } from "../../src/index.ts";
import { inspect } from "../../src/inspect/index.ts";
import { refusal } from "../support/errors.ts";

const NOW_MS = Date.parse("2026-01-01");
const DAY_MS = 86_400_000;

beforeEach(() => void vi.useFakeTimers({ now: NOW_MS, toFake: ["Date"] }));
afterEach(() => void vi.useRealTimers());

const note = (code, pattern) => [{ code, message: expect.stringMatching(pattern) }];

test.each(["20", "13179370605", "29700859247"])("tweet %s is from before Snowflake", (id) => {
  expect(inspect(id, { layout: "twitter" }).notes).toEqual(note("before-snowflake", /holds no time/));
});

test("a tweet from Snowflake's first day has no notes", () => {
  const id = layouts.twitter.compose({ time: "2010-11-04T21:00:00Z" });
  expect(inspect(id, { layout: "twitter" })).not.toHaveProperty("notes");
});

test("a small number under any other layout is taken for a counter's", () => {
  expect(inspect("4000000000", { layout: "discord" }).notes).toEqual(note("implausible-time", /counter/));
});

test("the first tick of a layout is plausible if it is a long one", () => {
  const layout = defineLayout({ epoch: "2025-12-31", tickMs: DAY_MS, fields: { time: 16, sequence: 16 } });
  expect(inspect("7", { layout })).not.toHaveProperty("notes");
});

const MAKERS = {
  uuidv1: uuidv1At,
  uuidv6: uuidv6At,
  uuidv7: uuidv7At,
  ulid: ulidAt,
  typeid: (ms) => typeidAt("user", ms),
  objectid: (ms) => (ms / 1000).toString(16).padStart(8, "0").padEnd(24, "a"),
  snowflake: (time) => layouts.mastodon.compose({ time }),
};

test.each(Object.entries({ ...MAKERS, ksuid: ksuidAt }))("a %s may be one day ahead, and no more", (_, make) => {
  const at = (ms) => inspect(make(ms), { layout: "mastodon" });
  expect(at(NOW_MS + DAY_MS)).not.toHaveProperty("notes");
  expect(at(NOW_MS + DAY_MS + 1000).notes).toEqual(note("implausible-time", /in the future/));
});

test.each(Object.entries(MAKERS))("a %s may be from 1980, and no earlier", (_, make) => {
  const at = (ms) => inspect(make(ms), { layout: "mastodon" });
  expect(at(Date.parse("1980-01-01"))).not.toHaveProperty("notes");
  expect(at(Date.parse("1980-01-01") - 1000).notes).toEqual(note("implausible-time", /before 1980/));
});

test("a UUIDv7 of an early draft keeps its time, and the note has the draft's", () => {
  expect(inspect("065e5a96-172c-771e-8000-bbac546447e1")).toMatchObject({
    time: expect.stringMatching(/^2191-/),
    notes: note("implausible-time", `early draft.* ${new Date(0x65e5a961 * 1000).toISOString()}`),
  });
  expect(inspect(uuidv7At("2100-01-01")).notes).toEqual(note("implausible-time", /may be random/));
});

test.each(["V1StGXR8_Z5jdHi6B-myT", "V1StGXR8-Z5j-Hi6B_myT", "_1StGXR8aZ5jdHi6BbmyT", "-1StGXR8aZ5jdHi6Bbmy-"])(
  "%s may be a NanoID, and holds nothing",
  (id) => {
    const notes = note("maybe-nanoid", /holds no time/);
    expect(inspect(id)).toStrictEqual({ kind: "nanoid", id, fields: {}, widths: {}, notes });
  },
);

test.each(["123456789012345678901", "internationalizations", "V1StGXR8_Z5jdHi6B-my"])("%s is no NanoID", (text) => {
  expect(() => inspect(text)).toThrow(refusal("INVALID_ID"));
});
