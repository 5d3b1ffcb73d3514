// More on-demand instances than the database has connections, each a process of its own.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { openGenerator } from "graupel";
import pg from "pg";
import { startServer } from "../../test/support/servers.ts";
import { compile } from "../isolate.ts";
import { atLeast, atMost, type Row } from "../suite.ts";

const INSTANCES = 200;
const MAX_WAIT_MS = 20_000;

export async function instances(afterwards: "idle" | "frozen"): Promise<Row> {
  const server = await startServer("postgres", { args: ["--max_connections=100"] });
  const admin = await new pg.Client(server.url).on("error", () => {}).connect();
  await admin.query("CREATE ROLE app LOGIN; GRANT CREATE ON DATABASE postgres TO app");
  const url = server.url.replace("postgres@", "app@");
  await (await openGenerator({ store: url, create: true, neverUsed: true, onDemand: true })).close();
  const command = [...compile(new URL("../subjects/instance.ts", import.meta.url)), url, afterwards];
  const fleet = Array.from({ length: INSTANCES }, () => spawn(process.execPath, command));
  const hearAll = () => Promise.all(fleet.map(async ({ stdout }) => `${await once(stdout, "data")}`));
  const held = async () =>
    (await admin.query("SELECT FROM pg_stat_activity WHERE application_name = 'graupel'")).rowCount;
  try {
    await hearAll();
    const done = new AbortController();
    const lockedOut = longestRefusalMs(url, done.signal);
    const startMs = performance.now();
    for (const { stdin } of fleet) stdin.write("go");
    const ids = new Set((await hearAll()).filter((id) => id !== "failed"));
    const servedMs = performance.now();
    while ((await held()) && performance.now() - servedMs < MAX_WAIT_MS) await sleep(20);
    const heldMs = performance.now() - servedMs;
    done.abort();
    return {
      work: `${afterwards} after one ID: ${INSTANCES} on-demand instances on a PostgreSQL with 100 connections`,
      figures: [
        { subject: "until the last has its ID", value: (servedMs - startMs) / 1000, unit: "s" },
        { subject: "the longest that the application was refused", value: (await lockedOut) / 1000, unit: "s" },
      ],
      targets: [
        atLeast(INSTANCES, "distinct IDs", ids.size),
        atMost(afterwards === "idle" ? 1 : 5, "s from the last ID until no connection is held", heldMs / 1000),
      ],
    };
  } finally {
    for (const child of fleet) child.kill("SIGKILL");
    await server.stop();
  }
}

/** The application asks for a new connection every 50 ms. */
async function longestRefusalMs(url: string, signal: AbortSignal): Promise<number> {
  let longestMs = 0;
  for (let refusedAtMs: number | undefined; !signal.aborted; await sleep(50)) {
    const client = new pg.Client(url).on("error", () => {});
    try {
      await client.connect().then(() => client.end());
      refusedAtMs = undefined;
    } catch {
      refusedAtMs ??= performance.now();
      longestMs = Math.max(longestMs, performance.now() - refusedAtMs);
    }
  }
  return longestMs;
}
