// A generator that may lag, while its server is away for many reserves.
import { setTimeout as sleep } from "node:timers/promises";
import { type GraupelError, openGenerator } from "graupel";
import { startProxy } from "../../test/support/proxy.ts";
import type { Server } from "../../test/support/servers.ts";
import { atLeast, atMost, type Row } from "../suite.ts";

const RESERVE_MS = 2000;
const RESERVES = 20;
const MAX_WAIT_MS = 30_000;

/** One generator finds the server dead, and the other is cut off from it in silence. */
export async function realOutage(server: Server): Promise<Row> {
  const proxy = await startProxy(server.url);
  const loads = [await startLoad(server.url), await startLoad(proxy.url)];
  await sleep(RESERVE_MS / 2);
  proxy.blackhole();
  await server.kill();
  await sleep(RESERVES * RESERVE_MS);
  await server.restart();
  proxy.restore();
  const outcomes = await Promise.all(loads.map((load) => load.finish()));
  await proxy.close();
  const all = (name: keyof Outcome) => outcomes.map((outcome) => outcome[name]);
  return {
    work: `an outage of ${RESERVES} reserves of ${RESERVE_MS} ms at 1,000 IDs a second, with lag allowed`,
    figures: ["killed", "cut off in silence"].map((how, n) => ({
      subject: `${server.kind}, ${how}`,
      value: all("backMs")[n] as number,
      unit: "ms back to the clock",
    })),
    targets: [
      atLeast(RESERVES - 1, "reserves of lag", Math.min(...all("lagMs")) / RESERVE_MS),
      atMost(0, "calls refused", Math.max(...all("refused"))),
      atMost(0, "IDs repeated or out of order", Math.max(...all("disorders"))),
      atMost(5, "s from the store's return to an ID at the clock", Math.max(...all("backMs")) / 1000),
    ],
  };
}

type Outcome = Record<"refused" | "disorders" | "lagMs" | "backMs", number>;

/** Mints one ID for each millisecond that passes. `finish` waits for one at the clock, and closes. */
async function startLoad(store: string): Promise<{ finish(): Promise<Outcome> }> {
  const ids = await openGenerator({
    store,
    namespace: "lag",
    create: true,
    neverUsed: true,
    reserveMs: RESERVE_MS,
    maxLagMs: 3_600_000,
  });
  const startMs = performance.now();
  const outcome = { refused: 0, disorders: 0, lagMs: 0, backMs: Number.NaN };
  let [calls, last, atClockMs] = [0, 0n, 0];
  const timer = setInterval(() => {
    const clockMs = Date.now();
    for (const due = performance.now() - startMs; calls < due; calls++) {
      try {
        const id = ids.next();
        if (id <= last) outcome.disorders++;
        last = id;
      } catch (error) {
        if (!(error as GraupelError).retryable) throw error;
        outcome.refused++;
      }
    }
    const lagMs = clockMs - ids.layout.decode(last).time.getTime();
    outcome.lagMs = Math.max(outcome.lagMs, lagMs);
    if (lagMs <= 0) atClockMs = performance.now();
  }, 5);

  return {
    async finish() {
      const returnedMs = performance.now();
      while (atClockMs < returnedMs && performance.now() - returnedMs < MAX_WAIT_MS) await sleep(5);
      if (atClockMs >= returnedMs) outcome.backMs = atClockMs - returnedMs;
      clearInterval(timer);
      await ids.close();
      return outcome;
    },
  };
}
