// What a server says of itself, and what a swap must then name. A store that has no term is given one that never ends.
import type { Runtime } from "../core/runtime.ts";
import { type Conditions, type Steps, term } from "../records/steps.ts";
import type { StoreEntry, Term } from "../stores/contract.ts";
import { type Meta, NO_TERM } from "./meta.ts";
import type { StoreClock } from "./store-clock.ts";

/** Sets `clock` too, so that it never goes by an earlier term's server. */
export function* readServer(previous: string | undefined, clock: StoreClock, runtime: Runtime): Steps<Term> {
  const askedAtMs = runtime.monotonicMs();
  const server = yield* term(previous === NO_TERM ? undefined : previous);
  if (server === undefined) yield* clock.read();
  else clock.note(server.nowMs, askedAtMs);
  const noTerm = { id: NO_TERM, continues: true, volatile: false, unguarded: true };
  return { ...(server ?? noTerm), nowMs: Math.floor(server?.nowMs ?? clock.nowMs) };
}

/** `entry` is `meta`'s own, and is left out when that is what the swap writes. */
export function conditionsOf(
  { term, replicas = 0 }: Meta,
  server: Term | undefined,
  entry?: StoreEntry,
  maxReplicas: number = replicas,
): Conditions {
  return {
    guard: term && { term: term.id, identity: term.identity ?? "", start: term.start ?? "", entry },
    unguarded: server?.unguarded,
    replicas: Math.min(replicas, maxReplicas) || undefined,
  };
}
