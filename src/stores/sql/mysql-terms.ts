// The term of MySQL or MariaDB is the server's, or the cluster's where several servers take writes as one. An id
// starts with its kind, so that a swap reads only what exists on a server of that kind.
import { type Driver, parameter, type Row } from "./driver.ts";
import {
  GLOBAL_STATUS,
  isOn,
  isReplica,
  mayBeUnreadable,
  NOW_MS,
  readIfAllowed,
  readState,
  SERVER,
  type State,
  serverCondition,
} from "./mysql-state.ts";
import { onReplica, type Terms } from "./replication.ts";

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

export function mysqlTerms(driver: Driver, title: string): Terms {
  const { read } = driver;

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
      return id ? { id, nowMs: Number(ms) } : undefined;
    },
    condition(id) {
      const term = KINDS.get(id.split("/")[0] ?? "");
      return term && serverCondition(`CAST(${term} AS BINARY) = ${parameter(id)}`);
    },
    mayBeUnreadable,
  };
}
