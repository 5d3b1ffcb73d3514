// What /metrics shows. Every label takes its values from a fixed set, and none from a caller's text.
import { Counter, Gauge, type Metric, Registry } from "prom-client";
import type { NodesReport } from "../admin/nodes.ts";
import type { ErrorCode } from "../core/errors.ts";
import { VERSION } from "../core/version.ts";
import {
  GENERATOR_FIGURES,
  IDS,
  isCounter,
  LAYOUT_FIGURES,
  READY,
  SEQUENCE_FIGURES,
} from "../integrations/metrics/figures.ts";
import type { Layout } from "../layout/layout.ts";
import type { SequenceStatus } from "../sequence/api.ts";
import type { GeneratorStatus } from "../snowflake/api.ts";
import type { Protocol, ServerEvent } from "./api.ts";
import { Latency } from "./latency.ts";

/** What is read at each scrape. */
export interface Readings {
  /** Absent while the server is starting. */
  readonly generator: (GeneratorStatus & { readonly layout: Layout }) | undefined;
  readonly ready: boolean;
  readonly idsByFormat: ReadonlyMap<string, number>;
  readonly sequences: readonly SequenceStatus[];
  /** Absent while the store cannot be listed. */
  readonly fleet: NodesReport | undefined;
}

/** Plain numbers, since the hot paths touch them. */
export type PerProtocol = Record<Protocol, number>;

export class Metrics {
  readonly requests: PerProtocol = { http: 0, resp: 0 };
  readonly connections: PerProtocol = { http: 0, resp: 0 };
  readonly refusedConnections: PerProtocol = { http: 0, resp: 0 };
  /** A reading of `performance.now()`. What was read of the namespace before it is out of date. */
  lastLossMs: number = Number.NEGATIVE_INFINITY;
  /** Its own, so that a host program's metrics and a second server's stay apart. */
  readonly #registry = new Registry();
  readonly #errors = new Counter({
    name: "graupel_errors_total",
    help: "Requests that were refused or failed.",
    labelNames: ["protocol", "code"],
    registers: [this.#registry],
  });
  readonly #events = eventCounter(this.#registry);
  readonly #latency = new Latency();

  constructor() {
    this.#registry.registerMetric(this.#latency as unknown as Metric);
  }

  /** `startMs` is a reading of `performance.now()`. */
  answered(protocol: Protocol, startMs: number): void {
    this.#latency.observe(protocol, performance.now() - startMs);
  }

  failed(protocol: Protocol, code: ErrorCode): void {
    this.#errors.inc({ protocol, code });
  }

  logged({ type, level }: ServerEvent): void {
    if (type === "takeover" || type === "store-forgot") this.lastLossMs = performance.now();
    this.#events.inc({ level });
  }

  /** In Prometheus's text format. */
  render({ generator, ready, idsByFormat, sequences, fleet }: Readings): Promise<string> {
    const scrape = Registry.merge([this.#registry]);
    const show = showIn(scrape);
    const ids: [string, number][] = [["snowflake", generator?.minted ?? 0], ...idsByFormat];

    show("graupel_build_info", "The version that is running.", [[VERSION, 1]], "version");
    show(READY.name, "1 while /readyz passes.", Number(ready));
    show(IDS.name, "IDs minted, one for each readiness check included.", ids, "format");
    const statuses = sequences.map((status) => withStoredHalt(status, fleet));
    for (const { name, help, read } of SEQUENCE_FIGURES) {
      const values = statuses.map((status): [string, number] => [status.name, read(status)]);
      show(name, help, values, "sequence");
    }
    if (generator !== undefined) {
      for (const { name, help, read } of GENERATOR_FIGURES) show(name, help, read(generator));
      for (const { name, help, read } of LAYOUT_FIGURES) show(name, help, read(generator.layout));
    }
    if (fleet !== undefined) {
      const { pool, term, floor, spareFloor } = fleet;
      const seconds = (time: string | null) => (time === null ? 0 : Date.parse(time) / 1000);
      const bars = Object.entries({ ordinary: seconds(floor), spare: seconds(spareFloor) });
      show(
        "graupel_term",
        "The store's term: one more for each failover and takeover, or 0 if it has none.",
        term?.number ?? 0,
      );
      show("graupel_barred_until_timestamp_seconds", "Until when no new grant may start.", bars, "nodes");
      show("graupel_pool_nodes", "The namespace's nodes that may be leased.", pool.total);
      show("graupel_pool_free_nodes", "Those that could be claimed, as of the last minute.", pool.free);
      show("graupel_pool_held_nodes", "Those that are leased, as of the last minute.", pool.held);
      show("graupel_pool_expired_nodes", "Those whose lease ran out unclosed, as of the last minute.", pool.expired);
    }

    show("graupel_requests_total", "HTTP requests and Redis commands.", Object.entries(this.requests), "protocol");
    show("graupel_connections", "Open connections.", Object.entries(this.connections), "protocol");
    const refused = Object.entries(this.refusedConnections);
    show("graupel_connections_refused_total", "Connections past the limit.", refused, "protocol");
    showProcess(show);
    return scrape.metrics();
  }
}

/** A sequence hears of a halt, and of its end, only when it next needs the store. That may be long after. */
function withStoredHalt(status: SequenceStatus, fleet: NodesReport | undefined): SequenceStatus {
  const stored = fleet?.sequences.find(({ name }) => name === status.name);
  return stored === undefined ? status : { ...status, halted: stored.awaitsResume || stored.halted !== null };
}

/** Adds a counter or a gauge, as its name says, with one value or with one for each value of `label`. */
type Show = (name: string, help: string, value: number | Iterable<[string, number]>, label?: string) => void;

export function showIn(registry: Registry): Show {
  return (name, help, value, label = "") => {
    const definition = { name, help, labelNames: label ? [label] : [], registers: [registry] };
    const metric = isCounter(name) ? new Counter(definition) : new Gauge(definition);
    if (typeof value === "number") metric.inc(value);
    else for (const [key, each] of value) metric.inc({ [label]: key }, each);
  };
}

export function showProcess(show: Show): void {
  const { user, system } = process.cpuUsage();
  show("process_cpu_seconds_total", "User and system CPU time.", (user + system) / 1e6);
  show("process_resident_memory_bytes", "Resident memory.", process.memoryUsage.rss());
}

export function eventCounter(registry: Registry): Counter<"level"> {
  const events = new Counter({
    name: "graupel_events_total",
    help: "Events that were logged. One of level alarm needs a person.",
    labelNames: ["level"],
    registers: [registry],
  });
  // A series that starts at 1 shows no increase, and the first alarm would go unseen.
  for (const level of ["info", "warn", "alarm"]) events.inc({ level }, 0);
  return events;
}
