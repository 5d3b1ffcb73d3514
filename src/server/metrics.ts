// What /metrics shows. Every label takes its values from a fixed set, and none from a caller's text.
import { Counter, Gauge, Histogram, Registry } from "prom-client";
import type { NodesReport } from "../admin/nodes.ts";
import type { ErrorCode } from "../core/errors.ts";
import { VERSION } from "../core/version.ts";
import {
  type Description,
  described,
  GENERATOR_FIGURES,
  IDS,
  isCounter,
  LAYOUT_FIGURES,
  labelled,
  READY,
  type Sample,
  SEQUENCE_FIGURES,
} from "../integrations/metrics/figures.ts";
import type { Layout } from "../layout/layout.ts";
import type { SequenceStatus } from "../sequence/api.ts";
import type { GeneratorStatus } from "../snowflake/api.ts";
import type { Protocol, ServerEvent } from "./api.ts";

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

export const EVENTS = "graupel_events_total";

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
  readonly #latency = new Histogram({
    name: "graupel_request_duration_seconds",
    help: "From reading a request to writing its reply. Redis commands that are answered together count once.",
    labelNames: ["protocol"],
    buckets: [1e-5, 3e-5, 1e-4, 3e-4, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 5],
    registers: [this.#registry],
  });

  constructor() {
    for (const protocol of Object.keys(this.requests)) this.#latency.zero({ protocol });
  }

  /** `startMs` is a reading of `performance.now()`. */
  answered(protocol: Protocol, startMs: number): void {
    this.#latency.observe({ protocol }, (performance.now() - startMs) / 1000);
  }

  failed(protocol: Protocol, code: ErrorCode): void {
    this.#errors.inc({ protocol, code });
  }

  logged({ type, level }: ServerEvent): void {
    if (type === "takeover" || type === "store-forgot") this.lastLossMs = performance.now();
    this.#events.inc({ level });
  }

  /** A registry for one scrape. */
  collect({ generator, ready, idsByFormat, sequences, fleet }: Readings): Registry {
    const scrape = Registry.merge([this.#registry]);
    const show = showIn(scrape);
    const ids: [string, number][] = [["snowflake", generator?.minted ?? 0], ...idsByFormat];

    show(described("build_info", "The version that is running.", "max"), byLabel("version", [[VERSION, 1]]));
    show({ ...READY, help: "1 while /readyz passes." }, Number(ready));
    show({ ...IDS, help: "IDs minted, one for each readiness check included." }, byLabel("format", ids));
    const statuses = sequences.map((status) => withStoredHalt(status, fleet));
    for (const figure of SEQUENCE_FIGURES) {
      const samples = statuses.flatMap((status) => labelled({ sequence: status.name }, figure.read(status)));
      show(figure, samples);
    }
    if (generator !== undefined) {
      for (const figure of GENERATOR_FIGURES) show(figure, figure.read(generator));
      for (const figure of LAYOUT_FIGURES) show(figure, figure.read(generator.layout));
    }
    if (fleet !== undefined) showFleet(show, fleet);

    const showByProtocol = (name: string, help: string, counts: PerProtocol) =>
      show(described(name, help), byLabel("protocol", Object.entries(counts)));
    showByProtocol("requests_total", "HTTP requests and Redis commands.", this.requests);
    showByProtocol("connections", "Open connections.", this.connections);
    showByProtocol("connections_refused_total", "Connections past the limit.", this.refusedConnections);
    showProcess(show);
    return scrape;
  }
}

function showFleet(show: Show, { pool, term, floor, spareFloor }: NodesReport): void {
  const seconds = (time: string | null) => (time === null ? 0 : Date.parse(time) / 1000);
  const bars = Object.entries({ ordinary: seconds(floor), spare: seconds(spareFloor) });
  const termHelp = "The store's term: one more for each failover and takeover, or 0 if it has none.";
  show(described("term", termHelp, "max"), term?.number ?? 0);
  show(
    described("barred_until_timestamp_seconds", "Until when no new grant may start.", "max"),
    byLabel("nodes", bars),
  );
  show(described("pool_nodes", "The namespace's nodes that may be leased.", "max"), pool.total);
  show(described("pool_free_nodes", "Those that could be claimed, as of the last minute.", "min"), pool.free);
  show(described("pool_held_nodes", "Those that are leased, as of the last minute.", "max"), pool.held);
  show(described("pool_expired_nodes", "Those whose lease ran out, as of the last minute.", "max"), pool.expired);
}

/** A sequence hears of a halt, and of its end, only when it next needs the store. That may be long after. */
function withStoredHalt(status: SequenceStatus, fleet: NodesReport | undefined): SequenceStatus {
  const stored = fleet?.sequences.find(({ name }) => name === status.name);
  return stored === undefined ? status : { ...status, halted: stored.awaitsResume || stored.halted !== null };
}

/** Adds a counter or a gauge, as its name says. All its samples have the same labels. */
type Show = (metric: Description, value: number | readonly Sample[]) => void;

export function showIn(registry: Registry): Show {
  return ({ name, help, aggregator }, given) => {
    const samples = typeof given === "number" ? [{ labels: {}, value: given }] : given;
    // Without a label, prom-client would show one sample of 0 where there is none.
    const labelNames = samples[0] ? Object.keys(samples[0].labels) : ["none"];
    const definition = { name, help, aggregator, labelNames, registers: [registry] };
    const metric = isCounter(name) ? new Counter(definition) : new Gauge(definition);
    for (const { labels, value } of samples) metric.inc(labels, value);
  };
}

function byLabel(label: string, values: readonly (readonly [string, number])[]): Sample[] {
  return values.map(([key, value]) => ({ labels: { [label]: key }, value }));
}

export function showProcess(show: Show): void {
  const { user, system } = process.cpuUsage();
  show(
    { name: "process_cpu_seconds_total", help: "User and system CPU time.", aggregator: "sum" },
    (user + system) / 1e6,
  );
  show(
    { name: "process_resident_memory_bytes", help: "Resident memory.", aggregator: "sum" },
    process.memoryUsage.rss(),
  );
}

export function eventCounter(registry: Registry): Counter<"level"> {
  const events = new Counter({
    name: EVENTS,
    help: "Events that were logged. One of level alarm needs a person.",
    labelNames: ["level"],
    registers: [registry],
  });
  // A series that starts at 1 shows no increase, and the first alarm would go unseen.
  for (const level of ["info", "warn", "alarm"]) events.inc({ level }, 0);
  return events;
}
