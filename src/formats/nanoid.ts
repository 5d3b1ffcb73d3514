// graupel/nanoid: random text of any size and alphabet. It holds no time.
import { checkInteger, checkOptions, invalid } from "../core/check.ts";
import { dropCount, randomBlock } from "../core/entropy.ts";
import { GraupelError } from "../core/errors.ts";
import { show } from "../core/show.ts";
import { fromDigits, toDigits } from "./radix.ts";
import { asciiText, pooledSampler, sampler } from "./samplers.ts";
import { drawFrom, type RandomOptions } from "./sources.ts";
import { characterFault, lengthFault, refuse } from "./syntax.ts";
import { checkBytes } from "./words.ts";

export { dropRandomBuffer } from "../core/entropy.ts";

/** What a NanoID looks like. Nothing in the ID says so, and a reader must be told the same as its maker. */
export interface NanoidShape {
  /** How many characters, from 1 to 4096. The default is 21. */
  readonly size?: number | undefined;
  /** 2 to 65,536 Unicode code points, none twice. The default is `-`, 0-9, A-Z, `_` and a-z. */
  readonly alphabet?: string | undefined;
}

/** What `createNanoid` takes. */
export interface NanoidOptions extends NanoidShape, RandomOptions {}

interface Alphabet {
  readonly symbols: readonly string[];
  /** Each symbol's index, by its code point. */
  readonly values: readonly (number | undefined)[];
}

interface ResolvedShape extends Alphabet {
  readonly size: number;
}

/** In ASCII order, so that IDs sort as their bytes do. */
const URL_ALPHABET = "-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz";
const DEFAULT_SIZE = 21;
const MAX_SIZE = 4096;
const MAX_SYMBOLS = 65_536;

/** Random text, of which the first `used` characters are given out. Cutting an ID from it beats building one. */
let pool = "";
let used = 0;
let drops = 0;

/** 1 in each byte whose index, below 64, has reached `first`: the sum then sets that byte's bit 6. */
const reached = (four: number, first: number) => ((four + (64 - first) * 0x01010101) >> 6) & 0x01010101;

/**
 * Maps the low six bits of each byte to `URL_ALPHABET`, four bytes at a time. The loop has a function to itself: with
 * other work after it, V8 can leave it poorly compiled for good.
 */
function translate(words: Int32Array): void {
  for (let at = 0; at < words.length; at++) {
    const four = (words[at] as number) & 0x3f3f3f3f;
    // Up from "-", over the gaps in ASCII before "0", "A", "_" and "a".
    words[at] =
      four + 0x2d2d2d2d + 2 * reached(four, 1) + 7 * reached(four, 11) + 4 * reached(four, 37) + reached(four, 38);
  }
}

function refillPool(): void {
  const words = randomBlock();
  translate(words);
  pool = asciiText(new Uint8Array(words.buffer));
  used = 0;
  drops = dropCount();
}

/** Secure random text that is safe in a URL: 21 characters (126 bits), or `size` from 1 to 4096. */
export function nanoid(size: number = DEFAULT_SIZE): string {
  if (size !== DEFAULT_SIZE) checkInteger("size", size, 1, MAX_SIZE);
  if (used + size > pool.length || drops !== dropCount()) refillPool();
  used += size;
  return pool.substring(used - size, used);
}

function checkAlphabet(alphabet: string): string[] {
  const isText = typeof alphabet === "string" && alphabet.length <= 2 * MAX_SYMBOLS && !/\p{Cs}/u.test(alphabet);
  const symbols = isText ? [...alphabet] : [];
  if (symbols.length < 2 || symbols.length > MAX_SYMBOLS) {
    throw invalid("alphabet", alphabet, `a string of 2 to ${MAX_SYMBOLS} whole characters`);
  }
  const seen = new Set<string>();
  const repeat = symbols.find((symbol) => seen.size === seen.add(symbol).size);
  if (repeat === undefined) return symbols;
  throw new GraupelError("INVALID_ARGUMENT", `alphabet repeats ${show(repeat)}, which would bias IDs. List it once.`);
}

/** Alphabets can come from requests, so the cache is emptied when it is full. */
const MAX_CACHED_ALPHABETS = 8;

const alphabets = /* @__PURE__ */ new Map<string, Alphabet>();

/** Checks an alphabet, once. */
function resolveAlphabet(text: string): Alphabet {
  const known = alphabets.get(text);
  if (known !== undefined) return known;
  const symbols = checkAlphabet(text);
  const values: number[] = [];
  for (const [index, symbol] of symbols.entries()) values[symbol.codePointAt(0) as number] = index;
  if (alphabets.size === MAX_CACHED_ALPHABETS) alphabets.clear();
  alphabets.set(text, { symbols, values });
  return { symbols, values };
}

const SHAPE_OPTIONS = ["size", "alphabet"];

function resolveNanoidShape(call: string, shape: NanoidShape, known = SHAPE_OPTIONS): ResolvedShape {
  const { size = DEFAULT_SIZE, alphabet = URL_ALPHABET } = checkOptions(call, shape, known);
  const { symbols, values } = resolveAlphabet(alphabet);
  return { size: checkInteger("size", size, 1, MAX_SIZE), symbols, values };
}

let defaultShape: ResolvedShape | undefined;

function shapeOrDefault(call: string, shape: NanoidShape | undefined): ResolvedShape {
  if (shape !== undefined) return resolveNanoidShape(call, shape);
  defaultShape ??= resolveNanoidShape(call, {});
  return defaultShape;
}

/** A generator of one size and alphabet, with every character equally likely. It refuses to be given another size. */
export function createNanoid(options: NanoidOptions = {}): () => string {
  const shape = resolveNanoidShape("createNanoid", options, [...SHAPE_OPTIONS, "random"]);
  const make = makerOf(shape, options);
  // `map` and `Array.from` pass an index after the element.
  return (size?: unknown, index?: unknown) => {
    if (typeof size !== "number" || size === shape.size || index !== undefined) return make();
    throw invalid("This generator's size", size, `given to createNanoid, where it is ${shape.size}`);
  };
}

function makerOf({ size, symbols }: ResolvedShape, options: NanoidOptions): () => string {
  if (options.alphabet === undefined && options.random === undefined) return () => nanoid(size);
  const points = symbols.map((symbol) => symbol.codePointAt(0) as number);
  // A caller's source is never read ahead of use.
  const mayPool = options.random === undefined && points.every((point) => point < 128);
  return mayPool ? pooledSampler(points, size) : sampler(points, size, drawFrom(options.random));
}

function fits(value: unknown, { size, values }: ResolvedShape): boolean {
  if (typeof value !== "string" || value.length < size) return false;
  let count = 0;
  for (let at = 0; at < value.length && count <= size; at++, count++) {
    if (values[value.charCodeAt(at)] !== undefined) continue;
    // No symbol is half of a pair, so this may be the first of two code units.
    if (values[value.codePointAt(at++) as number] === undefined) return false;
  }
  return count === size;
}

function nanoidFault(text: string, { size, symbols }: ResolvedShape): string {
  // No character takes over two code units, so longer text is refused before it is split.
  const characters = text.length > 2 * size ? text : [...text];
  const findStray = () => [...characters].findIndex((character) => !symbols.includes(character));
  return lengthFault(characters.length, size) ?? (characterFault(characters, findStray(), "in the alphabet") as string);
}

function checkNanoid(id: string, shape: ResolvedShape): string {
  return fits(id, shape) ? id : refuse("NanoID", id, (text) => nanoidFault(text, shape));
}

/** Whether the value is a NanoID of the default size and alphabet. */
export function isNanoid(value: unknown): boolean;
/** Whether the value is a NanoID of this size and alphabet. */
export function isNanoid(value: unknown, shape: NanoidShape | undefined): boolean;
// `ids.filter(isNanoid)` passes an index and the array.
export function isNanoid(value: unknown, shape?: NanoidShape, ...array: unknown[]): boolean {
  return fits(value, shapeOrDefault("isNanoid", array.length > 0 ? undefined : shape));
}

/** Returns a NanoID of the default size and alphabet as it is. Throws `INVALID_ID` with the reason. */
export function parseNanoid(text: string): string;
/** Returns a NanoID of this size and alphabet as it is. Throws `INVALID_ID` with the reason. */
export function parseNanoid(text: string, shape: NanoidShape | undefined): string;
// `ids.map(parseNanoid)` passes an index and the array.
export function parseNanoid(text: string, shape?: NanoidShape, ...array: unknown[]): string {
  return checkNanoid(text, shapeOrDefault("parseNanoid", array.length > 0 ? undefined : shape));
}

function byteLength({ size, symbols }: ResolvedShape): number {
  return Math.ceil((BigInt(symbols.length) ** BigInt(size) - 1n).toString(16).length / 2);
}

/** A NanoID as a big-endian number whose digits are its alphabet: 16 bytes by default. Throws `INVALID_ID`. */
export function nanoidToBytes(id: string, shape: NanoidShape = {}): Uint8Array<ArrayBuffer> {
  const resolved = resolveNanoidShape("nanoidToBytes", shape);
  const digits: number[] = [];
  for (const symbol of checkNanoid(id, resolved))
    digits.push(resolved.values[symbol.codePointAt(0) as number] as number);
  return new Uint8Array(toDigits(fromDigits(digits, resolved.symbols.length), 256, byteLength(resolved)) as number[]);
}

/** The NanoID that `nanoidToBytes` turns into these bytes. Throws `INVALID_ID` if there is none. */
export function nanoidFromBytes(bytes: Uint8Array, shape: NanoidShape = {}): string {
  const resolved = resolveNanoidShape("nanoidFromBytes", shape);
  const { size, symbols } = resolved;
  const value = fromDigits(checkBytes("NanoID", bytes, byteLength(resolved)), 256);
  const digits = toDigits(value, symbols.length, size);
  if (digits !== undefined) return digits.reduce((id, digit) => id + symbols[digit], "");
  throw new GraupelError(
    "INVALID_ID",
    `These bytes overflow a NanoID of ${size} characters in base ${symbols.length}.`,
  );
}
