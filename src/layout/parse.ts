import { GraupelError } from "../core/errors.ts";
import { show } from "../core/show.ts";

/** An ID as it arrives: a `bigint`, its decimal digits, or a number if that is below 2^53 and so exact. */
export type IdInput = bigint | string | number;

/** @throws `INVALID_ID` */
export function parseId(id: unknown, bits: number): bigint {
  const value = toBigint(id);
  if (BigInt.asUintN(bits, value) === value) return value;
  throw notAnId(id, `IDs of this layout run from 0 to ${2n ** BigInt(bits) - 1n}`);
}

/** Whether the text is a whole number as a float prints: `175928847299117063.0` or `1.75929E+17`. */
export function isFloatText(text: string): boolean {
  return /^(?:\d{1,20}[.,]0{1,20}|\d(?:[.,]\d{1,20})?e\+?0?[12]\d)$/i.test(text);
}

function toBigint(id: unknown): bigint {
  if (typeof id === "bigint") return id;
  if (typeof id === "string") {
    if (/^(?:0|[1-9]\d{0,19})$/.test(id)) return BigInt(id);
    if (isFloatText(id)) {
      const loss = /e/i.test(id) ? "its digits are already lost" : "any digits past the 15th may be wrong";
      throw notAnId(id, `it went through a floating-point number, as in a spreadsheet, and ${loss}. Export it as text`);
    }
    throw notAnId(id, "an ID is 1 to 20 decimal digits, with no sign, space or leading zero");
  }
  if (Number.isSafeInteger(id)) return BigInt(id as number);
  if (Number.isInteger(id)) {
    throw notAnId(id, "a number holds 53 bits, so its digits are already lost. Carry it as a string or a bigint");
  }
  throw notAnId(id, "an ID is a bigint or a string of decimal digits");
}

export function notAnId(id: unknown, reason: string): GraupelError {
  return new GraupelError("INVALID_ID", `${show(id)} is not an ID: ${reason}.`);
}
