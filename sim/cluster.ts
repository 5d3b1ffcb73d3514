import type { GeneratorPlatform } from "../src/snowflake/open.ts";
import { type Call, type CallFaults, Connection, type Network, type StoreObserver } from "./connection.ts";
import { Database } from "./database.ts";
import { Host } from "./host.ts";
import type { World } from "./world.ts";

/** The `store` option. A URL, so that whoever opens it must close it too. */
export const STORE_URL = "sim:";

/** A process, and what the code under test needs to run in it. */
export interface Process {
  readonly host: Host;
  readonly platform: GeneratorPlatform;
  readonly connections: readonly Connection[];
}

/** A store and the processes around it. */
export class Cluster implements Network {
  readonly world: World;
  readonly database: Database;
  readonly embedded: boolean;
  readonly latencyMs: number;
  observer: StoreObserver = {};
  faultsOf: (call: Call) => CallFaults = () => ({});
  /** Those that have neither crashed nor exited. */
  readonly processes: Set<Process> = new Set();
  /** An operator's machine: its clocks are right, and no fault reaches it. */
  readonly operator: Host;
  #spawned = 0;

  constructor(world: World, { embedded = false, latencyMs = 1 }: { embedded?: boolean; latencyMs?: number } = {}) {
    this.world = world;
    this.database = new Database(world);
    this.embedded = embedded;
    this.latencyMs = latencyMs;
    this.operator = new Host(world, "operator");
  }

  /** A store of the kind and at the distance that the seed picks. */
  static pick(world: World, only?: "lossy"): Cluster {
    const cluster = new Cluster(world, {
      embedded: only === undefined && world.random.chance(0.3),
      latencyMs: world.random.pick([0.2, 2, 5]),
    });
    const { database } = cluster;
    const failover = cluster.embedded ? "none" : (only ?? world.random.pick(["none", "lossy", "lossy", "replicated"]));
    if (failover !== "none") database.addTerms(failover === "lossy" && world.random.chance(0.25));
    database.replicated = failover === "replicated";
    const kind = cluster.embedded ? "an embedded store" : `a store up to ${cluster.latencyMs} ms away`;
    world.log?.("seed", `${kind}; failover: ${failover}${database.unguarded ? ", unguarded" : ""}`);
    return cluster;
  }

  spawn(): Process {
    const host = new Host(this.world, `p${++this.#spawned}`);
    const connections: Connection[] = [];
    const openStore = async () => {
      const connection = new Connection(this, host);
      connections.push(connection);
      return connection.store;
    };
    // Every process gives the same name, as containers do, so only a nonce can tell two writes apart.
    const platform = { runtime: host.runtime, openStore, owner: { host: "app", pid: 1 } };
    const process = { host, platform, connections };
    this.processes.add(process);
    return process;
  }

  /** As `kill -9` does. What it has sent may still land. */
  crash(process: Process): void {
    process.host.alive = false;
    this.processes.delete(process);
  }

  /** Ends a process that has closed all it opened, and checks that nothing would keep a real one alive. */
  exit(process: Process): void {
    const { host, connections } = process;
    if (!host.alive) return;
    if (host.timers > 0) this.world.fail("leak", `${host.name} has closed, and has ${host.timers} timers left`);
    if (connections.some(({ closed }) => !closed)) this.world.fail("leak", `${host.name} left its store open`);
    this.crash(process);
  }
}
