// Reads a Prisma schema's text, because the model that a Prisma client keeps in memory has neither keys nor defaults.
import { GraupelError } from "../../core/errors.ts";
import { show } from "../../core/show.ts";

export interface Model {
  readonly name: string;
  /** Each field's type, without `?` or `[]`. That of a relation is the name of a model. */
  readonly types: ReadonlyMap<string, string>;
  /** The fields that get an ID. */
  readonly keys: readonly string[];
}

export type Models = ReadonlyMap<string, Model>;

const STRING_OR_COMMENT = /"(?:[^"\\\n]|\\.)*"|\/\/.*|\/\*[\s\S]*?\*\//g;
const MODEL = /^\s*model\s+([^\s{]+)\s*\{([^}]*)\}/gm;
const FIELD = /^\s*([^\s@]+)[ \t]+([^\s@?[]+)(.*)/gm;
const COMPOUND_KEY = /@@id\s*\([^[]*\[([^\]]*)\]/;
const KEY = /@id\b/;
/** Makes a field optional in Prisma's inputs, and gives its column no default. */
const PLACEHOLDER = /@default\(\s*(?:value\s*:\s*)?dbgenerated\(\s*\)/;
const CONSTANT = /@default\(\s*(?:value\s*:\s*)?(?:dbgenerated\(\s*)?"?-?\d/;

/** The models of a schema that Prisma has accepted. Those named in `except` get no IDs. */
export function readModels(schema: string, except: readonly string[]): Models {
  const bare = schema.replace(STRING_OR_COMMENT, blank);
  const models = new Map<string, Model>();
  for (const [, name = "", body = ""] of bare.matchAll(MODEL)) {
    const fields = [...body.matchAll(FIELD)].map(([, name = "", type = "", attributes = ""]) => ({
      name,
      type,
      attributes,
    }));
    const types = new Map(fields.map((field) => [field.name, field.type]));
    models.set(name, { name, types, keys: except.includes(name) ? [] : keysOf(name, body, fields) });
  }

  const unknown = except.findIndex((name) => !models.has(name));
  if (unknown >= 0) {
    throw new GraupelError(
      "INVALID_ARGUMENT",
      `except names ${show(except[unknown])}, which is not a model of the schema.`,
    );
  }
  if (![...models.values()].some(({ keys }) => keys.length > 0)) {
    throw new GraupelError(
      "INVALID_ARGUMENT",
      `No model of the schema takes IDs. Write a key as "id BigInt @id @default(dbgenerated())", and run "prisma generate".`,
    );
  }
  return models;
}

/** Drops the text that could be taken for syntax. A quoted number stays, since it may be a key's default. */
function blank(text: string): string {
  if (!text.startsWith('"')) return " ";
  return /^"-?\d+"$/.test(text) ? text : '""';
}

interface Field {
  readonly name: string;
  readonly type: string;
  readonly attributes: string;
}

function keysOf(model: string, body: string, fields: readonly Field[]): string[] {
  const bigints = fields.filter(({ type }) => type === "BigInt");
  const constant = bigints.find(({ attributes }) => KEY.test(attributes) && CONSTANT.test(attributes));
  if (constant) {
    throw new GraupelError(
      "INVALID_ARGUMENT",
      `The default of ${model}.${constant.name} is a constant, which a row that missed its ID would silently get. Write @default(dbgenerated()), or name "${model}" in except.`,
    );
  }
  const compound = COMPOUND_KEY.exec(body)?.[1]?.split(/[\s,()]+/) ?? [];
  return bigints
    .filter(({ name, attributes }) => (KEY.test(attributes) || compound.includes(name)) && PLACEHOLDER.test(attributes))
    .map(({ name }) => name);
}
