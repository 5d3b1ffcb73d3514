// Counts what a run's workers wrote down.
import { sum } from "../counts.ts";
import { findDuplicates } from "../duplicates.ts";
import type { Testbed } from "../testbed.ts";
import { readValueLog } from "../value-log.ts";
import { readEntries } from "./journal.ts";
import type { Round } from "./rounds.ts";
import { SEQUENCES, TELLTALE_SKIP } from "./settings.ts";

export interface Tally {
  readonly failovers: number;
  /** Failovers that lost the run's marker. */
  readonly lossy: number;
  readonly takeovers: number;
  /** Rounds in which a worker went on sending swaps to an old primary that stayed up. */
  readonly splits: number;
  /** Workers' acknowledged swaps. A lower bound: it leaves out those in flight at a cut or a failover. */
  readonly writesLost: number;
  readonly generators: number;
  readonly ids: number;
  readonly duplicateIds: number;
  readonly values: number;
  readonly duplicateValues: number;
  readonly halts: number;
  /** Counters whose values span `TELLTALE_SKIP`, and counters that gave none. */
  readonly skipped: number;
  readonly unused: number;
  readonly carriedOver: number;
  /** Holders whose grant ran out before they could renew it. */
  readonly ranOut: number;
  readonly refusedEarly: readonly string[];
  readonly nodesTaken: readonly string[];
  readonly alarms: readonly string[];
}

export function tally(testbed: Testbed, rounds: readonly Round[]): Tally {
  const journals = testbed.files(".journal");
  const check = (ending: string) => findDuplicates(testbed.files(`.${ending}`), testbed.directory);
  const [ids, counters] = [check("ids"), SEQUENCES.map(check)];
  const lossy = rounds.filter(({ markerLost }) => markerLost);
  const lost = readEntries(journals, "acknowledged").filter(({ sentMs, answeredMs }) =>
    lossy.some(({ cutMs, failOverMs }) => sentMs > cutMs && answeredMs < failOverMs),
  );
  const refusals = readEntries(journals, "refused");
  const early = refusals.filter(({ grantLeftMs }) => grantLeftMs > 0);
  return {
    failovers: rounds.length,
    lossy: lossy.length,
    takeovers: rounds.filter(({ tookOver }) => tookOver).length,
    splits: rounds.filter(({ onOldPrimary }) => onOldPrimary?.sent).length,
    writesLost: lost.length + sum(rounds.map(({ onOldPrimary }) => onOldPrimary?.acknowledged ?? 0)),
    generators: readEntries(journals, "first-id").length,
    ids: ids.values,
    duplicateIds: ids.duplicates,
    values: sum(counters.map(({ values }) => values)),
    duplicateValues: sum(counters.map(({ duplicates }) => duplicates)),
    halts: readEntries(journals, "sequence-halted").length,
    skipped: SEQUENCES.filter((name) => spanOf(testbed.files(`.${name}`)) >= TELLTALE_SKIP).length,
    unused: counters.filter(({ values }) => values === 0).length,
    carriedOver: readEntries(journals, "carried-over").length,
    ranOut: refusals.length - early.length,
    refusedEarly: early.map(({ code, grantLeftMs }) => `${code} with ${grantLeftMs} ms left`),
    nodesTaken: readEntries(journals, "lost").flatMap(({ owed, detail }) => (owed ? detail : [])),
    alarms: readEntries(journals, "false-alarm").map(({ message }) => message),
  };
}

function spanOf(logs: readonly string[]): number {
  let [lowest, highest] = [Number.POSITIVE_INFINITY, 0];
  for (const log of logs) {
    for (const chunk of readValueLog(log)) {
      for (const value of chunk)
        [lowest, highest] = [Math.min(lowest, Number(value)), Math.max(highest, Number(value))];
    }
  }
  return highest - lowest;
}
