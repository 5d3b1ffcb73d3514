// Waits for replicas through semi-synchronous replication. A commit succeeds whether or not a replica answered: after
// a timeout, a KILL, or a change of settings. Only the server's counters, before and after, tell which.
import { GraupelError } from "../../core/errors.ts";
import { systemRuntime } from "../../core/runtime.ts";
import { showDuration } from "../../core/show.ts";
import type { Finding } from "../contract.ts";
import { asynchronousReplication } from "../findings.ts";
import { showReplicas, unless } from "../network/errors.ts";
import { AFTER_KEYS } from "../network/store.ts";
import { type Driver, parameter, type Read } from "./driver.ts";
import { isMariadb, isOn, readIfAllowed, readState, SERVER, type State, serverCondition } from "./mysql-state.ts";
import { isRefused, onlyIf } from "./mysql-statements.ts";
import { pauseBeforePoll, type Replicas, tooFewReplicas, unconfirmed } from "./replication.ts";

/** No key, and past the end of every list. */
const MARKER_ROW = `${AFTER_KEYS}replicas`;
/** A primary that waits this long for its replicas is taken to wait for good. */
const ENDLESS_WAIT_MS = 86_400_000;

/** MariaDB, and MySQL's older plugin, say master and slave. */
function semiSyncOf(state: State) {
  const older = isMariadb(state) || state.has("rpl_semi_sync_master_enabled");
  const [primary, replica] = older ? ["master", "slave"] : ["source", "replica"];
  const value = (name: string) => state.get(`rpl_semi_sync_${primary}_${name}`);
  const waitsFor = value(`wait_for_${replica}_count`);
  return {
    names: {
      enabled: `rpl_semi_sync_${primary}_enabled`,
      replicaEnabled: `rpl_semi_sync_${replica}_enabled`,
      timeout: `rpl_semi_sync_${primary}_timeout`,
      waitsFor: waitsFor && `rpl_semi_sync_${primary}_wait_for_${replica}_count`,
    },
    installed: value("enabled") !== undefined,
    enabled: isOn(value("enabled")),
    /** It turns off at a timeout, and on again once the replicas have caught up. */
    active: isOn(value("status")),
    attached: Number(value("clients") ?? 0),
    waitsFor: Number(waitsFor ?? 1),
    timeoutMs: Number(value("timeout")),
    confirmedCommits: Number(value("yes_tx")),
    unconfirmedCommits: Number(value("no_tx")),
  };
}

/** What in the server's settings keeps a write from waiting for this many replicas, and what to change. */
function obstacle(state: State, count: number): string | undefined {
  const { names, installed, enabled, waitsFor } = semiSyncOf(state);
  if (state.size === 0) {
    return "this server does not show its replication. If the service itself loses no write, use `graupel init --failover lossless`.";
  }
  if (!isOn(state.get("logs_writes"))) return "the binary log is off. Turn on log_bin and sql_log_bin.";
  if (isOn(state.get("logs_statements"))) return "binlog_format is STATEMENT. Set it to ROW or MIXED.";
  if (!enabled) {
    const install = installed ? "Set" : "Install the plugins semisync_source and semisync_replica, then set";
    return `semi-synchronous replication is off. ${install} ${names.enabled} = ON here, and ${names.replicaEnabled} = ON on the replicas.`;
  }
  if (waitsFor >= count) return undefined;
  const remedy = names.waitsFor ? `Set ${names.waitsFor} = ${count}.` : "It can wait for no more: ask for 1.";
  return `this server waits for ${waitsFor}. ${remedy}`;
}

export function mysqlReplicas({ read, write }: Driver, table: string, title: string): Replicas {
  /** Rejects unless the server is set to wait for `count` replicas, and has them. */
  async function readWaiting(count: number) {
    const state = await readState(read);
    const semiSync = semiSyncOf(state);
    const reason = obstacle(state, count);
    // Retryable: a server that was just promoted is often set up a moment later.
    if (reason)
      throw new GraupelError("STORE_UNAVAILABLE", `${title}: A write must reach ${showReplicas(count)}, but ${reason}`);
    if (semiSync.attached < count) throw tooFewReplicas(title, count, semiSync.attached);
    return { ...semiSync, server: state.get("server") ?? "" };
  }

  return {
    check: async (count) => void (await readWaiting(count)),
    async confirm({ count, swap, changesValue, signal }) {
      let before = await readWaiting(count);
      const { server, names } = before;
      const stillWaits = serverCondition(
        `CAST(${SERVER} AS BINARY) = ${parameter(server)} AND @@global.${names.enabled}`,
      );
      const changed = () => unconfirmed(title, count, "the server changed before they had it");

      async function readAgain() {
        const now = await readWaiting(count);
        if (now.server !== server) throw changed();
        return now;
      }

      /** A replica that has this write has every earlier one too. */
      async function writeMarker(): Promise<void> {
        const value = parameter(systemRuntime.nonce());
        const sql = `INSERT INTO ${table} (name, value) VALUES ('${MARKER_ROW}', ${onlyIf(stillWaits, value)})
          ON DUPLICATE KEY UPDATE value = ${value}`;
        if (!(await unless(isRefused, write(sql)))) throw changed();
      }

      signal.throwIfAborted();
      if (!(await swap([stillWaits]))) return false;
      // A write that changes no row is not logged, and waits for nothing.
      if (!changesValue) await writeMarker();
      // After a timeout, only the answer to a later write turns the wait on again. To refuse to write could last for good.
      if (!before.active) {
        for (let polls = 1; !before.active; polls++) {
          await pauseBeforePoll(polls, signal);
          before = await readAgain();
        }
        await writeMarker();
      }
      const after = await readAgain();
      const confirmed = after.active && after.confirmedCommits > before.confirmedCommits;
      if (confirmed && after.unconfirmedCommits === before.unconfirmedCommits) return true;
      throw unconfirmed(title, count, "the server committed without their answer");
    },
  };
}

/** How many replicas read the binary log, if this user can tell. MySQL lists them only to one with PROCESS. */
export async function countReplicas(read: Read, state: State): Promise<number | undefined> {
  if (isMariadb(state)) return Number(state.get("slaves_connected") ?? 0);
  const sql = `SELECT (SELECT COUNT(*) FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%') AS replicas
    FROM information_schema.user_privileges WHERE privilege_type = 'PROCESS'`;
  const [row] = (await readIfAllowed(read, sql)) ?? [];
  return row ? Number(row.replicas) : semiSyncOf(state).attached || undefined;
}

export async function adviseOnReplication(read: Read): Promise<Finding[]> {
  const state = await readState(read);
  if (!isOn(state.get("logs_writes"))) return [];
  const findings: Finding[] = [];
  if (isOn(state.get("logs_statements"))) {
    const message = "binlog_format is STATEMENT, under which a write cannot check for a failover.";
    findings.push({ level: "warn", subject: "binary log", message, remedy: "Set it to ROW or MIXED." });
  }
  const { names, active, timeoutMs } = semiSyncOf(state);
  const replicas = await countReplicas(read, state);
  if (replicas === 0 || (active && timeoutMs >= ENDLESS_WAIT_MS)) return findings;
  if (active) {
    const message = `Replication is asynchronous once a replica has been silent for ${showDuration(timeoutMs)}.`;
    const remedy = `Run \`graupel init --replicas N\`, or set ${names.timeout} to a day or more.`;
    return [...findings, asynchronousReplication(remedy, message)];
  }
  const remedy = `Turn on semi-synchronous replication with ${names.enabled}, and run \`graupel init --replicas N\`.`;
  const unseen = "Replication is asynchronous, if this server has replicas: only a user with PROCESS can see them.";
  return [...findings, asynchronousReplication(remedy, replicas === undefined ? unseen : undefined)];
}
