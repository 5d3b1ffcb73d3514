// The caller's `query` function, which is trusted with as little as can be. Whatever it does, a wrong "no" costs only a
// retry; what must never come of it is a wrong "yes".
import { GraupelError } from "../../core/errors.ts";
import { systemRuntime } from "../../core/runtime.ts";
import { messageOf } from "../../core/show.ts";
import { onReplica } from "../network/errors.ts";
import { bindParameters, parameter, type Row, toRow } from "./driver.ts";
import { outsideCallersContext } from "./query-context.ts";

/** Runs one statement, outside any transaction, and gives its rows as objects. It rejects if the statement fails. */
export type SqlQuery = (text: string, values: string[]) => unknown;

/** Sends a statement, and resolves to whatever `query` gives. */
export type Send = (sql: string) => Promise<unknown>;

export const END_TRANSACTIONS =
  "Give sqlStore a pool or a connection of its own, with autocommit on, and never a transaction's handle.";

/** How the messages of Cloudflare's D1 start, and the code that they are given here. */
export const D1_ERROR = "D1_ERROR";

const MAX_CAUSES = 8;
const MAX_MESSAGE_LENGTH = 500;

/** For drivers that give only the number of an error that the MySQL dialect knows by name. */
const MYSQL_ERRORS: Record<string, string> = {
  1020: "ER_CHECKREAD",
  1044: "ER_DBACCESS_DENIED_ERROR",
  1045: "ER_ACCESS_DENIED_ERROR",
  1049: "ER_BAD_DB_ERROR",
  1050: "ER_TABLE_EXISTS_ERROR",
  1054: "ER_BAD_FIELD_ERROR",
  1062: "ER_DUP_ENTRY",
  1064: "ER_PARSE_ERROR",
  1109: "ER_UNKNOWN_TABLE",
  1114: "ER_RECORD_FILE_FULL",
  1123: "ER_CANT_INITIALIZE_UDF",
  1142: "ER_TABLEACCESS_DENIED_ERROR",
  1146: "ER_NO_SUCH_TABLE",
  1193: "ER_UNKNOWN_SYSTEM_VARIABLE",
  1205: "ER_LOCK_WAIT_TIMEOUT",
  1213: "ER_LOCK_DEADLOCK",
  1227: "ER_SPECIFIC_ACCESS_DENIED_ERROR",
  1235: "ER_NOT_SUPPORTED_YET",
  1242: "ER_SUBQUERY_NO_1_ROW",
  1305: "ER_SP_DOES_NOT_EXIST",
  1370: "ER_PROCACCESS_DENIED_ERROR",
  1568: "ER_CANT_CHANGE_TX_CHARACTERISTICS",
  1690: "ER_DATA_OUT_OF_RANGE",
  1792: "ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION",
};

export function sender(query: SqlQuery, placeholder: (position: number) => string): Send {
  return async (sql) => {
    try {
      return await outsideCallersContext(() => query(...bindParameters(sql, placeholder)));
    } catch (error) {
      throw serverError(error);
    }
  };
}

/**
 * The server's own code and message. An ORM wraps them in a `cause`, or in Sequelize's `original`, and Prisma and
 * PlanetScale quote the code.
 */
function serverError(thrown: unknown): Error {
  let error = Object(thrown) as { cause?: unknown; original?: unknown; code?: unknown; errno?: unknown };
  let message = messageOf(thrown);
  let isD1 = message.startsWith(D1_ERROR);
  for (let causes = 0; causes < MAX_CAUSES; causes++) {
    const inner = error.cause ?? error.original;
    if (!(inner instanceof Error)) break;
    error = inner;
    message = messageOf(error);
    isD1 ||= message.startsWith(D1_ERROR);
  }
  const stated = /(?:Code: `|\(errno )(\w+)/.exec(message)?.[1] ?? String(error.errno);
  const code = MYSQL_ERRORS[stated] ?? (/^[\dA-Z]{5}$/.test(stated) ? stated : error.code);
  const shown = message.replace(/(:\/\/[^\s:/@]*:)\S*@/g, "$1***@").slice(0, MAX_MESSAGE_LENGTH);
  return Object.assign(new Error(shown), { code: isD1 ? D1_ERROR : code });
}

/** The rows of a statement that may have none. */
export function rowsIn(result: unknown): Row[] {
  if (!Array.isArray(result)) {
    throw misshapen(
      Object(result) === result ? "an object that is no array" : result === undefined ? "nothing" : "no object",
    );
  }
  if (result.some((row) => Object(row) !== row || Array.isArray(row))) throw misshapen("an array of other things");
  return result.map(toRow);
}

/**
 * Sends a statement with a nonce among its values, so that no cache has seen it, and takes only rows that echo it.
 *
 * @param build Makes the statement from the nonce. Its rows may also say `replica` or `nested`, for a transaction.
 */
export async function sendEchoed(send: Send, title: string, build: (nonce: string) => string): Promise<Row[]> {
  const nonce = systemRuntime.nonce();
  const rows = rowsIn(await send(build(parameter(nonce))));
  if (rows.some((row) => row.nonce !== nonce)) throw misshapen("rows that are not this statement's, as from a cache");
  if (rows[0]?.replica === "1") throw onReplica(title);
  if (rows[0]?.nested === "1") throw inTransaction(title);
  return rows;
}

/**
 * As `sendEchoed`, for a statement that joins one row about the caller to the rows of its `answer`. An empty answer is
 * then still a row, and cannot be mistaken for an error that `query` swallowed.
 */
export async function sendJoined(send: Send, title: string, build: (nonce: string) => string): Promise<Row[]> {
  const rows = await sendEchoed(send, title, build);
  if (rows.length === 0) throw misshapen("no row for a statement that always has one");
  return rows.filter(({ found }) => found === "1");
}

export function joined(caller: string, answer: string): string {
  return `SELECT * FROM ${caller} AS caller LEFT JOIN (SELECT 1 AS found, answer.* FROM ${answer} AS answer) AS marked ON TRUE`;
}

export function inTransaction(title: string): GraupelError {
  return new GraupelError(
    "STORE_UNAVAILABLE",
    `${title}: The statement ran inside a transaction, whose rollback would undo a grant. ${END_TRANSACTIONS}`,
  );
}

export function misshapen(got: string): GraupelError {
  return new GraupelError(
    "INVALID_ARGUMENT",
    `sqlStore's query gave ${got}. It must resolve to the statement's rows, as an array of objects, and reject if the statement fails. See docs/stores.md.`,
  );
}
