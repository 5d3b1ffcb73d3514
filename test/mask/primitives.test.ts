// The two primitives that graupel writes out, against OpenSSL's.
import { createCipheriv, hkdfSync } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { bytesOfWords } from "../../src/formats/words.ts";
import { aes } from "../../src/mask/aes.ts";
import { hkdf } from "../../src/mask/hkdf.ts";
import { countingKey, hex } from "../support/mask-keys.ts";

test.each([16, 24, 32])("AES agrees in both directions, with a key of %i bytes", (size) => {
  const anyKey = fc.uint8Array({ minLength: size, maxLength: size });
  const anyBlock = fc.tuple(fc.integer(), fc.integer(), fc.integer(), fc.integer());
  fc.assert(
    fc.property(anyKey, anyBlock, (key, block) => {
      const { encrypt, decrypt } = aes(key);
      const expected = createCipheriv(`aes-${size * 8}-ecb`, key, null).update(bytesOfWords(block));
      expect(hex(bytesOfWords(encrypt(block)))).toBe(hex(expected));
      expect(decrypt(encrypt(block))).toEqual(block);
    }),
    { numRuns: 500 },
  );
});

test.each([16, 24, 32])("HKDF agrees wherever its input ends in a chunk, with a key of %i bytes", (size) => {
  const key = countingKey(size);
  for (let info = ""; info.length <= 130; info += "x") {
    expect(hex(hkdf(key, info))).toBe(hex(hkdfSync("sha256", key, "", info, 32)));
  }
});
