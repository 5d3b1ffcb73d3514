// More work than the store can take at once, on a PostgreSQL that is 2 ms away.
import { setTimeout as sleep } from "node:timers/promises";
import { type FaultProxy, startProxy } from "../../test/support/proxy.ts";
import { startServer } from "../../test/support/servers.ts";
import { isolate } from "../isolate.ts";
import type { Stressed } from "../subjects/stress.ts";
import { atMost, type Row, type Suite } from "../suite.ts";

const SCRIPT = new URL("../subjects/stress.ts", import.meta.url);
const ROUND_TRIP_MS = 2;
const BEFORE_OUTAGE_MS = 10_000;
const OUTAGE_MS = 30_000;

export const ROWS: Suite["ROWS"] = { outage: () => throughProxy(outage), crowd: () => throughProxy(crowd) };

async function throughProxy(measure: (proxy: FaultProxy) => Promise<Row>): Promise<Row> {
  const server = await startServer("postgres");
  const proxy = await startProxy(server.url);
  proxy.delay(ROUND_TRIP_MS);
  return measure(proxy).finally(() => Promise.all([proxy.close(), server.stop()]));
}

async function outage(proxy: FaultProxy): Promise<Row> {
  const returnMs = Date.now() + BEFORE_OUTAGE_MS + OUTAGE_MS;
  const [{ seconds, failed, peakMiB, refusedMs, renewedMs, failedRenewals }] = await Promise.all([
    isolate<Stressed>(SCRIPT, "outage", proxy.url, `${returnMs}`),
    sleep(returnMs - OUTAGE_MS - Date.now()).then(proxy.cut),
    sleep(returnMs - Date.now()).then(proxy.restore),
  ]);
  return {
    work: "a strict sequence at 150 calls a second over 20,000 scopes, through an outage of 30 s",
    figures: [
      { subject: "calls that failed", value: failed, unit: "calls" },
      { subject: "from the store's return to a renewal", value: renewedMs, unit: "ms" },
    ],
    targets: [
      atMost(30, "s from the store's return until it is back to normal", seconds),
      atMost(256, "MiB of resident memory at the peak", peakMiB),
      atMost(0, "ms in which next() threw, on a lease with the same URL", refusedMs),
      atMost(0, "renewals that failed after the first one since the return", failedRenewals),
    ],
  };
}

async function crowd({ url }: FaultProxy): Promise<Row> {
  const careful = await isolate<Stressed>(SCRIPT, "crowd", url, "32");
  const all = await isolate<Stressed>(SCRIPT, "crowd", url, "10000");
  return {
    work: "one value from each of 10,000 scopes of a strict sequence",
    figures: [
      { subject: "all at once", value: all.seconds, unit: "s" },
      { subject: "32 at a time", value: careful.seconds, unit: "s" },
      { subject: "resident memory at the peak, all at once", value: all.peakMiB, unit: "MiB" },
    ],
    targets: [
      atMost(0, "calls that failed", all.failed + careful.failed),
      // Two runs of the same work differ by a tenth.
      atMost(1.1, "times as long as 32 at a time", all.seconds / careful.seconds),
      atMost(0, "ms in which next() threw, on a lease with the same URL", all.refusedMs),
      atMost(0, "renewals that failed", all.failedRenewals),
    ],
  };
}
