import { GraupelError } from "../core/errors.ts";
import type { Stored } from "./record.ts";
import { get, type Steps, swap } from "./steps.ts";
import { outdated, Write, type WriteOutcome, type Writer } from "./write.ts";

/** A record, and what its writer last read of it. */
export interface UpdateTarget<Body> {
  readonly key: string;
  readonly known: Stored<Body> | undefined;
  readonly parse: (key: string, bytes: string) => Stored<Body>;
}

const MAX_CONFLICTS = 32;

/**
 * Writes what `change` makes of a record, and starts over from the newer record whenever another writer came first.
 * It returns only what the store acknowledged. So if `change` returns the very record that it was given, the same
 * bytes are written again: they may be the trace of a write that failed, and not yet durable.
 */
export function* update<Body extends object>(
  { key, known, parse }: UpdateTarget<Body>,
  change: (current: Stored<Body> | undefined) => Body,
  writer: Writer,
): Steps<Stored<Body>> {
  for (let current = known, conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
    const body = change(current);
    const outcome =
      body === current?.record
        ? yield* confirm(key, current, writer)
        : yield* new Write(key, current, body, writer).send();
    if (outcome.acknowledged) return outcome.acknowledged;
    current = outcome.found === undefined ? undefined : parse(key, outcome.found);
  }
  throw new GraupelError(
    "STORE_UNAVAILABLE",
    `Other clients changed "${key}" ${MAX_CONFLICTS} times during one update. Try again; for a fence, keep them off first.`,
  );
}

function* confirm<Body>(key: string, stored: Stored<Body>, writer: Writer): Steps<WriteOutcome<Body>> {
  if (writer.prepare) yield* writer.prepare();
  if (writer.isOutdated?.()) throw outdated(key);
  const conditions = writer.conditions?.() ?? {};
  if (yield* swap(key, stored.bytes, stored.bytes, conditions)) return { acknowledged: stored };
  const found = yield* get(key);
  if (found === stored.bytes && writer.recheck) yield* writer.recheck(conditions);
  return { acknowledged: undefined, found };
}
