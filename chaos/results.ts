// The saved runs in results/, from which the guarantees take their tables.
import { readFileSync, writeFileSync } from "node:fs";
import { sum } from "./counts.ts";
import type { Comparison } from "./peers.ts";

export interface Totals {
  /** Faults, failovers or restores. */
  readonly events: number;
  readonly ids: number;
  readonly values: number;
  readonly duplicates: number;
}

interface Runs {
  readonly faults: Totals;
  readonly failovers: Totals & { readonly writesLost: number };
  readonly restores: Readonly<Record<"seen" | "unseen", Totals>>;
  readonly peers: Comparison;
}

const fileOf = (name: keyof Runs) => new URL(`results/${name}.json`, import.meta.url);

/** Keeps a result with the command that gave it, unless the run has failed. */
export function saveRun<Name extends keyof Runs>(name: Name, result: Runs[Name]): void {
  if (process.exitCode) return;
  const flags = process.argv.slice(2).filter((word) => word !== "--save");
  const command = ["npm run", process.env.npm_lifecycle_event, ...(flags.length > 0 ? ["--", ...flags] : [])].join(" ");
  writeFileSync(fileOf(name), `${JSON.stringify({ command, result }, null, 1)}\n`);
}

export function savedRun<Name extends keyof Runs>(name: Name): { command: string; result: Runs[Name] } {
  return JSON.parse(readFileSync(fileOf(name), "utf8"));
}

export function totalsOf(parts: readonly Totals[]): Totals {
  const total = (field: keyof Totals) => sum(parts.map((part) => part[field]));
  return { events: total("events"), ids: total("ids"), values: total("values"), duplicates: total("duplicates") };
}
