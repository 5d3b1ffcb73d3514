// The saved runs in results/: one file for each suite and major version of Node.js.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import type { Row } from "./suite.ts";

export interface Results {
  readonly node: string;
  readonly machine: string;
  readonly rows: readonly Row[];
}

const FOLDER = new URL("results/", import.meta.url);

const majorOf = (node: string) => Number.parseInt(node.slice(1), 10);

export function saveResults(suite: string, results: Results): void {
  const file = new URL(`${suite}.node${majorOf(results.node)}.json`, FOLDER);
  mkdirSync(FOLDER, { recursive: true });
  writeFileSync(file, `${JSON.stringify(results, null, 1)}\n`);
}

/** A suite's results on each version of Node.js, oldest first. */
export function savedResults(suite: string): Results[] {
  const files = readdirSync(FOLDER).filter((file) => file.startsWith(`${suite}.`));
  return files.sort().map((file) => JSON.parse(readFileSync(new URL(file, FOLDER), "utf8")));
}

/** These results, with the suite's other rows as they were saved on the same major version of Node.js. */
export function amongSaved(suite: string, results: Results): Results {
  const saved = savedResults(suite).find(({ node }) => majorOf(node) === majorOf(results.node));
  const rows = new Map([...(saved?.rows ?? []), ...results.rows].map((row) => [row.work, row]));
  return { ...results, rows: [...rows.values()] };
}
