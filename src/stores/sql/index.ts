// `graupel/stores/sql`. It imports no driver and no `node:` module.
import { checkBoolean, checkOptions, invalid } from "../../core/check.ts";
import { GraupelError } from "../../core/errors.ts";
import { storeClosed } from "../contract.ts";
import type { ErrorRule } from "../network/errors.ts";
import { type NetworkStore, networkStore } from "../network/store.ts";
import { checkStoreTimeout } from "../wrapper.ts";
import { TABLE, type TableSettings } from "./connection.ts";
import { MYSQL_RULES } from "./mysql-dialect.ts";
import { POSTGRES_RULES } from "./postgres-dialect.ts";
import { END_TRANSACTIONS, type SqlQuery } from "./query.ts";
import { mysqlThrough, postgresThrough, sqliteThrough } from "./query-drivers.ts";
import { SQLITE_RULES } from "./sqlite-dialect.ts";

/** What `sqlStore` takes. */
export interface SqlQueryOptions {
  /** `mysql` is also for MariaDB, and `sqlite` for libSQL and D1. */
  readonly dialect: "postgres" | "mysql" | "sqlite";
  /**
   * Runs one statement, outside any transaction, and resolves to its rows as objects. It rejects if the statement fails.
   * The placeholders in `text` are `$1`, `$2` for `postgres`, and otherwise `?`.
   */
  readonly query: SqlQuery;
  /**
   * The table, as `name` or `schema.name`, in lower case. The default is `graupel`. The first write creates it.
   * On PostgreSQL, a `name` is in the schema `graupel`, unless `public` has it.
   */
  readonly table?: string | undefined;
  /** The deadline of each call: 1 to 600,000. The default is 3,000. */
  readonly timeoutMs?: number | undefined;
  /** Writes to a database that is set up to lose writes, or cannot show a commit. If it loses one, IDs can repeat. */
  readonly allowDataLoss?: boolean | undefined;
}

const DIALECTS = {
  postgres: { title: "PostgreSQL", connect: postgresThrough, rules: POSTGRES_RULES },
  mysql: { title: "MySQL", connect: mysqlThrough, rules: MYSQL_RULES },
  sqlite: { title: "SQLite", connect: sqliteThrough, rules: SQLITE_RULES },
};

const QUERY_RULES: readonly ErrorRule[] = [
  [/^28|^ER_ACCESS_DENIED/, "STORE_DENIED", "Check the user and the password."],
  [/^25P02/, "STORE_UNAVAILABLE", END_TRANSACTIONS],
  [/^/, "STORE_UNAVAILABLE", "Check the database, and the query function that sqlStore was given."],
];

/**
 * A store in one table of a SQL database, through any driver or ORM. It needs no session and no transaction, so it
 * works over HTTP and on the edge. The table is the one that `postgresStore` and `mysqlStore` use.
 *
 * A write counts only once it is known to be committed, so a call fails if `query` runs inside a transaction of yours.
 * `query` is called outside the caller's async context, and so joins no transaction that an ORM keeps there.
 *
 * @throws `INVALID_ARGUMENT`. Faults of `query` and the database come from the calls.
 */
export function sqlStore(options: SqlQueryOptions): NetworkStore {
  checkOptions("sqlStore", options, ["dialect", "query", "table", "timeoutMs", "allowDataLoss"]);
  const { dialect, query, table = TABLE.default, timeoutMs, allowDataLoss = false } = options;
  if (!Object.hasOwn(DIALECTS, dialect)) throw invalid("dialect", dialect, `"postgres", "mysql" or "sqlite"`);
  // Its value is not shown: it may be a URL with a password.
  if (typeof query !== "function") {
    throw new GraupelError("INVALID_ARGUMENT", "query must be a function of a statement's text and its values.");
  }
  if (typeof table !== "string" || !TABLE.pattern.test(table)) throw invalid("table", table, TABLE.rule);
  const { title, connect, rules } = DIALECTS[dialect];
  const settings: TableSettings = {
    title,
    location: table,
    timeoutMs: checkStoreTimeout(timeoutMs),
    allowDataLoss: checkBoolean("allowDataLoss", allowDataLoss),
  };
  let closed = false;
  return networkStore(settings, {
    // There is no connection to close, and a swap that waits for replicas must not go on asking.
    connection: connect((text, values) => (closed ? Promise.reject(storeClosed()) : query(text, values)), settings),
    onClose() {
      closed = true;
    },
    errorRules: [...rules, ...QUERY_RULES],
    explainSilence: (time) =>
      `sqlStore's query did not answer within ${time}. Check that ${title} is up and that the pool has a free connection, or raise timeoutMs.`,
  });
}
