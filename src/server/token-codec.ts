// The opaque tokens of `graupel/mask`, for callers in other languages. Callers' own tokens are in tokens.ts.
import { GraupelError } from "../core/errors.ts";
import { createTokens, type TokenOptions, type Tokens } from "../mask/tokens.ts";
import { MAX_CONVERSIONS } from "./limits.ts";
import type { Batch } from "./listing.ts";

export type Keys = Pick<TokenOptions, "key" | "oldKeys">;

export type Direction = "encode" | "decode";

/** Deriving a prefix's keys costs as much as many conversions. */
const MAX_REMEMBERED_PREFIXES = 256;

export class TokenCodec {
  readonly #keys: Keys | undefined;
  /** Oldest first. */
  readonly #byPrefix = new Map<unknown, Tokens>();

  constructor(keys: Keys | undefined) {
    this.#keys = keys;
  }

  /** All of the values in their order, or the error of the first that is bad. It needs no store. */
  convert(direction: Direction, prefix: unknown, values: readonly unknown[]): Batch {
    const convertOne = this.#tokensOf(prefix)[direction];
    if (values.length > MAX_CONVERSIONS) {
      const message = `One call can ${direction} at most ${MAX_CONVERSIONS} values, and this has ${values.length}.`;
      throw new GraupelError("LIMIT_EXCEEDED", message);
    }
    return values.map((value) => convertOne(value as string));
  }

  #tokensOf(prefix: unknown): Tokens {
    if (this.#keys === undefined) {
      const message =
        "This server has no key for tokens. Its operator gives it one, in GRAUPEL_KEY or with --key-file.";
      throw new GraupelError("NOT_FOUND", message);
    }
    const tokens = this.#byPrefix.get(prefix) ?? createTokens({ ...this.#keys, prefix: prefix as string });
    if (this.#byPrefix.set(prefix, tokens).size > MAX_REMEMBERED_PREFIXES) {
      const [oldest] = this.#byPrefix.keys();
      this.#byPrefix.delete(oldest);
    }
    return tokens;
  }
}
