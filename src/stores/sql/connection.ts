// A store's calls as SQL, in any dialect and through any driver. Each is one statement.
import { GraupelError } from "../../core/errors.ts";
import type { Finding, StoreEntry, SwapGuard } from "../contract.ts";
import { NO_RESTORE_SHOWS } from "../findings.ts";
import { unless } from "../network/errors.ts";
import type { NetworkStoreOptions, StoreKind } from "../network/settings.ts";
import { AFTER_KEYS, type CallSettings, type Connection } from "../network/store.ts";
import { scanRoots } from "../roots.ts";
import { type Driver, fromHex, parameter, toHex } from "./driver.ts";
import type { Replicas, Terms } from "./replication.ts";

/** What `postgresStore` and `mysqlStore` take. */
export interface SqlStoreOptions extends NetworkStoreOptions {
  /**
   * The table, as `name` or `schema.name`, in lower case. The default is `graupel`. The first write creates it.
   * On PostgreSQL, a `name` is in the schema `graupel`, unless `public` has it.
   */
  readonly table?: string | undefined;
}

export const TABLE: NonNullable<StoreKind["location"]> = {
  name: "table",
  default: "graupel",
  pattern: /^(?:[\w-]{1,63}\.)?[a-z_][a-z\d_]{0,62}$/,
  rule: `name or schema.name, the name being 1 to 63 of a-z, 0-9 and "_"`,
};

export const GRANT_PRIVILEGES =
  "Run `graupel init` as a role that may create the table, then grant this one SELECT, INSERT and UPDATE on it.";
export const FOREIGN_TABLE =
  "This table is not graupel's, or was altered. Restore it, or name another with table=. If a restore is under way, try again.";

/** `location` is the table. */
export type TableSettings = CallSettings & { readonly location: string };

/** A swap in SQL: each part is an expression. */
export interface Change {
  readonly key: string;
  readonly expected: string | undefined;
  readonly next: string;
  /** It is made only if all of these hold too. */
  readonly conditions: readonly string[];
}

export interface Dialect extends Driver {
  /** Quoted. */
  readonly table: string;
  readonly createTable: string;
  /** The `name` column, in the order of its bytes whatever its collation. */
  readonly orderedName?: string;
  /** The `value` column in hex. */
  readonly hexValue: string;
  /** The server's time in Unix milliseconds. */
  readonly nowMs: string;
  /** The bytes that an expression gives in hex. */
  unhex(hex: string): string;
  /** The one statement that makes a change. */
  swap(table: string, change: Change): string;
  isMissingTable(error: unknown): boolean;
  /** Whether an error says that a write did not meet its conditions, or that a rival made the table or the row first. */
  isRefusal(error: unknown): boolean;
  /** Runs when the table shows no row, and throws if the server may be hiding them. */
  checkEmpty?(): Promise<void>;
  survey(): Promise<Finding[]>;
  advise(): Promise<Finding[]>;
  /** For a server whose failover can lose writes. */
  readonly failover?: Failover;
}

export interface Failover {
  readonly terms: Terms;
  readonly replicas: Replicas;
  /** A condition: the table has a row that meets `where`. It keeps that row as it is until the commit. */
  hasRow(where: string): string;
  /**
   * For a server where `hasRow` overtakes a write that waits for that row, and so can starve it: a condition that always
   * holds, and makes both take turns. Safety does not rest on it.
   */
  takeTurn?(key: string, as: "reader" | "writer"): string;
}

/** For a dialect that can say whether a statement matched a row. */
export function insertOrUpdate(table: string, { key, expected, next, conditions }: Change): string {
  if (expected !== undefined) {
    const where = [...conditions, `name = ${key}`, `value = ${expected}`].join(" AND ");
    return `UPDATE ${table} SET value = ${next} WHERE ${where}`;
  }
  // ON CONFLICT keeps a lost race out of the server's log.
  return `INSERT INTO ${table} (name, value) SELECT ${key}, ${next} WHERE ${allOf(conditions)} ON CONFLICT (name) DO NOTHING`;
}

export function allOf(conditions: readonly string[]): string {
  return conditions.join(" AND ") || "TRUE";
}

export function sqlConnection(dialect: Dialect): Connection {
  const { table, read, isMissingTable, isRefusal, survey, advise, failover, orderedName: name = "name" } = dialect;
  const bytes = (text: string) => dialect.unhex(parameter(toHex(text)));

  async function select(where: string): Promise<StoreEntry[]> {
    const rows = await unless(
      isMissingTable,
      read(`SELECT name, ${dialect.hexValue} AS hex FROM ${table} WHERE ${where}`),
    );
    return (rows ?? []).map(({ name = "", hex = "" }) => ({ key: name, value: fromHex(hex) }));
  }

  async function swapIf(change: Change, conditions: readonly string[], entry?: StoreEntry): Promise<boolean> {
    const held = entry && failover?.hasRow(`name = ${parameter(entry.key)} AND value = ${bytes(entry.value)}`);
    const sql = dialect.swap(table, {
      ...change,
      conditions: [...conditions, ...change.conditions, ...(held ? [held] : [])],
    });
    const send = async () => (await unless(isRefusal, dialect.write(sql))) ?? false;
    const written = await unless(isMissingTable, send());
    if (written !== undefined) return written;
    if (change.expected !== undefined || entry !== undefined) return false;
    await unless(isRefusal, dialect.execute(dialect.createTable));
    return send();
  }

  /** That a server has no term is never remembered: the next statement may reach one that has. */
  async function swapUnder(guard: SwapGuard | undefined, change: Change): Promise<boolean> {
    if (guard === undefined || failover === undefined) return swapIf(change, []);
    const [{ entry }, { terms }] = [guard, failover];
    const inTerm = terms.condition(guard);
    // An entry's own writes have a guard with no entry.
    const turn = failover.takeTurn?.(entry ? parameter(entry.key) : change.key, entry ? "reader" : "writer");
    try {
      if (inTerm) return await swapIf(change, [inTerm, ...(turn ? [turn] : [])], entry);
    } catch (error) {
      if (!terms.mayBeUnreadable(error)) throw error;
    }
    const term = await terms.read();
    if (term === undefined) return swapIf(change, [], entry);
    // The server refused something else: the identity or the start, the turn, or the table, which then fails again.
    const inReadable = terms.condition({
      term: guard.term,
      identity: term.identity && guard.identity,
      start: term.start && guard.start,
    });
    return inReadable !== undefined && term.id === guard.term && swapIf(change, [inReadable], entry);
  }

  async function firstKey(from: string): Promise<string | undefined> {
    const sql = `SELECT MIN(${name}) AS name FROM ${table} WHERE ${name} >= ${parameter(from)} AND ${name} < '${AFTER_KEYS}'`;
    return (await unless(isMissingTable, read(sql)))?.[0]?.name;
  }

  async function describeRestores(): Promise<Finding[]> {
    if (failover === undefined) return [];
    // A replica has no term, and the survey says so.
    const term = await unless((error) => error instanceof GraupelError, failover.terms.read());
    return [term ? failover.terms.describe(term) : NO_RESTORE_SHOWS];
  }

  return {
    survey,
    advise: async () => [...(await advise()), ...(await describeRestores())],
    async roots() {
      const roots = await scanRoots(firstKey);
      if (roots.length === 0) await dialect.checkEmpty?.();
      return roots;
    },
    get: async (key) => (await select(`name = ${parameter(key)}`))[0]?.value,
    list: (prefix) => select(`${name} >= ${parameter(prefix)} AND ${name} < ${parameter(prefix + AFTER_KEYS)}`),
    swap(key, expected, next, { guard, replicas: count, signal }) {
      const change = {
        key: parameter(key),
        expected: expected === undefined ? undefined : bytes(expected),
        next: bytes(next),
      };
      const swap = (conditions: readonly string[]) => swapUnder(guard, { ...change, conditions });
      if (count === undefined || failover === undefined) return swap([]);
      return failover.replicas.confirm({ count, swap, changesValue: next !== expected, signal });
    },
    ...(failover && {
      async term(previous) {
        const term = await failover.terms.read();
        return term && { ...term, continues: term.id === previous };
      },
      checkReplicas: failover.replicas.check,
    }),
    now: async () => Number((await read(`SELECT ${dialect.nowMs} AS ms`))[0]?.ms),
  };
}
