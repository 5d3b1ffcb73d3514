// What `inspect` returns. All of it is plain data.
import type { LayoutName } from "../layout/presets.ts";

/** An ID's bits, cut into fields. Both objects have the same keys, from high bits to low. */
export interface BitFields {
  /** Each field's raw value: a number, or `0x…` text if it is over 52 bits wide. `BigInt()` takes either. */
  readonly fields: Readonly<Record<string, number | string>>;
  /** Each field's width in bits. */
  readonly widths: Readonly<Record<string, number>>;
}

/** What a Snowflake holds under one layout. */
export interface Reading extends BitFields {
  /** The start of its tick, in ISO form. */
  readonly time: string;
  /** All node fields, joined from high to low. */
  readonly node: number;
  readonly sequence: number;
}

/** A `Reading` under a preset that nobody named. */
export interface PresetReading extends Reading {
  readonly layout: LayoutName;
}

/** A Snowflake whose layout was named. */
export interface KnownSnowflake extends Reading {
  readonly kind: "snowflake";
  /** In decimal. */
  readonly id: string;
  readonly readings?: undefined;
}

/** A Snowflake whose layout was not named. Nothing in the number tells its layout, so it has no one time. */
export interface BareSnowflake {
  readonly kind: "snowflake";
  /** In decimal. */
  readonly id: string;
  /** The presets under which its time is plausible, `default` first. There may be none. */
  readonly readings: readonly PresetReading[];
  readonly time?: undefined;
}

/** An ID whose text tells its format. */
export interface FormattedId extends BitFields {
  readonly kind: "uuid" | "ulid" | "ksuid" | "typeid" | "objectid" | "xid";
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

/** Which kind of ID some text is, and what it holds. It has either `readings`, or `fields` and `widths`. */
export type Inspection = KnownSnowflake | BareSnowflake | FormattedId;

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
