// On-demand generators on real servers.
import { setTimeout as sleep } from "node:timers/promises";
import { type IdGenerator, openGenerator } from "graupel";
import { openSequence } from "graupel/sequence";
import { openStore, type Store } from "graupel/stores";
import { startProxy } from "../../test/support/proxy.ts";
import type { Server } from "../../test/support/servers.ts";
import { isolate } from "../isolate.ts";
import type { Frozen } from "../subjects/frozen.ts";
import { atLeast, atMost, countDuplicates, quantile, type Row } from "../suite.ts";

const GENERATORS = 10_000;
const AT_ONCE = 100;
const IDS_EACH = 100;
/** Each is a store object with connections of its own, as a process would have. */
const CLIENTS = 10;
const ROUND_TRIP_MS = 150;
const MAX_LAG_MS = 2000;
const SPARE_NODES = [1000, 1001, 1002, 1003, 1004, 1005, 1006, 1007];

function counting(store: Store, calls: { swaps: number; lists: number }): Store {
  return {
    ...store,
    swap(...call) {
      calls.swaps++;
      return store.swap(...call);
    },
    list(...call) {
      calls.lists++;
      return store.list(...call);
    },
  };
}

export async function manyOnDemand(url: string): Promise<Row> {
  await openGenerator({ store: url, create: true, neverUsed: true, onDemand: true }).then((first) => first.close());
  const stores = await Promise.all(Array.from({ length: CLIENTS }, () => openStore(url)));
  const calls = { swaps: 0, lists: 0 };
  const fleet: IdGenerator[] = [];
  const ids = new BigUint64Array(GENERATORS * IDS_EACH);
  const firstMs: number[] = [];
  const failures: string[] = [];
  let [started, minted] = [0, 0];

  async function start(n: number): Promise<void> {
    const startMs = performance.now();
    const generator = await openGenerator({ store: counting(stores[n % CLIENTS] as Store, calls), onDemand: true });
    fleet.push(generator);
    const batch = await generator.nextManyAsync(IDS_EACH);
    firstMs.push(performance.now() - startMs);
    ids.set(batch, minted);
    minted += batch.length;
  }
  const caller = async () => {
    while (started < GENERATORS) await start(started++).catch((error) => failures.push(`${error}`));
  };
  const startMs = performance.now();
  await Promise.all(Array.from({ length: AT_ONCE }, caller));
  const seconds = (performance.now() - startMs) / 1000;

  for (const failure of [...new Set(failures)].slice(0, 10)) console.warn(failure);
  const records = await (stores[0] as Store).list("default/node/");
  await Promise.all(stores.map((store) => store.close()));
  return {
    work: `10,000 on-demand generators on PostgreSQL, ${AT_ONCE} starting at a time, none closed`,
    figures: [
      { subject: "in all", value: seconds, unit: "s" },
      { subject: "from opening to the first IDs, the median", value: quantile(firstMs, 0.5), unit: "ms" },
      { subject: "the 99th percentile", value: quantile(firstMs, 0.99), unit: "ms" },
      { subject: "swaps", value: calls.swaps / GENERATORS, unit: "a generator" },
      { subject: "lists", value: calls.lists / GENERATORS, unit: "a generator" },
      { subject: "nodes used", value: records.length, unit: "nodes" },
    ],
    targets: [
      atMost(0, "calls that failed", failures.length),
      atMost(0, "duplicates", countDuplicates(ids.subarray(0, minted))),
      atMost(0, "nodes left held", records.filter(({ value }) => JSON.parse(value).state !== "closed").length),
    ],
  };
}

/** Counts round trips by how much longer the work takes when each is made slow, so that none can hide in a driver. */
export async function roundTrips({ kind, url }: Server): Promise<Row> {
  const proxy = await startProxy(url);
  const store = await openStore(proxy.url);
  // A sequence makes no call by itself, and has the store keep its connection.
  await openSequence({ store, namespace: "other", name: "idle", create: true, neverUsed: true, onEvent() {} });
  const calls = { swaps: 0, lists: 0 };
  const options = { store: counting(store, calls), namespace: "trips", onDemand: true };
  // As in a namespace that is in use, each has a record: a store may need more trips to replace one than to make it.
  for (const node of SPARE_NODES) {
    await (await openGenerator({ ...options, store, node, create: true, neverUsed: true })).nextAsync();
  }

  async function count(work: (n: number) => Promise<unknown>): Promise<number> {
    const times: number[] = [];
    for (const [n, delayMs] of [0, 0, 0, ROUND_TRIP_MS].entries()) {
      proxy.delay(delayMs);
      const startMs = performance.now();
      await work(n);
      times.push(performance.now() - startMs);
      proxy.delay(0);
    }
    return Math.round(((times.pop() as number) - Math.min(...times)) / ROUND_TRIP_MS);
  }
  const fleet: IdGenerator[] = [];
  const first = await count(async (n) => {
    fleet[n] = await openGenerator(options);
    await fleet[n].nextAsync();
  });
  await sleep(1.1 * MAX_LAG_MS);
  const later = await count(async (n) => fleet[n]?.nextAsync());
  if (fleet.some((ids) => ids.status().shortGrants !== 2)) throw new Error("A call that was timed took no grant.");
  await store.close();
  const unconnected = await count(async (n) => {
    // Generators share a connection unless their URLs differ.
    fleet[n] = await openGenerator({ ...options, store: `${proxy.url}?timeoutMs=${10_000 + n}` });
    await fleet[n].nextAsync();
  });
  await Promise.all(fleet.map((ids) => ids.close()));
  await proxy.close();
  return {
    work: "the first ID of a cold on-demand generator",
    figures: [
      { subject: `${kind}, on an open connection`, value: first, unit: "round trips" },
      { subject: `${kind}, with its login and checks`, value: unconnected, unit: "round trips" },
      { subject: `${kind}, a later grant`, value: later, unit: "round trips" },
    ],
    targets: [
      atMost(5, "round trips, on an open connection", first),
      atMost(3, "round trips for a later grant", later),
      atMost(0, "lists", calls.lists),
    ],
  };
}

export async function frozen(url: string): Promise<Row> {
  const script = new URL("../subjects/frozen.ts", import.meta.url);
  const { freezes, oldestMs } = await isolate<Frozen>(script, url, `${MAX_LAG_MS}`);
  return {
    work: "an on-demand process, frozen by SIGSTOP between calls and at each step of a grant",
    figures: [],
    targets: [
      atLeast(6, "freezes", freezes),
      atMost(MAX_LAG_MS, "ms of age in the oldest ID, which is maxLagMs", oldestMs),
    ],
  };
}
