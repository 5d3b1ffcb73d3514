// Minting with more processes than nodes, and through long outages: short grants and lag. Its rows are in availability/.
import { missingProgram, SERVER_KINDS, startServer } from "../../test/support/servers.ts";
import { frozen, manyOnDemand, roundTrips } from "../availability/on-demand.ts";
import { realOutage } from "../availability/real-outage.ts";
import { fullPool, longOutage } from "../availability/simulated.ts";
import { merged } from "../merge.ts";
import type { Row } from "../suite.ts";

export async function run(): Promise<Row[]> {
  const absent = SERVER_KINDS.filter((kind) => kind !== "postgres" && missingProgram(kind));
  if (absent.length > 0) console.warn(`Not installed, so not measured: ${absent.join(", ")}.`);
  const kinds = SERVER_KINDS.filter((kind) => !absent.includes(kind));
  const servers = await Promise.all(kinds.map((kind) => startServer(kind)));
  const rows: Row[] = [];
  try {
    const trips: Row[] = [];
    for (const server of servers) trips.push(await roundTrips(server));
    for (const { url } of servers.filter(({ kind }) => kind === "postgres")) {
      rows.push(await manyOnDemand(url), merged(trips), await frozen(url));
    }
    rows.push(merged(await Promise.all(servers.map(realOutage))));
  } finally {
    await Promise.all(servers.map((server) => server.stop()));
  }
  return [...rows, await longOutage(), await fullPool()];
}
