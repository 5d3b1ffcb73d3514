import { expect } from "vitest";
import * as k from "../../src/formats/ksuid.ts";
import * as t from "../../src/formats/typeid.ts";
import * as l from "../../src/formats/ulid.ts";
import * as u from "../../src/formats/uuid.ts";
import { refusal } from "../support/errors.ts";
import { vectorTest } from "../support/vectors.ts";
import { bytesOf, hexOf, plainDigits, repeating, valueOfBytes } from "./support.ts";

vectorTest("the RFC's UUIDs are made from the RFC's inputs", "uuid.json", ({ rfc9562 }) => {
  const [v1, v4, v6, v7] = [1, 4, 6, 7].map((version) => rfc9562.find((row) => row.version === version));
  const clock = () => v1.unixMs;
  expect(u.createUuidv1({ clock, random: repeating("33c89f6bdeced846") })()).toBe(v1.uuid);
  expect(u.createUuidv6({ clock, random: repeating("33c8"), node: "9F:6B:DE:CE:D8:46" })()).toBe(v6.uuid);
  expect(u.createUuidv4({ random: repeating(v4.randomHex) })()).toBe(v4.uuid);
  // The first word is the 26-bit counter: rand_a, then the top 14 bits of rand_b.
  const counter = ((0xcc3 << 14) | 0x18c4).toString(16).padStart(8, "0");
  expect(u.createUuidv7({ clock, random: repeating(`${counter}0000dc0c0c07398f`) })()).toBe(v7.uuid);
  expect([u.uuidv1ToV6(v1.uuid), u.uuidv6ToV1(v6.uuid)]).toEqual([v6.uuid, v1.uuid]);
  for (const { uuid, unixMs } of [v1, v6, v7]) expect(u.uuidTime(uuid).getTime()).toBe(unixMs);
});

vectorTest("published UUIDs are read, with their version and value", "uuid.json", (file) => {
  for (const { uuid, asPrinted = uuid, version = 1 } of [...file.rfc9562, ...file.nameBased, ...file.namespaces]) {
    expect([u.parseUuid(asPrinted), u.uuidVersion(uuid)]).toEqual([uuid, version]);
  }
  for (const { input, version } of file.strictValid) {
    expect(u.uuidVersion(input)).toBe(version >= 1 && version <= 8 ? version : undefined);
  }
  for (const { uuid, integer, spellings = [] } of [...file.special, ...file.lenientSpellings]) {
    expect(valueOfBytes(u.uuidToBytes(uuid))).toBe(BigInt(integer));
    for (const spelling of spellings) {
      if (spelling.includes("-")) expect(u.parseUuid(spelling)).toBe(uuid);
      else expect(() => u.parseUuid(spelling)).toThrow(refusal("INVALID_ID", /length is 32, not 36/));
    }
  }
});

vectorTest("bad syntax is no UUID; an unknown version or variant is one with no version", "uuid.json", (file) => {
  for (const { input, reason } of file.strictInvalid) {
    expect(u.isUuid(input), input).toBe(reason !== "syntax");
    if (reason !== "syntax") expect(u.uuidVersion(input)).toBeUndefined();
  }
});

vectorTest("published ULIDs are made, read and converted", "ulid.json", (file) => {
  for (const { ulid, unixMs, randomHex, uuid, integer } of file.valid) {
    expect(l.createUlid({ clock: () => unixMs, random: repeating(`0000${randomHex}`) })()).toBe(ulid);
    expect([l.ulidTime(ulid).getTime(), l.ulidToUuid(ulid), l.ulidFromUuid(uuid)]).toEqual([unixMs, uuid, ulid]);
    expect(valueOfBytes(l.ulidToBytes(ulid))).toBe(BigInt(integer));
  }
  for (const { unixMs, encoded } of file.timeEncoding) expect(l.ulidAt(unixMs).slice(0, 10)).toBe(encoded);
  for (const { input, canonical } of file.caseInsensitive) expect(l.parseUlid(input)).toBe(canonical);
});

vectorTest("published bad ULIDs and times are refused", "ulid.json", (file) => {
  for (const { input, reason } of file.invalid) {
    expect(() => l.parseUlid(input)).toThrow(refusal("INVALID_ID", new RegExp(reason)));
  }
  for (const { input, ulid } of [...file.crockfordRepair, ...file.mismatched])
    expect(l.isUlid(input ?? ulid)).toBe(false);
  for (const ms of file.invalidTimes.map(({ value }) => Number(value))) {
    expect(() => l.ulidAt(ms)).toThrow(refusal(Number.isInteger(ms) ? "TIME_OUT_OF_RANGE" : "INVALID_ARGUMENT"));
  }
});

vectorTest(
  "with the least step, ULIDs rise by one as published, and take the next millisecond near overflow",
  "ulid.json",
  (file) => {
    for (const { ulids, clockMs, nextIsError } of file.monotonic) {
      const startMs = l.ulidTime(ulids[0]).getTime();
      // The published run steps back by decades, where this package follows the clock. Here it steps back 10 s.
      const readings = (clockMs ?? []).map((ms) => Math.max(ms, startMs - 10_000));
      const steps = ulids.filter((id) => l.ulidTime(id).getTime() === startMs).length - 1;
      const random = repeating(hexOf(l.ulidToBytes(ulids[0])).slice(8) + "00000000".repeat(steps));
      const next = l.createUlid({ clock: () => readings.shift() ?? startMs, random });
      // The published overflow begins a few values below the top, where one step could pass it.
      const expected = nextIsError ? ulids.slice(0, 1) : ulids;
      expect(Array.from(expected, next)).toEqual(expected);
      if (nextIsError) expect(l.ulidTime(next()).getTime()).toBe(startMs + 1);
    }
  },
);

vectorTest("published KSUIDs are made and read, and bad ones refused", "ksuid.json", ({ valid, invalid, alphabet }) => {
  for (const { ksuid, rawHex, payloadHex, unixSeconds, iso } of valid) {
    expect(k.createKsuid({ clock: () => unixSeconds * 1000, random: repeating(payloadHex) })()).toBe(ksuid);
    expect([k.ksuidTime(ksuid).toJSON(), k.ksuidToBytes(ksuid)]).toEqual([iso, bytesOf(rawHex)]);
    expect(plainDigits(BigInt(`0x${rawHex}`), alphabet, 27)).toBe(ksuid);
  }
  for (const { input, reason } of invalid) {
    expect(() => k.parseKsuid(input)).toThrow(refusal("INVALID_ID", new RegExp(reason)));
  }
});

vectorTest("the TypeID specification's cases pass", "typeid.json", ({ valid, invalid }) => {
  for (const { typeid, prefix, uuid } of valid) {
    expect([t.typeidPrefix(typeid), t.typeidToUuid(typeid), t.typeidFromUuid(prefix, uuid)]).toEqual([
      prefix,
      uuid,
      typeid,
    ]);
  }
  for (const { name, typeid } of invalid) {
    expect(t.isTypeid(typeid), name).toBe(false);
    expect(() => t.parseTypeid(typeid), name).toThrow(refusal("INVALID_ID"));
  }
});

vectorTest("an ObjectId or an xid is taken for none of these formats", "other.json", ({ objectId, xid }) => {
  for (const id of [...objectId.map((row) => row.hex), ...xid.map((row) => row.xid)]) {
    expect([u.isUuid, l.isUlid, k.isKsuid, t.isTypeid].filter((is) => is(id))).toEqual([]);
  }
});
