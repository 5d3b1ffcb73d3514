// One worker, as the primary sees it.
import { type ChildProcess, fork } from "node:child_process";
import type { ErrorJson } from "../../core/errors.ts";
import { messageOf } from "../../core/show.ts";
import { Channel } from "./channel.ts";
import { type PrimaryCalls, WORKER_VARIABLE, type WorkerCalls } from "./protocol.ts";
import type { SharedSocket } from "./sockets.ts";

export class WorkerProcess {
  /** From 1. A replacement has the number of the worker that it replaces. */
  readonly number: number;
  /** Resolves once it has ended and all its messages are read, with how it ended. It never rejects. */
  readonly ended: Promise<string>;
  /** Set while it takes connections. */
  listening = false;
  /** A reading of `performance.now()`, from when it had its node. */
  startedMs: number | undefined;
  /** Why it could not start, if it said so. */
  failure: ErrorJson | undefined;
  #child: ChildProcess | undefined;
  #channel: Channel<WorkerCalls> | undefined;

  /** Runs this program again, with the same arguments. `sockets` are in the order of `INHERITED_FDS`. */
  constructor(number: number, sockets: readonly SharedSocket[], calls: (worker: WorkerProcess) => PrimaryCalls) {
    this.number = number;
    this.ended = new Promise<string>((resolve, reject) => {
      const [, program, ...args] = process.argv;
      this.#child = fork(program as string, args, {
        env: { ...process.env, [WORKER_VARIABLE]: "1" },
        stdio: ["ignore", "ignore", "pipe", "ipc", ...sockets.map(({ fd }) => fd)],
      });
      // For a crash's trace. Inheriting stderr would switch it to blocking writes, and a stuck reader would stop us.
      this.#child.stderr?.on("data", (chunk) => process.stderr.write(chunk));
      this.#child.on("error", reject);
      this.#child.on("close", (status, signal) => resolve(signal ? `was ended by ${signal}` : `exited with ${status}`));
      this.#channel = new Channel(this.#child, calls(this));
    }).catch((error) => `could not be run (${messageOf(error)})`);
  }

  get pid(): number | undefined {
    return this.#child?.pid;
  }

  get exitedCleanly(): boolean {
    return this.#child?.exitCode === 0;
  }

  async scrape(): Promise<string> {
    return (await this.#channel?.call("scrape")) ?? "";
  }

  /** Not by a signal: a terminal or systemd has sent it one already, and a second would end it at once. */
  stop(how: { readonly drain: boolean }): void {
    void this.#channel?.tell("stop", how);
  }

  kill(): void {
    this.#child?.kill("SIGKILL");
  }
}
