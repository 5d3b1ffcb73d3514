// What mask and unmask share: their flags, and the two directions that those flags select.
import type { Option } from "commander";
import { GraupelError } from "../core/errors.ts";
import type { Layout } from "../layout/layout.ts";
import { MAX_BITS, MIN_BITS } from "../mask/ff1.ts";
import { createMask, createTokens } from "../mask/index.ts";
import { integer, layoutFlag, setting } from "./flags.ts";
import { keyFlags, readKeys } from "./keys.ts";

export interface MaskFlags {
  readonly keyFile?: string;
  readonly prefix?: string;
  readonly tweak?: string;
  readonly bits?: number;
  readonly layout?: Layout;
}

interface Masking {
  hide(text: string): string | bigint;
  reveal(text: string): bigint;
}

export const MASK_DETAILS: string =
  "The key is 32, 48 or 64 hexadecimal digits, in GRAUPEL_KEY or in a file. For tokens, old keys may follow it, after " +
  "commas or on lines of their own. Each line of input gets one line of output. A bad one is reported and leaves its " +
  "line empty, the rest go on, and the exit status is 1.";

export const maskFlags = (): Option[] => [
  ...keyFlags(),
  setting("--prefix <prefix>", "work on opaque tokens with this prefix, instead of numbers"),
  setting("--tweak <text>", "the kind of entity: each gets unrelated numbers"),
  setting("--bits <bits>", "the width of the numbers (default: the layout's)", integer("--bits", MIN_BITS, MAX_BITS)),
  layoutFlag("default: 63 bits"),
];

export async function openMasking({ keyFile, prefix, tweak, bits, layout }: MaskFlags): Promise<Masking> {
  if (prefix !== undefined && (tweak ?? bits) !== undefined) {
    throw new GraupelError("INVALID_ARGUMENT", "--tweak and --bits are for numbers, and --prefix is for tokens.");
  }
  const [key, ...oldKeys] = await readKeys(keyFile);
  if (prefix !== undefined) {
    const { encode, decode } = createTokens({ prefix, key, oldKeys, layout });
    return { hide: encode, reveal: decode };
  }
  if (oldKeys.length > 0) {
    throw new GraupelError(
      "INVALID_ARGUMENT",
      "A masked number does not say which key made it, so give one key only. For tokens, add --prefix.",
    );
  }
  const { hide, reveal } = createMask({ key, tweak, bits, layout });
  return {
    hide,
    reveal(text) {
      const tokenPrefix = /^([a-z]\w{0,31})_\w{32}$/.exec(text)?.[1];
      if (tokenPrefix === undefined) return reveal(text);
      throw new GraupelError("INVALID_ID", `This is a token, not a masked number: add --prefix ${tokenPrefix}.`);
    },
  };
}
