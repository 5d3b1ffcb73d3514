// A connection for each dialect that needs only `query`: one statement at a time, on any connection, with rows for an
// answer. `query` may be inside a transaction, so each has a way to prove that a write is committed.

import { unless } from "../network/errors.ts";
import type { Connection } from "../network/store.ts";
import type { TableSettings } from "./connection.ts";
import { type Driver, parameter, type Row } from "./driver.ts";
import { mysqlConnection, mysqlTable } from "./mysql-dialect.ts";
import { onMariadb } from "./mysql-state.ts";
import { isAutocommitting, isRefused, lockWaitSetting, NO_ROW_LIMIT, onlyIf } from "./mysql-statements.ts";
import { postgresConnection, writeSettings } from "./postgres-dialect.ts";
import { PostgresTable } from "./postgres-schema.ts";
import { inTransaction, joined, misshapen, rowsIn, type SqlQuery, sendEchoed, sender, sendJoined } from "./query.ts";
import { mysqlReadBack, type ReadBack, sqliteReadBack, withReadBack } from "./query-commits.ts";
import { sqliteConnection } from "./sqlite-dialect.ts";

/**
 * Whether the transaction is older than this statement: an earlier one of ours left its mark, which lasts only as long as
 * the transaction, or the caller has written in it.
 */
const POSTGRES_NESTED = `set_config('graupel.mark', concat(current_setting('graupel.mark', true), '+'), true) <> '+'
  OR txid_current_if_assigned() IS NOT NULL`;

/** A transaction's number may be given again after a crash or a failover. */
const POSTGRES_RUN = "extract(epoch FROM pg_postmaster_start_time())::text";
/** The row's own transaction, which under a savepoint is not the outer one. `xmin` has only the low 32 bits. */
const POSTGRES_WRITER = "(txid_current() + ((xmin::text::bigint - txid_current()) & 4294967295))::text";

export function postgresThrough(query: SqlQuery, settings: TableSettings): Connection {
  const send = sender(query, (position) => `$${position}::text`);
  // A local setting holds until the commit is done. `caller` is the outer side of the join, and so runs before `answer`.
  const forWrite = writeSettings(settings).map(
    ([name, value], n) => `, set_config('${name}', '${value}', true) AS set${n}`,
  );
  const run = (sql: string, more = "") =>
    sendJoined(send, settings.title, (nonce) => {
      const caller = `SELECT ${nonce} AS nonce, pg_is_in_recovery()::int AS replica, (${POSTGRES_NESTED})::int AS nested${more}`;
      return `WITH caller AS (${caller}), answer AS (${sql}) ${joined("caller", "answer")}`;
    });

  /** A transaction's first statement cannot tell that more will follow, so only a later one can prove its commit. */
  async function checkCommitted({ writer = "", run: server = "" }: Row): Promise<void> {
    const committed = await run(`SELECT 1 AS committed WHERE CASE WHEN ${POSTGRES_RUN} = ${parameter(server)}
      THEN txid_status(${parameter(writer)}::bigint) = 'committed' END`);
    if (committed.length === 0) throw inTransaction(settings.title);
  }

  const driver: Driver = {
    hidesWarnings: true,
    read: (sql) => run(sql),
    async write(sql) {
      const returning = `RETURNING ${POSTGRES_WRITER} AS writer, ${POSTGRES_RUN} AS run`;
      const [written] = await run(`${sql} ${returning}`, forWrite.join(""));
      if (written) await checkCommitted(written);
      return written !== undefined;
    },
    execute: (sql) => send(sql).then(() => []),
  };
  return postgresConnection(driver, settings, new PostgresTable(settings));
}

export function mysqlThrough(query: SqlQuery, settings: TableSettings): Connection {
  const { title } = settings;
  const send = sender(query, () => "?");
  const caller = (nonce: string) =>
    `(SELECT ${nonce} AS nonce, CONCAT(@@read_only) NOT IN ('0', 'OFF') AS replica, (NOT @@autocommit ${onMariadb("OR @@in_transaction")}) AS nested)`;
  let passesErrorsOn = false;
  /** Set once the driver has answered a write without the server's status. */
  let needsReadBack = false;

  /** No rows are what a write gives, and also what a `query` gives that swallows the write's refusal. */
  async function checkErrorsArePassedOn(): Promise<void> {
    // Vitess works out a SELECT with no table by itself, and there the overflow is no error.
    const sql = `SELECT ${onlyIf("COUNT(*) < 0", "1")} AS refused FROM ${mysqlTable(settings.location).table} WHERE name = ''`;
    const refusal = send(sql).then(() => "swallowed");
    if (await unless(isRefused, refusal)) throw misshapen("an answer to a statement that failed");
    passesErrorsOn = true;
  }

  const driver: Driver = {
    read: (sql) => sendJoined(send, title, (nonce) => `${joined(caller(nonce), `(${sql})`)} ${NO_ROW_LIMIT}`),
    async write(sql) {
      const result = await send(`${onMariadb(`SET STATEMENT ${lockWaitSetting(settings)} FOR`)} ${sql}`);
      // In place of rows, mysql2 and its like give the server's OK packet.
      const { affectedRows, serverStatus } = Object(result) as { affectedRows?: unknown; serverStatus?: unknown };
      if (typeof serverStatus !== "number") needsReadBack = true;
      else if (!isAutocommitting(serverStatus)) throw inTransaction(title);
      if (Number(affectedRows) > 0 && !needsReadBack) return true;
      if (affectedRows === undefined && rowsIn(result).length > 0)
        throw misshapen("rows for a statement that has none");
      if (!passesErrorsOn) await checkErrorsArePassedOn();
      return true;
    },
    execute: (sql) => send(sql).then((result) => (Array.isArray(result) ? rowsIn(result) : [])),
  };
  const readBack = mysqlReadBack(send, settings.location);
  const ifNeeded: ReadBack = async (key, value) => (needsReadBack ? readBack(key, value) : "committed");
  return withReadBack(mysqlConnection(driver, settings), ifNeeded, settings);
}

export function sqliteThrough(query: SqlQuery, settings: TableSettings): Connection {
  const { title } = settings;
  const send = sender(query, () => "?");
  const driver: Driver = {
    read: (sql) => sendJoined(send, title, (nonce) => joined(`(SELECT ${nonce} AS nonce)`, `(${sql})`)),
    write: async (sql) => (await sendEchoed(send, title, (nonce) => `${sql} RETURNING ${nonce} AS nonce`)).length === 1,
    execute: (sql) => send(sql).then(() => []),
  };
  return withReadBack(sqliteConnection(driver, settings), sqliteReadBack(send, settings.location), settings);
}
