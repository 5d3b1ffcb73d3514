// One /metrics from those of all workers, with the series that a single process shows.
import { setTimeout } from "node:timers/promises";
import {
  type Description,
  GENERATOR_FIGURES,
  LAYOUT_FIGURES,
  READY,
  SEQUENCE_FIGURES,
} from "../../integrations/metrics/figures.ts";

/** Longer than a worker waits for its store during a scrape, and shorter than another waits for the totals. */
const SCRAPE_WAIT_MS = 3000;

export interface ScrapedWorker {
  readonly number: number;
  readonly listening: boolean;
  /** Its own metrics, in Prometheus's text format. */
  scrape(): Promise<string>;
}

interface Family {
  /** Its HELP and TYPE lines. */
  readonly head: string;
  readonly isGauge: boolean;
  /** By name and labels. */
  readonly samples: Map<string, number>;
}

/** By name. */
type Families = Map<string, Family>;

/** Whatever is not here is added up. */
const AGGREGATORS = new Map<string, Description["aggregator"]>([
  ...[READY, ...LAYOUT_FIGURES, ...GENERATOR_FIGURES, ...SEQUENCE_FIGURES].map(
    ({ name, aggregator }) => [name, aggregator] as const,
  ),
  ["graupel_build_info", "max"],
  ["graupel_term", "max"],
  ["graupel_barred_until_timestamp_seconds", "max"],
  ["graupel_pool_nodes", "max"],
  ["graupel_pool_free_nodes", "min"],
  ["graupel_pool_held_nodes", "max"],
  ["graupel_pool_expired_nodes", "max"],
]);

const COMBINE = { sum: (a: number, b: number) => a + b, min: Math.min, max: Math.max, omit: Math.max };

/** No counter ever falls: a worker that has ended, or that does not answer, counts as it did when it last answered. */
export class Totals {
  /** The counters of the workers that have ended. */
  readonly #retired: Families = new Map();
  /** Each counter's value at the last scrape. */
  readonly #shown = new Map<string, number>();
  readonly #live = new Map<ScrapedWorker, { latest: Families; asking?: Promise<true> | undefined }>();

  add(worker: ScrapedWorker): void {
    this.#live.set(worker, { latest: new Map() });
  }

  retire(worker: ScrapedWorker): void {
    addTo(this.#retired, countersOf(this.#live.get(worker)?.latest));
    this.#live.delete(worker);
  }

  /** `own` gives the primary's metrics, from how many workers answered. */
  async scrape(own: (answered: number) => Promise<string>): Promise<string> {
    const tooLate = setTimeout(SCRAPE_WAIT_MS, false, { ref: false });
    const answered = new Set<ScrapedWorker>();
    const asked = [...this.#live.keys()].filter(({ listening }) => listening);
    await Promise.all(
      asked.map(async (worker) => {
        if (await Promise.race([this.#ask(worker).catch(() => false), tooLate])) answered.add(worker);
      }),
    );
    const primary = parse(await own(answered.size));

    const totals: Families = new Map();
    for (const [worker, { latest }] of this.#live) addTo(totals, answered.has(worker) ? latest : countersOf(latest));
    addTo(totals, this.#retired);
    // The primary writes the log, so its count alone has the alarm that a worker raised just before it died.
    totals.delete("graupel_events_total");
    addTo(totals, primary);
    this.#keepFromFalling(totals);
    return [...totals.values()].map(format).join("\n");
  }

  /** A sum of fractions rounds differently in another order, and Prometheus takes the least fall for a restart. */
  #keepFromFalling(totals: Families): void {
    for (const { samples } of countersOf(totals).values()) {
      for (const [series, value] of samples) {
        const highest = Math.max(value, this.#shown.get(series) ?? 0);
        this.#shown.set(series, highest);
        samples.set(series, highest);
      }
    }
  }

  /** One question at a time, so that answers cannot overtake each other, or pile up for a worker that is stuck. */
  async #ask(worker: ScrapedWorker): Promise<boolean> {
    const state = this.#live.get(worker);
    if (state === undefined) return false;
    const read = async () => {
      state.latest = parse(await worker.scrape(), worker.number);
      return true as const;
    };
    state.asking ??= read().finally(() => {
      state.asking = undefined;
    });
    return state.asking;
  }
}

/** Reads only what prom-client writes. A gauge that cannot be combined gets the worker's number as its label. */
function parse(text: string, worker?: number): Families {
  const families: Families = new Map();
  for (const [, head = "", name = "", type, body = ""] of text.matchAll(
    /^(# HELP (\S+).*\n# TYPE \S+ (\w+)\n)((?:\w.*\n)*)/gm,
  )) {
    const label = AGGREGATORS.get(name) === "omit" ? `{worker="${worker}"}` : "";
    const lines = [...body.matchAll(/^(.+) (\S+)$/gm)];
    const samples = new Map(
      lines.map(([, series, value]) => [series + label, Number(value?.replace("Inf", "Infinity"))]),
    );
    families.set(name, { head, isGauge: type === "gauge", samples });
  }
  return families;
}

function format({ head, samples }: Family): string {
  return head + [...samples].map(([series, value]) => `${series} ${value}\n`).join("");
}

function countersOf(families: Families = new Map()): Families {
  return new Map([...families].filter(([, { isGauge }]) => !isGauge));
}

function addTo(totals: Families, families: Families): void {
  for (const [name, family] of families) {
    const total = totals.get(name) ?? { ...family, samples: new Map<string, number>() };
    totals.set(name, total);
    const combine = COMBINE[AGGREGATORS.get(name) ?? "sum"];
    for (const [series, value] of family.samples) {
      const sofar = total.samples.get(series);
      total.samples.set(series, sofar === undefined ? value : combine(sofar, value));
    }
  }
}
