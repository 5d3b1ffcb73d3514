// What a server and its client agree on.
import { GraupelError } from "../core/errors.ts";

/** IDs or values in one reply. */
export const MAX_COUNT = 10_000;
export const MAX_TOKEN_LENGTH = 256;
/**
 * The header of a batch that tells its server's store and namespace: one word for when the server started, and one for
 * now. Two servers that have a word in common share both.
 */
export const ORIGIN_HEADER = "graupel-origin";

/** A token is hard to guess, and fits an HTTP header as it is. The refusal never shows it. */
export function checkToken(token: unknown): string {
  if (typeof token === "string" && /^[!-~]{16,}$/.test(token) && token.length <= MAX_TOKEN_LENGTH) return token;
  throw new GraupelError(
    "INVALID_ARGUMENT",
    `A token must be 16 to ${MAX_TOKEN_LENGTH} visible ASCII characters, with no space. "openssl rand -hex 32" makes one.`,
  );
}
