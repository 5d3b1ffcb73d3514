// HKDF of RFC 5869, on the SHA-256 of FIPS 180-4, whose one-letter names these are. It runs once for each key and prefix.
import { bytesOfWords, wordsOfBytes } from "../formats/words.ts";
import { rotate } from "./aes.ts";

const CHUNK_BYTES = 64;

type State = [number, number, number, number, number, number, number, number];

/** The first 32 bytes, with no salt. */
export function hkdf(key: Uint8Array, info: string): Uint8Array {
  return hmac(hmac(new Uint8Array(), key), new TextEncoder().encode(`${info}\x01`));
}

/** Assumes a key that fits one chunk. */
function hmac(key: Uint8Array, message: Uint8Array): Uint8Array {
  const padded = (pad: number) => Array.from({ length: CHUNK_BYTES }, (_, at) => (key[at] ?? 0) ^ pad);
  return sha256([...padded(0x5c), ...sha256([...padded(0x36), ...message])]);
}

function sha256(message: readonly number[]): Uint8Array {
  const padded = new Uint8Array(CHUNK_BYTES * Math.ceil((message.length + 9) / CHUNK_BYTES));
  padded.set([...message, 0x80]);
  padded.set(bytesOfWords([message.length * 8]), padded.length - 4);
  const words = wordsOfBytes("message", padded, padded.length / 4);
  let state = INITIAL_STATE as State;
  while (words.length > 0) state = compress(state, words.splice(0, CHUNK_BYTES / 4));
  return bytesOfWords(state);
}

function compress(state: State, w: number[]): State {
  const right = (word: number, bits: number) => rotate(word, 32 - bits);
  for (let t = 16; t < 64; t++) {
    const [x, y] = [w[t - 15] as number, w[t - 2] as number];
    const sigmas = (right(x, 7) ^ right(x, 18) ^ (x >>> 3)) + (right(y, 17) ^ right(y, 19) ^ (y >>> 10));
    w.push((sigmas + (w[t - 7] as number) + (w[t - 16] as number)) | 0);
  }
  const mixed = K.reduce(([a, b, c, d, e, f, g, h], k, t): State => {
    const t1 = h + (right(e, 6) ^ right(e, 11) ^ right(e, 25)) + ((e & f) ^ (~e & g)) + k + (w[t] as number);
    const t2 = (right(a, 2) ^ right(a, 13) ^ right(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    return [(t1 + t2) | 0, a, b, c, (d + t1) | 0, e, f, g];
  }, state);
  return state.map((word, at) => (word + (mixed[at] as number)) | 0) as State;
}

/** The first 32 bits of the fraction of each prime's root. All are over 1,000 ulps from where those bits would change. */
function rootsOfPrimes(count: number, root: (prime: number) => number): number[] {
  const primes: number[] = [];
  for (let n = 2; primes.length < count; n++) if (primes.every((prime) => n % prime !== 0)) primes.push(n);
  return primes.map((prime) => (root(prime) * 2 ** 32) | 0);
}

const INITIAL_STATE = /* @__PURE__ */ rootsOfPrimes(8, Math.sqrt);
const K = /* @__PURE__ */ rootsOfPrimes(64, Math.cbrt);
