import { checkInteger, checkOptions, invalid } from "../core/check.ts";
import { decodeCrockford64, encodeCrockford64 } from "../core/crockford.ts";
import { GraupelError } from "../core/errors.ts";
import { showTime } from "../core/show.ts";
import { type Instant, toUnixMs } from "../core/time.ts";
import { chosenNode, type NodeChoice } from "./node-choice.ts";
import { compareIds, type IdInput, notAnId, parseId, readId } from "./parse.ts";
import { type IdSchema, idSchema } from "./schema.ts";
import { type Field, type LayoutDefinition, placeField, placeNode, readField, type Shape, shapeOf } from "./shape.ts";
import { checkedTickAt, endMs, tickAt, tickStartMs } from "./timeline.ts";

/** A `bigint` that the type checker keeps apart from the IDs of other things. See `Layout.brand`. */
export type Branded<Name extends string> = bigint & { readonly "~brand": Name };

/** What an ID holds. */
export interface DecodedId {
  /** The start of its tick. */
  readonly time: Date;
  /** All node fields, joined from high to low. */
  readonly node: number;
  readonly sequence: number;
  /** Each field's raw value by name. `fields.time` counts ticks since the epoch. */
  readonly fields: Readonly<Record<string, number>>;
}

/** What `Layout.compose` takes. A part that is left out is taken from `fields`, or is 0. */
export interface IdParts {
  readonly time: Instant;
  readonly node?: NodeChoice | undefined;
  readonly sequence?: number | undefined;
  /** Raw values by name, `generation` for one. They must agree with the other parts. */
  readonly fields?: Readonly<Record<string, number>> | undefined;
}

/** How the bits of an ID are spent. Its methods need no `this`, so they can be passed around. */
export interface Layout<Id extends bigint = bigint> {
  /** When tick 0 starts, in ISO form. */
  readonly epoch: string;
  readonly tickMs: number;
  /** Each field's width, from high bits to low. */
  readonly fields: Readonly<Record<string, number>>;
  /** The width of an ID. With 53 or fewer it fits a JavaScript number. */
  readonly bits: number;
  readonly nodeCount: number;
  /** The most that one node can mint. */
  readonly idsPerSecond: number;
  /** The first moment at which it can no longer mint, in ISO form. */
  readonly end: string;

  /** A checked ID. @throws `INVALID_ID`, also for a number that has lost digits. */
  parse(id: IdInput): Id;
  /** @throws `INVALID_ID` */
  decode(id: IdInput): DecodedId;
  /** The start of the ID's tick, in Unix milliseconds. @throws `INVALID_ID` */
  timeOf(id: IdInput): number;
  /**
   * The ID with these parts: the inverse of `decode`. Nothing makes it unique; for old rows, use `graupel/backfill`.
   * @throws `TIME_OUT_OF_RANGE`, `INVALID_NODE`, `INVALID_ARGUMENT`
   */
  compose(parts: IdParts): Id;
  /**
   * The bounds, both included, of the IDs of every tick that overlaps [from, to): for `WHERE id BETWEEN min AND max`.
   * Times outside the layout clamp, so both fit a BIGINT. With no such tick, `min` is above `max`.
   */
  range(from: Instant, to: Instant): { min: Id; max: Id };
  /** For `sort`: orders IDs by value, as comparing their decimal strings does not. @throws `INVALID_ID` */
  compare(a: IdInput, b: IdInput): -1 | 0 | 1;
  /** 13 characters of Crockford's base 32, which sort as text in the order of the IDs. @throws `INVALID_ID` */
  toBase32(id: IdInput): string;
  /** The inverse of `toBase32`, in either letter case. @throws `INVALID_ID` */
  fromBase32(text: string): Id;
  /** This same layout, typed so that its IDs cannot be passed where those of another brand are wanted. */
  brand<Name extends string>(): Layout<Branded<Name>>;
  /** Makes the layout a Standard Schema validator, with `parse` as its check. */
  readonly "~standard": IdSchema<Id>;
}

/**
 * A layout of your own. Once it has minted, none of its settings can change.
 * @throws `INVALID_LAYOUT`, also for an epoch that lies ahead, has no time zone, or looks like seconds.
 */
export function defineLayout(definition: LayoutDefinition): Layout {
  const shape = shapeOf(checkOptions("defineLayout", definition, ["epoch", "tickMs", "fields"], "INVALID_LAYOUT"));
  if (shape.epochMs > Date.now()) throw invalid("epoch", shape.definition.epoch, "in the past", "INVALID_LAYOUT");
  return layoutOf(shape);
}

export function layoutOf(shape: Shape): Layout {
  const parse = (id: unknown) => parseId(id, shape.bits);
  const layout: Layout = {
    ...shape.definition,
    bits: shape.bits,
    nodeCount: shape.nodeCount,
    idsPerSecond: (shape.sequence.size * 1000) / shape.tickMs,
    end: showTime(endMs(shape)),
    parse,
    decode: (id) => decode(shape, parse(id)),
    timeOf: (id) => tickStartMs(shape, readField(shape.time, parse(id))),
    compose: (parts) => compose(shape, parts),
    range: (from, to) => range(shape, toUnixMs("from", from), toUnixMs("to", to)),
    compare: (a, b) => compareIds(a, b, shape.bits),
    toBase32: (id) => encodeCrockford64(parse(id)),
    fromBase32(text) {
      const id = typeof text === "string" ? decodeCrockford64(text) : undefined;
      if (id === undefined)
        throw notAnId(text, "the base 32 form is 13 of 0-9 and A-Z without I, L, O and U, from 0… to F…");
      return parse(id);
    },
    brand: <Name extends string>() => layout as Layout<Branded<Name>>,
    "~standard": idSchema((id) => readId(id, shape.bits)),
  };
  // Kept out of JSON, so that a layout prints as its facts alone.
  return Object.freeze(Object.defineProperty(layout, "~standard", { enumerable: false }));
}

function decode(shape: Shape, id: bigint): DecodedId {
  const fields: Record<string, number> = {};
  let node = 0;
  for (const field of shape.fields) {
    const value = readField(field, id);
    // V8 stores under a name that it can see several times as fast as under one that varies.
    if (field === shape.time) fields.time = value;
    else if (field === shape.sequence) fields.sequence = value;
    else {
      fields[field.name] = value;
      if (field !== shape.generation) node = node * field.size + value;
    }
  }
  return {
    time: new Date(tickStartMs(shape, fields.time as number)),
    node,
    sequence: fields.sequence as number,
    fields,
  };
}

function compose(shape: Shape, parts: IdParts): bigint {
  const { time, node, sequence, fields = {} } = checkOptions("compose", parts, ["time", "node", "sequence", "fields"]);
  const place = (field: Field, value: unknown) => placeField(field, checkInteger(field.name, value, 0, field.size - 1));
  checkOptions("fields", fields, Object.keys(shape.definition.fields));
  const named = shape.fields.filter(({ name }) => Object.hasOwn(fields, name));

  // The whole time field, with the top bit that minting leaves alone: others' IDs may use it.
  const timeline = { ...shape, lastTick: shape.time.size - 1 };
  let id = placeField(shape.time, checkedTickAt(timeline, toUnixMs("time", time)));
  if (node !== undefined) id |= placeNode(shape, chosenNode(shape, node));
  if (sequence !== undefined) id |= place(shape.sequence, sequence);
  for (const field of named) {
    const placed = place(field, fields[field.name]);
    const givenTwice =
      field === shape.time ||
      (field === shape.sequence ? sequence !== undefined : node !== undefined && field !== shape.generation);
    if (givenTwice && readField(field, id) !== fields[field.name]) {
      throw invalid(`fields.${field.name}`, fields[field.name], `${readField(field, id)}, as the other parts say`);
    }
    id |= placed;
  }
  return id;
}

function range(shape: Shape, fromMs: number, toMs: number): { min: bigint; max: bigint } {
  if (fromMs > toMs) {
    throw new GraupelError("INVALID_ARGUMENT", `from, ${showTime(fromMs)}, must not be after to, ${showTime(toMs)}.`);
  }
  const first = Math.max(tickAt(shape, fromMs), 0);
  const last = Math.min(tickAt(shape, toMs - 1), shape.lastTick);
  if (fromMs === toMs || first > last) return { min: 1n, max: 0n };
  return { min: placeField(shape.time, first), max: placeField(shape.time, last + 1) - 1n };
}
