// The tables of docs/guarantees.md, from the runs that the commands of chaos/ have saved.

import { showCount } from "../../chaos/counts.ts";
import { tableOfPeers } from "../../chaos/peers-report.ts";
import { savedRun, type Totals } from "../../chaos/results.ts";
import { table } from "../../test/support/markdown.ts";

export function evidence(): string {
  const [faults, failovers, restores] = [savedRun("faults"), savedRun("failovers"), savedRun("restores")];
  const row = (command: string, what: string, { events, ids, values, duplicates }: Totals) => [
    `\`${command}\``,
    `${showCount(events)} ${what}`,
    ...[ids, values, duplicates].map(showCount),
  ];
  return table(
    ["command", "what happened", "IDs", "sequence values", "duplicates"],
    [
      row(faults.command, "faults", faults.result),
      row(
        failovers.command,
        `failovers, which lost ${showCount(failovers.result.writesLost)} writes`,
        failovers.result,
      ),
      row(restores.command, "restores that show", restores.result.seen),
      row(restores.command, "restores with no sign", restores.result.unseen),
    ],
  );
}

export function peers(): string {
  const { command, result } = savedRun("peers");
  return `${tableOfPeers(result)}\n\nThe command \`${command}\` measured this.`;
}
