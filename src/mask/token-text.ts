// A token as text: the prefix, "_", then its payload and a checksum in base 32. No key is involved here.
import { invalid } from "../core/check.ts";
import { CROCKFORD_ALPHABET } from "../core/crockford.ts";
import { show } from "../core/show.ts";
import type { Words128 } from "../formats/words.ts";
import { Fault } from "../layout/fault.ts";

export interface Payload {
  /** 16 bits. */
  readonly keyId: number;
  readonly block: Words128;
}

const BODY_CHARACTERS = 32;
const ALPHABET = CROCKFORD_ALPHABET.toLowerCase();
const BODY = new RegExp(`^[${ALPHABET}]{${BODY_CHARACTERS}}$`);

export function checkPrefix(prefix: unknown): void {
  if (typeof prefix === "string" && /^[a-z](?:[a-z0-9_]{0,30}[a-z0-9])?$/.test(prefix)) return;
  throw invalid("prefix", prefix, `1 to 32 of a-z, 0-9 and "_", starting with a letter and not ending with "_"`);
}

export function writeToken(prefix: string, { keyId, block }: Payload): string {
  const halves = [keyId];
  for (const word of block) halves.push(word >>> 16, word & 0xffff);
  halves.push(checksum(prefix, halves));
  return `${prefix}_${String.fromCharCode(...regroup(halves, 16, 5).map((digit) => ALPHABET.charCodeAt(digit)))}`;
}

/** The payload of a token that was copied faithfully. Each payload has one spelling. */
export function readToken(prefix: string, token: unknown): Payload | Fault {
  const body = bodyOf(prefix, token);
  if (body instanceof Fault) return body;
  if (!BODY.test(body)) {
    return notAToken(token, `after "${prefix}_" come ${BODY_CHARACTERS} of 0-9 and a-z without i, l, o and u`);
  }
  const digits = body.split("").map((character) => ALPHABET.indexOf(character));
  const halves = regroup(digits, 5, 16);
  if (halves.pop() !== checksum(prefix, halves)) {
    return notAToken(token, "its checksum is wrong, so it was mistyped or altered");
  }
  const word = (at: number) => ((halves[at] as number) << 16) | (halves[at + 1] as number);
  return { keyId: halves[0] as number, block: [word(1), word(3), word(5), word(7)] };
}

/** Whether the text is a token of any prefix. */
export function isToken(text: string): boolean {
  return !(readToken(text.slice(0, text.lastIndexOf("_")), text) instanceof Fault);
}

/** What follows the prefix and its "_". */
export function bodyOf(prefix: string, token: unknown): string | Fault {
  if (typeof token === "string" && token.startsWith(`${prefix}_`)) return token.slice(prefix.length + 1);
  return notAToken(token, `it must start with "${prefix}_"`);
}

export function notAToken(token: unknown, reason: string): Fault {
  return new Fault("INVALID_TOKEN", `${show(token)} is not a valid token: ${reason}.`);
}

/** CRC-16/CCITT-FALSE. It catches every error within 16 adjacent bits: any one wrong character, or two swapped. */
function checksum(prefix: string, halves: readonly number[]): number {
  let crc = 0xffff;
  for (const character of `${prefix}_`) crc = divide(crc ^ (character.charCodeAt(0) << 8), 8);
  for (const half of halves) crc = divide(crc ^ half, 16);
  return crc;
}

/** So many steps of the long division. A branch on random bits would be mispredicted. */
function divide(remainder: number, steps: number): number {
  let rest = remainder;
  for (let step = 0; step < steps; step++) rest = (rest << 1) ^ ((rest >> 15) * 0x11021);
  return rest;
}

/** The same bits, most significant first, in groups of another size. Assumes that they divide evenly. */
function regroup(groups: readonly number[], fromBits: number, toBits: number): number[] {
  const result: number[] = [];
  let [pending, pendingBits] = [0, 0];
  for (const group of groups) {
    pending = (pending << fromBits) | group;
    for (pendingBits += fromBits; pendingBits >= toBits; pendingBits -= toBits) {
      result.push((pending >> (pendingBits - toBits)) & ((1 << toBits) - 1));
    }
  }
  return result;
}
