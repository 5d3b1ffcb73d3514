// The SQL of MySQL and MariaDB, and the meaning of their errors.
import { systemRuntime } from "../../core/runtime.ts";
import { type ErrorRule, hasCode } from "../network/errors.ts";
import type { Connection } from "../network/store.ts";
import {
  allOf,
  type Change,
  type Dialect,
  FOREIGN_TABLE,
  GRANT_PRIVILEGES,
  sqlConnection,
  type TableSettings,
} from "./connection.ts";
import { type Driver, parameter, retrying } from "./driver.ts";
import { mysqlReplicas } from "./mysql-replicas.ts";
import { NOW_MS } from "./mysql-state.ts";
import { isRefused, onlyIf } from "./mysql-statements.ts";
import { adviseOnMysql, READ_ONLY, surveyMysql } from "./mysql-survey.ts";
import { mysqlTerms } from "./mysql-terms.ts";

export const MYSQL_RULES: readonly ErrorRule[] = [
  [/^ER_(?:TABLE|COLUMN|DB)ACCESS_DENIED/, "STORE_DENIED", GRANT_PRIVILEGES],
  [/^ER_(?:DISK|RECORD_FILE)_FULL/, "STORE_FULL", "Free some disk space on the server."],
  [/^ER_(?:BAD_FIELD|NO_DEFAULT_FOR_FIELD|DATA_TOO_LONG|CRASHED|TABLE_CORRUPT)/, "STORE_DAMAGED", FOREIGN_TABLE],
  [/^ER_CON_COUNT/, "STORE_UNAVAILABLE", "Raise max_connections, or give the store the application's pool."],
  [/^ER_LOCK_WAIT_TIMEOUT/, "STORE_UNAVAILABLE", "Another session holds a lock on the table: see innodb_trx."],
  [/^ER_CANT_EXECUTE_IN_READ_ONLY/, "STORE_UNAVAILABLE", READ_ONLY.remedy],
];

/** A statement may read the table that it writes only through a derived table that cannot be merged into it. */
function hasRow(table: string, where: string, lock: string): string {
  return `(SELECT matches FROM (SELECT COUNT(*) AS matches FROM ${table} WHERE ${where} ${lock}) AS entry) = 1`;
}

/**
 * MySQL has no RETURNING, and an UPDATE that matches no row succeeds. An INSERT of one row either writes it or fails, so
 * its success is the acknowledgement, in any driver.
 */
function insertOrFail(table: string, { key, expected, next, conditions }: Change): string {
  // No two statements are alike, so that a cache cannot answer one with the success of another.
  const unique = `${parameter(systemRuntime.nonce())} <> ''`;
  const insertIf = (...more: string[]) =>
    `INSERT INTO ${table} (name, value) VALUES (${key}, ${onlyIf(allOf([...conditions, ...more, unique]), next)})`;
  if (expected === undefined) return insertIf();
  // With a shared lock here, two rivals would deadlock over the write.
  const exists = hasRow(table, `name = ${key}`, "FOR UPDATE");
  return `${insertIf(exists)} ON DUPLICATE KEY UPDATE value = ${onlyIf(`value = ${expected}`, next)}`;
}

export function mysqlTable(location: string): Pick<Dialect, "table" | "createTable"> {
  const table = `\`${location.replace(".", "`.`")}\``;
  // Binary columns: every collation of text equates some values that differ.
  const columns = "(name VARBINARY(512) PRIMARY KEY, value MEDIUMBLOB NOT NULL)";
  return { table, createTable: `CREATE TABLE IF NOT EXISTS ${table} ${columns} ENGINE = InnoDB` };
}

export function mysqlConnection(given: Driver, settings: TableSettings): Connection {
  const { location, title } = settings;
  const { table, createTable } = mysqlTable(location);
  const driver: Driver = {
    ...given,
    // A deadlock, or a conflict under snapshot isolation.
    write: retrying(given.write, hasCode("ER_LOCK_DEADLOCK", "ER_CHECKREAD")),
  };
  const isTaken = hasCode("ER_DUP_ENTRY", "ER_TABLE_EXISTS_ERROR");
  return sqlConnection({
    ...driver,
    table,
    createTable,
    hexValue: "HEX(value)",
    nowMs: NOW_MS,
    unhex: (hex) => `UNHEX(${hex})`,
    swap: insertOrFail,
    isMissingTable: hasCode("ER_NO_SUCH_TABLE"),
    isRefusal: (error) => isRefused(error) || isTaken(error),
    survey: () => surveyMysql(driver, location, table),
    advise: () => adviseOnMysql(driver.read, location, table),
    failover: {
      terms: mysqlTerms(driver, location, title),
      replicas: mysqlReplicas(driver, table, title),
      hasRow: (where) => hasRow(table, where, "LOCK IN SHARE MODE"),
    },
  });
}
