// MySQL and MariaDB through the `mysql2` driver.
import type mysql from "mysql2";
import { MYSQL_URL } from "../network/dialects.ts";
import { unless } from "../network/errors.ts";
import type { ConnectionLifetime } from "../network/lifetime.ts";
import { resolveSettings } from "../network/settings.ts";
import type { NetworkStore } from "../network/store.ts";
import { type SqlStoreOptions, TABLE, type TableSettings } from "./connection.ts";
import { type Driver, inlineParameters, toRow } from "./driver.ts";
import { type Borrowed, driverStore, notAPool } from "./driver-store.ts";
import { CONNECT_RULES, connector } from "./mysql-connect.ts";
import { MYSQL_RULES, mysqlConnection } from "./mysql-dialect.ts";
import { mayBeUnreadable } from "./mysql-state.ts";
import { isAutocommitting, lockWaitSetting, NO_ROW_LIMIT } from "./mysql-statements.ts";

/** A pool of `mysql2` or of `mysql2/promise`. */
export interface MysqlPool {
  getConnection(...callback: never[]): unknown;
}

const SAVE_LOCK_WAIT = "@graupel_lock_wait = @@innodb_lock_wait_timeout";
const RESTORE_LOCK_WAIT = "SET innodb_lock_wait_timeout = @graupel_lock_wait, @graupel_lock_wait = NULL";

/**
 * A store in one InnoDB table of MySQL or MariaDB, from a URL or your own `mysql2` pool, which it never closes.
 * It refuses to write to a server that does not flush each commit.
 *
 * @throws `INVALID_URL` or `INVALID_ARGUMENT`. Faults of the driver and the server come from the calls.
 */
export function mysqlStore(source: string | MysqlPool, options: SqlStoreOptions = {}): NetworkStore {
  const settings = resolveSettings({ ...MYSQL_URL, factory: "mysqlStore", location: TABLE }, source, options);
  const { url } = settings;
  // A promise pool wraps a callback pool.
  const pool = ((source as { pool?: unknown } | null)?.pool ?? source) as mysql.Pool;
  if (!url && !isMysql2Pool(pool)) throw notAPool("mysqlStore", "a mysql2 pool", "mysql");
  return driverStore(settings, {
    errorRules: [...MYSQL_RULES, ...CONNECT_RULES],
    connect: url && connector(url, settings),
    checkOut: (lifetime) => checkOut(lifetime, pool, settings),
    connectionTo: (client) => mysqlConnection(driverOf(client), settings),
  });
}

/** The pools of the packages `mysql` and `mariadb` have a `getConnection` too, and each a method that tells it apart. */
function isMysql2Pool(pool: mysql.Pool | null): boolean {
  return typeof pool?.getConnection === "function" && !("acquireConnection" in pool || "idleConnections" in pool);
}

async function checkOut(
  lifetime: ConnectionLifetime,
  pool: mysql.Pool,
  settings: TableSettings,
): Promise<Borrowed<mysql.Connection>> {
  const client = await new Promise<mysql.PoolConnection>((resolve, reject) => {
    pool.getConnection((error, connection) => (error ? reject(error) : resolve(connection)));
  });
  client.on("error", lifetime.end);
  let limited = false;
  return {
    client,
    release(error) {
      // A destroyed connection keeps our listener, for the errors that are still to come.
      if (error) return client.destroy();
      // The driver sends this before any statement of the connection's next user.
      if (limited) query(client, RESTORE_LOCK_WAIT).catch(() => {});
      client.off("error", lifetime.end).release();
    },
    async inTransaction() {
      limited = true;
      const run = (sql: string) => query<mysql.ResultSetHeader>(client, sql);
      const header = await unless(mayBeUnreadable, run(`SET ${SAVE_LOCK_WAIT}, ${lockWaitSetting(settings)}`));
      // A server that has no such setting must still show the session's status.
      return !isAutocommitting((header ?? (await run("DO 0"))).serverStatus);
    },
  };
}

function query<Result>(client: mysql.Connection, sql: string): Promise<Result> {
  // Each option overrides one that the application's pool may have set.
  const typeCast: mysql.TypeCast = (field) => field.string("latin1");
  return new Promise((resolve, reject) => {
    client.query({ sql: inlineParameters(sql), rowsAsArray: false, nestTables: false, typeCast }, (error, result) =>
      error ? reject(error) : resolve(result as Result),
    );
  });
}

function driverOf(client: mysql.Connection): Driver {
  const execute = async (sql: string) => [await query<object | object[]>(client, sql)].flat().map(toRow);
  return {
    execute,
    read: (sql) => execute(`${sql} ${NO_ROW_LIMIT}`),
    write: (sql) => execute(sql).then(() => true),
  };
}
