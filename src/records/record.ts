// What every record has, and how it is read. docs/internals.md describes the format, which every later release must open.
import { GraupelError } from "../core/errors.ts";

export const FORMAT_VERSION = 1;

/** A record, with the very bytes that a swap from it must expect. */
export interface Stored<Body> {
  readonly record: Body & { readonly rev: number; readonly nonce: string };
  readonly bytes: string;
}

/** The fields of a record that has yet to be checked. */
export type Unchecked = Readonly<Record<string, unknown>>;

/** @throws `STORE_DAMAGED`, `STORE_TOO_NEW`. Such a record is never overwritten, since a swap needs it parsed. */
export function parseRecord<Body>(key: string, bytes: string, isBody: (fields: Unchecked) => boolean): Stored<Body> {
  let fields: Unchecked;
  try {
    fields = Object(JSON.parse(bytes));
  } catch {
    throw damaged(key, "it is not JSON");
  }
  if (isIntegerFrom(FORMAT_VERSION + 1, fields.v)) {
    throw new GraupelError(
      "STORE_TOO_NEW",
      `The record "${key}" has format version ${fields.v}, and this release reads up to ${FORMAT_VERSION}. Upgrade graupel.`,
    );
  }
  const whole = fields.v === FORMAT_VERSION && isIntegerFrom(1, fields.rev) && typeof fields.nonce === "string";
  if (!whole || !isBody(fields)) throw damaged(key, "a field is missing or has a value that it cannot have");
  return { record: fields as Stored<Body>["record"], bytes };
}

/** Whether `found`, which was read after `known`, can only be there because the store went back. */
export function isOlder(found: Stored<unknown> | undefined, known: Stored<unknown>): boolean {
  return found === undefined || (found.bytes !== known.bytes && found.record.rev <= known.record.rev);
}

export function isIntegerFrom(min: number, value: unknown): value is number {
  return Number.isSafeInteger(value) && (value as number) >= min;
}

/** Integers that may pass 2^53 are decimal text, which no driver and no JSON parser rounds. */
export function isDecimal(value: unknown): value is string {
  return typeof value === "string" && /^(?:0|[1-9]\d{0,18})$/.test(value);
}

export function damaged(
  key: string,
  problem: string,
  remedy = `It was left as it is. Restore the store from a backup, then run "graupel fence".`,
): GraupelError {
  return new GraupelError("STORE_DAMAGED", `The record "${key}" is damaged: ${problem}. ${remedy}`);
}
