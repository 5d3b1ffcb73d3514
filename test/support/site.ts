import { cpSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { openGenerator } from "../../src/index.ts";
import { openStore } from "../../src/stores/open.ts";
import { graupel } from "./cli.ts";
import { tempDirectory } from "./temp.ts";

/** An empty store, the commands that work on it, and generators that close when the test ends. */
export async function site(url = tempDirectory()) {
  const store = await openStore(url);
  onTestFinished(() => store.close());
  const cli = (line) => graupel([...line.split(" "), "--store", url]);
  return {
    url,
    store,
    cli,
    report: async () => JSON.parse((await cli("nodes --json")).stdout),
    /** Returns how to put a file store's contents back as they are now. The directory stays, so that shows no sign. */
    backUp() {
      const backup = tempDirectory();
      cpSync(url, backup, { recursive: true });
      return () => {
        for (const name of readdirSync(url)) rmSync(join(url, name), { recursive: true });
        cpSync(backup, url, { recursive: true });
      };
    },
    /** Runs the `graupel NAME` command that a message quotes, which must succeed. */
    async follow(message, name, number = undefined) {
      const result = await graupel([...commandIn(message, name, number), "--store", url]);
      if (result.status !== 0) throw new Error(result.stderr);
      return result;
    },
    /** Changes a record behind the product's back. */
    async edit(key, changes) {
      const bytes = await store.get(key);
      await store.swap(key, bytes, JSON.stringify({ ...JSON.parse(bytes), ...changes }));
    },
    async open(options = {}) {
      const generator = await openGenerator({ store, reserveMs: 300_000, timeoutMs: 0, ...options });
      onTestFinished(() => generator.close());
      return generator;
    },
  };
}

/** The arguments of the `graupel NAME` command that a message quotes, with `number` for its N. */
export function commandIn(message, name, number = undefined) {
  const quoted = new RegExp(`"graupel (${name}\\b[^"]*)"`).exec(message)?.[1];
  if (quoted === undefined) throw new Error(`No "graupel ${name}" in: ${message}`);
  return quoted.split(" ").map((word) => (word === "N" ? `${number}` : word));
}

export const fromNow = (ms) => new Date(Date.now() + ms).toISOString();
