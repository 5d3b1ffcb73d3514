// A PostgreSQL primary and its streaming standby.
import { rmSync, writeFileSync } from "node:fs";
import type { ReplicationOptions } from "../replication.ts";
import { postgres, queryPostgres } from "../servers/postgres.ts";
import { type PairMember, type SqlPair, startPair, until } from "./pair.ts";

export interface PostgresPairOptions extends ReplicationOptions {
  /** Sets `synchronous_standby_names` on both servers. After a failover, writes then wait until `rejoin`. */
  readonly synchronous?: boolean;
  /** Promotes as Pacemaker can: by a restart without `standby.signal`, which starts no new timeline. */
  readonly promotesByRestart?: boolean;
}

export function startReplicatedPostgres(options: PostgresPairOptions = {}): Promise<SqlPair> {
  return startPair({
    server: postgres,
    args: () => [
      ...["--wal_retrieve_retry_interval=20ms", "--wal_keep_size=256MB"],
      // The superuser's own statements never wait for the standby.
      ...(options.synchronous ? ["--synchronous_standby_names=*", "--synchronous_commit=local"] : []),
    ],
    query: queryPostgres,
    async setUp({ primary, sandbox }) {
      await postgres.install?.(primary.config, sandbox);
      await primary.restart();
      await primary.query(
        "CREATE ROLE app LOGIN; GRANT CREATE ON SCHEMA public TO app; GRANT CREATE ON DATABASE postgres TO app",
      );
      if (options.confirmsReplicas) await primary.query("GRANT pg_read_all_stats TO app");
    },
    async rebuild({ primary, replica, linkPort, sandbox }) {
      const data = `${replica.config.directory}/data`;
      rmSync(data, { recursive: true, force: true });
      await sandbox.run([
        ...["pg_basebackup", "-D", data, "-h", "127.0.0.1", "-p", `${primary.config.port}`, "-U", "postgres"],
        ...["--checkpoint=fast", "--wal-method=fetch", "--no-sync", "--no-manifest", "--write-recovery-conf"],
      ]);
      const source = `host=127.0.0.1 port=${linkPort} user=postgres application_name=standby`;
      // With fsync on, it would first sync a thousand files, one by one.
      writeFileSync(`${data}/postgresql.auto.conf`, `primary_conninfo = '${source}'\nfsync = off\n`);
      await replica.restart();
      await replica.query("ALTER SYSTEM RESET fsync");
      await replica.query("SELECT pg_reload_conf()");
      await untilRow(replica, "SELECT WHERE current_setting('fsync') = 'on'");
    },
    async connect({ primary }) {
      const streaming = "FROM pg_stat_replication WHERE application_name = 'standby' AND state = 'streaming'";
      await untilRow(primary, `SELECT ${streaming} AND replay_lsn IS NOT NULL`);
    },
    async caughtUp({ primary, replica }) {
      const [row] = await primary.query("SELECT pg_current_wal_flush_lsn() AS lsn");
      await untilRow(replica, `SELECT WHERE pg_last_wal_replay_lsn() >= '${row?.lsn}'`);
    },
    async promote(replica) {
      if (options.promotesByRestart) {
        await replica.kill();
        rmSync(`${replica.config.directory}/data/standby.signal`);
        return replica.restart();
      }
      await replica.query("SELECT pg_promote(wait => false)");
      await untilRow(replica, "SELECT WHERE NOT pg_is_in_recovery()");
    },
  });
}

function untilRow(member: PairMember, sql: string): Promise<void> {
  return until(`a row from ${sql}`, async () => (await member.query(sql)).length > 0);
}
