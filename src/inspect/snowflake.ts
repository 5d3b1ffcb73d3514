import { showTime } from "../core/show.ts";
import { cutBits } from "../formats/fields.ts";
import { parseId } from "../layout/parse.ts";
import { type LayoutName, layouts, resolveLayout } from "../layout/presets.ts";
import { readField, readNode, type Shape } from "../layout/shape.ts";
import { tickStartMs } from "../layout/timeline.ts";
import type { BareSnowflake, KnownSnowflake, PresetReading, Reading } from "./inspection.ts";

const DAY_MS = 86_400_000;
/** Every small number falls in the first days of every layout, so a time there is evidence of nothing. */
const MIN_AGE_OF_LAYOUT_MS = 7 * DAY_MS;
/** The first Snowflakes are from 2010. This bounds the layouts that count from 1970. */
const EARLIEST_MS = 1_262_304_000_000;

let presets: (readonly [LayoutName, Shape])[] | undefined;

/** @throws `INVALID_ID` */
export function inspectSnowflake(input: unknown, shape: Shape | undefined): KnownSnowflake | BareSnowflake {
  const id = parseId(input, shape?.bits ?? 64);
  if (shape !== undefined) return { kind: "snowflake", id: `${id}`, ...read(shape, id) };

  presets ??= (Object.keys(layouts) as LayoutName[]).map((name) => [name, resolveLayout(name)]);
  const latestMs = Date.now() + DAY_MS;
  const readings: PresetReading[] = [];
  for (const [layout, preset] of presets) {
    const ms = timeOf(preset, id);
    const plausible = ms >= Math.max(preset.epochMs + MIN_AGE_OF_LAYOUT_MS, EARLIEST_MS) && ms <= latestMs;
    if (plausible && id >> BigInt(preset.bits) === 0n) readings.push({ layout, ...read(preset, id) });
  }
  return { kind: "snowflake", id: `${id}`, readings };
}

function timeOf(shape: Shape, id: bigint): number {
  return tickStartMs(shape, readField(shape.time, id));
}

function read(shape: Shape, id: bigint): Reading {
  return {
    time: showTime(timeOf(shape, id)),
    node: readNode(shape, id),
    sequence: readField(shape.sequence, id),
    ...cutBits(id, shape.definition.fields),
  };
}
