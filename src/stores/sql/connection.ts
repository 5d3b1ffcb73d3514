// What the two SQL adapters share. A statement is one message with its values written in, so a pooler sees nothing
// prepared and no state. That is safe because values are in hex, and keys and table names have no quote to escape.
import { GraupelError } from "../../core/errors.ts";
import type { Finding } from "../contract.ts";
import type { ConnectionLifetime } from "../network/lifetime.ts";
import type { NetworkStoreOptions, StoreKind } from "../network/settings.ts";
import { AFTER_KEYS, type Connection } from "../network/store.ts";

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
  survey(): Promise<Finding[]>;
}

export function sqlConnection(dialect: Dialect): Connection {
  const { identity, table, hexValue, read, write, survey } = dialect;
  const bytes = (text: string) => dialect.bytes(Buffer.from(text).toString("hex"));
  const textOf = (hex = "") => Buffer.from(hex, "hex").toString();
  const unless = <T>(kind: "missing" | "taken", work: Promise<T>) =>
    work.catch((error) => (dialect.isError(error, kind) ? undefined : Promise.reject(error)));

  async function select(where: string) {
    const rows = (await unless("missing", read(`SELECT name, ${hexValue} FROM ${table} WHERE ${where}`))) ?? [];
    return rows.map(([key = "", hex]) => ({ key, value: textOf(hex) }));
  }

  const get = async (key: string) => (await select(`name = '${key}'`))[0]?.value;

  async function create(key: string, value: string): Promise<boolean> {
    const sql = `INSERT INTO ${table} (name, value) VALUES ('${key}', ${bytes(value)}) ${dialect.onConflict}`;
    const insert = async () => (await unless("taken", write(sql))) ?? false;
    return (await unless("missing", insert())) ?? unless("taken", write(dialect.createTable)).then(insert);
  }

  return {
    identity,
    survey,
    get,
    list: (prefix) => select(`name >= '${prefix}' AND name < '${prefix}${AFTER_KEYS}'`),
    async swap(key, expected, next) {
      if (expected === undefined) return create(key, next);

      const sql = `UPDATE ${table} SET value = ${bytes(next)} WHERE name = '${key}' AND value = ${bytes(expected)}`;
      return (await unless("missing", write(sql))) ?? false;
    },
    now: async () => Number((await read(`SELECT ${dialect.nowMs}`))[0]?.[0]),
  };
}

export interface Borrowed<Client> {
  readonly client: Client;
  inTransaction(): Promise<boolean>;
  /** A connection with a fault may still be running our statement, and must be destroyed. */
  release(error: unknown): void;
}

const MAX_CHECKOUTS = 8;

/**
 * A connection from the caller's pool that is in no transaction. One that was put back inside a transaction is held
 * aside until the connection ends, or the pool would offer it again, and then goes back as it came.
 */
export async function borrow<Client>(
  lifetime: ConnectionLifetime,
  checkOut: () => Promise<Borrowed<Client>>,
): Promise<Client> {
  for (let checkouts = 0; checkouts < MAX_CHECKOUTS && lifetime.open; checkouts++) {
    const { client, inTransaction, release } = await checkOut();
    let used = false;
    lifetime.onEnd((error) => release(used ? error : undefined));
    if (!lifetime.open) break;
    used = true;
    if (!(await inTransaction())) return client;
    used = false;
  }
  throw new GraupelError(
    "STORE_UNAVAILABLE",
    "The pool's connections are inside transactions, or have autocommit off. End each transaction before you release its connection, or give the store a URL.",
  );
}

export function notAPool(factory: string, pool: string): GraupelError {
  return new GraupelError(
    "INVALID_ARGUMENT",
    `${factory} takes a URL or ${pool}. A single connection will not do: it may be inside a transaction.`,
  );
}
