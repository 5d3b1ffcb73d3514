// What the run itself asks of a store.

import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { GraupelError } from "graupel";
import { resume } from "graupel/admin";
import { openStore, type Store, type Term } from "graupel/stores";
import type { Meta } from "../../src/namespace/meta.ts";
import { BIN } from "../../test/support/paths.ts";

const MAX_WAIT_MS = 90_000;

export async function init(url: string, flags: readonly string[], bin: string = BIN): Promise<void> {
  // On a busy machine, loading the driver alone can take longer than a call may by default.
  const patient = `${url}${url.includes("?") ? "&" : "?"}timeoutMs=60000`;
  await promisify(execFile)(process.execPath, [bin, "init", "--store", patient, ...flags]);
}

export async function resumeCounters(url: string, skip: number): Promise<void> {
  const store = await openStore(url);
  await waitFor("the counters to resume", () => resume({ store, skip })).finally(() => store.close());
}

/** Asks until there is an answer other than `undefined`, `false` or a retryable error. */
export async function waitFor<T>(
  what: string,
  ask: () => Promise<T | undefined | false> | T | undefined | false,
): Promise<T> {
  let cause: unknown;
  for (const endMs = performance.now() + MAX_WAIT_MS; performance.now() < endMs; await sleep(100)) {
    try {
      const answer = await ask();
      if (answer !== undefined && answer !== false) return answer;
    } catch (error) {
      if (!(error instanceof GraupelError && error.retryable)) throw error;
      cause = error;
    }
  }
  throw new Error(`Waited in vain for ${what}.${cause ? ` ${cause}` : ""}`);
}

/** Reads the namespace and never writes in it, so each takeover is a worker's. */
export interface Observer {
  meta(namespace?: string): Promise<Meta>;
  term(previous?: string): Promise<Term | undefined>;
  /** Writes a key outside the namespace, waiting for no replica. If a failover loses it, it lost all later writes too. */
  writeMarker(round: number): Promise<void>;
  hasMarker(round: number): Promise<boolean>;
  close(): Promise<void>;
}

export async function openObserver(url: string): Promise<Observer> {
  const store: Store = await openStore(url);
  const read = async (key: string) => (await waitFor(key, async () => ({ value: await store.get(key) }))).value;
  const hasMarker = async (round: number) => (await read(`marker/${round}`)) !== undefined;
  return {
    meta: async (namespace = "default") => JSON.parse(`${await read(`${namespace}/meta`)}`),
    term: async (previous) => (await waitFor("the term", async () => ({ term: await store.term?.(previous) }))).term,
    async writeMarker(round) {
      await waitFor("a marker", async () => (await store.swap(`marker/${round}`, undefined, "{}")) || hasMarker(round));
    },
    hasMarker,
    close: () => store.close(),
  };
}
