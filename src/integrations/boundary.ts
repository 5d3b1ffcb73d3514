// graupel/boundary: IDs are decimal text outside a program, because a JSON number loses digits past 2^53.
import { checkOptions, invalid } from "../core/check.ts";
import type { Layout } from "../layout/layout.ts";
import { isLong, notAnId, parseId } from "../layout/parse.ts";
import { type LayoutName, resolveLayout } from "../layout/presets.ts";

const DESCRIPTION = "An ID, as a string of decimal digits. A JSON number would round it.";

/** For `JSON.stringify`, which throws on a `bigint`: writes each one, and each `Long`, as a string of its digits. */
export function jsonReplacer(key: string, value: unknown): unknown;
export function jsonReplacer(this: Record<string, unknown> | undefined, key: string, value: unknown): unknown {
  // A replacer is given what `toJSON` returned, and programs patch in one that rounds.
  const original = "toJSON" in BigInt.prototype ? this?.[key] : value;
  if (typeof original === "bigint") return String(original);
  return typeof value === "bigint" || isLong(value) ? String(value) : value;
}

/**
 * Matches exactly the text that `layout.parse` accepts, so nothing that it lets through overflows the layout. The
 * default also fits the values of a sequence, and PostgreSQL's BIGINT.
 * @throws `INVALID_LAYOUT`
 */
export function idPattern(layout: Layout | LayoutName = "default"): RegExp {
  const highest = String(2n ** BigInt(resolveLayout(layout).bits) - 1n);
  const shorter = highest.length > 1 ? [`[1-9][0-9]{0,${highest.length - 2}}`] : [];
  // Text as long as the highest ID is lower if it starts the same, and then has a lower digit.
  const asLong = [...highest].flatMap((digit, at) => {
    const [from, to] = [at === 0 ? 1 : 0, Number(digit) - 1];
    return from > to ? [] : `${highest.slice(0, at)}[${from}-${to}][0-9]{${highest.length - at - 1}}`;
  });
  return new RegExp(`^(?:${["0", ...shorter, ...asLong, highest].join("|")})$`);
}

/** What `idJsonSchema` returns. It is valid in JSON Schema from draft 4 on, and in OpenAPI 3.0 and 3.1. */
export type IdJsonSchema = {
  description: string;
  allOf: [{ maximum: number; maxItems: 0 }, { type: "string"; pattern: string }];
};

/**
 * The JSON Schema of an ID as decimal text. It refuses a rounded number even where the validator coerces types, as
 * Fastify's does. Ajv needs `strictTypes: false` to compile it without a warning.
 * @throws `INVALID_LAYOUT`
 */
export function idJsonSchema(layout: Layout | LayoutName = "default"): IdJsonSchema {
  return {
    description: DESCRIPTION,
    // Ajv makes text of a number, or of an array of one, as soon as it meets `type: "string"`, and the text of a rounded
    // ID is another valid ID. So the limits come first, and with no `type`, which would coerce too.
    allOf: [
      { maximum: Number.MAX_SAFE_INTEGER, maxItems: 0 },
      { type: "string", pattern: idPattern(layout).source },
    ],
  };
}

/** What `idScalar` takes. */
export interface IdScalarOptions<Id extends bigint = bigint> {
  /** The scalar's name in the schema, such as `"OrderId"`. */
  readonly name: string;
  /** Refuses IDs wider than the layout, and carries its brand over. Default: `layouts.default`. */
  readonly layout?: Layout<Id> | LayoutName | undefined;
}

/** What `new GraphQLScalarType` takes. Each method throws `INVALID_ID`, which GraphQL reports as an error. */
export interface IdScalar<Id extends bigint = bigint> {
  readonly name: string;
  readonly description: string;
  /** Writes what a resolver returned: a `bigint`, decimal text, or a number below 2^53. */
  serialize(value: unknown): string;
  /** Reads a variable. */
  parseValue(value: unknown): Id;
  /** Reads a string or an integer in the text of a query. Either has all its digits. */
  parseLiteral(node: { readonly kind: string; readonly value?: unknown }): Id;
}

/**
 * The configuration of a GraphQL scalar that is a `bigint` in resolvers, and a string in JSON.
 * @throws `INVALID_ARGUMENT`, `INVALID_LAYOUT`
 */
export function idScalar<Id extends bigint = bigint>(options: IdScalarOptions<Id>): IdScalar<Id> {
  const { name, layout = "default" } = checkOptions("idScalar", options, ["name", "layout"]);
  if (typeof name !== "string") throw invalid("name", name, `the scalar's name, such as "OrderId"`);
  const { bits } = resolveLayout(layout);
  const parse = (value: unknown) => parseId(value, bits) as Id;
  return {
    name,
    description: DESCRIPTION,
    serialize: (value) => String(parse(value)),
    parseValue: parse,
    parseLiteral({ kind, value }) {
      if (kind === "StringValue" || kind === "IntValue") return parse(value);
      throw notAnId(value ?? kind, "in a query, an ID is a string or an integer");
    },
  };
}
