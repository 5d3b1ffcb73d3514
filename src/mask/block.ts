import type { Words128 } from "../formats/words.ts";
import { aes } from "./ciphers.ts";

export const BLOCK_BYTES = 16;

/** AES on one block of four big-endian words. The words that it returns are signed. */
export function blockCipher(direction: "encrypt" | "decrypt", key: Uint8Array): (block: Words128) => Words128 {
  const cipher = aes(direction, key);
  // One buffer for every call: making one costs more than the cipher does.
  const bytes = new Uint8Array(BLOCK_BYTES);
  const view = new DataView(bytes.buffer);
  return (block) => {
    for (let at = 0; at < 4; at++) view.setInt32(4 * at, block[at] as number);
    bytes.set(cipher(bytes));
    return [view.getInt32(0), view.getInt32(4), view.getInt32(8), view.getInt32(12)];
  };
}
