// The term of MySQL or MariaDB is the server's, or the cluster's where several servers take writes as one. An id
// starts with its kind, so that a swap reads only what exists on a server of that kind.
import { restoreFinding } from "../findings.ts";
import { onReplica } from "../network/errors.ts";
import { type Driver, parameter, type Row } from "./driver.ts";
import { countReplicas } from "./mysql-replicas.ts";
import {
  GLOBAL_STATUS,
  isOn,
  isReplica,
  locate,
  mayBeUnreadable,
  NOW_MS,
  onMysql,
  readIfAllowed,
  readState,
  SERVER,
  type State,
  serverCondition,
} from "./mysql-state.ts";
import type { Terms } from "./replication.ts";

const GALERA = `CONCAT('galera/',
  (SELECT variable_value FROM ${GLOBAL_STATUS} WHERE variable_name = 'wsrep_cluster_state_uuid'))`;

/** A server keeps the group's name after it has left. The function fails unless the server is a member now. */
const GROUP =
  "IF(group_replication_get_write_concurrency(), CONCAT('group/', @@global.group_replication_group_name), '')";

const KINDS = new Map([
  ["mysql", SERVER],
  ["mariadb", SERVER],
  ["galera", GALERA],
  ["group", GROUP],
]);

/** Aurora and Vitess replace a server without loss, and often. */
const HAS_OWN_DISK = `@@version NOT LIKE '%Vitess%' ${onMysql(
  "AND NOT EXISTS (SELECT 1 FROM performance_schema.global_variables WHERE variable_name = 'aurora_version')",
)}`;

/**
 * The second in which the server started, and the one in which the table was made, as it is anew by a dump. The latter
 * is no identity, since it differs on a replica and changes with ALTER TABLE. While there is no table it is NULL,
 * so that the write which makes the table does not break its own guard.
 *
 * UUID_SHORT() holds the start above a count of its calls, so no clock moves it; each 16 million calls look like a
 * restart. The table's time comes in the session's zone, where an hour repeats each autumn. So that all sessions agree,
 * it leaves out which half hour of the day it was.
 */
function startOf(location: string): string {
  const made = `SELECT CONCAT(UNIX_TIMESTAMP(create_time) DIV 86400, '.', FLOOR(UNIX_TIMESTAMP(create_time)) MOD 1800)
    FROM information_schema.tables WHERE ${locate(location).isTable}`;
  return `CAST(CONCAT(UUID_SHORT() >> 24, '/', (${made} LIMIT 1)) AS BINARY)`;
}

const RESTORES = restoreFinding(
  "a disk snapshot or a loaded dump only as a restart, which halts no sequence",
  "what either has lost, nor of rows that are loaded into the existing table",
);
const RESTORES_WITHOUT_START = restoreFinding(undefined, "a disk snapshot or a loaded dump");

const termExpressionOf = (id: string) => KINDS.get(id.split("/")[0] ?? "");

export function mysqlTerms(driver: Driver, location: string, title: string): Terms {
  const { read } = driver;
  const start = startOf(location);

  async function termOf(state: State): Promise<Row> {
    const [cluster, ms] = [state.get("wsrep_cluster_state_uuid"), state.get("now_ms")];
    if (cluster) return { id: `galera/${cluster}`, ms };
    const inGroup =
      state.get("group_replication_group_name") &&
      (await readIfAllowed(read, `SELECT ${GROUP} AS id, ${NOW_MS} AS ms`));
    return (inGroup || [])[0] ?? { id: state.get("server"), ms };
  }

  return {
    async read() {
      const state = await readState(read);
      if (await isReplica(driver, state)) throw onReplica(title);
      if (isOn(state.get("logs_statements"))) return undefined;
      const { id, ms } = await termOf(state);
      if (!id) return undefined;
      // The members of a cluster each have a start of their own.
      const rows =
        termExpressionOf(id) === SERVER
          ? await readIfAllowed(read, `SELECT IF(${HAS_OWN_DISK}, ${start}, NULL) AS started`)
          : [];
      return {
        id,
        nowMs: Number(ms),
        start: rows?.[0]?.started,
        replicated: Boolean(await countReplicas(read, state)),
      };
    },
    condition(guard) {
      const term = termExpressionOf(guard.term);
      const sameStart =
        term === SERVER && guard.start !== undefined
          ? ` AND IF(${start} <> ${parameter(guard.start)}, NOT (${HAS_OWN_DISK}), TRUE)`
          : "";
      return term && serverCondition(`CAST(${term} AS BINARY) = ${parameter(guard.term)}${sameStart}`);
    },
    describe: (term) => (term.start ? RESTORES : RESTORES_WITHOUT_START),
    mayBeUnreadable,
  };
}
