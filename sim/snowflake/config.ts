// The settings that a seed picks. They are tiny, so that nodes, sequences and generations run out all the time.
import type { GeneratorOptions } from "../../src/snowflake/api.ts";
import type { Random } from "../random.ts";
import { START_MS } from "../world.ts";
import type { Widths } from "./checker.ts";

export interface SeedConfig {
  readonly layout: { readonly epoch: number; readonly tickMs: number; readonly fields: Widths };
  /** Whether the layout begins, or ends, during the run. */
  readonly edge: "begins" | "ends" | undefined;
  /** Nodes 0 to `nodes - 1` may be leased. */
  readonly nodes: number;
  /** How many of those, from the top, give short grants only. */
  readonly spare: number;
  readonly processes: number;
  /** The share of processes that take short grants on demand. */
  readonly onDemand: number;
  readonly maxReserveMs: number;
  readonly takeoverMarginMs: number;
  /** Whether the clients race to create the namespace. */
  readonly create: boolean;
  /** The share of processes that pin their node, or part of it. */
  readonly pinning: number;
  /** The share of its turns on which a process closes. */
  readonly churn: number;
}

/** One process's options, and the nodes that they allow it. */
export interface ProcessConfig {
  readonly options: Omit<GeneratorOptions, "store"> & { readonly maxRollbackMs: number };
  readonly nodes: readonly number[];
}

export function pickSeedConfig(random: Random): SeedConfig {
  const tickMs = random.pick([1, 1, 3, 10, 10, 50, 50, 250, 250, 1000]);
  const maxReserveMs = random.pick([200, 500, 500, 1000, 1000, 3000, 10_000]);
  const wide = random.chance(0.1);
  const low: [string, number][] = [
    ["zone", wide ? 5 : random.integer(0, 1)],
    ["worker", wide ? 5 : random.integer(0, 2)],
    ["sequence", wide ? 11 : random.integer(1, 3)],
    ["generation", random.pick([0, 0, 1, 2])],
  ];
  const fields = { time: wide ? 41 : 32, ...Object.fromEntries(random.shuffled(low).filter(([, bits]) => bits > 0)) };
  const bits = Object.values(fields).reduce((sum, width) => sum + width);

  const edge = random.pick([undefined, undefined, undefined, undefined, undefined, undefined, "begins", "ends"]);
  // Time is as wide as lets the layout end now, having begun after 1970.
  if (edge === "ends") fields.time = 24;
  const usedTicks = { begins: 0, ends: 2 ** 24 - Math.ceil((2 * maxReserveMs) / tickMs) };
  const ageMs = edge ? usedTicks[edge] * tickMs : bits > 60 ? 2 ** 39 : random.integer(1, 1000) * 100_000;

  const nodeCount = 2 ** ((low[0]?.[1] ?? 0) + (low[1]?.[1] ?? 0));
  const create = !wide && random.chance(0.1);
  const nodes = create ? nodeCount : Math.min(nodeCount, random.integer(1, 5));
  return {
    layout: { epoch: START_MS - ageMs, tickMs, fields },
    edge,
    nodes,
    spare: create ? Number(nodes >= 8) : Math.min(nodes - 1, random.pick([0, 1, 1, 2])),
    onDemand: random.pick([0, 0, 0.3, 0.7]),
    processes: random.integer(2, 5),
    maxReserveMs,
    takeoverMarginMs: Math.ceil(maxReserveMs * random.pick([0.05, 0.25, 0.5, 2])),
    create,
    pinning: random.pick([0, 0, 0.5, 1]),
    churn: random.pick([0, 0.02, 0.1, 0.3]),
  };
}

export function pickConfig(random: Random, seedConfig: SeedConfig): ProcessConfig {
  const { maxReserveMs, create } = seedConfig;
  // A namespace that its clients create takes its longest reserve from them.
  const onDemand = !create && random.chance(seedConfig.onDemand);
  const { node, nodes } = pickNodes(random, seedConfig, onDemand);
  const options = {
    node,
    onDemand,
    maxLagMs: random.pick([undefined, undefined, 0, Math.ceil(maxReserveMs / 4), 4 * maxReserveMs]),
    maxRollbackWaitMs: nodes.length > 1 ? random.pick([undefined, undefined, 0, 100]) : undefined,
    create,
    // Unset, it is the library's own choice, up to the namespace's limit.
    reserveMs: onDemand
      ? undefined
      : random.pick([maxReserveMs, Math.ceil(maxReserveMs / 2), create ? maxReserveMs : undefined]),
    maxRollbackMs: random.pick([0, 20, 20, 200, 1000]),
    maxSkewMs: random.pick([100, 10_000, 10_000]),
    timeoutMs: random.pick([0, 100, 1000, 3000]),
    spread: random.pick([undefined, undefined, true, false]),
    coarseClock: random.chance(0.3),
  };
  return { options, nodes };
}

function pickNodes(
  random: Random,
  seedConfig: SeedConfig,
  onDemand: boolean,
): { node: GeneratorOptions["node"]; nodes: number[] } {
  const all = Array.from({ length: seedConfig.nodes }, (_, node) => node);
  if (!random.chance(seedConfig.pinning)) return { node: undefined, nodes: all };
  // A spare node cannot be leased.
  const node = random.pick(onDemand ? all : all.slice(0, seedConfig.nodes - seedConfig.spare));
  const [high, low] = Object.entries(seedConfig.layout.fields).filter(([name]) => name === "zone" || name === "worker");
  if (high === undefined || low === undefined || random.chance(0.5)) return { node, nodes: [node] };

  const [name, read] = random.pick([
    [high[0], (node: number) => node >> low[1]],
    [low[0], (node: number) => node % 2 ** low[1]],
  ]);
  return { node: { [name]: read(node) }, nodes: all.filter((other) => read(other) === read(node)) };
}
