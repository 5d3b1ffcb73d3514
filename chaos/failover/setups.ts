// The replicated servers that a run can use.
import { missingMysql, startReplicatedMysql } from "../../test/support/replication/mysql.ts";
import { startReplicatedPostgres } from "../../test/support/replication/postgres.ts";
import { startLoneRedis, startRedisUnderSentinel } from "../../test/support/replication/redis.ts";
import type { ReplicatedStore, ReplicationOptions } from "../../test/support/replication.ts";
import { missingSentinelProgram } from "../../test/support/servers/redis-sentinel.ts";
import { missingProgram } from "../../test/support/servers.ts";

export type SetupName = "postgres" | "mariadb" | "mysql" | "sentinel" | "lone-redis";

export interface Setup {
  /** The name of a program that it needs and the machine lacks. */
  missing(): string | undefined;
  start(options: ReplicationOptions): Promise<ReplicatedStore & { readonly plainUrl?: string }>;
  readonly hasReplica: boolean;
}

export const SETUPS: Readonly<Record<SetupName, Setup>> = {
  postgres: { hasReplica: true, missing: () => missingProgram("postgres"), start: startReplicatedPostgres },
  mariadb: {
    hasReplica: true,
    missing: () => missingMysql("mariadb"),
    start: (how) => startReplicatedMysql("mariadb", how),
  },
  mysql: { hasReplica: true, missing: () => missingMysql("mysql"), start: (how) => startReplicatedMysql("mysql", how) },
  sentinel: { hasReplica: true, missing: missingSentinelProgram, start: startRedisUnderSentinel },
  "lone-redis": { hasReplica: false, missing: () => missingProgram("redis"), start: startLoneRedis },
};
