// `graupel serve` as a real process, for tests and benchmarks.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { BIN } from "./paths.ts";

export interface Sidecar {
  readonly url: string;
  readonly respUrl: string;
  readonly child: ChildProcess;
  /** Each line of its log so far. */
  readonly log: readonly string[];
  /** Sends the signal, and resolves to the exit status. */
  stop(signal?: NodeJS.Signals): Promise<number | null>;
}

/** Runs `graupel serve` with these arguments, and resolves once it listens. */
export function startSidecar(args: readonly string[], env: NodeJS.ProcessEnv = {}): Promise<Sidecar> {
  return startListening([BIN, "serve", ...args], env);
}

/** Runs any program whose first line on stderr is JSON with its `url`. */
export async function startListening(
  args: readonly string[],
  env: NodeJS.ProcessEnv = {},
  runtime: string = process.execPath,
): Promise<Sidecar> {
  const child = spawn(runtime, args, { env: { ...process.env, ...env }, stdio: ["ignore", "ignore", "pipe"] });
  const ended = once(child, "close");
  const log: string[] = [];
  const lines = createInterface(child.stderr).on("line", (line) => log.push(line));
  await Promise.race([once(lines, "line"), ended]);
  const stop = async (signal: NodeJS.Signals = "SIGTERM") => {
    child.kill(signal);
    return (await ended)[0] as number | null;
  };
  if (!log[0]?.startsWith("{")) throw new Error(`It ended with ${await stop()}: ${log.join("\n")}`);
  const { url, respUrl } = JSON.parse(log[0]) as Sidecar;
  return { url, respUrl, child, log, stop };
}
