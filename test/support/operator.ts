import { expect, onTestFinished } from "vitest";
import { openGenerator } from "../../src/index.ts";
import { graupel } from "./cli.ts";

/** Runs a command that must succeed, and resolves to its output. */
export async function succeed(command: string, store: string, ...flags: string[]): Promise<string> {
  const { status, stdout, stderr } = await graupel([command, "--store", store, ...flags]);
  expect(status, stderr).toBe(0);
  return stdout;
}

export async function report(store: string, ...flags: string[]) {
  return JSON.parse(await succeed("nodes", store, "--json", ...flags));
}

/** A generator that is closed when the test ends, and its events. */
export async function openWatched(options) {
  const events = [];
  const ids = await openGenerator({ ...options, onEvent: (event) => events.push(event) });
  onTestFinished(() => ids.close());
  return { ids, events, types: () => events.map(({ type }) => type) };
}
