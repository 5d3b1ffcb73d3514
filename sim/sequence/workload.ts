import { fenceSequence } from "../../src/admin/fence-sequence.ts";
import { runSync } from "../../src/records/run.ts";
import type { SyncStore } from "../../src/stores/contract.ts";
import { shutDown, supervise } from "../client.ts";
import { Cluster } from "../cluster.ts";
import type { Snapshot } from "../database.ts";
import { FaultInjector } from "../faults.ts";
import type { Host } from "../host.ts";
import { init } from "../operator.ts";
import type { Random } from "../random.ts";
import type { World } from "../world.ts";
import { Checker } from "./checker.ts";
import { DrawingClient, SEQUENCE, type SeedConfig } from "./drawing-client.ts";

const MAX_VALUE = 2n ** 63n - 1n;
/** A hung call, a pause before the next, and a pause for the sake of a client that has waited longer. */
const RECOVERY_MS = 8000;

function pickSeedConfig(random: Random): SeedConfig {
  const step = random.pick([1n, 1n, 3n]);
  const tight = random.chance(0.2);
  const span = tight ? step * BigInt(random.integer(5, 60)) : 10n ** 9n;
  const start = random.pick([0n, 1n, 2n ** 53n - 5n, MAX_VALUE - span]);
  const scopes = random.pick([[undefined], [undefined], ["a"], [undefined, "a", "b", "c"]]);
  return {
    series: { strict: random.chance(0.5), start, max: start + span, step },
    tight,
    scopes,
    // A scope's own skip is less than one run can draw.
    afterFailover: random.pick([{ skip: 100_000 }, "halt", scopes.some(Boolean) ? "halt" : undefined]),
    churn: random.pick([0, 0.02, 0.1, 0.3]),
  };
}

/** Clients that draw from one sequence and its scopes through faults, and must all draw again after it. */
export async function sequences(world: World): Promise<void> {
  const { random } = world;
  const seedConfig = pickSeedConfig(random);
  const cluster = Cluster.pick(world);
  const shown = JSON.stringify(seedConfig, (_, value) => (typeof value === "bigint" ? `${value}` : value));
  world.log?.("seed", shown);
  const checker = new Checker(world, seedConfig.series);
  cluster.observer = checker;
  init(cluster, { epoch: 0, fields: { time: 48, sequence: 1 } });

  function fence(store: SyncStore): void {
    const above = checker.highest < MAX_VALUE ? checker.highest : MAX_VALUE;
    try {
      runSync(fenceSequence({ ...SEQUENCE, above, settings: seedConfig.series }, cluster.operator.runtime), store);
    } finally {
      for (const value of cluster.database.snapshot().values()) checker.see(value);
    }
  }

  const scaleMs = random.pick([50, 200, 1000]);
  // A skip makes up for one failover, in a counter that has room for it and whose first write was not lost.
  const mayReturnTo = (state: Snapshot) => state.size === cluster.database.snapshot().size;
  // A client with several scopes soon learns of a fence through another.
  const mustRestore = seedConfig.scopes[0] !== undefined && random.chance(0.4);
  const failover = seedConfig.tight || mustRestore ? undefined : { marginMs: 0, limit: 1, mayReturnTo };
  const injector = new FaultInjector(cluster, { scaleMs, fence, mustRestore, failover });
  const scenario = { cluster, injector, scaleMs, finished: false };
  const clients = supervise(scenario, random.integer(2, 4), () => new DrawingClient(scenario, seedConfig, checker));
  // Chance alone seldom has a client be the first back after a restore, and find its own last record there.
  const restoreLastWrite = () => {
    const wroteAtMs = (host: Host) => checker.acknowledgedAtMs.get(host) ?? 0;
    const [writer] = clients.map(({ host }) => host).sort((a, b) => wroteAtMs(b) - wroteAtMs(a));
    if (writer === undefined) return;
    injector.restoreWithout(writer, scaleMs / 2);
    world.after(scaleMs / 2, () => {
      for (const { host } of cluster.processes) if (host !== writer) host.cutOffUntilMs = injector.endMs;
    });
  };
  if (mustRestore) world.after(scaleMs / 2, restoreLastWrite);
  await world.run(injector.endMs - world.nowMs);
  await world.run(1);
  cluster.database.dropUnsynced();
  // A stale read looks like a loss, as does a write that was read and then vanished. Either halts the sequence.
  const halts = cluster.database.lossyFailovers > 0 && seedConfig.afterFailover === "halt";
  if ((injector.faults.has("stale get") || cluster.database.readWhatVanished || halts) && world.violation === undefined)
    fence(cluster.database);

  while (!seedConfig.tight && world.violation === undefined) {
    const waiting = clients.find(({ recovered }) => !recovered);
    if (waiting === undefined) break;
    if (world.nowMs > injector.endMs + RECOVERY_MS) {
      world.fail("progress", `${waiting.host.name} has not recovered ${RECOVERY_MS} ms after the last fault`);
    }
    await world.run(scaleMs / 4);
  }
  await shutDown(scenario);
}
