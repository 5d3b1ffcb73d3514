import { checkInteger, checkOptions, invalid } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import { isBytes } from "../formats/words.ts";
import type { Layout } from "../layout/layout.ts";
import { type IdInput, parseId } from "../layout/parse.ts";
import { type LayoutName, resolveLayout } from "../layout/presets.ts";
import { ff1, MAX_BITS, MIN_BITS } from "./ff1.ts";
import { type Key, resolveKey } from "./key.ts";

/** What `createMask` takes. A change to the key, the tweak or the width changes every masked value. */
export interface MaskOptions<Id extends bigint = bigint> {
  /** 16, 24 or 32 random bytes, or those in hexadecimal. */
  readonly key: Key;
  /** The kind of entity, such as `"order"`: each tweak gives an unrelated permutation. Text is UTF-8; 256 bytes at most. */
  readonly tweak?: string | Uint8Array | undefined;
  /** Sets the width to the layout's, but to 63 bits at most so that results fit a BIGINT. Its brand carries over. */
  readonly layout?: Layout<Id> | LayoutName | undefined;
  /** Sets the width outright: 20 to 64, and no more than that of `layout`. Default: the layout's, or 63. */
  readonly bits?: number | undefined;
}

/** A keyed permutation of the integers from 0 to 2^bits - 1. Its methods need no `this`. */
export interface Mask<Id extends bigint = bigint> {
  readonly bits: number;
  /** The ID's public form. No two IDs share one. @throws `INVALID_ID`, also for an ID wider than `bits`. */
  hide(id: Id | string | number): bigint;
  /**
   * The inverse of `hide`. Every value in range reveals to some ID, so a typo or a wrong key goes unnoticed: tokens
   * detect both. @throws `INVALID_ID`
   */
  reveal(masked: IdInput): Id;
}

const BIGINT_BITS = 63;
const MAX_TWEAK_BYTES = 256;

/**
 * Hides the time, node and order of IDs in a number of the same width: NIST FF1 with AES, at radix 2. The same
 * options give the same values in every release. A masked ID is no secret and no permission.
 * @throws `INVALID_KEY`, `INVALID_ARGUMENT`, `INVALID_LAYOUT`
 */
export function createMask<Id extends bigint = bigint>(options: MaskOptions<Id>): Mask<Id> {
  checkOptions("createMask", options, ["key", "tweak", "layout", "bits"]);
  const key = resolveKey("key", options.key);
  const bits = resolveBits(options);
  const { encrypt, decrypt } = ff1(key, resolveTweak(options.tweak), bits);
  return Object.freeze({
    bits,
    hide: (id: IdInput) => encrypt(parseId(id, bits)),
    reveal: (masked: IdInput) => decrypt(parseId(masked, bits)) as Id,
  });
}

function resolveBits({ layout, bits }: MaskOptions): number {
  const widest = layout === undefined ? MAX_BITS : resolveLayout(layout).bits;
  if (widest < MIN_BITS) {
    throw new GraupelError(
      "INVALID_LAYOUT",
      `FF1 is unsafe below ${MIN_BITS} bits, and this layout has ${widest}. Give bits instead of layout, or use tokens.`,
    );
  }
  return bits === undefined ? Math.min(widest, BIGINT_BITS) : checkInteger("bits", bits, MIN_BITS, widest);
}

function resolveTweak(tweak: unknown = ""): Uint8Array {
  const bytes = typeof tweak === "string" ? new TextEncoder().encode(tweak) : tweak;
  if (isBytes(bytes) && bytes.length <= MAX_TWEAK_BYTES) return bytes;
  throw invalid("tweak", tweak, `text or a Uint8Array of ${MAX_TWEAK_BYTES} bytes at most`);
}
