// Looks at a PostgreSQL server for ways to lose a write.
import type { Finding } from "../contract.ts";
import {
  asynchronousReplication,
  durability,
  REPLICA,
  readOnlyByDefault,
  UNSURVEYED,
  writableBy,
} from "../findings.ts";
import { hasCode, unless } from "../network/errors.ts";
import type { Driver, Read, Row } from "./driver.ts";
import type { PostgresTable } from "./postgres-schema.ts";
import { mayBeUnreadable } from "./postgres-terms.ts";

export const READ_ONLY: Finding & { readonly remedy: string } = readOnlyByDefault("default_transaction_read_only");

export const LIFT_ROW_SECURITY =
  "Give this role a policy on the table, as in CREATE POLICY graupel ON the_table TO this_role USING (true), or connect as the table's owner. If it has one and the store is new, run `graupel init`.";

const ASYNCHRONOUS = asynchronousReplication("Run `graupel init --replicas N`, or set synchronous_standby_names.");

const UNSEEN_CANCEL = asynchronousReplication(
  "Let nothing cancel a statement within the store's timeoutMs, or run `graupel init --replicas N`, or use postgresStore.",
  "If a commit's wait for its synchronous standby is cancelled, only a warning says so, which sqlStore cannot see.",
);

/** Neon's commits wait for a quorum of storage servers, which pose as a synchronous standby. */
const IS_NEON = `current_setting('neon.timeline_id', true) <> ''
  AND current_setting('synchronous_standby_names') LIKE '%walproposer%'`;

/** Everyone, and the roles under which Supabase and PostgREST serve requests from the internet. */
const PUBLIC_ROLES = `(SELECT 0::oid AS id, 'public'::name AS role
  UNION ALL SELECT oid, rolname FROM pg_roles WHERE rolname IN ('anon', 'authenticated', 'web_anon'))`;

/** A server that only speaks PostgreSQL's protocol may lack a setting, a catalog or a column too. */
const cannotAnswer = (error: unknown) => mayBeUnreadable(error) || hasCode("42704", "42P01", "42703")(error);

/** The one row of a query, or `undefined` if the server cannot answer it. */
async function ask(read: Read, columns: string): Promise<Row | undefined> {
  return (await unless(cannotAnswer, read(`SELECT ${columns}`)))?.[0];
}

/** It finds the table too, so that costs no statement of its own. */
export async function surveyPostgres(read: Read, table: PostgresTable): Promise<Finding[]> {
  const answer = await ask(
    read,
    `pg_is_in_recovery()::int AS replica, (${IS_NEON})::int AS neon,
    current_setting('fsync') AS fsync, current_setting('full_page_writes') AS pages, ${table.lookUp} AS tables`,
  );
  if (answer === undefined) return [UNSURVEYED];
  const row: Row = { ...answer, persistence: table.settle(answer.tables) };
  if (row.neon === "1") return checkDurability(row, table.quoted, "Neon");
  // Not every Aurora lists this function in its catalog, so only a call tells.
  const aurora = row.fsync !== "on" && (await ask(read, "aurora_version() AS version"));
  return checkDurability(row, table.quoted, aurora ? "Aurora" : undefined);
}

/** `service` names one on which nothing rests on the server's own disk. */
function checkDurability({ replica, fsync, pages, persistence }: Row, table: string, service?: string): Finding[] {
  const findings = replica === "1" ? [REPLICA] : [];
  if (fsync !== "on" && !service) {
    findings.push(durability("danger", "fsync is off, so a power cut loses commits.", "Set fsync = on."));
  }
  if (persistence === "u") {
    const remedy = `Run ALTER TABLE ${table} SET LOGGED.`;
    findings.push(durability("danger", "The table is unlogged, so a crash empties it.", remedy));
  }
  if (findings.length === 0) {
    const storage = service ? `${service} keeps commits on its own storage servers` : "fsync is on";
    findings.push(durability("ok", `${storage}, and every write commits synchronously.`));
  }
  if (pages !== "on" && !service) {
    findings.push(durability("warn", "full_page_writes is off.", "Turn it on, unless the storage never tears a page."));
  }
  return findings;
}

/** Row-level security hides rows without an error, which would pass for a store that has lost its data. */
export async function checkRowSecurity(read: Read, table: string): Promise<void> {
  if ((await ask(read, `row_security_active(to_regclass('${table}'))::int AS active`))?.active !== "1") return;
  const message = `The table ${table} shows this role no row, and row-level security is on for it`;
  throw Object.assign(new Error(message), { code: "42501" });
}

export async function adviseOnPostgres({ read, hidesWarnings }: Driver, table: string): Promise<Finding[]> {
  const session = await ask(read, "current_setting('default_transaction_read_only') AS readonly");
  const replication = await ask(
    read,
    "current_setting('synchronous_standby_names') AS standbys, EXISTS (SELECT FROM pg_stat_replication)::int AS replicated",
  );
  const writers = (await ask(read, `(${publicWriters(table)}) AS writers`))?.writers;
  return [
    ...(session?.readonly === "on" ? [READ_ONLY] : []),
    ...(replication?.replicated === "1" && !replication.standbys ? [ASYNCHRONOUS] : []),
    ...(replication?.standbys && hidesWarnings ? [UNSEEN_CANCEL] : []),
    ...(writers ? [writableBy(writers, `Run REVOKE ALL ON ${table} FROM ${writers}.`)] : []),
  ];
}

/** Row-level security keeps a role out until a policy lets it in. */
function publicWriters(table: string): string {
  return `SELECT string_agg(role::text, ', ' ORDER BY role) FROM pg_class AS class, ${PUBLIC_ROLES} AS roles
    WHERE class.oid = to_regclass('${table}')
      AND (has_table_privilege(role, class.oid, 'DELETE, TRUNCATE')
        OR has_any_column_privilege(role, class.oid, 'INSERT, UPDATE'))
      AND (NOT relrowsecurity
        OR EXISTS (SELECT FROM pg_policy WHERE polrelid = class.oid AND polcmd <> 'r' AND polroles && ARRAY[0::oid, id]))`;
}
