// What the two SQL adapters share. A statement is one message with its values written in, so a pooler sees nothing
// prepared and no state. That is safe because values are in hex, and keys, terms and table names have no quote.
import type { Finding, StoreEntry, SwapGuard } from "../contract.ts";
import type { NetworkStoreOptions, StoreKind, StoreSettings } from "../network/settings.ts";
import { AFTER_KEYS, type Connection } from "../network/store.ts";
import { type Replicas, type Terms, withinDeadline } from "./replication.ts";

/** What `postgresStore` and `mysqlStore` take. */
export interface SqlStoreOptions extends NetworkStoreOptions {
  /** The table, as `name` or `schema.name`, in lower case. The default is `graupel`. The first write creates it. */
  readonly table?: string | undefined;
}

export const TABLE: NonNullable<StoreKind["location"]> = {
  name: "table",
  default: "graupel",
  pattern: /^(?:[\w-]{1,63}\.)?[a-z_][a-z\d_]{0,62}$/,
  rule: `name or schema.name, the name being 1 to 63 of a-z, 0-9 and "_"`,
};

export const SQL_POOL = { maxConnections: 4, callsPerConnection: 1 } as const;
export const GRANT_PRIVILEGES =
  "Run `graupel init` as a role that may create the table, then grant this one SELECT, INSERT and UPDATE on it.";
export const FOREIGN_TABLE = "This table is not graupel's, or was altered. Restore it, or name another with table=.";

export interface Dialect {
  readonly identity: object;
  /** Quoted. */
  readonly table: string;
  readonly createTable: string;
  /** The `value` column in hex. */
  readonly hexValue: string;
  /** The server's time in Unix milliseconds. */
  readonly nowMs: string;
  bytes(hex: string): string;
  read(sql: string): Promise<string[][]>;
  /** Commits durably, or rejects. Resolves with whether a row matched, even if it had that value already. */
  write(sql: string): Promise<boolean>;
  /** Whether the error says that the table is missing, or that a rival made the table or the row first. */
  isError(error: unknown, kind: "missing" | "taken"): boolean;
  /** What follows an INSERT to keep a lost race out of the server's log. */
  readonly onConflict: string;
  /** A condition: the table has a row that meets `where`. It keeps that row as it is until the commit. */
  hasRow(where: string): string;
  /**
   * For a server where `hasRow` overtakes a write that waits for that row, and so can starve it: a condition that always
   * holds, and makes both take turns. Safety does not rest on it.
   */
  takeTurn?(key: string, as: "reader" | "writer"): string;
  readonly terms: Terms;
  readonly replicas: Replicas;
  survey(): Promise<Finding[]>;
  advise?(): Promise<Finding[]>;
}

interface Change {
  readonly key: string;
  readonly expected: string | undefined;
  readonly next: string;
}

export function sqlConnection(dialect: Dialect, settings: StoreSettings): Connection {
  const { identity, table, hexValue, read, write, terms, replicas, survey, advise } = dialect;
  const bytes = (text: string) => dialect.bytes(Buffer.from(text).toString("hex"));
  const textOf = (hex = "") => Buffer.from(hex, "hex").toString();
  const unless = <T>(kind: "missing" | "taken", work: Promise<T>) =>
    work.catch((error) => (dialect.isError(error, kind) ? undefined : Promise.reject(error)));

  async function select(where: string) {
    const rows = (await unless("missing", read(`SELECT name, ${hexValue} FROM ${table} WHERE ${where}`))) ?? [];
    return rows.map(([key = "", hex]) => ({ key, value: textOf(hex) }));
  }

  const get = async (key: string) => (await select(`name = '${key}'`))[0]?.value;

  const holds = ({ key, value }: StoreEntry) => `name = '${key}' AND value = ${bytes(value)}`;

  async function create(
    { key, next }: Change,
    conditions: readonly string[],
    mayCreateTable: boolean,
  ): Promise<boolean> {
    const row = `'${key}', ${bytes(next)}`;
    const source =
      conditions.length === 0
        ? `VALUES (${row})`
        : `SELECT ${row} FROM (SELECT 1) AS one WHERE ${conditions.join(" AND ")}`;
    const sql = `INSERT INTO ${table} (name, value) ${source} ${dialect.onConflict}`;
    const insert = async () => (await unless("taken", write(sql))) ?? false;
    const inserted = await unless("missing", insert());
    return inserted ?? (mayCreateTable && unless("taken", write(dialect.createTable)).then(insert));
  }

  /** One statement, which writes only if all the conditions hold too. */
  async function swapIf(change: Change, conditions: readonly string[], entry?: StoreEntry): Promise<boolean> {
    const { key, expected, next } = change;
    const all = entry ? [...conditions, dialect.hasRow(holds(entry))] : conditions;
    if (expected === undefined) return create(change, all, entry === undefined);
    const where = [...all, holds({ key, value: expected })].join(" AND ");
    return (await unless("missing", write(`UPDATE ${table} SET value = ${bytes(next)} WHERE ${where}`))) ?? false;
  }

  /** That a server has no term is never remembered: the next statement may reach one that has. */
  async function swapUnder(guard: SwapGuard | undefined, change: Change, conditions: readonly string[]) {
    if (guard === undefined) return swapIf(change, conditions);
    const { entry } = guard;
    const inTerm = terms.condition(guard.term);
    // An entry's own writes have a guard with no entry.
    const turn = dialect.takeTurn?.(entry?.key ?? change.key, entry ? "reader" : "writer");
    try {
      if (inTerm) return await swapIf(change, [inTerm, ...(turn ? [turn] : []), ...conditions], entry);
    } catch (error) {
      if (!terms.mayBeUnreadable(error)) throw error;
    }
    const term = await terms.read();
    if (term === undefined) return swapIf(change, conditions, entry);
    if (!inTerm || term.id !== guard.term) return false;
    // The server refused something else: the turn, or the table, which then fails again.
    return swapIf(change, [inTerm, ...conditions], entry);
  }

  return {
    identity,
    survey,
    advise,
    get,
    list: (prefix) => select(`name >= '${prefix}' AND name < '${prefix}${AFTER_KEYS}'`),
    swap(key, expected, next, { guard, replicas: count }) {
      const swap = (conditions: readonly string[]) => swapUnder(guard, { key, expected, next }, conditions);
      if (count === undefined) return swap([]);
      return withinDeadline(settings, count, (signal) =>
        replicas.confirm({ count, swap, changesValue: next !== expected, signal }),
      );
    },
    async term(previous) {
      const term = await terms.read();
      return term && { ...term, continues: term.id === previous };
    },
    checkReplicas: replicas.check,
    now: async () => Number((await read(`SELECT ${dialect.nowMs}`))[0]?.[0]),
  };
}
