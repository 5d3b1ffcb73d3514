import { createHmac } from "node:crypto";
import { inspect } from "node:util";
import { aeskwp } from "@noble/ciphers/aes.js";
import fc from "fast-check";
import { expect, test } from "vitest";
import vectors from "../../docs/test-vectors.json" with { type: "json" };
import { createMask, createTokens } from "../../src/mask/index.ts";
import { refusal } from "../support/errors.ts";
import { countingKey, hex, ID } from "../support/mask-keys.ts";

const key = countingKey();
const orders = createTokens({ prefix: "order", key });
const TOKEN = "order_pbtdbkfjh77dsettc3hfvqwv6679xre8";
const ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz";

// The format as docs/masking.md states it, written plainly and sharing no code with the library.
const hmac = (secret, data) => createHmac("sha256", secret).update(data).digest();
const hkdf = (secret, info) => hmac(hmac(Buffer.alloc(32), secret), `${info}\x01`);

function crc16(bytes) {
  let rest = (BigInt(`0x${hex(bytes)}`) << 16n) ^ (0xffffn << BigInt(bytes.length * 8));
  while (rest >> 16n) rest ^= 0x11021n << BigInt(rest.toString(2).length - 17);
  return rest;
}

function plainPayload(secret, prefix, id) {
  const idBytes = Buffer.from(id.toString(16).padStart(16, "0"), "hex");
  const wrapped = aeskwp(hkdf(secret, `graupel token v1 prefix ${prefix}`)).encrypt(idBytes);
  return Buffer.concat([hkdf(secret, "graupel token v1 key id").subarray(0, 2), wrapped]);
}

function plainText(prefix, payload) {
  const body = (BigInt(`0x${hex(payload)}`) << 16n) | crc16(Buffer.concat([Buffer.from(`${prefix}_`), payload]));
  const digits = Array.from(body.toString(32).padStart(32, "0"), (digit) => ALPHABET[Number.parseInt(digit, 32)]);
  return `${prefix}_${digits.join("")}`;
}

test("a token is the documented format: HKDF, RFC 5649 key wrap and CRC-16", () => {
  expect(crc16(Buffer.from("123456789"))).toBe(0x29b1n);
  const anyKey = fc.constantFrom(16, 24, 32).chain((size) => fc.uint8Array({ minLength: size, maxLength: size }));
  const anyPrefix = fc.stringMatching(/^[a-z]([a-z0-9_]{0,30}[a-z0-9])?$/);
  fc.assert(
    fc.property(anyKey, anyPrefix, fc.bigInt(0n, 2n ** 64n - 1n), (key, prefix, id) => {
      const { encode, decode } = createTokens({ prefix, key });
      const token = plainText(prefix, plainPayload(key, prefix, id));
      expect([encode(id), decode(token), encodeURIComponent(token)]).toEqual([token, id, token]);
    }),
  );
});

test.each(vectors.tokens)("the shipped vector $token is the documented format", (vector) => {
  const { prefix, id, keyId, wrappingKey, token } = vector;
  const secret = Buffer.from(vector.key, "hex");
  expect(keyId).toBe(hex(hkdf(secret, "graupel token v1 key id").subarray(0, 2)));
  expect(wrappingKey).toBe(hex(hkdf(secret, `graupel token v1 prefix ${prefix}`)));
  expect(token).toBe(plainText(prefix, plainPayload(secret, prefix, BigInt(id))));
});

test.each([
  [32, "order", ID, TOKEN],
  [32, "order", ID + 1n, "order_pbt1ptswd3fj3r36cvjd8n4sscb3a3z0"],
  [32, "user", ID, "user_pbt4t0q9b9eeq42am67xrfycpng5sxb6"],
  [16, "order", 0n, "order_j64qcp5xypdvw4n1rj5vjjf4w0vgztts"],
  [24, "line_item", 2n ** 64n - 1n, "line_item_jvmv65xypz2j90167xmtsv8w5xqhdz3n"],
])("a stored token stays valid: case %#", (size, prefix, id, token) => {
  const { encode, decode } = createTokens({ prefix, key: countingKey(size) });
  expect([encode(id), decode(token)]).toEqual([token, id]);
});

test("every wrong character and every swap of neighbours is told as a typo, never as a wrong key", () => {
  const typos = new Set();
  for (let at = "order_".length; at < TOKEN.length; at++) {
    for (const character of ALPHABET) typos.add([...TOKEN].with(at, character).join(""));
    typos.add([...TOKEN].toSpliced(at, 2, TOKEN[at + 1], TOKEN[at]).join(""));
  }
  typos.delete(TOKEN);
  expect(typos.size).toBeGreaterThan(32 * 31);
  for (const typo of typos) expect(() => orders.decode(typo)).toThrow(refusal("INVALID_TOKEN", /checksum/));
});

test("a changed bit is caught even when the checksum is made to fit", () => {
  for (let bit = 16; bit < 144; bit++) {
    const payload = plainPayload(key, "order", ID);
    payload[bit >> 3] ^= 1 << (bit & 7);
    expect(() => orders.decode(plainText("order", payload))).toThrow(refusal("INVALID_TOKEN", /not made with/));
  }
});

test("a token of one prefix cannot be relabelled as another", () => {
  const relabelled = plainText("order", plainPayload(key, "user", ID));
  expect(() => orders.decode(relabelled)).toThrow(refusal("INVALID_TOKEN", /not made with/));
});

test("after a rotation old tokens are read and new ones use the new key; a dropped key has its own error", () => {
  const next = countingKey(16);
  const rotated = createTokens({ prefix: "order", key: next, oldKeys: [countingKey(24), hex(key)] });
  const dropped = createTokens({ prefix: "order", key: next });
  expect([rotated.decode(TOKEN), dropped.decode(rotated.encode(ID))]).toEqual([ID, ID]);
  expect(() => dropped.decode(TOKEN)).toThrow(refusal("UNKNOWN_KEY", /ID b2f4.*old keys/));
});

test("two keys that share a key ID both keep working", () => {
  const seen = new Map();
  for (let n = 0; ; n++) {
    const second = hmac("key", String(n));
    const keyId = hkdf(second, "graupel token v1 key id").readUInt16BE();
    const first = seen.get(keyId);
    seen.set(keyId, second);
    if (first === undefined) continue;
    const both = createTokens({ prefix: "a", key: first, oldKeys: [second] });
    expect([first, second].map((key) => both.decode(createTokens({ prefix: "a", key }).encode(ID)))).toEqual([ID, ID]);
    return;
  }
});

test.each([
  TOKEN.toUpperCase(),
  `order_${TOKEN.slice(6).toUpperCase()}`,
  TOKEN.replace("order", "user"),
  TOKEN.slice(0, -1),
  `${TOKEN}\n`,
  ` ${TOKEN}`,
  `order_${"0".repeat(1e6)}`,
  "",
  ID,
  undefined,
])("only a token's one spelling is read: case %#", (text) => {
  expect(() => orders.decode(text)).toThrow(refusal("INVALID_TOKEN", /^.{1,250}$/));
});

test("a layout bounds the IDs in both directions", () => {
  const narrow = createTokens({ prefix: "order", key, layout: "safe53" });
  expect(narrow.encode(5)).toBe(orders.encode(5n));
  expect(() => narrow.encode(ID)).toThrow(refusal("INVALID_ID"));
  expect(() => narrow.decode(TOKEN)).toThrow(refusal("INVALID_TOKEN", /53 bits/));
});

test.each(["", "Order", "order_", "_a", "1a", "a-b", "a".repeat(33), undefined])(
  "the prefix %j is refused",
  (prefix) => {
    expect(() => createTokens({ prefix, key })).toThrow(refusal("INVALID_ARGUMENT", /prefix/));
  },
);

test.each([hex(key), Array(33).fill(key)])("old keys must be a short list: case %#", (oldKeys) => {
  expect(() => createTokens({ prefix: "a", key, oldKeys })).toThrow(refusal("INVALID_KEY", /array of 32 keys/));
});

test("logging a mask or a token codec shows no key", () => {
  const logged = inspect([orders, createMask({ key: hex(key) })], { depth: 9, showHidden: true });
  expect(logged).not.toMatch(/0e0f|0e 0f|14,\s+15/);
});
