// PostgreSQL's term is its cluster and its timeline. A promotion or a point-in-time restore starts a new timeline, and
// recovery from a crash does not. Two standbys that are promoted apart can get the same one.
import { hasCode, parameter, type Read, type Row, unless } from "./driver.ts";
import { onReplica, type Terms } from "./replication.ts";

export const NOW_MS = "floor(extract(epoch FROM clock_timestamp()) * 1000)::text";

/**
 * The timeline comes from the name of the WAL file, since the control file shows it only after a checkpoint. Neon keeps
 * that timeline through a restore, and changes one of its own.
 */
const TERM = `'postgres/' || (pg_control_system()).system_identifier || '/' || left(pg_walfile_name(pg_current_wal_lsn()), 8)
  || coalesce('/' || nullif(current_setting('neon.timeline_id', true), ''), '')`;

/** A function is missing, denied, unsupported, or off at this `wal_level`. */
export const mayBeUnreadable: (error: unknown) => boolean = hasCode("42883", "42501", "0A000", "55000");

/** The one row of a query about the WAL, which only a primary can answer. `undefined` if the server will not. */
export async function readFromPrimary(read: Read, title: string, columns: string): Promise<Row | undefined> {
  const rows = await unless(mayBeUnreadable, read(`SELECT ${columns} WHERE NOT pg_is_in_recovery()`));
  if (rows?.length === 0) throw onReplica(title);
  return rows?.[0];
}

export function postgresTerms(read: Read, title: string): Terms {
  return {
    async read() {
      const { id, ms } = (await readFromPrimary(read, title, `${TERM} AS id, ${NOW_MS} AS ms`)) ?? {};
      return id ? { id, nowMs: Number(ms) } : undefined;
    },
    // As a subquery it is worked out once, before any row is read or locked.
    condition: (id) => `(SELECT ${TERM}) = ${parameter(id)}`,
    mayBeUnreadable,
  };
}
