// A token's payload is a key ID, then the ID under AES key wrap with padding (RFC 5649). docs/masking.md has the format.
import { checkOptions } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import { show } from "../core/show.ts";
import type { Words128 } from "../formats/words.ts";
import { Fault, orThrow } from "../layout/fault.ts";
import type { Layout } from "../layout/layout.ts";
import { type IdInput, parseId } from "../layout/parse.ts";
import { type LayoutName, resolveLayout } from "../layout/presets.ts";
import { type IdSchema, idSchema } from "../layout/schema.ts";
import { blockCipher } from "./block.ts";
import { hkdf } from "./ciphers.ts";
import { type Key, resolveKey } from "./key.ts";
import { checkPrefix, notAToken, readToken, writeToken } from "./token-text.ts";

/** What `createTokens` takes. */
export interface TokenOptions<Id extends bigint = bigint> {
  /** The kind of entity, such as `"order"`: 1 to 32 of a-z, 0-9 and "_", from a letter to a letter or a digit. */
  readonly prefix: string;
  /** Makes every new token. */
  readonly key: Key;
  /** Up to 32 more keys whose tokens are still read. */
  readonly oldKeys?: readonly Key[] | undefined;
  /** Refuses IDs wider than the layout, and carries its brand over. It does not change the tokens. Default: any 64 bits. */
  readonly layout?: Layout<Id> | LayoutName | undefined;
}

/** Turns IDs into opaque tokens and back. Its methods need no `this`. */
export interface Tokens<Id extends bigint = bigint> {
  /** The prefix, "_" and 32 URL-safe characters. One ID has one token for each key and prefix. @throws `INVALID_ID` */
  encode(id: Id | string | number): string;
  /**
   * The ID in a token. A forged one passes with a chance of 1 in 2^64.
   * @throws `INVALID_TOKEN` for a typo, a forgery or another prefix; `UNKNOWN_KEY` for an intact token of a key not given.
   */
  decode(token: string): Id;
  /** Makes this a Standard Schema validator, with `decode` as its check. */
  readonly "~standard": IdSchema<Id>;
}

/** One key, as it serves one prefix. */
interface KeyWrapper {
  /** Public, and too short to be unique: it only tells which keys are worth trying. */
  readonly keyId: number;
  wrap(id: bigint): Words128;
  unwrap(block: Words128): bigint | undefined;
}

const MAX_OLD_KEYS = 32;
/** RFC 5649's initial value for 8 bytes of plaintext. With those it fills one block, so the wrap is one AES call. */
const INITIAL_VALUE = [0xa65959a6 | 0, 8] as const;

/**
 * Opaque tokens such as `order_…`, which show nothing of the ID, detect a typo or a forgery, and survive key rotation.
 * The same options give the same tokens in every release. A token is no secret and no permission.
 * @throws `INVALID_KEY`, `INVALID_ARGUMENT`, `INVALID_LAYOUT`
 */
export function createTokens<Id extends bigint = bigint>(options: TokenOptions<Id>): Tokens<Id> {
  const known = ["prefix", "key", "oldKeys", "layout"];
  const { prefix, key, oldKeys = [], layout } = checkOptions("createTokens", options, known);
  checkPrefix(prefix);
  if (!Array.isArray(oldKeys) || oldKeys.length > MAX_OLD_KEYS) {
    throw new GraupelError("INVALID_KEY", `oldKeys must be an array of ${MAX_OLD_KEYS} keys at most.`);
  }
  const bits = layout === undefined ? 64 : resolveLayout(layout).bits;
  const current = keyWrapperOf(resolveKey("key", key), prefix);
  const wrappers = [
    current,
    ...Array.from(oldKeys, (old, n) => keyWrapperOf(resolveKey(`oldKeys[${n}]`, old), prefix)),
  ];

  function read(token: unknown): bigint | Fault {
    const payload = readToken(prefix, token);
    if (payload instanceof Fault) return payload;
    const { keyId, block } = payload;
    const candidates = wrappers.filter((wrapper) => wrapper.keyId === keyId);
    if (candidates.length === 0) {
      return new Fault(
        "UNKNOWN_KEY",
        `${show(token)} names the key with ID ${keyId.toString(16).padStart(4, "0")}, which was not given. If that key was rotated out, add it to the old keys.`,
      );
    }
    for (const { unwrap } of candidates) {
      const id = unwrap(block);
      if (id === undefined) continue;
      if (BigInt.asUintN(bits, id) === id) return id;
      return notAToken(token, `its ID is wider than the layout's ${bits} bits`);
    }
    return notAToken(token, "it was not made with this key and prefix");
  }

  return Object.freeze({
    encode: (id: IdInput) => writeToken(prefix, { keyId: current.keyId, block: current.wrap(parseId(id, bits)) }),
    decode: (token: string) => orThrow(read(token)) as Id,
    "~standard": idSchema(read) as IdSchema<Id>,
  });
}

/** The key is used only through HKDF, so it may also be a mask's. */
function keyWrapperOf(key: Uint8Array, prefix: string): KeyWrapper {
  const wrappingKey = hkdf(key, `graupel token v1 prefix ${prefix}`);
  const [encrypt, decrypt] = [blockCipher("encrypt", wrappingKey), blockCipher("decrypt", wrappingKey)];
  return {
    keyId: new DataView(hkdf(key, "graupel token v1 key id").buffer).getUint16(0),
    wrap: (id) => encrypt([...INITIAL_VALUE, Number(id >> 32n) | 0, Number(BigInt.asIntN(32, id))]),
    unwrap(block) {
      const [a, b, high, low] = decrypt(block);
      // One branch for both words, so that its timing does not tell a forger that the first was right.
      const intact = ((a ^ INITIAL_VALUE[0]) | (b ^ INITIAL_VALUE[1])) === 0;
      return intact ? (BigInt(high >>> 0) << 32n) | BigInt(low >>> 0) : undefined;
    },
  };
}
