// Operators reserve and release overlapping ranges under a running fleet, through faults. A range's user takes no grants,
// and keeps to docs/other-writers.md: after a loss it stops, unless the command has been repeated before the bar can end.
import { releaseNodes } from "../src/admin/release-nodes.ts";
import { reserveAndWait } from "../src/admin/reserve-node.ts";
import { topOf } from "../src/layout/node-set.ts";
import { run } from "../src/records/run.ts";
import type { Steps } from "../src/records/steps.ts";
import { openGeneratorOn } from "../src/snowflake/open.ts";
import type { SyncStore } from "../src/stores/contract.ts";
import { type Scenario, shutDown, supervise } from "./client.ts";
import { Cluster, STORE_URL } from "./cluster.ts";
import { Connection } from "./connection.ts";
import { NAMESPACE } from "./database.ts";
import { FaultInjector } from "./faults.ts";
import { Host } from "./host.ts";
import { fenceNamespace, init } from "./operator.ts";
import { Checker } from "./snowflake/checker.ts";
import { pickConfig, pickSeedConfig } from "./snowflake/config.ts";
import { MintingClient } from "./snowflake/minting-client.ts";
import { START_MS, type World } from "./world.ts";

const LAYOUT = { epoch: START_MS - 1e8, tickMs: 10, fields: { time: 32, worker: 3, sequence: 3 } };
const TARGET = { namespace: NAMESPACE, shape: undefined };
/** Those that can be leased, and so reserved. */
const NODES = 5;
const MAX_RESERVE_MS = 500;
const MARGIN_MS = 100;
/** Ample for what is under way when the faults end. */
const SETTLE_MS = 60_000;

export async function ranges(world: World): Promise<void> {
  const { random } = world;
  const spare = random.integer(0, 1);
  const settings = { maxReserveMs: MAX_RESERVE_MS, takeoverMarginMs: MARGIN_MS };
  const seedConfig = {
    ...pickSeedConfig(random),
    ...{ layout: LAYOUT, edge: undefined, create: false, nodes: NODES + spare, spare, ...settings },
    ...{ processes: random.integer(1, 3), pinning: random.pick([0, 0, 0.3]) },
  };
  world.log?.("seed", JSON.stringify(seedConfig));
  const frequent = random.chance(0.4);
  const cluster = Cluster.pick(world, frequent ? "lossy" : undefined);
  const checker = new Checker(world, NAMESPACE, LAYOUT.fields);
  cluster.observer = checker;
  const leasable = { first: 0, last: seedConfig.nodes - 1 };
  init(cluster, LAYOUT, { leasable, spare: topOf(leasable, spare), backfill: null, ...settings });

  const injector = new FaultInjector(cluster, {
    scaleMs: MAX_RESERVE_MS,
    fence: (store: SyncStore, clockMs: number) =>
      fenceNamespace(cluster, LAYOUT, store, Math.max(clockMs, world.nowMs)),
    failover: { marginMs: MARGIN_MS, frequent },
    // The command waits for a lease to end by this clock.
    without: ["store clock"],
  });
  const scenario = { cluster, injector, scaleMs: MAX_RESERVE_MS, finished: false };
  supervise(
    scenario,
    seedConfig.processes,
    () => new MintingClient(scenario, seedConfig, pickConfig(random, seedConfig), checker),
  );
  const operators = ["a", "b"].map((name) => new Operator(scenario, checker, name));
  const within = async (ms: number, what: string, work: Promise<unknown>) => {
    let done = false;
    work.then(
      () => (done = true),
      (error) => world.fail("progress", `${what} failed: ${error}`),
    );
    for (const endMs = world.nowMs + ms; !done && world.violation === undefined; await world.run(100)) {
      if (world.nowMs > endMs) world.fail("progress", `${what} hangs`);
    }
  };
  await within(SETTLE_MS, "an operator", Promise.all(operators.map((operator) => operator.work())));
  await shutDown(scenario);

  // With no guard, a record that was sent before a loss may close its node after it, under no name.
  const { losses, unguarded, termId } = cluster.database;
  if (losses > 0 && (unguarded || termId === undefined)) return;
  // A reservation may have come back: with a loss, or from a client that read it before it vanished unacknowledged.
  const mayReturn = losses > 0 || injector.faults.has("no sync") || injector.faults.has("unsynced write");
  for (const operator of mayReturn ? operators : []) await within(SETTLE_MS, "an operator", operator.releaseAll());
  for (let node = 0; node < NODES; node++) {
    const { host, platform } = cluster.spawn();
    const mint = async () => {
      const ids = await openGeneratorOn(platform, { store: STORE_URL, namespace: NAMESPACE, node });
      checker.minted(host, [await ids.nextAsync()]);
      await ids.close();
    };
    await within(SETTLE_MS, `a generator on node ${node}`, mint());
  }
}

interface Reservation {
  readonly name: string;
  readonly node: number;
  readonly last: number | undefined;
}

class Operator {
  readonly #scenario: Scenario;
  readonly #checker: Checker;
  readonly #host: Host;
  readonly #perform: <Result>(steps: Steps<Result>) => Promise<Result>;
  readonly #names = new Set<string>();

  constructor(scenario: Scenario, checker: Checker, name: string) {
    this.#scenario = scenario;
    this.#checker = checker;
    this.#host = new Host(scenario.cluster.world, name);
    const { store } = new Connection(scenario.cluster, this.#host);
    this.#perform = (steps) => run(steps, store, this.#host.runtime, { timeoutMs: MAX_RESERVE_MS });
  }

  /** Reserves, uses and releases, until the faults end. */
  async work(): Promise<void> {
    const { cluster, injector } = this.#scenario;
    const { random } = cluster.world;
    // After a loss, an old release that is repeated cannot tell a name's second reservation from its first.
    const mayLose = injector.faults.has("failover") || injector.faults.has("restore");
    const repeats: Promise<unknown>[] = [];
    for (let round = 0; injector.active; round++) {
      await this.#host.sleep(random.duration(MAX_RESERVE_MS));
      const name = `${this.#host.name}${mayLose ? round : ""}`;
      const node = random.integer(0, NODES - 1);
      const last = random.chance(0.8) ? Math.min(node + random.integer(0, 2), NODES - 1) : undefined;
      this.#names.add(name);
      await this.#use({ name, node, last });
      const floorMs = await this.#releaseAtLast(name);
      if (floorMs === undefined || random.chance(0.5)) continue;
      // As a script does that is run again, whatever has become of the nodes since.
      const repeat = this.#host.sleep(random.duration(2 * MAX_RESERVE_MS)).then(() => this.#release(name, floorMs));
      repeats.push(repeat.catch((error) => this.#refused(error)));
    }
    await Promise.all(repeats);
    // A write that was reported as failed may have landed since.
    if (injector.faults.size > 0) await this.#host.sleep(MAX_RESERVE_MS).then(() => this.releaseAll());
  }

  async releaseAll(): Promise<void> {
    for (const name of this.#names) await this.#releaseAtLast(name);
  }

  async #use(reservation: Reservation): Promise<void> {
    const { cluster, injector } = this.#scenario;
    const { world, database } = cluster;
    let [losses, keptAtMs] = [database.losses, world.nowMs];
    const earlier = database.snapshot();
    const fromMs = await this.#reserve(reservation);
    // For a single node the command waits for no lease, whose holder would outlast a loss of the reservation.
    if (fromMs === undefined || (reservation.last === undefined && fromMs > world.nowMs)) return;
    world.count("reservations");
    // Chance alone seldom has a failover lose just the reservation.
    if (injector.active && injector.faults.has("failover") && !database.replicated && world.random.chance(0.3)) {
      world.log?.("store", "FAULT failover, to before the reservation");
      database.failOver(earlier, world.nonce());
    }
    const user = new Host(world, `the user of ${reservation.name}`);
    const tickAt = (ms: number) => Math.floor((ms - LAYOUT.epoch) / LAYOUT.tickMs);
    let repeating: Promise<void> | undefined;
    const repeat = async () => {
      const before = database.losses;
      if ((await this.#reserve(reservation, true)) !== undefined && isSafe()) losses = before;
      repeating = undefined;
    };
    const isSafe = () => {
      if (database.losses === losses) keptAtMs = world.nowMs;
      return world.nowMs < keptAtMs + MAX_RESERVE_MS;
    };
    const endMs = Math.max(world.nowMs, fromMs) + world.random.duration(3 * MAX_RESERVE_MS);
    for (; isSafe() && world.nowMs <= endMs; await this.#host.sleep(MAX_RESERVE_MS / 10)) {
      const { node: first, last = first } = reservation;
      for (let node = first; node <= last && world.nowMs >= fromMs; node++)
        this.#checker.usedOutside(user, node, tickAt(fromMs), tickAt(world.nowMs));
      if (database.losses !== losses) repeating ??= repeat();
    }
    await repeating;
  }

  /** Resolves to the result's `from`, unless the command is refused. With `impatient`, nobody waits for the leases. */
  async #reserve(reservation: Reservation, impatient = false): Promise<number | undefined> {
    const { world } = this.#scenario.cluster;
    const { node: first, last = first } = reservation;
    for (let node = first; node <= last; node++) this.#checker.reservedNodes.add(node);
    world.log?.(this.#host.name, `reserves ${JSON.stringify(reservation)}`);
    const perform = async <Result>(steps: Steps<Result>) => ({
      ...(await this.#perform(steps)),
      ...(impatient && { waitMs: 0 }),
    });
    return reserveAndWait({ perform, signal: undefined }, { ...TARGET, ...reservation }, this.#host.runtime).then(
      ({ from }) => Date.parse(from),
      (error) => this.#refused(error),
    );
  }

  /** Tries until the name has no nodes. Resolves to the floor that did it, if one did. */
  async #releaseAtLast(name: string): Promise<number | undefined> {
    for (; ; await this.#host.sleep(MARGIN_MS)) {
      const floorMs = Math.floor(this.#host.nowMs);
      try {
        await this.#release(name, floorMs);
        return floorMs;
      } catch (error) {
        if ((error as { code: string }).code === "NOT_FOUND") return undefined;
        this.#refused(error);
      }
    }
  }

  async #release(name: string, floorMs: number): Promise<void> {
    const { world } = this.#scenario.cluster;
    const floor = new Date(floorMs).toISOString();
    world.log?.(this.#host.name, `releases ${name} above ${floor}`);
    await this.#perform(releaseNodes({ ...TARGET, name, floor }, this.#host.runtime));
    world.count("releases");
  }

  #refused(error: unknown): undefined {
    const { world } = this.#scenario.cluster;
    const { code, message } = error as { code?: string; message: string };
    world.count(`operator refused ${code}`);
    world.log?.(this.#host.name, `is refused: ${message}`);
    if (code === undefined || code === "STORE_DAMAGED") world.fail("false-alarm", `a command failed: ${message}`);
  }
}
