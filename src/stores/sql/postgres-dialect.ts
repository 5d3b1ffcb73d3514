// PostgreSQL's SQL, and the meaning of its errors.
import { type ErrorRule, hasCode } from "../network/errors.ts";
import type { Connection } from "../network/store.ts";
import { FOREIGN_TABLE, GRANT_PRIVILEGES, insertOrUpdate, sqlConnection, type TableSettings } from "./connection.ts";
import { type Driver, retrying } from "./driver.ts";
import { postgresReplicas } from "./postgres-replicas.ts";
import { NEEDS_SCHEMA, type PostgresTable, THE_TABLE } from "./postgres-schema.ts";
import { adviseOnPostgres, checkRowSecurity, LIFT_ROW_SECURITY, READ_ONLY, surveyPostgres } from "./postgres-survey.ts";
import { NOW_MS, postgresTerms } from "./postgres-terms.ts";

export const POSTGRES_RULES: readonly ErrorRule[] = [
  [/^42501 .*row-level security/, "STORE_DENIED", LIFT_ROW_SECURITY],
  [
    /^42501 .*may not create the schema/,
    "STORE_DENIED",
    `${NEEDS_SCHEMA} Or name a schema that this role has, with table=SCHEMA.graupel.`,
  ],
  [
    /^42501 .*for schema/,
    "STORE_DENIED",
    "Run GRANT USAGE ON SCHEMA for this role, and grant it SELECT, INSERT and UPDATE on the table. If there is no table yet, first run `graupel init` as a role that may create one there, or name another schema with table=SCHEMA.graupel.",
  ],
  [/^42501/, "STORE_DENIED", GRANT_PRIVILEGES],
  [/^53100/, "STORE_FULL", "Free some disk space on the server."],
  [/^42(?:703|804|809|883|P10)|^23502|^XX00[12]/, "STORE_DAMAGED", FOREIGN_TABLE],
  [/^53300/, "STORE_UNAVAILABLE", "Raise max_connections, use a pooler, or give the store the application's pool."],
  [/synchronous standby/, "STORE_UNAVAILABLE", "Check that a standby is connected: see pg_stat_replication."],
  [/^55P03/, "STORE_UNAVAILABLE", "Another session holds a lock on the table: see pg_locks."],
  // Retryable: hosts turn it on for a while, during a switchover or when a disk is nearly full.
  [/^25006/, "STORE_UNAVAILABLE", READ_ONLY.remedy],
];

/** What a write's transaction must be set to. Without a timeout, a backend that waits for a lock outlasts its client. */
export function writeSettings({ timeoutMs }: TableSettings): [name: string, value: string][] {
  return [
    ["synchronous_commit", "on"],
    ["lock_timeout", `${timeoutMs}`],
  ];
}

export function postgresConnection(given: Driver, { title }: TableSettings, place: PostgresTable): Connection {
  const driver = place.follow(given);
  const [{ read }, table] = [driver, THE_TABLE];
  return sqlConnection({
    ...driver,
    // Above READ COMMITTED, the loser of a race gets an error. Its next try sees the winner's value.
    write: retrying(driver.write, hasCode("40001", "40P01")),
    table,
    createTable: place.create,
    orderedName: `name COLLATE "C"`,
    hexValue: "encode(value, 'hex')",
    nowMs: NOW_MS,
    unhex: (hex) => `decode(${hex}, 'hex')`,
    swap: insertOrUpdate,
    isMissingTable: hasCode("42P01"),
    // A racing CREATE fails on the catalog's index, or on the schema, the table or its row type.
    isRefusal: hasCode("23505", "42P06", "42P07", "42710"),
    checkEmpty: () => checkRowSecurity(read, place.quoted),
    survey: () => surveyPostgres(read, place),
    advise: () => adviseOnPostgres(driver, place.quoted),
    failover: {
      terms: postgresTerms(read, table, title),
      replicas: postgresReplicas(read, title),
      hasRow: (where) => `EXISTS (SELECT FROM ${table} WHERE ${where} FOR SHARE)`,
      // Advisory locks queue in order, and row locks do not. These end with the statement's transaction.
      takeTurn: (key, as) =>
        `(SELECT true FROM pg_advisory_xact_lock${as === "reader" ? "_shared" : ""}(hashtext('${table}'), hashtext(${key})))`,
    },
  });
}
