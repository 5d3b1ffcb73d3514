#!/usr/bin/env node
import { constants } from "node:os";
import { main } from "./main.ts";

const interrupt = new AbortController();
for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
  // Once, so that a second one ends the process at once.
  process.once(name, () => interrupt.abort(128 + constants.signals[name]));
}

let mustExit = false;

void main(process.argv.slice(2), {
  // Getters, since Node sets a stream up on first use and that shows in the start-up time.
  get stdin() {
    return process.stdin;
  },
  get stderr() {
    return process.stderr;
  },
  stdout: process.stdout,
  signal: interrupt.signal,
  exitWhenDone() {
    mustExit = true;
  },
}).then((status) => {
  process.exitCode = status;
  // Output that nobody reads would otherwise keep an interrupted process alive.
  if (interrupt.signal.aborted) process.exit();
  if (mustExit) process.stderr.write("", () => process.exit());
});
