// Waits for PostgreSQL's standbys by watching how far each has flushed, which needs no setting on the server.
import { GraupelError } from "../../core/errors.ts";
import { showReplicas } from "../network/errors.ts";
import { parameter, type Read } from "./driver.ts";
import { readFromPrimary, SERVER } from "./postgres-terms.ts";
import { pauseBeforePoll, type Replicas, tooFewReplicas, unconfirmed } from "./replication.ts";

/** Only what can be promoted: a logical sender is in a database, and a WAL archiver replays nothing. */
const STANDBYS = `pg_stat_replication AS sender JOIN pg_stat_activity AS backend USING (pid)
  WHERE backend.datid IS NULL AND sender.replay_lsn IS NOT NULL AND sender.state IN ('catchup', 'streaming')`;

const PROGRESS = `${SERVER} AS server, pg_has_role('pg_read_all_stats', 'USAGE')::int AS visible,
  (pg_current_wal_flush_lsn() - '0/0')::text AS flushed,
  (SELECT string_agg((flush_lsn - '0/0')::text, ' ') FROM ${STANDBYS}) AS positions`;

/** Positions are bytes of WAL. */
interface Progress {
  readonly server: string;
  readonly flushed: bigint;
  readonly standbys: readonly bigint[];
}

export function postgresReplicas(read: Read, title: string): Replicas {
  /** Rejects unless `count` standbys are attached, and this role can see them. */
  async function readProgress(count: number): Promise<Progress> {
    const { server, visible, flushed = "", positions = "" } = (await readFromPrimary(read, title, PROGRESS)) ?? {};
    const denied = (fact: string) =>
      new GraupelError("STORE_DENIED", `${title}: A write must reach ${showReplicas(count)}, but ${fact}`);
    if (server === undefined) {
      throw denied(
        "this server does not show its WAL position to this role. Grant it EXECUTE on pg_current_wal_flush_lsn(), or if the service itself loses no write, use `graupel init --failover lossless`.",
      );
    }
    if (visible !== "1") throw denied("this role may not see them. Grant it pg_read_all_stats or pg_monitor.");
    const standbys = (positions.match(/\d+/g) ?? []).map(BigInt);
    if (standbys.length < count) throw tooFewReplicas(title, count, standbys.length);
    return { server, flushed: BigInt(flushed), standbys };
  }

  return {
    check: async (count) => void (await readProgress(count)),
    async confirm({ count, swap, signal }) {
      const { server } = await readProgress(count);
      signal.throwIfAborted();
      if (!(await swap([`${SERVER} = ${parameter(server)}`]))) return false;
      // The commit was flushed before it answered, so it lies below the first position that is read after it.
      let committed: bigint | undefined;
      for (let polls = 1; ; polls++) {
        const progress = await readProgress(count);
        if (progress.server !== server) throw unconfirmed(title, count, "the server changed before they had it");
        const target = committed ?? progress.flushed;
        if (progress.standbys.filter((position) => position >= target).length >= count) return true;
        committed = target;
        await pauseBeforePoll(polls, signal);
      }
    },
  };
}
