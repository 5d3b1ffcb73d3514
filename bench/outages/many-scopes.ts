// Closing, and the operator's commands, on a sequence with many scopes.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { doctor, fence, fenceSequence, resume } from "graupel/admin";
import { openSequence } from "graupel/sequence";
import { openStore, type Store, type StoreEntry } from "graupel/stores";
import pg from "pg";
import { type Server, startServer } from "../../test/support/servers.ts";
import { merged } from "../merge.ts";
import { atMost, type Row } from "../suite.ts";

const CLOSED_SCOPES = 10_000;
const STORED_SCOPES = 100_000;
const NEW = { name: "orders", create: true, neverUsed: true, onEvent() {} };

export async function closeOnFiles(): Promise<Row> {
  const store = mkdtempSync(join(tmpdir(), "graupel-"));
  try {
    const sequence = await openSequence({ ...NEW, store });
    for (let scope = 0; scope < CLOSED_SCOPES; scope++) await sequence.scope(`${scope}`).next();
    const delays = monitorEventLoopDelay({ resolution: 1 });
    delays.enable();
    await sleep(10);
    const ms = await timed(sequence.close);
    await sleep(10);
    delays.disable();
    return {
      work: "close() with 10,000 scopes on the file store",
      figures: [],
      targets: [
        // The write that is under way at 5 s is finished.
        atMost(5.1, "s in all", ms / 1000),
        atMost(100, "ms that the event loop was blocked, at the longest", delays.max / 1e6),
      ],
    };
  } finally {
    rmSync(store, { recursive: true });
  }
}

export async function commands(): Promise<Row> {
  const rows: Row[] = [];
  for (const kind of ["postgres", "redis"] as const) {
    const server = await startServer(kind);
    const store = await openStore(server.url);
    rows.push(await commandsOn(server, store).finally(() => store.close().then(server.stop)));
  }
  return merged(rows);
}

async function commandsOn(server: Server, store: Store): Promise<Row> {
  // With a `max`, `resume` must read every scope to see that the skip uses none up.
  await using sequence = await openSequence({ ...NEW, store, strict: true, max: 1e9 });
  await sequence.scope("first").next();
  await copyScope(server, store);
  const times = {
    "fence --sequence": await timed(() => fenceSequence({ store, name: NEW.name, above: 1000 })),
    fence: await timed(() => fence({ store })),
    doctor: await timed(() => doctor({ store })),
    resume: await timed(() => resume({ store, skip: 1000 })),
  };
  return {
    work: "an operator's commands on a sequence with 100,000 scopes",
    figures: Object.entries(times).map(([name, value]) => ({ subject: `${server.kind}, ${name}`, value, unit: "ms" })),
    targets: [atMost(15, "s for the slowest", Math.max(...Object.values(times)) / 1000)],
  };
}

/** Drawing from each scope would take minutes. */
async function copyScope({ kind, url }: Server, store: Store): Promise<void> {
  const [{ key, value }] = (await store.list("default/scope/")) as [StoreEntry];
  if (kind === "postgres") {
    const client = await new pg.Client(url).connect();
    const sql =
      "INSERT INTO graupel.graupel SELECT name || n, value FROM graupel.graupel, generate_series(2, $1) n WHERE name = $2";
    return void (await client.query(sql, [STORED_SCOPES, key]).finally(() => client.end()));
  }
  let copies = 1;
  const copier = async () => {
    while (copies < STORED_SCOPES) await store.swap(`${key}${++copies}`, undefined, value);
  };
  await Promise.all(Array.from({ length: 200 }, copier));
}

async function timed(work: () => Promise<unknown>): Promise<number> {
  const startMs = performance.now();
  await work();
  return performance.now() - startMs;
}
