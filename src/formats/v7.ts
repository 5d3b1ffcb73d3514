// UUIDv7, which is also the value of a TypeID: 48 bits of time, a 26-bit counter that starts at random in each
// millisecond (RFC 9562, section 6.2, method 1), and 48 bits drawn for each ID.

import { sharedAcrossCopies } from "../core/copies.ts";
import { randomWord } from "../core/entropy.ts";
import { withVariant } from "./hex.ts";
import { advance, newOrder, type Order } from "./order.ts";
import type { Draw } from "./sources.ts";
import type { Span } from "./span.ts";
import type { Encode128 } from "./words.ts";

export const V7_SPAN: Span = { format: "UUIDv7", firstMs: 0, lastMs: 0xffff_ffff_ffff };

const MAX_COUNTER = 0x3ff_ffff;

let shared: Order | undefined;

export function nextV7(order: Order, nowMs: number, draw: Draw, encode: Encode128): string {
  const counter = advance(order, V7_SPAN, nowMs, order.counter === MAX_COUNTER) ? draw() : order.counter + 1;
  order.counter = counter & MAX_COUNTER;
  return encode(
    (order.ms / 0x10000) | 0,
    (order.ms << 16) | 0x7000 | (order.counter >> 14),
    withVariant((counter << 16) | (draw() & 0xffff)),
    draw(),
  );
}

/** The next value in the order that `uuidv7()` and `typeid()` share. */
export function nextSharedV7(nowMs: number, encode: Encode128): string {
  shared ??= sharedAcrossCopies("uuidv7", newOrder());
  return nextV7(shared, nowMs, randomWord, encode);
}

/** A value that owes nothing to any before it. */
export function unorderedV7(ms: number, draw: Draw, encode: Encode128): string {
  return nextV7(newOrder(), ms, draw, encode);
}
