// The IDs inside a longer text: a line of JSON, YAML or a log, a link, a mention. Each pattern either reads the text once
// or has bounded repeats, so the time is linear in the text's length.
import { isFloatText } from "../layout/parse.ts";
import type { LayoutName } from "../layout/presets.ts";
import { spellingOf, tryRead } from "./spellings.ts";

export interface Found {
  /** It has a spelling, though reading it may still throw. */
  readonly text: string;
  /** Where it starts. */
  readonly index: number;
  /** Of a Snowflake whose link or mention tells. */
  readonly layout?: LayoutName | undefined;
}

/** A word takes in its sign, fraction and exponent. Escapes are matched so that their digits join no word. */
const ESCAPE_OR_WORD = /%[\da-f]{2}|\\(?:u[\da-f]{4}|[nrt])|([\w-]+(?:(?<=\d)\.\d\w*)?(?:(?<=\de)\+\d+)?)/gi;

/** Counts, phone numbers and Unix times in milliseconds are shorter. */
const MIN_UNLABELLED_LENGTH = 15;
/**
 * A UUID or a Snowflake that is joined to a name, as in `order-175928847299117063`. A hyphen that joins nothing is a
 * sign, and the last group of a damaged UUID is no Snowflake.
 */
const JOINED_ID =
  /(?<=^|\w[-_])(?:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|(?<!(?:-[\da-f]{4}){2}-)(?:(?<!^)-)?[1-9]\d{14,19})(?=$|[-_])/gi;

// These look back from the start of a word.
const after = (...patterns: RegExp[]) => new RegExp(`(?<=${patterns.map(({ source }) => source).join("|")})`, "y");

/** `id=`, `"user_id": "`, `orderId: `, `"$oid":"`, but not `paid=` or `pid=`. */
const AFTER_KEY = after(
  /(?:(?<![A-Za-z])(?:[gu]uid|[GU]UID|o?id|I[Dd])|[a-z]I[Dd])(?:_str)?\\?["']?\s{0,8}[:=]\s{0,8}\\?["']?/,
);
/** The rest of a number that a comma or a space has split: `175,928,847`. */
const MORE_DIGITS = /^[, ]\d/;

const ORIGINS: readonly (readonly [LayoutName, RegExp])[] = [
  ["twitter", after(/\b(?:twitter|x)\.com\/(?:#!\/)?(?:\w{1,20}\/){0,2}(?:status|statuses|lists|user)\//)],
  [
    "discord",
    after(
      /\bdiscord(?:app)?\.(?:com|net)\/(?:channels|users|attachments)\/(?:(?:@me|\d{1,20})\/){0,2}/,
      /<(?:@[!&]?|#|a?:\w{1,32}:)/,
    ),
  ],
  ["mastodon", after(/(?:\/@[\w.@-]{1,100}|\/(?:users\/[\w.-]{1,64}|web|api\/v1)\/statuses)\//)],
];

/** In the order of the text, with any repeats. */
export function findIds(text: string): Found[] {
  return [...text.matchAll(ESCAPE_OR_WORD)].flatMap(({ 1: word, index }): Found | Found[] => {
    if (word === undefined) return [];
    const follows = (pattern: RegExp) => {
      pattern.lastIndex = index;
      return pattern.test(text);
    };
    const [layout] = (/^[1-9]\d*$/.test(word) && ORIGINS.find(([, origin]) => follows(origin))) || [];
    const labelled = follows(AFTER_KEY) && !MORE_DIGITS.test(text.slice(index + word.length));
    if (labelled || layout ? spellingOf(word) : isPlainlyAnId(word)) return { text: word, index, layout };
    return [...word.matchAll(JOINED_ID)].map((part) => ({ text: part[0], index: index + part.index }));
  });
}

/** Whether a word that nothing labels is an ID, or was one until it became a float. Any slug could be a NanoID. */
function isPlainlyAnId(word: string): boolean {
  if (isFloatText(word)) return Number(word) >= 10 ** (MIN_UNLABELLED_LENGTH - 1);
  if (word.length < MIN_UNLABELLED_LENGTH || !/\d/.test(word)) return false;
  const kind = tryRead(word)?.kind;
  return kind !== undefined && kind !== "nanoid";
}
