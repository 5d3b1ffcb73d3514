// The saved runs in results/: one file for each suite.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import type { Row } from "./suite.ts";

export interface Results {
  readonly node: string;
  readonly machine: string;
  readonly rows: readonly Row[];
}

const FOLDER = new URL("results/", import.meta.url);

const majorOf = (node: string) => Number.parseInt(node.slice(1), 10);
const fileOf = (suite: string) => readdirSync(FOLDER).find((file) => file.startsWith(`${suite}.`));

export function saveResults(suite: string, results: Results): void {
  writeFileSync(new URL(fileOf(suite) ?? `${suite}.json`, FOLDER), `${JSON.stringify(results, null, 1)}\n`);
}

export function savedResults(suite: string): Results | undefined {
  const file = fileOf(suite);
  return file === undefined ? undefined : JSON.parse(readFileSync(new URL(file, FOLDER), "utf8"));
}

/** These results, with the suite's other rows if those were saved on the same major version of Node.js. */
export function amongSaved(suite: string, results: Results): Results {
  const saved = savedResults(suite);
  const others = saved !== undefined && majorOf(saved.node) === majorOf(results.node) ? saved.rows : [];
  const rows = new Map([...others, ...results.rows].map((row) => [row.work, row]));
  return { ...results, rows: [...rows.values()] };
}
