// A fleet on the default layout and the default options, through ordinary days: deploys, crashes and a short outage.
import type { IdGenerator } from "../src/snowflake/api.ts";
import { openGeneratorOn } from "../src/snowflake/open.ts";
import { Cluster, type Process, STORE_URL } from "./cluster.ts";
import { NAMESPACE } from "./database.ts";
import { init } from "./operator.ts";
import { Checker } from "./snowflake/checker.ts";
import { START_MS, type Violation, World } from "./world.ts";

const LAYOUT = { epoch: Date.UTC(2020, 0), fields: { time: 41, node: 10, sequence: 12 } };
const LEASABLE_NODES = 1008;
const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
const DEPLOY_EVERY_HOURS = 6;
/** How many new processes a deploy starts before their predecessors have closed. */
const SURGE = 5;
const START_UP_MS = 3000;
/** Each process crashes about once in this time, and is restarted. */
const CRASH_EVERY_MS = 48 * HOUR_MS;
const OUTAGE_MS = 2 * MINUTE_MS;
/** Calls sample whether a process can mint. Their rate has no bearing on the store. */
const CALL_EVERY_MS = 2 * MINUTE_MS;
const MAX_CLOCK_SKEW_MS = 50;

export interface FleetReport {
  readonly figures: Readonly<Record<string, number>>;
  readonly violation: Violation | undefined;
}

interface Member {
  readonly process: Process;
  readonly ids: IdGenerator;
}

class Fleet {
  readonly cluster: Cluster;
  longestOpenMs = 0;
  readonly #world: World;
  readonly #checker: Checker;
  readonly #members: (Member | undefined)[];

  constructor(world: World, size: number) {
    this.#world = world;
    this.cluster = new Cluster(world);
    this.#checker = new Checker(world, NAMESPACE, LAYOUT.fields);
    this.cluster.observer = this.#checker;
    this.#members = Array(size).fill(undefined);
    init(this.cluster, LAYOUT);
  }

  /** Replaces every process, `SURGE` at a time. The first deploy starts the fleet. */
  deploy(): void {
    const slots = this.#members.keys();
    const replaceInTurn = async () => {
      for (const slot of slots) await this.#replace(slot);
    };
    for (let lane = 0; lane < SURGE; lane++) void replaceInTurn();
  }

  crashOne(): void {
    const slot = this.#world.random.integer(0, this.#members.length - 1);
    const member = this.#members[slot];
    if (member === undefined) return;
    this.#world.count("crashes");
    this.cluster.crash(member.process);
    this.#members[slot] = undefined;
    void this.#replace(slot);
  }

  /** Nodes whose frontier has not passed. */
  nodesInUse(): number {
    const nowTick = this.#world.nowMs - LAYOUT.epoch;
    const records = this.cluster.database.list(`${NAMESPACE}/node/`);
    return records.filter(({ value }) => JSON.parse(value).frontier >= nowTick).length;
  }

  async #replace(slot: number): Promise<void> {
    let member: Member | undefined;
    while (member === undefined) member = await this.#start();
    const old = this.#members[slot];
    this.#members[slot] = member;
    this.#serve(slot, member);
    if (old === undefined) return;
    await old.ids.close();
    this.cluster.exit(old.process);
  }

  async #start(): Promise<Member | undefined> {
    const world = this.#world;
    const process = this.cluster.spawn();
    process.host.setClock(world.random.integer(-MAX_CLOCK_SKEW_MS, MAX_CLOCK_SKEW_MS));
    await process.host.sleep(START_UP_MS * (0.5 + world.random.fraction()));
    const startMs = world.nowMs;
    world.count("starts");
    try {
      const ids = await openGeneratorOn(process.platform, {
        store: STORE_URL,
        namespace: NAMESPACE,
        onEvent: ({ level, message }) => level === "alarm" && world.fail("false-alarm", message),
      });
      this.longestOpenMs = Math.max(this.longestOpenMs, world.nowMs - startMs);
      return { process, ids };
    } catch {
      world.count("failed starts");
      this.cluster.crash(process);
      return undefined;
    }
  }

  #serve(slot: number, member: Member): void {
    const { host } = member.process;
    host.after(2 * CALL_EVERY_MS * this.#world.random.fraction(), () => {
      if (this.#members[slot] !== member) return;
      this.#world.count("calls");
      try {
        this.#checker.minted(host, [member.ids.next()]);
      } catch {
        this.#world.count("refusals");
      }
      this.#serve(slot, member);
    });
  }
}

export async function runFleet(seed: number, size: number, hours: number): Promise<FleetReport> {
  const world = new World(seed);
  const fleet = new Fleet(world, size);
  const counted = (what: string) => world.counts.get(what) ?? 0;
  const storeCalls = () =>
    ["get", "list", "swap", "now", "term"].reduce((sum, verb) => sum + counted(`store ${verb}`), 0);
  const lengthMs = hours * HOUR_MS;

  for (let hour = 0; hour < hours; hour += DEPLOY_EVERY_HOURS) world.after(hour * HOUR_MS, () => fleet.deploy());
  for (let left = Math.round((size * lengthMs) / CRASH_EVERY_MS); left > 0; left--) {
    world.after(world.random.fraction() * lengthMs, () => fleet.crashOne());
  }
  world.after(0.6 * lengthMs, () => {
    fleet.cluster.database.downUntilMs = world.nowMs + OUTAGE_MS;
  });

  let [peakCalls, peakNodes, nodeMinutes] = [0, 0, 0];
  while (world.nowMs < START_MS + lengthMs && world.violation === undefined) {
    const before = storeCalls();
    await world.run(MINUTE_MS);
    const nodes = fleet.nodesInUse();
    peakCalls = Math.max(peakCalls, storeCalls() - before);
    peakNodes = Math.max(peakNodes, nodes);
    nodeMinutes += nodes;
  }

  const figures = {
    processes: size,
    "simulated hours": hours,
    crashes: counted("crashes"),
    starts: counted("starts"),
    "starts that failed": counted("failed starts"),
    "longest opening, ms": Math.round(fleet.longestOpenMs),
    "store calls a second, mean": Math.round(storeCalls() / (lengthMs / 10_000)) / 10,
    "store calls a second, busiest minute": Math.round(peakCalls / 60),
    "store lists": counted("store list"),
    [`nodes in use of ${LEASABLE_NODES}, mean`]: Math.round(nodeMinutes / (lengthMs / MINUTE_MS)),
    [`nodes in use of ${LEASABLE_NODES}, peak`]: peakNodes,
    calls: counted("calls"),
    "calls refused": counted("refusals"),
    "calls refused, per million": Math.round((1e6 * counted("refusals")) / counted("calls")),
  };
  return { figures, violation: world.violation };
}
