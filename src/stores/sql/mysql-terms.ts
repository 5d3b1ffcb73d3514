// The term of MySQL or MariaDB is the server's, or the cluster's where several servers take writes as one. An id
// starts with its kind, so that a swap reads only what exists on a server of that kind.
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
import { onReplica, type Read, type Terms } from "./replication.ts";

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

export function mysqlTerms(read: Read, title: string): Terms {
  async function termOf(state: State): Promise<(string | undefined)[]> {
    const [cluster, nowMs] = [state.get("wsrep_cluster_state_uuid"), state.get("now_ms")];
    if (cluster) return [`galera/${cluster}`, nowMs];
    const inGroup =
      state.get("group_replication_group_name") && (await readIfAllowed(read, `SELECT ${GROUP}, ${NOW_MS}`));
    return (inGroup || [])[0] ?? [state.get("server"), nowMs];
  }

  return {
    async read() {
      const state = await readState(read);
      if (await isReplica(read, state)) throw onReplica(title);
      if (isOn(state.get("logs_statements"))) return undefined;
      const [id, nowMs] = await termOf(state);
      return id ? { id, nowMs: Number(nowMs) } : undefined;
    },
    condition(id) {
      const term = KINDS.get(id.split("/")[0] ?? "");
      return term && serverCondition(`CAST(${term} AS BINARY) = '${id}'`);
    },
    mayBeUnreadable,
  };
}
