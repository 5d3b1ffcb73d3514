import type { Backfill } from "../../src/backfill/api.ts";
import { openBackfillOn } from "../../src/backfill/open.ts";
import { Client, type Scenario } from "../client.ts";
import { STORE_URL } from "../cluster.ts";
import { NAMESPACE } from "../database.ts";
import { Random } from "../random.ts";
import type { Checker } from "../snowflake/checker.ts";
import type { SeedConfig } from "../snowflake/config.ts";

/** A table to backfill. Whoever runs it asks for the same ticks in the same order. */
export interface Job {
  readonly name: string;
  readonly firstTick: number;
  readonly ticks: number;
  readonly seed: number;
  /** How many runs that were no replay have opened. */
  firstRuns: number;
  /** By node, the ID that each row was given. A job has a second node only after the store forgot its first. */
  readonly rows: Map<number, bigint[]>;
}

const KEY = `${NAMESPACE}/backfill`;

/** Runs one job, as a first run or as a replay, and holds each ID against a plain count of each tick. */
export class BackfillingClient extends Client<Backfill> {
  readonly #layout: SeedConfig["layout"];
  readonly #checker: Checker;
  readonly #job: Job;
  readonly #replay: boolean;
  readonly #ticksAsked: Random;
  readonly #used = new Map<number, number>();
  #row = 0;

  constructor(scenario: Scenario, layout: SeedConfig["layout"], checker: Checker, job: Job, replay: boolean) {
    super(scenario, 0.3);
    this.#layout = layout;
    this.#checker = checker;
    this.#job = job;
    this.#replay = replay;
    this.#ticksAsked = new Random(job.seed);
  }

  protected async open(signal: AbortSignal | undefined): Promise<Backfill> {
    const { world, database } = this.scenario.cluster;
    const job = this.#job;
    const backfill = await openBackfillOn(this.process.platform, {
      store: STORE_URL,
      namespace: NAMESPACE,
      name: job.name,
      from: this.#timeOf(job.firstTick),
      to: this.#timeOf(job.firstTick + job.ticks),
      replay: this.#replay,
      onEvent: ({ type }) => world.count(`event ${type}`),
      timeoutMs: world.random.pick([0, 1000]),
      signal,
    });
    if (!this.#replay && ++job.firstRuns > 1 && !database.brokeContract && database.losses === 0) {
      world.fail("grant", `${this.host.name} opened "${job.name}", whose name was used`, KEY);
    }
    if (database.isUnsynced(KEY, `"${job.name}"`)) {
      world.fail("grant", `${this.host.name} opened "${job.name}", whose entry can still vanish`, KEY);
    }
    return backfill;
  }

  protected takeTurn(backfill: Backfill): void {
    for (let left = 4; left > 0; left--) this.#fillRow(backfill);
  }

  protected expects(code: string): boolean {
    const { injector, cluster } = this.scenario;
    if (code === "STORE_FORGOT") return cluster.database.brokeContract || cluster.database.lossyFailovers > 0;
    if (code === "CLOCK_SKEW") return injector.affectsClocks;
    if (code === "STORE_UNAVAILABLE") return injector.faults.size > 0;
    return code === "BACKFILL_UNAVAILABLE" || code === (this.#replay ? "NOT_FOUND" : "BACKFILL_NAME_USED");
  }

  #fillRow(backfill: Backfill): void {
    const { world } = this.scenario.cluster;
    const { name } = this.host;
    const { firstTick, ticks, rows } = this.#job;
    const asked = firstTick + this.#ticksAsked.integer(0, ticks - 1);
    let due = asked;
    while (this.#used.get(due) === 2 ** (this.#layout.fields.sequence as number)) due++;
    let id: bigint;
    try {
      id = backfill.at(this.#timeOf(asked));
    } catch (error) {
      const spiltOut = due === firstTick + ticks && (error as { code: string }).code === "TIME_OUT_OF_RANGE";
      if (spiltOut) world.count("spills past the interval");
      else this.refused(error);
      return;
    }

    const { tick, node } = this.#checker.decode(id);
    world.log?.(name, `backfills ${id}: node ${node}, tick ${tick}`, KEY);
    if (tick !== due || tick >= firstTick + ticks) world.fail("value", `${name} got tick ${tick} for ${asked}`, KEY);
    this.#used.set(tick, (this.#used.get(tick) ?? 0) + 1);

    const given = rows.get(node) ?? [];
    rows.set(node, given);
    const before = given[this.#row];
    if (before === undefined) this.#checker.issued(name, id, KEY);
    else if (before === id) world.count("replayed ids");
    else world.fail("value", `${name} replayed ${before} as ${id}`, KEY);
    given[this.#row++] = id;
  }

  #timeOf(tick: number): number {
    return this.#layout.epoch + tick * this.#layout.tickMs;
  }
}
