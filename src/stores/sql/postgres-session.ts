// How statements reach PostgreSQL through `pg`. Behind a pooler, and in the application's pool, a session is shared, so
// each statement carries its settings and leaves nothing behind. A session that is ours alone keeps them, and its plans.
import type pg from "pg";
import type { TableSettings } from "./connection.ts";
import { bindParameters, type Driver, inlineParameters, toRow } from "./driver.ts";
import { writeSettings } from "./postgres-dialect.ts";

type Settings = readonly (readonly [name: string, value: string])[];

/** Text for every type, whatever parsers the application has installed. */
const AS_TEXT = { getTypeParser: () => String } as pg.CustomTypesConfig;

/** Planning is two thirds of the server's work on a swap, but preparing costs a round trip that a short session would not win back. */
const PREPARE_AFTER = 16;
const MAX_PREPARED = 32;
/** A plan that was made while the table was small must still serve once it has grown. */
const KEPT_PLANS: Settings = [
  ["plan_cache_mode", "force_generic_plan"],
  ["enable_seqscan", "off"],
  ["jit", "off"],
];

/** The last statement's result. */
export async function send(client: pg.ClientBase, query: pg.QueryConfig): Promise<pg.QueryResult> {
  return [await client.query({ ...query, types: AS_TEXT })].flat().at(-1) as pg.QueryResult;
}

/**
 * Changes the session's settings if it is ours alone, and resolves to whether it did. A pooler shows by the process
 * number that it makes up at the login.
 */
export async function setIfDirect(client: pg.ClientBase, settings: Settings): Promise<boolean> {
  const { processID } = client as { processID?: number };
  const calls = settings.map(([name, value]) => `set_config('${name}', '${value}', false)`);
  const known = settings.map(([name]) => `current_setting('${name}', true) IS NOT NULL`);
  const text = `SELECT ${calls} WHERE pg_backend_pid() = ${Number(processID)} AND ${known.join(" AND ")}`;
  // A server that only resembles PostgreSQL may refuse it. A broken connection fails the next statement too.
  return (await send(client, { text }).catch(() => undefined))?.rowCount === 1;
}

/** `opened` is set for a connection that the store has opened itself. */
export function driverOf(client: pg.ClientBase, table: TableSettings, opened: boolean): Driver {
  const settings: Settings = [...writeSettings(table), ["client_min_messages", "warning"]];
  // The statements of one message are one transaction, so these settings end with it.
  const locals = settings.map(([name, value]) => `SET LOCAL ${name} = ${value};`).join(" ");
  const sendWhole = (sql: string) =>
    send(client, { text: `SET TRANSACTION ISOLATION LEVEL READ COMMITTED; ${locals} ${inlineParameters(sql)}` });
  let statements = 0;
  /** The name of each prepared statement, once the session is known to be ours. */
  let names: Map<string, string> | undefined;

  async function sendBest(sql: string): Promise<pg.QueryResult> {
    if (opened && ++statements === PREPARE_AFTER) {
      const isolation = ["default_transaction_isolation", "read committed"] as const;
      if (await setIfDirect(client, [...settings, isolation, ...KEPT_PLANS])) names = new Map();
    }
    if (names === undefined) return sendWhole(sql);
    const [text, values] = bindParameters(sql, (position) => `$${position}`);
    if (!names.has(text) && names.size < MAX_PREPARED) names.set(text, `graupel${names.size}`);
    const name = names.get(text);
    return name === undefined ? sendWhole(sql) : send(client, { name, text, values });
  }

  return {
    read: async (sql) => (await sendBest(sql)).rows.map(toRow),
    execute: async (sql) => (await sendWhole(sql)).rows.map(toRow),
    write: (sql) => commit(client, () => sendBest(sql)),
  };
}

/**
 * A commit whose wait for a synchronous standby is cancelled succeeds all the same, and only a warning says that no
 * standby has it. The warning's text is in the server's language, and the name of its routine is not.
 */
async function commit(client: pg.ClientBase, write: () => Promise<pg.QueryResult>): Promise<boolean> {
  let replicated = true;
  const onNotice = ({ routine }: { routine?: string | undefined }) => {
    if (routine === "SyncRepWaitForLSN") replicated = false;
  };
  client.on("notice", onNotice);
  const { rowCount } = await write().finally(() => client.off("notice", onNotice));
  if (replicated) return rowCount === 1;
  throw new Error("The wait for a synchronous standby was cancelled, so a failover could lose this write");
}
