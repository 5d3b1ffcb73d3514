// The generators and sequences that each registry or meter shows.
import { checkName } from "../../core/check.ts";
import { sharedAcrossCopies } from "../../core/copies.ts";
import { GraupelError } from "../../core/errors.ts";
import type { Sequence } from "../../sequence/api.ts";
import type { IdGenerator } from "../../snowflake/api.ts";

/** Generators and sequences, open or not, by name. A name is 1 to 100 of A-Z, a-z, 0-9, `_`, `-` and `.`. */
export type MetricSources = Readonly<Record<string, IdGenerator | Sequence>>;

/** A generator and a sequence may have the same name. */
export interface Shown {
  generators: ReadonlyMap<string, IdGenerator>;
  sequences: ReadonlyMap<string, Sequence>;
}

/** OpenTelemetry merges the series of an instrument past 2,000. */
const MAX_SOURCES = 1000;

/** Adds all of them, or none. `shown` is one object for each target, so it also has what later calls add. */
export function addSources(target: object, sources: MetricSources): { shown: Shown; isFirst: boolean } {
  // A hot reload may load this file again, and keep the registry.
  const byTarget = sharedAcrossCopies("metrics", new WeakMap<object, Shown>());
  const isFirst = !byTarget.has(target);
  const shown = byTarget.get(target) ?? { generators: new Map(), sequences: new Map() };
  byTarget.set(target, Object.assign(shown, withSources(shown, sources)));
  return { shown, isFirst };
}

function withSources(shown: Shown, sources: MetricSources): Shown {
  if (Object.prototype.toString.call(sources) !== "[object Object]" || typeof sources.status === "function") {
    throw new GraupelError("INVALID_ARGUMENT", "Pass generators and sequences by name, as in { ids, invoices }.");
  }
  const [generators, sequences] = [new Map(shown.generators), new Map(shown.sequences)];
  for (const [name, source] of Object.entries(sources)) {
    checkName("A name in metrics", name);
    const status = Object(typeof source?.status === "function" && source.status());
    if ("grantLeftMs" in status) generators.set(name, source as IdGenerator);
    else if ("inHand" in status) sequences.set(name, source as Sequence);
    else
      throw new GraupelError(
        "INVALID_ARGUMENT",
        `${name} is not a generator or a sequence. If it is a promise, await it.`,
      );
  }
  if (generators.size + sequences.size <= MAX_SOURCES) return { generators, sequences };
  const message = `A registry or a meter shows ${MAX_SOURCES} generators and sequences at most. Use fixed names.`;
  throw new GraupelError("LIMIT_EXCEEDED", message);
}
