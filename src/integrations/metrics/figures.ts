// The figures of a generator and of a sequence. The sidecar shows the same ones, so one set of alerts serves both.
import type { CountsByCode } from "../../core/errors.ts";
import type { Layout } from "../../layout/layout.ts";
import type { SequenceStatus } from "../../sequence/api.ts";
import type { GeneratorStatus } from "../../snowflake/api.ts";

/** How prom-client combines the values of a cluster's workers. */
type Aggregator = "sum" | "min" | "max" | "omit";

export interface Description {
  readonly name: string;
  readonly help: string;
  readonly aggregator: Aggregator;
}

export type Labels = Readonly<Record<string, string>>;

export interface Sample {
  readonly labels: Labels;
  readonly value: number;
}

export interface Figure<Reading> extends Description {
  readonly read: (reading: Reading) => Sample[];
}

/** A series that starts at 1 shows no increase, so the usual causes of a failure are there from the start. */
const USUAL_CAUSES: CountsByCode = { STORE_UNAVAILABLE: 0, STORE_DENIED: 0, NOT_INITIALIZED: 0, CLOCK_SKEW: 0 };

export function isCounter(name: string): boolean {
  return name.endsWith("_total");
}

export function described(name: string, help: string, aggregator: Aggregator = "sum"): Description {
  return { name: `graupel_${name}`, help, aggregator };
}

function figure<Reading>(name: string, help: string, read: (r: Reading) => number, by?: Aggregator): Figure<Reading> {
  return { ...described(name, help, by), read: (reading) => [{ labels: {}, value: read(reading) }] };
}

function failures(name: string, help: string): Figure<{ readonly failuresByCode: CountsByCode }> {
  return {
    ...described(name, `${help}, by the code of their cause.`),
    read: ({ failuresByCode }) =>
      Object.entries({ ...USUAL_CAUSES, ...failuresByCode }).map(([code, value]) => ({ labels: { code }, value })),
  };
}

export function labelled(labels: Labels, samples: readonly Sample[]): Sample[] {
  return samples.map((sample) => ({ ...sample, labels: { ...labels, ...sample.labels } }));
}

// The sidecar adds to these two: it is not ready while it shuts down, and it mints other formats.
export const READY: Figure<GeneratorStatus> = figure("ready", "1 while it can mint.", (g) => Number(g.ready), "min");
export const IDS: Figure<GeneratorStatus> = figure("ids_total", "IDs minted.", (g) => g.minted);

export const GENERATOR_FIGURES: readonly Figure<GeneratorStatus>[] = [
  figure("stalls_total", "Ticks on which the sequence field ran out.", (g) => g.stalls),
  figure("clock_rollbacks_total", "Steps back of the clock.", (g) => g.rollbacks),
  figure("node", "The node of the latest grant.", (g) => g.node, "omit"),
  figure("grant_left_seconds", "How long it can mint without the store.", (g) => g.grantLeftMs / 1000, "min"),
  figure("lag_seconds", "How far behind the clock the next ID's time would be.", (g) => g.lagMs / 1000, "max"),
  figure("on_short_grants", "1 while it has no node of its own.", (g) => Number(g.onShortGrants), "max"),
  figure("claims_total", "Nodes claimed.", (g) => g.claims),
  figure("renewals_total", "Renewals of the grant.", (g) => g.renewals),
  figure("short_grants_total", "Short grants taken.", (g) => g.shortGrants),
  failures("renewal_failures_total", "Failed attempts to get a grant"),
];

export const LAYOUT_FIGURES: readonly Figure<Layout>[] = [
  figure("layout_end_timestamp_seconds", "When the layout stops minting.", (l) => Date.parse(l.end) / 1000, "min"),
  figure("layout_tick_seconds", "The length of the layout's tick.", (l) => l.tickMs / 1000, "max"),
];

export const SEQUENCE_FIGURES: readonly Figure<SequenceStatus>[] = [
  figure("sequence_values_total", "Values drawn from each sequence.", (s) => s.drawn),
  figure("sequence_halted", "1 while it is halted, after lost writes.", (s) => Number(s.halted), "max"),
  figure("sequence_values_in_hand", "Values in memory, without those of scopes.", (s) => s.inHand, "min"),
  figure("sequence_scopes", "Scopes in memory.", (s) => s.scopes),
  figure("sequence_waiting_calls", "Calls that are waiting for the store.", (s) => s.waiting),
  figure("sequence_waits_total", "Calls that had to wait for the store.", (s) => s.waits),
  figure("sequence_fetches_total", "Writes to the store that took values.", (s) => s.fetches),
  figure("sequence_conflicts_total", "Writes that another client's came before.", (s) => s.conflicts),
  failures("sequence_fetch_failures_total", "Failed attempts to fetch values"),
];
