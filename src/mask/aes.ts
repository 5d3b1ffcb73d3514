// AES of FIPS 197, on one block. It is written out because WebCrypto, which is all that an edge runtime has, is async.
// A word is one column of the state, with row 0 in its high byte. The only table is the 256-byte S-box, which shows
// less in the processor's cache than the usual 4 kB of tables, but is not constant-time either.
import { type Words128, wordsOfBytes } from "../formats/words.ts";

export const BLOCK_BYTES = 16;

export type BlockCipher = (block: Readonly<Words128>) => Words128;

/** Assumes a key of 16, 24 or 32 bytes. The words that it returns are signed. */
export function aes(key: Uint8Array): { encrypt: BlockCipher; decrypt: BlockCipher } {
  const roundKeys = expandKey(key);
  const last = roundKeys.length - 4;
  const k = (at: number) => roundKeys[at] as number;
  return {
    encrypt(block) {
      let [a, b, c, d] = block;
      for (let at = 0; at < last; at += 4) {
        const [e, f, g, h] = [a ^ k(at), b ^ k(at + 1), c ^ k(at + 2), d ^ k(at + 3)];
        [a, b, c, d] = [sub(BOX, e, f, g, h), sub(BOX, f, g, h, e), sub(BOX, g, h, e, f), sub(BOX, h, e, f, g)];
        if (at + 4 < last) [a, b, c, d] = [mix(a), mix(b), mix(c), mix(d)];
      }
      return [a ^ k(last), b ^ k(last + 1), c ^ k(last + 2), d ^ k(last + 3)];
    },
    decrypt(block) {
      let [a, b, c, d] = block;
      for (let at = last; at > 0; at -= 4) {
        let [e, f, g, h] = [a ^ k(at), b ^ k(at + 1), c ^ k(at + 2), d ^ k(at + 3)];
        if (at < last) [e, f, g, h] = [unmix(e), unmix(f), unmix(g), unmix(h)];
        [a, b, c, d] = [sub(UNBOX, e, h, g, f), sub(UNBOX, f, e, h, g), sub(UNBOX, g, f, e, h), sub(UNBOX, h, g, f, e)];
      }
      return [a ^ k(0), b ^ k(1), c ^ k(2), d ^ k(3)];
    },
  };
}

function expandKey(key: Uint8Array): Int32Array {
  const count = key.length / 4;
  const words = wordsOfBytes("key", key, count);
  for (let at = count, constant = 1; at < 4 * (count + 7); at++) {
    let word = words[at - 1] as number;
    if (at % count === 0 || (count === 8 && at % 4 === 0)) word = sub(BOX, word, word, word, word);
    if (at % count === 0) [word, constant] = [rotate(word, 8) ^ (constant << 24), double(constant)];
    words.push(word ^ (words[at - count] as number));
  }
  return Int32Array.from(words);
}

/** SubBytes and ShiftRows: the column that takes its rows from `a`, `b`, `c` and `d` in turn. */
function sub(box: Uint8Array, a: number, b: number, c: number, d: number): number {
  const high = ((box[a >>> 24] as number) << 8) | (box[(b >> 16) & 0xff] as number);
  return (high << 16) | ((box[(c >> 8) & 0xff] as number) << 8) | (box[d & 0xff] as number);
}

/** MixColumns. */
function mix(column: number): number {
  const pairs = column ^ rotate(column, 8);
  return double(pairs) ^ rotate(column, 8) ^ rotate(pairs, 16);
}

/** InvMixColumns, whose polynomial is that of MixColumns times 4x² + 5. */
function unmix(column: number): number {
  return mix(column ^ double(double(column ^ rotate(column, 16))));
}

/** Each byte times 2 in GF(2^8). */
function double(word: number): number {
  return ((word & 0x7f7f7f7f) << 1) ^ (((word >>> 7) & 0x01010101) * 0x1b);
}

export function rotate(word: number, leftBits: number): number {
  return (word << leftBits) | (word >>> (32 - leftBits));
}

/** Each byte's inverse in GF(2^8), under the affine map. The powers of 3 are all the bytes but 0, and 3^255 is 1. */
function sBox(): Uint8Array {
  const powers: number[] = [];
  for (let power = 1; powers.length <= 255; power ^= double(power)) powers.push(power);
  return Uint8Array.from({ length: 256 }, (_, byte) => {
    const twice = byte === 0 ? 0 : (powers[255 - powers.indexOf(byte)] as number) * 0x101;
    return twice ^ (twice >> 4) ^ (twice >> 5) ^ (twice >> 6) ^ (twice >> 7) ^ 0x63;
  });
}

const BOX = /* @__PURE__ */ sBox();
const UNBOX = /* @__PURE__ */ BOX.map((_, byte) => BOX.indexOf(byte));
