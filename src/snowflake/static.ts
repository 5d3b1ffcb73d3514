import { checkOptions, invalid } from "../core/check.ts";
import { sharedAcrossCopies } from "../core/copies.ts";
import { systemRuntime } from "../core/runtime.ts";
import { type Instant, toUnixMs } from "../core/time.ts";
import { chosenNode } from "../layout/node-choice.ts";
import { parseId } from "../layout/parse.ts";
import { resolveLayout } from "../layout/presets.ts";
import { readField, type Shape } from "../layout/shape.ts";
import { tickAt } from "../layout/timeline.ts";
import type { IdGenerator, StaticGeneratorOptions } from "./api.ts";
import { type Cursor, newCursor } from "./cursor.ts";
import { partsWithoutSource, SnowflakeGenerator } from "./generator.ts";
import { MINTING_OPTIONS, resolveMinting } from "./settings.ts";

/**
 * A generator that needs no store, because you vouch for its node: no other process or thread may use it, and across
 * a restart only `after` protects against a clock that went back.
 *
 * Those made for one node and layout in one thread share their state, so making one for each call is safe.
 * One that is given a `clock` shares nothing.
 * @throws `INVALID_NODE`, `INVALID_LAYOUT`, `INVALID_ARGUMENT`
 */
export function createStaticGenerator<Id extends bigint = bigint>(
  options: StaticGeneratorOptions<Id>,
): IdGenerator<Id> {
  checkOptions("createStaticGenerator", options, ["node", "after", ...MINTING_OPTIONS]);
  const { layout = "default", after, clock } = options;
  const shape = resolveLayout(layout);
  const settings = { ...resolveMinting(options, systemRuntime), shape };
  const node = chosenNode(shape, options.node);
  const from = after === undefined ? 0 : tickOf(shape, after) + 1;

  const parts = partsWithoutSource(settings, clock === undefined ? sharedCursor(shape, node) : newCursor(shape));
  parts.minter.accept({ node, from, frontier: shape.lastTick });
  return new SnowflakeGenerator(parts) as IdGenerator as IdGenerator<Id>;
}

function tickOf(shape: Shape, after: bigint | Instant): number {
  const isId = typeof after === "bigint" || (typeof after === "string" && /^\d+$/.test(after));
  const tick = isId ? readField(shape.time, parseId(after, shape.bits)) : tickAt(shape, toUnixMs("after", after));
  // A time before the epoch would guard nothing; it is most likely in seconds.
  if (tick >= 0 && tick <= shape.lastTick) return tick;
  throw invalid("after", after, "an ID as a bigint or a string, or a time within the layout's life");
}

function sharedCursor(shape: Shape, node: number): Cursor {
  const { epochMs, tickMs, time, sequence, generation } = shape;
  // By bits and not by names: `default` and `tsid` are two layouts that mint the same IDs.
  const key = [
    epochMs,
    tickMs,
    time.shift,
    sequence.shift,
    sequence.bits,
    generation.shift,
    generation.bits,
    node,
  ].join();
  const cursors = sharedAcrossCopies("cursors", new Map<string, Cursor>());
  const cursor = cursors.get(key) ?? newCursor(shape);
  cursors.set(key, cursor);
  return cursor;
}
