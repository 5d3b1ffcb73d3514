import type { GraupelError } from "../core/errors.ts";
import { show } from "../core/show.ts";
import { Fault, orThrow } from "./fault.ts";

/** A 64-bit integer in two halves: the `Long` of MongoDB or of gRPC, or Neo4j's `Integer`. */
interface Long {
  readonly low: number;
  readonly high: number;
  isNegative(): boolean;
}

/** An ID as it arrives: a `bigint`, its decimal digits, a driver's `Long`, or a number if that is below 2^53 and so exact. */
export type IdInput = bigint | string | number | Long;

const ZERO = 48;

/** The highest ID of each width from 0 to 64 bits, and its digits. */
const HIGHEST = /* @__PURE__ */ Array.from({ length: 65 }, (_, bits) => (1n << BigInt(bits)) - 1n);
const HIGHEST_DIGITS = /* @__PURE__ */ HIGHEST.map(String);

/** @throws `INVALID_ID` */
export function parseId(id: unknown, bits: number): bigint {
  return orThrow(readId(id, bits));
}

export function readId(id: unknown, bits: number): bigint | Fault {
  const value = typeof id === "bigint" ? id : toBigint(id);
  if (typeof value !== "bigint" || (value >= 0n && value <= (HIGHEST[bits] as bigint))) return value;
  return idFault(id, `IDs of this layout run from 0 to ${HIGHEST_DIGITS[bits]}`);
}

/** Two IDs in text are compared as text, since a sort would otherwise convert each one many times. @throws `INVALID_ID` */
export function compareIds(a: unknown, b: unknown, bits: number): -1 | 0 | 1 {
  if (typeof a === "string" && typeof b === "string" && isDecimal(a) && isDecimal(b)) {
    const order = compareDigits(a, b);
    if (compareDigits(order < 0 ? b : a, HIGHEST_DIGITS[bits] as string) <= 0) return order;
  }
  const [first, second] = [parseId(a, bits), parseId(b, bits)];
  return first < second ? -1 : first === second ? 0 : 1;
}

/** 1 to 20 digits, with no leading zero. A loop is faster here than a pattern. */
function isDecimal(text: string): boolean {
  const { length } = text;
  if (length === 0 || length > 20 || (length > 1 && text.charCodeAt(0) === ZERO)) return false;
  for (let at = 0; at < length; at++) if ((text.charCodeAt(at) - ZERO) >>> 0 > 9) return false;
  return true;
}

function compareDigits(a: string, b: string): -1 | 0 | 1 {
  let difference = a.length - b.length;
  for (let at = 0; difference === 0 && at < a.length; at++) difference = a.charCodeAt(at) - b.charCodeAt(at);
  return Math.sign(difference) as -1 | 0 | 1;
}

/** Whether the text is a whole number as a float prints: `175928847299117063.0` or `1.75929E+17`. */
export function isFloatText(text: string): boolean {
  return /^(?:\d{1,20}[.,]0{1,20}|\d(?:[.,]\d{1,20})?e\+?0?[12]\d)$/i.test(text);
}

/** Its `toString` gives all its digits. */
export function isLong(value: unknown): value is Long {
  const { low, high, isNegative } = (typeof value === "object" ? (value ?? {}) : {}) as Partial<Long>;
  return typeof low === "number" && typeof high === "number" && typeof isNegative === "function";
}

function toBigint(id: unknown): bigint | Fault {
  if (typeof id === "string") {
    if (isDecimal(id)) return BigInt(id);
    if (isFloatText(id)) {
      const loss = /e/i.test(id) ? "its digits are already lost" : "any digits past the 15th may be wrong";
      return idFault(
        id,
        `it went through a floating-point number, as in a spreadsheet, and ${loss}. Export it as text`,
      );
    }
    return idFault(id, "an ID is 1 to 20 decimal digits, with no sign, space or leading zero");
  }
  if (Number.isSafeInteger(id)) return BigInt(id as number);
  if (isLong(id)) return toBigint(`${id}`);
  if (Number.isInteger(id)) {
    return idFault(id, "a number holds 53 bits, so its digits are already lost. Carry it as a string or a bigint");
  }
  return idFault(id, "an ID is a bigint or a string of decimal digits");
}

function idFault(id: unknown, reason: string): Fault {
  return new Fault("INVALID_ID", `${show(id)} is not an ID: ${reason}.`);
}

export function notAnId(id: unknown, reason: string): GraupelError {
  return idFault(id, reason).toError();
}
