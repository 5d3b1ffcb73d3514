// Where real processes run: a directory for what they write, and for each a wall clock that can be stepped.
import type { ChildProcess } from "node:child_process";
import { existsSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { FAKETIME } from "../test/support/faketime.ts";
import { openSandbox } from "../test/support/servers/processes.ts";
import type { Span } from "./age.ts";

export interface TestProcess {
  /** What it writes has this path, and an ending. */
  readonly path: string;
  signal(signal: NodeJS.Signals): void;
  /** `kill -9` */
  kill(): Promise<unknown>;
  /** How it failed, unless it exited with status 0 or was ended by `kill`. */
  readonly ended: Promise<string | undefined>;
}

export interface Testbed {
  readonly directory: string;
  /** Starts the program on a host. It is given its `path`, then its `config` as JSON. */
  start(host: number, config: object): TestProcess;
  /** Sets a host's wall clock this far from the true time, at once, for processes that run and those to come. */
  setClock(host: number, offsetMs: number): void;
  /** For each host, when its clock was set. */
  readonly clockSteps: ReadonlyMap<number, readonly Span[]>;
  /** The files whose names end so: of one host, or of all. */
  files(ending: string, host?: number): string[];
  /** Ends the processes and removes the directory. That also happens when this process ends, however it ends. */
  clear(): Promise<void>;
}

const { resolve } = createRequire(import.meta.url);

/** Files to load in place of packages, by the package's name. */
export type ModuleOverrides = Readonly<Record<string, string>>;

/** A testbed for one of the files in programs/. Without libfaketime, which slows each look at a clock, clocks stay true. */
export async function openTestbed(program: string, overrides: ModuleOverrides = {}, faketime = true): Promise<Testbed> {
  const sandbox = openSandbox();
  const { directory } = sandbox;
  const script = await compile(program, overrides, directory);
  const clockOf = (host: number) => join(directory, `host${host}.clock`);
  const running = new Set<TestProcess>();
  const clockSteps = new Map<number, Span[]>();
  let count = 0;

  function setClock(host: number, offsetMs: number): void {
    writeFileSync(`${clockOf(host)}.next`, `${offsetMs < 0 ? "" : "+"}${offsetMs / 1000}`);
    const began = process.hrtime.bigint();
    renameSync(`${clockOf(host)}.next`, clockOf(host));
    clockSteps.set(host, [...(clockSteps.get(host) ?? []), { began, returned: process.hrtime.bigint() }]);
  }

  return {
    directory,
    setClock,
    clockSteps,
    start(host, config) {
      if (!existsSync(clockOf(host))) setClock(host, 0);
      const path = join(directory, `host${host}-process${++count}`);
      const variables = faketime ? clockVariables(clockOf(host)) : [];
      const command = ["env", ...variables, process.execPath, script, path, JSON.stringify(config)];
      const started = testProcessOf(path, sandbox.run(command) as Promise<unknown> & { child: ChildProcess });
      running.add(started);
      void started.ended.then(() => running.delete(started));
      return started;
    },
    files: (ending, host) =>
      readdirSync(directory)
        .filter((name) => name.endsWith(ending) && (host === undefined || name.startsWith(`host${host}-`)))
        .map((name) => join(directory, name)),
    async clear() {
      await Promise.all([...running].map((child) => child.kill()));
      await sandbox.clear();
    },
  };
}

/** To plain JavaScript, which starts at once. Packages stay outside it, so it runs the built graupel. */
async function compile(program: string, overrides: ModuleOverrides, directory: string): Promise<string> {
  const outfile = join(directory, "program.cjs");
  await build({
    entryPoints: [fileURLToPath(new URL(`programs/${program}.ts`, import.meta.url))],
    outfile,
    bundle: true,
    platform: "node",
    supported: { "dynamic-import": false },
    plugins: [
      {
        name: "packages",
        setup: (hooks) =>
          hooks.onResolve({ filter: /^[@a-z]/ }, ({ path }) => ({
            path: overrides[path] ?? resolve(path),
            external: true,
          })),
      },
    ],
  });
  return outfile;
}

function clockVariables(file: string): string[] {
  if (FAKETIME === undefined) return [];
  return [
    `LD_PRELOAD=${FAKETIME}`,
    `FAKETIME_TIMESTAMP_FILE=${file}`,
    "FAKETIME_NO_CACHE=1",
    "FAKETIME_DONT_FAKE_MONOTONIC=1",
  ];
}

function testProcessOf(path: string, run: Promise<unknown> & { child: ChildProcess }): TestProcess {
  const { child } = run;
  let killed = false;
  // libfaketime leaves these behind when it is killed, and then fails in the next process that gets the same pid.
  const removeSharedMemory = () => {
    for (const name of ["faketime_shm", "sem.faketime_sem"]) rmSync(`/dev/shm/${name}_${child.pid}`, { force: true });
  };
  process.setMaxListeners(0).once("exit", removeSharedMemory);
  const ended = run
    .then(
      () => undefined,
      ({ code, signal, stderr }) => (killed ? undefined : `A process ended with ${signal ?? code}: ${stderr}`),
    )
    .finally(() => {
      process.off("exit", removeSharedMemory);
      removeSharedMemory();
    });
  return {
    path,
    ended,
    signal: (signal) => void child.kill(signal),
    kill() {
      killed = true;
      child.kill("SIGKILL");
      return ended;
    },
  };
}

/** How often each line appears in these journals. */
export function countLines(journals: readonly string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const line of journals.flatMap((journal) => readFileSync(journal, "utf8").split("\n").slice(0, -1))) {
    counts.set(line, (counts.get(line) ?? 0) + 1);
  }
  return counts;
}
