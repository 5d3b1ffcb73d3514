// The primitives of Node, Bun and Deno. In the package, other runtimes get portable-ciphers.ts in place of this file.
import { createCipheriv, createDecipheriv, hkdfSync } from "node:crypto";

/** AES on one block. ECB with no padding keeps no state, so one context serves every call. */
export function aes(direction: "encrypt" | "decrypt", key: Uint8Array): (block: Uint8Array) => Uint8Array {
  const create = direction === "encrypt" ? createCipheriv : createDecipheriv;
  const context = create(`aes-${key.length * 8}-ecb`, key, new Uint8Array());
  context.setAutoPadding(false);
  return (block) => context.update(block);
}

/** 32 bytes of HKDF-SHA-256, with no salt. */
export function hkdf(key: Uint8Array, info: string): Uint8Array {
  return new Uint8Array(hkdfSync("sha256", key, "", info, 32));
}
