// The simulator's own promises. `npm run sim` and `npm run mutants` do the searching.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { applyEdits } from "../../sim/build.ts";
import { FAULTS } from "../../sim/faults.ts";
import { MUTANTS } from "../../sim/mutants.ts";
import { runFleet, showTrace, simulate, sweep, WORKLOADS } from "../../sim/simulate.ts";
import { root } from "../support/paths.ts";

const sim = (line) =>
  promisify(execFile)(process.execPath, ["--import", "tsx", "sim/run.ts", ...line.split(" ")], { cwd: root }).catch(
    (failure) => failure,
  );

test.each(Object.keys(WORKLOADS))(
  "a seed of %s replays exactly, traced or not, and no other is like it",
  async (workload) => {
    const traces = [];
    for (const seed of [1, 2, 3, 4, 5]) {
      const [first, again, untraced] = [
        await simulate(workload, seed, true),
        await simulate(workload, seed, true),
        await simulate(workload, seed),
      ];
      expect(again.trace).toEqual(first.trace);
      expect(untraced.counts).toEqual(first.counts);
      traces.push(showTrace(first.trace));
    }
    expect(new Set(traces).size).toBe(5);
  },
);

test("a hundred seeds meet every fault, and every refusal that a generator can make", async () => {
  const { failure, counts } = await sweep("snowflake", 1, 100);
  const codes = [
    "ABORTED",
    "CLOCK_ROLLBACK",
    "CLOCK_SKEW",
    "CLOSED",
    "GRANT_EXPIRED",
    "NODES_EXHAUSTED",
    "SEQUENCE_EXHAUSTED",
  ];
  const expected = [
    ...FAULTS.map((fault) => `fault ${fault}`),
    ...codes.map((code) => `refused ${code}`),
    "event lost",
  ];
  expect([failure, expected.filter((what) => !counts.has(what))]).toEqual([undefined, []]);
});

test("every mutant still fits the source", () => {
  for (const { edits } of MUTANTS) expect(applyEdits(edits).size).toBeGreaterThan(0);
});

test("a failure prints a short trace, and a command that fails the same way", async () => {
  const { code, stdout } = await sim("--mutant close-below-from");
  const [, message, command] = /check: (.*)\nReplay it: npm run sim -- (.*)/.exec(stdout);
  expect([code, stdout.split("\n").length < 40]).toEqual([1, true]);
  expect(await sim(command)).toMatchObject({ code: 1, stdout: expect.stringContaining(`fails: ${message}`) });
});

test("a small fleet comes through deploys, crashes and an outage", async () => {
  const { figures, violation } = await runFleet(1, 50, 7);
  expect([violation, figures.crashes > 0, figures.starts >= 100, figures["calls refused"]]).toEqual([
    undefined,
    true,
    true,
    0,
  ]);
});
