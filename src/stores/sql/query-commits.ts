// Proves that a swap is committed, where its own answer cannot: by reading its row back in a statement that the server
// refuses inside a transaction. It must be one statement, since two could reach different connections of a pool.
import { GraupelError } from "../../core/errors.ts";
import { systemRuntime } from "../../core/runtime.ts";
import { messageOf } from "../../core/show.ts";
import { codeOf } from "../network/errors.ts";
import type { Connection } from "../network/store.ts";
import type { TableSettings } from "./connection.ts";
import { parameter, toHex } from "./driver.ts";
import { mayBeUnreadable, onMariadb, onMysql } from "./mysql-state.ts";
import { isRefused, onlyIf } from "./mysql-statements.ts";
import { D1_ERROR, inTransaction, misshapen, type Send } from "./query.ts";

/** `absent`: the row holds something else. `nested`: this ran in a transaction. `unknowable`: the server cannot tell. */
type Verdict = "committed" | "absent" | "nested" | "unknowable";

export type ReadBack = (key: string, value: string) => Promise<Verdict>;

/** The nonce keeps a cache from answering. */
function rowHolding(quote: string, table: string, key: string, value: string): string {
  return `SELECT 1 FROM ${quote}${table.replace(".", `${quote}.${quote}`)}${quote} WHERE name = ${parameter(key)}
    AND value = unhex(${parameter(toHex(value))}) AND ${parameter(systemRuntime.nonce())} <> ''`;
}

const NEXT_ISOLATION = `${onMariadb("@@tx_isolation")} ${onMysql("@@transaction_isolation")}`;

/** The next transaction's isolation is set to what it would have been anyway. The lock rules out a dirty read. */
export function mysqlReadBack(send: Send, table: string): ReadBack {
  return async (key, value) => {
    const found = `EXISTS (${rowHolding("`", table, key, value)} LOCK IN SHARE MODE)`;
    try {
      await send(`SET ${NEXT_ISOLATION} = ${onlyIf(found, NEXT_ISOLATION)}`);
      return "committed";
    } catch (error) {
      if (isRefused(error)) return "absent";
      if (codeOf(error) === "ER_CANT_CHANGE_TX_CHARACTERISTICS") return "nested";
      if (mayBeUnreadable(error)) return "unknowable";
      throw error;
    }
  };
}

const SQLITE_VERDICTS: readonly (readonly [RegExp, Verdict])[] = [
  [/non-text filename/, "committed"],
  [/integer overflow/, "absent"],
  // A Durable Object puts every statement in a transaction of its own.
  [/within a transaction: SQLITE_ERROR/, "unknowable"],
  [/within a transaction|statements in progress/, "nested"],
  [/not authorized|authorization denied|not allowed|unsupported|syntax error|SQL_PARSE_ERROR/i, "unknowable"],
];

/**
 * This VACUUM never runs: SQLite works out the file's name, then refuses a transaction, and then refuses the name. Its
 * error says how far it got. D1 needs no proof, since no transaction there outlasts a call.
 */
export function sqliteReadBack(send: Send, table: string): ReadBack {
  let isD1 = false;
  return async (key, value) => {
    if (isD1) return "committed";
    const found = `EXISTS (${rowHolding('"', table, key, value)})`;
    try {
      await send(`VACUUM INTO CASE WHEN ${found} THEN NULL ELSE abs(-9223372036854775807 - 1) END`);
    } catch (error) {
      isD1 = codeOf(error) === D1_ERROR;
      const verdict = isD1 ? "committed" : SQLITE_VERDICTS.find(([pattern]) => pattern.test(messageOf(error)))?.[1];
      if (verdict) return verdict;
      throw error;
    }
    throw misshapen("an answer to a statement that failed");
  };
}

/** The connection, with swaps that win only once they are read back. */
export function withReadBack(connection: Connection, readBack: ReadBack, settings: TableSettings): Connection {
  const { title, allowDataLoss } = settings;
  return {
    ...connection,
    async swap(key, expected, next, conditions) {
      if (!(await connection.swap(key, expected, next, conditions))) return false;
      const verdict = await readBack(key, next);
      if (verdict === "committed" || (verdict === "unknowable" && allowDataLoss)) return true;
      if (verdict === "unknowable") {
        throw new GraupelError(
          "STORE_NOT_DURABLE",
          `${title}: Neither the driver nor the server shows whether a write is committed. If query can never run inside a transaction, pass allowDataLoss: true. See docs/stores.md.`,
        );
      }
      // A rival may have written on top of this write, or in its place after a rollback. Only "no" is safe for both.
      if (verdict === "absent" && (await connection.get(key)) !== expected) return false;
      throw inTransaction(title);
    },
  };
}
