export type Cells = readonly string[];

/** A Markdown table, in which each column of figures is aligned to the right. */
export function table(header: Cells, rows: readonly Cells[]): string {
  const isFigure = (column: number) => rows.every((row) => /^\**(?:\d|about)/.test(row[column] ?? ""));
  const rule = header.map((_, column) => (column > 0 && isFigure(column) ? "--:" : "---"));
  return [header, rule, ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}
