// The table of the comparison with other generators, in Markdown.
import { table } from "../test/support/markdown.ts";
import { showCount } from "./counts.ts";
import type { CaseResult, Comparison } from "./peers.ts";

function cellOf({ ids, duplicates, refused }: CaseResult): string {
  return `${showCount(duplicates)} of ${showCount(ids)}${refused ? ", threw" : ""}`;
}

export function tableOfPeers(comparison: Comparison): string {
  const cases = Object.keys(Object.values(comparison)[0] ?? {});
  const rows = Object.entries(comparison).map(([name, results]) => [name, ...Object.values(results).map(cellOf)]);
  return table(["duplicates", ...cases], rows);
}
