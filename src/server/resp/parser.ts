// Reads commands of the Redis protocol. Bytes are held as Latin-1 text, one character each, which V8 slices for free.
import { GraupelError } from "../../core/errors.ts";
import { MAX_MESSAGE_BYTES } from "../limits.ts";

const MAX_WORDS = 256;
/** A length has no more digits than this, so that a run of zeros cannot go on for ever. */
const MAX_DIGITS = 10;
const NEED_MORE = -1;

const CR = 13;
const LF = 10;
const ASTERISK = 42;
const DOLLAR = 36;
const ZERO = 48;

function broken(reason: string): GraupelError {
  return new GraupelError("INVALID_ARGUMENT", `Protocol error: ${reason}.`);
}

function tooLarge(): GraupelError {
  const message = `Protocol error: a command may have at most ${MAX_WORDS} words and ${MAX_MESSAGE_BYTES} bytes.`;
  return new GraupelError("LIMIT_EXCEEDED", message);
}

/** Gives the same commands, and the same error, however its input is split. */
export class Parser {
  #text = "";
  /** Where the first unread command starts. */
  #start = 0;
  /** How far into that command the reading has got. */
  #at = 0;

  push(text: string): void {
    this.#text = this.#start === this.#text.length ? text : this.#text.slice(this.#start) + text;
    this.#start = 0;
  }

  get unreadBytes(): number {
    return this.#text.length - this.#start;
  }

  /**
   * The words of the next command (none, for an empty line), or `undefined` until all of it has come.
   * @throws if the bytes are no command. Nothing after them can be read.
   */
  next(): string[] | undefined {
    if (this.#start === this.#text.length) return undefined;
    const words = this.#text.charCodeAt(this.#start) === ASTERISK ? this.#array() : this.#inline();
    if (words !== undefined) this.#start = this.#at;
    return words;
  }

  /** `*2\r\n$4\r\nNEXT\r\n$2\r\n10\r\n`, as clients send it. */
  #array(): string[] | undefined {
    const text = this.#text;
    this.#at = this.#start;
    const count = this.#length(ASTERISK);
    if (count === NEED_MORE) return undefined;
    if (count > MAX_WORDS) throw tooLarge();

    const words = new Array<string>(count);
    for (let index = 0; index < count; index++) {
      const length = this.#length(DOLLAR);
      if (length === NEED_MORE) return undefined;
      const end = this.#at + length;
      if (end + 2 - this.#start > MAX_MESSAGE_BYTES) throw tooLarge();
      if (end + 2 > text.length) return undefined;
      if (text.charCodeAt(end) !== CR || text.charCodeAt(end + 1) !== LF) throw broken("a word outruns its length");
      words[index] = text.slice(this.#at, end);
      this.#at = end + 2;
    }
    return words;
  }

  /** A marker, digits and a line end. */
  #length(marker: number): number {
    const text = this.#text;
    if (this.#at === text.length) return NEED_MORE;
    if (text.charCodeAt(this.#at) !== marker) throw broken("each word must be a bulk string");
    const first = this.#at + 1;
    for (let at = first, length = 0; at + 1 < text.length; at++) {
      const code = text.charCodeAt(at);
      if (code === CR && at > first && text.charCodeAt(at + 1) === LF) {
        this.#at = at + 2;
        return length;
      }
      if (code < ZERO || code > ZERO + 9 || at - first === MAX_DIGITS) throw broken("a length must be digits");
      length = length * 10 + code - ZERO;
    }
    return NEED_MORE;
  }

  /** `NEXT 10\n`, as a person types it. Quotes mean nothing. */
  #inline(): string[] | undefined {
    const end = this.#text.indexOf("\n", this.#start);
    if ((end < 0 ? this.#text.length : end) - this.#start >= MAX_MESSAGE_BYTES) throw tooLarge();
    if (end < 0) return undefined;
    const line = this.#text.slice(this.#start, end);
    // Any web page can make a browser post to this port, with commands in the body.
    if (/ HTTP\/\d\.\d\r?$/.test(line)) throw broken("this port speaks the Redis protocol, not HTTP");
    const words = line.match(/[^ \t\r]+/g) ?? [];
    if (words.length > MAX_WORDS) throw tooLarge();
    this.#at = end + 1;
    return words;
  }
}
