import { setTimeout } from "node:timers/promises";
import type { Registry } from "prom-client";
import type { NodesReport } from "../admin/nodes.ts";
import { GraupelError } from "../core/errors.ts";
import { messageOf } from "../core/show.ts";
import type { Layout } from "../layout/layout.ts";
import type { Platform } from "../namespace/options.ts";
import type { GeneratorStatus } from "../snowflake/api.ts";
import type { SnowflakeGenerator } from "../snowflake/generator.ts";
import type { Store } from "../stores/contract.ts";
import type { Protocol } from "./api.ts";
import { Budget } from "./budget.ts";
import { type FleetReader, fleetReader } from "./fleet.ts";
import { Ids } from "./ids.ts";
import type { Metrics } from "./metrics.ts";
import { Scheduler } from "./scheduler.ts";
import { Sequences } from "./sequences.ts";
import type { ServerSettings } from "./settings.ts";
import { TokenCodec } from "./token-codec.ts";

const NODES_MAX_AGE_MS = 1000;
const POOL_MAX_AGE_MS = 60_000;
const SCRAPE_WAIT_MS = 1000;

/** What a server offers, whichever protocol asks. */
export class Service {
  readonly settings: ServerSettings;
  readonly metrics: Metrics;
  readonly budget: Budget = new Budget();
  readonly scheduler: Scheduler = new Scheduler();
  readonly codec: TokenCodec;
  readonly #sequences: Sequences;
  #generator: SnowflakeGenerator | undefined;
  /** Set once the generator and all sequences are open. */
  #ids: Ids | undefined;
  readonly #readFleet: FleetReader;
  /** Absent unless asked for, so that no message is built for nothing. */
  readonly logRequest: ((protocol: Protocol, message: string) => void) | undefined;
  /** Set once shutdown has begun. */
  draining = false;
  /** Under `--workers`. A balancer that has connections to that worker should send its requests elsewhere. */
  someWorkerHangs = false;

  constructor(settings: ServerSettings, metrics: Metrics, store: Store) {
    this.settings = settings;
    this.metrics = metrics;
    this.codec = new TokenCodec(settings.keys);
    this.#sequences = new Sequences(settings, store);
    this.#readFleet = fleetReader(store, settings.namespace);
    this.logRequest = settings.logRequests
      ? (protocol, message) => settings.emit({ type: "request", level: "info", message, protocol })
      : undefined;
  }

  /** @throws `SERVER_UNAVAILABLE` until it has started, as do `sequences` and `layout`. */
  get ids(): Ids {
    return this.#ids ?? notStarted();
  }

  get sequences(): Sequences {
    return this.#ids ? this.#sequences : notStarted();
  }

  get layout(): Layout {
    return this.#generator?.layout ?? notStarted();
  }

  /** Takes an open generator, and opens the sequences. If it throws, `close()` is still due. */
  async start(generator: SnowflakeGenerator, platform: Platform, signal: AbortSignal): Promise<void> {
    this.#generator = generator;
    await this.#sequences.open(platform, signal);
    this.#ids = new Ids(generator);
  }

  /** The generator's, once there is one. */
  status(): GeneratorStatus | undefined {
    return this.#generator?.status();
  }

  async close(): Promise<void> {
    await Promise.all([this.#sequences.close(), this.#generator?.close()]);
  }

  /** Mints an ID and throws it away, so that it fails exactly when a caller's request would. */
  async checkReady(): Promise<void> {
    if (this.draining) throw new GraupelError("SERVER_UNAVAILABLE", "This server is shutting down. Ask another.");
    if (this.someWorkerHangs) throw new GraupelError("SERVER_UNAVAILABLE", "A worker of this server does not answer.");
    await this.ids.next();
  }

  nodes(): Promise<NodesReport> {
    return this.#readFleet(NODES_MAX_AGE_MS);
  }

  /** The text of `/metrics`. */
  async scrape(): Promise<string> {
    return this.settings.scrapeWorkers?.() ?? (await this.ownMetrics()).metrics();
  }

  async ownMetrics(): Promise<Registry> {
    // A scrape matters most while the store is down, so it goes on without the pool.
    const wait = setTimeout(SCRAPE_WAIT_MS, undefined, { ref: false });
    const [ready, report] = await Promise.all([
      this.checkReady().then(
        () => true,
        () => false,
      ),
      Promise.race([
        this.#readFleet(Math.min(POOL_MAX_AGE_MS, performance.now() - this.metrics.lastLossMs)).catch(() => undefined),
        wait,
      ]),
    ]);
    return this.metrics.collect({
      ready,
      generator: this.#generator && { ...this.#generator.status(), layout: this.layout },
      idsByFormat: this.#ids?.made ?? new Map(),
      sequences: this.#sequences.statuses(),
      fleet: report,
    });
  }

  /** Counts a failed request, and returns what its caller may be told. A fault of ours is told to the log alone. */
  failure(protocol: Protocol, thrown: unknown): GraupelError {
    const error = thrown instanceof GraupelError ? thrown : this.#internal(thrown);
    this.metrics.failed(protocol, error.code);
    return error;
  }

  #internal(thrown: unknown): GraupelError {
    const error = new GraupelError("INTERNAL", (thrown as Error | undefined)?.stack ?? messageOf(thrown)).toJSON();
    this.settings.emit({ type: "internal-error", level: "alarm", message: messageOf(thrown), error });
    return new GraupelError("INTERNAL", "The server failed. Its log has the cause.");
  }
}

function notStarted(): never {
  throw new GraupelError(
    "SERVER_UNAVAILABLE",
    "This server is starting, and waits for its store or a node. Ask another.",
  );
}
