// What docs/migrating.md says, held against the packages that it names.
// biome-ignore-all lint/performance/noDynamicNamespaceImportAccess: a row names the call, and nothing here is bundled
import { DiscordSnowflake, Snowflake, TwitterSnowflake } from "@sapphire/snowflake";
import * as theirNanoid from "nanoid";
import * as theirUlid from "ulid";
import * as theirUuid from "uuid";
import { afterEach, describe, expect, test, vi } from "vitest";
import { createNanoid, isNanoid, nanoid } from "../../src/formats/nanoid.ts";
import * as l from "../../src/formats/ulid.ts";
import * as u from "../../src/formats/uuid.ts";
import { defineLayout, layouts, openGenerator } from "../../src/index.ts";
import { memoryStore } from "../../src/stores/memory.ts";
import { refusal } from "../support/errors.ts";
import { read } from "../support/pages.ts";
import { T, valueOfBytes } from "./support.ts";

const stopClockAt = (ms) => vi.spyOn(Date, "now").mockReturnValue(ms);
afterEach(() => vi.restoreAllMocks());

test.each([
  ["uuid", theirUuid],
  ["nanoid", theirNanoid],
  ["ulid", theirUlid],
])("the page has a row for every export of %s", (name, exports) => {
  const table = read("docs/migrating.md")
    .split("\n\n")
    .find((text) => text.startsWith(`| \`${name}\` | graupel`));
  const firstCells = table.match(/(?<=\n)\|[^|]+/g).join();
  expect(Object.keys(exports).filter((name) => !new RegExp(`\`${name}\\b`).test(firstCells))).toEqual([]);
});

describe("from uuid", () => {
  const V7 = "017f22e2-79b0-7cc3-98c4-dc0c0c07398f";
  const NO_VERSION = "017f22e2-79b0-0cc3-18c4-dc0c0c07398f";

  test.each([1, 4, 6, 7])("each package reads the other's version %i", (version) => {
    expect(theirUuid.version(u[`uuidv${version}`]())).toBe(version);
    expect(u.uuidVersion(theirUuid[`v${version}`]())).toBe(version);
  });

  test.each([1, 6, 7])("msecs is refused, and the At call of version %i writes the same time", (version) => {
    expect(() => u[`uuidv${version}`]({ msecs: T })).toThrow(refusal("INVALID_ARGUMENT", /At form/));
    expect(u.uuidTime(u[`uuidv${version}At`](T))).toEqual(u.uuidTime(theirUuid[`v${version}`]({ msecs: T })));
  });

  test.each([1, 4, 6, 7])("version %i refuses a buffer, where uuid fills it", (version) => {
    const theirs = new Uint8Array(16);
    theirUuid[`v${version}`](undefined, theirs);
    expect(() => u[`uuidv${version}`](undefined, theirs)).toThrow(refusal("INVALID_ARGUMENT"));
    expect(valueOfBytes(theirs)).not.toBe(0n);
  });

  test("random counts only in the factory", () => {
    const theirs = theirUuid.v4({ random: new Uint8Array(16).fill(7) });
    expect(() => u.uuidv4({ random: new Uint8Array(16).fill(7) })).toThrow(refusal("INVALID_ARGUMENT"));
    expect(u.createUuidv4({ random: (bytes) => bytes.fill(7) })()).toBe(theirs);
  });

  test("a fixed node is given as text", () => {
    const theirs = theirUuid.v1({ node: Uint8Array.of(0x9f, 0x6b, 0xde, 0xce, 0xd8, 0x46) });
    expect(u.createUuidv1({ node: "9f:6b:de:ce:d8:46" })().slice(24)).toBe(theirs.slice(24));
  });

  test("a UUIDv1 has a node of its own, where uuid keeps one", () => {
    stopClockAt(T);
    expect(theirUuid.v1().slice(24)).toBe(theirUuid.v1().slice(24));
    expect(u.uuidv1().slice(24)).not.toBe(u.uuidv1().slice(24));
  });

  test("a UUIDv7 falls with a clock that falls over 10 s, where uuid's rises", () => {
    const clock = stopClockAt(T);
    const [ours, theirs] = [u.uuidv7(), theirUuid.v7()];
    clock.mockReturnValue(T - 10_001);
    expect(theirUuid.v7() > theirs).toBe(true);
    expect(u.uuidv7() > ours).toBe(false);
  });

  test.each([3, 5])("version %i is read, and not made", (version) => {
    const make = theirUuid[`v${version}`];
    expect(u.uuidVersion(make("example.com", make.DNS))).toBe(version);
    expect(Object.keys(u).filter((name) => name.includes(`v${version}`))).toEqual([]);
  });

  test.each([
    [V7, true, true, true],
    [V7.toUpperCase(), true, true, false],
    [`urn:uuid:${V7}`, false, true, false],
    [`{${V7}}`, false, true, false],
    [NO_VERSION, false, true, true],
  ])("%s: validate is %s, isUuid %s, and isCanonicalUuid %s", (text, theirs, loose, strict) => {
    expect(theirUuid.validate(text)).toBe(theirs);
    expect(u.isUuid(text)).toBe(loose);
    expect(u.isCanonicalUuid(text)).toBe(strict);
  });

  test.each([
    [theirUuid.NIL, 0],
    [theirUuid.MAX, 15],
  ])("%s has no version, where uuid gives %i", (id, version) => {
    expect(theirUuid.version(id)).toBe(version);
    expect(u.uuidVersion(id)).toBeUndefined();
  });

  test("parse is uuidToBytes, and parseUuid gives text", () => {
    expect(u.uuidToBytes(V7)).toEqual(theirUuid.parse(V7));
    expect(u.parseUuid(V7)).toBe(V7);
  });

  test("uuidFromBytes takes 16 bytes and no more", () => {
    const bytes = Uint8Array.of(0, ...theirUuid.parse(V7));
    expect(u.uuidFromBytes(bytes.subarray(1, 17))).toBe(theirUuid.stringify(bytes, 1));
    expect(() => u.uuidFromBytes(bytes)).toThrow(refusal("INVALID_ID"));
  });

  test("bytes of no version convert both ways, where uuid throws", () => {
    expect(() => theirUuid.parse(NO_VERSION)).toThrow(TypeError);
    expect(() => theirUuid.stringify(u.uuidToBytes(NO_VERSION))).toThrow(TypeError);
    expect(u.uuidFromBytes(u.uuidToBytes(NO_VERSION))).toBe(NO_VERSION);
  });

  test.each([
    ["v1ToV6", theirUuid.v1()],
    ["v6ToV1", theirUuid.v6()],
  ])("%s agrees, but refuses bytes and other versions", (name, id) => {
    expect(u[`uuid${name}`](id)).toBe(theirUuid[name](id));
    for (const other of [theirUuid.parse(id), V7]) {
      expect(() => theirUuid[name](other)).not.toThrow();
      expect(() => u[`uuid${name}`](other)).toThrow(refusal("INVALID_ID"));
    }
  });
});

describe("from nanoid", () => {
  test("the size and the 64 characters are the same", () => {
    expect(isNanoid(theirNanoid.nanoid())).toBe(true);
    expect(new Set(nanoid(4096))).toEqual(new Set(theirNanoid.urlAlphabet));
  });

  test.each([
    [0, 0],
    [Number.NaN, 0],
    [2.5, 2],
    [4097, 4097],
  ])("the size %d is refused, where nanoid gives %i characters", (size, length) => {
    expect(theirNanoid.nanoid(size)).toHaveLength(length);
    expect(() => nanoid(size)).toThrow(refusal("INVALID_ARGUMENT"));
  });

  test("a custom generator refuses a size, where nanoid's heeds it", () => {
    expect(theirNanoid.customAlphabet("abc", 8)(5)).toMatch(/^[abc]{5}$/);
    expect(() => createNanoid({ alphabet: "abc", size: 8 })(5)).toThrow(refusal("INVALID_ARGUMENT"));
  });

  test.each(["aab", "a"])("the alphabet %s is refused, where nanoid takes it", (alphabet) => {
    expect(theirNanoid.customAlphabet(alphabet)()).toHaveLength(21);
    expect(() => createNanoid({ alphabet })).toThrow(refusal("INVALID_ARGUMENT"));
  });

  test("a random source fills bytes, and the same bytes give another ID", () => {
    const shape = { alphabet: "0123456789", size: 4 };
    const theirRandom = (size) => new Uint8Array(size).fill(1);
    expect(theirNanoid.customRandom(shape.alphabet, 4, theirRandom)()).toBe("1111");
    expect(createNanoid({ ...shape, random: (bytes) => bytes.fill(1) })()).toBe("7777");
    expect(createNanoid({ ...shape, random: () => theirRandom(4) })).toThrow(refusal("INVALID_ARGUMENT"));
  });
});

describe("from ulid", () => {
  const ID = "01FWHE4YDGFK1SHH6W1G60EECF";

  test.each([
    ["their ulid", false, theirUlid.ulid],
    ["their monotonicFactory", true, theirUlid.monotonicFactory()],
    ["ulid", false, l.ulid],
    ["createUlid", false, l.createUlid()],
    ["ulidAt", false, () => l.ulidAt(Date.now())],
  ])("%s, within a millisecond, gives the last ID plus 1: %s", (_, isGuessable, next) => {
    stopClockAt(T);
    const [first, second] = [next(), next()].map((id) => valueOfBytes(l.ulidToBytes(id)));
    expect(second - first === 1n).toBe(isGuessable);
  });

  test.each([l.ulid, l.createUlid()])("a generator refuses a time", (next) => {
    expect(() => next(T)).toThrow(refusal("INVALID_ARGUMENT", /ulidAt/));
  });

  test("a generator falls with a clock that falls over 10 s, where monotonicFactory's rises", () => {
    const clock = stopClockAt(T);
    const generators = [l.createUlid(), theirUlid.monotonicFactory()];
    const [ours, theirs] = generators.map((next) => next());
    clock.mockReturnValue(T - 10_001);
    expect(generators[0]() > ours).toBe(false);
    expect(generators[1]() > theirs).toBe(true);
  });

  test("ulidAt writes the same time, and takes 0 for 1970 and not for now", () => {
    expect(l.ulidAt(T).slice(0, 10)).toBe(theirUlid.encodeTime(T));
    expect(theirUlid.decodeTime(l.ulidAt(0))).toBe(0);
    expect(theirUlid.decodeTime(theirUlid.ulid(0))).toBeGreaterThan(T);
  });

  test("a source like Math.random is refused", () => {
    expect(l.createUlid({ random: Math.random })).toThrow(refusal("INVALID_ARGUMENT"));
  });

  test("ulidTime gives a Date", () => {
    expect(l.ulidTime(ID)).toEqual(new Date(theirUlid.decodeTime(ID)));
  });

  test("isUlid refuses what overflows 128 bits, where isValid passes it", () => {
    expect(theirUlid.isValid("8".padEnd(26, "0"))).toBe(true);
    expect(l.isUlid("8".padEnd(26, "0"))).toBe(false);
  });

  test("ulidToUuid is in lower case, where theirs is in upper", () => {
    expect(l.ulidToUuid(ID)).toBe("017f22e2-79b0-7cc3-98c4-dc0c0c07398f");
    expect(theirUlid.ulidToUUID(ID)).toBe("017F22E2-79B0-7CC3-98C4-DC0C0C07398F");
  });

  test("ulidFromUuid agrees", () => {
    const uuid = u.uuidv4();
    expect(l.ulidFromUuid(uuid)).toBe(theirUlid.uuidToULID(uuid));
  });

  test("parseUlid refuses what fixULIDBase32 repairs", () => {
    expect(theirUlid.fixULIDBase32(ID.replace("0", "O"))).toBe(ID);
    expect(() => l.parseUlid(ID.replace("0", "O"))).toThrow(refusal("INVALID_ID"));
  });
});

describe("from @sapphire/snowflake", () => {
  const epoch = new Date("2020-01-01");
  const fields = { time: 42, worker: 5, process: 5, sequence: 12 };
  const layout = defineLayout({ epoch, fields });
  const theirs = new Snowflake(epoch);

  test.each([
    ["an epoch of one's own", theirs, layout, { worker: 3, process: 4 }],
    ["Discord", DiscordSnowflake, layouts.discord, { worker: 3, process: 4 }],
    ["Twitter", TwitterSnowflake, layouts.twitter, { datacenter: 3, worker: 4 }],
  ])("the bits are the same: %s", (_, snowflake, ours, node) => {
    const id = snowflake.generate({ timestamp: T, workerId: 3n, processId: 4n, increment: 5n });
    expect(ours.compose({ time: T, node, sequence: 5 })).toBe(id);
    expect(ours.decode(id)).toMatchObject({ time: new Date(T), node: 3 * 32 + 4, sequence: 5, fields: node });
  });

  test("an epoch is not a bigint", () => {
    expect(() => defineLayout({ epoch: theirs.epoch, fields })).toThrow(refusal("INVALID_LAYOUT"));
  });

  test("by default they mint on node 1", () => {
    expect(layout.decode(theirs.generate()).node).toBe(1);
  });

  test("two generators do not repeat an ID, where two of theirs do", async () => {
    const store = memoryStore();
    const ours = [await openGenerator({ store, layout }), await openGenerator({ store, layout })];
    stopClockAt(Date.now());
    expect(new Snowflake(epoch).generate()).toBe(new Snowflake(epoch).generate());
    expect(ours[0].next()).not.toBe(ours[1].next());
    await Promise.all(ours.map((ids) => ids.close()));
  });

  test("the 4,097th ID of a millisecond is new, where theirs repeats", async () => {
    const ids = await openGenerator({ store: memoryStore(), layout });
    stopClockAt(Date.now());
    expect(new Set(Array.from({ length: 4097 }, () => theirs.generate())).size).toBe(4096);
    expect(new Set(Array.from({ length: 4097 }, () => ids.next())).size).toBe(4097);
    await ids.close();
  });

  test("a worker past 31 is refused, where theirs wraps", () => {
    expect(theirs.deconstruct(theirs.generate({ workerId: 32n })).workerId).toBe(0n);
    expect(() => layout.compose({ time: T, node: { worker: 32, process: 0 } })).toThrow(refusal("INVALID_NODE"));
  });

  test("decode gives the exact time, where timestampFrom can be 1 ms late", () => {
    const id = theirs.generate({ timestamp: T, workerId: 31n, processId: 31n, increment: 4095n });
    expect(theirs.timestampFrom(id)).toBe(T + 1);
    expect(layout.decode(id).time.getTime()).toBe(T);
  });

  test.each(["", "0x10", "-1"])("decode refuses %j, where deconstruct reads it", (text) => {
    expect(theirs.deconstruct(text).id).toBe(BigInt(text));
    expect(() => layout.decode(text)).toThrow(refusal("INVALID_ID"));
  });

  test("compare agrees", () => {
    const ids = ["1000000000000000000", 5n, "999999999999999999"];
    expect(ids.toSorted(layout.compare)).toEqual(ids.toSorted(Snowflake.compare));
  });
});
