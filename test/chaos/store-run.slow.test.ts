import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { goalOf, shortfalls } from "../../chaos/goal.ts";
import { CASES, runCase } from "../../chaos/peers.ts";
import { runOnStore } from "../../chaos/store-run.ts";
import { openTestbed } from "../../chaos/testbed.ts";
import { FAKETIME } from "../support/faketime.ts";
import { describeUnless } from "../support/servers/suite.ts";

const BROKEN = fileURLToPath(new URL("broken.cjs", import.meta.url));

describeUnless(FAKETIME ? undefined : "libfaketime", "with clocks that step", () => {
  test("a generator that mints on after its lease has run out is caught, and so are stale IDs and broken sequences", async () => {
    const { problems } = await runOnStore("file", goalOf(500_000, 60), { graupel: BROKEN, "graupel/sequence": BROKEN });
    expect(problems.join("\n")).toMatch(/duplicate IDs, such as \d+ in host\S+ and host/);
    expect(problems.join("\n")).toMatch(/calls got an ID that was older than maxLagMs allows/);
    expect(problems.join("\n")).toMatch(/duplicate block values/);
    expect(problems.join("\n")).toMatch(/strict values are above one that a later call got/);
  }, 400_000);

  test("a step back of the clock reaches the process: the generator refuses, and repeats nothing", async () => {
    const result = await runCase("graupel, file store", CASES["clock back 2 s"]);
    expect(result).toMatchObject({ duplicates: 0, refused: true });
  });
});

test("a run in which too little happened fails", async () => {
  const { problems } = await runOnStore("file", { ids: 1e9, faults: 1000, limitMs: 1000 });
  expect(problems).toEqual([
    expect.stringMatching(/^Too little happened .*faults: \d+ of 1000; IDs: \d+ of 1000000000/),
  ]);
});

test.each(["on demand", "on the fallback", "with lag"])(
  "a run falls short until a generator has minted %s",
  async (way) => {
    const testbed = await openTestbed("worker");
    onTestFinished(testbed.clear);
    const lacking = () => [...shortfalls(goalOf(1, 1), new Map(), testbed)];
    expect(lacking()).toContain(`generators that minted ${way}: 0 of 1`);
    writeFileSync(join(testbed.directory, "process.journal"), `minted ${way}\n`);
    expect(lacking().join()).not.toContain(way);
  },
);
