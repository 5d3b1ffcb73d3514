// Writes the saved results into docs/performance.md, between its markers, and draws its chart.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { drawChart } from "./chart.ts";
import { type Figure, isMet, type Row, round, type Target } from "./suite.ts";

export interface Results {
  readonly node: string;
  readonly machine: string;
  readonly rows: readonly Row[];
}

export const RESULTS: URL = new URL("results/", import.meta.url);
const PAGE = new URL("../docs/performance.md", import.meta.url);
const CHART = new URL("../docs/performance.svg", import.meta.url);

/** A suite's results on each version of Node, oldest first. */
function resultsOf(suite: string): Results[] {
  const files = existsSync(RESULTS) ? readdirSync(RESULTS).filter((file) => file.startsWith(`${suite}.`)) : [];
  return files.sort().map((file) => JSON.parse(readFileSync(new URL(file, RESULTS), "utf8")));
}

const line = (cells: readonly string[]) => `| ${cells.join(" | ")} |`;

function showFigure({ value, unit, slowest }: Figure): string {
  return `${round(value)} ${unit}${slowest === undefined ? "" : ` (${round(slowest / 1000)} µs)`}`;
}

function showTarget(target: Target): string {
  return `${round(target.value)}, ${isMet(target) ? "met" : "**missed**"}`;
}

const describeTarget = ({ bound, limit, measure }: Target) => `*${bound} ${round(limit)} ${measure}*`;

function linesOf({ figures, targets }: Row): { label: string; value: string }[] {
  return [
    ...figures.map((figure) => ({ label: figure.subject, value: showFigure(figure) })),
    ...targets.map((target) => ({ label: describeTarget(target), value: showTarget(target) })),
  ];
}

/** One table for a suite, with a column for each version of Node. A cell is empty where a run measured no such thing. */
function table(runs: readonly Results[]): string {
  const lines = (runs[0]?.rows ?? []).flatMap((row) => {
    const columns = runs.map(({ rows }) => rows.find(({ work }) => work === row.work)).map((it) => it && linesOf(it));
    return [
      line([`**${row.work}**`, ...runs.map(() => "")]),
      ...linesOf(row).map(({ label }, n) =>
        line([label, ...columns.map((column) => (column?.[n]?.label === label ? column[n].value : ""))]),
      ),
    ];
  });
  return [
    line([
      [...new Set(runs.map(({ machine }) => machine))].join("; "),
      ...runs.map(({ node }) => `Node ${node.slice(1)}`),
    ]),
    `|---|${"--:|".repeat(runs.length)}`,
    ...lines,
  ].join("\n");
}

/** Each file's text, as the saved results make it. */
export function render(): Map<URL, string> {
  const page = readFileSync(PAGE, "utf8").replace(
    /(<!-- suite: ([\w-]+) -->\n)[\s\S]*?(<!-- end -->)/g,
    (_, start, suite, end) => `${start}${table(resultsOf(suite))}\n${end}`,
  );
  const [snowflake] = resultsOf("snowflake");
  return new Map([[PAGE, page], ...(snowflake ? [[CHART, drawChart(snowflake)] as const] : [])]);
}

export function writeReport(): void {
  for (const [file, text] of render()) writeFileSync(file, text);
}
