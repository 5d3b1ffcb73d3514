import type { Row } from "./suite.ts";

/** One piece of work on every store, with each target at its worst. */
export function merged(rows: readonly Row[]): Row {
  const { work, targets } = rows[0] as Row;
  const worst = targets.map((target, n) => {
    const values = rows.map((row) => row.targets[n]?.value as number);
    return { ...target, value: target.bound === "at most" ? Math.max(...values) : Math.min(...values) };
  });
  return { work, figures: rows.flatMap(({ figures }) => figures), targets: worst };
}
