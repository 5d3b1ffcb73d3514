// Text that is one ID and nothing else: which kind it is, and what reads it.
import { decodeCrockford64 } from "../core/crockford.ts";
import { GraupelError } from "../core/errors.ts";
import { READERS } from "../formats/registry.ts";
import type { Shape } from "../layout/shape.ts";
import type { Inspection } from "./inspection.ts";
import { formatTimeNote, withNote } from "./notes.ts";
import { inspectSnowflake } from "./snowflake.ts";

interface Spelling {
  readonly pattern: RegExp;
  /** @throws `INVALID_ID` */
  read(text: string, shape: Shape | undefined): Inspection;
}

/** The first pattern that fits decides. They are loose, so that a near miss gets its own format's reason. */
const SPELLINGS: readonly Spelling[] = [
  { pattern: /^(?:0|[1-9]\d{0,19})$/, read: inspectSnowflake },
  { pattern: /^(?:0|[1-9]\d{0,19})[nL]$/, read: (text, shape) => inspectSnowflake(text.slice(0, -1), shape) },
  { pattern: /^0x[\da-f]{1,16}$/i, read: (text, shape) => inspectSnowflake(BigInt(text), shape) },
  {
    pattern: /^[\dA-F][\dA-HJKMNP-TV-Z]{12}$/i,
    read: (text, shape) => inspectSnowflake(decodeCrockford64(text), shape),
  },
  ...READERS.map(({ pattern, read }) => ({
    pattern,
    read(text: string) {
      const result = read(text);
      return withNote(result, formatTimeNote(result));
    },
  })),
  { pattern: /^[+-]?\d[\d.,_ ]*(?:e\+?\d+)?$/i, read: inspectSnowflake },
];

export function spellingOf(text: string): Spelling | undefined {
  return SPELLINGS.find(({ pattern }) => pattern.test(text));
}

/** What the text holds, or `undefined` if it is not a sound ID. */
export function tryRead(text: string, shape?: Shape): Inspection | undefined {
  try {
    return spellingOf(text)?.read(text, shape);
  } catch (error) {
    if (error instanceof GraupelError) return undefined;
    throw error;
  }
}
