import { FF1 } from "@noble/ciphers/ff1.js";
import fc from "fast-check";
import { expect, test } from "vitest";
import shipped from "../../docs/test-vectors.json" with { type: "json" };
import { createMask, createTokens } from "../../src/mask/index.ts";
import { defineLayout, layouts } from "../../src/portable.ts";
import { refusal } from "../support/errors.ts";
import { countingKey, hex, ID } from "../support/mask-keys.ts";
import { vectorTest } from "../support/vectors.ts";

const key = countingKey();

function oracle(direction, { key, tweak, bits }, value) {
  const digits = Array.from(value.toString(2).padStart(bits, "0"), Number);
  return BigInt(`0b${FF1(2, key, tweak)[direction](digits).join("")}`);
}

vectorTest("the oracle gives the published FF1 values, and so does a mask where one fits it", "ff1.json", (vectors) => {
  let masked = 0;
  for (const { keyHex, tweakHex, radix, alphabet, plaintext, ciphertext } of [
    ...vectors.nistSamples,
    ...vectors.binary,
    ...vectors.acvp,
  ]) {
    const digits = (text) => Array.from(text, (character) => alphabet.indexOf(character));
    const tweak = Buffer.from(tweakHex, "hex");
    expect(FF1(radix, Buffer.from(keyHex, "hex"), tweak).encrypt(digits(plaintext))).toEqual(digits(ciphertext));
    if (radix !== 2 || plaintext.length > 64) continue;
    const value = (text) => BigInt(`0b${digits(text).join("")}`);
    expect(createMask({ key: keyHex, tweak, bits: plaintext.length }).hide(value(plaintext))).toBe(value(ciphertext));
    masked++;
  }
  expect(masked).toBeGreaterThan(0);
});

test.each(shipped.masks)("the shipped vector $masked is FF1", ({ key, tweak, bits, id, masked }) => {
  const options = { key: Buffer.from(key, "hex"), tweak: Buffer.from(tweak), bits };
  expect(BigInt(masked)).toBe(oracle("encrypt", options, BigInt(id)));
});

test.each(Array.from({ length: 45 }, (_, n) => 20 + n))("both directions are FF1 at %i bits", (bits) => {
  const anyKey = fc.constantFrom(16, 24, 32).chain((size) => fc.uint8Array({ minLength: size, maxLength: size }));
  const check = (key, tweak, value) => {
    const options = { key, tweak, bits };
    const { hide, reveal } = createMask(options);
    expect([hide(value), reveal(value)]).toEqual([
      oracle("encrypt", options, value),
      oracle("decrypt", options, value),
    ]);
  };
  const top = 2n ** BigInt(bits) - 1n;
  fc.assert(fc.property(anyKey, fc.uint8Array({ maxLength: 256, size: "max" }), fc.bigInt(0n, top), check), {
    numRuns: 20,
  });
  // Every way in which a tweak can meet the end of a block.
  for (let length = 0; length <= 33; length++) check(key, countingKey(length), length % 2 ? top : 0n);
});

test.each([
  [{ key: countingKey(16) }, ID, 4576372675225229798n],
  [{ key: countingKey(24) }, ID, 235090801926287445n],
  [{ key }, ID, 3929956683368172176n],
  [{ key }, ID + 1n, 7050163851737311639n],
  [{ key: hex(key).toUpperCase() }, ID, 3929956683368172176n],
  [{ key, tweak: "order" }, ID, 6389954855266941759n],
  [{ key, layout: "safe53" }, 1000n, 3600703180869682n],
  [{ key, bits: 64 }, ID, 2725465552149536138n],
  [{ key, bits: 20 }, 1000n, 705928n],
])("a stored masked value stays valid: case %#", (options, id, masked) => {
  const { hide, reveal } = createMask(options);
  expect([hide(id), hide(String(id)), reveal(masked), reveal(String(masked))]).toEqual([masked, masked, id, id]);
});

test("a masked ID fits the column of its layout, and a signed BIGINT unless 64 bits are asked for", () => {
  const bitsOf = (options) => createMask({ key, ...options }).bits;
  expect([{}, { layout: layouts.safe53 }, { layout: "discord" }, { layout: "discord", bits: 64 }].map(bitsOf)).toEqual([
    63, 53, 63, 64,
  ]);
});

test("consecutive IDs show neither their order nor their distance", () => {
  const masked = Array.from({ length: 2000 }, (_, n) => ID + BigInt(n)).map(createMask({ key }).hide);
  const steps = masked.slice(1).map((value, n) => value - masked[n]);
  expect(new Set(steps).size).toBe(steps.length);
  expect(steps.filter((step) => step > 0n).length / steps.length).toBeCloseTo(0.5, 1);
});

test("a later change to the caller's key or tweak changes nothing", () => {
  const options = { key: countingKey(), tweak: Buffer.from("order") };
  const mask = createMask(options);
  options.key.fill(0);
  options.tweak.fill(0);
  expect(mask.hide(ID)).toBe(6389954855266941759n);
});

test.each([-1n, 2n ** 63n, "", "0x10", "1e3", 1.5, Number(ID), null])("%s is refused, never wrapped", (value) => {
  const { hide, reveal } = createMask({ key });
  expect(() => hide(value)).toThrow(refusal("INVALID_ID"));
  expect(() => reveal(value)).toThrow(refusal("INVALID_ID"));
});

test.each([
  [countingKey(15), /is 15 bytes/],
  [countingKey(64), /is 64 bytes/],
  ["c0ffee", /is 3 bytes/],
  ["", /is 0 bytes/],
  [`${hex(key).slice(0, 32)}zz`, /is other text/],
  ["correct horse battery staple 123", /is other text/],
  [undefined, /is missing/],
  [Array(32).fill(1), /is of type object/],
])("a bad key is refused by its size, and never shown: case %#", (bad, reason) => {
  for (const create of [
    () => createMask({ key: bad }),
    () => createTokens({ prefix: "a", key: bad }),
    () => createTokens({ prefix: "a", key, oldKeys: [bad] }),
  ]) {
    expect(create).toThrow(refusal("INVALID_KEY", reason));
    expect(create).toThrow(refusal("INVALID_KEY", /^(?!.*(c0ffee|horse|000102))/));
  }
});

test("a domain too small for FF1 is refused", () => {
  const layout = defineLayout({ epoch: "2024-01-01", tickMs: 86_400_000, fields: { time: 14, sequence: 5 } });
  expect(() => createMask({ key, layout })).toThrow(refusal("INVALID_LAYOUT", /below 20 bits/));
  expect(() => createMask({ key, bits: 19 })).toThrow(refusal("INVALID_ARGUMENT", /from 20 to 64/));
});

test.each([{ bits: 65 }, { layout: "safe53", bits: 54 }, { tweak: "é".repeat(129) }, { tweak: 7 }, { twaek: "a" }])(
  "bad options are refused: case %#",
  (options) => {
    expect(() => createMask({ key, ...options })).toThrow(refusal("INVALID_ARGUMENT"));
  },
);
