// MongoDB's ObjectId, which graupel reads and does not make.
import { cutBits, type FormattedId } from "./fields.ts";
import { wordsOfDigits } from "./words.ts";

const WIDTHS = Object.freeze({ time: 32, random: 40, counter: 24 });

/** Takes 24 hexadecimal digits. */
export function inspectObjectId(text: string): FormattedId {
  const id = text.toLowerCase();
  const bits = cutBits(wordsOfDigits(id, "0123456789abcdef", 3), WIDTHS);
  return { kind: "objectid", id, time: new Date(Number(bits.fields.time) * 1000).toISOString(), ...bits };
}
