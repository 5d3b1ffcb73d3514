// Prisma's `schema=`. It does not move the store's table, which stores that were opened by such a URL have in public.
// But its users are likely to name that schema in `table=`, and a second table would start each namespace again.
import type pg from "pg";
import { GraupelError } from "../../core/errors.ts";
import type { StoreSettings } from "../network/settings.ts";
import { TABLE } from "./connection.ts";

interface SchemaState {
  readonly hasTable: boolean;
  readonly mayCreate: boolean;
}

/** Refuses to go on where the table is missing from one of the two schemas and is in the other, or cannot be made. */
export async function checkSchema(
  client: pg.ClientBase,
  schema: string | null,
  { location, title }: StoreSettings,
): Promise<void> {
  const [name = "", named = "public"] = location.split(".").reverse();
  const inSchema = `${schema}.${name}`;
  // The pattern allows no quote.
  if (!schema || schema === "public" || !TABLE.pattern.test(inSchema) || ![schema, "public"].includes(named)) return;
  const otherSchema = named === "public" ? schema : "public";
  const [ours, other] = [await stateOf(client, named, name), await stateOf(client, otherSchema, name)];
  if (ours.hasTable) return;
  if (other.hasTable) {
    throw new GraupelError(
      "INVALID_URL",
      `${title} has a store in ${otherSchema}.${name}, and a new one in ${named}.${name} would repeat its IDs. Go on with it by table=${otherSchema}.${name}. Or stop its clients and move it: ALTER TABLE "${otherSchema}"."${name}" SET SCHEMA "${named}". If it is another application's, run \`graupel init\` once with no schema= in the URL.`,
    );
  }
  if (named === "public" && !ours.mayCreate && other.mayCreate) {
    throw new GraupelError(
      "STORE_DENIED",
      `${title} does not let this role create public.${name}, and schema= does not move the table. Set table=${inSchema} in the URL.`,
    );
  }
}

/** Any role may read the catalog, even of a schema that it may not use. */
async function stateOf(client: pg.ClientBase, schema: string, name: string): Promise<SchemaState> {
  const { rows } = await client.query<{ facts: string }>(
    `SELECT concat(EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = '${name}'),
      has_schema_privilege(n.oid, 'CREATE')) AS facts FROM pg_namespace n WHERE nspname = '${schema}'`,
  );
  const [hasTable, mayCreate] = rows[0]?.facts ?? "";
  return { hasTable: hasTable === "t", mayCreate: mayCreate === "t" };
}
