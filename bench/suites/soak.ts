// Ten minutes of load on one sidecar from 1,000 connections. SOAK_SECONDS sets another length, up to 840.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startSidecar } from "../../test/support/sidecar.ts";
import { isolate } from "../isolate.ts";
import type { Soak } from "../subjects/soak.ts";
import { atMost, quantile, type Row } from "../suite.ts";

export async function run(): Promise<Row[]> {
  const seconds = Number(process.env.SOAK_SECONDS ?? 600);
  if (!(seconds >= 10 && seconds <= 840)) throw new Error("SOAK_SECONDS must be from 10 to 840.");
  const store = mkdtempSync(join(tmpdir(), "graupel-bench-"));
  const sidecar = await startSidecar(["--store", store, "--create", "--port", "0", "--resp-port", "0"]);
  try {
    const script = new URL("../subjects/soak.ts", import.meta.url);
    const { ids, duplicates, errors, connections, longestArrivalMs, residentMiB } = await isolate<Soak>(
      script,
      sidecar.url,
      sidecar.respUrl,
      `${seconds}`,
    );
    for (const error of errors.slice(0, 10)) console.warn(error);
    // The first fifth is left out, since the heap is still finding its size.
    const fifth = Math.floor(residentMiB.length / 5);
    const early = quantile(residentMiB.slice(fifth, 2 * fifth), 0.5);
    const late = quantile(residentMiB.slice(-fifth), 0.5);
    const peak = Math.max(...residentMiB);
    return [
      {
        work: `${seconds} s of load from 1,000 connections, half on each protocol`,
        figures: [
          { subject: "IDs received and compared", value: ids, unit: "IDs" },
          { subject: "connections opened, all under load", value: connections, unit: "connections" },
          { subject: "resident memory, second fifth of the run", value: early, unit: "MiB" },
          { subject: "resident memory, last fifth", value: late, unit: "MiB" },
        ],
        targets: [
          atMost(0, "duplicates", duplicates),
          atMost(0, "errors", errors.length),
          atMost(2000, "ms at worst for a new connection's first ID", longestArrivalMs),
          atMost(200, "MiB at the peak", peak),
          atMost(1.1, "times the early memory at the end", late / early),
        ],
      },
    ];
  } finally {
    await sidecar.stop();
    rmSync(store, { recursive: true });
  }
}
