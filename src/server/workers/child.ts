// A worker or the holder, as the primary sees it.
import type { ChildProcess } from "node:child_process";
import cluster from "node:cluster";
import { once } from "node:events";
import { messageOf } from "../../core/show.ts";
import { Channel } from "./channel.ts";
import { ROLE_VARIABLE, type WorkerCalls } from "./protocol.ts";

export interface Child {
  readonly process: ChildProcess;
  readonly channel: Channel<WorkerCalls>;
  /** Resolves once it has ended and all its messages are read, with how it ended. It never rejects. */
  readonly ended: Promise<string>;
}

/** Runs this program again, with the same arguments, and answers its `calls`. */
export function forkChild(role: "worker" | "holder", calls: object): Child {
  // Workers accept for themselves. Node's round robin would pass connections to one that hangs.
  cluster.schedulingPolicy = cluster.SCHED_NONE;
  // Inheriting stderr would switch it to blocking writes, and a stuck reader would stop us.
  cluster.setupPrimary({ stdio: ["ignore", "ignore", "pipe", "ipc"] });
  const child = cluster.fork({ [ROLE_VARIABLE]: role });
  child.process.stderr?.on("data", (crashTrace) => process.stderr.write(crashTrace));
  const ended = once(child.process, "close").then(
    ([status, signal]) => (signal ? `was ended by ${signal}` : `exited with ${status}`),
    (error) => `could not be run (${messageOf(error)})`,
  );
  return { process: child.process, channel: new Channel(child, calls), ended };
}
