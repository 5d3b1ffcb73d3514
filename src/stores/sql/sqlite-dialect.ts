// SQLite's SQL, and the meaning of its errors. It has no terms. Drivers agree on its messages, and not on its codes.
import type { Finding } from "../contract.ts";
import { durability, restoreFinding, UNSURVEYED } from "../findings.ts";
import { type ErrorRule, says, unless } from "../network/errors.ts";
import type { Connection } from "../network/store.ts";
import { type Dialect, FOREIGN_TABLE, insertOrUpdate, sqlConnection, type TableSettings } from "./connection.ts";
import type { Driver, Read } from "./driver.ts";

export const SQLITE_RULES: readonly ErrorRule[] = [
  [/database is locked/, "STORE_UNAVAILABLE", "Give the connection a busy timeout, and keep transactions short."],
  [/database or disk is full/, "STORE_FULL", "Free some disk space."],
  [/readonly database/, "STORE_DENIED", "Open the database for writing."],
  [/no such column|has no column|ON CONFLICT clause|NOT NULL constraint/, "STORE_DAMAGED", FOREIGN_TABLE],
  [/malformed|not a database/, "STORE_DAMAGED", "Restore the file, and fence its namespaces."],
  [/no such function|near "RETURNING"/, "DRIVER_MISSING", "Use a driver with SQLite 3.41 or later."],
];

/** Values of `PRAGMA synchronous`. */
const [FULL, EXTRA] = [2, 3];

export function sqliteTable(location: string): Pick<Dialect, "table" | "createTable"> {
  const table = `"${location.replace(".", `"."`)}"`;
  const columns = "(name TEXT PRIMARY KEY, value BLOB NOT NULL)";
  return { table, createTable: `CREATE TABLE IF NOT EXISTS ${table} ${columns} WITHOUT ROWID` };
}

export function sqliteConnection(driver: Driver, settings: TableSettings): Connection {
  return sqlConnection({
    ...driver,
    ...sqliteTable(settings.location),
    hexValue: "hex(value)",
    nowMs: "CAST(CAST((julianday('now') - 2440587.5) * 86400000 + 0.5 AS INTEGER) AS TEXT)",
    unhex: (hex) => `unhex(${hex})`,
    swap: insertOrUpdate,
    isMissingTable: says(/no such table/),
    isRefusal: () => false,
    survey: async () => [await checkDurability(driver.read)],
    advise: async () => [restoreFinding(undefined, "a database that was copied or restored")],
  });
}

async function checkDurability(read: Read): Promise<Finding> {
  const sql = "SELECT synchronous, journal_mode AS journal FROM pragma_synchronous, pragma_journal_mode";
  const [row] = (await unless(says(/not authorized|SQLITE_AUTH|no such table|not allowed/), read(sql))) ?? [];
  if (!row) return UNSURVEYED;
  const [synchronous, { journal }] = [Number(row.synchronous), row];
  if (journal === "memory" || journal === "off") {
    const message = `journal_mode is ${journal}, so a crash can lose the database.`;
    return durability("danger", message, "Use a file, and run PRAGMA journal_mode = WAL.");
  }
  if (synchronous < FULL) {
    const message = `synchronous is ${synchronous}, so a power cut loses commits.`;
    const onLibsql = `libSQL's server refuses that: there, set the database's durability_mode to "strong" through its admin API.`;
    return durability("danger", message, `Run PRAGMA synchronous = FULL on the connection. ${onLibsql}`);
  }
  if (journal === "delete" && synchronous < EXTRA) {
    const message = "The journal's deletion is not synced, so a power cut can undo the last commit.";
    return durability("warn", message, "Run PRAGMA journal_mode = WAL, or PRAGMA synchronous = EXTRA.");
  }
  return durability("ok", "SQLite syncs every commit.");
}
