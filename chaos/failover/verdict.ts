// Which promises a run broke, and what it failed to show. No I/O.
import type { Mode } from "./rounds.ts";
import type { Tally } from "./tally.ts";

export function* problemsOf(mode: Mode, tally: Tally): Generator<string> {
  const { failovers, lossy, takeovers, writesLost } = tally;
  if (lossy < failovers) yield `Only ${lossy} of ${failovers} failovers lost what was written after the cut.`;
  if (mode !== "replicas" && writesLost === 0) yield "No acknowledged write was lost.";
  if (tally.ids === 0 || tally.unused > 0) yield "The generators or a counter gave nothing.";

  if (tally.duplicateIds > 0) yield `${tally.duplicateIds} duplicate IDs.`;
  if (tally.duplicateValues > 0) yield `${tally.duplicateValues} duplicate sequence values.`;
  yield* examples("generators reported that the store forgot", tally.alarms);
  yield* examples("generators were refused before their grant ended", tally.refusedEarly);
  yield* examples("generators lost a node that was still theirs", tally.nodesTaken);
  if (mode === "takeover") {
    if (takeovers < failovers) yield `Only ${takeovers} of ${failovers} failovers led to a takeover.`;
    if (tally.carriedOver === 0) yield "No generator kept its node through a takeover.";
    return;
  }

  if (writesLost > 0) yield `${writesLost} writes were acknowledged that no replica had.`;
  if (takeovers > 0) yield `${takeovers} failovers barred the nodes.`;
  if (tally.skipped > 0) yield `${tally.skipped} counters skipped.`;
  if (tally.halts > 0) yield `${tally.halts} sequences halted.`;
  if (tally.splits < Math.floor(failovers / 3))
    yield "In some round, no worker wrote to the old primary that stayed up.";
}

export function* examples(what: string, found: readonly string[]): Generator<string> {
  if (found.length > 0) yield `${found.length} ${what}: ${found.slice(0, 3).join("; ")}`;
}
