import { runInNewContext } from "node:vm";
import fc from "fast-check";
import { expect, test } from "vitest";
import * as k from "../../src/formats/ksuid.ts";
import * as n from "../../src/formats/nanoid.ts";
import { findMaker, MAKERS } from "../../src/formats/registry.ts";
import * as t from "../../src/formats/typeid.ts";
import * as l from "../../src/formats/ulid.ts";
import * as u from "../../src/formats/uuid.ts";
import { refusal } from "../support/errors.ts";

const UUID = "017f22e2-79b0-7cc3-98c4-dc0c0c07398f";
const ZEROS = "0".repeat(26);

const READERS = [
  ["uuid", u.uuidv7, u.isUuid, u.parseUuid, u.uuidToBytes, u.uuidFromBytes],
  ["ulid", l.ulid, l.isUlid, l.parseUlid, l.ulidToBytes, l.ulidFromBytes],
  ["ksuid", k.ksuid, k.isKsuid, k.parseKsuid, k.ksuidToBytes, k.ksuidFromBytes],
  ["nanoid", n.nanoid, n.isNanoid, n.parseNanoid, n.nanoidToBytes, n.nanoidFromBytes],
  ["typeid", () => t.typeid("a"), t.isTypeid, t.parseTypeid, t.typeidToBytes, (bytes) => t.typeidFromBytes("a", bytes)],
];

test("a UUID may be in any case, in braces or a URN", () => {
  for (const text of [UUID.toUpperCase(), `{${UUID}}`, `urn:uuid:${UUID}`, `URN:UUID:${UUID.toUpperCase()}`]) {
    expect(u.parseUuid(text)).toBe(UUID);
  }
});

test.each([
  [u.parseUuid, `${UUID}\n`, /length is 37, not 36/],
  [u.parseUuid, `{${UUID}`, /length is 37, not 38/],
  [u.parseUuid, `{${UUID})`, /"\)" at position 38 is not "}"/],
  [u.parseUuid, `urn:uuid:{${UUID}}`, /length is 47, not 45/],
  [u.parseUuid, UUID.replace("f", "g"), /"g" at position 4 is not a hex digit/],
  [u.parseUuid, UUID.replace("-", "0"), /"0" at position 9 is not "-"/],
  [u.uuidTime, "919108f7-52d1-4320-9bac-f847db4148a8", /version is 4/],
  [u.uuidv1ToV6, UUID, /not a UUIDv1: its version is 7/],
  [u.uuidv6ToV1, UUID, /not a UUIDv6: its version is 7/],
  [l.parseUlid, `8${ZEROS.slice(1)}`, /overflows/],
  [l.ulidTime, `8${ZEROS.slice(1)}`, /overflows/],
  [l.parseUlid, `${ZEROS.slice(1)}U`, /"U" at position 26/],
  [l.parseUlid, `${ZEROS.slice(1)}ſ`, /"ſ" at position 26/],
  [k.parseKsuid, "aWgEPTl1tmebfsQzFP4bxwgy80W", /overflows/],
  [t.parseTypeid, `usEr_${ZEROS}`, /"E" at position 3/],
  [t.parseTypeid, `user_${ZEROS.slice(1)}A`, /"A" at position 31/],
  [t.parseTypeid, "user_0", /length of its suffix is 1, not 26/],
  [(id) => t.parseTypeid(id, "user"), `user_account_${ZEROS}`, /prefix is "user_account", not "user"/],
  [(id) => t.parseTypeid(id, ""), `user_${ZEROS}`, /prefix is "user", not ""/],
  [t.typeidTime, `user_${ZEROS}`, /not a UUIDv7/],
  [n.parseNanoid, "short", /length is 5, not 21/],
  [(id) => n.parseNanoid(id, { size: 3, alphabet: "🌧🌨" }), "🌧🌨x", /"x" at position 3/],
  [n.nanoidFromBytes, new Uint8Array(16).fill(255), /overflow/],
])("a refusal gives its reason: %#", (read, input, reason) => {
  expect(() => read(input)).toThrow(refusal("INVALID_ID", reason));
});

test.each(READERS)("%s: validating, parsing and decoding agree on damaged IDs", (_, make, is, parse, toBytes) => {
  const piece = fc.oneof(fc.constantFrom(..."078aZz_-{\n"), fc.string({ unit: "binary", maxLength: 2 }));
  fc.assert(
    fc.property(fc.nat(36), fc.nat(2), piece, (at, cut, inserted) => {
      const id = make();
      const text = id.slice(0, at) + inserted + id.slice(at + cut);
      if (is(text)) expect(toBytes(parse(text))).toEqual(toBytes(text));
      else for (const read of [parse, toBytes]) expect(() => read(text)).toThrow(refusal("INVALID_ID"));
    }),
  );
});

test.each(READERS)("%s: other types are refused, and huge text is not echoed", (_, make, is, parse) => {
  for (const value of [undefined, null, 7, 7n, [make()], Object(make()), Symbol("id"), "0".repeat(1e6)]) {
    expect(is(value)).toBe(false);
    expect(() => parse(value)).toThrow(refusal("INVALID_ID", /^.{1,200}$/));
  }
  const ids = [make(), make()];
  expect([...ids, "no"].filter(is).map(parse)).toEqual(ids);
});

test.each(READERS)(
  "%s: bytes come from any Uint8Array of the exact length",
  (_, make, _is, _parse, toBytes, fromBytes) => {
    const id = make();
    const bytes = toBytes(id);
    expect(fromBytes(Buffer.from([9, ...bytes]).subarray(1))).toBe(id);
    expect(fromBytes(runInNewContext("Uint8Array").from(bytes))).toBe(id);
    for (const wrong of [bytes.slice(1), Uint8Array.of(0, ...bytes), [...bytes], Uint16Array.from(bytes), id, null]) {
      expect(() => fromBytes(wrong)).toThrow(refusal("INVALID_ID", /Uint8Array of \d+ bytes/));
    }
  },
);

test("a NanoID of any shape has its size and alphabet, and survives bytes", () => {
  const symbols = fc.uniqueArray(fc.string({ unit: "binary", minLength: 1, maxLength: 1 }), { minLength: 2 });
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 100 }), symbols, (size, list) => {
      const shape = { size, alphabet: list.join("") };
      const id = n.createNanoid(shape)();
      expect([...id].filter((symbol) => list.includes(symbol)).length).toBe(size);
      const bytes = n.nanoidToBytes(id, shape);
      const value = [...id].reduce((sum, symbol) => sum * BigInt(list.length) + BigInt(list.indexOf(symbol)), 0n);
      expect(BigInt(`0x${Buffer.from(bytes).toString("hex")}`)).toBe(value);
      expect(n.nanoidFromBytes(bytes, shape)).toBe(id);
      for (const plain of [n.nanoid(size), n.createNanoid({ size })(5, 0)])
        expect(plain).toMatch(RegExp(`^[\\w-]{${size}}$`));
    }),
  );
  expect(n.nanoidToBytes("0258", { size: 4, alphabet: "0123456789" })).toEqual(Uint8Array.of(1, 2));
  expect(n.nanoid(4096).length).toBe(4096);
});

test("a bad size, alphabet, prefix, node or option is refused", () => {
  const calls = [
    ...[Number.NaN, 0, -1, 1.5, 4097, "21", null, {}].flatMap((size) => [
      () => n.nanoid(size),
      () => n.createNanoid({ size }),
    ]),
    ...["", "a", "aba", "ab\ud800", ["a", "b"], null].map((alphabet) => () => n.createNanoid({ alphabet })),
    ...["User", "_a", "a_", "a1", "a\n", "a".repeat(64), undefined, 5].map((prefix) => () => t.typeid(prefix)),
    ...["", "00:1b:44:11:3a", "00:1b-44:11:3a:b7", 5].map((node) => () => u.createUuidv1({ node })),
    ...[
      u.createUuidv1,
      u.createUuidv4,
      u.createUuidv6,
      u.createUuidv7,
      l.createUlid,
      k.createKsuid,
      n.createNanoid,
    ].flatMap((create) =>
      [{ rng: () => {} }, { random: null }, { clock: 5 }, null].map((options) => () => create(options)),
    ),
    () => n.isNanoid("abc", 3),
    () => t.isTypeid(ZEROS, "User"),
  ];
  for (const call of calls) expect(call).toThrow(refusal("INVALID_ARGUMENT"));
});

test("any number of prefixes can be in use at once", () => {
  for (const prefix of Array.from({ length: 1000 }, n.createNanoid({ alphabet: "abcdefgh", size: 8 }))) {
    expect(t.isTypeid(t.typeid(prefix), prefix)).toBe(true);
  }
});

test("each maker makes its own format, and only a TypeID takes the prefix", () => {
  const ids = Object.fromEntries(MAKERS.map(({ name, make }) => [name, make("user")]));
  expect([ids.uuidv1, ids.uuidv4, ids.uuidv6, ids.uuidv7].map(u.uuidVersion)).toEqual([1, 4, 6, 7]);
  expect([l.isUlid(ids.ulid), k.isKsuid(ids.ksuid), n.isNanoid(ids.nanoid)]).toEqual([true, true, true]);
  expect([ids.typeid, findMaker("typeid").make()].map(t.typeidPrefix)).toEqual(["user", ""]);
  expect(["ulid", "constructor", "ULID"].filter(findMaker)).toEqual(["ulid"]);
});
