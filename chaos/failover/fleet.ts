// The worker processes of one run.
import { existsSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Release } from "../../test/support/release.ts";
import { openTestbed, type Testbed, type TestProcess } from "../testbed.ts";
import { type Entry, readEntries } from "./journal.ts";
import { waitFor } from "./operator.ts";
import type { WorkerConfig } from "./worker.ts";

export interface Worker extends Pick<TestProcess, "kill"> {
  /** Until this, it has loaded and has asked nothing of the namespace. */
  go(): void;
  /** Has it close all and exit, and kills it if it does not. */
  leave(): Promise<void>;
  entries<Type extends Entry["type"]>(type: Type): (Entry & { readonly type: Type })[];
}

export interface Fleet {
  readonly testbed: Testbed;
  /** How workers have failed so far. */
  readonly failures: readonly string[];
  load(config: WorkerConfig): Promise<Worker>;
}

const MAX_LEAVE_MS = 60_000;

export async function openFleet(release?: Release): Promise<Fleet> {
  const entries = ["graupel", "graupel/sequence", "graupel/stores"];
  const overrides = release && Object.fromEntries(entries.map((entry) => [entry, release.resolve(entry)]));
  const testbed = await openTestbed("../failover/worker", overrides, false);
  const failures: string[] = [];

  async function load(config: WorkerConfig): Promise<Worker> {
    const { path, ended, kill } = testbed.start(0, config);
    void ended.then((failure) => failure && failures.push(failure));
    const worker: Worker = {
      kill,
      go: () => writeFileSync(`${path}.go`, ""),
      async leave() {
        writeFileSync(`${path}.stop`, "");
        const left = await Promise.race([ended.then(() => true), sleep(MAX_LEAVE_MS, false, { ref: false })]);
        if (!left) failures.push("A worker that was told to leave did not exit.");
        await kill();
      },
      entries: (type) => readEntries([`${path}.journal`].filter(existsSync), type),
    };
    await waitFor("a worker to load", () => {
      if (failures.length > 0) throw new Error(failures[0]);
      return worker.entries("ready").length > 0;
    });
    return worker;
  }

  return { testbed, failures, load };
}

/** Adds why the worker's last calls failed. */
export function withReasons({ message }: Error, worker: Worker): Error {
  const reasons = new Set(worker.entries("gave-up").map((entry) => entry.message));
  return new Error([message, ...[...reasons].slice(-3)].join("\n  "));
}
