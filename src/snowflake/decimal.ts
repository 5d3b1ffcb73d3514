// IDs in decimal, without converting a `bigint` for each.
import { type Cursor, highWordOf, lowWordOf, toBigint } from "./cursor.ts";

const MAX_DIGITS = 19;
const TAIL_COUNT = 1000;
const ZERO = 48;

/** Writes the ID that ends in these three digits. */
type Template = (tail: number) => string;

/**
 * Converts a `bigint` once in a thousand IDs: the rest differ from it only in their last three digits, the tail.
 * It goes by an ID's own bits, so nothing that happens to a cursor can make it stale.
 */
export class DecimalWriter {
  /** The ID that was last converted. */
  #text = "";
  #highWord = -1;
  /** Its unsigned low word, less its tail. */
  #tailOrigin = 0;
  /** Made for the second ID of a thousand, since at low rates there is none. */
  #template: Template | undefined;

  write(cursor: Cursor, sequence: number): string {
    const tail = (lowWordOf(cursor, sequence) >>> 0) - this.#tailOrigin;
    if (tail < 0 || tail >= TAIL_COUNT || highWordOf(cursor, sequence) !== this.#highWord) {
      return this.#convert(cursor, sequence);
    }
    this.#template ??= templateOf(this.#text);
    return this.#template(tail | 0);
  }

  #convert(cursor: Cursor, sequence: number): string {
    const text = toBigint(cursor, sequence).toString();
    // A template would pad an ID that is all tail.
    if (text.length <= 3) return text;
    this.#text = text;
    this.#highWord = highWordOf(cursor, sequence);
    this.#tailOrigin = (lowWordOf(cursor, sequence) >>> 0) - Number(text.slice(-3));
    this.#template = undefined;
    return text;
  }
}

/**
 * Adding a tail to the other digits would leave a string in two pieces, and whoever reads it would pay more to join
 * them than this costs. The arguments are written out because spreading them takes twice as long.
 */
function templateOf(text: string): Template {
  const padding = MAX_DIGITS - text.length;
  const at = (place: number) => (place < padding ? ZERO : text.charCodeAt(place - padding));
  const [a, b, c, d, e, f, g, h] = [at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7)];
  const [i, j, k, l, m, n, o, p] = [at(8), at(9), at(10), at(11), at(12), at(13), at(14), at(15)];
  return (tail) => {
    const x = ZERO + ((tail / 100) | 0);
    const y = ZERO + (((tail / 10) | 0) % 10);
    const z = ZERO + (tail % 10);
    if (padding === 0) return String.fromCharCode(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, x, y, z);
    const eighteenDigits = String.fromCharCode(b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, x, y, z);
    return padding === 1 ? eighteenDigits : eighteenDigits.slice(padding - 1);
  };
}
