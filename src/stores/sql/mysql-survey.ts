// Looks at a MySQL or MariaDB server for ways to lose a write.
import type { Finding } from "../contract.ts";
import { durability, REPLICA, readOnlyByDefault, UNSURVEYED, writableBy } from "../findings.ts";
import { FOREIGN_TABLE } from "./connection.ts";
import type { Driver, Read, Row } from "./driver.ts";
import { adviseOnReplication } from "./mysql-replicas.ts";
import { isOn, isReplica, locate, onMariadb, onMysql, readIfAllowed, readState } from "./mysql-state.ts";

export const READ_ONLY: Finding & { readonly remedy: string } = readOnlyByDefault("transaction_read_only");

export async function surveyMysql(driver: Driver, location: string, table: string): Promise<Finding[]> {
  const { isTable } = locate(location);
  const sql = `SELECT @@read_only AS readonly, @@innodb_read_only AS frozen, @@innodb_flush_log_at_trx_commit AS flushes,
    @@log_bin AS logs, @@sync_binlog AS syncs,
    (SELECT MIN(engine) FROM information_schema.tables WHERE ${isTable}) AS engine,
    (SELECT MIN(column_key) FROM information_schema.columns WHERE ${isTable} AND column_name = 'name') AS keyed,
    (SELECT MIN(collation_name) FROM information_schema.columns WHERE ${isTable} AND column_name = 'name') AS collated`;
  const [row] = (await readIfAllowed(driver.read, sql)) ?? [];
  const replica = isOn(row?.readonly) || isOn(row?.frozen) || (await isReplica(driver, await readState(driver.read)));
  const findings = [...(replica ? [REPLICA] : []), ...(row ? checkDurability(row, table) : [UNSURVEYED])];
  return findings.length > 0 ? findings : [durability("ok", "InnoDB flushes every commit.")];
}

function checkDurability({ flushes, logs, syncs, engine, keyed, collated }: Row, table: string): Finding[] {
  const findings: Finding[] = [];
  const danger = (message: string, remedy: string) => findings.push(durability("danger", message, remedy));
  // 3 is MariaDB's: it flushes at commit too, and so does not rely on the binary log.
  if (flushes !== "1" && flushes !== "3") {
    danger(`innodb_flush_log_at_trx_commit is ${flushes}, so a crash loses commits.`, "Set it to 1.");
  }
  if (isOn(logs) && syncs !== "1" && flushes !== "3") {
    danger(`sync_binlog is ${syncs}, so recovery from a power cut can roll commits back.`, "Set it to 1.");
  }
  if (engine && engine !== "InnoDB") {
    danger(`The table's engine is ${engine}.`, `Run ALTER TABLE ${table} ENGINE = InnoDB.`);
  }
  if (keyed === "" || keyed === "MUL")
    danger("The column name has no unique key, so rivals can both win.", FOREIGN_TABLE);
  if (collated && !collated.endsWith("_bin")) {
    const message = `The column name has the collation ${collated}, under which keys are missed or taken for one another.`;
    danger(message, `Run ALTER TABLE ${table} MODIFY name VARBINARY(512).`);
  }
  return findings;
}

export async function adviseOnMysql(read: Read, location: string, table: string): Promise<Finding[]> {
  const readOnly = `${onMariadb("@@tx_read_only")} ${onMysql("@@transaction_read_only")}`;
  const [session] = (await readIfAllowed(read, `SELECT ${readOnly} AS readonly`)) ?? [];
  const writers = (await readIfAllowed(read, publicWriters(location))) ?? [];
  return [
    ...(isOn(session?.readonly) ? [READ_ONLY] : []),
    ...writers.map(({ who = "" }) => {
      const role = who.startsWith("'PUBLIC'") ? "PUBLIC" : who;
      return writableBy(role, `Revoke from ${role} what it may do to ${table}: see SHOW GRANTS FOR ${role}.`);
    }),
    ...(await adviseOnReplication(read)),
  ];
}

/** MariaDB's role PUBLIC, and anonymous users. The server shows their grants only to a user who may read `mysql`. */
function publicWriters(location: string): string {
  const { schema, isTable } = locate(location);
  const grants = (scope: string, where: string) =>
    `SELECT grantee AS who FROM information_schema.${scope}_privileges WHERE ${where}
      AND privilege_type IN ('INSERT', 'UPDATE', 'DELETE', 'DROP') AND grantee REGEXP '^..@|^.PUBLIC.@..$'`;
  return [grants("table", isTable), grants("schema", `${schema} LIKE table_schema`), grants("user", "TRUE")].join(
    " UNION ",
  );
}
