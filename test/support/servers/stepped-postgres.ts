// A PostgreSQL server whose wall clock can be stepped, by libfaketime.
import { readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { FAKETIME } from "../faketime.ts";
import { missingProgram } from "../servers.ts";
import { freePort } from "./ports.ts";
import { postgres } from "./postgres.ts";
import { findProgram, openSandbox, type Process } from "./processes.ts";
import type { MemberConfig } from "./recipe.ts";

export interface SteppedPostgres {
  readonly port: number;
  /** The URL of an empty database, for the superuser. */
  freshUrl(): Promise<string>;
  /** Sets the server's clock this far from the true one. */
  setClock(offsetMs: number): void;
  /** `kill -9`, and a start on the same data. */
  crash(): Promise<void>;
  stop(): Promise<void>;
}

export interface SteppedOptions {
  readonly args?: readonly string[];
  /** Each of the server's processes then sees a step up to a second late, and reads its clock far faster. */
  readonly cached?: boolean;
}

export function missingForSteppedPostgres(): string | undefined {
  return missingProgram("postgres") ?? (FAKETIME ? undefined : "libfaketime");
}

/**
 * Set no timeout on this server. Its handler of SIGALRM reads the clock, for which libfaketime calls `malloc`, and
 * that crashes a backend which the signal finds inside `malloc`.
 */
export async function startSteppedPostgres({ args = [], cached }: SteppedOptions = {}): Promise<SteppedPostgres> {
  const sandbox = openSandbox(postgres.user, postgres.stopSignal);
  const { directory } = sandbox;
  const config = { directory, port: await freePort() } as MemberConfig;
  const clock = `${directory}/clock`;
  const variables = [
    ...[`LD_PRELOAD=${FAKETIME}`, `FAKETIME_TIMESTAMP_FILE=${clock}`, "FAKETIME_DONT_FAKE_MONOTONIC=1"],
    cached ? "FAKETIME_CACHE_DURATION=1" : "FAKETIME_NO_CACHE=1",
  ];
  let [running, databases]: [Process | undefined, number] = [undefined, 0];

  function setClock(offsetMs: number): void {
    writeFileSync(`${clock}.next`, `${offsetMs < 0 ? "" : "+"}${offsetMs / 1000}`);
    renameSync(`${clock}.next`, clock);
  }

  async function start(): Promise<void> {
    const [program = "", ...rest] = postgres.command(config, ["--deadlock_timeout=1h", ...args]);
    running = sandbox.start(["env", ...variables, findProgram(program) as string, ...rest]);
    await running.until(() => postgres.ping(config, config));
    // libfaketime leaves these behind when it is killed, and then fails in the next process that gets the same pid.
    const pid = Number.parseInt(readFileSync(`${directory}/data/postmaster.pid`, "utf8"), 10);
    for (const name of ["faketime_shm", "sem.faketime_sem"]) rmSync(`/dev/shm/${name}_${pid}`, { force: true });
  }

  setClock(0);
  await postgres.install?.(config, sandbox);
  await start();
  return {
    port: config.port,
    freshUrl: async () =>
      `postgres://postgres@127.0.0.1:${config.port}${await postgres.freshPath(config, ++databases)}`,
    setClock,
    async crash() {
      await running?.kill();
      await start();
    },
    stop: sandbox.clear,
  };
}
