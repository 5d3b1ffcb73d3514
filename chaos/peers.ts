// The clock, restart and multi-process cases, for graupel and for other Snowflake generators on npm alike.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { findDuplicates } from "./duplicates.ts";
import { GENERATORS, type GeneratorName } from "./programs/generators.ts";
import type { MinterConfig } from "./programs/minter.ts";
import { countLines, openTestbed, type TestProcess } from "./testbed.ts";
import { countValues } from "./value-log.ts";

interface CaseControls {
  /** Resolves once the process mints. */
  start(node?: number): Promise<TestProcess>;
  setClock(offsetMs: number): void;
}

export interface CaseResult {
  readonly ids: number;
  readonly duplicates: number;
  /** Whether any call threw. */
  readonly refused: boolean;
}

/** By generator, and then by case. */
export type Comparison = Readonly<Record<string, Readonly<Record<string, CaseResult>>>>;

const MINT_MS = 1500;
const MAX_START_MS = 60_000;

const stepBack = (byMs: number) => async (controls: CaseControls) => {
  await controls.start(1);
  await sleep(byMs + 500);
  controls.setClock(-byMs);
  await sleep(byMs + 500);
};

const restart = (behind: boolean) => async (controls: CaseControls) => {
  const startMs = performance.now();
  const first = await controls.start(1);
  await sleep(MINT_MS);
  await first.kill();
  // Back to where the first process began, however slow this machine is.
  if (behind) controls.setClock(Math.round(startMs - performance.now()));
  await controls.start(1);
  await sleep(MINT_MS);
};

const together = (nodes: (number | undefined)[]) => async (controls: CaseControls) => {
  await Promise.all(nodes.map((node) => controls.start(node)));
  await sleep(MINT_MS);
};

export const CASES: Record<string, (controls: CaseControls) => Promise<void>> = {
  "clock back 0.5 s": stepBack(500),
  "clock back 2 s": stepBack(2000),
  restart: restart(false),
  "restart, clock behind": restart(true),
  "4 processes, a node each": together([1, 2, 3, 4]),
  "4 processes, same settings": together(Array(4).fill(undefined)),
};

export async function runCase(
  name: GeneratorName,
  script: (controls: CaseControls) => Promise<void>,
): Promise<CaseResult> {
  const testbed = await openTestbed("minter");
  const children: TestProcess[] = [];
  async function start(node?: number): Promise<TestProcess> {
    const child = testbed.start(0, { name, node, store: join(testbed.directory, "store") } satisfies MinterConfig);
    children.push(child);
    const log = `${child.path}.ids`;
    for (const endMs = performance.now() + MAX_START_MS; !existsSync(log) || countValues([log]) === 0; ) {
      const failure = await Promise.race([child.ended, sleep(10)]);
      if (failure || performance.now() > endMs) throw new Error(`${name} did not start. ${failure ?? ""}`);
    }
    return child;
  }
  try {
    await script({ start, setClock: (offsetMs) => testbed.setClock(0, offsetMs) });
    const failure = (await Promise.all(children.map((child) => child.kill()))).find(Boolean);
    if (failure) throw new Error(`${name}: ${failure}`);
    const { values, duplicates } = findDuplicates(testbed.files(".ids"), testbed.directory);
    return { ids: values, duplicates, refused: countLines(testbed.files(".journal")).has("refused") };
  } finally {
    await testbed.clear();
  }
}

export async function comparePeers(): Promise<Comparison> {
  const comparison: Record<string, Record<string, CaseResult>> = {};
  for (const name of Object.keys(GENERATORS) as GeneratorName[]) {
    const results: Record<string, CaseResult> = {};
    for (const [title, script] of Object.entries(CASES)) results[title] = await runCase(name, script);
    comparison[name] = results;
  }
  return comparison;
}
