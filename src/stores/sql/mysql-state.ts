// What a MySQL or MariaDB server shows of its replication to a user with no privileges, read in one statement.
import { messageOf } from "../../core/show.ts";
import { codeOf, unless } from "../network/errors.ts";
import type { Driver, Read, Row } from "./driver.ts";

/** Not UNIX_TIMESTAMP(NOW()), which is an hour out for an hour each autumn. */
export const NOW_MS = "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000";

// Each product runs its own kind of comment and skips the other's, so no statement relies on an earlier answer.
export const onMariadb = (sql: string): string => `/*M! ${sql} */`;
export const onMysql = (sql: string, version = 50708): string => `/*!${version} ${sql} */`;

const systemTable = (name: string) =>
  `${onMariadb(`information_schema.${name}`)} ${onMysql(`performance_schema.${name}`)}`;
export const GLOBAL_STATUS: string = systemTable("global_status");

/** From MySQL 8.3 on, a server's own transactions may have tags, and only text can name every tag. */
const GTIDS_LESS_OWN_TAGS = [
  onMysql("REGEXP_REPLACE(", 80300),
  onMysql("@@global.gtid_executed"),
  onMysql(", CONCAT(@@global.server_uuid, '[^,]*'), '')", 80300),
].join(" ");

/**
 * The server's name, and a digest of all that it has applied from other servers. The digest stays while the server is
 * a primary, and has moved when it comes back from being a replica.
 */
export const SERVER: string = [
  onMariadb("CONCAT('mariadb/', @@global.server_id, '/', LEFT(SHA2(@@global.gtid_slave_pos, 256), 16))"),
  onMysql("CONCAT('mysql/', @@global.server_uuid, '/', LEFT(SHA2(GTID_SUBTRACT("),
  GTIDS_LESS_OWN_TAGS,
  onMysql(", CONCAT(@@global.server_uuid, ':1-9223372036854775806')), 256), 16))"),
].join(" ");

const LOGS_STATEMENTS = "(@@global.log_bin AND @@session.binlog_format = 'STATEMENT')";

/**
 * A write's condition on the server itself. A replica that was sent the statement, and not its rows, would come to
 * another answer and diverge. So where statements are logged its subquery has a row too many, and a statement
 * that fails is not logged.
 */
export function serverCondition(condition: string): string {
  return `(SELECT 1 UNION ALL SELECT 1 FROM DUAL WHERE ${LOGS_STATEMENTS}) AND ${condition}`;
}

/**
 * MySQL shows nobody without privileges that it replicates. But a wait for a position that is long past gives NULL
 * unless it does, provided that it names the source's log. That is most often named as this server's is.
 */
const APPLIES_LOG = ["SUBSTRING_INDEX(@@global.log_bin_basename, '/', -1)", "'binlog'", "'mysql-bin'"]
  .map((log) => `SOURCE_POS_WAIT(CONCAT(${log}, '.000000'), 0, 0.001, '') IS NOT NULL`)
  .join(" OR ");

const NAMED = `variable_name LIKE 'rpl_semi_sync_%' OR variable_name IN
  ('slaves_running', 'slaves_connected', 'wsrep_cluster_state_uuid', 'group_replication_group_name')`;

const STATE = [
  `SELECT variable_name AS name, variable_value AS value FROM ${GLOBAL_STATUS} WHERE ${NAMED}`,
  `SELECT variable_name, variable_value FROM ${systemTable("global_variables")} WHERE ${NAMED}`,
  `SELECT 'server', ${SERVER}`,
  `SELECT 'now_ms', ${NOW_MS}`,
  "SELECT 'logs_writes', @@global.log_bin AND @@session.sql_log_bin",
  `SELECT 'logs_statements', ${LOGS_STATEMENTS}`,
  `SELECT 'applies_log', FALSE ${onMysql(`OR ${APPLIES_LOG}`, 80026)}`,
].join(" UNION ALL ");

/** Something is missing or denied, as on a server that only speaks MySQL's protocol; or `serverCondition` failed. */
const UNREADABLE =
  /^ER_(?:UNKNOWN_SYSTEM_VARIABLE|UNKNOWN_TABLE|NO_SUCH_TABLE|BAD_DB_ERROR|SP_DOES_NOT_EXIST|CANT_INITIALIZE_UDF|PARSE_ERROR|NOT_SUPPORTED_YET|FEATURE_DISABLED|SUBQUERY_NO_1_ROW|(?:TABLE|DB|PROC|SPECIFIC_)ACCESS_DENIED)/;

/** Vitess gives one code for these and for a passing fault, which must not be taken for a server without terms. */
const UNREADABLE_IN_VITESS =
  /\bVT(?:03|05|12|13)\d{3}\b|syntax error at position|code = (?:InvalidArgument|Unimplemented)/;

/** Variables and status by name, in lower case. */
export type State = ReadonlyMap<string, string>;

export function mayBeUnreadable(error: unknown): boolean {
  return UNREADABLE.test(codeOf(error)) || UNREADABLE_IN_VITESS.test(messageOf(error));
}

export function readIfAllowed(read: Read, sql: string): Promise<Row[] | undefined> {
  return unless(mayBeUnreadable, read(sql));
}

/** Empty if the server will not say. */
export async function readState(read: Read): Promise<State> {
  const rows = (await readIfAllowed(read, STATE)) ?? [];
  return new Map(rows.map(({ name = "", value = "" }) => [name.toLowerCase(), value]));
}

/** The conditions that find the table, and its database, in `information_schema`. */
export function locate(location: string): { schema: string; isTable: string } {
  const [name, database] = location.split(".").reverse();
  const schema = database ? `'${database}'` : "DATABASE()";
  return { schema, isTable: `table_schema = ${schema} AND table_name = '${name}'` };
}

export function isOn(value: string | undefined): boolean {
  return value !== undefined && value !== "0" && value !== "OFF";
}

export function isMariadb(state: State): boolean {
  return state.get("server")?.startsWith("mariadb/") ?? false;
}

/** Whether the server applies another's writes. One that has stopped doing so counts as promoted. */
export async function isReplica({ execute }: Driver, state: State): Promise<boolean> {
  if (isOn(state.get("slaves_running")) || isOn(state.get("applies_log"))) return true;
  if (state.size === 0 || isMariadb(state)) return false;
  // Named channels, and logs of any name, show only to a user with REPLICATION CLIENT.
  const channels = (await readIfAllowed(execute, "SHOW REPLICA STATUS")) ?? [];
  return channels.some((channel) => channel.Replica_SQL_Running === "Yes");
}
