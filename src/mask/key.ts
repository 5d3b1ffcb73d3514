import { GraupelError } from "../core/errors.ts";
import { isBytes } from "../formats/words.ts";

/** 16, 24 or 32 random bytes, or those bytes in hexadecimal, as `openssl rand -hex 32` prints them. */
export type Key = Uint8Array | string;

const KEY_BYTES = [16, 24, 32];

/** A copy of the key's bytes. The error tells its size and never its content. @throws `INVALID_KEY` */
export function resolveKey(name: string, key: unknown): Uint8Array {
  const isHex = typeof key === "string" && key.length <= 1024 && /^(?:[0-9a-f]{2})*$/i.test(key);
  const bytes = isHex ? bytesOfHex(key) : isBytes(key) ? new Uint8Array(key) : undefined;
  if (bytes !== undefined && KEY_BYTES.includes(bytes.length)) return bytes;

  const other = typeof key === "string" ? "other text" : key === undefined ? "missing" : `of type ${typeof key}`;
  throw new GraupelError(
    "INVALID_KEY",
    `${name} must be 16, 24 or 32 random bytes, or 32, 48 or 64 hexadecimal digits, but is ${bytes ? `${bytes.length} bytes` : other}. "openssl rand -hex 32" makes one.`,
  );
}

function bytesOfHex(hex: string): Uint8Array {
  return Uint8Array.from(hex.match(/../g) ?? [], (pair) => Number.parseInt(pair, 16));
}
