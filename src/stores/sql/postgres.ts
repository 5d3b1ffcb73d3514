// PostgreSQL through the `pg` driver.
import type pg from "pg";
import { POSTGRES_URL } from "../network/dialects.ts";
import { hasCode, unless } from "../network/errors.ts";
import type { ConnectionLifetime } from "../network/lifetime.ts";
import { resolveSettings } from "../network/settings.ts";
import type { NetworkStore } from "../network/store.ts";
import { type SqlStoreOptions, TABLE } from "./connection.ts";
import { type Borrowed, driverStore, notAPool } from "./driver-store.ts";
import { CONNECT_RULES, connect } from "./postgres-connect.ts";
import { POSTGRES_RULES, postgresConnection } from "./postgres-dialect.ts";
import { PostgresTable } from "./postgres-schema.ts";
import { driverOf, send } from "./postgres-session.ts";

/** A `Pool` of the `pg` package. */
export interface PostgresPool {
  readonly totalCount: number;
  connect(): Promise<unknown>;
}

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
    connectionTo: (client) => postgresConnection(driverOf(client, settings, Boolean(url)), settings, table),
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
      const text = "SELECT now() = statement_timestamp() AS agree";
      const answer = await unless(hasCode("25P02"), send(client, { text }));
      return answer?.rows[0]?.agree !== "t";
    },
  };
}
