// The platform's source is replaced by a seeded stream and the kernel's is hidden, so that these statistics judge this
// package and cannot flake.
import { createCipheriv } from "node:crypto";
import fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { ksuid, ksuidToBytes } from "../../src/formats/ksuid.ts";
import { createNanoid, nanoid, nanoidToBytes } from "../../src/formats/nanoid.ts";
import { MAKERS } from "../../src/formats/registry.ts";
import { typeidAt, typeidToBytes } from "../../src/formats/typeid.ts";
import { createUlid, ulidAt, ulidToBytes } from "../../src/formats/ulid.ts";
import * as u from "../../src/formats/uuid.ts";
import { refusal } from "../support/errors.ts";
import { hexOf, repeating, T, valueOfBytes } from "./support.ts";

const SAMPLES = 4000;
const URL_ALPHABET = "-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz";

function useSource(fill) {
  const getRandomValues = (array) => {
    fill(new Uint8Array(array.buffer));
    return array;
  };
  vi.stubGlobal("crypto", { getRandomValues });
  u.dropRandomBuffer();
}

beforeEach(() => {
  vi.spyOn(process, "getBuiltinModule").mockReturnValue(undefined);
  const stream = createCipheriv("aes-128-ctr", Buffer.alloc(16, 1), Buffer.alloc(16));
  useSource((bytes) => bytes.set(stream.update(Buffer.alloc(bytes.length))));
});
afterEach(() => {
  vi.unstubAllGlobals();
  vi.restoreAllMocks();
});

const ones = (value) => value.toString(2).replaceAll("0", "").length;
/** Six standard deviations of a fair coin. */
const isFair = (column) => Math.abs(ones(column) - SAMPLES / 2) < 3 * Math.sqrt(SAMPLES);

test.each([
  ["uuidv4", 122, () => u.uuidToBytes(u.uuidv4())],
  ["uuidv7", 74, () => u.uuidToBytes(u.uuidv7At(T))],
  ["uuidv1", 61, () => u.uuidToBytes(u.uuidv1At(T))],
  ["uuidv6", 61, () => u.uuidToBytes(u.uuidv6At(T))],
  ["ulid", 80, () => ulidToBytes(ulidAt(T))],
  ["typeid", 74, () => typeidToBytes(typeidAt("user", T))],
  ["ksuid", 128, () => ksuidToBytes(ksuid()).slice(4)],
  ["nanoid", 126, () => nanoidToBytes(nanoid())],
])("%s has %i random bits, each fair and independent of the others", (_, bits, make) => {
  const rows = Array.from({ length: SAMPLES }, () => valueOfBytes(make()).toString(2).padStart(128, "0"));
  const columns = Array.from({ length: 128 }, (_, bit) => BigInt(`0b${rows.map((row) => row[bit]).join("")}`));
  const varying = columns.filter((column) => ones(column) % SAMPLES !== 0);
  expect(varying.length).toBe(bits);
  expect(varying.filter(isFair).length).toBe(bits);
  expect(varying.every((a, at) => varying.slice(0, at).every((b) => isFair(a ^ b)))).toBe(true);
});

test.each([
  ...[2, 3, 10, 33, 62, 64, 129, 255, 1000].map((count) => [count, 0x1f300]),
  ...[2, 3, 10, 62, 86, 128, 129].map((count) => [count, 0]),
])("a NanoID alphabet of %i from code point %i has no bias", (count, first) => {
  const symbols = Array.from({ length: count }, (_, n) => String.fromCodePoint(first + n));
  const seen = new Map(symbols.map((symbol) => [symbol, 0]));
  const next = createNanoid({ alphabet: symbols.join(""), size: 500 });
  for (const symbol of Array.from({ length: count }, next).join("")) seen.set(symbol, seen.get(symbol) + 1);
  const chiSquared = [...seen.values()].reduce((sum, got) => sum + (got - 500) ** 2 / 500, 0);
  expect(chiSquared).toBeLessThan(count + 6 * Math.sqrt(2 * count));
});

test.each([3, 62, 64, 1000])("over every value that a source can give, %i characters come equally often", (count) => {
  const alphabet = String.fromCodePoint(...Array.from({ length: count }, (_, n) => 0x4e00 + n));
  // From the top, so that the values to throw away come first, and spread out, so that they do not come in one run.
  const values = Array.from({ length: 65_536 }, (_, n) =>
    (65_535 - ((n * 257) % 65_536)).toString(16).padStart(4, "0"),
  );
  // One value to a word, twice over, so that it does not matter which half ends an ID.
  const next = createNanoid({ alphabet, size: 1, random: repeating(values.map((value) => value + value).join("")) });
  const each = Math.floor(65_536 / count);
  const seen = new Map();
  for (const id of Array.from({ length: each * count }, next)) seen.set(id, (seen.get(id) ?? 0) + 1);
  expect([...seen.values()]).toEqual(Array(count).fill(each));
});

test.each([
  ["with", TextDecoder],
  ["without", undefined],
])("the NanoID encoder agrees with its plain twin, %s TextDecoder", (_, decoder) => {
  vi.stubGlobal("TextDecoder", decoder);
  // 257 bytes, so that each value comes at each place in a word.
  const pattern = Array.from({ length: 257 }, (_, n) => n % 256);
  useSource(repeating(hexOf(pattern)));
  expect(nanoid() + nanoid(257 * 4 - 21)).toBe(
    pattern
      .map((byte) => URL_ALPHABET[byte % 64])
      .join("")
      .repeat(4),
  );
});

const ASCII = Array.from({ length: 128 }, (_, code) => String.fromCharCode(code));

test("NanoIDs of any ASCII alphabet are the platform's fair bytes in order, each used once", () => {
  const alphabets = fc.oneof(fc.constantFrom(2, 16, 64, 86, 128), fc.integer({ min: 2, max: 128 }));
  const anyShape = fc.record({
    symbols: alphabets.chain((length) => fc.shuffledSubarray(ASCII, { minLength: length, maxLength: length })),
    size: fc.oneof(fc.integer({ min: 1, max: 40 }), fc.constant(4096)),
    decoder: fc.constantFrom(TextDecoder, undefined),
  });
  const stream = createCipheriv("aes-128-ctr", Buffer.alloc(16, 2), Buffer.alloc(16));
  fc.assert(
    fc.property(anyShape, ({ symbols, size, decoder }) => {
      vi.stubGlobal("TextDecoder", decoder);
      const pools = [];
      useSource((bytes) => {
        const drawn = stream.update(Buffer.alloc(bytes.length));
        bytes.set(drawn);
        // The buffer is given out from its end.
        for (let end = drawn.length; end > 0; end -= 8192) pools.push([...drawn.subarray(end - 8192, end)]);
      });
      const next = createNanoid({ alphabet: symbols.join(""), size });
      const made = Array.from({ length: Math.ceil(36_000 / size) }, next).join("");
      const plain = pools.flatMap((bytes) => {
        const fair = bytes.filter((byte) => byte < 256 - (256 % symbols.length));
        return fair.slice(0, fair.length - (fair.length % size)).map((byte) => symbols[byte % symbols.length]);
      });
      expect(made === plain.join("").slice(0, made.length)).toBe(true);
    }),
    { seed: 18, numRuns: 40 },
  );
});

test.each([
  ["default", nanoid],
  ["hex", createNanoid({ alphabet: "0123456789abcdef" })],
  ["decimal", createNanoid({ alphabet: "0123456789" })],
])("bytes that became %s NanoIDs are given to no other format", (_, next) => {
  u.uuidv4();
  next();
  const lastWords = Array.from({ length: 100 }, () => u.uuidToBytes(u.uuidv4()).slice(12));
  expect(lastWords.some((bytes) => bytes.some((byte) => byte > 127))).toBe(true);
});

test("a random node has its multicast bit set", () => {
  for (const id of Array.from({ length: 100 }, u.uuidv1)) expect(u.uuidToBytes(id)[10] & 1).toBe(1);
});

test("after a drop, clones of one state part ways within the same millisecond", () => {
  const cloneWith = (hex, create) => {
    useSource(repeating("01"));
    const next = create();
    next();
    useSource(repeating(hex));
    return next();
  };
  const clock = () => T;
  const creators = [
    () => createUlid({ clock }),
    () => u.createUuidv7({ clock }),
    () => u.createUuidv6({ clock, node: "001b44113ab7" }),
    () => u.uuidv4,
    () => nanoid,
    () => createNanoid({ alphabet: "0123456789" }),
  ];
  for (const create of creators) expect(cloneWith("02", create)).not.toBe(cloneWith("03", create));
});

test.each(MAKERS)("$name refuses to work without a secure source", ({ make }) => {
  vi.stubGlobal("crypto", undefined);
  expect(make).toThrow(refusal("NO_SECURE_RANDOM"));
});

test("a source that would leave the bytes unfilled, or never end, is refused", () => {
  for (const random of [Math.random, () => new Uint8Array(4), async () => {}]) {
    expect(u.createUuidv4({ random })).toThrow(refusal("INVALID_ARGUMENT", /must fill/));
  }
  expect(createNanoid({ alphabet: "abc", random: (bytes) => bytes.fill(255) })).toThrow(refusal("INVALID_ARGUMENT"));
  useSource((bytes) => bytes.fill(255));
  expect(createNanoid({ alphabet: "abc" })).toThrow(refusal("INVALID_ARGUMENT", /bias/));
});
