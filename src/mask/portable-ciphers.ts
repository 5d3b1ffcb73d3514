// The twin of ciphers.ts for browsers and edge runtimes, whose own WebCrypto is async.
import { ecb } from "@noble/ciphers/aes.js";
import { hkdf as derive } from "@noble/hashes/hkdf.js";
import { sha256 } from "@noble/hashes/sha2.js";
import type * as ciphers from "./ciphers.ts";

/** The library lets each of its ciphers encrypt only once. */
export const aes: typeof ciphers.aes = (direction, key) => (block) =>
  ecb(key, { disablePadding: true })[direction](block);

export const hkdf: typeof ciphers.hkdf = (key, info) =>
  derive(sha256, key, undefined, new TextEncoder().encode(info), 32);
