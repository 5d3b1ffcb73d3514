// A driver for each dialect that needs only `query`: one statement at a time, on any connection, with rows for an answer.
import type { TableSettings } from "./connection.ts";
import { type Driver, unless } from "./driver.ts";
import { onMariadb } from "./mysql-state.ts";
import { isAutocommitting, isRefused, lockWaitSetting, NO_ROW_LIMIT, onlyIf } from "./mysql-statements.ts";
import { writeSettings } from "./postgres-dialect.ts";
import { inTransaction, joined, misshapen, rowsIn, type SqlQuery, sendEchoed, sender, sendJoined } from "./query.ts";

/**
 * Whether the transaction is older than this statement: an earlier one of ours left its mark, which lasts only as long as
 * the transaction, or the caller has written in it.
 */
const POSTGRES_NESTED = `set_config('graupel.mark', concat(current_setting('graupel.mark', true), '+'), true) <> '+'
  OR txid_current_if_assigned() IS NOT NULL`;

export function postgresDriver(query: SqlQuery, settings: TableSettings): Driver {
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
  return {
    hidesWarnings: true,
    read: (sql) => run(sql),
    write: async (sql) => (await run(`${sql} RETURNING 1 AS written`, forWrite.join(""))).length === 1,
    execute: (sql) => send(sql).then(() => []),
  };
}

export function mysqlDriver(query: SqlQuery, settings: TableSettings): Driver {
  const { title } = settings;
  const send = sender(query, () => "?");
  const caller = (nonce: string) =>
    `(SELECT ${nonce} AS nonce, CONCAT(@@read_only) NOT IN ('0', 'OFF') AS replica, (NOT @@autocommit ${onMariadb("OR @@in_transaction")}) AS nested)`;
  let passesErrorsOn = false;

  /** No rows are what a write gives, and also what a `query` gives that swallows the write's refusal. */
  async function checkErrorsArePassedOn(): Promise<void> {
    const refusal = send(`SELECT ${onlyIf("FALSE", "1")} AS refused`).then(() => "swallowed");
    if (await unless(isRefused, refusal)) throw misshapen("an answer to a statement that failed");
    passesErrorsOn = true;
  }

  return {
    read: (sql) => sendJoined(send, title, (nonce) => `${joined(caller(nonce), `(${sql})`)} ${NO_ROW_LIMIT}`),
    async write(sql) {
      const result = await send(`${onMariadb(`SET STATEMENT ${lockWaitSetting(settings)} FOR`)} ${sql}`);
      // In place of rows, mysql2 and its like give the server's OK packet.
      const { affectedRows, serverStatus } = Object(result) as { affectedRows?: unknown; serverStatus?: unknown };
      if (typeof serverStatus === "number" && !isAutocommitting(serverStatus)) throw inTransaction(title);
      if (Number(affectedRows) > 0) return true;
      if (affectedRows === undefined && rowsIn(result).length > 0)
        throw misshapen("rows for a statement that has none");
      if (!passesErrorsOn) await checkErrorsArePassedOn();
      return true;
    },
    execute: (sql) => send(sql).then((result) => (Array.isArray(result) ? rowsIn(result) : [])),
  };
}

export function sqliteDriver(query: SqlQuery, { title }: TableSettings): Driver {
  const send = sender(query, () => "?");
  return {
    read: (sql) => sendJoined(send, title, (nonce) => joined(`(SELECT ${nonce} AS nonce)`, `(${sql})`)),
    write: async (sql) => (await sendEchoed(send, title, (nonce) => `${sql} RETURNING ${nonce} AS nonce`)).length === 1,
    execute: (sql) => send(sql).then(() => []),
  };
}
