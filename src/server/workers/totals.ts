// One /metrics from those of all workers. prom-client combines them. Its `clusterMetrics()` cannot also fetch them: it
// fails while one worker hangs, and forgets the counts of one that has ended.
import { setTimeout } from "node:timers/promises";
import { AggregatorRegistry, Registry } from "prom-client";
import { described, READY } from "../../integrations/metrics/figures.ts";
import { EVENTS, eventCounter, showIn, showProcess } from "../metrics.ts";

/** Longer than a worker waits for its store during a scrape, and shorter than another waits for the totals. */
const SCRAPE_WAIT_MS = 3000;

export type Snapshot = Awaited<ReturnType<Registry["getMetricsAsJSON"]>>;

/** Asks a worker for its own metrics. */
type Ask = () => Promise<Snapshot>;

/** What the workers that have had one number add to the totals. */
interface Share {
  /** The counts of those that have ended. */
  readonly inherited: Snapshot;
  /** Those, and the latest answer of the present one. */
  latest: Snapshot;
  /** Set while it takes connections. */
  ask?: Ask;
  /** One question at a time, so that none pile up for a worker that hangs. */
  asking?: Promise<boolean> | undefined;
}

/** No counter ever falls: a worker that has ended, or that does not answer, counts as it did when it last answered. */
export class Totals {
  restarts = 0;
  /** By number, so always added in one order. Fractions round differently in another, and a fall looks like a restart. */
  readonly #shares: Share[];
  readonly #registry = new Registry();
  /** The primary writes the log, so its count alone has the alarm that a worker raised just before it died. */
  readonly events: ReturnType<typeof eventCounter> = eventCounter(this.#registry);

  constructor(workers: number) {
    this.#shares = Array.from({ length: workers }, () => ({ inherited: [], latest: [] }));
  }

  add(worker: number, ask: Ask): void {
    (this.#shares[worker - 1] as Share).ask = ask;
  }

  retire(worker: number): void {
    const counts = countsOf(this.#shares[worker - 1] as Share);
    this.#shares[worker - 1] = { inherited: counts, latest: counts };
  }

  async scrape(): Promise<string> {
    const tooLate = setTimeout(SCRAPE_WAIT_MS, false, { ref: false });
    const answered = await Promise.all(
      this.#shares.map((share, index) => Promise.race([refresh(share, index + 1), tooLate])),
    );
    const primary = await this.#primaryMetrics(answered.filter(Boolean).length);
    const workers = this.#shares.map((share, index) => (answered[index] ? share.latest : countsOf(share)));
    return AggregatorRegistry.aggregate([...workers, primary]).metrics();
  }

  #primaryMetrics(up: number): Promise<Snapshot> {
    const scrape = Registry.merge([this.#registry]);
    const show = showIn(scrape);
    show(READY, Number(up > 0));
    show(described("workers", "The workers that were asked for."), this.#shares.length);
    show(described("workers_up", "Those that take connections, and answered this scrape."), up);
    show(described("worker_restarts_total", "Workers that were started in the place of another."), this.restarts);
    showProcess(show);
    return scrape.getMetricsAsJSON();
  }
}

/** Says whether the worker answered. */
async function refresh(share: Share, worker: number): Promise<boolean> {
  share.asking ??= share
    .ask?.()
    .then(async (own) => {
      const metrics = own.filter(({ name }) => name !== EVENTS).map((metric) => keptApart(metric, worker));
      share.latest = await AggregatorRegistry.aggregate([share.inherited, metrics]).getMetricsAsJSON();
      return true;
    })
    .catch(() => false)
    .finally(() => {
      share.asking = undefined;
    });
  return share.asking ?? false;
}

/** A gauge that cannot be combined gets the worker's number as its label. */
function keptApart(metric: Snapshot[number], worker: number): Snapshot[number] {
  if (metric.aggregator !== "omit") return metric;
  return { ...metric, aggregator: "first", values: metric.values.map(({ value }) => ({ value, labels: { worker } })) };
}

function countsOf({ latest }: Share): Snapshot {
  return latest.filter(({ type }) => String(type) !== "gauge");
}
