// The faults. Each seed turns on its own few kinds: with all on at once, the deep states are never reached.
import type { SyncStore } from "../src/stores/contract.ts";
import type { Cluster, Process } from "./cluster.ts";
import type { Call, CallFaults } from "./connection.ts";
import type { Database, Snapshot } from "./database.ts";
import { type FailoverSettings, Failovers } from "./failover.ts";
import type { Host } from "./host.ts";

const CLOCK_FAULTS = ["skew", "drift", "freeze", "step back", "step forward", "flap", "store clock"] as const;
const PROCESS_FAULTS = ["monotonic stop", "pause", "suspend", "crash", "partition"] as const;
const STORE_FAULTS = ["outage", "stale list", "stale get", "restore", "no sync", "failover", "restart"] as const;
const CALL_FAULTS = [
  "lost request",
  "lost reply",
  "late landing",
  "unsynced write",
  "resend",
  "slow call",
  "slow reply",
  "pause in call",
] as const;

type TimedFault = (typeof CLOCK_FAULTS | typeof PROCESS_FAULTS | typeof STORE_FAULTS)[number];
type CallFault = (typeof CALL_FAULTS)[number];
export type Fault = TimedFault | CallFault;

const TIMED_FAULTS: readonly TimedFault[] = [...CLOCK_FAULTS, ...PROCESS_FAULTS, ...STORE_FAULTS];
export const FAULTS: readonly Fault[] = [...TIMED_FAULTS, ...CALL_FAULTS];

const FLAPS = 4;

export interface FaultSettings {
  /** The size of a fault: most are shorter, and some are a few times as long. */
  readonly scaleMs: number;
  /**
   * What the operator does after a restore, while clients are kept off. It is run again if it throws.
   * Without it, there are no restores.
   */
  readonly fence?: ((store: SyncStore, latestClockMs: number) => void) | undefined;
  /** Makes restores one of this seed's faults, however few others it has. */
  readonly mustRestore?: boolean;
  /** Without it, or on a store that has no terms, no failover loses acknowledged writes. */
  readonly failover?: FailoverSettings | undefined;
  /** Faults that this seed must not have. */
  readonly without?: readonly Fault[];
}

/** Faults from now until `endMs`. None outlasts it, and then every clock is set right. */
export class FaultInjector {
  readonly faults: ReadonlySet<Fault>;
  readonly endMs: number;
  readonly #cluster: Cluster;
  readonly #settings: FaultSettings;
  readonly #backups: Snapshot[];
  readonly #failovers: Failovers | undefined;
  #restoring = false;

  constructor(cluster: Cluster, settings: FaultSettings) {
    const { world, database } = cluster;
    const { random } = world;
    this.#cluster = cluster;
    this.#settings = settings;
    this.#backups = [database.snapshot()];
    this.endMs = world.nowMs + settings.scaleMs * random.integer(2, 6);

    const share = random.pick(settings.failover?.frequent ? [0, 0.1, 0.3] : [0, 0.15, 0.15, 0.3, 0.3, 0.3, 0.6, 0.6]);
    const faults = new Set(FAULTS.filter(() => random.chance(share)));
    if (settings.mustRestore) faults.add("restore");
    if (settings.fence === undefined) faults.delete("restore");
    const { failover } = settings;
    faults.delete("failover");
    if (
      failover !== undefined &&
      database.termId !== undefined &&
      (failover.frequent || random.chance(database.replicated ? 0.2 : 0.7))
    ) {
      this.#failovers = new Failovers(cluster, failover);
      faults.add("failover").delete("store clock");
      if (failover.limit !== undefined || failover.frequent) faults.delete("restore");
      if (failover.frequent) faults.add("partition").add(random.pick(["pause", "crash", "skew"]));
    }
    if (database.replicated && share > 0) faults.add("no sync");
    // A fence or a takeover is safe only on a store whose `get` is never stale.
    if (faults.has("restore") || database.termId !== undefined) faults.delete("stale get");
    for (const fault of settings.without ?? []) faults.delete(fault);
    this.faults = faults;
    world.log?.("seed", `faults for ${this.endMs - world.nowMs} ms: ${[...faults].join(", ") || "none"}`);

    for (const fault of TIMED_FAULTS.filter((fault) => faults.has(fault))) {
      for (let left = random.integer(1, 5); left > 0; left--) {
        world.after(random.fraction() * (this.endMs - world.nowMs), () => this.#inject(fault));
      }
    }
    if (this.#failovers !== undefined && failover?.frequent && random.chance(0.3)) {
      // Long enough for its grant to end and go to another, which chance alone seldom lines up with a failback.
      const awayMs = 1.6 * settings.scaleMs;
      world.after(random.fraction() * (this.endMs - world.nowMs - awayMs), () => {
        const target = random.pick([...cluster.processes, undefined]);
        if (target !== undefined) this.#failovers?.failOverAndBackWithout(target.host, awayMs);
      });
    }
    for (let left = faults.has("restore") ? 3 : 0; left > 0; left--) {
      world.after(random.duration(this.endMs - world.nowMs), () => this.#backups.push(database.snapshot()));
    }
    const callFaults = CALL_FAULTS.filter((fault) => faults.has(fault));
    const rate = callFaults.length === 0 ? 0 : random.pick([0.02, 0.1, 0.3]);
    cluster.faultsOf = (call) =>
      this.active && random.chance(rate) ? this.#faults(random.pick(callFaults), call) : {};
    world.at(this.endMs, () => {
      world.log?.("faults", "ends, and every clock is set right");
      database.setClock(0);
      for (const { host } of cluster.processes) host.setClock(0);
    });
  }

  get active(): boolean {
    return this.#cluster.world.nowMs < this.endMs;
  }

  get affectsClocks(): boolean {
    // A monotonic clock that stops hides how long the store took to tell the time.
    return [...CLOCK_FAULTS, "monotonic stop", "suspend", "failover"].some((fault) => this.faults.has(fault as Fault));
  }

  /** Starts a process, on a host whose clock may be wrong from the start. */
  spawn(): Process {
    const process = this.#cluster.spawn();
    if (this.active && this.faults.has("skew")) this.#inject("skew", process);
    return process;
  }

  /** Cuts a host off, and lets it come back to a store that was restored to just how it left it. */
  restoreWithout(host: Host, ms: number): void {
    const { world, database } = this.#cluster;
    const awayMs = Math.min(ms, Math.floor(this.endMs - world.nowMs));
    world.count("fault partition");
    world.log?.(host.name, `FAULT partition ${awayMs} ms, until a restore`);
    host.cutOffUntilMs = world.nowMs + awayMs;
    const index = this.#backups.push(database.snapshot()) - 1;
    world.after(awayMs, () => this.#restore(0, index));
  }

  #duration(): number {
    const { world } = this.#cluster;
    return Math.min(world.random.duration(2.5 * this.#settings.scaleMs), Math.floor(this.endMs - world.nowMs));
  }

  #inject(fault: TimedFault, chosen?: Process): void {
    const { world, database, processes } = this.#cluster;
    const target = chosen ?? world.random.pick([...processes, undefined]);
    if (target === undefined) return;
    const { host } = target;
    const ms = this.#duration();
    const signedMs = world.random.pick([ms, -ms]);
    const skewMs = host.clockMs - host.nowMs;
    const rate = world.random.pick([0.5, 0.99, 1.01, 2]);
    const injections: Record<TimedFault, [who: string, detail: string, act: () => unknown]> = {
      skew: [host.name, `${signedMs} ms`, () => host.setClock(signedMs)],
      drift: [host.name, `at ${rate} times the speed`, () => host.setClock(skewMs, rate)],
      freeze: [host.name, "of the wall clock", () => host.setClock(skewMs, 0)],
      "step back": [host.name, `${ms} ms`, () => host.setClock(skewMs - ms)],
      "step forward": [host.name, `${ms} ms`, () => host.setClock(skewMs + ms)],
      flap: [host.name, `by ${ms} ms`, () => this.#flap(host, ms)],
      "store clock": ["store", `${signedMs} ms off`, () => database.setClock(signedMs)],
      "monotonic stop": [host.name, `${ms} ms`, () => host.stopMonotonic(ms)],
      pause: [host.name, `${ms} ms`, () => host.pause(ms)],
      suspend: [host.name, `${ms} ms`, () => host.suspend(ms)],
      crash: [host.name, "", () => this.#cluster.crash(target)],
      partition: [host.name, `${ms} ms`, () => (host.cutOffUntilMs = world.nowMs + ms)],
      outage: ["store", `${ms} ms`, () => this.#takeDown(ms)],
      "stale list": ["store", `${ms} ms`, () => database.lag(ms, false)],
      "stale get": ["store", `${ms} ms`, () => database.lag(ms, true)],
      failover: ["store", "", () => this.#restoring || this.#failovers?.inject(world.random.pick([0, 0, ms]))],
      "no sync": ["store", `${ms} ms`, () => this.#stopSyncing(ms)],
      restart: ["store", `${ms} ms`, () => this.#restart(ms)],
      restore: ["store", "", () => this.#restore(ms)],
    };
    const [who, detail, act] = injections[fault];
    world.count(`fault ${fault}`);
    world.log?.(who, `FAULT ${fault} ${detail}`);
    act();
  }

  #faults(fault: CallFault, { verb }: Call): CallFaults {
    const { world } = this.#cluster;
    const ms = this.#duration();
    // A driver's own deadline ends most silences before the caller's does.
    const fails = world.random.chance(0.9);
    world.count(`fault ${fault}`);
    switch (fault) {
      case "lost request":
        return { lose: "request", fails };
      case "lost reply":
        return { lose: "reply", fails };
      case "late landing":
        return { delayMs: ms, fails: true };
      case "unsynced write":
        world.after(ms, () => this.#cluster.database.dropUnsynced());
        return { unsynced: true };
      case "resend":
        return { resendMs: world.random.pick([0, ms]) };
      case "slow call":
        this.#restoreMeanwhile(ms);
        return { delayMs: ms };
      case "slow reply":
        return { replyDelayMs: ms };
      case "pause in call":
        if (verb !== "swap") this.#restoreMeanwhile(ms);
        return { pauseMs: ms };
    }
  }

  /** Two time daemons that disagree: the clock shows the same stretch of time again and again. */
  #flap(host: Host, ms: number): void {
    const { world } = this.#cluster;
    for (let step = 1; step <= FLAPS; step++) {
      world.after(step * ms, () => this.active && host.setClock(host.clockMs - host.nowMs - ms));
    }
  }

  /** What a process has read is most dangerous when the store goes back to just that before it acts on it. */
  #restoreMeanwhile(pauseMs: number): void {
    const { world, database } = this.#cluster;
    if (this.#failovers !== undefined && world.random.chance(0.2)) {
      world.after(world.random.fraction() * pauseMs, () => this.#inject("failover"));
    }
    if (!this.faults.has("restore") || world.random.chance(0.5)) return;
    const index = this.#backups.push(database.snapshot()) - 1;
    world.after(world.random.fraction() * pauseMs, () => this.#restore(0, index));
  }

  /** A primary whose standby is cut off, and which then fails over to it. */
  #stopSyncing(ms: number): void {
    const { world, database } = this.#cluster;
    database.unsyncedUntilMs = Math.max(database.unsyncedUntilMs, world.nowMs + ms);
    world.after(ms, () => database.dropUnsynced());
  }

  /** It loses nothing, which no client can know. */
  #restart(ms: number): void {
    const { world, database } = this.#cluster;
    if (database.start !== undefined) database.start = world.nonce();
    this.#takeDown(ms);
  }

  #takeDown(ms: number): void {
    const { world, database } = this.#cluster;
    database.downUntilMs = Math.max(database.downUntilMs, world.nowMs + ms);
  }

  /** Keeps to the assumptions that docs/guarantees.md states for a fence, and grants it nothing more. */
  #restore(downMs: number, backup?: number): void {
    const { world, database } = this.#cluster;
    if (this.#restoring) return;
    this.#restoring = true;
    const latestClockMs = world.highestClockMs;
    world.after(downMs, () => {
      const index = backup ?? world.random.integer(0, this.#backups.length - 1);
      world.log?.("store", `is restored from backup ${index}, and fenced`);
      database.restore(this.#backups[index] as Snapshot);
      this.#fence(latestClockMs);
      database.downUntilMs = world.nowMs;
      this.#restoring = false;
    });
    database.downUntilMs = Number.POSITIVE_INFINITY;
  }

  /** The fence itself may be cut short after any write, and its lists may be of any age and leave out any key. */
  #fence(latestClockMs: number): void {
    const { world, database } = this.#cluster;
    let interrupted = false;
    const interrupt = () => {
      interrupted = world.random.chance(0.03);
      if (interrupted) throw new Error("The fence was interrupted.");
    };
    const store = {
      term: () => database.term(),
      checkReplicas() {},
      get: (key: string) => database.get(key),
      list: (prefix: string) =>
        [...world.random.pick([database.snapshot(), ...this.#backups])]
          .filter(([key]) => key.startsWith(prefix) && world.random.chance(0.7))
          .map(([key, value]) => ({ key, value })),
      swap(...call: Parameters<Database["swap"]>) {
        const landed = database.swap(...call);
        interrupt();
        return landed;
      },
    };
    do {
      try {
        interrupt();
        this.#settings.fence?.(store, latestClockMs);
      } catch (error) {
        if (!interrupted) world.fail("false-alarm", `the fence failed: ${error}`);
      }
    } while (interrupted);
  }
}
