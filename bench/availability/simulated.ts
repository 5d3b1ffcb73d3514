// What is too large or too long for a real run. The counts do not depend on the machine.
import { simulateFullPool } from "../../sim/full-pool.ts";
import { simulateLongOutage } from "../../sim/long-outage.ts";
import { atLeast, atMost, countDuplicates, type Row } from "../suite.ts";

const GENERATORS = 1500;
const HOUR_MS = 3_600_000;

export async function fullPool(): Promise<Row> {
  const load = { generators: GENERATORS, everyMs: 10, startsWithinMs: 10_000, runMs: 30_000 };
  const { opened, onShortGrants, ids, refused, storeCallsPerSecond } = await simulateFullPool(load);
  return {
    work: "1,500 leased generators on 1,008 nodes, each minting 100 a second for 30 s (simulated)",
    figures: [
      { subject: "minted", value: ids.length, unit: "IDs" },
      { subject: "on short grants", value: onShortGrants, unit: "generators" },
      ...Object.entries(storeCallsPerSecond).map(([verb, value]) => ({
        subject: `the store's load: ${verb}`,
        value,
        unit: "calls/s",
      })),
    ],
    targets: [
      atLeast(GENERATORS, "generators opened", opened),
      atMost(0, "calls refused", refused),
      atMost(0, "duplicates", countDuplicates(ids)),
    ],
  };
}

export async function longOutage(): Promise<Row> {
  const { minted, refused, disorders, lagMs, backMs } = await simulateLongOutage(6 * HOUR_MS, 1000);
  return {
    work: "an outage of six hours at 1,000 IDs a second, with lag allowed (simulated)",
    figures: [
      { subject: "minted", value: minted, unit: "IDs" },
      { subject: "the lag at its end", value: lagMs / HOUR_MS, unit: "h" },
    ],
    targets: [
      atMost(0, "calls refused", refused),
      atMost(0, "IDs repeated or out of order", disorders),
      atMost(5, "s from the store's return to an ID at the clock", backMs / 1000),
    ],
  };
}
