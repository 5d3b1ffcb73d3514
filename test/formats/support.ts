export const T = 1_700_000_000_000;

export const hexOf = (bytes) => Buffer.from(bytes).toString("hex");
export const bytesOf = (hex) => Uint8Array.from(Buffer.from(hex.replaceAll("-", ""), "hex"));
export const valueOfBytes = (bytes) => BigInt(`0x${hexOf(bytes)}`);

/** A random source that gives these bytes, over and over. */
export function repeating(hex) {
  const pattern = bytesOf(hex);
  let at = 0;
  return (bytes) => bytes.set(bytes.map(() => pattern[at++ % pattern.length]));
}

/** The plain, slow twin of every tuned encoder. */
export function plainDigits(value, alphabet, length) {
  const base = BigInt(alphabet.length);
  return Array.from({ length }, (_, at) => alphabet[Number((value / base ** BigInt(length - 1 - at)) % base)]).join("");
}
