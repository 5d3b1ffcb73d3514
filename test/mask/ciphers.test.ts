// The portable ciphers against Node's. vectors.test.ts runs them in workerd.
import fc from "fast-check";
import { expect, test } from "vitest";
import * as native from "../../src/mask/ciphers.ts";
import * as portable from "../../src/mask/portable-ciphers.ts";
import { hex } from "../support/mask-keys.ts";

const anyBytes = (length) => fc.uint8Array({ minLength: length, maxLength: length });
const anyKey = fc.oneof(...[16, 24, 32].map(anyBytes));

test.each(["encrypt", "decrypt"])("both %s a block alike, on every call of one cipher", (direction) => {
  fc.assert(
    fc.property(anyKey, fc.array(anyBytes(16), { minLength: 2 }), (key, blocks) => {
      const outputsOf = ({ aes }) => blocks.map(aes(direction, key)).map(hex);
      expect(outputsOf(portable)).toEqual(outputsOf(native));
    }),
  );
});

test("both derive the same key", () => {
  fc.assert(
    fc.property(anyKey, fc.string(), (key, info) => {
      expect(hex(portable.hkdf(key, info))).toBe(hex(native.hkdf(key, info)));
    }),
  );
});
