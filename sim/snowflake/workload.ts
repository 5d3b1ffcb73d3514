import { topOf } from "../../src/layout/node-set.ts";
import type { SyncStore } from "../../src/stores/contract.ts";
import { type Scenario, shutDown, supervise } from "../client.ts";
import { Cluster } from "../cluster.ts";
import { NAMESPACE } from "../database.ts";
import { FaultInjector } from "../faults.ts";
import { fenceNamespace, init } from "../operator.ts";
import { START_MS, type World } from "../world.ts";
import { Checker } from "./checker.ts";
import { pickConfig, pickSeedConfig, type SeedConfig } from "./config.ts";
import { MintingClient } from "./minting-client.ts";

/** How soon a generator mints again, once nothing stands in its way. */
const RECOVERY_MS = 5000;
const START_WAIT_MS = 3000;

/** Generators that open, mint and close through faults, and must all mint again once those end. */
export function snowflakes(world: World): Promise<void> {
  return mintThroughFaults(world, pickSeedConfig(world.random), false);
}

/** The same, on a store that fails over and loses writes again and again, and with too few nodes to go round. */
export function failovers(world: World): Promise<void> {
  const { random } = world;
  const nodes = random.integer(1, 3);
  // Only past a second does a lease reach further than a short grant.
  const maxReserveMs = random.pick([200, 500, 500, 4000]);
  const config = {
    ...pickSeedConfig(random),
    layout: { epoch: START_MS - 1e8, tickMs: random.pick([1, 10, 50]), fields: { time: 32, worker: 2, sequence: 3 } },
    ...{ edge: undefined, create: false, pinning: 0, nodes, spare: nodes > 1 ? random.pick([0, 1, 1]) : 0 },
    ...{ maxReserveMs, takeoverMarginMs: Math.ceil(maxReserveMs * random.pick([0.05, 0.25, 0.5])) },
  };
  return mintThroughFaults(world, config, true);
}

async function mintThroughFaults(world: World, seedConfig: SeedConfig, frequent: boolean): Promise<void> {
  const { random } = world;

  const { layout, maxReserveMs, takeoverMarginMs } = seedConfig;
  const cluster = Cluster.pick(world, frequent ? "lossy" : undefined);
  world.log?.("seed", JSON.stringify(seedConfig));
  const checker = new Checker(world, NAMESPACE, layout.fields);
  cluster.observer = checker;
  if (seedConfig.create) {
    cluster.database.replicated = false;
  } else {
    const leasable = { first: 0, last: seedConfig.nodes - 1 };
    init(cluster, layout, {
      leasable,
      spare: topOf(leasable, seedConfig.spare),
      backfill: null,
      maxReserveMs,
      takeoverMarginMs,
    });
  }

  const scaleMs = Math.max(maxReserveMs, layout.tickMs);
  const configs = Array.from({ length: seedConfig.processes }, () => pickConfig(random, seedConfig));
  const fence = (store: SyncStore, latestClockMs: number) => fenceNamespace(cluster, layout, store, latestClockMs);
  const injector = new FaultInjector(cluster, {
    scaleMs,
    // A backup from before the namespace existed is no backup of it.
    fence: seedConfig.create ? undefined : fence,
    failover: seedConfig.create ? undefined : { marginMs: takeoverMarginMs, frequent },
  });
  const scenario = { cluster, injector, scaleMs, finished: false };
  const clients = supervise(
    scenario,
    seedConfig.processes,
    (slot) => new MintingClient(scenario, seedConfig, configs[slot] ?? pickConfig(random, seedConfig), checker),
  );

  // A process whose clock is ahead takes a node from under its holder, who must move while its grant is still good.
  const intruders: MintingClient[] = [];
  const intrude = () => {
    const holder = random.pick(clients);
    const node = holder?.holds?.node;
    if (holder === undefined || node === undefined) return;
    // Chance alone seldom has a restore forget the intruder before the holder has found out.
    const forgotten = injector.faults.has("restore") && random.chance(0.5);
    if (forgotten) injector.restoreWithout(holder.host, scaleMs / 2);
    const options = {
      ...pickConfig(random, seedConfig).options,
      node,
      maxSkewMs: 60_000,
      maxRollbackWaitMs: undefined,
    };
    // One that is to be forgotten stays long enough to mint.
    const churn = forgotten ? 0.2 : 1;
    const intruder = new MintingClient(scenario, { ...seedConfig, churn }, { options, nodes: [node] }, checker);
    intruder.host.setClock(3 * scaleMs);
    world.count("fault intruder");
    intruders.push(intruder);
    void intruder.start();
  };
  for (let left = injector.faults.has("skew") || injector.faults.has("restore") ? 4 : 0; left > 0; left--) {
    world.after(random.fraction() * (injector.endMs - world.nowMs), intrude);
  }

  await world.run(injector.endMs - world.nowMs);
  if (seedConfig.edge !== "ends") await checkRecovery(scenario, seedConfig, clients, intruders);
  await shutDown(scenario);
}

/**
 * Time counts from when true time has passed every clock reading. A generator that kept its node mints within 5 s.
 * Any other may have to wait out a reserve too, and is excused only while others mint on every node that it may use.
 */
async function checkRecovery(
  { cluster, injector, scaleMs }: Scenario,
  seedConfig: SeedConfig,
  clients: MintingClient[],
  intruders: MintingClient[],
): Promise<void> {
  const { world, database } = cluster;
  // A takeover, or a start wait, may come as late as the first write after the faults.
  const barMs = database.termId === undefined ? 0 : seedConfig.takeoverMarginMs + RECOVERY_MS;
  const waitMs = injector.faults.has("restart") || seedConfig.create ? START_WAIT_MS : 0;
  const keptByMs = Math.max(injector.endMs, world.highestClockMs) + 2 * seedConfig.layout.tickMs + RECOVERY_MS + waitMs;
  const busy = (node: number) => [...clients, ...intruders].some((other) => other.recovered && other.mintsOn(node));

  while (world.violation === undefined) {
    const waiting = clients.filter((client) => !client.recovered && !client.config.nodes.every(busy));
    if (waiting.length === 0) return;
    for (const { host, holds, mintedAtMs, gone } of waiting) {
      const kept = !gone && holds !== undefined && holds.sinceMs < injector.endMs && mintedAtMs < injector.endMs;
      if (world.nowMs > keptByMs + (kept ? 0 : seedConfig.maxReserveMs + barMs)) {
        world.fail(
          "progress",
          `${host.name} has not recovered ${world.nowMs - injector.endMs} ms after the last fault`,
        );
      }
    }
    await world.run(Math.min(scaleMs / 4, 100));
  }
}
