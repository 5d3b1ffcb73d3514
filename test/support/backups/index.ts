// Backups, restores and wipes, on a server of ../servers.ts that has neither a password nor TLS.
// What is saved lies beside the server's data, and goes when the server stops.
import { randomUUID } from "node:crypto";
import { readdirSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { findProgram } from "../servers/processes.ts";
import { missingProgram, type Server, type ServerKind } from "../servers.ts";
import { etcd } from "./etcd.ts";
import { mariadb } from "./mariadb.ts";
import { mongodb } from "./mongodb.ts";
import { type Operations, type Restore, runProgram } from "./operations.ts";
import { postgres } from "./postgres.ts";
import { redis } from "./redis.ts";

export type { Restore };
export type BackupKind = Exclude<ServerKind, "zookeeper" | "kubernetes" | "dynamodb">;

const OPERATIONS: Record<BackupKind, Operations> = { postgres, mysql: mariadb, redis, mongodb, etcd };
export const BACKUP_KINDS = Object.keys(OPERATIONS) as readonly BackupKind[];

/** The name of a program that this kind of server or its backups need, and the machine lacks. */
export function missingBackupProgram(kind: BackupKind): string | undefined {
  return missingProgram(kind) ?? OPERATIONS[kind].programs.find((program) => !findProgram(program));
}

/** A logical backup of the store at `url`. It is restored into the running server, except on etcd, which restarts. */
export async function takeDump(server: Server, url: string = server.url): Promise<Restore> {
  const operations = operationsOf(server);
  return operations.dump(firstMemberOf(url), beside(await operations.dataDirectory(server.port)), server);
}

/** Copies each member's disk while all are frozen. To restore it, they are killed and start again on the copy. */
export async function takeDiskSnapshot(server: Server): Promise<Restore> {
  const directories = await Promise.all(server.members.map(({ port }) => operationsOf(server).dataDirectory(port)));
  const disks = directories.map((live) => ({ live, saved: beside(live) }));
  server.freeze();
  await Promise.all(disks.map(({ live, saved }) => copy(live, saved))).finally(server.thaw);
  return async () => {
    await server.kill();
    for (const { live, saved } of disks) {
      // The directory itself stays: PostgreSQL finds the shared memory of a killed server by its inode.
      for (const name of readdirSync(live)) rmSync(join(live, name), { recursive: true });
      await copy(saved, live);
    }
    await server.restart();
    await server.elected();
  };
}

/** Drops the table, the collection or the keys of the store at `url`. */
export async function wipe(server: Server, url: string = server.url): Promise<void> {
  await operationsOf(server).wipe(firstMemberOf(url));
}

function operationsOf({ kind }: Server): Operations {
  if (kind === "zookeeper" || kind === "kubernetes" || kind === "dynamodb")
    throw new Error(`There are no backups of ${kind} here.`);
  return OPERATIONS[kind];
}

/** Without graupel's own parameters, which no other program knows. */
const firstMemberOf = (url: string) => new URL(url.replace(/\?.*/, "").replace(/,[^/]*/, ""));
const beside = (directory: string) => `${resolve(directory)}-${randomUUID()}`;
const copy = (from: string, to: string) => runProgram("cp", "--archive", "--sparse=always", `${from}/.`, to);
