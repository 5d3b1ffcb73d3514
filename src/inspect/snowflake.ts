import { cutBits, readBits } from "../formats/fields.ts";
import { parseId } from "../layout/parse.ts";
import { type LayoutName, layouts, resolveLayout } from "../layout/presets.ts";
import type { Shape } from "../layout/shape.ts";
import { spellLayout } from "../layout/spelling.ts";
import { endMs, tickStartMs } from "../layout/timeline.ts";
import type { BareSnowflake, Inspection, KnownSnowflake, PresetReading, Reading } from "./inspection.ts";
import { MAX_AHEAD_MS, snowflakeTimeNote, withNote } from "./notes.ts";

const BITS = 64;
/** Every small number falls in the first days of every layout, so a time there is evidence of nothing. */
const MIN_AGE_OF_LAYOUT_MS = 7 * 86_400_000;
/** The first Snowflakes are from 2010. This bounds the layouts that count from 1970. */
const EARLIEST_MS = 1_262_304_000_000;

const PRESETS = (Object.keys(layouts) as LayoutName[]).map((layout) => ({ layout, shape: resolveLayout(layout) }));

const scratch = new DataView(new ArrayBuffer(BITS / 8));

/** @throws `INVALID_ID` */
export function inspectSnowflake(input: unknown, shape: Shape | undefined): KnownSnowflake | BareSnowflake {
  const value = parseId(input, shape?.bits ?? BITS);
  const id = typeof input === "string" ? input : `${value}`;
  const words = wordsOf(value);
  if (shape === undefined) return { kind: "snowflake", id, readings: plausibleReadings(words) };
  const ms = timeOf(shape, words);
  const { time, node, sequence, fields, widths } = read(shape, words, ms);
  return withNote<KnownSnowflake>(
    { kind: "snowflake", id, time, node, sequence, fields, widths },
    snowflakeTimeNote(shape, ms),
  );
}

/** For a Snowflake whose link or mention tells its layout. One that the caller named still decides. */
export function inspectSnowflakeFrom(
  layout: LayoutName,
  id: string,
  named: Shape | undefined,
): KnownSnowflake | BareSnowflake {
  const shape = resolveLayout(layout);
  if (named === undefined) {
    const { kind, id: _, notes, ...reading } = inspectSnowflake(id, shape) as KnownSnowflake;
    return { kind, id, readings: [{ layout, ...reading }], ...(notes && { notes }) };
  }
  const result = inspectSnowflake(id, named);
  if (spellLayout(named.definition) === spellLayout(shape.definition)) return result;
  const message = `The link or mention suggests the layout "${layout}", but the ID was read under another. Name that layout to get its time.`;
  return withNote(result, { code: "other-layout", message });
}

/** For an ID in a link, which is a live service's. A layout that has ended fits nearly any number, so alone it is no reading. */
export function unlessOnlyEnded(result: Inspection): Inspection {
  const onlyEnded = result.readings?.every(({ layout }) => endMs(resolveLayout(layout)) < Date.now());
  return onlyEnded ? { ...(result as BareSnowflake), readings: [] } : result;
}

function plausibleReadings(words: readonly number[]): PresetReading[] {
  const latestMs = Date.now() + MAX_AHEAD_MS;
  const readings: PresetReading[] = [];
  for (const { layout, shape } of PRESETS) {
    const ms = timeOf(shape, words);
    const plausible = ms >= Math.max(shape.epochMs + MIN_AGE_OF_LAYOUT_MS, EARLIEST_MS) && ms <= latestMs;
    if (!plausible || readBits(words, 0, BITS - shape.bits) > 0) continue;
    const { time, node, sequence, fields, widths } = read(shape, words, ms);
    readings.push({ layout, time, node, sequence, fields, widths });
  }
  return readings;
}

function wordsOf(value: bigint): number[] {
  scratch.setBigUint64(0, value);
  return [scratch.getInt32(0), scratch.getInt32(4)];
}

function timeOf(shape: Shape, words: readonly number[]): number {
  return tickStartMs(shape, readBits(words, BITS - shape.bits, shape.time.bits));
}

function read(shape: Shape, words: readonly number[], ms: number): Reading {
  const { fields, widths } = cutBits(words, shape.definition.fields, BITS - shape.bits);
  // No field of a layout is too wide for a number.
  let node = 0;
  for (const { name, size } of shape.nodeFields) node = node * size + (fields[name] as number);
  return { time: new Date(ms).toISOString(), node, sequence: fields.sequence as number, fields, widths };
}
