// What `inspect` returns. All of it is plain data.
import type { BitFields, FormattedId, Noted } from "../formats/fields.ts";
import type { LayoutName } from "../layout/presets.ts";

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
export interface KnownSnowflake extends Reading, Noted {
  readonly kind: "snowflake";
  /** In decimal. */
  readonly id: string;
  readonly readings?: undefined;
}

/** A Snowflake whose layout was not named. Nothing in the number tells its layout, so it has no one time. */
export interface BareSnowflake extends Noted {
  readonly kind: "snowflake";
  /** In decimal. */
  readonly id: string;
  /**
   * The presets under which its time is plausible, `default` first. There may be none. If the ID came in a link or a
   * mention that tells its layout, there is that one alone.
   */
  readonly readings: readonly PresetReading[];
  readonly time?: undefined;
}

/** Which kind of ID some text is, and what it holds. It has either `readings`, or `fields` and `widths`. */
export type Inspection = KnownSnowflake | BareSnowflake | FormattedId;
