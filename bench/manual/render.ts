// Writes the saved results into the manual, between its markers, and draws its chart.
import { readFileSync, writeFileSync } from "node:fs";
import { drawChart } from "./chart.ts";
import { savedRun } from "./saved-run.ts";
import { TABLES } from "./tables.ts";

const ROOT = new URL("../../", import.meta.url);
const PAGES = ["README.md", "docs/performance.md", "docs/guarantees.md"];
const MARKED = /(<!-- figures: ([\w-]+) -->\n)[\s\S]*?(<!-- end -->)/g;

function fill(page: string): string {
  return page.replace(MARKED, (_, start: string, name: string, end: string) => {
    const table = TABLES[name];
    if (table === undefined) throw new Error(`There is no table "${name}" in bench/manual/tables.ts.`);
    return `${start}${table()}\n${end}`;
  });
}

/** Each file's text, as the saved results make it. */
export function renderManual(): Map<URL, string> {
  const pages = PAGES.map((page) => new URL(page, ROOT));
  return new Map([
    ...pages.map((page) => [page, fill(readFileSync(page, "utf8"))] as const),
    [new URL("docs/performance.svg", ROOT), drawChart(savedRun("snowflake").results)],
  ]);
}

export function writeManual(): void {
  for (const [file, text] of renderManual()) writeFileSync(file, text);
}
