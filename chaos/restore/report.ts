// The table of a run, in Markdown. Losses that showed no sign have rows and a total of their own.
import { type Cells, table } from "../../test/support/markdown.ts";
import { showCount, sum } from "../counts.ts";
import type { Outcome } from "./verdict.ts";

const COLUMNS: Readonly<Record<string, (outcome: Outcome) => number>> = {
  losses: () => 1,
  IDs: (outcome) => outcome.ids,
  "sequence values": (outcome) => outcome.values,
  "ticks used twice": (outcome) => outcome.ticksUsedTwice,
  "repeated IDs": (outcome) => outcome.repeatedIds,
  "repeated values": (outcome) => outcome.repeatedValues,
  "running generators refused": (outcome) => outcome.refusals.length,
};

export function splitBySign(outcomes: readonly Outcome[]): Record<"seen" | "unseen", Outcome[]> {
  return {
    seen: outcomes.filter(({ sign }) => sign !== "none"),
    unseen: outcomes.filter(({ sign }) => sign === "none"),
  };
}

function rowsOf(total: string, outcomes: readonly Outcome[]): Cells[] {
  const labelOf = ({ store, loss, sign }: Outcome) => `${store} | ${loss} | ${sign}`;
  const totals = (some: readonly Outcome[]) => Object.values(COLUMNS).map((of) => showCount(sum(some.map(of))));
  const rows = [...new Set(outcomes.map(labelOf))].map((label) => [
    ...label.split(" | "),
    ...totals(outcomes.filter((outcome) => labelOf(outcome) === label)),
  ]);
  return outcomes.length > 0 ? [...rows, [total, "", "", ...totals(outcomes)]] : [];
}

export function tableOf(outcomes: readonly Outcome[]): string {
  const { seen, unseen } = splitBySign(outcomes);
  const head = ["store", "loss", "sign", ...Object.keys(COLUMNS)];
  return table(head, [...rowsOf("all with a sign", seen), ...rowsOf("all with no sign", unseen)]);
}
