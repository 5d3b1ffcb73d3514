// IDs in decimal, without converting a `bigint` for each.
import { type Cursor, highWordOf, lowWordOf, toBigint } from "./cursor.ts";

const MAX_DIGITS = 19;
const TAIL_COUNT = 1000;

/** Writes the ID that ends in these three digits. */
type Template = (tail: number) => string;

/**
 * Converts a `bigint` once in a thousand IDs: the rest differ from it only in their last three digits, the tail.
 * It goes by an ID's own bits, so nothing that happens to a cursor can make it stale.
 */
export class DecimalWriter {
  // These describe the ID that was last converted.
  #text = "";
  #highWord = 0;
  #lowWord = 0;
  #tail = 0;
  /** How many IDs, from that one on, share its high word and all its digits but the tail. */
  #span = 0;
  /** Made for the second ID of a thousand, since at low rates there is none. */
  #template: Template | undefined;

  write(cursor: Cursor, sequence: number): string {
    const ahead = (lowWordOf(cursor, sequence) - this.#lowWord) | 0;
    if (ahead < 0 || ahead >= this.#span || highWordOf(cursor, sequence) !== this.#highWord) {
      return this.#convert(cursor, sequence);
    }
    this.#template ??= templateOf(this.#text);
    return this.#template(this.#tail + ahead);
  }

  #convert(cursor: Cursor, sequence: number): string {
    const text = toBigint(cursor, sequence).toString();
    // A template would pad an ID that is all tail.
    if (text.length <= 3) return text;
    this.#text = text;
    this.#highWord = highWordOf(cursor, sequence);
    this.#lowWord = lowWordOf(cursor, sequence);
    this.#tail = Number(text.slice(-3));
    this.#span = Math.min(TAIL_COUNT - this.#tail, 2 ** 32 - (this.#lowWord >>> 0)) | 0;
    this.#template = undefined;
    return text;
  }
}

/**
 * Adding a tail to the other digits would leave a string in two pieces, and whoever reads it would pay more to join
 * them than this costs. The arguments are written out because spreading them takes twice as long.
 */
function templateOf(text: string): Template {
  const padded = text.padStart(MAX_DIGITS, "0");
  const at = (place: number) => padded.charCodeAt(place);
  // Not `const`, which a closure checks for being initialized at each use.
  var padding = MAX_DIGITS - text.length;
  var [a, b, c, d, e, f, g, h] = [at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7)];
  var [i, j, k, l, m, n, o, p] = [at(8), at(9), at(10), at(11), at(12), at(13), at(14), at(15)];
  return (tail) => {
    const hundreds = (tail / 100) | 0;
    const tens = (tail / 10) | 0;
    // 0x30 is the code of "0".
    const x = 0x30 | hundreds;
    const y = 0x30 | (tens - 10 * hundreds);
    const z = 0x30 | (tail - 10 * tens);
    if (padding === 0) return String.fromCharCode(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, x, y, z);
    const eighteenDigits = String.fromCharCode(b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, x, y, z);
    return padding === 1 ? eighteenDigits : eighteenDigits.slice(padding - 1);
  };
}
