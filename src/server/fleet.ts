import { type NodesReport, reportNodes } from "../admin/nodes.ts";
import { systemRuntime } from "../core/runtime.ts";
import { run } from "../records/run.ts";
import type { Store } from "../stores/contract.ts";
import { MAX_WAIT_MS } from "./limits.ts";

/** The latest report if it is no older than `maxAgeMs`, or else a new one. */
export type FleetReader = (maxAgeMs: number) => Promise<NodesReport>;

/** Callers share one listing, and one failure too, so no number of them can add to the store's load. */
export function fleetReader(store: Store, namespace: string): FleetReader {
  let report: Promise<NodesReport> | undefined;
  let settledMs = 0;
  return (maxAgeMs) => {
    if (report === undefined || performance.now() - settledMs > maxAgeMs) {
      settledMs = Number.POSITIVE_INFINITY;
      report = run(reportNodes(namespace, systemRuntime), store, systemRuntime, { timeoutMs: MAX_WAIT_MS });
      report = report.finally(() => {
        settledMs = performance.now();
      });
    }
    return report;
  };
}
