// A program's configuration, and its journal of events.
import { appendFileSync } from "node:fs";

/** Each file that the program writes has this path, and an ending. */
export const PATH = process.argv[2] as string;

export function readConfig<Config>(): Config {
  return JSON.parse(process.argv[3] as string);
}

/** Adds a line to the journal. Unbuffered, so it outlives `kill -9`. */
export function appendToJournal(line: string): void {
  appendFileSync(`${PATH}.journal`, `${line}\n`);
}
