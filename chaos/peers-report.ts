// The table of the comparison with other generators, in Markdown.
import type { CaseResult, Comparison } from "./peers.ts";

function cellOf({ ids, duplicates, refused }: CaseResult): string {
  return `${duplicates.toLocaleString("en")} of ${ids.toLocaleString("en")}${refused ? ", threw" : ""}`;
}

export function tableOfPeers(comparison: Comparison): string {
  const cases = Object.keys(Object.values(comparison)[0] ?? {});
  const rows = Object.entries(comparison).map(([name, results]) => [name, ...Object.values(results).map(cellOf)]);
  return [["duplicates", ...cases], ["---", ...cases.map(() => "--:")], ...rows]
    .map((cells) => `| ${cells.join(" | ")} |`)
    .join("\n");
}
