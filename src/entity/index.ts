// The `graupel/entity` entry: one definition for the type, the minting and the public form of one kind of ID.
import { checkBoolean, checkOptions } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import type { CallOptions } from "../core/wait.ts";
import type { Branded } from "../layout/layout.ts";
import { layouts } from "../layout/presets.ts";
import type { IdSchema } from "../layout/schema.ts";
import { type Key, resolveKey } from "../mask/key.ts";
import { checkPrefix } from "../mask/token-text.ts";
import { createTokens, type Tokens } from "../mask/tokens.ts";
import type { IdGenerator } from "../snowflake/api.ts";
import { plainCodec } from "./plain.ts";

/** What `defineEntity` takes: a `key`, or else `plain: true`. */
export type EntityOptions<Prefix extends string = string> = {
  /** Starts each public ID, and names its type: 1 to 32 of a-z, 0-9 and "_", from a letter to a letter or a digit. */
  readonly prefix: Prefix;
  /** Any number of entities may share one. */
  readonly generator: Pick<IdGenerator, "next" | "nextAsync">;
} & (
  | {
      /** Makes every new token. A function is called when the first token is needed. Entities may share a key. */
      readonly key: Key | (() => Key | undefined);
      /** Up to 32 more keys whose tokens are still read. They are read together with `key`. */
      readonly oldKeys?: readonly Key[] | (() => readonly Key[] | undefined) | undefined;
      readonly plain?: false | undefined;
    }
  | {
      /** Writes an ID as 13 characters of base 32, which sort and need no key, but show its time and detect no typo. */
      readonly plain: true;
      readonly key?: undefined;
      readonly oldKeys?: undefined;
    }
);

/** One kind of record: a `bigint` of its own type inside, and text such as `ord_…` outside. Its methods need no `this`. */
export interface Entity<Prefix extends string = string> {
  /** The generator's `next()`. It needs no key. */
  next(): Branded<Prefix>;
  /** The generator's `nextAsync()`. It needs no key. */
  nextAsync(options?: CallOptions): Promise<Branded<Prefix>>;
  /**
   * The ID's public form. It takes an ID with no type too, as a driver or Prisma returns it, but not another entity's.
   * @throws `INVALID_ID`, `INVALID_KEY`
   */
  encode(id: (bigint & { readonly "~brand"?: Prefix }) | string | number): `${Prefix}_${string}`;
  /** The inverse of `encode`. @throws `INVALID_TOKEN`, also for another entity's; `UNKNOWN_KEY`, `INVALID_KEY` */
  decode(text: string): Branded<Prefix>;
  /** Makes this a Standard Schema validator, with `decode` as its check. It throws `INVALID_KEY`, which is no fault of the input. */
  readonly "~standard": IdSchema<Branded<Prefix>, string>;
}

/** The type of an entity's IDs, as in `IdOf<typeof Order>`. At run time it is a plain `bigint`. */
export type IdOf<Of extends Pick<Entity, "next">> = ReturnType<Of["next"]>;

/**
 * Defines a kind of record. It touches neither the store nor the key, so call it at the top of a module, also one that
 * a build loads. Its tokens are those of `createTokens` with the same prefix and key.
 * @throws `INVALID_ARGUMENT`
 */
export function defineEntity<Prefix extends string>(options: EntityOptions<Prefix>): Entity<Prefix> {
  const known = ["prefix", "generator", "key", "oldKeys", "plain"];
  const { prefix, generator, key, oldKeys, plain = false } = checkOptions("defineEntity", options, known);
  checkPrefix(prefix);
  if (typeof generator?.next !== "function" || typeof generator.nextAsync !== "function") {
    throw refused(prefix, "needs a generator: that of getGenerator, or of openGenerator once awaited");
  }
  if (checkBoolean("plain", plain) ? (key ?? oldKeys) !== undefined : key === undefined) {
    throw refused(prefix, "takes either a key, as in key: () => process.env.ID_KEY, or plain: true and no keys");
  }

  // The default layout admits what a BIGINT holds, and so all that any generator mints. A generator's own layout may
  // be unknown until its store is open.
  const layout = layouts.default;
  let opened = plain ? plainCodec(prefix, layout) : undefined;
  /** A failure is not kept, so a key that arrives later works. */
  const codec = (): Tokens => {
    opened ??= createTokens({ prefix, key: readKey(prefix, key), oldKeys: read(oldKeys), layout });
    return opened;
  };

  return Object.freeze({
    next: () => generator.next(),
    nextAsync: (callOptions?: CallOptions) => generator.nextAsync(callOptions),
    encode: (id: bigint) => codec().encode(id),
    decode: (text: string) => codec().decode(text),
    // A missing key throws: it is the server's error, and not an issue that a client is shown.
    "~standard": { version: 1, vendor: "graupel", validate: (value: unknown) => codec()["~standard"].validate(value) },
  }) as Entity<Prefix>;
}

function read<Value>(source: Value | (() => Value)): Value {
  return typeof source === "function" ? (source as () => Value)() : source;
}

function readKey(prefix: string, source: EntityOptions["key"]): Uint8Array {
  return resolveKey(`The key of the entity "${prefix}"`, read(source));
}

function refused(prefix: string, problem: string): GraupelError {
  return new GraupelError("INVALID_ARGUMENT", `The entity "${prefix}" ${problem}.`);
}
