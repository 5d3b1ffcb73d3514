// `graupel init` as SQL, for the user's own migration tool. It has no BEGIN or COMMIT, which would end that tool's transaction.
import { type InitRequest, undatedMeta } from "../admin/init.ts";
import { invalid } from "../core/check.ts";
import { metaKey } from "../namespace/meta.ts";
import { FORMAT_VERSION } from "../records/record.ts";
import { AFTER_KEYS } from "../stores/network/store.ts";
import { TABLE } from "../stores/sql/connection.ts";
import { mysqlTable } from "../stores/sql/mysql-dialect.ts";
import { PostgresTable, THE_TABLE } from "../stores/sql/postgres-schema.ts";
import { sqliteTable } from "../stores/sql/sqlite-dialect.ts";

/** The database puts a number in its place, so that the same SQL never writes the same bytes twice. */
const NONCE = "<nonce>";
/** A comment to every database, at which Drizzle's migrator splits a file. */
const BETWEEN_STATEMENTS = ";\n-- --> statement-breakpoint\n";

/** `json` is a literal, and `insert` makes the statement that stores it, from a table and an expression for its bytes. */
interface Parts {
  readonly location: string;
  readonly prismaSchema: string | null;
  readonly json: string;
  insert(table: string, bytes: string): string;
}

export const MIGRATIONS: Readonly<Record<"postgres" | "mysql" | "sqlite", (parts: Parts) => string[]>> = {
  postgres({ location, prismaSchema, json, insert }) {
    const bytes = `convert_to(replace(${json}, '${NONCE}', random()::text), 'UTF8')`;
    const table = new PostgresTable({ location, title: "PostgreSQL" }, prismaSchema);
    return [table.setUp(`${insert(THE_TABLE, bytes)} ON CONFLICT DO NOTHING`)];
  },
  mysql({ location, json, insert }) {
    const { table, createTable } = mysqlTable(location);
    return [createTable, insert(table, `REPLACE(${json}, '${NONCE}', RAND())`)];
  },
  sqlite({ location, json, insert }) {
    const { table, createTable } = sqliteTable(location);
    return [createTable, insert(table, `CAST(replace(${json}, '${NONCE}', random()) AS BLOB)`)];
  },
};

/** Of `store`, only the parameters that place the table count. Assumes a checked namespace: no setting has a quote. */
export function migrationSql(
  dialect: keyof typeof MIGRATIONS,
  request: InitRequest,
  store: string | undefined,
  nowMs: number,
): string {
  const { namespace } = request;
  const parameters = new URLSearchParams(store?.split("?")[1]);
  const location = parameters.get(TABLE.name) ?? TABLE.default;
  if (!TABLE.pattern.test(location)) throw invalid("table= in --store", location, TABLE.rule);
  const statements = MIGRATIONS[dialect]({
    location,
    prismaSchema: parameters.get("schema"),
    json: `'${JSON.stringify({ ...undatedMeta(request, nowMs), v: FORMAT_VERSION, rev: 1, nonce: NONCE })}'`,
    // A namespace that has lost only this record needs a takeover, which is left to `init`.
    insert: (table, bytes) => `INSERT INTO ${table} (name, value)
SELECT '${metaKey(namespace)}', ${bytes}
FROM (SELECT 1) AS one
WHERE NOT EXISTS (SELECT 1 FROM ${table} WHERE name >= '${namespace}/' AND name < '${namespace}/${AFTER_KEYS}')`,
  });
  return `-- Sets up the graupel namespace "${namespace}". If that exists, this changes nothing, whatever its settings.
-- Write no migration that undoes this: a store that begins again can repeat its IDs.
${statements.join(BETWEEN_STATEMENTS)};
`;
}
