// graupel/inspect: which kind of ID this is, and what it holds.
import { checkOptions } from "../core/check.ts";
import type { Layout } from "../layout/layout.ts";
import type { IdInput } from "../layout/parse.ts";
import { type LayoutName, resolveLayout } from "../layout/presets.ts";
import type { Inspection } from "./inspection.ts";
import { recognise } from "./recognise.ts";

export type { FormattedId, InspectionNote } from "../formats/fields.ts";
export type { BareSnowflake, Inspection, KnownSnowflake, PresetReading } from "./inspection.ts";

/** What `inspect` takes. */
export interface InspectOptions {
  /** The layout of a Snowflake. Without it, each plausible preset gives a reading. Other kinds of ID ignore it. */
  readonly layout?: Layout | LayoutName | undefined;
}

/**
 * Recognises a Snowflake (decimal, `0x` hex or Crockford), a UUID, ULID, KSUID, TypeID, MongoDB ObjectId, xid or NanoID,
 * as people paste it: in quotes, in a line of JSON, in a link. To validate input, use the one format's own parser.
 * @throws `INVALID_ID` with the reason, also for text that holds several IDs and is not a link; `INVALID_LAYOUT`
 */
export function inspect(id: IdInput, options: InspectOptions = {}): Inspection {
  const { layout } = checkOptions("inspect", options, ["layout"]);
  return recognise(id, layout === undefined ? undefined : resolveLayout(layout));
}
