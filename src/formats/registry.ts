// Every format but the Snowflake, in two tables. The CLI, the sidecar, `inspect` and the web page derive their lists
// from them. This file loads every format, so no format imports it, and `graupel next` does only on demand.
import type { FormattedId } from "./fields.ts";
import { ksuid, ksuidRange } from "./ksuid.ts";
import { nanoid } from "./nanoid.ts";
import { readKsuid, readNanoid, readObjectId, readTypeid, readUlid, readUuid, readXid } from "./readers.ts";
import type { IdRange } from "./span.ts";
import { typeid, typeidRange } from "./typeid.ts";
import { ulid, ulidRange } from "./ulid.ts";
import { uuidv1, uuidv4, uuidv6, uuidv6Range, uuidv7, uuidv7Range } from "./uuid.ts";

/** One way to make IDs: a value of `--format`. A format with versions has one for each. */
export interface Maker {
  readonly name: string;
  readonly label: string;
  /** What the web page says of it. */
  readonly about: string;
  /** If so, `make` and `range` throw `INVALID_ARGUMENT` for a bad prefix. If not, they ignore it. */
  readonly takesPrefix?: true;
  make(prefix?: string): string;
  /** Only if its IDs sort by time. */
  range?(fromMs: number, toMs: number, prefix?: string): IdRange;
}

/** How `inspect` knows and reads a format. */
interface Reader {
  readonly kind: FormattedId["kind"];
  /** As a sentence lists it. */
  readonly label: string;
  /** As a heading has it, if that differs. */
  readonly title?: string;
  /** Loose, so that a near miss gets this format's reason. No text may fit the patterns of two formats. */
  readonly pattern: RegExp;
  /** @throws `INVALID_ID` with the reason */
  read(text: string): FormattedId;
}

export const MAKERS: readonly Maker[] = [
  {
    name: "uuidv7",
    label: "UUIDv7",
    about: "A UUIDv7 sorts by time, fits a uuid column, and reveals when it was made.",
    make: uuidv7,
    range: uuidv7Range,
  },
  {
    name: "uuidv4",
    label: "UUIDv4",
    about: "A UUIDv4 is 122 random bits, so it reveals nothing and has no order.",
    make: uuidv4,
  },
  {
    name: "uuidv6",
    label: "UUIDv6",
    about: "A UUIDv6 is a UUIDv1 whose fields are reordered so that it sorts by time.",
    make: uuidv6,
    range: uuidv6Range,
  },
  {
    name: "uuidv1",
    label: "UUIDv1",
    about: "A UUIDv1 is for systems that require one. Its MAC address field is random here.",
    make: uuidv1,
  },
  {
    name: "ulid",
    label: "ULID",
    about: "A ULID is 26 characters that sort by time.",
    make: ulid,
    range: ulidRange,
  },
  {
    name: "ksuid",
    label: "KSUID",
    about: "A KSUID holds a time in seconds and 128 random bits. It needs a case-sensitive column.",
    make: ksuid,
    range: ksuidRange,
  },
  {
    name: "nanoid",
    label: "NanoID",
    about: "A NanoID is 126 random bits, in 21 characters that are safe in a URL.",
    make: () => nanoid(),
  },
  {
    name: "typeid",
    label: "TypeID",
    about: "A TypeID is a UUIDv7 behind a prefix that names its type.",
    takesPrefix: true,
    make: (prefix = "") => typeid(prefix),
    range: (fromMs, toMs, prefix = "") => typeidRange(prefix, fromMs, toMs),
  },
];

export const READERS: readonly Reader[] = [
  // Text of 21 characters is left to the NanoID.
  {
    kind: "uuid",
    label: "UUID",
    pattern: /^(?!.{21}$)(?:urn:uuid:|\{)?\w{6,10}-\w{3,5}-|^[\da-f]{32}$/i,
    read: readUuid,
  },
  { kind: "ulid", label: "ULID", pattern: /^[\da-z]{26}$/i, read: readUlid },
  { kind: "ksuid", label: "KSUID", pattern: /^[\da-z]{27}$/i, read: readKsuid },
  // Both letter cases keep out numbers and most words, and only 1 NanoID in 28,000 lacks one.
  { kind: "nanoid", label: "NanoID", pattern: /^(?=[\w-]{21}$)(?=.*[a-z]).*[A-Z]/, read: readNanoid },
  { kind: "typeid", label: "TypeID", pattern: /^\w*_[\da-z]{21,}$/i, read: readTypeid },
  { kind: "objectid", label: "ObjectId", title: "MongoDB ObjectId", pattern: /^[\da-f]{24}$/i, read: readObjectId },
  { kind: "xid", label: "xid", pattern: /^[\da-v]{20}$/, read: readXid },
];

/** The names under which a generator's IDs are asked for: in decimal, and in their 13-character form. */
export const SNOWFLAKE_NAMES: readonly string[] = ["snowflake", "base32"];

const names = MAKERS.map(({ name }) => name);

/** Every name that IDs can be asked for by, with the versions of UUID in rising order. */
export const FORMAT_NAMES: readonly string[] = [
  ...SNOWFLAKE_NAMES,
  ...names.filter((name) => name.startsWith("uuid")).sort(),
  ...names.filter((name) => !name.startsWith("uuid")),
];

/** The names that take a prefix, for a message. */
export const PREFIXED_NAMES: string = MAKERS.flatMap(({ name, takesPrefix }) => (takesPrefix ? name : [])).join(" or ");

/** Safe for any value from a request. */
export function findMaker(name: unknown): Maker | undefined {
  return MAKERS.find((maker) => maker.name === name);
}

/** The labels of the readers, for a sentence: "UUID, ULID, … or xid". */
export function listReadable(ending: "" | "s", conjunction: "and" | "or"): string {
  const labels = READERS.map(({ label }) => label + ending);
  return `${labels.slice(0, -1).join(", ")} ${conjunction} ${labels.at(-1)}`;
}
