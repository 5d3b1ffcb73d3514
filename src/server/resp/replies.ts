// Replies in the Redis protocol, as Latin-1 text that stands for bytes.
import type { GraupelError } from "../../core/errors.ts";
import { type Batch, list, type Pieces } from "../listing.ts";

export const OK = "+OK\r\n";
export const EMPTY_ARRAY = "*0\r\n";

export function bulk(bytes: string): string {
  return `$${bytes.length}\r\n${bytes}\r\n`;
}

export function integer(value: number | bigint): string {
  return `:${value}\r\n`;
}

export function bulks(ids: Batch): Pieces {
  const items = ids.splice(0).map((id) => bulk(`${id}`));
  return list(items, `*${items.length}\r\n`, "", "");
}

/** RESP2 has no maps, and takes the keys and values in turn. The values are replies already. */
export function map(entries: Readonly<Record<string, string>>, version: 2 | 3): string {
  const pairs = Object.entries(entries).map(([key, value]) => bulk(key) + value);
  return `${version === 3 ? `%${pairs.length}` : `*${2 * pairs.length}`}\r\n${pairs.join("")}`;
}

/** The first word is the code, unless clients look for one of Redis's own there. */
export function failure({ code, message }: GraupelError, firstWord: string = code): string {
  // A line break would end the reply, and let a caller's text pass for the next.
  return `-${firstWord} ${Buffer.from(message.replaceAll(/[\r\n]+/g, " ")).toString("latin1")}\r\n`;
}
