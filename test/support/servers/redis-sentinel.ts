// Throwaway sentinels on loopback. They fail over only when told to, so that a busy machine starts no failover.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parsePairs } from "../../../src/stores/redis/info.ts";
import { ask, freePort } from "./ports.ts";
import { findProgram, openSandbox, type Process } from "./processes.ts";
import { command, infoField, waitUntil } from "./redis-admin.ts";

export const MASTER_NAME = "orders";

export interface Sentinel {
  readonly port: number;
  readonly process: Process;
}

export interface Sentinels {
  readonly members: readonly Sentinel[];
  /** Has the first sentinel promote this replica, and resolves once each sentinel names it. */
  failOver(replicaPort: number): Promise<void>;
  stop(): Promise<void>;
}

/** The name of a program that Redis under Sentinel needs and the machine lacks. */
export function missingSentinelProgram(): string | undefined {
  return ["redis-server", "redis-sentinel"].find((program) => !findProgram(program));
}

/** `settings` gives more lines for the configuration of the nth. */
export async function startSentinels(
  primaryPort: number,
  count: number,
  settings: (n: number) => string[] = () => [],
): Promise<Sentinels> {
  const sandbox = openSandbox();
  async function start(n: number): Promise<Sentinel> {
    const [port, directory] = [await freePort(), sandbox.makeDirectory(`sentinel${n}`)];
    const file = join(directory, "sentinel.conf");
    const lines = [
      ...[`port ${port}`, "bind 127.0.0.1", `dir ${directory}`],
      `sentinel monitor ${MASTER_NAME} 127.0.0.1 ${primaryPort} ${count}`,
      `sentinel down-after-milliseconds ${MASTER_NAME} 3600000`,
    ];
    writeFileSync(file, [...lines, ...settings(n), ""].join("\n"));
    const process = sandbox.start(["redis-sentinel", file]);
    // A sentinel that is starved for 2 s would do nothing for the next 30.
    const tuning = "SENTINEL DEBUG info-period 100 ping-period 100 tilt-trigger 3600000\r\n";
    await process.until(() => ask({ port }, tuning, /OK|NOAUTH/));
    return { port, process };
  }

  try {
    const members = await Promise.all(Array.from({ length: count }, (_, n) => start(n)));
    return {
      members,
      failOver: (replicaPort) =>
        failOver(members, replicaPort).catch((cause) => {
          const log = readFileSync(join(sandbox.directory, "log"), "utf8").slice(-4000);
          throw new Error(`The failover to port ${replicaPort} did not end:\n${log}`, { cause });
        }),
      stop: sandbox.clear,
    };
  } catch (error) {
    await sandbox.clear();
    throw error;
  }
}

async function failOver(members: readonly Sentinel[], replicaPort: number): Promise<void> {
  // A sentinel that last saw this server as a stray primary would demote it right after its promotion.
  const runId = await infoField(replicaPort, "run_id");
  for (const { port } of members) {
    await waitUntil("each sentinel sees the replica", async () => {
      const replicas = ((await command(port, "SENTINEL", "REPLICAS", MASTER_NAME)) as unknown[]).map(parsePairs);
      return replicas.some((seen) => seen.runid === runId && seen["role-reported"] === "slave");
    });
  }
  for (const [n, { port }] of members.entries()) {
    await waitUntil("each sentinel names the new primary", async () => {
      const master = parsePairs(await command(port, "SENTINEL", "MASTER", MASTER_NAME));
      if (Number(master.port) === replicaPort) return true;
      // A failover is given up if the link to the replica is down for a moment, so it may take several.
      const mustStart = n === 0 && !master.flags?.includes("failover_in_progress");
      if (mustStart) await command(port, "SENTINEL", "FAILOVER", MASTER_NAME);
      return false;
    });
  }
}
