// Times one subject in one direction. Arguments: mask|noble|aes|tokens, then hide|reveal.
import { createCipheriv } from "node:crypto";
import { FF1 } from "@noble/ciphers/ff1.js";
import { createMask, createTokens } from "graupel/mask";
import { answer, timeCalls } from "../timing.ts";

const [subject, direction] = process.argv.slice(2);
const key = Uint8Array.from({ length: 32 }, (_, n) => n);
const ids = Array.from({ length: 256 }, (_, n) => 512389598412804096n + BigInt(n) * 4194305n);

function measure<In, Out>(inputs: In[], call: (input: In) => Out, read: (output: Out) => unknown, calls: number): void {
  let n = 0;
  const timing = timeCalls(() => call(inputs[n++ & 255] as In), { calls });
  answer({ ...timing, outputs: inputs.map((input) => read(call(input))).join() });
}

if (subject === "noble") {
  // It works on arrays of bits. Converting to and from them is left out of its time.
  const { encrypt, decrypt } = FF1(2, key);
  const inputs = ids.map((id) => Array.from(id.toString(2).padStart(63, "0"), Number));
  measure(inputs, direction === "hide" ? encrypt : decrypt, (bits) => BigInt(`0b${bits.join("")}`), 8);
} else if (subject === "mask") {
  const { hide, reveal } = createMask({ key });
  measure(ids, direction === "hide" ? hide : reveal, String, 80);
} else if (subject === "aes") {
  // Each of FF1's ten rounds needs the result of the one before, and so a call of its own.
  const cipher = createCipheriv("aes-256-ecb", key, null);
  const rounds = (block: Uint8Array, left = 10): Uint8Array => (left ? rounds(cipher.update(block), left - 1) : block);
  measure(Array(256).fill(key.subarray(16)), rounds, String, 80);
} else {
  const { encode, decode } = createTokens({ prefix: "order", key });
  if (direction === "hide") measure(ids, encode, String, 80);
  else measure(ids.map(encode), decode, String, 80);
}
