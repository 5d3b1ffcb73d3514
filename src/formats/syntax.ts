// Why text is not an ID. Each format has one check, which `is`, `parse` and every conversion use, so they cannot
// disagree. The reason is worked out only for an error, since it costs many times what the check does.
import { GraupelError } from "../core/errors.ts";
import { show } from "../core/show.ts";

export function notAnId(format: string, value: unknown, fault: string): GraupelError {
  return new GraupelError("INVALID_ID", `${show(value)} is not a ${format}: ${fault}.`);
}

/** Throws for a value that its format's check has refused. */
export function refuse(format: string, value: unknown, findFault: (text: string) => string): never {
  throw notAnId(format, value, typeof value === "string" ? findFault(value) : "it is not a string");
}

export function lengthFault(length: number, expected: number, subject = "its length"): string | undefined {
  return length === expected ? undefined : `${subject} is ${length}, not ${expected}`;
}

/** The fault at `index`, or none if that is -1. People count positions from 1. */
export function characterFault(text: ArrayLike<string>, index: number, expected: string): string | undefined {
  return index < 0 ? undefined : `the character ${show(text[index])} at position ${index + 1} is not ${expected}`;
}

export function overflowFault(highest: string): string {
  return `it overflows the highest value, ${highest}`;
}
