// What generators notice of a failover and of a restart, in a namespace with the default settings.
import { setTimeout as sleep } from "node:timers/promises";
import { type IdGenerator, openGenerator } from "graupel";
import { init } from "graupel/admin";
import { openStore } from "graupel/stores";
import { startReplicatedPostgres } from "../../test/support/replication/postgres.ts";
import { startRedisUnderSentinel } from "../../test/support/replication/redis.ts";
import type { ReplicatedStore } from "../../test/support/replication.ts";
import { command, DEFAULT_PERSISTENCE } from "../../test/support/servers/redis-admin.ts";
import { startServer } from "../../test/support/servers.ts";
import { merged } from "../merge.ts";
import { atMost, type Row } from "../suite.ts";

const WATCHED_MS = 8000;
const QUIET = { onEvent() {} };

export async function switchover(): Promise<Row> {
  const rows: Row[] = [];
  const starts = { PostgreSQL: startReplicatedPostgres, "Redis under Sentinel": startRedisUnderSentinel };
  for (const [name, start] of Object.entries(starts)) {
    const pair: ReplicatedStore = await start();
    try {
      await setUp(pair.url);
      const seen = await through(pair.url, pair.failOver, pair.caughtUp);
      rows.push(rowOf("a planned switchover", name, seen));
    } finally {
      await pair.stop();
    }
  }
  return merged(rows);
}

export async function redisRestart(): Promise<Row> {
  const server = await startServer("redis", { args: DEFAULT_PERSISTENCE });
  const restart = async () => {
    // As a shutdown does.
    await command(server.port, "SAVE");
    await server.restart();
  };
  try {
    await setUp(server.url);
    return rowOf("an ordinary Redis restarts just after init", "Redis", await through(server.url, restart));
  } finally {
    await server.stop();
  }
}

async function setUp(url: string): Promise<void> {
  const store = await openStore(url);
  await init({ store }).finally(store.close);
}

type Seen = Awaited<ReturnType<typeof through>>;

function rowOf(work: string, name: string, { eventMs, newMs, onDemandMs, refusedMs, failed }: Seen): Row {
  const figure = (subject: string, ms: number) => ({ subject: `${name}, ${subject}`, value: ms / 1000, unit: "s" });
  return {
    work,
    figures: [
      figure("the server was away", eventMs),
      figure("a leased generator threw", refusedMs),
      figure("a new generator waited", newMs),
      figure("an on-demand generator waited", onDemandMs),
    ],
    targets: [
      atMost(5, "s that a new or on-demand generator waited", Math.max(newMs, onDemandMs) / 1000),
      atMost(4, "s in which next() threw", refusedMs / 1000),
      atMost(0, "calls of nextAsync() that failed", failed),
    ],
  };
}

/** Two generators are under load throughout, and a third opens as the event begins. */
async function through(store: string, event: () => Promise<unknown>, prepare?: () => Promise<void>) {
  // Each has connections of its own, as in three processes.
  const stores = await Promise.all([openStore(store), openStore(store), openStore(store)]);
  const leased = await openGenerator({ store: stores[0], ...QUIET });
  const onDemand = await openGenerator({ store: stores[1], onDemand: true, ...QUIET });
  await prepare?.();
  const startMs = performance.now();
  const sinceStart = () => performance.now() - startMs;
  let [refusedMs, failed] = [0, 0];

  /** Resolves to the longest wait of one call. */
  async function load(ids: IdGenerator): Promise<number> {
    let longestMs = 0;
    for (; sinceStart() < WATCHED_MS; await sleep(10)) {
      const askedMs = sinceStart();
      await ids.nextAsync().catch(() => failed++);
      longestMs = Math.max(longestMs, sinceStart() - askedMs);
    }
    return longestMs;
  }
  async function watchNext(): Promise<void> {
    for (let lookedMs = 0; lookedMs < WATCHED_MS; ) {
      await sleep(10);
      if (!leased.status().ready) refusedMs += sinceStart() - lookedMs;
      lookedMs = sinceStart();
    }
  }
  async function openNew(): Promise<number> {
    await sleep(20);
    await using ids = await openGenerator({ store: stores[2], waitForStore: true, ...QUIET });
    await ids.nextAsync();
    return sinceStart();
  }
  const [eventMs, newMs, onDemandMs] = await Promise.all([
    event().then(sinceStart),
    openNew(),
    load(onDemand),
    load(leased),
    watchNext(),
  ]);
  await Promise.all([leased.close(), onDemand.close()]);
  await Promise.all(stores.map((each) => each.close()));
  return { eventMs, newMs, onDemandMs, refusedMs, failed };
}
