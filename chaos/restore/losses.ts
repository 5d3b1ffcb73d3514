// The ways in which a run makes a store lose its state, and how each may show.
import { setTimeout as sleep } from "node:timers/promises";
import type { Term } from "graupel/stores";
import { type BackupKind, type Restore, takeDiskSnapshot, takeDump, wipe } from "../../test/support/backups/index.ts";
import type { Server } from "../../test/support/servers.ts";

export type Loss = "dump" | "disk snapshot" | "wipe";
/** In this order, so that etcd's snapshots get no help from a raft term that a restart has raised. */
export const LOSSES: readonly Loss[] = ["dump", "disk snapshot", "wipe"];

export type Sign = "new namespace" | "new identity" | "new term" | "new start" | "none";

const MAX_MS_BEFORE_INIT = 1500;

/** Saves what the loss will go back to, and returns the function that causes it. */
export async function prepareLoss(loss: Loss, server: Server, init: () => Promise<void>): Promise<Restore> {
  if (loss === "dump") return takeDump(server);
  if (loss === "disk snapshot") return takeDiskSnapshot(server);
  return async () => {
    await wipe(server);
    await sleep(Math.random() * MAX_MS_BEFORE_INIT);
    await init();
  };
}

/** What a client that knew nothing could tell, from the server's answers before and after the loss. `after.continues` is said of the backup's term. */
export function signOf(loss: Loss, before: Term | undefined, after: Term | undefined): Sign {
  if (loss === "wipe") return "new namespace";
  if (before?.identity !== after?.identity) return "new identity";
  if (after && before?.id !== after.id && !after.continues) return "new term";
  return before?.start === after?.start ? "none" : "new start";
}

/** Whether `graupel doctor` admits that this store may show no sign of this loss. */
export function mayBeUnseen(store: BackupKind, loss: Loss): boolean {
  return loss === "dump" && (store === "redis" || store === "etcd");
}
