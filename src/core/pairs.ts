// Settings that a person types on one line.
import { invalid } from "./check.ts";

/** Text that is not plain digits stays text, so that the refusal shows what was typed. */
export function numberOrText(text: string): number | string {
  return /^-?\d{1,15}$/.test(text) ? Number(text) : text;
}

/** `a=1,b=2`, in order. */
export function parsePairs(name: string, text: string, example: string): Record<string, number | string> {
  const pairs = text.split(",").map((pair) => pair.split("=").map((part) => part.trim()));
  if (pairs.some((pair) => pair.length !== 2) || new Set(pairs.map(([key]) => key)).size < pairs.length) {
    throw invalid(name, text, example);
  }
  return Object.fromEntries(pairs.map(([key, value]) => [key, numberOrText(value as string)]));
}
