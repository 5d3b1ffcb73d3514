import { decodeCrockford64 } from "../core/crockford.ts";
import { listReadable, READERS } from "../formats/registry.ts";
import { notAnId } from "../layout/parse.ts";
import type { Shape } from "../layout/shape.ts";
import type { Inspection } from "./inspection.ts";
import { inspectSnowflake } from "./snowflake.ts";

const MAX_TEXT_LENGTH = 256;

type Read = (text: string, shape: Shape | undefined) => Inspection;

/** The first pattern that fits decides. They are loose, so that a near miss gets its own format's reason. */
const PATTERNS: readonly (readonly [RegExp, Read])[] = [
  [/^(?:0|[1-9]\d{0,19})[nL]?$/, (text, shape) => inspectSnowflake(text.replace(/\D$/, ""), shape)],
  [/^0x[\da-f]{1,16}$/i, (text, shape) => inspectSnowflake(BigInt(text), shape)],
  [/^[\dA-F][\dA-HJKMNP-TV-Z]{12}$/i, (text, shape) => inspectSnowflake(decodeCrockford64(text), shape)],
  ...READERS.map(({ pattern, read }) => [pattern, read] as const),
  [/^[+-]?\d[\d.,_ ]*(?:e\+?\d+)?$/i, inspectSnowflake],
];

/** What comes along when an ID is copied from JSON, source code, a chat or a spreadsheet. `\s` takes in a BOM. */
const BEFORE = /^(?:[\s\u200b"'`“”‘’[(=]|(?:new )?(?:ObjectId|UUID|Long|NumberLong)\()+/;
const AFTER = /[\s\u200b"'`“”‘’\]),;]+$/;

/** The text without the quotes, spaces and punctuation around it. Empty if that is all there is. */
export function unwrap(text: string): string {
  return text.length > MAX_TEXT_LENGTH ? text : text.replace(BEFORE, "").replace(AFTER, "");
}

/** `inspect`, with its layout resolved. @throws `INVALID_ID` */
export function recognise(input: unknown, shape: Shape | undefined): Inspection {
  if (typeof input !== "string") return inspectSnowflake(input, shape);
  if (input.length > MAX_TEXT_LENGTH) throw notAnId(input, `it is over ${MAX_TEXT_LENGTH} characters long`);
  const text = unwrap(input);
  for (const [pattern, read] of PATTERNS) if (pattern.test(text)) return read(text, shape);
  throw notAnId(text, `it has the form of no Snowflake, ${listReadable("", "or")}`);
}
