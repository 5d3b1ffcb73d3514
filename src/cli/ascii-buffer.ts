const SPACE = 32;
const QUOTE = 34;
const ZERO = 48;
const INITIAL_BYTES = 65_536;
const BILLION = 1e9;

/** Output that is built from many short pieces. Joining them as strings takes several times as long. */
export class AsciiBuffer {
  #bytes = Buffer.allocUnsafe(INITIAL_BYTES);
  #length = 0;

  /** Assumes that the text is ASCII. Spaces follow it, up to `width`. */
  text(text: string, width = 0): this {
    const { length } = text;
    const start = this.#extend(Math.max(length, width));
    const bytes = this.#bytes;
    for (let at = 0; at < length; at++) bytes[start + at] = text.charCodeAt(at);
    for (let at = length; at < width; at++) bytes[start + at] = SPACE;
    return this;
  }

  /** One byte, then ASCII text in double quotes. */
  quoted(lead: number, text: string): this {
    const { length } = text;
    const start = this.#extend(length + 3) + 2;
    const bytes = this.#bytes;
    bytes[start - 2] = lead;
    bytes[start - 1] = QUOTE;
    for (let at = 0; at < length; at++) bytes[start + at] = text.charCodeAt(at);
    bytes[start + length] = QUOTE;
    return this;
  }

  bytes(bytes: Uint8Array): this {
    const start = this.#extend(bytes.length);
    this.#bytes.set(bytes, start);
    return this;
  }

  /** Adds one byte, at less cost than `text`. */
  byte(byte: number): this {
    const start = this.#extend(1);
    this.#bytes[start] = byte;
    return this;
  }

  /** Assumes a whole number from 0 to 2^53. */
  integer(value: number): this {
    if (value >= BILLION) {
      const low = value % BILLION;
      return this.integer((value - low) / BILLION).#digits(low, 9);
    }
    let count = 1;
    for (let bound = 10; bound <= value; bound *= 10) count++;
    return this.#digits(value, count);
  }

  /** A copy of what was added, after which the buffer is empty. */
  take(): Buffer {
    const taken = Buffer.from(this.#bytes.subarray(0, this.#length));
    this.#length = 0;
    return taken;
  }

  #digits(value: number, count: number): this {
    const start = this.#extend(count);
    const bytes = this.#bytes;
    for (let at = count - 1, rest = value | 0; at >= 0; at--, rest = (rest / 10) | 0) {
      bytes[start + at] = ZERO + (rest % 10);
    }
    return this;
  }

  /** Returns where the added bytes start. It may replace `#bytes`. */
  #extend(count: number): number {
    const start = this.#length;
    this.#length += count;
    if (this.#length > this.#bytes.length) this.#bytes = Buffer.concat([this.#bytes], 2 * this.#length);
    return start;
  }
}
