import { Registry } from "prom-client";
import { READY } from "../../integrations/metrics/figures.ts";
import { eventCounter, showIn, showProcess } from "../metrics.ts";
import type { WorkersEvent } from "./protocol.ts";

/** What the primary adds to its workers' metrics. */
export class PrimaryMetrics {
  restarts = 0;
  readonly #registry = new Registry();
  readonly #events = eventCounter(this.#registry);

  logged({ level }: WorkersEvent): void {
    this.#events.inc({ level });
  }

  render(workers: number, answered: number): Promise<string> {
    const scrape = Registry.merge([this.#registry]);
    const show = showIn(scrape);
    if (answered === 0) show(READY.name, READY.help, 0);
    show("graupel_workers", "The workers that were asked for.", workers);
    show("graupel_workers_up", "Those that take connections, and answered this scrape.", answered);
    show("graupel_worker_restarts_total", "Workers that were started in the place of one that ended.", this.restarts);
    showProcess(show);
    return scrape.metrics();
  }
}
