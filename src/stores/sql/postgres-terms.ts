// PostgreSQL's term is its cluster and its timeline. A promotion or a point-in-time restore starts a new timeline, and
// recovery from a crash does not. Two standbys that are promoted apart can get the same one.
import { codeOf, onReplica, type Read, type Terms } from "./replication.ts";

export const NOW_MS = "floor(extract(epoch FROM clock_timestamp()) * 1000)";

/** The timeline comes from the name of the WAL file, since the control file shows it only after a checkpoint. */
const TERM = `'postgres/' || (pg_control_system()).system_identifier || '/' || left(pg_walfile_name(pg_current_wal_lsn()), 8)`;

/** A function is missing, denied, unsupported, or off at this `wal_level`. */
const UNREADABLE = ["42883", "42501", "0A000", "55000"];

export function mayBeUnreadable(error: unknown): boolean {
  return UNREADABLE.includes(codeOf(error));
}

/** The one row of a query about the WAL, which only a primary can answer. `undefined` if the server will not. */
export async function readFromPrimary(read: Read, title: string, columns: string): Promise<string[] | undefined> {
  try {
    const [row] = await read(`SELECT ${columns} WHERE NOT pg_is_in_recovery()`);
    return row ?? Promise.reject(onReplica(title));
  } catch (error) {
    if (mayBeUnreadable(error)) return undefined;
    throw error;
  }
}

export function postgresTerms(read: Read, title: string): Terms {
  return {
    async read() {
      const [id, nowMs] = (await readFromPrimary(read, title, `${TERM}, ${NOW_MS}`)) ?? [];
      return id ? { id, nowMs: Number(nowMs) } : undefined;
    },
    // As a subquery it is worked out once, before any row is read or locked.
    condition: (id) => `(SELECT ${TERM}) = '${id}'`,
    mayBeUnreadable,
  };
}
