// graupel/metrics: the figures of generators and sequences, for an application's own prom-client or OpenTelemetry.
import { invalid } from "../../core/check.ts";
import { isCounter, type Labels } from "./figures.ts";
import { METRICS } from "./samples.ts";
import { addSources, type MetricSources } from "./sources.ts";

export type { MetricSources };

/** The part of prom-client's `Registry` that is used. */
export interface PrometheusRegistry {
  registerMetric(metric: object): void;
  removeSingleMetric(name: string): void;
}

/** An observable counter or gauge of OpenTelemetry. */
interface Observable {
  addCallback(callback: (result: { observe(value: number, attributes: Labels): void }) => void): void;
}

/** The part of OpenTelemetry's `Meter` that is used. */
export interface OpenTelemetryMeter {
  createObservableCounter(name: string, options: { description: string }): Observable;
  createObservableGauge(name: string, options: { description: string }): Observable;
}

/**
 * Shows these generators and sequences in a prom-client registry. Each key becomes the label `generator` or `sequence`.
 * A later call adds to them, and replaces one with the same key, so a hot reload is safe. A scrape opens nothing, and
 * calls no store.
 * @throws `INVALID_ARGUMENT`; `LIMIT_EXCEEDED` past 1,000 keys
 */
export function registerMetrics(registry: PrometheusRegistry, sources: MetricSources): void {
  if (typeof registry?.registerMetric !== "function") throw invalid("registry", registry, "a prom-client Registry");
  const { shown } = addSources(registry, sources);
  // Every time, since the registry may have been cleared.
  for (const { name, help, aggregator, samples } of METRICS) {
    // For OpenMetrics, the registry takes "_total" off the name in this object, and expects that name back.
    const metric = {
      name,
      help,
      aggregator,
      type: isCounter(name) ? "counter" : "gauge",
      get: async () => ({ name: metric.name, help, aggregator, type: metric.type, values: samples(shown) }),
      reset() {},
    };
    registry.removeSingleMetric(name);
    registry.registerMetric(metric);
  }
}

/**
 * `registerMetrics` for an OpenTelemetry meter, with the same names, and the labels as attributes. Get the meter after
 * the SDK has started: an earlier one records nothing.
 * @throws `INVALID_ARGUMENT`; `LIMIT_EXCEEDED` past 1,000 keys
 */
export function observeMetrics(meter: OpenTelemetryMeter, sources: MetricSources): void {
  if (typeof meter?.createObservableGauge !== "function") throw invalid("meter", meter, "an OpenTelemetry Meter");
  const { shown, isFirst } = addSources(meter, sources);
  if (!isFirst) return;
  for (const { name, help, samples } of METRICS) {
    const create = isCounter(name) ? "createObservableCounter" : "createObservableGauge";
    meter[create](name, { description: help }).addCallback((result) => {
      for (const { value, labels } of samples(shown)) result.observe(value, labels);
    });
  }
}
