// One seed in, one verdict out.
import { backfills } from "./backfill/workload.ts";
import { farClocks } from "./far-clocks.ts";
import { overloads } from "./overload.ts";
import { ranges } from "./ranges.ts";
import { restores } from "./restore.ts";
import { sequences } from "./sequence/workload.ts";
import { failovers, snowflakes } from "./snowflake/workload.ts";
import { takeovers } from "./takeover.ts";
import { type TraceLine, type Violation, World } from "./world.ts";

export { runFleet } from "./fleet.ts";

export type Workload =
  "snowflake" | "sequence" | "backfill" | "failover" | "takeover" | "restore" | "clocks" | "overload" | "ranges";

export const WORKLOADS: Readonly<Record<Workload, (world: World) => Promise<void>>> = {
  snowflake: snowflakes,
  sequence: sequences,
  backfill: backfills,
  failover: failovers,
  takeover: takeovers,
  restore: restores,
  clocks: farClocks,
  overload: overloads,
  ranges,
};

const SHORT_TRACE_LINES = 30;

export interface Failure {
  readonly seed: number;
  readonly violation: Violation;
}

export interface Sweep {
  readonly failure: Failure | undefined;
  readonly counts: ReadonlyMap<string, number>;
}

export async function simulate(workload: Workload, seed: number, tracing = false): Promise<World> {
  const world = new World(seed, tracing);
  await WORKLOADS[workload](world);
  // Gives Node the turn in which it reports a rejection that nobody handled.
  await new Promise(setImmediate);
  return world;
}

/** Runs `seeds` seeds from `first` on, and stops at the first that fails. */
export async function sweep(workload: Workload, first: number, seeds: number): Promise<Sweep> {
  const counts = new Map<string, number>();
  let violation: Violation | undefined;
  const onUnhandled = (error: unknown) => {
    violation ??= { check: "leak", message: `nobody handled a rejection: ${error}`, key: undefined };
  };
  const { stackTraceLimit } = Error;
  // Refusals come by the million, and their stacks would take a third of the time.
  Error.stackTraceLimit = 0;
  process.on("unhandledRejection", onUnhandled);
  try {
    for (let seed = first; seed < first + seeds; seed++) {
      const world = await simulate(workload, seed);
      for (const [what, times] of world.counts) counts.set(what, (counts.get(what) ?? 0) + times);
      violation ??= world.violation;
      if (violation !== undefined) return { failure: { seed, violation }, counts };
    }
    return { failure: undefined, counts };
  } finally {
    process.off("unhandledRejection", onUnhandled);
    Error.stackTraceLimit = stackTraceLimit;
  }
}

export function showTrace(lines: readonly TraceLine[]): string {
  return lines.map(({ atMs, who, text }) => `${atMs.toFixed(1).padStart(10)} ms  ${who.padEnd(8)} ${text}`).join("\n");
}

/**
 * The seed's settings, then the last lines about the store, the record at fault and the processes that were named.
 * A run of like lines is cut to its last.
 */
export function shortTrace({ trace, violation }: World): TraceLine[] {
  const end = trace.findIndex(({ who }) => who === "checker") + 1 || trace.length;
  const involved = new Set(["store", "faults", "checker", ...(violation?.message.match(/\bp\d+\b/g) ?? [])]);
  const likeness = (line: TraceLine | undefined) => line && `${line.who} ${line.text.replace(/\d+/g, "")}`;
  const lines = trace
    .slice(0, end)
    .filter(({ who, key }) =>
      key === undefined || violation?.key === undefined ? involved.has(who) : key === violation.key,
    )
    .filter((line, index, lines) => likeness(line) !== likeness(lines[index + 1]));
  return [...trace.filter(({ who }) => who === "seed"), ...lines.slice(-SHORT_TRACE_LINES)];
}
