import fc from "fast-check";
import { afterEach, describe, expect, test, vi } from "vitest";
import * as k from "../../src/formats/ksuid.ts";
import * as t from "../../src/formats/typeid.ts";
import * as l from "../../src/formats/ulid.ts";
import * as u from "../../src/formats/uuid.ts";
import { refusal } from "../support/errors.ts";
import { expectRising } from "../support/ids.ts";
import { repeating, T } from "./support.ts";

const withUser = (call) => call.bind(undefined, "user");
const formatOf = (live, at, create, range, time, firstMs = 0, lastMs = 2 ** 48 - 1) => {
  return { live, at, create, range, msOf: (id) => time(id).getTime(), firstMs, lastMs };
};

const ORDERED = {
  uuidv7: formatOf(u.uuidv7, u.uuidv7At, u.createUuidv7, u.uuidv7Range, u.uuidTime),
  uuidv6: formatOf(
    u.uuidv6,
    u.uuidv6At,
    u.createUuidv6,
    u.uuidv6Range,
    u.uuidTime,
    Date.UTC(1582, 9, 15),
    103072857660683,
  ),
  ulid: formatOf(l.ulid, l.ulidAt, l.createUlid, l.ulidRange, l.ulidTime),
  typeid: formatOf(...[t.typeid, t.typeidAt, t.createTypeid, t.typeidRange].map(withUser), t.typeidTime),
};
const ksuid = formatOf(k.ksuid, k.ksuidAt, k.createKsuid, k.ksuidRange, k.ksuidTime, 14e11, 5_694_967_295_999);

afterEach(() => vi.useRealTimers());

describe.each(Object.entries(ORDERED))("%s", (_, { live, at, create, msOf, lastMs }) => {
  test("live IDs strictly increase", () => {
    expectRising(Array.from({ length: 100_000 }, live));
  });

  test("a counter that runs out under a frozen clock takes the next millisecond", () => {
    const ids = Array.from({ length: 10_001 }, create({ clock: () => T, random: repeating("ff") }));
    expectRising(ids);
    expect(msOf(ids[0])).toBe(T);
    expect(msOf(ids.at(-1))).toBeGreaterThan(T);
  });

  test("running over 10 s ahead of a frozen clock is not taken for a step back", () => {
    const ids = Array.from({ length: 25_000 }, create({ clock: () => T, random: repeating("ff") }));
    expectRising(ids);
  });

  test("a counter that runs out in the last millisecond is refused, never wrapped", () => {
    const next = create({ clock: () => lastMs, random: repeating("ff") });
    expect(() => Array.from({ length: 10_001 }, next)).toThrow(refusal("TIME_OUT_OF_RANGE"));
  });

  test("IDs increase whatever the clock does within 10 s", () => {
    const offsets = fc.array(fc.oneof(fc.nat(3), fc.nat(10_000)), { size: "medium" });
    const random = fc.constantFrom(undefined, repeating("00"), repeating("ff"), repeating("fffffffe"));
    fc.assert(
      fc.property(offsets, random, (steps, random) => {
        const readings = steps.map((offset) => T + offset);
        expectRising(Array.from(steps, create({ clock: () => readings.shift(), random })));
      }),
    );
  });

  test("the time holds through a step back of 10 s, and follows a larger one", () => {
    const readings = [T, T - 10_000, T - 10_001, T - 10_001];
    const ids = Array.from({ length: 4 }, create({ clock: () => readings.shift(), random: repeating("01") }));
    expect(ids.map(msOf)).toEqual([T, T, T - 10_001, T - 10_001]);
    expect(ids[3] > ids[2]).toBe(true);
  });

  test("an explicit time is honoured, 0 included, and leaves the live order alone", () => {
    const before = live();
    const soon = Date.now() + 9000;
    expect([0, T, soon].map((ms) => msOf(at(ms)))).toEqual([0, T, soon]);
    const after = live();
    expect(after > before).toBe(true);
    expect(msOf(after)).toBeLessThanOrEqual(Date.now() + 1000);
  });

  test("a faked year 2056 is seen, and does not stay in later IDs", () => {
    vi.useFakeTimers({ now: Date.UTC(2056, 0) });
    expect(msOf(live())).toBe(Date.UTC(2056, 0));
    vi.useRealTimers();
    expect(Math.abs(msOf(live()) - Date.now())).toBeLessThan(60_000);
  });

  test("IDs increase across a drop of the random buffer", () => {
    const next = create({ clock: () => T });
    expectRising(Array.from({ length: 100 }, () => u.dropRandomBuffer() ?? next()));
  });
});

describe.each(Object.entries({ ...ORDERED, ksuid }))("%s", (_, { live, at, create, range, msOf, firstMs, lastMs }) => {
  test("a time outside the format is refused, never wrapped", () => {
    expect(msOf(at(firstMs))).toBe(firstMs);
    expect(lastMs - msOf(at(lastMs))).toBeLessThan(1000);
    for (const ms of [firstMs - 1, lastMs + 1]) {
      expect(() => at(ms)).toThrow(refusal("TIME_OUT_OF_RANGE", /holds times from/));
      expect(create({ clock: () => ms })).toThrow(refusal("TIME_OUT_OF_RANGE"));
    }
    for (const time of [Number.NaN, 1.5, undefined, new Date(Number.NaN), "2024-01-01T00:00"]) {
      expect(() => at(time)).toThrow(refusal("INVALID_ARGUMENT"));
    }
    expect(create({ clock: () => Number.NaN })).toThrow(refusal("INVALID_ARGUMENT", /clock/));
  });

  test("a time passed as other packages take it is refused, and what other callers pass is ignored", () => {
    for (const make of [live, create(), create({ clock: () => T })]) {
      for (const time of [T, new Date(0), { msecs: 0 }])
        expect(() => make(time)).toThrow(refusal("INVALID_ARGUMENT", /At/));
      expect(new Set([0, 7, null, "row", { name: "document" }].map(make)).size).toBe(5);
    }
  });

  test("a range holds the IDs of its times and no others", () => {
    const second = fc.integer({ min: 0, max: 5 }).map((n) => T + n * 1000);
    const near = fc.tuple(second, fc.integer({ min: -1, max: 1 })).map(([ms, off]) => ms + off);
    fc.assert(
      fc.property(second, second, near, fc.constantFrom("00", "ff", "5a"), (a, b, ms, fill) => {
        const [from, to] = [Math.min(a, b), Math.max(a, b)];
        const { min, max } = range(from, to);
        const id = create({ clock: () => ms, random: repeating(fill) })();
        expect(min <= id && id <= max).toBe(from <= ms && ms < to);
      }),
    );
  });

  test("a range clamps, matches nothing when empty, and is refused when reversed", () => {
    expect(range(-8e15, 8e15)).toEqual(range(firstMs, lastMs + 1));
    for (const { min, max } of [range(T, T), range(-8e15, firstMs), range(lastMs + 1, 8e15)])
      expect(min > max).toBe(true);
    expect(() => range(T + 1, T)).toThrow(refusal("INVALID_ARGUMENT", /is after/));
  });
});

test("the bounds of one millisecond are exact", () => {
  expect([u.uuidv7Range(T, T + 1), l.ulidRange(T, T + 1)]).toEqual([
    { min: "018bcfe5-6800-7000-8000-000000000000", max: "018bcfe5-6800-7fff-bfff-ffffffffffff" },
    { min: "01HF7YAT000000000000000000", max: "01HF7YAT00ZZZZZZZZZZZZZZZZ" },
  ]);
  const last = Array.from({ length: 10_000 }, u.createUuidv6({ clock: () => T, random: repeating("ff") })).at(-1);
  expect(u.uuidv6Range(T, T + 1).max).toBe(last);
});

test("a KSUID range covers each second that it touches", () => {
  expect(k.ksuidRange(T + 999, T + 1001)).toEqual(k.ksuidRange(T, T + 2000));
});

test("a ULID carries through each of its words", () => {
  for (const start of [
    "00000000000000007fffffff",
    "0000000000000000ffffffff",
    "000000007fffffffffffffff",
    "00007fffffffffffffffffff",
  ]) {
    const ids = Array.from({ length: 2 }, l.createUlid({ clock: () => T, random: repeating(`${start}00000000`) }));
    const [first, second] = ids.map((id) => BigInt(`0x${l.ulidToUuid(id).replaceAll("-", "")}`));
    expect(second - first).toBe(1n);
  }
});

test("TypeIDs and UUIDv7s share one order", () => {
  const ids = Array.from({ length: 2000 }, (_, n) => (n % 2 ? u.uuidv7() : t.typeidToUuid(t.typeid("user"))));
  expectRising(ids);
});

test("a fixed node does not repeat an ID when the clock steps far back", () => {
  const readings = [T, T + 60_000, T, T + 60_000, T];
  const ids = Array.from({ length: 5 }, u.createUuidv1({ clock: () => readings.shift(), node: "00-1b-44-11-3a-b7" }));
  expect(new Set(ids).size).toBe(5);
  expect(new Set(ids.map((id) => id.slice(24)))).toEqual(new Set(["001b44113ab7"]));
});
