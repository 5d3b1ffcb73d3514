// Values travel as the hex of their UTF-8, which no driver, character set or collation alters. Edge runtimes have no Buffer.

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
const DIGITS = encoder.encode("0123456789abcdef");

export function toHex(text: string): string {
  const bytes = encoder.encode(text);
  const digits = new Uint8Array(2 * bytes.length);
  bytes.forEach((byte, n) => {
    digits[2 * n] = DIGITS[byte >> 4] as number;
    digits[2 * n + 1] = DIGITS[byte & 15] as number;
  });
  return decoder.decode(digits);
}

export function fromHex(hex: string): string {
  const bytes = new Uint8Array(hex.length >> 1);
  for (let n = 0; n < bytes.length; n++) bytes[n] = (digitAt(hex, 2 * n) << 4) | digitAt(hex, 2 * n + 1);
  return decoder.decode(bytes);
}

/** In either case. A letter's low bits count from 1, and its code is past 64. */
function digitAt(hex: string, index: number): number {
  const code = hex.charCodeAt(index);
  return (code & 15) + 9 * (code >> 6);
}
