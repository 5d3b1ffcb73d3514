import { describe, expect, test, vi } from "vitest";
import * as c from "../../src/clocks/index.ts";
import { refusal } from "../support/errors.ts";

const T = 1_700_000_000_000;
const hybridAt = (ms, counter = 0) => c.hybridStampFromBigInt(BigInt(ms) * 65_536n + BigInt(counter));
const crowd = (length, name = "n") => Object.fromEntries(Array.from({ length }, (_, n) => [name + n, 1]));
const BAD_COUNTERS = [-1, 1.5, Number.NaN, Infinity, 2 ** 53, "1", null, 1n];

describe.each([
  {
    kind: "Lamport",
    create: (options) => c.createLamportClock({ node: "a", ...options }),
    parse: c.parseLamportStamp,
    isBefore: (a, b) => c.compareLamportStamps(a, b) < 0,
    bad: [
      ...BAD_COUNTERS.map((counter) => ({ counter, node: "b" })),
      ...["", "b".repeat(129), 5, undefined].map((node) => ({ counter: 1, node })),
      { counter: 1, node: "b", extra: 1 },
    ],
  },
  {
    kind: "vector",
    create: (options) => c.createVectorClock({ node: "a", ...options }),
    parse: c.parseVectorStamp,
    isBefore: (a, b) => c.compareVectorStamps(a, b) === "before",
    bad: [
      ...BAD_COUNTERS.map((b) => ({ c: 1, b })),
      { "": 1 },
      { ["b".repeat(129)]: 1 },
      new Map([["b", 1]]),
      crowd(1025),
    ],
  },
  {
    kind: "hybrid",
    create: (options) => c.createHybridClock({ clock: () => T, ...options }),
    parse: c.parseHybridStamp,
    isBefore: (a, b) => a < b,
    bad: ["8000000000000", "000000000000", "000000000000U", "0".repeat(1e6), {}, 5n],
  },
])("a $kind clock", ({ create, parse, isBefore, bad }) => {
  test("refuses a bad stamp and does not move", () => {
    const clock = create();
    for (const stamp of [undefined, null, 5, "text", [], ...bad]) {
      expect(() => parse(stamp)).toThrow(refusal("INVALID_STAMP", /^.{1,250}$/));
      expect(() => clock.receive(stamp)).toThrow(refusal("INVALID_STAMP"));
    }
    expect(clock.tick()).toEqual(create().tick());
  });

  test("goes on from where it was saved", () => {
    const clock = create({ saved: null });
    clock.tick();
    expect(create({ saved: clock.save() }).tick()).toEqual(clock.tick());
  });

  test("persists seldom, and never goes back after a crash", () => {
    const persist = vi.fn();
    const last = Array.from({ length: 25_000 }, create({ persist }).tick).at(-1);
    expect(persist.mock.calls.length).toBeLessThanOrEqual(3);
    expect(isBefore(last, create({ saved: persist.mock.lastCall[0] }).tick())).toBe(true);
  });

  test("never goes back when save() is stored over what it persisted, and it then goes on", () => {
    const disk = [];
    const clock = create({ persist: (text) => disk.push(text) });
    clock.tick();
    disk.push(clock.save());
    const last = clock.tick();
    expect(isBefore(last, create({ saved: disk.at(-1) }).tick())).toBe(true);
  });

  test("issues no stamp that it failed to persist", () => {
    const persist = vi.fn().mockImplementationOnce(() => {
      throw new Error("disk full");
    });
    const clock = create({ persist });
    expect(clock.tick).toThrow("disk full");
    expect(clock.tick()).toEqual(create().tick());
    expect(persist).toHaveBeenCalledTimes(2);
    expect(create({ persist: async () => {} }).tick).toThrow(refusal("INVALID_ARGUMENT", /promise/));
  });

  test("refuses saved text that is damaged, newer or another clock's", () => {
    const record = JSON.parse(create().save());
    const changes = [{ v: 2 }, { clock: "other" }, { node: "b" }, { stamp: -1 }, { stamp: undefined }];
    for (const saved of ["", "{", "null", ...changes.map((change) => JSON.stringify({ ...record, ...change }))]) {
      expect(() => create({ saved }), saved).toThrow(refusal("INVALID_STAMP"));
    }
  });

  test("refuses bad options", () => {
    for (const options of [
      { restore: "" },
      { saved: {} },
      { persist: 1 },
      { node: "" },
      { maxJump: 0 },
      { maxSkewMs: -1 },
    ]) {
      expect(() => create(options)).toThrow(refusal("INVALID_ARGUMENT"));
    }
  });
});

test("a Lamport clock refuses a jump past maxJump, and never counts inexactly", () => {
  const clock = c.createLamportClock({ node: "a" });
  expect(() => clock.receive({ counter: T, node: "b" })).toThrow(refusal("LIMIT_EXCEEDED", /maxJump/));
  expect(clock.receive({ counter: 2 ** 40, node: "b" })).toEqual({ counter: 2 ** 40 + 1, node: "a" });
  const open = c.createLamportClock({ node: "a", maxJump: Number.MAX_SAFE_INTEGER });
  open.receive({ counter: Number.MAX_SAFE_INTEGER - 1, node: "b" });
  expect(open.tick).toThrow(refusal("LIMIT_EXCEEDED"));
});

test("a vector stamp and the clock that issued it do not change each other", () => {
  const clock = c.createVectorClock({ node: "__proto__" });
  const first = clock.tick();
  Object.assign(clock.receive({ a: 1 }), { a: 9 });
  clock.tick();
  expect(JSON.stringify(first)).toBe(`{"__proto__":1}`);
  expect(JSON.stringify(clock.tick())).toBe(`{"__proto__":4,"a":1}`);
});

test("vector stamps merge by the higher counter, with __proto__ a name like any other", () => {
  const merged = c.mergeVectorStamps(JSON.parse(`{"__proto__":3,"a":1,"z":0}`), JSON.parse(`{"a":2,"toString":1}`));
  expect(JSON.stringify(merged)).toBe(`{"__proto__":3,"a":2,"toString":1}`);
  expect(Object.getPrototypeOf(merged)).toBe(Object.prototype);
  expect(c.compareVectorStamps({ a: 0 }, {})).toBe("equal");
});

test("a full vector clock refuses a newcomer until a participant is retired", () => {
  const clock = c.createVectorClock({ node: "a" });
  clock.receive(crowd(1023));
  expect(() => clock.receive({ late: 1 })).toThrow(refusal("LIMIT_EXCEEDED", /Retire/));
  clock.retire("n0");
  expect(clock.receive({ late: 1 })).toMatchObject({ a: 2, late: 1 });
});

test("a retired participant stays out, through late messages and a crash", () => {
  const persist = vi.fn();
  const clock = c.createVectorClock({ node: "a", persist });
  clock.receive({ gone: 5, b: 1 });
  clock.retire("gone");
  const restarted = c.createVectorClock({ node: "a", saved: persist.mock.lastCall[0] });
  for (const each of [clock, restarted]) expect(Object.keys(each.receive({ gone: 9 })).sort()).toEqual(["a", "b"]);
  expect(() => clock.retire("a")).toThrow(refusal("INVALID_ARGUMENT"));
});

test("a retirement that is not persisted does not happen, and their number is bounded", () => {
  const failing = c.createVectorClock({ node: "a", persist: () => JSON.parse("") });
  expect(() => failing.retire("b")).toThrow(SyntaxError);
  expect(failing.compare({ b: 1 }, {})).toBe("after");
  const clock = c.createVectorClock({ node: "a" });
  for (let n = 0; n < 65_536; n++) clock.retire(`n${n}`);
  expect(() => clock.retire("more")).toThrow(refusal("LIMIT_EXCEEDED"));
});

test("a vector clock that lost its state is told so by a peer's stamp", () => {
  expect(() => c.createVectorClock({ node: "a" }).receive({ a: 4, b: 1 })).toThrow(refusal("INVALID_STAMP", /restore/));
});

test("a hybrid counter that overflows carries into the next millisecond", () => {
  const clock = c.createHybridClock({ clock: () => T });
  expect([clock.tick(), clock.receive(hybridAt(T, 65_534)), clock.tick()]).toEqual([
    hybridAt(T),
    hybridAt(T, 65_535),
    hybridAt(T + 1),
  ]);
});

test("a hybrid clock refuses a stamp past maxSkewMs, says when to retry, and does not move", () => {
  const clock = c.createHybridClock({ clock: () => T, maxSkewMs: 500 });
  expect(() => clock.receive(hybridAt(T + 501))).toThrow(refusal("CLOCK_SKEW", /501 ms ahead/));
  expect(() => clock.receive(hybridAt(T + 800))).toThrow(expect.objectContaining({ retryAfterMs: 300 }));
  expect(clock.tick()).toBe(hybridAt(T));
  expect(clock.receive(hybridAt(T + 500, 65_535))).toBe(hybridAt(T + 501));
  expect(() => clock.receive(hybridAt(T + 501, 65_535))).toThrow(refusal("CLOCK_SKEW"));
});

test("a hybrid clock whose wall clock fell an hour goes on, and takes its own stamps back", () => {
  const readings = [T];
  const clock = c.createHybridClock({ clock: () => readings.shift() ?? T - 3_600_000 });
  expect([clock.receive(clock.tick()), clock.tick()]).toEqual([hybridAt(T, 1), hybridAt(T, 2)]);
});

test("a loop of crashes does not run a hybrid clock ahead by a second each", () => {
  const persist = vi.fn();
  const restart = () => c.createHybridClock({ clock: () => T, persist, saved: persist.mock.lastCall?.[0] }).tick();
  expect(c.hybridStampTime(Array.from({ length: 100 }, restart).at(-1)).getTime()).toBeLessThan(T + 1100);
});

test("hybrid stamps fit a signed 64-bit integer, and times that would not are refused", () => {
  expect(c.hybridStampFromBigInt(2n ** 63n - 1n)).toBe("7ZZZZZZZZZZZZ");
  expect(c.parseHybridStamp("7zzzzzzzzzzzz")).toBe("7ZZZZZZZZZZZZ");
  for (const value of [-1n, 2n ** 63n, 5])
    expect(() => c.hybridStampFromBigInt(value)).toThrow(refusal("INVALID_STAMP"));
  for (const ms of [-1, 2 ** 47])
    expect(c.createHybridClock({ clock: () => ms }).tick).toThrow(refusal("TIME_OUT_OF_RANGE"));
  expect(Math.abs(c.hybridStampTime(c.createHybridClock().tick()) - Date.now())).toBeLessThan(60_000);
});
