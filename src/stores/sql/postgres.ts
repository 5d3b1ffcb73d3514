import type pg from "pg";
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
import { postgresReplicas } from "./postgres-replicas.ts";
import { NOW_MS, postgresTerms } from "./postgres-terms.ts";
import { CONNECT_RULES, connector, POSTGRES } from "./postgres-url.ts";
import { asynchronousReplication, codeOf } from "./replication.ts";

/** A `Pool` of the `pg` package. */
export interface PostgresPool {
  readonly totalCount: number;
  connect(): Promise<unknown>;
}

const ERROR_RULES: readonly ErrorRule[] = [
  ...CONNECT_RULES,
  [/^42501/, "STORE_DENIED", GRANT_PRIVILEGES],
  [/^53100/, "STORE_FULL", "Free some disk space on the server."],
  [/^42(?:703|804|809|883|P10)|^23502|^XX00[12]/, "STORE_DAMAGED", FOREIGN_TABLE],
  [/^53300/, "STORE_UNAVAILABLE", "Raise max_connections, use a pooler, or give the store the application's pool."],
  [/synchronous standby/, "STORE_UNAVAILABLE", "Check that a standby is connected: see pg_stat_replication."],
  [/^55P03/, "STORE_UNAVAILABLE", "Another session holds a lock on the table: see pg_locks."],
];

// A racing CREATE TABLE IF NOT EXISTS fails on the catalog's index, on the table, or on its row type.
const ERRORS = { missing: ["42P01"], taken: ["23505", "42P07", "42710"] };
/** Text for every type, whatever parsers the application has installed. */
const AS_TEXT = { getTypeParser: () => String } as pg.CustomTypesConfig;

const WAIT_FOR_STANDBY = "Run `graupel init --replicas N`, or set synchronous_standby_names.";

const ignore = () => {};

/**
 * A store in one table of a PostgreSQL database, from a URL or your own `pg` pool, which it never closes.
 * Every write commits synchronously, whatever the server's default. It works through a transaction-mode pooler.
 *
 * @throws `INVALID_URL` or `INVALID_ARGUMENT`. Faults of the driver and the server come from the calls.
 */
export function postgresStore(source: string | PostgresPool, options: SqlStoreOptions = {}): NetworkStore {
  const settings = resolveSettings(POSTGRES, source, options);
  const { url } = settings;
  if (!url && typeof (source as PostgresPool | null)?.totalCount !== "number")
    throw notAPool("postgresStore", "a pg Pool");
  const connect = url && connector(source as string, url, settings);
  return networkStore(settings, {
    ...SQL_POOL,
    errorRules: ERROR_RULES,
    hasTerms: true,
    borrowed: !url,
    dial: async (lifetime) =>
      connectionTo(await (connect ? connect(lifetime) : borrowFrom(lifetime, source as pg.Pool)), settings),
  });
}

function borrowFrom(lifetime: ConnectionLifetime, pool: pg.Pool): Promise<pg.ClientBase> {
  // A connection that we leave idle in the pool would end the process when it breaks, if nobody listened.
  pool.off("error", ignore).on("error", ignore);
  return borrow(lifetime, async () => {
    const client = (await pool.connect()).on("error", lifetime.end);
    return {
      client,
      release: (error) => client.off("error", lifetime.end).release(Boolean(error)),
      async inTransaction() {
        const status = (client as { getTransactionStatus?(): string | null }).getTransactionStatus?.();
        if (status) return status !== "I";
        // Older drivers do not say. The two times agree only in a transaction's first message.
        const agree = await select(client, "SELECT now() = statement_timestamp()").catch((error) =>
          error.code === "25P02" ? [] : Promise.reject(error),
        );
        return agree[0]?.[0] !== "t";
      },
    };
  });
}

async function send(client: pg.ClientBase, text: string): Promise<pg.QueryArrayResult<string[]>> {
  return [await client.query({ text, rowMode: "array", types: AS_TEXT })].flat().at(-1) as pg.QueryArrayResult;
}

async function select(client: pg.ClientBase, text: string): Promise<string[][]> {
  return (await send(client, text)).rows;
}

/**
 * A commit whose wait for a synchronous standby is cancelled succeeds all the same, and only a warning says that no
 * standby has it. The warning's text is in the server's language, and the name of its routine is not.
 */
async function commit(client: pg.ClientBase, text: string): Promise<boolean> {
  let replicated = true;
  const onNotice = ({ routine }: { routine?: string | undefined }) => {
    if (routine === "SyncRepWaitForLSN") replicated = false;
  };
  client.on("notice", onNotice);
  const { rowCount } = await send(client, text).finally(() => client.off("notice", onNotice));
  if (replicated) return rowCount === 1;
  throw new Error("The wait for a synchronous standby was cancelled, so a failover could lose this write");
}

function connectionTo(client: pg.ClientBase, settings: StoreSettings): Connection {
  const { location, timeoutMs, title } = settings;
  // Always qualified: a search path that differs by role or by tenant would split one namespace in two.
  const table = `"${(location.includes(".") ? location : `public.${location}`).replace(".", `"."`)}"`;
  // The statements of one message are one transaction, so these settings end with it. A backend that waits for a
  // lock never notices that its client has gone; without a timeout, each retry would leave one more behind.
  const begin = `SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = ${timeoutMs};`;
  const read = (sql: string) => select(client, `${begin} ${sql}`);
  const dialect: Dialect = {
    identity: client,
    table,
    createTable: `CREATE TABLE IF NOT EXISTS ${table} (name text COLLATE "C" PRIMARY KEY, value bytea NOT NULL)`,
    hexValue: "encode(value, 'hex')",
    nowMs: NOW_MS,
    onConflict: "ON CONFLICT (name) DO NOTHING",
    bytes: (hex) => `decode('${hex}', 'hex')`,
    read,
    write: (sql) =>
      commit(client, `${begin} SET LOCAL synchronous_commit = on; SET LOCAL client_min_messages = warning; ${sql}`),
    isError: (error, kind) => ERRORS[kind].includes(codeOf(error)),
    hasRow: (where) => `EXISTS (SELECT FROM ${table} WHERE ${where} FOR SHARE)`,
    // Advisory locks queue in order, and row locks do not. These end with the statement's transaction.
    takeTurn: (key, as) =>
      `(SELECT true FROM pg_advisory_xact_lock${as === "reader" ? "_shared" : ""}(hashtext('${table}'), hashtext('${key}')))`,
    terms: postgresTerms(read, title),
    replicas: postgresReplicas(read, title),
    async survey() {
      const [row = []] = await read(`SELECT pg_is_in_recovery(), current_setting('fsync'),
        current_setting('full_page_writes'), (SELECT relpersistence FROM pg_class WHERE oid = to_regclass('${table}')),
        current_setting('synchronous_standby_names') = '' AND EXISTS (SELECT FROM pg_stat_replication)`);
      return checkDurability(row, table);
    },
  };
  return sqlConnection(dialect, settings);
}

function checkDurability(
  [recovering, fsync, fullPages, persistence, asynchronous]: string[],
  table: string,
): Finding[] {
  const findings: Finding[] = recovering === "t" ? [REPLICA] : [];
  const add = (level: Finding["level"], subject: string, message: string, remedy: string) =>
    findings.push({ level, subject, message, remedy });
  if (fsync !== "on") add("danger", "durability", "fsync is off, so a power cut loses commits.", "Set fsync = on.");
  if (persistence === "u") {
    add(
      "danger",
      "durability",
      "The table is unlogged, so a crash empties it.",
      `Run ALTER TABLE ${table} SET LOGGED.`,
    );
  }
  if (findings.length === 0) {
    findings.push({
      level: "ok",
      subject: "durability",
      message: "fsync is on, and every write commits synchronously.",
    });
  }
  if (fullPages !== "on") {
    add("warn", "durability", "full_page_writes is off.", "Turn it on, unless the storage never tears a page.");
  }
  if (asynchronous === "t") findings.push(asynchronousReplication(WAIT_FOR_STANDBY));
  return findings;
}
