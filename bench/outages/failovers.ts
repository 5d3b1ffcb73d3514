// What generators notice of a failover and of a restart, in a namespace with the default settings.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { type IdGenerator, openGenerator } from "graupel";
import { init } from "graupel/admin";
import { openStore } from "graupel/stores";
import { startReplicatedMysql } from "../../test/support/replication/mysql.ts";
import { startReplicatedPostgres } from "../../test/support/replication/postgres.ts";
import { startRedisUnderSentinel } from "../../test/support/replication/redis.ts";
import type { ReplicatedStore } from "../../test/support/replication.ts";
import { command, DEFAULT_PERSISTENCE } from "../../test/support/servers/redis-admin.ts";
import { startServer } from "../../test/support/servers.ts";
import { merged } from "../merge.ts";
import { atMost, type Row } from "../suite.ts";

const SWITCHOVER_MS = 300;
const GONE_AFTER_MS = 30;
const WATCHED_MS = 8000;
const QUIET = { onEvent() {} };

export async function switchover(): Promise<Row> {
  const rows: Row[] = [];
  async function measure<Pair extends ReplicatedStore>(
    name: string,
    pair: Pair,
    stopPrimary?: (pair: Pair) => unknown,
  ) {
    async function switchOver() {
      // Sentinel takes longer than this by itself.
      if (stopPrimary) await Promise.all([stopPrimary(pair), sleep(SWITCHOVER_MS)]);
      await pair.failOver();
    }
    try {
      await setUp(pair.url);
      rows.push(rowOf("a planned switchover", name, await through(pair.url, switchOver, pair.caughtUp)));
    } finally {
      await pair.stop();
    }
  }
  await measure("PostgreSQL", await startReplicatedPostgres(), ({ primary }) => {
    const pid = Number.parseInt(readFileSync(`${primary().config.directory}/data/postmaster.pid`, "utf8"), 10);
    process.kill(pid, "SIGINT");
  });
  await measure("MariaDB", await startReplicatedMysql("mariadb"), ({ primary }) => primary().query("SHUTDOWN"));
  await measure("Redis under Sentinel", await startRedisUnderSentinel());
  return merged(rows);
}

export async function redisRestart(): Promise<Row> {
  const server = await startServer("redis", { args: DEFAULT_PERSISTENCE });
  async function measure(name: string): Promise<Row> {
    const saveAsOnShutdown = () => command(server.port, "SAVE");
    return rowOf("an ordinary Redis restarts", name, await through(server.url, server.restart, saveAsOnShutdown));
  }
  try {
    await setUp(server.url);
    // The first restart bars leases, so the running generator meets the second on short grants.
    return merged([await measure("just after init"), await measure("a second time")]);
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
      figure("a running generator threw", refusedMs),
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

/** One generator is under load throughout. Once the server has gone, one opens, and an on-demand one needs a grant. */
async function through(store: string, event: () => Promise<unknown>, prepare: () => Promise<unknown>) {
  // Each has connections of its own, as in three processes.
  const stores = await Promise.all([openStore(store), openStore(store), openStore(store)]);
  const running = await openGenerator({ store: stores[0], ...QUIET });
  const onDemand = await openGenerator({ store: stores[1], onDemand: true, ...QUIET });
  await prepare();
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
      try {
        running.next();
      } catch {
        refusedMs += sinceStart() - lookedMs;
      }
      lookedMs = sinceStart();
    }
  }
  async function openNew(): Promise<number> {
    await using ids = await openGenerator({ store: stores[2], waitForStore: true, ...QUIET });
    await ids.nextAsync();
    return sinceStart();
  }
  const [eventMs, newMs, onDemandMs] = await Promise.all([
    event().then(sinceStart),
    sleep(GONE_AFTER_MS).then(openNew),
    sleep(GONE_AFTER_MS).then(() => load(onDemand)),
    load(running),
    watchNext(),
  ]);
  await Promise.all([running.close(), onDemand.close()]);
  await Promise.all(stores.map((each) => each.close()));
  return { eventMs, newMs, onDemandMs, refusedMs, failed };
}
