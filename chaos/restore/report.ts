// The table of a run, in Markdown. Losses that showed no sign have rows and a total of their own.
import { sum } from "../goal.ts";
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

export function tableOf(outcomes: readonly Outcome[]): string {
  const labelOf = ({ store, loss, sign }: Outcome) => `${store} | ${loss} | ${sign}`;
  const rowOf = (label: string, some: readonly Outcome[]) =>
    [label, ...Object.values(COLUMNS).map((of) => sum(some.map(of)).toLocaleString("en"))].join(" | ");
  const rowsOf = (total: string, some: readonly Outcome[]) => [
    ...[...new Set(some.map(labelOf))].map((label) =>
      rowOf(
        label,
        some.filter((outcome) => labelOf(outcome) === label),
      ),
    ),
    ...(some.length > 0 ? [rowOf(`${total} |  | `, some)] : []),
  ];
  const head = ["store", "loss", "sign", ...Object.keys(COLUMNS)];
  const [seen, unseen] = [true, false].map((shows) => outcomes.filter(({ sign }) => (sign !== "none") === shows));
  return [
    head.join(" | "),
    head.map(() => "---").join(" | "),
    ...rowsOf("all with a sign", seen ?? []),
    ...rowsOf("all with no sign", unseen ?? []),
  ]
    .map((row) => `| ${row} |`)
    .join("\n");
}
