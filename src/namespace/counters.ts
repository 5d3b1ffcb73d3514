// What a namespace records for all its sequences and backfills. No clock bounds those, so after a takeover they halt
// until a person says how far to skip. No I/O.
import { isDecimal, isIntegerFrom } from "../records/record.ts";
import { type Counters, type Meta, showCause } from "./meta.ts";

const UNTOUCHED: Counters = { halted: false, takeovers: 0, skipped: "0" };

export function countersOf({ counters = UNTOUCHED, term }: Meta): Counters {
  const takeover = term?.takeover;
  if (!takeover || takeover.cause !== undefined) return counters;
  return { ...counters, owed: { takeover: takeover.id, takeovers: counters.takeovers } };
}

/** What they are after one more takeover. */
export function haltCounters(meta: Meta): Counters {
  const counters = countersOf(meta);
  return { ...counters, halted: true, takeovers: counters.takeovers + 1 };
}

export function resumeCounters(meta: Meta, skip: bigint): Counters {
  const counters = countersOf(meta);
  return { ...counters, halted: false, skipped: `${BigInt(counters.skipped) + skip}` };
}

/** Those of `found`, with totals no lower than were known. A counter that had applied more would miss the next skip. */
export function restoreCounters({ counters: found }: Meta, { counters: known }: Meta): Counters | undefined {
  return known === undefined ? found : atLeast(found ?? UNTOUCHED, known);
}

/** For the same reason, the totals that the records of counters show, where `meta` itself is lost. */
export function countersIn(records: readonly string[]): Counters {
  const totals = records.flatMap((bytes) => {
    try {
      const { applied, fencedAfter } = JSON.parse(bytes);
      return [applied, fencedAfter].filter((it) => isIntegerFrom(0, it?.takeovers) && isDecimal(it?.skipped));
    } catch {
      // Nothing is ever drawn from a record that is damaged.
      return [];
    }
  });
  return totals.reduce(atLeast, UNTOUCHED);
}

function atLeast(counters: Counters, { takeovers, skipped }: Pick<Counters, "takeovers" | "skipped">): Counters {
  return {
    ...counters,
    takeovers: Math.max(counters.takeovers, takeovers),
    skipped: BigInt(counters.skipped) > BigInt(skipped) ? counters.skipped : skipped,
  };
}

export function haltedMessage({ name, meta }: { readonly name: string; readonly meta: Meta }): string {
  return `The store of "${name}" ${showCause(meta)}, so its sequences and backfills are halted. ${showResume(name)}`;
}

/** The remedy for a halt. */
export function showResume(namespace: string): string {
  return `Run "graupel resume --namespace ${namespace} --skip N", where N is more than any one counter can have gone back by, lost skips included, or 0 if nothing was lost.`;
}
