// The person who lets a halted sequence go on. They know how far any counter has got, which is all that the docs ask.
import { fenceSequence } from "../../src/admin/fence-sequence.ts";
import { resume } from "../../src/admin/resume.ts";
import { runSync } from "../../src/records/run.ts";
import { counterKey } from "../../src/sequence/keys.ts";
import { checkSettings } from "../../src/sequence/series.ts";
import type { SyncStore } from "../../src/stores/contract.ts";
import type { Cluster } from "../cluster.ts";
import { NAMESPACE } from "../database.ts";
import type { Checker } from "./checker.ts";
import { SEQUENCE, type SeedConfig } from "./drawing-client.ts";

export const MAX_VALUE: bigint = 2n ** 63n - 1n;

export class SequenceOperator {
  readonly #cluster: Cluster;
  readonly #seedConfig: SeedConfig;
  readonly #checker: Checker;
  readonly #prefersFence: boolean;
  #hasFenced = false;
  #lossesCovered = 0;

  constructor(cluster: Cluster, seedConfig: SeedConfig, checker: Checker) {
    this.#cluster = cluster;
    this.#seedConfig = seedConfig;
    this.#checker = checker;
    this.#prefersFence = seedConfig.tight || cluster.world.random.chance(0.2);
  }

  fence(store: SyncStore): void {
    const { database, operator } = this.#cluster;
    const above = this.#checker.highest < MAX_VALUE ? this.#checker.highest : MAX_VALUE;
    this.#hasFenced = true;
    try {
      const settings = checkSettings(this.#seedConfig.series);
      const request = { ...SEQUENCE, shape: undefined, above, settings, create: true };
      runSync(fenceSequence(request, operator.runtime), store);
    } finally {
      for (const value of database.snapshot().values()) this.#checker.see(value);
    }
  }

  /** Does what the errors ask for, if the store is up. */
  look(): void {
    const { database, world } = this.#cluster;
    const { counters, term } = database.meta();
    if (term === undefined || world.nowMs < database.downUntilMs || database.isLagging) return;
    const { halted = null, fencedUnder } = JSON.parse(database.get(counterKey(SEQUENCE)) ?? "{}");
    if (halted !== null) {
      // After failovers alone, a skip that is large enough must be all that it takes.
      const hasCause = database.brokeContract || database.readWhatVanished || this.#hasFenced;
      if (!hasCause) world.fail("false-alarm", "the sequence needs a fence, though its skips covered every loss");
      this.fence(database);
    } else if (counters?.halted && fencedUnder !== term.takeover?.id) {
      if (this.#prefersFence) this.fence(database);
      else this.#resume();
    }
  }

  #resume(): void {
    const { database, operator, world } = this.#cluster;
    const { start, step } = this.#seedConfig.series;
    const nothingLost = database.losses === this.#lossesCovered && !database.brokeContract;
    const skip = nothingLost || this.#checker.highest < start ? 0n : (this.#checker.highest - start) / step + 1n;
    world.log?.("store", `is resumed with a skip of ${skip}`);
    world.count(skip > 0n ? "resumes with a skip" : "resumes with no skip");
    this.#lossesCovered = database.losses;
    runSync(resume({ namespace: NAMESPACE, shape: undefined, skip }, operator.runtime), database);
  }
}
