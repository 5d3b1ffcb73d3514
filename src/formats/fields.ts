// An ID as its fields, which is how `inspect` shows it.

/** A reason not to take an inspection at face value. */
export interface InspectionNote {
  /** Stable, and meant for programs. Later versions may add codes. */
  readonly code: "implausible-time" | "before-snowflake" | "other-layout" | "several-ids" | "maybe-nanoid";
  /** Whole sentences of plain text, for people. */
  readonly message: string;
}

/** What every kind of inspection may have. */
export interface Noted {
  /** Absent if there are none. */
  readonly notes?: readonly InspectionNote[];
}

/** An ID's bits, cut into fields. Both objects have the same keys, from high bits to low. */
export interface BitFields {
  /** Each field's raw value: a number, or `0x…` text if it is over 52 bits wide. `BigInt()` takes either. */
  readonly fields: Readonly<Record<string, number | string>>;
  /** Each field's width in bits. It is frozen. */
  readonly widths: Readonly<Record<string, number>>;
}

/** An ID whose text tells its format. A NanoID has no fields, and a note that it only may be one. */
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

/**
 * Cuts 32-bit words, highest first, into fields. The first field starts `offset` bits from the top.
 * Every result shares `widths`, which must therefore be frozen.
 */
export function cutBits(words: readonly number[], widths: BitFields["widths"], offset = 0): BitFields {
  const fields: Record<string, number | string> = {};
  let start = offset;
  for (const name in widths) {
    const bits = widths[name] as number;
    fields[name] = bits > MAX_NUMBER_BITS ? readHex(words, start, bits) : readBits(words, start, bits);
    start += bits;
  }
  return { fields, widths };
}

/** The number in up to 53 bits, which start `start` bits from the top. Each word may be signed or unsigned. */
export function readBits(words: readonly number[], start: number, bits: number): number {
  let value = 0;
  for (let at = start, end = start + bits; at < end; ) {
    // No more than 30 at a time, so that the shifts stay positive.
    const taken = Math.min(32 - (at & 31), end - at, 30);
    value = value * (1 << taken) + (((words[at >> 5] as number) << (at & 31)) >>> (32 - taken));
    at += taken;
  }
  return value;
}

function readHex(words: readonly number[], start: number, bits: number): string {
  const codes: number[] = [];
  // The first digit takes the odd bits.
  for (let at = start, taken = bits % 4 || 4; at < start + bits; at += taken, taken = 4) {
    codes.push("0123456789abcdef".charCodeAt(readBits(words, at, taken)));
  }
  return `0x${String.fromCharCode(...codes)}`;
}
