import { counterKey } from "../../src/sequence/keys.ts";
import { shutDown, supervise } from "../client.ts";
import { Cluster } from "../cluster.ts";
import { FaultInjector } from "../faults.ts";
import type { Host } from "../host.ts";
import { init } from "../operator.ts";
import type { Random } from "../random.ts";
import type { World } from "../world.ts";
import { Checker } from "./checker.ts";
import { DrawingClient, SEQUENCE, type SeedConfig } from "./drawing-client.ts";
import { MAX_VALUE, SequenceOperator } from "./operator.ts";

const LAYOUT = { epoch: 0, fields: { time: 48, sequence: 1 } };
const START_WAIT_MS = 3000;
const MAX_START_WAIT_MS = 15_000;
/** A hung call, a pause before the next, and a pause for the sake of a client that has waited longer. */
const RECOVERY_MS = 8000;

function pickSeedConfig(random: Random, hasStart: boolean): SeedConfig {
  const step = random.pick([1n, 1n, 3n]);
  const tight = random.chance(0.2);
  const span = tight ? step * BigInt(random.integer(5, 60)) : 10n ** 12n;
  const start = random.pick([0n, 1n, 2n ** 53n - 5n, MAX_VALUE - span]);
  const scopes = random.pick([[undefined], [undefined], ["a"], [undefined, "a", "b", "c"]]);
  const afterFailover = random.pick([{ skip: 100_000 }, "halt", undefined, undefined] as const);
  const mayBeUnseen = hasStart && typeof afterFailover !== "object";
  return {
    series: { strict: random.chance(0.5), start, max: start + span, step },
    tight,
    scopes,
    afterFailover,
    unseen: mayBeUnseen ? random.pick(["snapshot", "wipe", undefined, undefined, undefined] as const) : undefined,
    churn: random.pick([0, 0.02, 0.1, 0.3]),
  };
}

/** Clients that draw from one sequence and its scopes through faults, and must all draw again after it. */
export async function sequences(world: World): Promise<void> {
  const { random } = world;
  const cluster = Cluster.pick(world);
  const { database } = cluster;
  const seedConfig = pickSeedConfig(random, database.start !== undefined);
  const shown = JSON.stringify(seedConfig, (_, value) => (typeof value === "bigint" ? `${value}` : value));
  world.log?.("seed", shown);
  const checker = new Checker(world, seedConfig.series);
  cluster.observer = checker;
  init(cluster, LAYOUT);
  const operator = new SequenceOperator(cluster, seedConfig, checker);

  const scaleMs = random.pick([50, 200, 1000]);
  const { unseen, scopes, afterFailover } = seedConfig;
  // A client with several scopes soon learns of a fence through another.
  const mustRestore = unseen === undefined && scopes[0] !== undefined && random.chance(0.4);
  // A skip of the user's own choosing makes up for one failover, and not for a second that loses the skip.
  const limit = typeof afterFailover === "object" ? 1 : undefined;
  const injector = new FaultInjector(cluster, {
    scaleMs,
    mustRestore,
    fence: unseen ? undefined : (store) => operator.fence(store),
    failover: mustRestore || unseen ? undefined : { marginMs: 0, limit },
    // The start wait goes by the store's clock.
    without: unseen ? ["store clock"] : [],
  });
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
  if (unseen !== undefined) loseUnseen(cluster, checker, seedConfig, injector.endMs - world.nowMs);
  const look = () => {
    operator.look();
    if (!scenario.finished) world.after(1 + random.duration(Math.min(scaleMs, 500)), look);
  };
  look();
  await world.run(injector.endMs - world.nowMs);
  await world.run(1);
  database.dropUnsynced();

  let waitMs = unseen || injector.faults.has("restart") ? START_WAIT_MS : 0;
  while (!seedConfig.tight && world.violation === undefined) {
    // A client that lengthens the wait may crash before its takeover shortens it.
    const { untilMs = 0, sinceMs = untilMs } = database.meta().startWait ?? {};
    if (untilMs - sinceMs > START_WAIT_MS) waitMs = MAX_START_WAIT_MS;
    const recoveryMs = RECOVERY_MS + waitMs;
    const waiting = clients.find(({ recovered }) => !recovered);
    if (waiting === undefined) break;
    if (world.nowMs > injector.endMs + recoveryMs) {
      world.fail("progress", `${waiting.host.name} has not recovered ${recoveryMs} ms after the last fault`);
    }
    await world.run(scaleMs / 4);
  }
  await shutDown(scenario);
}

/** At some time within `ms`, a disk snapshot comes back, or the store is emptied and set up again. */
function loseUnseen(cluster: Cluster, checker: Checker, { unseen, scopes }: SeedConfig, ms: number): void {
  const { world, database } = cluster;
  const lostAfterMs = world.random.fraction() * ms;
  let backup = database.snapshot();
  world.after(world.random.fraction() * lostAfterMs, () => {
    backup = database.snapshot();
  });
  world.after(lostAfterMs, () => {
    const state = unseen === "wipe" ? new Map() : backup;
    world.count(`fault ${unseen}`);
    world.log?.("store", `FAULT ${unseen}`);
    // With several counters, a client may draw from one that has lost nothing of its own.
    const witnesses =
      scopes.length > 1 ? new Set<Host>() : checker.writersLostIn(state, counterKey(SEQUENCE, scopes[0]));
    database.restore(state);
    const takeoverId = () => database.meta().term?.takeover?.id;
    const before = takeoverId();
    checker.unseenLoss = {
      waitUntilMs: world.nowMs + START_WAIT_MS - 1,
      witnesses,
      isTakenOver: () => takeoverId() !== before,
    };
    if (unseen === "snapshot") database.start = world.nonce();
    else world.after(world.random.fraction() * (ms - lostAfterMs), () => init(cluster, LAYOUT, {}, false));
  });
}
