import { buildSync } from "esbuild";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { typeidAt } from "../../src/formats/typeid.ts";
import { defineLayout, layouts } from "../../src/index.ts";
import { inspect } from "../../src/inspect/index.ts";
import { refusal } from "../support/errors.ts";
import { vectorTest } from "../support/vectors.ts";

const ID = "512389598412804096";
const TIME = "2023-11-14T22:13:20.000Z";

function layoutsOf(id) {
  vi.useFakeTimers({ now: new Date("2026-01-01"), toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  return inspect(id).readings.map(({ layout }) => layout);
}

describe("a Snowflake", () => {
  test("has one time and its fields when the layout is named", () => {
    expect(inspect(ID, { layout: "default" })).toEqual({
      kind: "snowflake",
      id: ID,
      time: TIME,
      node: 1,
      sequence: 0,
      fields: { time: 122163200000, node: 1, sequence: 0 },
      widths: { time: 41, node: 10, sequence: 12 },
    });
    const layout = defineLayout({ epoch: "2024-01-01", tickMs: 10, fields: { time: 40, sequence: 4, a: 2, b: 2 } });
    expect(inspect(0x1_2_7, { layout })).toMatchObject({ time: "2024-01-01T00:00:00.010Z", sequence: 2, node: 7 });
  });

  test("has readings and no time when it is not", () => {
    const result = inspect(ID);
    expect(result).not.toHaveProperty("time");
    expect(result.readings[0]).toMatchObject({ layout: "default", time: TIME, node: 1 });
  });

  test("is read only under presets that give it a plausible time", () => {
    expect(layoutsOf(ID)).toEqual(["default", "twitter", "discord", "instagram", "sonyflake", "baidu", "tsid"]);
    expect(layoutsOf("1050118621198921728")).toEqual(["twitter", "discord", "instagram", "baidu"]);
    expect(layoutsOf(layouts.safe53.compose({ time: TIME }))).toEqual(["safe53"]);
    expect(layoutsOf(layouts.mastodon.compose({ time: TIME }))).toContain("mastodon");
    expect(layoutsOf("42")).toEqual([]);
  });

  test.each([
    `"${ID}",`,
    `'${ID}'`,
    `'${ID}`,
    `  ${ID}\r\n`,
    `\ufeff${ID}`,
    `${ID}n`,
    `[${ID}n];`,
    `="${ID}"`,
    `“${ID}”\u00a0`,
    `Long("${ID}")`,
    `0x${BigInt(ID).toString(16)}`,
    layouts.default.toBase32(ID),
    layouts.default.toBase32(ID).toLowerCase(),
  ])("is taken as people paste it: %j", (text) => {
    expect(inspect(text, { layout: "default" })).toMatchObject({ id: ID, time: TIME });
  });

  vectorTest("gives the published time of real IDs", "snowflake.json", ({ exact }) => {
    const known = exact.filter(({ layout }) => Object.hasOwn(layouts, layout));
    expect(known.length).toBeGreaterThan(10);
    for (const { layout, id, decoded } of known) expect(inspect(id, { layout }).time).toBe(decoded.iso);
  });
});

describe("other formats", () => {
  vectorTest("a UUID has the fields and time that RFC 9562 gives", "uuid.json", ({ rfc9562 }) => {
    for (const { asPrinted, uuid, version, fields, unixMs } of rfc9562) {
      const result = inspect(asPrinted ?? uuid);
      expect(result).toMatchObject({ kind: "uuid", id: uuid, version });
      expect(result.time).toBe([1, 6, 7].includes(version) ? new Date(unixMs).toISOString() : undefined);
      expect(Object.keys(result.fields)).toEqual(fields.map(({ name }) => name));
      expect(Object.values(result.fields).map(BigInt)).toEqual(fields.map(({ hex }) => BigInt(`0x${hex}`)));
    }
  });

  vectorTest("an ObjectId and an xid have their published values", "other.json", (vectors) => {
    for (const { hex, unixSeconds } of vectors.objectId) {
      const time = new Date(unixSeconds * 1000).toISOString();
      expect(inspect(`ObjectId("${hex}")`)).toMatchObject({ kind: "objectid", time });
    }
    for (const { xid, iso, pid, counter } of vectors.xid) {
      expect(inspect(xid)).toMatchObject({ kind: "xid", time: iso, fields: { pid, counter } });
    }
    for (const { input } of [...vectors.objectIdInvalid, ...vectors.xidInvalid]) {
      expect(() => inspect(input)).toThrow(refusal("INVALID_ID"));
    }
  });

  test.each([
    ["018bcfe5-6800-7000-8000-000000000001", { kind: "uuid", version: 7, time: TIME }],
    ["018BCFE5680070008000000000000001", { id: "018bcfe5-6800-7000-8000-000000000001" }],
    ["{018bcfe5-6800-7000-8000-000000000001}", { version: 7 }],
    ["urn:uuid:018bcfe5-6800-7000-8000-000000000001", { version: 7 }],
    ["000003e8-cbb9-21ea-b201-00045a86c8a1", { version: 2, fields: { local_id: 1000, domain: 1 } }],
    ["00000000-0000-0000-0000-000000000000", { kind: "uuid", widths: { value: 128 } }],
    ["01hf7yat00000000000000000z", { kind: "ulid", time: TIME, fields: { random: "0x0000000000000000001f" } }],
    ["000000000000000000000000010", { kind: "ksuid", time: "2014-05-13T16:53:20.000Z" }],
    [typeidAt("sales_order", TIME), { kind: "typeid", prefix: "sales_order", version: 7, time: TIME }],
    ["9m4e2mr0ui3e8a215n4g", { kind: "xid", time: "2011-03-22T17:50:19.000Z" }],
    ["6553F1000000000001000002", { kind: "objectid", time: TIME, fields: { random: 1, counter: 2 } }],
  ])("%s is recognised, with or without a layout", (text, expected) => {
    expect(inspect(text)).toMatchObject(expected);
    expect(Object.isFrozen(inspect(text).widths)).toBe(true);
    expect(inspect(text, { layout: "twitter" })).toStrictEqual(JSON.parse(JSON.stringify(inspect(text))));
  });
});

test.each([
  ["1.38205E+18", /digits are already lost/],
  ["1,38205E+18", /digits are already lost/],
  ["1.3820500000000001e+18", /digits are already lost/],
  [2 ** 60, /digits are already lost/],
  ["-1", /no sign/],
  ["18446744073709551616", /run from 0 to 18446744073709551615/],
  ["018bcfe5-6800-7000-8000-00000000000", /not a UUID.*35/],
  ["018bcfe5-6800-7000-8000-00000000000g", /not a UUID.*"g" at position 36/],
  ["8ZZZZZZZZZZZZZZZZZZZZZZZZZ", /not a ULID.*overflows/],
  ["User_01hf7yat00000000000000000z", /not a TypeID/],
  ["", /form of no/],
  [" ".repeat(1e6), /over 4096 characters/],
  [undefined, /undefined is not an ID/],
])("bad input %# is refused with its reason", (input, reason) => {
  expect(() => inspect(input)).toThrow(refusal("INVALID_ID", reason));
});

test("a misspelt option or layout is refused", () => {
  expect(() => inspect(ID, { layuot: "twitter" })).toThrow(refusal("INVALID_ARGUMENT"));
  expect(() => inspect(ID, { layout: "twiter" })).toThrow(refusal("INVALID_LAYOUT"));
});

test("any text gives plain data or INVALID_ID", () => {
  const near = fc.stringMatching(/^[0-9a-fx_-]{0,40}$/);
  const property = fc.property(fc.oneof(fc.string(), near), (text) => {
    let result;
    try {
      result = inspect(text);
    } catch (error) {
      return void expect(error).toEqual(refusal("INVALID_ID"));
    }
    expect(JSON.parse(JSON.stringify(result))).toStrictEqual(result);
  });
  fc.assert(property, { seed: 7, numRuns: 2000 });
});

test("it bundles for a browser", () => {
  const { outputFiles } = buildSync({ entryPoints: ["src/inspect/index.ts"], bundle: true, write: false });
  expect(outputFiles[0].text).not.toContain("node:crypto");
});
