import { onTestFinished } from "vitest";
import { openGenerator } from "../../src/index.ts";
import { openStore } from "../../src/stores/open.ts";
import { graupel } from "../support/cli.ts";
import { tempDirectory } from "../support/temp.ts";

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

export const fromNow = (ms) => new Date(Date.now() + ms).toISOString();
