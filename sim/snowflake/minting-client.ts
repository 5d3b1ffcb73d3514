import { defineLayout } from "../../src/layout/layout.ts";
import type { IdGenerator } from "../../src/snowflake/api.ts";
import type { GeneratorEvent } from "../../src/snowflake/monitor.ts";
import { openGeneratorOn } from "../../src/snowflake/open.ts";
import { Client, type Scenario } from "../client.ts";
import { STORE_URL } from "../cluster.ts";
import { NAMESPACE } from "../database.ts";
import type { Checker, HighestIds } from "./checker.ts";
import type { ProcessConfig, SeedConfig } from "./config.ts";

const CALLS = ["next", "next", "try", "status", "string", "number", "many", "fill", "async", "many async"] as const;
const MAX_BATCH = 10;
const SHORT_LAG_MS = 2000;
const SHORT_REACH_MS = 1000;

/** An application that mints Snowflake IDs in every way there is. */
export class MintingClient extends Client<IdGenerator> {
  readonly config: ProcessConfig;
  /** The node that it believes it can renew, and since when. */
  holds: { readonly node: number; readonly sinceMs: number } | undefined;
  mintedAtMs = 0;
  #lastNode: number | undefined;
  readonly #mintedOnNodeAtMs = new Map<number, number>();
  /** Whether it has minted after a claim or a renewal that came after the faults ended. */
  recovered = false;
  readonly #seedConfig: SeedConfig;
  readonly #checker: Checker;
  #falls = 0;
  #events = 0;

  constructor(scenario: Scenario, seedConfig: SeedConfig, config: ProcessConfig, checker: Checker) {
    super(scenario, seedConfig.churn);
    this.config = config;
    this.#seedConfig = seedConfig;
    this.#checker = checker;
  }

  /** Without a lease, it may take its short grants on several nodes in turn. */
  mintsOn(node: number): boolean {
    if (this.holds !== undefined) return this.holds.node === node;
    const sinceMs = this.scenario.cluster.world.nowMs - (this.#mintedOnNodeAtMs.get(node) ?? -Infinity);
    return node === this.#lastNode || sinceMs <= SHORT_REACH_MS;
  }

  protected open(signal: AbortSignal | undefined): Promise<IdGenerator> {
    this.scenario.cluster.world.log?.(this.host.name, `opens with ${JSON.stringify(this.config.options)}`, "options");
    return openGeneratorOn(this.process.platform, {
      ...this.config.options,
      store: STORE_URL,
      namespace: NAMESPACE,
      layout: this.#seedConfig.create ? defineLayout(this.#seedConfig.layout) : undefined,
      signal,
      onEvent: (event) => this.#onEvent(event),
    });
  }

  protected takeTurn(ids: IdGenerator): void {
    const { cluster, injector } = this.scenario;
    const { random } = cluster.world;
    const usual = this.config.options.onDemand ? "async" : "next";
    for (let left = injector.active ? random.pick([1, 1, 1, 3]) : 1; left > 0; left--) {
      this.#mint(ids, injector.active ? random.pick(CALLS) : usual, random.integer(0, MAX_BATCH));
    }
  }

  protected expects(code: string): boolean {
    const {
      injector,
      cluster: { database },
    } = this.scenario;
    switch (code) {
      case "CLOCK_ROLLBACK":
        return this.host.steppedBackMs > this.config.options.maxRollbackMs;
      case "CLOCK_SKEW":
        return injector.affectsClocks;
      case "TIME_OUT_OF_RANGE":
        return this.#seedConfig.edge !== undefined;
      case "STORE_UNAVAILABLE":
        return this.#mayFail;
      case "INVALID_NODE": {
        const leasable = this.config.nodes.filter((node) => node < this.#seedConfig.nodes - this.#seedConfig.spare);
        return leasable.length > 0 && leasable.every((node) => this.#checker.reservedNodes.has(node));
      }
      case "NOT_INITIALIZED":
      case "STORE_DAMAGED":
        // A stale `get` can hide a namespace that has just been created, and an unacknowledged one can vanish.
        return this.#seedConfig.create && (database.brokeContract || database.readWhatVanished);
      default:
        return code === "GRANT_EXPIRED" || code === "NODES_EXHAUSTED" || code === "SEQUENCE_EXHAUSTED";
    }
  }

  /** Whether a write may fail. Operators that keep changing `meta` can outrun one. */
  get #mayFail(): boolean {
    return this.scenario.injector.faults.size > 0 || this.#checker.reservedNodes.size > 0;
  }

  #mint(ids: IdGenerator, kind: (typeof CALLS)[number], count: number): void {
    const [highest, wasClosed] = [this.#checker.highestIdsOf(this.host), this.closed];
    const falls = this.#falls;
    const before = () => (this.#falls === falls ? highest : "fell");
    const one = (id: bigint) => this.#received([id], 1, before(), wasClosed);
    const many = (batch: bigint[]) => this.#received(batch, count, before(), wasClosed);
    const atOnce = (id: bigint | undefined) => {
      if (id === undefined) return;
      this.#checkLag(id);
      one(id);
    };
    try {
      if (kind === "async") this.call((signal) => ids.nextAsync(signal && { signal }), one);
      else if (kind === "many async") this.call((signal) => ids.nextManyAsync(count, { signal }), many);
      else if (kind === "many") many(ids.nextMany(count));
      else if (kind === "fill") many([...ids.fill(new BigInt64Array(count))]);
      else if (kind === "try") atOnce(ids.tryNext());
      else if (kind === "string") atOnce(BigInt(ids.nextString()));
      else if (kind === "number" && ids.layout.bits <= 53) atOnce(BigInt(ids.nextNumber()));
      else if (kind === "status") this.#checkReady(ids, atOnce);
      else atOnce(ids.next());
    } catch (error) {
      this.refused(error);
    }
  }

  /** Only where nothing can come between the two calls: an embedded store, a coarse clock or a listener could. */
  #checkReady(ids: IdGenerator, use: (id: bigint) => void): void {
    const { world, embedded } = this.scenario.cluster;
    const events = this.#events;
    const { ready, reason } = ids.status();
    const compare = (outcome: string | undefined) => {
      if (embedded || this.config.options.coarseClock || this.#events !== events || outcome === reason) return;
      // On demand, the call starts a new fetch, and so no longer reports why the last one failed.
      const fetchFailed = reason === "TIME_OUT_OF_RANGE" || reason === "INVALID_NODE";
      if (this.config.options.onDemand && fetchFailed && outcome === "GRANT_EXPIRED") return;
      // While it sleeps through a full tick, the clock moves on.
      if (ready && this.host.nowMs > world.nowMs) return;
      world.fail("value", `${this.host.name} showed ${reason ?? "ready"}, and then next() gave ${outcome ?? "an ID"}`);
    };
    try {
      use(ids.next());
      compare(undefined);
    } catch (error) {
      compare((error as { code: string }).code);
      throw error;
    }
  }

  #checkLag(id: bigint): void {
    const { maxLagMs, coarseClock } = this.config.options;
    const { epoch, tickMs } = this.#seedConfig.layout;
    const { tick, node } = this.#checker.decode(id);
    const allowedMs = maxLagMs ?? (this.#checker.isShort(this.host, node, tick) ? SHORT_LAG_MS : 0);
    const lagMs = this.host.lastReadingMs - (epoch + tick * tickMs);
    if (coarseClock || lagMs <= Math.max(allowedMs, tickMs - 1) + this.#mayBeAheadMs()) return;
    this.scenario.cluster.world.fail("order", `${this.host.name} minted ${lagMs} ms behind its clock, past maxLagMs`);
  }

  /** IDs get the store's time on a host that seems too far ahead of it for the shortest grant that it may have. */
  #mayBeAheadMs(): number {
    const { database, embedded } = this.scenario.cluster;
    const { mostAheadMs, slowestAnswerMs, monotonicLostMs } = this.host;
    const aheadMs = mostAheadMs + database.mostBehindMs + slowestAnswerMs + monotonicLostMs + 2;
    return embedded || aheadMs <= Math.min(this.#seedConfig.maxReserveMs / 8, SHORT_REACH_MS / 2) ? 0 : aheadMs;
  }

  #received(batch: bigint[], count: number, highest: HighestIds | "fell", wasClosed: boolean): void {
    const { host, config } = this;
    const { cluster, injector } = this.scenario;
    const { world } = cluster;
    this.#checker.minted(host, batch, highest, config.options.maxRollbackMs);
    if (wasClosed) world.fail("grant", `${host.name} minted after close()`);
    if (batch.length !== count) world.fail("value", `${host.name} asked for ${count} IDs and got ${batch.length}`);
    const [first] = batch;
    if (first === undefined) return;
    const { node } = this.#checker.decode(first);
    if (!config.nodes.includes(node))
      world.fail("value", `${host.name} minted on node ${node}, which it may not lease`);
    this.mintedAtMs = world.nowMs;
    this.#lastNode = node;
    this.#mintedOnNodeAtMs.set(node, world.nowMs);
    // On demand, it has no reason to ask the store while its grant lasts.
    this.recovered =
      (config.options.onDemand ? world.nowMs : (this.#checker.acknowledgedAtMs.get(host) ?? 0)) >= injector.endMs;
  }

  #onEvent(event: GeneratorEvent): void {
    const { cluster, injector } = this.scenario;
    const { world } = cluster;
    world.count(`event ${event.type}`);
    world.log?.(
      this.host.name,
      `${event.type}: ${event.message}`,
      "node" in event ? `${NAMESPACE}/node/${event.node}` : "events",
    );
    if (event.type === "claimed") this.holds = { node: event.node, sinceMs: world.nowMs };
    if (event.type === "lost" || event.type === "ids-fell") this.holds = undefined;
    if (event.type === "ids-fell") {
      this.#falls++;
      this.#checker.idsFell(this.host);
    }
    this.#events++;
    if (!this.#isTrue(event)) world.fail("false-alarm", `${this.host.name} reported without cause: ${event.message}`);

    // A listener runs in the middle of the library's own work, and may do anything.
    if (this.handle === undefined || !injector.active || !world.random.chance(0.1)) return;
    if (world.random.chance(0.2)) this.close();
    else this.#mint(this.handle, world.random.pick(CALLS), 2);
  }

  #isTrue(event: GeneratorEvent): boolean {
    const { cluster, injector } = this.scenario;
    switch (event.type) {
      case "store-forgot":
        // Nobody can tell another's claim that was never acknowledged from one that was. Without a guard, those land.
        if (event.grantDropped && cluster.database.unguarded && cluster.database.lossyFailovers > 0) return true;
        return cluster.database.brokeContract || (event.grantDropped && cluster.database.revivedAWrite);
      case "clock-skew":
        return injector.affectsClocks;
      case "clock-stepped-back":
        return this.host.steppedBackMs >= event.byMs;
      case "ids-fell":
        return (
          this.host.steppedBackMs >
          this.config.options.maxRollbackMs + (this.config.options.maxRollbackWaitMs ?? Infinity)
        );
      case "lagging":
        return (this.config.options.maxLagMs ?? 0) > 0;
      case "record-unreadable":
        return false;
      case "layout-ending":
        return this.#seedConfig.edge === "ends";
      case "takeover":
        // A namespace whose creation was read and then vanished is followed by one of another origin.
        if (this.#seedConfig.create && cluster.database.readWhatVanished) return true;
        return cluster.database.replicated || cluster.database.lossyFailovers > 0 || cluster.database.brokeContract;
      case "lost":
        if (this.#checker.reservedNodes.has(event.node)) return true;
        // A lease that runs out before a start wait ends is not renewed.
        if (cluster.database.lossyFailovers > 0 || injector.faults.has("restart")) return true;
        if (this.#checker.lastWriters.get(event.node) === this.host) return cluster.database.brokeContract;
        return injector.faults.size > 0;
      case "renewal-failed":
        if (event.error.code === "INVALID_NODE") return this.expects(event.error.code);
        // Short grants are there for whoever comes first.
        if (event.error.code === "NODES_EXHAUSTED" && this.holds === undefined) return true;
        return this.#mayFail || (event.error.code === "TIME_OUT_OF_RANGE" && this.#seedConfig.edge !== undefined);
      case "close-failed":
        return this.#mayFail;
      default:
        return true;
    }
  }
}
