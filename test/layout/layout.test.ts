import { Snowflake } from "@sapphire/snowflake";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createStaticGenerator, defineLayout, layouts } from "../../src/index.ts";
import { refusal } from "../support/errors.ts";
import { vectorTest } from "../support/vectors.ts";

const CROCKFORD = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
const T = 1_700_000_000_000;
const layout = layouts.default;
const fields = { time: 41, node: 10, sequence: 12 };

function published(name) {
  if (name !== "baidu-readme")
    return layouts[{ "sonyflake-v1": "sonyflake", "sonyflake-v2": "sonyflake2" }[name] ?? name];
  return defineLayout({ epoch: 1474300800000, tickMs: 1000, fields: { time: 29, worker: 21, sequence: 13 } });
}

vectorTest("each preset has its published fields, epoch, tick and end", "layouts.json", (vectors) => {
  expect(vectors.layouts).toHaveLength(9);
  for (const facts of vectors.layouts) {
    const preset = published(facts.name);
    expect(Object.entries(preset.fields)).toEqual(facts.fields.map(({ name, bits }) => [name, bits]));
    expect(preset).toMatchObject({ epoch: facts.epoch, tickMs: facts.tickMs, bits: facts.totalBits });
    expect(Date.parse(preset.end)).toBe(facts.derived.lastTickFittingInt64Ms + facts.tickMs);
  }
});

vectorTest("published IDs decode to their fields, and compose again", "snowflake.json", ({ exact, approximate }) => {
  expect(exact).toHaveLength(29);
  for (const { layout: name, id, decoded } of [...exact, ...approximate]) {
    const result = published(name).decode(id);
    expect([result.time.toISOString(), result.fields]).toEqual([decoded.iso, decoded.fields]);
    expect(published(name).compose(result)).toBe(BigInt(id));
  }
});

test("timeOf is the start of the ID's tick, and checks the ID", () => {
  const { compose, timeOf } = layouts.sonyflake;
  expect(timeOf(compose({ time: T + 19, node: 65_535, sequence: 255 }))).toBe(T + 10);
  expect(() => timeOf(2 ** 60)).toThrow(refusal("INVALID_ID"));
});

test("composing agrees with @sapphire/snowflake", () => {
  const peer = new Snowflake(Date.parse(layouts.discord.epoch));
  const part = (max) => fc.integer({ min: 0, max });
  fc.assert(
    fc.property(part(2 ** 31), part(31), part(31), part(4095), (offset, worker, process, sequence) => {
      const [timestamp, workerId, processId, increment] = [T + offset, worker, process, sequence].map(BigInt);
      const id = peer.generate({ timestamp, workerId, processId, increment });
      expect(layouts.discord.compose({ time: T + offset, node: { worker, process }, sequence })).toBe(id);
      expect(layouts.discord.decode(id).node).toBe(worker * 32 + process);
    }),
  );
});

test("a layout states its capacity and its end, and all of it survives JSON", () => {
  expect(JSON.parse(JSON.stringify(layout))).toEqual({
    epoch: "2020-01-01T00:00:00.000Z",
    tickMs: 1,
    fields,
    bits: 63,
    nodeCount: 1024,
    idsPerSecond: 4_096_000,
    end: "2089-09-06T15:47:35.552Z",
  });
  expect(layouts.sonyflake.idsPerSecond).toBe(25_600);
  expect(JSON.parse(JSON.stringify(layout.decode("512389598412804096")))).toEqual({
    time: "2023-11-14T22:13:20.000Z",
    node: 1,
    sequence: 0,
    fields: { time: 122163200000, node: 1, sequence: 0 },
  });
});

describe("defineLayout", () => {
  test("a bare date means UTC, and an offset is honoured", () => {
    expect(defineLayout({ epoch: "2020-01-01", fields }).epoch).toBe(layout.epoch);
    expect(defineLayout({ epoch: "2020-01-01T02:00+02:00", fields }).epoch).toBe(layout.epoch);
    expect(defineLayout({ epoch: new Date(0), fields }).epoch).toBe("1970-01-01T00:00:00.000Z");
  });

  test.each([
    [{ epoch: "2020-01-01T00:00" }, /with a zone/],
    [{ epoch: 1577836800 }, /seconds/],
    [{ epoch: Date.now() + 86_400_000 }, /in the past/],
    [{ epoch: "2023-02-30" }, /2023-02-30/],
    [{ epoch: new Date(Number.NaN) }, /valid Date/],
    [{ epoch: undefined }, /undefined/],
    [{ epoch: -1 }, /1970/],
    [{ tickMs: 0.5 }, /1 to 86400000, not 0.5/],
    [{ tickMS: 10 }, /tickMS/],
    [{ fields: null }, /an object/],
    [{ fields: { node: 10, time: 41, sequence: 12 } }, /first/],
    [{ fields: { time: 41, node: 10, sequnce: 12 } }, /sequnce/],
    [{ fields: { time: 42, node: 11, sequence: 12 } }, /add up to 65/],
    [{ fields: { time: 41, node: 0, sequence: 12 } }, /fields.node/],
    [{ fields: { time: 41, node: "10", sequence: 12 } }, /"10"/],
    [{ fields: { time: 41, generation: 9, sequence: 12 } }, /1 to 8/],
    [{ fields: { time: 41, "a b": 1, sequence: 12 } }, /"a b"/],
    [{ fields: { time: 10, a: 25, b: 25, sequence: 1 } }, /48 node bits/],
    [{ tickMs: 1000, fields: { time: 50, sequence: 12 } }, /must end by/],
  ])("refuses %o", (change, message) => {
    expect(() => defineLayout({ epoch: "2020-01-01", fields, ...change })).toThrow(refusal("INVALID_LAYOUT", message));
  });

  test("a later change to the definition changes nothing", () => {
    const mutable = { ...fields };
    const mine = defineLayout({ epoch: "2020-01-01", fields: mutable });
    mutable.node = 1;
    const ids = createStaticGenerator({ layout: mine, node: 1, clock: () => T, spread: false });
    expect(ids.next()).toBe(512389598412804096n);
  });
});

describe("parse", () => {
  test.each(["1", "9223372036854775807"])("accepts %j", (text) => expect(layout.parse(text)).toBe(BigInt(text)));

  test.each(["9223372036854775808", "", "-1", "0x10", "1e3", " 1", "1\n", "01", "１", -1n, 1.5, null, {}, ["1"]])(
    "refuses %o",
    (input) => expect(() => layout.parse(input)).toThrow(refusal("INVALID_ID")),
  );

  test.each([Number("512389598412804097"), "1.38205E+18"])("says of %o that digits are lost", (input) => {
    expect(() => layout.parse(input)).toThrow(refusal("INVALID_ID", /digits are already lost/));
  });

  test("a 64-bit layout reads unsigned values, and a 53-bit one reads numbers", () => {
    expect(layouts.discord.decode("18446744073709551615").time.getTime()).toBe(5818116911103);
    expect(layouts.safe53.parse(Number.MAX_SAFE_INTEGER)).toBe(2n ** 53n - 1n);
  });
});

describe("compose", () => {
  test("takes named fields", () => {
    const aged = defineLayout({ epoch: "2020-01-01", fields: { time: 41, generation: 2, node: 8, sequence: 12 } });
    expect(aged.compose({ time: "2020-01-01", node: 1, fields: { generation: 3 } })).toBe((3n << 20n) | (1n << 12n));
  });

  test.each([
    [{ time: "2019-12-31" }, "TIME_OUT_OF_RANGE"],
    [{ time: "2090-01-01" }, "TIME_OUT_OF_RANGE"],
    [{ time: T, node: 1024 }, "INVALID_NODE"],
    [{ time: T, sequence: 4096 }, "INVALID_ARGUMENT"],
    [{ time: T, sequence: 1, fields: { sequence: 2 } }, "INVALID_ARGUMENT"],
    [{ time: T, worker: 1 }, "INVALID_ARGUMENT"],
  ])("refuses %o", (parts, code) => expect(() => layout.compose(parts)).toThrow(refusal(code)));
});

describe("order", () => {
  test("decimal strings of different lengths compare by value", () => {
    const sorted = ["999999999999999999", "1000000000000000000"];
    expect(sorted.toReversed().sort(layout.compare)).toEqual(sorted);
    expect(layout.compare("7", 7n)).toBe(0);
  });

  test("the base 32 form is TSID's, and is read in either case", () => {
    expect(layouts.tsid.toBase32(38352658567418872n)).toBe("01221H8Q1MMZR");
    expect(layouts.tsid.fromBase32("01221h8q1mmzr")).toBe(38352658567418872n);
  });

  test("the base 32 form sorts as the IDs do, by bytes and by locale", () => {
    const id = fc.bigInt({ min: 0n, max: 2n ** 64n - 1n });
    const { toBase32, fromBase32, compare } = layouts.discord;
    fc.assert(
      fc.property(id, id, (a, b) => {
        expect(fromBase32(toBase32(a))).toBe(a);
        expect(toBase32(a) < toBase32(b)).toBe(a < b);
        expect(toBase32(a).localeCompare(toBase32(b), "en")).toBe(compare(a, b));
      }),
    );
  });

  test("the base 32 form is the ID's digits in that base", () => {
    fc.assert(
      fc.property(fc.bigInt({ min: 0n, max: 2n ** 64n - 1n }), (id) => {
        const digits = [...id.toString(32).padStart(13, "0")].map((digit) => CROCKFORD[Number.parseInt(digit, 32)]);
        expect(layouts.discord.toBase32(id)).toBe(digits.join(""));
      }),
    );
  });

  test("fromBase32 takes no character but those digits, in either case", () => {
    const characters = Array.from({ length: 0x180 }, (_, code) => String.fromCharCode(code));
    for (const character of characters.filter((each) => !(CROCKFORD + CROCKFORD.toLowerCase()).includes(each))) {
      expect(() => layouts.discord.fromBase32(`012210${character}Q1MMZR`)).toThrow(refusal("INVALID_ID"));
    }
    expect(() => layouts.discord.fromBase32("G000000000000")).toThrow(refusal("INVALID_ID"));
  });

  test.each(["01221H8Q1MMZ", "01221H8Q1MMZU", "G000000000000", "8000000000000", 5])("fromBase32 refuses %o", (text) => {
    expect(() => layout.fromBase32(text)).toThrow(refusal("INVALID_ID"));
  });
});

describe("range", () => {
  test.each(["2025-02-29", "2025-04-31T00:00Z", "2025-01-32", "2025-01-00", "0001-13-01", "2025-00-10"])(
    "refuses %s, which is no day of the calendar",
    (day) => {
      expect(() => layout.range(day, "2030-01-01")).toThrow(refusal("INVALID_ARGUMENT"));
    },
  );

  test.each(["2028-02-29", "2025-01-31T23:30-05:00"])("takes %s, the last day of its month", (day) => {
    expect(layout.range(day, "2030-01-01")).toEqual(layout.range(new Date(day), "2030-01-01"));
  });

  test("holds every node's IDs of a millisecond", () => {
    expect(layout.range(T, T + 1)).toEqual({ min: 512389598412800000n, max: 512389598416994303n });
  });

  test("clamps to what a BIGINT holds", () => {
    for (const { range } of [layout, layouts.discord]) {
      expect(range("1999-01-01", "9999-01-01")).toEqual({ min: 0n, max: 2n ** 63n - 1n });
    }
  });

  test.each([
    ["1999-01-01", "2020-01-01"],
    ["9998-01-01", "9999-01-01"],
    [T, T],
  ])("from %o to %o is empty", (from, to) => expect(layout.range(from, to)).toEqual({ min: 1n, max: 0n }));

  test("with long ticks it misses no ID minted in the interval", () => {
    const id = createStaticGenerator({ layout: "sonyflake", node: 9, clock: () => T + 7 }).next();
    const { min, max } = layouts.sonyflake.range(T + 5, T + 8);
    expect([min <= id, id <= max, max - min + 1n]).toEqual([true, true, 2n ** 24n]);
  });

  test("refuses bounds in the wrong order", () => {
    expect(() => layout.range(T + 1, T)).toThrow(refusal("INVALID_ARGUMENT", /must not be after/));
  });
});
