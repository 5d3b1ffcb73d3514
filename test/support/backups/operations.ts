import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { findProgram } from "../servers/processes.ts";
import type { Server } from "../servers.ts";

/** Brings back the state that was saved, and resolves once the server serves it. It may be called again. */
export type Restore = () => Promise<void>;

/** What an operator does to one kind of server. `url` names a store on it, under the default table or prefix. */
export interface Operations {
  readonly programs: readonly string[];
  /** Asks the member on this port. */
  dataDirectory(port: number): Promise<string>;
  /** `file` is a path at which nothing is yet. */
  dump(url: URL, file: string, server: Server): Promise<Restore>;
  wipe(url: URL): Promise<unknown>;
}

/** Resolves to what the program printed. */
export async function runProgram(program: string, ...args: string[]): Promise<string> {
  return (await promisify(execFile)(findProgram(program) ?? program, args, { timeout: 60_000 })).stdout.trim();
}
