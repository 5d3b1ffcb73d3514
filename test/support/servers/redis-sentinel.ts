// Throwaway sentinels on loopback. They fail over only when told to, so that a busy machine starts no failover.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { ask, freePort } from "./ports.ts";
import { findProgram, openSandbox, type Process } from "./processes.ts";
import { command, waitUntil } from "./redis-admin.ts";

export const MASTER_NAME = "orders";

export interface Sentinel {
  readonly port: number;
  readonly process: Process;
}

export interface Sentinels {
  readonly members: readonly Sentinel[];
  /** Has the first sentinel promote this replica, and resolves once each of `informed` names it. The default is all. */
  failOver(replicaPort: number, informed?: readonly Sentinel[]): Promise<void>;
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
    const tuning = "SENTINEL DEBUG info-period 100 tilt-trigger 3600000\r\n";
    await process.until(() => ask({ port }, tuning, /OK|NOAUTH/));
    return { port, process };
  }

  try {
    const members = await Promise.all(Array.from({ length: count }, (_, n) => start(n)));
    const { port: leader } = members[0] as Sentinel;
    return {
      members,
      async failOver(replicaPort, informed = members) {
        await waitUntil("a failover starts", async () => {
          return (await command(leader, "SENTINEL", "FAILOVER", MASTER_NAME)) === "OK";
        });
        for (const { port } of informed) {
          await waitUntil("each sentinel names the new primary", async () => {
            const [, named] = (await command(port, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", MASTER_NAME)) as string[];
            return Number(named) === replicaPort;
          });
        }
      },
      stop: sandbox.clear,
    };
  } catch (error) {
    await sandbox.clear();
    throw error;
  }
}
