// xid, which graupel reads and does not make.
import { showTime } from "../core/show.ts";
import { cutBits, type FormattedId } from "./fields.ts";
import { notAnId } from "./syntax.ts";

/** Takes 20 digits of lower-case base32hex: 96 bits, and 4 of padding. */
export function inspectXid(id: string): FormattedId {
  const padded = [...id].reduce((value, digit) => (value << 5n) | BigInt(Number.parseInt(digit, 32)), 0n);
  if (padded % 16n !== 0n) throw notAnId("valid xid", id, `its last character is not "0" or "g"`);
  const bits = cutBits(padded >> 4n, { time: 32, machine: 24, pid: 16, counter: 24 });
  return { kind: "xid", id, time: showTime(Number(bits.fields.time) * 1000), ...bits };
}
