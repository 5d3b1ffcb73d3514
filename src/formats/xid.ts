// xid, which graupel reads and does not make.
import { cutBits, type FormattedId } from "./fields.ts";
import { notAnId } from "./syntax.ts";
import { wordsOfDigits } from "./words.ts";

const WIDTHS = Object.freeze({ time: 32, machine: 24, pid: 16, counter: 24 });

/** Takes 20 digits of lower-case base32hex: 96 bits, and 4 of padding. */
export function inspectXid(id: string): FormattedId {
  if (!/[0g]$/.test(id)) throw notAnId("valid xid", id, `its last character is not "0" or "g"`);
  const words = wordsOfDigits(id, "0123456789abcdefghijklmnopqrstuv", 4);
  const bits = cutBits(words, WIDTHS, 4 * 32 - 20 * 5);
  return { kind: "xid", id, time: new Date(Number(bits.fields.time) * 1000).toISOString(), ...bits };
}
