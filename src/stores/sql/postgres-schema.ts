// Which schema has the store's table. A new one goes in `graupel`, away from migration tools and web roles, and one that
// is in `public` is used there. The search path never counts: it differs by role, and would split one store in two.
import { GraupelError } from "../../core/errors.ts";
import { hasCode } from "../network/errors.ts";
import { TABLE, type TableSettings } from "./connection.ts";
import type { Driver } from "./driver.ts";

export const OWN_SCHEMA = "graupel";
/** Stands for the table in a statement. No key, term or hex has a brace. */
export const THE_TABLE = "{table}";
const COLUMNS = `(name text COLLATE "C" PRIMARY KEY, value bytea NOT NULL)`;

export const NEEDS_SCHEMA: string = `Do this as a role that may create a schema, or have one run CREATE SCHEMA ${OWN_SCHEMA} AUTHORIZATION this_role.`;
const TWO_STORES =
  "Two stores give the same IDs. If they serve different applications, name each in full with table=SCHEMA.NAME. Otherwise stop all clients, drop one table, and fence the other: see docs/restoring.md.";

/** PL/pgSQL. IF NOT EXISTS would take the right to create a schema even where it exists. */
export function createSchema(schema: string): string {
  return `IF to_regnamespace('"${schema}"') IS NULL THEN
      IF NOT has_database_privilege(current_database(), 'CREATE') THEN
        RAISE insufficient_privilege USING MESSAGE = 'This role may not create the schema ${schema}.',
          HINT = '${NEEDS_SCHEMA.replace(OWN_SCHEMA, schema)}';
      END IF;
      CREATE SCHEMA "${schema}";
    END IF;`;
}

/** One for each store, which remembers across connections where its table was last found. */
export class PostgresTable {
  /** The statement that makes it. A schema that the user has named is theirs to create. */
  readonly create: string;
  readonly #title: string;
  readonly #name: string;
  /** The schemas that may have it. A new table goes in the first. */
  readonly #homes: readonly [string, ...string[]];
  /** Those in which a table of this name forbids a new one. Without a schema in `table=`, every schema does. */
  readonly #rivals: readonly string[] | undefined;
  #schema: string;

  /** `prismaSchema` is a URL's `schema=`. It moves nothing, but its users are likely to name that schema in `table=`. */
  constructor({ location, title }: Pick<TableSettings, "location" | "title">, prismaSchema?: string | null) {
    const [name = "", named] = location.split(".").reverse();
    const usual = [OWN_SCHEMA, "public"] as const;
    this.#title = title;
    this.#name = name;
    this.#homes = named === undefined ? usual : [named];
    const related = prismaSchema && TABLE.pattern.test(`${prismaSchema}.${name}`) ? [...usual, prismaSchema] : usual;
    if (named !== undefined) this.#rivals = related.some((schema) => schema === named) ? related : [];
    this.#schema = this.#homes[0];
    this.create = this.#schema === OWN_SCHEMA ? this.setUp() : `CREATE TABLE IF NOT EXISTS ${this.quoted} ${COLUMNS}`;
  }

  get quoted(): string {
    return `"${this.#schema}"."${this.#name}"`;
  }

  /** An expression for `settle`. Any role may read the catalog, even of a schema that it may not use. */
  get lookUp(): string {
    return `(SELECT json_object_agg(nspname, relpersistence::text)::text ${this.#namesakes})`;
  }

  get #namesakes(): string {
    return `FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relname = '${this.#name}' AND relkind IN ('r', 'p', 'v', 'f') AND relpersistence <> 't'`;
  }

  /** Takes the answer to `lookUp`, and gives the table's `relpersistence`. @throws where a second store is, or would be. */
  settle(answer = "{}"): string | undefined {
    const found = new Map<string, string>(Object.entries(JSON.parse(answer)));
    const [name, [newHome]] = [this.#name, this.#homes];
    const [home, second] = this.#homes.filter((schema) => found.has(schema));
    if (second !== undefined) {
      const message = `${this.#title} has a store in ${home}.${name} and another in ${second}.${name}. ${TWO_STORES}`;
      throw new GraupelError("STORE_DAMAGED", message);
    }
    const rival = [...found.keys()].find((schema) => this.#rivals?.includes(schema) ?? true);
    if (home === undefined && rival !== undefined) {
      throw new GraupelError(
        "INVALID_URL",
        `${this.#title} has a store in ${rival}.${name}, and a new one in ${newHome}.${name} would repeat its IDs. Go on with it by table=${rival}.${name}. Or stop its clients and move it: ALTER TABLE "${rival}"."${name}" SET SCHEMA "${newHome}". ${this.#ifAnothers}`,
      );
    }
    this.#schema = home ?? newHome;
    return found.get(this.#schema);
  }

  get #ifAnothers(): string {
    const remedy = this.#rivals
      ? "give this table another name"
      : `set this one up with table=${OWN_SCHEMA}.${this.#name}`;
    return `If it serves another application, ${remedy}.`;
  }

  /** The driver, for statements that have `THE_TABLE`. It looks again only when the table is not where it was. */
  follow(driver: Driver): Driver {
    const following =
      <Answer>(send: (sql: string) => Promise<Answer>) =>
      async (sql: string) => {
        const tried = this.quoted;
        try {
          return await send(sql.replaceAll(THE_TABLE, tried));
        } catch (error) {
          // Nothing has that name, or only the type that `setUp` makes.
          if (!sql.includes(THE_TABLE) || !hasCode("42P01", "42809")(error)) throw error;
          this.settle((await driver.read(`SELECT ${this.lookUp} AS tables`))[0]?.tables);
          if (this.quoted === tried) throw error;
          return send(sql.replaceAll(THE_TABLE, this.quoted));
        }
      };
    return { ...driver, read: following(driver.read), write: following(driver.write) };
  }

  /** One statement that does what `settle` does, creates the table if there is none, and runs `next` on it. */
  setUp(next?: string): string {
    const [name, [newHome]] = [this.#name, this.#homes];
    const list = (schemas: readonly string[]) => `'{${schemas.map((schema) => `"${schema}"`)}}'`;
    const refuse = (fact: string, hint: string) => `RAISE '${fact}', schemas\n      USING HINT = '${hint}';`;
    const useIt = next?.replaceAll(THE_TABLE, `%1$I."${name}"`);
    const body = `
DECLARE
  schemas name[];
  homes name[];
BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('graupel'));
  schemas := ARRAY(SELECT nspname ${this.#namesakes});
  homes := ARRAY(SELECT unnest(schemas) INTERSECT SELECT unnest(${list(this.#homes)}::name[]));
  IF cardinality(homes) > 1 THEN
    ${refuse(`Each of the schemas % has a store named ${name}.`, TWO_STORES)}
  ELSIF homes = '{}' AND schemas ${this.#rivals ? `&& ${list(this.#rivals)}` : "<> '{}'"} THEN
    ${refuse(`The schema % has a store named ${name}, and a new one would repeat its IDs.`, `Name it with table= in --store. ${this.#ifAnothers}`)}
  ELSIF homes = '{}' THEN
    ${createSchema(newHome)}${newHome === OWN_SCHEMA ? takePublicName(name) : ""}
    CREATE TABLE "${newHome}"."${name}" ${COLUMNS};
    homes := ${list([newHome])};
  END IF;${useIt ? `\n  EXECUTE format($sql$\n${useIt}\n  $sql$, homes[1]);` : ""}
END
`;
    // A person reads a migration. Otherwise an ORM may carry the statement, and Sequelize takes any `$` for a placeholder.
    return next ? `DO $graupel$${body}$graupel$` : `DO '${body.replaceAll("'", "''")}'`;
  }
}

/** Tables and types share their names, so of this and a racing CREATE TABLE one fails. */
function takePublicName(name: string): string {
  return `
    -- A client that looks only in public must not begin a second store there.
    IF EXISTS (SELECT FROM pg_namespace WHERE nspname = 'public' AND has_schema_privilege(oid, 'CREATE')
      AND NOT EXISTS (SELECT FROM pg_class WHERE relnamespace = pg_namespace.oid AND relname = '${name}' AND relkind = 'c'))
    THEN
      CREATE TYPE public."${name}" AS ();
    END IF;`;
}
