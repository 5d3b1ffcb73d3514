// A token's payload is a key ID, then the ID under AES key wrap with padding (RFC 5649). docs/masking.md has the format.
import { Buffer } from "node:buffer";
import { hkdfSync } from "node:crypto";
import { checkOptions, invalid } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import { show } from "../core/show.ts";
import type { Layout } from "../layout/layout.ts";
import { type IdInput, parseId } from "../layout/parse.ts";
import { type LayoutName, resolveLayout } from "../layout/presets.ts";
import { type IdSchema, idSchema } from "../layout/schema.ts";
import { aes, BLOCK_BYTES } from "./aes.ts";
import { type Key, resolveKey } from "./key.ts";
import { notAToken, readToken, writeToken } from "./token-text.ts";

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
  readonly keyId: Buffer;
  wrap(id: bigint): Buffer;
  unwrap(block: Buffer): bigint | undefined;
}

const MAX_OLD_KEYS = 32;
const KEY_ID_BYTES = 2;
/** RFC 5649's initial value for 8 bytes of plaintext. With those it fills one block, so the wrap is one AES call. */
const INITIAL_VALUE = 0xa65959a6_00000008n;

/**
 * Opaque tokens such as `order_…`, which show nothing of the ID, detect a typo or a forgery, and survive key rotation.
 * The same options give the same tokens in every release. A token is no secret and no permission.
 * @throws `INVALID_KEY`, `INVALID_ARGUMENT`, `INVALID_LAYOUT`
 */
export function createTokens<Id extends bigint = bigint>(options: TokenOptions<Id>): Tokens<Id> {
  const known = ["prefix", "key", "oldKeys", "layout"];
  const { prefix, key, oldKeys = [], layout } = checkOptions("createTokens", options, known);
  if (typeof prefix !== "string" || !/^[a-z](?:[a-z0-9_]{0,30}[a-z0-9])?$/.test(prefix)) {
    throw invalid("prefix", prefix, `1 to 32 of a-z, 0-9 and "_", starting with a letter and not ending with "_"`);
  }
  if (!Array.isArray(oldKeys) || oldKeys.length > MAX_OLD_KEYS) {
    throw new GraupelError("INVALID_KEY", `oldKeys must be an array of ${MAX_OLD_KEYS} keys at most.`);
  }
  const bits = layout === undefined ? 64 : resolveLayout(layout).bits;
  const current = keyWrapperOf(resolveKey("key", key), prefix);
  const wrappers = [
    current,
    ...Array.from(oldKeys, (old, n) => keyWrapperOf(resolveKey(`oldKeys[${n}]`, old), prefix)),
  ];

  function decode(token: unknown): Id {
    const payload = readToken(prefix, token);
    const keyId = payload.subarray(0, KEY_ID_BYTES);
    const candidates = wrappers.filter((wrapper) => wrapper.keyId.equals(keyId));
    if (candidates.length === 0) {
      throw new GraupelError(
        "UNKNOWN_KEY",
        `${show(token)} names the key with ID ${keyId.toString("hex")}, which was not given. If that key was rotated out, add it to the old keys.`,
      );
    }
    for (const { unwrap } of candidates) {
      const id = unwrap(payload.subarray(KEY_ID_BYTES));
      if (id === undefined) continue;
      if (BigInt.asUintN(bits, id) === id) return id as Id;
      throw notAToken(token, `its ID is wider than the layout's ${bits} bits`);
    }
    throw notAToken(token, "it was not made with this key and prefix");
  }

  return Object.freeze({
    encode: (id: IdInput) => writeToken(prefix, Buffer.concat([current.keyId, current.wrap(parseId(id, bits))])),
    decode,
    "~standard": idSchema(decode) as IdSchema<Id>,
  });
}

/** The key is used only through HKDF, so it may also be a mask's. */
function keyWrapperOf(key: Buffer, prefix: string): KeyWrapper {
  const derive = (info: string, bytes: number) => Buffer.from(hkdfSync("sha256", key, "", info, bytes));
  const wrappingKey = derive(`graupel token v1 prefix ${prefix}`, 32);
  const [encrypt, decrypt] = [aes("encrypt", wrappingKey), aes("decrypt", wrappingKey)];
  return {
    keyId: derive("graupel token v1 key id", KEY_ID_BYTES),
    wrap(id) {
      const block = Buffer.alloc(BLOCK_BYTES);
      block.writeBigUInt64BE(INITIAL_VALUE);
      block.writeBigUInt64BE(id, 8);
      return encrypt(block);
    },
    unwrap(wrapped) {
      const block = decrypt(wrapped);
      return block.readBigUInt64BE() === INITIAL_VALUE ? block.readBigUInt64BE(8) : undefined;
    },
  };
}
