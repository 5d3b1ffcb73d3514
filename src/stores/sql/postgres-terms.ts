// PostgreSQL's term is its cluster and its timeline. A promotion or a point-in-time restore starts a new timeline, and
// recovery from a crash does not. Two standbys that are promoted apart can get the same one.
import { restoreFinding } from "../findings.ts";
import { hasCode, onReplica, unless } from "../network/errors.ts";
import { parameter, type Read, type Row } from "./driver.ts";
import type { Terms } from "./replication.ts";

export const NOW_MS = "floor(extract(epoch FROM clock_timestamp()) * 1000)::text";

/**
 * The timeline comes from the name of the WAL file, since the control file shows it only after a checkpoint. Neon keeps
 * that timeline through a restore, and changes one of its own.
 */
const TERM = `'postgres/' || (pg_control_system()).system_identifier || '/' || left(pg_walfile_name(pg_current_wal_lsn()), 8)
  || coalesce('/' || nullif(current_setting('neon.timeline_id', true), ''), '')`;

/** A dump that is loaded into a new cluster is likely to get the same OIDs, so the cluster is part of it. */
const identityOf = (table: string) => `(SELECT system_identifier || '/' || oid || '/' || to_regclass('${table}')::oid
  FROM pg_control_system(), pg_database WHERE datname = current_database())`;

/** Names one run of one server. A primary keeps its timeline for as long as it runs. */
export const SERVER = "(extract(epoch FROM pg_postmaster_start_time()) * 1000000)::bigint::text";

/** Neon and Aurora restart all day, and lose nothing by it. They sync no disk of their own, and so have fsync off. */
const HAS_OWN_DISK = "current_setting('fsync')::bool AND to_regproc('aurora_version') IS NULL";

const START = `CASE WHEN ${HAS_OWN_DISK} THEN ${SERVER} END`;

/** Any role sees this much. Neon's storage poses as a standby. */
const HAS_STANDBY = `(${HAS_OWN_DISK} AND EXISTS
  (SELECT FROM pg_stat_replication JOIN pg_stat_activity USING (pid) WHERE datid IS NULL))::int`;

const COPIES = "a point-in-time restore, a restored dump and a copy of the database";
const SAME_TABLE = "rows that are loaded into the existing table";
const RESTORES = restoreFinding(`${COPIES}; a disk snapshot shows only as a restart`, SAME_TABLE);
const RESTORES_WITHOUT_START = restoreFinding(COPIES, `a disk snapshot, or of ${SAME_TABLE}`);
const NEW_TIMELINES = restoreFinding(
  "a point-in-time restore",
  "a disk snapshot or a dump, as far as this role can tell",
);

/** A function is missing, denied, unsupported, or off at this `wal_level`. */
export const mayBeUnreadable: (error: unknown) => boolean = hasCode("42883", "42501", "0A000", "55000");

/** The one row of a query about the WAL, which only a primary can answer. `undefined` if the server will not. */
export async function readFromPrimary(read: Read, title: string, columns: string): Promise<Row | undefined> {
  const rows = await unless(mayBeUnreadable, read(`SELECT ${columns} WHERE NOT pg_is_in_recovery()`));
  if (rows?.length === 0) throw onReplica(title);
  return rows?.[0];
}

export function postgresTerms(read: Read, table: string, title: string): Terms {
  const identity = identityOf(table);
  const columns = `${TERM} AS id, ${NOW_MS} AS ms`;
  const withSigns = `${columns}, ${identity} AS identity, ${START} AS start`;
  const matches = (part: string, text: string | undefined) =>
    text === undefined ? "" : ` AND (${part} <> ${parameter(text)}) IS NOT TRUE`;
  return {
    async read() {
      // A server that denies one part must still show the others.
      const row =
        (await readFromPrimary(read, title, `${withSigns}, ${HAS_STANDBY} AS replicated`)) ??
        (await readFromPrimary(read, title, withSigns)) ??
        (await readFromPrimary(read, title, columns));
      if (!row?.id) return undefined;
      const { id, ms, start, replicated } = row;
      return { id, nowMs: Number(ms), identity: row.identity, start, replicated: replicated === "1" };
    },
    // As a subquery it is worked out once, before any row is read or locked.
    condition: (guard) =>
      `(SELECT ${TERM} = ${parameter(guard.term)}${matches(identity, guard.identity)}${matches(START, guard.start)})`,
    describe: ({ identity, start }) => (start ? RESTORES : identity ? RESTORES_WITHOUT_START : NEW_TIMELINES),
    mayBeUnreadable,
  };
}
