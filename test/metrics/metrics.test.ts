import { AggregationTemporality, DataPointType, MeterProvider, MetricReader } from "@opentelemetry/sdk-metrics";
import { AggregatorRegistry, Counter, Registry } from "prom-client";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { getGenerator, layouts, openGenerator } from "../../src/index.ts";
import { observeMetrics, registerMetrics } from "../../src/integrations/metrics/index.ts";
import { METRICS } from "../../src/integrations/metrics/samples.ts";
import { getSequence, openSequence } from "../../src/sequence/index.ts";
import { memoryStore } from "../../src/stores/memory.ts";
import { createTestGenerator, manualClock } from "../../src/testing/index.ts";
import { refusal } from "../support/errors.ts";
import { fakeStore } from "../support/fake-store.ts";
import { serve } from "../support/serve.ts";

class Reader extends MetricReader {
  async onForceFlush() {}
  async onShutdown() {}
}

const seriesOf = (text) => text.split("\n").filter((line) => line.startsWith("graupel_"));
const typesOf = (text) => text.match(/(?<=^# TYPE ).*/gm);

/** Each gives its library's object, and a scrape in Prometheus's text. */
function prometheus() {
  const target = new Registry();
  return { target, scrape: () => target.metrics() };
}

function openTelemetry(temporality = AggregationTemporality.CUMULATIVE) {
  const reader = new Reader({ aggregationTemporalitySelector: () => temporality });
  const target = new MeterProvider({ readers: [reader] }).getMeter("shop");
  async function scrape() {
    const { resourceMetrics, errors } = await reader.collect();
    expect(errors).toEqual([]);
    const lines = resourceMetrics.scopeMetrics[0].metrics.flatMap(({ descriptor, dataPointType, dataPoints }) => [
      `# TYPE ${descriptor.name} ${dataPointType === DataPointType.SUM ? "counter" : "gauge"}`,
      ...dataPoints.map(({ attributes, value }) => {
        const labels = Object.entries(attributes).map(([name, text]) => `${name}="${text}"`);
        return `${descriptor.name}{${labels}} ${value}`;
      }),
    ]);
    return lines.join("\n");
  }
  return { target, scrape };
}

function having(minted, options = {}) {
  const ids = createTestGenerator(options);
  ids.nextMany(minted);
  return ids;
}

function closing(opened) {
  onTestFinished(() => opened.close());
  return opened;
}

const sequence = async (options = {}) => closing(await openSequence({ store: memoryStore(), name: "n", ...options }));
const failures = (start, full) =>
  ["STORE_UNAVAILABLE", "STORE_DENIED", "NOT_INITIALIZED", "CLOCK_SKEW", "STORE_FULL"].map(
    (code) => `graupel_${start},code="${code}"} ${code === "STORE_FULL" ? full : 0}`,
  );
const minted = (name, count) => `graupel_ids_total{generator="${name}",format="snowflake"} ${count}`;

describe.each([
  ["registerMetrics", registerMetrics, prometheus],
  ["observeMetrics", observeMetrics, openTelemetry],
])("%s", (call, show, library) => {
  function showing(sources) {
    const { target, scrape } = library();
    show(target, sources);
    const series = async (name = "") => seriesOf(await scrape()).filter((line) => line.includes(name));
    return { target, scrape, series };
  }

  test("shows each field of a generator's status under its own name, in seconds", async () => {
    const status = {
      ...{ ready: true, node: 7, onShortGrants: false, lagMs: 1500, grantLeftMs: 2500, minted: 11, stalls: 12 },
      ...{ rollbacks: 13, claims: 14, renewals: 15, shortGrants: 16, failuresByCode: { STORE_FULL: 17 } },
    };
    expect(await showing({ g: { status: () => status, layout: layouts.default } }).series()).toEqual([
      `graupel_ready{generator="g"} 1`,
      minted("g", 11),
      `graupel_stalls_total{generator="g"} 12`,
      `graupel_clock_rollbacks_total{generator="g"} 13`,
      `graupel_node{generator="g"} 7`,
      `graupel_grant_left_seconds{generator="g"} 2.5`,
      `graupel_lag_seconds{generator="g"} 1.5`,
      `graupel_on_short_grants{generator="g"} 0`,
      `graupel_claims_total{generator="g"} 14`,
      `graupel_renewals_total{generator="g"} 15`,
      `graupel_short_grants_total{generator="g"} 16`,
      ...failures(`renewal_failures_total{generator="g"`, 17),
      `graupel_layout_end_timestamp_seconds{generator="g"} ${(Date.UTC(2020, 0) + 2 ** 41) / 1000}`,
      `graupel_layout_tick_seconds{generator="g"} 0.001`,
    ]);
  });

  test("shows each field of a sequence's status under its own name", async () => {
    const status = { halted: true, drawn: 2, inHand: 3, scopes: 4, waiting: 5, waits: 6, fetches: 7, conflicts: 8 };
    expect(await showing({ s: { status: () => ({ ...status, failuresByCode: { STORE_FULL: 9 } }) } }).series()).toEqual(
      [
        `graupel_sequence_values_total{sequence="s"} 2`,
        `graupel_sequence_halted{sequence="s"} 1`,
        `graupel_sequence_values_in_hand{sequence="s"} 3`,
        `graupel_sequence_scopes{sequence="s"} 4`,
        `graupel_sequence_waiting_calls{sequence="s"} 5`,
        `graupel_sequence_waits_total{sequence="s"} 6`,
        `graupel_sequence_fetches_total{sequence="s"} 7`,
        `graupel_sequence_conflicts_total{sequence="s"} 8`,
        ...failures(`sequence_fetch_failures_total{sequence="s"`, 9),
      ],
    );
  });

  test("reads the generator anew at each scrape", async () => {
    const clock = manualClock();
    const ids = having(3, { clock });
    const { series } = showing({ ids });
    expect(await series()).toEqual(expect.arrayContaining([minted("ids", 3), `graupel_ready{generator="ids"} 1`]));
    ids.next();
    clock.advance(-60_000);
    expect(await series()).toEqual(expect.arrayContaining([minted("ids", 4), `graupel_ready{generator="ids"} 0`]));
  });

  test.each([false, true])("counts a sequence's values by every call, with its scopes; strict: %s", async (strict) => {
    const invoices = await sequence({ strict });
    const { series } = showing({ invoices });
    await invoices.next();
    await invoices.next();
    invoices.tryNext() ?? (await invoices.next());
    await invoices.nextMany(500);
    await invoices.scope("a").nextMany(20);
    expect(await series("values_total")).toEqual([`graupel_sequence_values_total{sequence="invoices"} 523`]);
  });

  test("has the sidecar's names and types", async () => {
    const ours = typesOf(await showing({ ids: having(1), invoices: await sequence() }).scrape());
    const { call } = await serve({ sequences: { invoices: "block" } });
    expect(ours).toHaveLength(23);
    expect(typesOf((await call("/metrics")).text)).toEqual(expect.arrayContaining(ours));
  });

  test("keeps several generators apart, given at once or later", async () => {
    const { target, series } = showing({ orders: having(1), users: having(2) });
    show(target, { events: having(3) });
    expect(await series("ids_total")).toEqual([minted("orders", 1), minted("users", 2), minted("events", 3)]);
  });

  test("a sequence does not replace a generator of the same name", async () => {
    const { target, series } = showing({ orders: having(1) });
    show(target, { orders: await sequence() });
    expect(await series("ids_total")).toEqual([minted("orders", 1)]);
  });

  test("after a reload of graupel itself, a name shows its latest generator once, and the others stay", async () => {
    const { target, series } = showing({ orders: having(1), users: having(2) });
    vi.resetModules();
    const reloaded = (await import("../../src/integrations/metrics/index.ts"))[call];
    expect(reloaded).not.toBe(show);
    reloaded(target, { orders: having(5) });
    expect(await series("ids_total")).toEqual([minted("orders", 5), minted("users", 2)]);
  });

  test("a scrape costs the same after 15 reloads", async () => {
    const ids = { status: vi.fn(() => having(1).status()), layout: layouts.default };
    const { target, scrape } = showing({ ids });
    const readsOfScrape = () => {
      ids.status.mockClear();
      return scrape().then(() => ids.status.mock.calls.length);
    };
    const before = await readsOfScrape();
    for (let reload = 0; reload < 15; reload++) show(target, { ids });
    expect(await readsOfScrape()).toBe(before);
  });

  test("two registries or meters share nothing", async () => {
    showing({ orders: having(1) });
    expect(await showing({ users: having(2) }).series("ids_total")).toEqual([minted("users", 2)]);
  });

  test("opens nothing, and shows it once something else has opened it", async () => {
    const store = fakeStore();
    const ids = closing(getGenerator({ store, create: true, neverUsed: true }));
    const invoices = closing(getSequence({ store, create: true, neverUsed: true, name: "invoices" }));
    const { series } = showing({ ids, invoices });
    expect(await series()).toEqual(
      expect.arrayContaining([
        `graupel_ready{generator="ids"} 0`,
        `graupel_sequence_values_total{sequence="invoices"} 0`,
      ]),
    );
    await new Promise(setImmediate);
    expect(store.calls).toEqual([]);

    await ids.nextAsync();
    expect(await series("ids_total")).toEqual([minted("ids", 1)]);
    expect(await series("layout_end")).toHaveLength(1);
  });

  test("a closed generator is not ready, and keeps its counts", async () => {
    const ids = await openGenerator({ store: memoryStore() });
    const { series } = showing({ ids });
    ids.next();
    await ids.close();
    expect(await series()).toEqual(expect.arrayContaining([minted("ids", 1), `graupel_ready{generator="ids"} 0`]));
  });

  test.each([
    ["a bare generator", having(0), /by name/],
    ["a list", [having(0)], /by name/],
    ["a Map", new Map([["ids", having(0)]]), /by name/],
    ["nothing", undefined, /by name/],
    ["a promise", { ids: Promise.resolve(having(0)) }, /ids is not a generator.*await/],
    ["a missing one", { ids: undefined }, /ids is not a generator/],
    ["another thing with a status", { ids: { status: () => ({ minted: 1 }) } }, /ids is not a generator/],
    ["a name with a quote", { 'a"b': having(0) }, /1 to 100 of/],
  ])("refuses %s", (_, sources, reason) => {
    expect(() => showing(sources)).toThrow(refusal("INVALID_ARGUMENT", reason));
  });

  test.each([undefined, {}])("refuses the target %j", (target) => {
    expect(() => show(target, {})).toThrow(refusal("INVALID_ARGUMENT", /Registry|Meter/));
  });

  test("a call that is refused adds nothing", async () => {
    const { target, series } = showing({ orders: having(1) });
    expect(() => show(target, { users: having(2), events: null })).toThrow();
    expect(await series("ids_total")).toEqual([minted("orders", 1)]);
  });

  test("takes 1,000 names, and after that only those again", () => {
    const ids = having(0);
    const { target } = showing(Object.fromEntries(Array.from({ length: 1000 }, (_, n) => [`n${n}`, ids])));
    show(target, { n0: ids });
    expect(() => show(target, { n1000: ids })).toThrow(refusal("LIMIT_EXCEEDED"));
  });
});

describe("a prom-client registry", () => {
  function registryOf(ids, registry = new Registry()) {
    registerMetrics(registry, { ids });
    return registry;
  }

  test("keeps the application's own metrics, and gives ours its default labels", async () => {
    const registry = new Registry();
    registry.setDefaultLabels({ app: "shop" });
    new Counter({ name: "orders_total", help: "Orders.", registers: [registry] }).inc();
    const text = await registryOf(having(1), registry).metrics();
    expect(text).toContain(`orders_total{app="shop"} 1`);
    expect(text).toContain(`graupel_ready{generator="ids",app="shop"} 1`);
  });

  test("can be reset", async () => {
    const registry = registryOf(having(2));
    registry.resetMetrics();
    expect(await registry.metrics()).toContain(minted("ids", 2));
  });

  test("can be cleared, and filled again", async () => {
    const registry = registryOf(having(2));
    registry.clear();
    expect(await registryOf(having(3), registry).metrics()).toContain(minted("ids", 3));
  });

  test("in OpenMetrics gives a counter one _total, also after a reload", async () => {
    const registry = registryOf(having(2), new Registry(Registry.OPENMETRICS_CONTENT_TYPE));
    await registry.metrics();
    const text = await registryOf(having(3), registry).metrics();
    expect(text.match(/^(# TYPE )?graupel_ids.*/gm)).toEqual(["# TYPE graupel_ids counter", minted("ids", 3)]);
  });

  test("across a cluster's workers adds the counts, shows the worst state, and no node", async () => {
    const workers = [having(2, { node: 1 }), having(3, { node: 2 }), having(4, { node: 3 })];
    await workers[0].close();
    const reports = await Promise.all(workers.map((ids) => registryOf(ids).getMetricsAsJSON()));
    const text = await AggregatorRegistry.aggregate(reports).metrics();
    expect(seriesOf(text)).toEqual(expect.arrayContaining([minted("ids", 9), `graupel_ready{generator="ids"} 0`]));
    expect(text).not.toContain("graupel_node");
  });
});

test("an OpenTelemetry reader of deltas gets each ID once, also across a new generator", async () => {
  const { target, scrape } = openTelemetry(AggregationTemporality.DELTA);
  const ids = having(5);
  observeMetrics(target, { ids });
  await scrape();
  ids.nextMany(2);
  expect(seriesOf(await scrape())).toContain(minted("ids", 2));
  observeMetrics(target, { ids: having(3) });
  expect(seriesOf(await scrape())).toContain(minted("ids", 3));
});

test("workers' counters are summed, and their gauges show the worker that is worst off", () => {
  const namesOf = (wanted) =>
    METRICS.filter(({ aggregator }) => aggregator === wanted).map(({ name }) => name.slice(8));
  expect(namesOf("min")).toEqual([
    "ready",
    "grant_left_seconds",
    "layout_end_timestamp_seconds",
    "sequence_values_in_hand",
  ]);
  expect(namesOf("max")).toEqual(["lag_seconds", "on_short_grants", "layout_tick_seconds", "sequence_halted"]);
  expect(namesOf("omit")).toEqual(["node"]);
  expect(namesOf("sum")).toEqual([
    "ids_total",
    "stalls_total",
    "clock_rollbacks_total",
    "claims_total",
    "renewals_total",
    "short_grants_total",
    "renewal_failures_total",
    "sequence_values_total",
    "sequence_scopes",
    "sequence_waiting_calls",
    "sequence_waits_total",
    "sequence_fetches_total",
    "sequence_conflicts_total",
    "sequence_fetch_failures_total",
  ]);
});
