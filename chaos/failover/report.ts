// The table of a run, in Markdown.
import { table } from "../../test/support/markdown.ts";
import { showCount, sum } from "../counts.ts";
import type { Outcome } from "./setup-run.ts";

const COLUMNS: Readonly<Record<string, (outcome: Outcome) => number>> = {
  failovers: (outcome) => outcome.failovers,
  takeovers: (outcome) => outcome.takeovers,
  "old primary up": (outcome) => outcome.splits,
  "acknowledged writes lost": (outcome) => outcome.writesLost,
  generators: (outcome) => outcome.generators,
  IDs: (outcome) => outcome.ids,
  "duplicate IDs": (outcome) => outcome.duplicateIds,
  "sequence values": (outcome) => outcome.values,
  "duplicate values": (outcome) => outcome.duplicateValues,
  halts: (outcome) => outcome.halts,
  "carried over": (outcome) => outcome.carriedOver,
  "refused within a grant": (outcome) => outcome.refusedEarly.length,
  "grant ran out": (outcome) => outcome.ranOut,
  alarms: (outcome) => outcome.alarms.length,
};

export function tableOf(outcomes: readonly Outcome[]): string {
  const totals = (some: readonly Outcome[]) => Object.values(COLUMNS).map((of) => showCount(sum(some.map(of))));
  const head = ["set-up", "mode", ...Object.keys(COLUMNS)];
  const rows = outcomes.map((outcome) => [outcome.setup, outcome.mode, ...totals([outcome])]);
  return table(head, [...rows, ["in all", "", ...totals(outcomes)]]);
}
