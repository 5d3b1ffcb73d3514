// Whole numbers of any size, as digits in any base up to 65,536. The highest digit comes first.

/** Digits are gathered in a `number` up to this size, because each step on a `bigint` copies all of it. */
const MAX_SCALE = 2 ** 48;

export function fromDigits(digits: ArrayLike<number>, base: number): bigint {
  let value = 0n;
  for (let at = 0; at < digits.length; ) {
    let part = 0;
    let scale = 1;
    for (; at < digits.length && scale * base <= MAX_SCALE; scale *= base)
      part = part * base + (digits[at++] as number);
    value = value * BigInt(scale) + BigInt(part);
  }
  return value;
}

/** Exactly `length` digits, or `undefined` if the value needs more. */
export function toDigits(value: bigint, base: number, length: number): number[] | undefined {
  const digits: number[] = Array(length);
  let rest = value;
  for (let end = length; end > 0; ) {
    let start = end;
    let scale = 1;
    for (; start > 0 && scale * base <= MAX_SCALE; scale *= base) start--;
    const divisor = BigInt(scale);
    const quotient = rest / divisor;
    let part = Number(rest - quotient * divisor);
    rest = quotient;
    while (end > start) {
      const higher = Math.floor(part / base);
      digits[--end] = part - higher * base;
      part = higher;
    }
  }
  return rest === 0n ? digits : undefined;
}
