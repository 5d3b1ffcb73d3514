// `node:cluster` closes a socket when the last child that listens on it has gone. The holder is a child that listens and
// never accepts, so that the address, and the connections that wait there, outlast every worker.
import cluster, { type Worker } from "node:cluster";
import { createServer } from "node:net";
import { asGraupelError, type ErrorJson, GraupelError } from "../../core/errors.ts";
import { systemRuntime } from "../../core/runtime.ts";
import { bind } from "../listener.ts";
import type { Endpoint } from "../settings.ts";
import { Channel, reviveError } from "./channel.ts";
import { type Child, forkChild } from "./child.ts";

const ORPHAN_CHECK_MS = 50;

interface HolderCalls {
  endpoints(): readonly Endpoint[];
  bound(): void;
  failed(error: ErrorJson): void;
}

/**
 * Resolves once the sockets are bound. Only SIGKILL, or the end of this process, ends the holder.
 * @throws `LISTEN_FAILED`
 */
export function startHolder(endpoints: readonly Endpoint[]): Promise<Child> {
  return new Promise((resolve, reject) => {
    const holder = forkChild("holder", {
      endpoints: () => endpoints.map((endpoint) => ({ ...endpoint, tls: undefined })),
      bound: () => resolve(holder),
      failed: (error) => reject(reviveError(error)),
    } satisfies HolderCalls);
    void holder.ended.then((how) => reject(new GraupelError("INTERNAL", `The holder of the sockets ${how}.`)));
  });
}

export async function runHolder(): Promise<never> {
  const primaryPid = process.ppid;
  const primary = new Channel<HolderCalls>(cluster.worker as Worker, {});
  try {
    for (const endpoint of await primary.call("endpoints")) {
      const server = createServer((early) => early.destroy());
      await bind(server, endpoint);
    }
    await primary.tell("bound");
    // A listening server accepts whenever the event loop runs, so the loop must never run again.
    while (process.ppid === primaryPid) systemRuntime.block(ORPHAN_CHECK_MS);
  } catch (thrown) {
    await primary.tell("failed", asGraupelError(thrown).toJSON());
  }
  process.exit();
}
