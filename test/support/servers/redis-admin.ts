// What an operator does to a running Redis.
import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";

/** Redis's own persistence, in place of the recipe's: a snapshot now and then, and no append-only file. */
export const DEFAULT_PERSISTENCE: readonly string[] = [
  ...["--appendonly", "no", "--appendfsync", "everysec"],
  ...["--save", "3600 1 300 100 60 10000"],
];

/** By default a primary waits 5 s for more replicas before it sends its data to one. */
export const PROMPT_SYNC: readonly string[] = ["--repl-diskless-sync-delay", "0", "--repl-diskless-sync", "no"];

/** Sends one command to a port on loopback, on a connection of its own. */
export async function command(port: number, name: string, ...words: (string | number)[]): Promise<unknown> {
  const options = { lazyConnect: true, retryStrategy: null, enableReadyCheck: false, disableClientInfo: true };
  const client = new Redis(port, "127.0.0.1", { ...options, protocol: 2, disconnectTimeout: 0 }).on("error", () => {});
  try {
    return await client.call(name, ...words);
  } finally {
    client.disconnect();
  }
}

export async function infoField(port: number, name: string): Promise<string | undefined> {
  return new RegExp(`^${name}:(.*)\r$`, "m").exec(`${await command(port, "INFO")}`)?.[1];
}

const MAX_WAIT_MS = 60_000;

/** Asks again and again, also after a rejection. */
export async function waitUntil(what: string, holds: () => Promise<boolean>): Promise<void> {
  let cause: unknown;
  for (const endMs = performance.now() + MAX_WAIT_MS; performance.now() < endMs; await sleep(10)) {
    try {
      if (await holds()) return;
    } catch (error) {
      cause = error;
    }
  }
  throw new Error(`Waited in vain until ${what}.`, { cause });
}

/** Resolves once the replica has every write so far, and its primary counts it as online. */
export async function replicaCaughtUp(primaryPort: number, replicaPort: number): Promise<void> {
  await waitUntil("the replica is online", async () => {
    const listed = `${await command(primaryPort, "INFO", "replication")}`.includes(`port=${replicaPort},state=online`);
    return listed && (await infoField(replicaPort, "master_link_status")) === "up";
  });
  const offset = Number(await infoField(primaryPort, "master_repl_offset"));
  await waitUntil("the replica has caught up", async () => {
    return Number(await infoField(replicaPort, "slave_repl_offset")) >= offset;
  });
}

/** The replica stays one, and keeps its data, but its primary refuses its login from now on. */
export async function cutReplica(replicaPort: number): Promise<void> {
  await command(replicaPort, "CONFIG", "SET", "masteruser", "cut", "masterauth", "cut");
  await command(replicaPort, "CLIENT", "KILL", "TYPE", "master");
}

/** Sentinels cannot demote this primary any more, so it goes on taking writes as one that is cut off from them does. */
export async function forbidDemotion(port: number): Promise<void> {
  await command(port, "ACL", "SETUSER", "default", "-replicaof", "-slaveof");
}
