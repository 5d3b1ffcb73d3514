// The saved runs in results/: one file for each suite.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import type { Row } from "./suite.ts";

export interface Results {
  readonly node: string;
  readonly machine: string;
  readonly rows: readonly Row[];
}

const PUBLISHED_MAJOR = 24;

const isPublished = (node: string) => node.startsWith(`v${PUBLISHED_MAJOR}.`);
const fileOf = (suite: string) => new URL(`results/${suite}.json`, import.meta.url);

/** Throws unless this is the version of Node.js whose figures the manual shows. */
export function checkMaySave(): void {
  if (isPublished(process.version)) return;
  throw new Error(
    `Figures are saved on Node.js ${PUBLISHED_MAJOR}, and this is ${process.version}. Leave out --save, or put that version first on PATH. .ci/run installs it in .runtimes/node${PUBLISHED_MAJOR}/bin.`,
  );
}

export function saveResults(suite: string, results: Results): void {
  writeFileSync(fileOf(suite), `${JSON.stringify(results, null, 1)}\n`);
}

export function savedResults(suite: string): Results | undefined {
  return existsSync(fileOf(suite)) ? JSON.parse(readFileSync(fileOf(suite), "utf8")) : undefined;
}

/** These results, with the suite's other rows if those were saved on the same major version of Node.js. */
export function amongSaved(suite: string, results: Results): Results {
  const saved = savedResults(suite);
  const others = saved !== undefined && isPublished(saved.node) ? saved.rows : [];
  const rows = new Map([...others, ...results.rows].map((row) => [row.work, row]));
  return { ...results, rows: [...rows.values()] };
}
