// An ID as its fields, which is how `inspect` shows it.
import type { Noted } from "./note.ts";

/** An ID's bits, cut into fields. Both objects have the same keys, from high bits to low. */
export interface BitFields {
  /** Each field's raw value: a number, or `0x…` text if it is over 52 bits wide. `BigInt()` takes either. */
  readonly fields: Readonly<Record<string, number | string>>;
  /** Each field's width in bits. */
  readonly widths: Readonly<Record<string, number>>;
}

/** An ID whose text tells its format. */
export interface FormattedId extends BitFields, Noted {
  readonly kind: "uuid" | "ulid" | "ksuid" | "typeid" | "objectid" | "xid" | "nanoid";
  /** In its format's own spelling. */
  readonly id: string;
  /** In ISO form. Of UUIDs, and TypeIDs, only versions 1, 6 and 7 have one. */
  readonly time?: string;
  /** Of a UUID, or the UUID in a TypeID: 1 to 8. Absent if RFC 9562 gives it none. */
  readonly version?: number;
  /** Of a TypeID. */
  readonly prefix?: string;
  readonly readings?: undefined;
}

const MAX_NUMBER_BITS = 52;

export function cutBits(value: bigint, widths: BitFields["widths"]): BitFields {
  const fields: Record<string, number | string> = {};
  let shift = Object.values(widths).reduce((sum, bits) => sum + bits);
  for (const [name, bits] of Object.entries(widths)) {
    shift -= bits;
    const field = BigInt.asUintN(bits, value >> BigInt(shift));
    fields[name] =
      bits > MAX_NUMBER_BITS ? `0x${field.toString(16).padStart(Math.ceil(bits / 4), "0")}` : Number(field);
  }
  return { fields, widths: { ...widths } };
}

export function joinBytes(bytes: Uint8Array): bigint {
  return bytes.reduce((value, byte) => (value << 8n) | BigInt(byte), 0n);
}
