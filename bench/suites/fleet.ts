// Leases on real servers, on loopback: the cost of next(), of a claim, of a stampede and of an outage.
import { setTimeout as sleep } from "node:timers/promises";
import { type GraupelError, type IdGenerator, openGenerator } from "graupel";
import { openStore, type Store } from "graupel/stores";
import { startProxy } from "../../test/support/proxy.ts";
import { missingProgram, SERVER_KINDS, type Server, startServer } from "../../test/support/servers.ts";
import { inTurns } from "../isolate.ts";
import { merged } from "../merge.ts";
import type { NextCost } from "../subjects/fleet.ts";
import { atLeast, atMost, type Row } from "../suite.ts";

const GENERATORS = 1000;
/** Each is a store object with connections of its own, as a process would have. */
const CLIENTS = 10;
const ROUND_TRIP_MS = 150;
const RESERVE_MS = 2000;
const MAX_WAIT_MS = 30_000;

export async function run(): Promise<Row[]> {
  const absent = SERVER_KINDS.filter(missingProgram);
  if (absent.length > 0) console.warn(`Not installed, so not measured: ${absent.join(", ")}.`);
  const kinds = SERVER_KINDS.filter((kind) => !absent.includes(kind));
  const servers = await Promise.all(kinds.map((kind) => startServer(kind)));
  try {
    // Back to back with the baseline, before the servers have any work of their own to finish.
    const rows = [await nextCost(servers)];
    for (const measure of [stampede, claim]) {
      const each: Row[] = [];
      for (const server of servers) each.push(await measure(server));
      rows.push(merged(each));
    }
    for (const outage of [killed, partitioned]) rows.push(merged(await Promise.all(servers.map(outage))));
    return rows;
  } finally {
    await Promise.all(servers.map((server) => server.stop()));
  }
}

async function nextCost(servers: Server[]): Promise<Row> {
  const stores = [{ kind: "memory", url: "memory:" }, ...servers];
  const script = new URL("../subjects/fleet.ts", import.meta.url);
  const costs = await inTurns<NextCost>(
    script,
    stores.map(({ url }) => [url]),
  );
  const times = costs.map(({ ns }) => ns);
  return {
    work: "next() on each store",
    figures: stores.map(({ kind }, n) => ({ subject: kind, value: times[n] as number, unit: "ns" })),
    targets: [
      atMost(0, "store calls", Math.max(...costs.map(({ storeCalls }) => storeCalls))),
      atMost(1.25, "times the memory store's cost, on the slowest", Math.max(...times) / (times[0] as number)),
    ],
  };
}

/** Leaves a closed record on each node that it used. */
async function stampede({ kind, url }: Server): Promise<Row> {
  await (await openGenerator({ store: url, create: true, neverUsed: true })).close();
  let swaps = 0;
  const stores = await Promise.all(Array.from({ length: CLIENTS }, () => openStore(url)));
  const counting = stores.map(
    (store): Store => ({
      ...store,
      swap(...call) {
        swaps++;
        return store.swap(...call);
      },
    }),
  );
  const startMs = performance.now();
  const outcomes = await Promise.allSettled(
    Array.from({ length: GENERATORS }, (_, n) => openGenerator({ store: counting[n % CLIENTS] as Store })),
  );
  const [seconds, swapsToOpen] = [(performance.now() - startMs) / 1000, swaps];
  const fleet = outcomes.flatMap((outcome) => (outcome.status === "fulfilled" ? [outcome.value] : []));
  // One that fell back to short grants is on a spare node, and has none of its own.
  const leases = fleet.map((ids) => ids.status()).filter(({ onShortGrants }) => !onShortGrants);
  const nodes = new Set(leases.map(({ node }) => node)).size;
  await Promise.all(fleet.map((ids) => ids.close()));
  await Promise.all(stores.map((store) => store.close()));
  return {
    work: `${GENERATORS} generators open at once, through ${CLIENTS} clients`,
    figures: [{ subject: kind, value: seconds, unit: "s" }],
    targets: [
      atLeast(GENERATORS, "distinct nodes", nodes),
      atMost(30, "s", seconds),
      atMost(6000, "swaps", swapsToOpen),
    ],
  };
}

/** Counts round trips by how much longer a claim takes when each is made slow, so that none can hide in a driver. */
async function claim({ kind, url }: Server): Promise<Row> {
  const proxy = await startProxy(url);
  const store = await openStore(proxy.url);
  const records = (await store.list("default/node/")).length;
  async function timeOpen(delayMs: number): Promise<number> {
    proxy.delay(delayMs);
    const startMs = performance.now();
    const ids = await openGenerator({ store });
    const ms = performance.now() - startMs;
    proxy.delay(0);
    await ids.close();
    return ms;
  }
  const ms = Math.min(await timeOpen(0), await timeOpen(0), await timeOpen(0));
  const roundTrips = Math.round(((await timeOpen(ROUND_TRIP_MS)) - ms) / ROUND_TRIP_MS);
  await store.close();
  await proxy.close();
  return {
    work: "a claim, on an open connection",
    figures: [{ subject: kind, value: ms, unit: "ms" }],
    targets: [atLeast(GENERATORS, "records present", records), atMost(5, "round trips", roundTrips)],
  };
}

function killed(server: Server): Promise<Row> {
  return outage("the server killed", server.kind, server.url, server.kill, server.restart);
}

async function partitioned({ kind, url }: Server): Promise<Row> {
  const proxy = await startProxy(url);
  return outage("the server cut off in silence", kind, proxy.url, proxy.blackhole, proxy.restore).finally(proxy.close);
}

async function outage(
  work: string,
  kind: string,
  store: string,
  begin: () => unknown,
  end: () => unknown,
): Promise<Row> {
  const ids = await openGenerator({ store, namespace: "outage", create: true, neverUsed: true, reserveMs: RESERVE_MS });
  await sleep(RESERVE_MS / 2);
  const [lastedMs] = await Promise.all([msUntil(ids, "GRANT_EXPIRED"), begin()]);
  await end();
  const backMs = await msUntil(ids, "an ID");
  await ids.close();
  return {
    work: `${work}, under a generator with a reserve of ${RESERVE_MS} ms`,
    figures: [{ subject: kind, value: lastedMs, unit: "ms of minting" }],
    targets: [
      atLeast(0.8, "of the reserve before GRANT_EXPIRED", lastedMs / RESERVE_MS),
      atMost(5, "s from the store's return to the next ID", backMs / 1000),
    ],
  };
}

async function msUntil(ids: IdGenerator, wanted: "an ID" | "GRANT_EXPIRED"): Promise<number> {
  const startMs = performance.now();
  for (; performance.now() - startMs < MAX_WAIT_MS; await sleep(5)) {
    try {
      ids.next();
      if (wanted === "an ID") return performance.now() - startMs;
    } catch (error) {
      if ((error as GraupelError).code !== "GRANT_EXPIRED") throw error;
      if (wanted === "GRANT_EXPIRED") return performance.now() - startMs;
    }
  }
  return Number.NaN;
}
