import { type ChildProcess, execFile, execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chownSync, closeSync, existsSync, mkdirSync, mkdtempSync, openSync, readdirSync, readFileSync } from "node:fs";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

const MAX_START_MS = 90_000;
const MAX_END_MS = 30_000;
const POSTGRES_VERSIONS = "/usr/lib/postgresql";

// Its input closes when the parent lets go or dies, even by `kill -9`. The last line read lists what still runs.
const CLEANUP_SCRIPT = `
  while read -r line; do pids=$line; done
  for pid in $pids; do kill -CONT $pid $(pgrep -P $pid); kill -$2 $pid; done
  for pid in $pids; do
    tries=0
    while kill -0 $pid && [ $((tries += 1)) -lt 100 ]; do sleep 0.05; done
    if [ $tries = 100 ]; then kill -KILL $(pgrep -P $pid) $pid; fi
  done
  rm -rf "$1"`;

export interface Process {
  /** Reaches its children too: PostgreSQL's are in process groups of their own. */
  signal(signal: NodeJS.Signals): void;
  /** Resolves once its children have ended too: PostgreSQL does not start while one still holds its shared memory. */
  kill(): Promise<void>;
  /** Waits until `ping` resolves. Rejects with the log if the process ends first. */
  until(ping: () => Promise<unknown>): Promise<void>;
}

/** A temporary directory and the processes that run in it, none of which outlives this process. */
export interface Sandbox {
  readonly directory: string;
  makeDirectory(name: string): string;
  /** Runs a program to its end. */
  run(command: readonly string[]): Promise<unknown>;
  start(command: readonly string[]): Process;
  clear(): Promise<void>;
}

/** Looks on PATH, and where Debian keeps servers. An absolute path stands for itself. */
export function findProgram(name: string): string | undefined {
  const versions = existsSync(POSTGRES_VERSIONS) ? readdirSync(POSTGRES_VERSIONS).sort().reverse() : [];
  const postgres = versions.map((version) => join(POSTGRES_VERSIONS, version, "bin"));
  const folders = [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin", ...postgres];
  return folders.map((folder) => resolve(folder, name)).find(existsSync);
}

export function openSandbox(user?: string, stopSignal = "KILL"): Sandbox {
  const idOf = (flag: string) => Number(execFileSync("id", [flag, user as string]));
  const account = user && process.getuid?.() === 0 ? { uid: idOf("-u"), gid: idOf("-g") } : undefined;
  const own = (path: string) => {
    if (account) chownSync(path, account.uid, account.gid);
    return path;
  };
  const directory = own(mkdtempSync(join(tmpdir(), "graupel-server-")));
  const log = join(directory, "log");
  const cleanup = spawn("sh", ["-c", CLEANUP_SCRIPT, "sh", directory, stopSignal], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  cleanup.unref();
  (cleanup.stdin as Socket).unref().on("error", () => {});
  const running = new Set<ChildProcess>();
  const report = () => cleanup.stdin.write(`${[...running].map(({ pid }) => pid).join(" ")}\n`);
  const watch = (child: ChildProcess) => {
    running.add(child.once("exit", () => running.delete(child) && report()));
    report();
    return child;
  };

  return {
    directory,
    makeDirectory(name) {
      mkdirSync(join(directory, name));
      return own(join(directory, name));
    },
    run([program = "", ...args]) {
      const done = promisify(execFile)(findProgram(program) ?? program, args, { ...account, cwd: directory });
      watch(done.child);
      return done;
    },
    start([program = "", ...args]) {
      const output = openSync(log, "a");
      const child = spawn(findProgram(program) ?? program, args, {
        ...account,
        cwd: directory,
        detached: true,
        stdio: ["ignore", output, output],
      });
      closeSync(output);
      watch(child).unref();
      return control(child, log);
    },
    async clear() {
      cleanup.stdin.end();
      await exitOf(cleanup);
    },
  };
}

function control(child: ChildProcess, log: string): Process {
  /** Returns the ids of the children that it reached. */
  const signal = (name: NodeJS.Signals): string[] => {
    // Stopped first, so that it forks no child that would be missed.
    if (hasEnded(child) || !child.kill("SIGSTOP")) return [];
    const children = spawnSync("pgrep", ["-P", String(child.pid)], { encoding: "utf8" }).stdout.match(/\d+/g) ?? [];
    for (const pid of children) {
      try {
        process.kill(Number(pid), name);
      } catch {
        // It ended meanwhile.
      }
    }
    child.kill(name);
    return children;
  };
  return {
    signal,
    async kill() {
      const children = signal("SIGKILL");
      await exitOf(child);
      for (const endMs = performance.now() + MAX_END_MS; anyRuns(children); await sleep(10)) {
        if (performance.now() > endMs) throw new Error(`A child of ${child.spawnfile} outlived kill -9.`);
      }
    },
    async until(ping) {
      for (const endMs = performance.now() + MAX_START_MS; ; await sleep(50)) {
        try {
          return void (await ping());
        } catch (cause) {
          if (!hasEnded(child) && performance.now() < endMs) continue;
          throw new Error(`${child.spawnfile} did not start:\n${readFileSync(log, "utf8").slice(-2000)}`, { cause });
        }
      }
    },
  };
}

/** A zombie holds nothing, and in a container may never be reaped. */
function anyRuns(pids: readonly string[]): boolean {
  if (pids.length === 0) return false;
  return /^\s*[^Z\s]/m.test(spawnSync("ps", ["-o", "stat=", "-p", pids.join()], { encoding: "utf8" }).stdout);
}

function hasEnded(child: ChildProcess): boolean {
  return child.exitCode !== null || child.signalCode !== null;
}

async function exitOf(child: ChildProcess): Promise<void> {
  child.ref();
  if (!hasEnded(child)) await once(child, "exit");
}
