// The tables of docs/guarantees.md, from the runs that the commands of chaos/ have saved.
import { tableOfPeers } from "../../chaos/peers-report.ts";
import { savedRun, type Totals } from "../../chaos/results.ts";
import { table } from "./markdown.ts";

const count = (value: number) => value.toLocaleString("en");

export function evidence(): string {
  const [faults, failovers, restores] = [savedRun("faults"), savedRun("failovers"), savedRun("restores")];
  const row = (command: string, what: string, { events, ids, values, duplicates }: Totals) => [
    `\`${command}\``,
    `${count(events)} ${what}`,
    ...[ids, values, duplicates].map(count),
  ];
  return table(
    ["command", "what happened", "IDs", "sequence values", "duplicates"],
    [
      row(faults.command, "faults", faults.result),
      row(failovers.command, `failovers, which lost ${count(failovers.result.writesLost)} writes`, failovers.result),
      row(restores.command, "restores that show", restores.result.seen),
      row(restores.command, "restores with no sign", restores.result.unseen),
    ],
  );
}

export function peers(): string {
  const { command, result } = savedRun("peers");
  return `${tableOfPeers(result)}\n\nThe command \`${command}\` measured this.`;
}
