// The last test that a mutant meets.
import { expect, test } from "vitest";
import { sweep, WORKLOADS } from "../sim/simulate.ts";

const SEEDS = Array.from({ length: 12 }, (_, index) => index + 1);

for (const workload of Object.keys(WORKLOADS)) {
  test.each(SEEDS)(`seed %i of the ${workload} workload breaks no promise`, async (seed) => {
    expect((await sweep(workload, seed, 1)).failure).toBeUndefined();
  });
}
