import type mysql from "mysql2";
import type { Finding } from "../contract.ts";
import type { ErrorRule } from "../network/errors.ts";
import type { ConnectionLifetime } from "../network/lifetime.ts";
import { resolveSettings, type StoreSettings } from "../network/settings.ts";
import { type Connection, type NetworkStore, networkStore, REPLICA } from "../network/store.ts";
import { borrow, notAPool } from "./borrow.ts";
import {
  type Dialect,
  FOREIGN_TABLE,
  GRANT_PRIVILEGES,
  SQL_POOL,
  type SqlStoreOptions,
  sqlConnection,
} from "./connection.ts";
import { adviseOnReplication, mysqlReplicas } from "./mysql-replicas.ts";
import { isOn, isReplica, NOW_MS, readState } from "./mysql-state.ts";
import { mysqlTerms } from "./mysql-terms.ts";
import { CONNECT_RULES, connector, MYSQL } from "./mysql-url.ts";
import { codeOf } from "./replication.ts";

/** A pool of `mysql2` or of `mysql2/promise`. */
export interface MysqlPool {
  getConnection(...callback: never[]): unknown;
}

const ERROR_RULES: readonly ErrorRule[] = [
  [/^ER_(?:TABLE|COLUMN|DB)ACCESS_DENIED/, "STORE_DENIED", GRANT_PRIVILEGES],
  ...CONNECT_RULES,
  [/^ER_(?:DISK|RECORD_FILE)_FULL/, "STORE_FULL", "Free some disk space on the server."],
  [/^ER_(?:BAD_FIELD|NO_DEFAULT_FOR_FIELD|DATA_TOO_LONG|CRASHED|TABLE_CORRUPT)/, "STORE_DAMAGED", FOREIGN_TABLE],
  [/^ER_CON_COUNT/, "STORE_UNAVAILABLE", "Raise max_connections, or give the store the application's pool."],
];

const ERRORS = { missing: ["ER_NO_SUCH_TABLE"], taken: ["ER_DUP_ENTRY", "ER_TABLE_EXISTS_ERROR"] };
/** A deadlock, or a conflict under snapshot isolation. The statement was rolled back, and can run again. */
const ROLLED_BACK = ["ER_LOCK_DEADLOCK", "ER_CHECKREAD"];
const MAX_WRITE_TRIES = 5;
// Flags in the server's status.
const IN_TRANSACTION = 1;
const AUTOCOMMIT = 2;

/**
 * A store in one InnoDB table of MySQL or MariaDB, from a URL or your own `mysql2` pool, which it never closes.
 * It refuses to write to a server that does not flush each commit.
 *
 * @throws `INVALID_URL` or `INVALID_ARGUMENT`. Faults of the driver and the server come from the calls.
 */
export function mysqlStore(source: string | MysqlPool, options: SqlStoreOptions = {}): NetworkStore {
  const settings = resolveSettings(MYSQL, source, options);
  const { url } = settings;
  // A promise pool wraps a callback pool.
  const pool = ((source as { pool?: unknown } | null)?.pool ?? source) as mysql.Pool;
  if (!url && typeof pool?.getConnection !== "function") throw notAPool("mysqlStore", "a mysql2 pool");
  const connect = url && connector(url, settings);
  return networkStore(settings, {
    ...SQL_POOL,
    errorRules: ERROR_RULES,
    hasTerms: true,
    borrowed: !url,
    dial: async (lifetime) => connectionTo(await (connect ? connect(lifetime) : borrowFrom(lifetime, pool)), settings),
  });
}

function borrowFrom(lifetime: ConnectionLifetime, pool: mysql.Pool): Promise<mysql.Connection> {
  return borrow(lifetime, async () => {
    const client = await new Promise<mysql.PoolConnection>((resolve, reject) => {
      pool.getConnection((error, connection) => (error ? reject(error) : resolve(connection)));
    });
    client.on("error", lifetime.end);
    return {
      client,
      // A destroyed connection keeps our listener, for the errors that are still to come.
      release: (error) => (error ? client.destroy() : client.off("error", lifetime.end).release()),
      async inTransaction() {
        const { serverStatus } = await query<mysql.ResultSetHeader>(client, "DO 0");
        return (serverStatus & (IN_TRANSACTION | AUTOCOMMIT)) !== AUTOCOMMIT;
      },
    };
  });
}

function query<Result>(client: mysql.Connection, sql: string): Promise<Result> {
  // Each option overrides one that the application's pool may have set.
  const typeCast: mysql.TypeCast = (field) => field.string("latin1");
  return new Promise((resolve, reject) => {
    client.query({ sql, rowsAsArray: true, nestTables: false, typeCast }, (error, result) =>
      error ? reject(error) : resolve(result as Result),
    );
  });
}

function connectionTo(client: mysql.Connection, settings: StoreSettings): Connection {
  const { location, title } = settings;
  const table = `\`${location.replace(".", "`.`")}\``;
  const [name, database] = location.split(".").reverse();

  async function write(sql: string, tries = 1): Promise<boolean> {
    try {
      const { affectedRows, info } = await query<mysql.ResultSetHeader>(client, sql);
      // A pool may be set to count only the rows that change. In any language, `info` gives those that matched first.
      return Number(/\d+/.exec(info ?? "")?.[0] ?? affectedRows) === 1;
    } catch (error) {
      if (tries < MAX_WRITE_TRIES && ROLLED_BACK.includes(codeOf(error))) return write(sql, tries + 1);
      throw error;
    }
  }

  // The limit overrides a session's sql_select_limit.
  const read = (sql: string) =>
    query<string[][]>(client, sql.startsWith("SHOW") ? sql : `${sql} LIMIT ${Number.MAX_SAFE_INTEGER}`);

  const dialect: Dialect = {
    identity: client,
    table,
    // Binary columns: every collation of text equates some values that differ.
    createTable: `CREATE TABLE IF NOT EXISTS ${table} (name VARBINARY(512) PRIMARY KEY, value MEDIUMBLOB NOT NULL) ENGINE = InnoDB`,
    hexValue: "HEX(value)",
    nowMs: NOW_MS,
    onConflict: "",
    bytes: (hex) => `X'${hex}'`,
    read,
    write,
    isError: (error, kind) => ERRORS[kind].includes(codeOf(error)),
    // A statement may read the table that it writes only through a derived table that cannot be merged into it.
    hasRow: (where) =>
      `(SELECT matches FROM (SELECT COUNT(*) AS matches FROM ${table} WHERE ${where} LOCK IN SHARE MODE) AS entry) = 1`,
    terms: mysqlTerms(read, title),
    replicas: mysqlReplicas({ read, write, table, title }),
    async survey() {
      const [row = []] = await query<string[][]>(
        client,
        `SELECT @@read_only, @@innodb_read_only, @@innodb_flush_log_at_trx_commit, @@log_bin, @@sync_binlog,
          (SELECT MIN(engine) FROM information_schema.tables
            WHERE table_schema = ${database ? `'${database}'` : "DATABASE()"} AND table_name = '${name}')`,
      );
      return checkDurability(row, table, await isReplica(read, await readState(read)));
    },
    advise: () => adviseOnReplication(read),
  };
  return sqlConnection(dialect, settings);
}

function checkDurability(
  [readOnly, engineReadOnly, flush, binlog, syncBinlog, engine]: string[],
  table: string,
  replicates: boolean,
): Finding[] {
  const findings = replicates || isOn(readOnly) || isOn(engineReadOnly) ? [REPLICA] : [];
  const danger = (message: string, remedy: string) =>
    findings.push({ level: "danger", subject: "durability", message, remedy });
  // 3 is MariaDB's: it flushes at commit too, and so does not rely on the binary log.
  if (flush !== "1" && flush !== "3") {
    danger(`innodb_flush_log_at_trx_commit is ${flush}, so a crash loses commits.`, "Set it to 1.");
  }
  if (isOn(binlog) && syncBinlog !== "1" && flush !== "3") {
    danger(`sync_binlog is ${syncBinlog}, so recovery from a power cut can roll commits back.`, "Set it to 1.");
  }
  if (engine && engine !== "InnoDB") {
    danger(`The table's engine is ${engine}.`, `Run ALTER TABLE ${table} ENGINE = InnoDB.`);
  }
  if (findings.length > 0) return findings;
  return [{ level: "ok", subject: "durability", message: "InnoDB flushes every commit." }];
}
