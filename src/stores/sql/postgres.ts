// PostgreSQL through the `pg` driver.
import type pg from "pg";
import { POSTGRES_URL } from "../network/dialects.ts";
import { hasCode, unless } from "../network/errors.ts";
import type { ConnectionLifetime } from "../network/lifetime.ts";
import { resolveSettings } from "../network/settings.ts";
import type { NetworkStore } from "../network/store.ts";
import { type SqlStoreOptions, TABLE, type TableSettings } from "./connection.ts";
import { type Driver, inlineParameters, toRow } from "./driver.ts";
import { type Borrowed, driverStore, notAPool } from "./driver-store.ts";
import { CONNECT_RULES, connect } from "./postgres-connect.ts";
import { POSTGRES_RULES, postgresConnection, writeSettings } from "./postgres-dialect.ts";
import { PostgresTable } from "./postgres-schema.ts";

/** A `Pool` of the `pg` package. */
export interface PostgresPool {
  readonly totalCount: number;
  connect(): Promise<unknown>;
}

/** Text for every type, whatever parsers the application has installed. */
const AS_TEXT = { getTypeParser: () => String } as pg.CustomTypesConfig;

/** The open stores that have used each pool. They share one listener. */
const borrowers = new WeakMap<pg.Pool, Set<object>>();
const ignore = () => {};

/**
 * A store in one table of a PostgreSQL database, from a URL or your own `pg` pool, which it never closes.
 * Every write commits synchronously, whatever the server's default. It works through a transaction-mode pooler.
 *
 * @throws `INVALID_URL` or `INVALID_ARGUMENT`. Faults of the driver and the server come from the calls.
 */
export function postgresStore(source: string | PostgresPool, options: SqlStoreOptions = {}): NetworkStore {
  const settings = resolveSettings({ ...POSTGRES_URL, factory: "postgresStore", location: TABLE }, source, options);
  const { url } = settings;
  const pool = source as pg.Pool;
  if (!url && typeof pool?.totalCount !== "number") throw notAPool("postgresStore", "a pg Pool", "postgres");
  const table = new PostgresTable(settings, url?.parameters.get("schema"));
  const store: NetworkStore = driverStore<pg.ClientBase>(settings, {
    errorRules: [...CONNECT_RULES, ...POSTGRES_RULES],
    connect: url && ((lifetime) => connect(lifetime, source as string, url, settings)),
    checkOut(lifetime) {
      listen(pool, store);
      return checkOut(lifetime, pool);
    },
    connectionTo: (client) => postgresConnection(driverOf(client, settings), settings, table),
    onClose: () => stopListening(pool, store),
  });
  return store;
}

/** A connection that we leave idle in the pool would end the process when it breaks, if nobody listened. */
function listen(pool: pg.Pool, borrower: object): void {
  borrowers.set(pool, (borrowers.get(pool) ?? new Set()).add(borrower));
  pool.off("error", ignore).on("error", ignore);
}

function stopListening(pool: pg.Pool, borrower: object): void {
  const open = borrowers.get(pool);
  if (open?.delete(borrower) && open.size === 0) pool.off("error", ignore);
}

async function checkOut(lifetime: ConnectionLifetime, pool: pg.Pool): Promise<Borrowed<pg.ClientBase>> {
  const client = (await pool.connect()).on("error", lifetime.end);
  return {
    client,
    release: (error) => client.off("error", lifetime.end).release(Boolean(error)),
    async inTransaction() {
      const status = (client as { getTransactionStatus?(): string | null }).getTransactionStatus?.();
      if (status) return status !== "I";
      // Older drivers do not say. The two times agree only in a transaction's first message.
      const answer = await unless(hasCode("25P02"), send(client, "SELECT now() = statement_timestamp() AS agree"));
      return answer?.rows[0]?.agree !== "t";
    },
  };
}

async function send(client: pg.ClientBase, sql: string): Promise<pg.QueryResult> {
  return [await client.query({ text: inlineParameters(sql), types: AS_TEXT })].flat().at(-1) as pg.QueryResult;
}

/**
 * A commit whose wait for a synchronous standby is cancelled succeeds all the same, and only a warning says that no
 * standby has it. The warning's text is in the server's language, and the name of its routine is not.
 */
async function commit(client: pg.ClientBase, sql: string): Promise<boolean> {
  let replicated = true;
  const onNotice = ({ routine }: { routine?: string | undefined }) => {
    if (routine === "SyncRepWaitForLSN") replicated = false;
  };
  client.on("notice", onNotice);
  const { rowCount } = await send(client, sql).finally(() => client.off("notice", onNotice));
  if (replicated) return rowCount === 1;
  throw new Error("The wait for a synchronous standby was cancelled, so a failover could lose this write");
}

function driverOf(client: pg.ClientBase, settings: TableSettings): Driver {
  // The statements of one message are one transaction, so these settings end with it.
  const locals = [...writeSettings(settings), ["client_min_messages", "warning"]];
  const begin = `SET TRANSACTION ISOLATION LEVEL READ COMMITTED; ${locals.map(([name, value]) => `SET LOCAL ${name} = ${value};`).join(" ")}`;
  const read = async (sql: string) => (await send(client, `${begin} ${sql}`)).rows.map(toRow);
  return { read, execute: read, write: (sql) => commit(client, `${begin} ${sql}`) };
}
