// FF1 of NIST SP 800-38G, at radix 2, for up to 64 bits. One-letter names are the standard's.
import { bytesOfWords, type Words128, wordsOfBytes } from "../formats/words.ts";
import { BLOCK_BYTES, blockCipher } from "./block.ts";

/** Revision 1 of the standard demands a domain of a million values: smaller ones give way to known attacks. */
export const MIN_BITS = 20;
export const MAX_BITS = 64;

const ROUNDS = 10;

/** Both directions assume a value from 0 to 2^bits - 1. */
export interface Permutation {
  encrypt(value: bigint): bigint;
  decrypt(value: bigint): bigint;
}

export function ff1(key: Uint8Array, tweak: Uint8Array, bits: number): Permutation {
  const u = Math.floor(bits / 2);
  const v = bits - u;
  const y = roundFunction(key, tweak, u, v);
  const shift = BigInt(v);
  const high = (value: bigint) => Number(value >> shift);
  const low = (value: bigint) => Number(BigInt.asUintN(v, value));
  const join = (a: number, b: number) => (BigInt(a) << shift) | BigInt(b);
  // A half has 32 bits at most, so `&` takes the modulus, of a negative difference too.
  const [uMask, vMask] = [2 ** u - 1, 2 ** v - 1];

  // Two rounds a turn, which brings each half back to its own side.
  return {
    encrypt(value) {
      let [a, b] = [high(value), low(value)];
      for (let i = 0; i < ROUNDS; i += 2) {
        a = ((a + y(i, b)) & uMask) >>> 0;
        b = ((b + y(i + 1, a)) & vMask) >>> 0;
      }
      return join(a, b);
    },
    decrypt(value) {
      let [a, b] = [high(value), low(value)];
      for (let i = ROUNDS - 2; i >= 0; i -= 2) {
        b = ((b - y(i + 1, a)) & vMask) >>> 0;
        a = ((a - y(i, b)) & uMask) >>> 0;
      }
      return join(a, b);
    },
  };
}

/**
 * The low 32 bits of round i's y, which is the first 8 bytes of the CBC-MAC of P ‖ tweak ‖ padding ‖ i ‖ half.
 * Only the last block differs between calls, so the rest is chained once and a round costs one AES block.
 */
function roundFunction(key: Uint8Array, tweak: Uint8Array, u: number, v: number): (i: number, half: number) => number {
  const encrypt = blockCipher("encrypt", key);
  const halfBytes = Math.ceil(v / 8);
  const message = new Uint8Array(BLOCK_BYTES * (1 + Math.ceil((tweak.length + 1 + halfBytes) / BLOCK_BYTES)));
  message.set([1, 2, 1, 0, 0, 2, ROUNDS, u, ...bytesOfWords([u + v, tweak.length]), ...tweak]);

  const words = wordsOfBytes("message", message, message.length / 4);
  let block = words.splice(0, 4) as Words128;
  while (words.length > 0) block = encrypt(block).map((word) => word ^ (words.shift() as number)) as Words128;

  const [first, second, third, fourth] = block;
  // i is the byte above the half: in the third word when the half fills the fourth.
  const [thirdStep, fourthStep] = halfBytes === 4 ? [1, 0] : [0, 2 ** (8 * halfBytes)];
  return (i, half) => encrypt([first, second, third ^ (i * thirdStep), fourth ^ (i * fourthStep) ^ half])[1];
}
