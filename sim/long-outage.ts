// One leased generator that may lag, through an outage far longer than its reserve. The benchmark runs it.
import type { IdGenerator } from "../src/snowflake/api.ts";
import { openGeneratorOn } from "../src/snowflake/open.ts";
import { Cluster, STORE_URL } from "./cluster.ts";
import { NAMESPACE } from "./database.ts";
import { World } from "./world.ts";

export interface OutageOutcome {
  readonly minted: number;
  /** Calls of `next()` that threw. */
  readonly refused: number;
  /** IDs that were not above the one before. With none, there is no duplicate. */
  readonly disorders: number;
  /** How far IDs were behind the clock as the outage ended. */
  readonly lagMs: number;
  /** From the store's return to the first ID at the clock, if there was one. */
  readonly backMs: number;
}

/** So early that the reserve has not yet grown with uptime, which is the hardest case. */
const OUTAGE_AT_MS = 10_000;
const AFTER_MS = 30_000;
const BURST_EVERY_MS = 10;

export async function simulateLongOutage(outageMs: number, idsPerSecond: number, seed = 1): Promise<OutageOutcome> {
  const world = new World(seed);
  const cluster = new Cluster(world, { latencyMs: 2 });
  const { host, platform } = cluster.spawn();
  const returnsAtMs = world.nowMs + OUTAGE_AT_MS + outageMs;
  const outcome = { minted: 0, refused: 0, disorders: 0, lagMs: 0, backMs: Number.NaN };
  let last = 0n;

  function mint(ids: IdGenerator): void {
    for (let n = (idsPerSecond * BURST_EVERY_MS) / 1000; n > 0; n--) {
      try {
        const id = ids.next();
        if (id <= last) outcome.disorders++;
        outcome.minted++;
        last = id;
      } catch {
        outcome.refused++;
      }
    }
    if (world.nowMs >= returnsAtMs - BURST_EVERY_MS && Number.isNaN(outcome.backMs)) {
      const lagMs = host.clockMs - ids.layout.decode(last).time.getTime();
      if (world.nowMs < returnsAtMs) outcome.lagMs = lagMs;
      else if (lagMs <= 0) outcome.backMs = world.nowMs - returnsAtMs;
    }
    host.after(BURST_EVERY_MS, () => mint(ids));
  }

  const options = { store: STORE_URL, namespace: NAMESPACE, create: true, maxLagMs: 2 * outageMs };
  void openGeneratorOn(platform, options).then(mint);
  await world.run(OUTAGE_AT_MS);
  cluster.database.downUntilMs = returnsAtMs;
  await world.run(outageMs + AFTER_MS);
  if (world.violation) throw new Error(world.violation.message);
  return outcome;
}
