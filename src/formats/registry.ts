// Every format but the Snowflake, in one table. The CLI, the sidecar, `inspect` and the web page derive their lists
// from it. It loads every format, so no format imports it, and `graupel next` does only on demand.
import { cutBits, type FormattedId } from "./fields.ts";
import { ksuid, ksuidRange, ksuidTime, ksuidToBytes } from "./ksuid.ts";
import { nanoid } from "./nanoid.ts";
import { inspectObjectId } from "./objectid.ts";
import type { IdRange } from "./span.ts";
import { typeid, typeidPrefix, typeidRange, typeidToUuid } from "./typeid.ts";
import { parseUlid, ulid, ulidRange, ulidToBytes } from "./ulid.ts";
import { uuidv1, uuidv4, uuidv6, uuidv6Range, uuidv7, uuidv7Range } from "./uuid.ts";
import { inspectUuid } from "./uuid-fields.ts";
import { leadingMs, type Words128, wordsOfBytes } from "./words.ts";
import { inspectXid } from "./xid.ts";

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
export interface Reader {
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

interface Format {
  readonly makers?: readonly Maker[];
  /** Only if its text tells what it is. */
  readonly reader?: Reader;
}

const ULID_WIDTHS = Object.freeze({ time: 48, random: 80 });
const KSUID_WIDTHS = Object.freeze({ time: 32, random: 128 });

const FORMATS: readonly Format[] = [
  {
    makers: [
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
    ],
    reader: {
      kind: "uuid",
      label: "UUID",
      // Text of 21 characters is left to the NanoID.
      pattern: /^(?!.{21}$)(?:urn:uuid:|\{)?\w{6,10}-\w{3,5}-|^[\da-f]{32}$/i,
      read: inspectUuid,
    },
  },
  {
    makers: [
      {
        name: "ulid",
        label: "ULID",
        about: "A ULID is 26 characters that sort by time.",
        make: ulid,
        range: ulidRange,
      },
    ],
    reader: {
      kind: "ulid",
      label: "ULID",
      pattern: /^[\da-z]{26}$/i,
      read(text) {
        const id = parseUlid(text);
        const words = wordsOfBytes("ULID", ulidToBytes(id), 4) as Words128;
        return { kind: "ulid", id, time: new Date(leadingMs(words)).toISOString(), ...cutBits(words, ULID_WIDTHS) };
      },
    },
  },
  {
    makers: [
      {
        name: "ksuid",
        label: "KSUID",
        about: "A KSUID holds a time in seconds and 128 random bits. It needs a case-sensitive column.",
        make: ksuid,
        range: ksuidRange,
      },
    ],
    reader: {
      kind: "ksuid",
      label: "KSUID",
      pattern: /^[\da-z]{27}$/i,
      read(id) {
        const bits = cutBits(wordsOfBytes("KSUID", ksuidToBytes(id), 5), KSUID_WIDTHS);
        return { kind: "ksuid", id, time: ksuidTime(id).toISOString(), ...bits };
      },
    },
  },
  {
    makers: [
      {
        name: "nanoid",
        label: "NanoID",
        about: "A NanoID is 126 random bits, in 21 characters that are safe in a URL.",
        make: () => nanoid(),
      },
    ],
    reader: {
      kind: "nanoid",
      label: "NanoID",
      // Both letter cases keep out numbers and most words, and only 1 NanoID in 28,000 lacks one.
      pattern: /^(?=[\w-]{21}$)(?=.*[a-z]).*[A-Z]/,
      read(id) {
        const message =
          "The text may be a NanoID, going only by its length and alphabet. A NanoID is random, and holds no time or fields.";
        return {
          kind: "nanoid",
          id,
          fields: {},
          widths: Object.freeze({}),
          notes: [{ code: "maybe-nanoid", message }],
        };
      },
    },
  },
  {
    makers: [
      {
        name: "typeid",
        label: "TypeID",
        about: "A TypeID is a UUIDv7 behind a prefix that names its type.",
        takesPrefix: true,
        make: (prefix = "") => typeid(prefix),
        range: (fromMs, toMs, prefix = "") => typeidRange(prefix, fromMs, toMs),
      },
    ],
    reader: {
      kind: "typeid",
      label: "TypeID",
      pattern: /^\w*_[\da-z]{21,}$/i,
      read: (id) => ({ ...inspectUuid(typeidToUuid(id)), kind: "typeid", id, prefix: typeidPrefix(id) }),
    },
  },
  {
    reader: {
      kind: "objectid",
      label: "ObjectId",
      title: "MongoDB ObjectId",
      pattern: /^[\da-f]{24}$/i,
      read: inspectObjectId,
    },
  },
  { reader: { kind: "xid", label: "xid", pattern: /^[\da-v]{20}$/, read: inspectXid } },
];

export const MAKERS: readonly Maker[] = FORMATS.flatMap(({ makers = [] }) => makers);
export const READERS: readonly Reader[] = FORMATS.flatMap(({ reader }) => reader ?? []);

/** The names under which a generator's IDs are asked for: in decimal, and in their 13-character form. */
export const SNOWFLAKE_NAMES: readonly string[] = ["snowflake", "base32"];

/** Every name that IDs can be asked for by, with the versions of a format in rising order. */
export const FORMAT_NAMES: readonly string[] = [
  ...SNOWFLAKE_NAMES,
  ...FORMATS.flatMap(({ makers = [] }) => makers.map(({ name }) => name).sort()),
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
