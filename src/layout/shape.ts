// The arithmetic of a layout: where each field sits, and how ticks and node numbers map to bits.
import { checkInteger, invalid } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import { showTime } from "../core/show.ts";
import { type Instant, MAX_TIME_MS, toUnixMs } from "../core/time.ts";
import type { Timeline } from "./timeline.ts";

/** What `defineLayout` takes. */
export interface LayoutDefinition {
  /** When tick 0 starts, between 1970 and now. A bare date means UTC. */
  readonly epoch: Instant;
  /** The length of a tick, 1 to 86,400,000. Default: 1. */
  readonly tickMs?: number | undefined;
  /**
   * Each field's width, from high bits to low, 64 at most in all. `time` comes first, with up to 52, and `sequence`
   * is required, with up to 32. An optional `generation`, of up to 8, lets a generator go on with lower IDs after the
   * clock has stepped far back. All other fields together form the node number, of up to 48 bits.
   */
  readonly fields: Readonly<Record<string, number>>;
}

/** A definition in its one spelling, as a store keeps it. */
export interface CanonicalDefinition extends LayoutDefinition {
  readonly epoch: string;
  readonly tickMs: number;
}

export interface Field {
  readonly name: string;
  readonly bits: number;
  readonly shift: number;
  /** How many values it has, and what each adds to an ID. */
  readonly size: number;
  readonly unit: number;
  /** Its bits in the high and the low 32 of an ID. */
  readonly highMask: number;
  readonly lowMask: number;
}

export interface Shape extends Timeline {
  readonly definition: CanonicalDefinition;
  readonly bits: number;
  /** From high bits to low. */
  readonly fields: readonly Field[];
  readonly time: Field;
  readonly sequence: Field;
  /** Zero bits wide in a layout that has none. */
  readonly generation: Field;
  readonly nodeFields: readonly Field[];
  readonly nodeCount: number;
}

const MAX_TICK_MS = 86_400_000;
const MAX_NODE_BITS = 48;
/** The fields that are not part of the node, and the widest that each may be. */
const RESERVED_FIELDS = new Map([
  ["time", 52],
  ["sequence", 32],
  ["generation", 8],
]);

/** @throws `INVALID_LAYOUT` */
export function shapeOf(definition: LayoutDefinition): Shape {
  const { epoch, tickMs = 1, fields: widths } = definition;
  const epochMs = resolveEpoch(epoch);
  checkInteger("tickMs", tickMs, 1, MAX_TICK_MS, "INVALID_LAYOUT");

  const fields = placeFields(widths);
  const [time] = fields;
  const sequence = fields.find(({ name }) => name === "sequence");
  if (time?.name !== "time" || sequence === undefined) {
    throw badLayout(
      `needs "time" as its first field, and a "sequence" field, but has: ${Object.keys(widths).join(", ")}`,
    );
  }
  const bits = sumBits(fields);
  if (bits > 64) throw badLayout(`may have 64 bits at most, but its fields add up to ${bits}`);
  const nodeFields = fields.filter(({ name }) => !RESERVED_FIELDS.has(name));
  const nodeBits = sumBits(nodeFields);
  if (nodeBits > MAX_NODE_BITS) throw badLayout(`may have ${MAX_NODE_BITS} node bits at most, but has ${nodeBits}`);
  if (epochMs + time.size * tickMs > MAX_TIME_MS) {
    throw badLayout(`must end by ${showTime(MAX_TIME_MS)}, but ${time.bits} bits of ${tickMs} ms ticks last longer`);
  }

  return {
    definition: { epoch: showTime(epochMs), tickMs, fields: Object.freeze({ ...widths }) },
    epochMs,
    tickMs,
    // The top bit of 64 is the sign of a BIGINT.
    lastTick: 2 ** (bits === 64 ? time.bits - 1 : time.bits) - 1,
    bits,
    fields,
    time,
    sequence,
    generation: fields.find(({ name }) => name === "generation") ?? fieldOf("generation", 0, 0),
    nodeFields,
    nodeCount: 2 ** nodeBits,
  };
}

function resolveEpoch(epoch: Instant): number {
  const epochMs = toUnixMs("epoch", epoch, "INVALID_LAYOUT");
  if (epochMs < 0) throw invalid("epoch", epoch, "in 1970 or later", "INVALID_LAYOUT");
  // As seconds these are the years 1973 to 5138; as milliseconds, dates that nobody picks.
  if (typeof epoch === "number" && epoch >= 1e8 && epoch < 1e11) {
    throw invalid("epoch", epoch, `in milliseconds rather than seconds (${epoch * 1000}?)`, "INVALID_LAYOUT");
  }
  return epochMs;
}

function placeFields(widths: LayoutDefinition["fields"]): Field[] {
  if (typeof widths !== "object" || widths === null) {
    throw invalid("fields", widths, "an object such as { time: 41, node: 10, sequence: 12 }", "INVALID_LAYOUT");
  }
  const fields: Field[] = [];
  for (const [name, bits] of Object.entries(widths).reverse()) {
    if (!/^[A-Za-z]\w{0,31}$/.test(name)) {
      throw invalid("A field's name", name, `a letter, then up to 31 letters, digits or "_"`, "INVALID_LAYOUT");
    }
    checkInteger(`fields.${name}`, bits, 1, RESERVED_FIELDS.get(name) ?? MAX_NODE_BITS, "INVALID_LAYOUT");
    fields.unshift(fieldOf(name, bits, sumBits(fields)));
  }
  return fields;
}

function fieldOf(name: string, bits: number, shift: number): Field {
  const mask = ((1n << BigInt(bits)) - 1n) << BigInt(shift);
  const [highMask, lowMask] = [Number(BigInt.asIntN(32, mask >> 32n)), Number(BigInt.asIntN(32, mask))];
  // In V8 `**` gives a float even when it is whole, and a cursor that held one would count in floats.
  return { name, bits, shift, size: Math.round(2 ** bits), unit: Math.round(2 ** shift), highMask, lowMask };
}

function sumBits(fields: readonly Field[]): number {
  return fields.reduce((sum, { bits }) => sum + bits, 0);
}

function badLayout(problem: string): GraupelError {
  return new GraupelError("INVALID_LAYOUT", `A layout ${problem}.`);
}

const halves = /* @__PURE__ */ new DataView(/* @__PURE__ */ new ArrayBuffer(8));

/** Each step on a `bigint` would allocate one. No field is over 52 bits wide, so a double holds it exactly in its place. */
export function readField({ highMask, lowMask, unit }: Field, id: bigint): number {
  halves.setBigUint64(0, id);
  const placed = ((halves.getInt32(0) & highMask) >>> 0) * 2 ** 32 + ((halves.getInt32(4) & lowMask) >>> 0);
  // Whole already, but a float to V8 until it is rounded.
  return Math.floor(placed / unit);
}

export function placeField({ shift }: Field, value: number): bigint {
  return BigInt(value) << BigInt(shift);
}

/** The ID that has this node number and is zero elsewhere. */
export function placeNode({ nodeFields }: Shape, node: number): bigint {
  let [id, rest] = [0n, node];
  for (const field of nodeFields.toReversed()) {
    id |= placeField(field, rest % field.size);
    rest = Math.floor(rest / field.size);
  }
  return id;
}
