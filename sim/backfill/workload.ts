import { init as changeSettings } from "../../src/admin/init.ts";
import { resume } from "../../src/admin/resume.ts";
import { runSync } from "../../src/records/run.ts";
import type { SyncStore } from "../../src/stores/contract.ts";
import { shutDown, supervise } from "../client.ts";
import { Cluster } from "../cluster.ts";
import { NAMESPACE } from "../database.ts";
import { FaultInjector } from "../faults.ts";
import { fenceNamespace, init } from "../operator.ts";
import { Checker } from "../snowflake/checker.ts";
import { pickConfig, type SeedConfig } from "../snowflake/config.ts";
import { MintingClient } from "../snowflake/minting-client.ts";
import { START_MS, type World } from "../world.ts";
import { BackfillingClient, type Job } from "./backfilling-client.ts";

const NOW_TICK = 1000;
const RECOVERY_MS = 200;

/** Backfills whose names and intervals clash, beside a generator that mints on the same ticks. */
export async function backfills(world: World): Promise<void> {
  const { random } = world;
  const [tickMs, maxReserveMs] = [random.pick([10, 100]), 100];
  const fields = { time: 32, worker: 10, sequence: random.integer(1, 2) };
  const layout = { epoch: START_MS - NOW_TICK * tickMs, tickMs, fields };
  const live: SeedConfig = {
    layout,
    edge: undefined,
    nodes: 1,
    spare: 0,
    processes: 1,
    onDemand: 0.3,
    maxReserveMs,
    takeoverMarginMs: 0,
    create: false,
    pinning: 0,
    churn: 0,
  };
  const cluster = Cluster.pick(world);
  world.log?.("seed", JSON.stringify(layout));
  const checker = new Checker(world, NAMESPACE, fields);
  cluster.observer = checker;

  const keptNodes = random.integer(1, 3);
  let lastKept = 0;
  const neverUsedNodes = () => {
    lastKept += keptNodes;
    return { first: lastKept - keptNodes + 1, last: lastKept };
  };
  init(cluster, layout, {
    leasable: { first: 0, last: 0 },
    spare: null,
    backfill: neverUsedNodes(),
    maxReserveMs,
    takeoverMarginMs: 0,
  });

  const goOn = (store: SyncStore) => {
    const { runtime } = cluster.operator;
    runSync(changeSettings({ namespace: NAMESPACE, backfill: neverUsedNodes(), neverUsed: true }, runtime), store);
  };
  const resumeWith = (skip: bigint, store: SyncStore) =>
    runSync(resume({ namespace: NAMESPACE, shape: undefined, skip }, cluster.operator.runtime), store);
  const injector = new FaultInjector(cluster, {
    scaleMs: maxReserveMs,
    fence(store, latestClockMs) {
      fenceNamespace(cluster, layout, store, latestClockMs);
      resumeWith(0n, store);
      goOn(store);
    },
    failover: { marginMs: 0 },
    without: ["restart"],
  });
  const scenario = { cluster, injector, scaleMs: maxReserveMs, finished: false };
  const jobOf = (name: string, firstTick: number): Job => {
    return {
      name,
      firstTick,
      ticks: random.integer(1, 6),
      seed: random.integer(1, 1e9),
      firstRuns: 0,
      rows: new Map(),
    };
  };
  const jobs = Array.from({ length: 20 }, (_, n) => jobOf(`table${n}`, NOW_TICK + random.integer(-4, 4)));
  supervise(scenario, 1, () => new MintingClient(scenario, live, pickConfig(random, live), checker));
  supervise(scenario, 3, () => new BackfillingClient(scenario, layout, checker, random.pick(jobs), random.chance(0.3)));
  const look = () => {
    const { database } = cluster;
    if (database.isLagging || world.nowMs < database.downUntilMs || !database.meta().counters?.halted) return;
    resumeWith(1n, database);
    goOn(database);
  };
  for (let left = 5; left > 0; left--) world.after(random.fraction() * (injector.endMs - world.nowMs), look);
  await world.run(injector.endMs - world.nowMs + 1);
  // Its writes bring on a takeover that nobody has noticed.
  if (cluster.database.lossyFailovers > 0) resumeWith(1n, cluster.database);
  if (cluster.database.lossyFailovers > 0) goOn(cluster.database);

  const last = new BackfillingClient(scenario, layout, checker, jobOf("last", 1), false);
  void last.start();
  await world.run(RECOVERY_MS);
  if (!last.opened) world.fail("progress", `${last.host.name} could not open a new backfill after the last fault`);
  await shutDown(scenario);
}
