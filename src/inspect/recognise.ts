// From what somebody pasted to the one ID that they meant.
import { GraupelError } from "../core/errors.ts";
import { show } from "../core/show.ts";
import { listReadable } from "../formats/registry.ts";
import { isFloatText, notAnId } from "../layout/parse.ts";
import type { Shape } from "../layout/shape.ts";
import { isToken } from "../mask/token-text.ts";
import { type Found, findIds } from "./find.ts";
import type { Inspection } from "./inspection.ts";
import { withNote } from "./notes.ts";
import { inspectSnowflake, inspectSnowflakeFrom, unlessOnlyEnded } from "./snowflake.ts";
import { spellingOf, tryRead } from "./spellings.ts";

export const MAX_TEXT_LENGTH = 4096;
const MAX_IDS_SHOWN = 5;

/** What comes along when an ID is copied from JSON, source code, a chat or a spreadsheet. `\s` takes in a BOM. */
const BEFORE = /^(?:[\s\u200b"'`“”‘’[(=]|(?:new )?(?:ObjectId|UUID|Long|NumberLong)\()+/;
/** Only a match from the start of a run is tried, which keeps the time linear. */
const AFTER = /(?<![\s\u200b"'`“”‘’\]),;])[\s\u200b"'`“”‘’\]),;]+$/;

/** Text that is one link. The group ends where its query starts; a fragment may hold a path of its own. */
const LINK = /^(<?(?:https?:\/\/[^\s/?]+|[\w-]+(?:\.[\w-]+)+)\/[^\s?]*)(?:\?\S*)?$/;

/** The text without the quotes, spaces and punctuation around it. Empty if that is all there is. */
export function unwrap(text: string): string {
  return text.length > MAX_TEXT_LENGTH ? text : text.replace(BEFORE, "").replace(AFTER, "");
}

/** `inspect`, with its layout resolved. @throws `INVALID_ID` */
export function recognise(input: unknown, shape: Shape | undefined): Inspection {
  if (typeof input !== "string") return inspectSnowflake(input, shape);
  if (input.length > MAX_TEXT_LENGTH) throw notAnId(input, `it is over ${MAX_TEXT_LENGTH} characters long`);
  const text = unwrap(input);
  return tryRead(text, shape) ?? readFound(text, shape);
}

function readFound(text: string, shape: Shape | undefined): Inspection {
  if (isToken(text)) throw notAnId(text, `it is an opaque token. "graupel unmask" and the key give its ID`);
  // A decimal comma would split a float into two words.
  const found = isFloatText(text) ? [] : findIds(text);
  const [first] = found;
  if (first === undefined) return read({ text }, shape);
  const readThere = (one: Found) =>
    text[one.index - 1] === "/" ? unlessOnlyEnded(read(one, shape)) : read(one, shape);

  const texts = [...new Set(found.map((each) => each.text))];
  if (texts.length === 1) return readThere(found.find(({ layout }) => layout) ?? first);

  const pathLength = LINK.exec(text)?.[1]?.length ?? 0;
  const target = found.findLast(({ index }) => index < pathLength);
  if (target === undefined) {
    throw new GraupelError("INVALID_ID", `The text holds ${texts.length} IDs: ${list(texts)}. Give one at a time.`);
  }
  const others = list(texts.filter((each) => each !== target.text));
  const message = `The link holds ${texts.length} IDs. This one is the last in its path, which is what the link points to. The link also holds ${others}.`;
  return withNote(readThere(target), { code: "several-ids", message });
}

function read({ text, layout }: Omit<Found, "index">, shape: Shape | undefined): Inspection {
  if (layout !== undefined) return inspectSnowflakeFrom(layout, text, shape);
  const spelling = spellingOf(text);
  if (spelling !== undefined) return spelling.read(text, shape);
  throw notAnId(text, `it has the form of no Snowflake, ${listReadable("", "or")}, and none was found in it`);
}

function list(texts: readonly string[]): string {
  return [...texts.slice(0, MAX_IDS_SHOWN).map(show), ...(texts.length > MAX_IDS_SHOWN ? ["…"] : [])].join(", ");
}
